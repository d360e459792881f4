//! A folder whose files are a table's rows, as it was when it was opened.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::snapshot::unreadable;
use crate::paths::{real, walk};
use crate::{Problem, home};

/// Enough of a file to tell whether it is a picture.
const SIGNATURE_BYTES: u64 = 64;

#[derive(Debug)]
pub(super) struct ListedFile {
    pub path: String,
    pub facts: FileFacts,
}

// Stored fields may be added, and never changed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FileFacts {
    /// Its path, which is the same however its folder was spelt.
    pub place: String,
    /// Of its bytes. None if it could not be read, which fails its own row later.
    pub hash: Option<String>,
    pub is_picture: bool,
}

impl FileFacts {
    pub fn of_unread(path: &Path) -> Self {
        let place = real(path.parent().unwrap_or(path)).join(path.file_name().unwrap_or_default());
        Self { place: place.display().to_string(), ..Self::default() }
    }
}

/// The files in the order of their names, and a line for each place that cannot be listed.
pub(super) fn paths_in(folder: &Path) -> (Vec<PathBuf>, Vec<String>) {
    let holds_keys = |path: &Path| path.ends_with("models.yaml") || path.ends_with("models.yml");
    walk(folder, usize::MAX, holds_keys)
}

/// Lists the files, and adds each one's name and content to the table's fingerprint.
pub(super) fn list(folder: &Path, fingerprint: &mut blake3::Hasher) -> Result<Vec<ListedFile>, Problem> {
    let (paths, trouble) = paths_in(folder);
    trouble.first().map_or(Ok(()), |why| Err(unreadable(why)))?;
    let listed = |path: String| {
        hash(fingerprint, std::slice::from_ref(&path));
        let mut facts = FileFacts::of_unread(path.as_ref());
        let mut content = blake3::Hasher::new();
        if let Ok(start) = copy(path.as_ref(), &mut Both(fingerprint, &mut content)) {
            facts.hash = Some(content.finalize().to_hex().as_str().into());
            facts.is_picture = swarm_documents::is_picture(&start);
        }
        ListedFile { path, facts }
    };
    Ok(paths.iter().map(|path| path.display().to_string()).map(listed).collect())
}

/// Gives the file's first bytes too.
fn copy(path: &Path, to: &mut impl Write) -> io::Result<Vec<u8>> {
    let mut file = home::open_to_read(path)?;
    let mut start = Vec::new();
    (&mut file).take(SIGNATURE_BYTES).read_to_end(&mut start)?;
    io::copy(&mut start.as_slice().chain(file), to)?;
    Ok(start)
}

/// Hashes one reading of a file twice.
struct Both<'a>(&'a mut blake3::Hasher, &'a mut blake3::Hasher);

impl Write for Both<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn hash(hasher: &mut blake3::Hasher, cells: &[String]) {
    for cell in cells {
        hasher.update(&(cell.len() as u64).to_le_bytes()).update(cell.as_bytes());
    }
}
