//! A path or a glob, with the folder that it starts from.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::trust::Trust;
use crate::paths::real;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// A path or a glob, with the folder that it is relative to.
#[derive(Debug, Clone)]
pub(crate) struct Located {
    pub base: PathBuf,
    pub text: String,
    pub trust: Trust,
}

impl Located {
    pub fn new(base: &Path, text: &str, trust: Trust) -> Self {
        Self { base: base.into(), text: text.trim().into(), trust }
    }

    pub fn path(&self) -> PathBuf {
        self.base.join(&self.text)
    }

    /// One of its files, as a path that holds in the current folder.
    pub fn with_base(&self, name: &str) -> String {
        self.base.join(name).display().to_string()
    }

    /// The subfolder that the author spelled out before the first placeholder.
    pub(super) fn spelled_folder(&self) -> Option<PathBuf> {
        let Trust::After(start) = &self.trust else { return None };
        let folder = Path::new(start.trim_start().rsplit_once(std::path::is_separator)?.0);
        matches!(folder.components().next_back(), Some(Component::Normal(_))).then(|| self.base.join(folder))
    }

    /// The folder before the first wildcard, the glob for what is below it, and how deep that reaches.
    /// A name that exists is never a glob.
    pub(super) fn split(&self) -> Option<(&str, GlobMatcher, usize)> {
        let wild = self.text.find(WILDCARDS).filter(|_| !self.path().exists())?;
        let (folder, rest) =
            self.text.split_at(self.text[..wild].rfind(std::path::is_separator).map_or(0, |at| at + 1));
        let glob = GlobBuilder::new(rest).literal_separator(true).case_insensitive(true).build().ok()?;
        let depth = if rest.contains("**") { usize::MAX } else { Path::new(rest).components().count() };
        Some((folder, glob.compile_matcher(), depth))
    }

    /// Whether a real path is this target, lies in it, or may hold matches of it.
    pub fn covers(&self, path: &Path) -> bool {
        match self.split() {
            _ if self.text.is_empty() => false,
            None => path.starts_with(real(&self.path())),
            Some((folder, glob, _)) => path
                .strip_prefix(real(&self.base.join(folder)))
                .is_ok_and(|rest| rest.as_os_str().is_empty() || glob.is_match(rest)),
        }
    }

    /// The real path of the folder in which a change may change what it stands for, and whether that holds of the
    /// folders below it too.
    pub(super) fn folder_to_watch(&self) -> (PathBuf, bool) {
        let path = real(&self.split().map_or_else(|| self.path(), |(folder, ..)| self.base.join(folder)));
        match path.parent().filter(|_| self.is_single()) {
            Some(folder) => (folder.into(), false),
            None => (path, true),
        }
    }

    /// Whether it names one file, and not a folder or a glob.
    pub fn is_single(&self) -> bool {
        self.split().is_none() && !self.path().is_dir()
    }
}
