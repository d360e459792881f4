//! Locks that the operating system frees when their process dies.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::HistoryError;
use crate::{ProblemKind, home};

pub(super) const MAKE_WRITABLE: &str = "make it writable, or set SWARM_HOME to a folder that is";

pub(super) fn unwritable(path: &Path, error: &io::Error) -> HistoryError {
    let message = format!("cannot write to {}: {error}", path.display());
    match error.kind() {
        io::ErrorKind::StorageFull => {
            HistoryError::new(ProblemKind::HistoryUnavailable, message, "free some space on that disk")
        }
        _ => HistoryError::new(ProblemKind::HistoryUnusable, message, MAKE_WRITABLE),
    }
}

/// A brief lock on the whole state folder, held until the file is dropped.
pub(super) fn folder(state: &Path) -> Result<File, HistoryError> {
    let locks = state.join("locks");
    let file = home::create_private(&locks).and_then(|()| home::open_private(&locks.join("all")));
    file.and_then(|file| file.lock().map(|()| file)).map_err(|error| unwritable(state, &error))
}

/// The ownership of one run. Its file is made and removed under the folder's lock, so no two processes
/// can each hold a file of that name.
pub(super) struct RunLock {
    state: PathBuf,
    path: PathBuf,
    _file: File,
}

/// The right to write one output, among the processes that share a history.
#[derive(Clone)]
pub(crate) struct OutputClaim {
    pub(super) path: String,
    pub(super) _lock: Arc<RunLock>,
}

impl RunLock {
    pub fn take(state: &Path, id: &str) -> Result<Self, HistoryError> {
        let _alone = folder(state)?;
        let path = state.join("locks").join(id);
        let file = home::open_private(&path).map_err(|error| unwritable(&path, &error))?;
        match file.try_lock() {
            Ok(()) => Ok(Self { state: state.into(), path, _file: file }),
            Err(TryLockError::Error(error)) => Err(unwritable(&path, &error)),
            Err(TryLockError::WouldBlock) => Err(HistoryError::new(
                ProblemKind::RunInProgress,
                format!("run {id} is in progress in another process"),
                "wait for it to end, or stop it there",
            )),
        }
    }

    pub fn state(&self) -> &Path {
        &self.state
    }

    pub fn is_held(state: &Path, id: &str) -> bool {
        let _alone = folder(state);
        File::open(state.join("locks").join(id)).is_ok_and(|file| file.try_lock().is_err())
    }
}

impl Drop for RunLock {
    fn drop(&mut self) {
        // A file that stays behind is free again once it is closed.
        if let Ok(_alone) = folder(&self.state) {
            drop(std::fs::remove_file(&self.path));
        }
    }
}
