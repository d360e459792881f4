//! The threads that a command works on.

use std::mem::ManuallyDrop;

use tokio::runtime::Runtime;

use crate::refusal::Refusal;

/// It is never shut down: that would wait for a script or a model that an interrupt has left behind.
pub fn runtime() -> Result<ManuallyDrop<Runtime>, Refusal> {
    let no_threads = |error| Refusal::failure(format!("no threads can be started: {error}"), "check `ulimit`");
    Runtime::new().map(ManuallyDrop::new).map_err(no_threads)
}
