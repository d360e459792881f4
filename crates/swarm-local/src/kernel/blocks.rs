//! The layout of 8-bit weights, and work on many of their blocks at once.

use candle_core::utils::barrier_pool;
use parking_lot::Mutex;

/// A q8_0 block is a 16-bit scale and this many bytes.
pub(super) const BLOCK: usize = 32;

pub(super) const BLOCK_BYTES: usize = 2 + BLOCK;

/// Shares the jobs out over all cores.
pub(crate) fn in_parallel<I: Iterator + Send>(jobs: I, work: impl Fn(I::Item) + Sync) {
    if jobs.size_hint().1 == Some(1) {
        return jobs.for_each(work);
    }
    let jobs = Mutex::new(jobs);
    let next = || jobs.lock().next();
    barrier_pool().execute(|_| std::iter::from_fn(next).for_each(&work));
}
