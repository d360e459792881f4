//! A folder whose files are a table's rows, as it was when it was opened.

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
        drop(home::open_to_read(path.as_ref()).and_then(|file| fingerprint.update_reader(file).map(drop)));
        ListedFile { content: hash_of(&path), path }
    };
    Ok(paths.iter().map(|path| path.display().to_string()).map(listed).collect())
}

impl ListedFile {
    pub fn has_changed(&self) -> bool {
        hash_of(&self.path) != self.content
    }
}

fn hash_of(path: &str) -> Option<blake3::Hash> {
    let file = home::open_to_read(path.as_ref()).ok()?;
    Some(blake3::Hasher::new().update_reader(file).ok()?.finalize())
}

pub(super) fn hash(hasher: &mut blake3::Hasher, cells: &[String]) {
    for cell in cells {
        hasher.update(&(cell.len() as u64).to_le_bytes()).update(cell.as_bytes());
    }
}
