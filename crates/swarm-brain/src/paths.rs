//! Follows paths and walks folders.

use std::path::{Component, Path, PathBuf, Prefix};

use walkdir::WalkDir;

/// As in the kernel, a longer chain of links is taken for a loop.
const MOST_LINKS: usize = 40;

/// Where a path leads, through its links and `..`, whether or not anything is there.
pub(crate) fn real(path: &Path) -> PathBuf {
    let path = std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.into());
    path.canonicalize().unwrap_or_else(|_| {
        let mut real = PathBuf::new();
        // A loop of links leads nowhere, which no rule permits.
        follow(&path, &mut real, &mut 0).map_or_else(PathBuf::new, |()| real)
    })
}

fn follow(path: &Path, real: &mut PathBuf, links: &mut usize) -> Option<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            // On its own, `H:` would be taken for the current folder of that drive.
            Component::Prefix(_) => real.push(component),
            component => {
                real.push(component);
                if let Ok(found) = real.canonicalize() {
                    *real = found;
                } else if let Ok(link) = real.read_link() {
                    *links = Some(*links + 1).filter(|links| *links <= MOST_LINKS)?;
                    real.pop();
                    follow(&link, real, links)?;
                }
            }
        }
    }
    Some(())
}

/// A real path as its user would write it, which on Windows is without the `\\?\` before it.
pub(crate) fn shown(real: &Path) -> String {
    dunce::simplified(real).display().to_string()
}

/// Whether a real path is or lies in another. Where file systems ignore case, a name that does not exist yet has no
/// spelling of its own, so any counts.
pub(crate) fn may_lie_in(real: &Path, outer: &Path) -> bool {
    let folded = |path: &Path| PathBuf::from(path.to_string_lossy().to_uppercase());
    match cfg!(any(windows, target_os = "macos")) {
        true => folded(real).starts_with(folded(outer)),
        false => real.starts_with(outer),
    }
}

/// The other machine or the device that a Windows path names, as in `\\host\share`. It touches no file.
pub(crate) fn host_in(path: &Path) -> Option<String> {
    let Component::Prefix(prefix) = path.components().next()? else { return None };
    let host = match prefix.kind() {
        Prefix::Disk(_) | Prefix::VerbatimDisk(_) => return None,
        Prefix::UNC(host, _) | Prefix::VerbatimUNC(host, _) => host,
        Prefix::Verbatim(_) | Prefix::DeviceNS(_) => prefix.as_os_str(),
    };
    Some(host.to_string_lossy().to_lowercase())
}

/// The files below a folder in the order of their names, without hidden ones, and a line for each place that
/// cannot be listed.
pub(crate) fn walk(folder: &Path, depth: usize, skip: impl Fn(&Path) -> bool) -> (Vec<PathBuf>, Vec<String>) {
    let mut files = Vec::new();
    let mut trouble = Vec::new();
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
        let wanted = !skipped && !is_hidden(entry.file_name().as_encoded_bytes());
        if entry.file_type().is_dir() && !wanted {
            entries.skip_current_dir();
        } else if entry.file_type().is_file() && wanted {
            files.push(entry.into_path());
        }
    }
    (files, trouble)
}

/// Windows hides the lock that Office keeps beside an open file, and Explorer's own files.
fn is_hidden(name: &[u8]) -> bool {
    name.starts_with(b".") || name.starts_with(b"~$") || name == b"Thumbs.db" || name == b"desktop.ini"
}

/// In lower case.
pub(crate) fn ending_of(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
