//! Writes published files. All of it blocks.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use crate::Problem;
use crate::paths::shown;

/// Replaces a file in one step. `mark` names its scratch file, so a second try cleans up after a first.
pub(crate) fn replace(path: &Path, content: &[u8], mark: u64) -> Result<(), Problem> {
    let folder = path.parent().unwrap_or(path);
    let earlier = path.metadata().ok();
    let scratch = folder.join(format!(".swarm-{mark:016x}.part"));
    let write = || {
        if earlier.as_ref().is_some_and(|file| !file.is_file()) {
            return Err(io::Error::other("it is not a plain file"));
        }
        fs::create_dir_all(folder)?;
        let mut file = File::create(&scratch)?;
        earlier.iter().try_for_each(|earlier| file.set_permissions(earlier.permissions()))?;
        file.write_all(content)?;
        file.sync_all()?;
        fs::rename(&scratch, path)
    };
    write().map_err(|error| {
        drop(fs::remove_file(&scratch));
        unwritable(path, &error)
    })
}

/// Where the next append will start.
pub(crate) fn length(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}

/// Appends, or finishes an append that was to start at `begun` and may have been cut short.
pub(crate) fn append(path: &Path, content: &[u8], begun: Option<u64>) -> Result<(), Problem> {
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        file.lock()?;
        let mut since = Vec::new();
        if let Some(start) = begun {
            file.seek(SeekFrom::Start(start))?;
            file.read_to_end(&mut since)?;
        }
        let missing = match content.strip_prefix(&since[..]) {
            Some(rest) => rest,
            // Another writer may have come before it or after it.
            None if memchr::memmem::find(&since, content).is_some() => &[],
            None => content,
        };
        let before = file.metadata()?.len();
        // Windows cannot shorten a file through a handle that appends.
        let take_back = || File::options().write(true).open(path)?.set_len(before);
        file.write_all(missing).and_then(|()| file.sync_data()).inspect_err(|_| drop(take_back()))
    };
    write().map_err(|error| unwritable(path, &error))
}

fn unwritable(path: &Path, error: &io::Error) -> Problem {
    let name = crate::text::excerpt(&shown(path), 200);
    Problem::new(format!("{name} cannot be written: {error}"), "check its name, its folder and the space on that disk")
}
