//! Shares work out over the cores.

use candle_core::utils::barrier_pool;
use parking_lot::Mutex;

/// For short jobs, which must not use candle: its pool cannot be entered from within itself.
pub(crate) fn in_parallel<I: Iterator + Send>(jobs: I, work: impl Fn(I::Item) + Sync) {
    if jobs.size_hint().1 == Some(1) {
        return jobs.for_each(work);
    }
    let jobs = Mutex::new(jobs);
    let next = || jobs.lock().next();
    barrier_pool().execute(|_| std::iter::from_fn(next).for_each(&work));
}

/// For long jobs. Gives their results in order, or the first error.
pub(crate) fn on_own_threads<I: Iterator + Send, T: Send, E: Send>(
    jobs: I,
    work: impl Fn(I::Item) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let jobs = Mutex::new(Some(jobs.enumerate()));
    let results = Mutex::new(Vec::new());
    let next = || jobs.lock().as_mut()?.next();
    let take_jobs = || {
        while let Some((number, job)) = next() {
            let result = work(job);
            if result.is_err() {
                *jobs.lock() = None;
            }
            results.lock().push((number, result));
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(take_jobs);
        }
    });
    let mut results = results.into_inner();
    results.sort_by_key(|(number, _)| *number);
    results.into_iter().map(|(_, result)| result).collect()
}
