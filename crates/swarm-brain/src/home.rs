//! Where state and the user's own settings are kept.

use std::io;
use std::path::{Path, PathBuf};

pub(crate) const HISTORY_FILE: &str = "history.db";

/// The folders that hold the history of runs, downloaded models and the user's own `models.yaml`.
#[derive(Debug, Clone)]
pub struct Home {
    state: PathBuf,
    config: PathBuf,
}

impl Home {
    /// `SWARM_HOME` if it is set, else the platform's data and config folders.
    pub fn from_env() -> Self {
        if let Some(folder) = std::env::var_os("SWARM_HOME").filter(|folder| !folder.is_empty()) {
            return Self::at(folder);
        }
        let below = |base: Option<PathBuf>| base.map_or_else(|| ".swarm".into(), |base| base.join("swarm"));
        // The two differ only on Windows, where gigabytes of models must not roam with a profile. What is there stays.
        let roaming = below(dirs::data_dir());
        let state = if roaming.join("history.db").exists() { roaming } else { below(dirs::data_local_dir()) };
        Self { state, config: below(dirs::config_dir()) }
    }

    /// Everything in one folder.
    pub fn at(folder: impl AsRef<Path>) -> Self {
        let folder = std::path::absolute(&folder).unwrap_or_else(|_| folder.as_ref().into());
        Self { state: folder.clone(), config: folder }
    }

    /// The folder that holds the history, the indexes and the downloaded models.
    pub fn state(&self) -> &Path {
        &self.state
    }

    pub(crate) fn config(&self) -> &Path {
        &self.config
    }
}

/// Makes a folder, and any above it, that only its owner can enter.
pub(crate) fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Opens a file for writing, and makes it, readable by its owner alone, if it is missing.
pub(crate) fn open_private(path: &Path) -> io::Result<std::fs::File> {
    private_options().create(true).truncate(false).open(path)
}

/// Makes an empty file that only its owner can read. A file that exists is not opened.
pub(crate) fn create_private_if_missing(path: &Path) -> io::Result<()> {
    match private_options().create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn private_options() -> std::fs::OpenOptions {
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// Opens a file that a user or a brain has named, unless it is a part of a history.
///
/// Closing any handle on a file drops all of this process's POSIX locks on it, SQLite's too. Another program would
/// then take the history for unused, and delete its log.
pub(crate) fn open_to_read(path: &Path) -> io::Result<std::fs::File> {
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    let name = real.file_name().unwrap_or_default().to_string_lossy();
    if name.starts_with(HISTORY_FILE) && real.with_file_name("locks").is_dir() {
        return Err(io::Error::other("it is the history of runs, which `swarm show` reads"));
    }
    std::fs::File::open(path)
}

/// Each folder in it has the files that one run was sent.
pub(crate) fn kept_uploads(state: &Path) -> PathBuf {
    state.join("uploads").join("kept")
}
