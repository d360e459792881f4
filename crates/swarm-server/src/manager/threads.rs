//! Keeps long work off the threads that answer requests.

use tokio::sync::oneshot;

use crate::fault::Fault;

pub(super) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Fault> {
    let (sender, outcome) = oneshot::channel();
    // One type for all work, so that Tokio's task is compiled once.
    let work: Box<dyn FnOnce() + Send> = Box::new(move || drop(sender.send(work())));
    tokio::task::spawn_blocking(work).await?;
    outcome.await.map_err(|_| Fault::closed())
}
