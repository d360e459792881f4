//! Where state and the user's own settings are kept.

use std::io;
use std::path::{Path, PathBuf};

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
        Self { state: below(dirs::data_dir()), config: below(dirs::config_dir()) }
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
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}
