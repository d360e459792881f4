//! The threads that a command works on.

use std::mem::ManuallyDrop;

use tokio::runtime::Runtime;

use crate::refusal::Refusal;

/// It is never shut down: that would wait for a script or a model that an interrupt has left behind.
pub fn runtime() -> Result<ManuallyDrop<Runtime>, Refusal> {
    // Each call holds a connection and each run a lock, and the usual soft limit is 1,024, or on macOS 256.
    let _ = rlimit::increase_nofile_limit(1 << 16);
    let no_threads = |error| Refusal::failure(format!("no threads can be started: {error}"), "check `ulimit`");
    Runtime::new().map(ManuallyDrop::new).map_err(no_threads)
}
