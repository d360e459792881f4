//! The files that people send. They are *staged* until a run starts, which gets a copy that is deleted with it.
//!
//! Each upload is a folder with a random name. It has one table in `table`, or any number of files in `files`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use swarm_brain::History;

use crate::fault::{Fault, excerpt};

const MOST_FILES: usize = 10_000;
/// In bytes, with room for a number within the 255 that file systems take.
const LONGEST_STEM: usize = 150;
const LONGEST_ENDING: usize = 16;
const KEPT_UNUSED_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone)]
pub(crate) struct Uploads {
    staged: PathBuf,
    kept: PathBuf,
}

/// Its methods block.
#[derive(Clone)]
pub(crate) struct Upload {
    pub id: String,
    pub folder: PathBuf,
}

pub(crate) fn unstored(error: io::Error) -> Fault {
    Fault::internal(format!("the upload cannot be stored: {error}"), "make room in the server's state folder")
}

fn is_an_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Uploads {
    pub fn beside(history: &History) -> Self {
        let kept = history.folder_of_upload("");
        Self { staged: kept.with_file_name("staged"), kept }
    }

    fn new_in(parent: &Path) -> io::Result<Upload> {
        let id = format!("{:032x}", fastrand::u128(..));
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(parent.join(&id))?;
        Ok(Upload { folder: parent.join(&id), id })
    }

    /// Deletes what was sent long ago and never used.
    pub fn clear_away_unused(&self) {
        let age = |entry: &fs::DirEntry| entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        for entry in self.staged.read_dir().into_iter().flatten().flatten() {
            if age(&entry).is_some_and(|age| age > KEPT_UNUSED_FOR) {
                // The next round tries again.
                drop(fs::remove_dir_all(entry.path()));
            }
        }
    }

    pub fn stage(&self) -> Result<Upload, Fault> {
        Self::new_in(&self.staged).map_err(unstored)
    }

    pub fn staged(&self, id: &str) -> Result<Upload, Fault> {
        Self::find_in(&self.staged, id)
    }

    pub fn kept(&self, id: &str) -> Result<Upload, Fault> {
        Self::find_in(&self.kept, id)
    }

    fn find_in(parent: &Path, id: &str) -> Result<Upload, Fault> {
        let folder = is_an_id(id).then(|| parent.join(id)).filter(|folder| folder.is_dir());
        let missing = || Fault::not_found(format!("there is no upload `{}`", excerpt(id, 40)), "send the files again");
        Ok(Upload { folder: folder.ok_or_else(missing)?, id: id.into() })
    }

    /// A copy for a run that is about to start.
    pub fn keep(&self, upload: &Upload) -> Result<Upload, Fault> {
        let copy = Self::new_in(&self.kept).map_err(unstored)?;
        let copy_file = |file: PathBuf| {
            let to = copy.folder.join(file.strip_prefix(&upload.folder).unwrap_or(&file));
            fs::create_dir_all(to.parent().unwrap_or(&to))?;
            fs::hard_link(&file, &to).or_else(|_| fs::copy(&file, &to).map(drop))
        };
        let copied = upload.table().into_iter().chain(upload.files()).try_for_each(copy_file);
        copied.inspect_err(|_| copy.delete()).map_err(unstored).map(|()| copy)
    }
}

impl Upload {
    fn listed(folder: &Path) -> Vec<PathBuf> {
        let mut paths: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        paths.sort();
        paths
    }

    pub fn folder_of_files(&self) -> PathBuf {
        self.folder.join("files")
    }

    pub fn files(&self) -> Vec<PathBuf> {
        Self::listed(&self.folder_of_files())
    }

    pub fn table(&self) -> Option<PathBuf> {
        Self::listed(&self.folder.join("table")).pop()
    }

    /// A table is all that an upload may have. A file whose name is taken gets a number.
    pub fn add(&self, name: &str, is_table: bool, bytes: &[u8]) -> Result<PathBuf, Fault> {
        let files = self.folder_of_files().read_dir().map_or(0, Iterator::count);
        if self.table().is_some() || is_table && files > 0 {
            return Err(Fault::conflict("a table cannot be sent together with other files", "send it by itself"));
        }
        if files >= MOST_FILES {
            return Err(Fault::conflict(format!("an upload may have {MOST_FILES} files"), "make two batches of them"));
        }
        let folder = if is_table { self.folder.join("table") } else { self.folder_of_files() };
        let write = || {
            fs::create_dir_all(&folder)?;
            let mut whole = tempfile::NamedTempFile::new_in(&self.folder)?;
            whole.write_all(bytes)?;
            let (stem, ending) = safe_name(name);
            let mut number = 1;
            loop {
                let path = folder.join(if number == 1 {
                    format!("{stem}{ending}")
                } else {
                    format!("{stem} ({number}){ending}")
                });
                match whole.persist_noclobber(&path) {
                    Ok(_) => return Ok(path),
                    Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => whole = taken.file,
                    Err(failed) => return Err(failed.error),
                }
                number += 1;
            }
        };
        write().map_err(unstored)
    }

    /// What stays behind of a staged one is cleared away later.
    pub fn delete(&self) {
        drop(fs::remove_dir_all(&self.folder));
    }

    /// The same fault, with no word of where the files lie.
    pub fn as_sent(&self, fault: Fault) -> Fault {
        Fault { message: without_folders(&fault.message, &self.folder), ..fault }
    }
}

pub(crate) fn without_folders(text: &str, upload: &Path) -> String {
    let start_of = |part: &str| upload.join(part).join("").display().to_string();
    text.replace(&start_of("files"), "").replace(&start_of("table"), "")
}

pub(crate) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// A stem, and an ending with its dot, that name a plain file on any system, and none that a batch would pass over.
fn safe_name(given: &str) -> (String, String) {
    let last = given.rsplit(['/', '\\']).next().unwrap_or_default();
    let is_forbidden = |letter: char| letter.is_control() || r#"<>:"|?*"#.contains(letter);
    let name = last.replace(is_forbidden, "_");
    let name = name.trim_matches([' ', '.', '~']);
    let (stem, ending) =
        name.split_at(name.rfind('.').filter(|dot| name.len() - dot <= LONGEST_ENDING).unwrap_or(name.len()));
    let stem = &stem[..stem.floor_char_boundary(LONGEST_STEM)];
    let start = stem.split('.').next().unwrap_or_default().trim().to_lowercase();
    let is_a_device = ["con", "prn", "aux", "nul"].contains(&&*start)
        || start.len() == 4
            && (start.starts_with("com") || start.starts_with("lpt"))
            && start.ends_with(char::is_numeric);
    let is_passed_over = ["models.yaml", "models.yml", "thumbs.db", "desktop.ini"].contains(&&*name.to_lowercase());
    let prefix = if stem.is_empty() || is_a_device || is_passed_over { "_" } else { "" };
    (format!("{prefix}{stem}"), ending.into())
}
