//! Why a model could not be fetched or loaded.

use std::fmt::Display;
use std::path::Path;

use swarm_models::{Fault, FaultKind};

/// No call will work until the user acts.
pub(crate) fn unusable(reason: impl Into<String>, hint: impl Into<String>) -> Fault {
    Fault::new(FaultKind::Unusable, reason).hint(hint)
}

pub(crate) trait AtPath<T> {
    /// For an error in reading one of a model's files.
    fn reading(self, path: &Path) -> Result<T, Fault>;
    /// For an error in writing to the store.
    fn writing(self, path: &Path) -> Result<T, Fault>;
}

impl<T, E: Display> AtPath<T> for Result<T, E> {
    fn reading(self, path: &Path) -> Result<T, Fault> {
        self.map_err(|error| {
            let hint =
                "the file is missing or damaged; replace it, or delete a downloaded model's folder to fetch it again";
            unusable(format!("cannot read {}: {error}", path.display()), hint)
        })
    }

    fn writing(self, path: &Path) -> Result<T, Fault> {
        self.map_err(|error| {
            unusable(
                format!("cannot write {}: {error}", path.display()),
                "free some space, or set SWARM_HOME to another folder",
            )
        })
    }
}

pub(crate) fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, Fault> {
    serde_json::from_slice(&std::fs::read(path).reading(path)?).reading(path)
}

/// Runs CPU or disk work away from the threads that do I/O.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    let stopped = |error| Fault::new(FaultKind::Rejected, format!("the embedded model stopped: {error}"));
    tokio::task::spawn_blocking(work).await.map_err(stopped)?
}

pub(crate) fn failed(why: impl std::fmt::Display) -> Fault {
    Fault::new(FaultKind::Rejected, format!("the embedded model failed: {why}"))
}
