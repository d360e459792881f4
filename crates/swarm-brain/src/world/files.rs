//! From a path, a folder or a glob to the files that it stands for.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::WalkDir;

use super::{Gathered, Guard, Piece, Trust, document, real};
use crate::Problem;
use crate::text::{excerpt, size};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// A path or a glob, with the folder that it is relative to.
#[derive(Debug, Clone)]
pub(crate) struct Located {
    base: PathBuf,
    pub text: String,
    pub trust: Trust,
}

/// A file that was found.
pub(crate) struct Found {
    /// Its path as the target spells it.
    pub name: String,
    pub path: PathBuf,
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
    fn split(&self) -> Option<(&str, GlobMatcher, usize)> {
        let wild = self.text.find(WILDCARDS).filter(|_| !self.path().exists())?;
        let (folder, rest) =
            self.text.split_at(self.text[..wild].rfind(std::path::is_separator).map_or(0, |at| at + 1));
        let glob = GlobBuilder::new(rest).literal_separator(true).case_insensitive(true).build().ok()?;
        let depth = if rest.contains("**") { usize::MAX } else { Path::new(rest).components().count() };
        Some((folder, glob.compile_matcher(), depth))
    }

    /// Whether a real path is this target, lies in it, or may hold matches of it.
    pub(super) fn covers(&self, path: &Path) -> bool {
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

/// The files below a folder in the order of their names, without hidden ones, and a line for each place that
/// cannot be listed.
pub(crate) fn walk(folder: &Path, depth: usize, skip: impl Fn(&Path) -> bool) -> (Vec<PathBuf>, Vec<String>) {
    let (mut files, mut trouble) = (Vec::new(), Vec::new());
    let mut entries =
        WalkDir::new(folder).follow_links(true).min_depth(1).max_depth(depth).sort_by_file_name().into_iter();
    // The depth of the outermost link above the entry. Only below one does a path need resolving.
    let mut link = None;
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let place = error.path().unwrap_or(folder).display();
                trouble.push(format!("{place}: it cannot be listed, or is a link that leads nowhere or in a circle"));
                continue;
            }
        };
        link = link.filter(|depth| *depth < entry.depth()).or(entry.path_is_symlink().then_some(entry.depth()));
        let skipped = if link.is_some() { skip(&real(entry.path())) } else { skip(entry.path()) };
        let wanted = !skipped && !entry.file_name().as_encoded_bytes().starts_with(b".");
        if entry.file_type().is_dir() && !wanted {
            entries.skip_current_dir();
        } else if entry.file_type().is_file() && wanted {
            files.push(entry.into_path());
        }
    }
    (files, trouble)
}

impl Guard {
    /// The files that a target stands for, of which there is at least one. It blocks.
    pub fn find(&self, target: &Located) -> Result<(Vec<Found>, Vec<String>), Problem> {
        let (text, split) = (excerpt(&target.text, 120), target.split());
        if target.text.is_empty() {
            return Err(Problem::new("the path is empty", "check the task or the variable that it is filled from"));
        }
        let (folder, depth) = split.as_ref().map_or((&*target.text, usize::MAX), |(folder, _, depth)| (folder, *depth));
        let root = self.read(target, &target.base.join(folder))?;
        if target.is_single() {
            return match root.exists() {
                true => Ok((vec![Found { name: target.text.clone(), path: root }], Vec::new())),
                false => Err(Problem::new(
                    format!("there is no file `{text}`"),
                    format!("it was looked for at {}", excerpt(&root.to_string_lossy(), 200)),
                )),
            };
        }

        // A brain's own files are no documents, unless the author points right at them.
        let inside = self.is_private(&root);
        let (paths, trouble) = walk(&root, depth, |path| self.is_private(path) && !(inside && path.starts_with(&root)));
        let mut found = Vec::new();
        for path in paths {
            let rest = path.strip_prefix(&root).unwrap_or(&path);
            if split.as_ref().is_none_or(|(_, glob, _)| glob.is_match(rest)) {
                let name = Path::new(folder).join(rest).display().to_string();
                let own = Located { text: name.clone(), ..target.clone() };
                found.push(Found {
                    path: if target.trust == Trust::Written { path } else { self.read(&own, &path)? },
                    name,
                });
            }
        }
        if found.is_empty() {
            let hint = format!("they were looked for in {}; `**` reaches into subfolders", root.display());
            return Err(Problem::new(format!("no file matches `{text}`"), hint));
        }
        Ok((found, trouble))
    }

    /// The text of each file. Among several, one that cannot be read is passed over. It blocks.
    pub fn read_all(&self, target: &Located) -> Result<Gathered, Problem> {
        let (found, passed_over) = self.find(target)?;
        let (mut gathered, mut first_problem, mut bytes) = (Gathered { pieces: Vec::new(), passed_over }, None, 0);
        for Found { name, path } in found {
            match document::read(&path, self.largest).map_err(|problem| problem.about(&name)) {
                Ok(text) => {
                    bytes += text.len();
                    gathered.pieces.push(Piece::new(name, text));
                }
                Err(problem) => {
                    gathered.passed_over.push(problem.to_string());
                    first_problem.get_or_insert(problem);
                }
            }
            if bytes > self.largest {
                let message = format!(
                    "the files of `{}` are together larger than `Limits.FileSize` ({})",
                    target.text,
                    size(self.largest)
                );
                return Err(Problem::new(message, "search them as `Knowledge`, or split them into tasks with `files`"));
            }
        }
        first_problem.filter(|_| gathered.pieces.is_empty()).map_or(Ok(gathered), Err)
    }
}
