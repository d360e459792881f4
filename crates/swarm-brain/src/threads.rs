//! Keeps long work off the threads that do I/O.

use tokio::sync::oneshot;

/// Runs disk or CPU work away from the threads that do I/O.
pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, outcome) = oneshot::channel();
    // One type for all work, so that Tokio's task is compiled once.
    let work: Box<dyn FnOnce() + Send> = Box::new(move || drop(sender.send(work())));
    if let Err(error) = tokio::task::spawn_blocking(work).await
        && error.is_panic()
    {
        std::panic::resume_unwind(error.into_panic());
    }
    match outcome.await {
        Ok(value) => value,
        // The runtime is shutting down, and is about to drop this task too.
        Err(_) => std::future::pending().await,
    }
}

/// How many pieces of such work can go on at once.
pub(crate) fn cores() -> usize {
    static CORES: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// As [`off_thread`], for work that takes so much memory that it must wait for one of the `turns`.
pub(crate) async fn off_thread_in_turn<T: Send + 'static>(
    turns: &tokio::sync::Semaphore,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    let _turn = turns.acquire().await;
    off_thread(work).await
}
