//! A folder whose files are a table's rows, as it was when it was opened.

use std::io;
use std::path::Path;

use super::snapshot::unreadable;
use crate::paths::walk;
use crate::{Problem, home};

#[derive(Debug)]
pub(super) struct ListedFile {
    pub path: String,
    /// None if it could not be read, which fails its own row later.
    content: Option<blake3::Hash>,
}

/// Lists the files, and adds each one's name and content to the table's fingerprint.
pub(super) fn list(folder: &Path, fingerprint: &mut blake3::Hasher) -> Result<Vec<ListedFile>, Problem> {
    let holds_keys = |path: &Path| path.ends_with("models.yaml") || path.ends_with("models.yml");
    let (paths, trouble) = walk(folder, usize::MAX, holds_keys);
    trouble.first().map_or(Ok(()), |why| Err(unreadable(why)))?;
    let listed = |path: String| {
        hash(fingerprint, std::slice::from_ref(&path));
        let mut content = blake3::Hasher::new();
        let mut both = Both(fingerprint, &mut content);
        let read = home::open_to_read(path.as_ref()).and_then(|mut file| io::copy(&mut file, &mut both));
        ListedFile { content: read.ok().map(|_| content.finalize()), path }
    };
    Ok(paths.iter().map(|path| path.display().to_string()).map(listed).collect())
}

impl ListedFile {
    pub fn differs_from(&self, hash: &str) -> bool {
        self.content.is_none_or(|content| content.to_hex().as_str() != hash)
    }
}

/// Hashes one reading of a file twice.
struct Both<'a>(&'a mut blake3::Hasher, &'a mut blake3::Hasher);

impl io::Write for Both<'_> {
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
