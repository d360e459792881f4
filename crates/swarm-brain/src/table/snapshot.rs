//! A table's file as it was when it was opened. A person may save it again while a batch reads its rows.

use std::fs::Metadata;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use parking_lot::Mutex;
use tempfile::SpooledTempFile;

use crate::{Problem, home, text};

/// A larger copy goes to a temporary file that has no name, and so outlives no crash.
const LARGEST_IN_MEMORY: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct Snapshot(Mutex<SpooledTempFile>);

impl Snapshot {
    pub fn of(path: &Path) -> io::Result<Self> {
        let stamp = |metadata: Metadata| (metadata.len(), metadata.modified().ok());
        let mut file = home::open_to_read(path)?;
        let before = stamp(file.metadata()?);
        let mut copy = tempfile::spooled_tempfile(LARGEST_IN_MEMORY);
        io::copy(&mut file, &mut copy).map_err(|error| {
            io::Error::other(format!("no copy of it can be made in {}: {error}", std::env::temp_dir().display()))
        })?;
        if stamp(file.metadata()?) != before {
            return Err(io::Error::other("another program is writing to it"));
        }
        Ok(Self(Mutex::new(copy)))
    }

    pub fn of_text(text: &str) -> Result<Self, Problem> {
        let mut copy = tempfile::spooled_tempfile(LARGEST_IN_MEMORY);
        copy.write_all(text.as_bytes()).map_err(unreadable)?;
        Ok(Self(Mutex::new(copy)))
    }

    pub fn bytes(&self) -> Result<Vec<u8>, Problem> {
        let mut bytes = Vec::new();
        Reader { snapshot: self, position: 0 }.read_to_end(&mut bytes).map_err(unreadable)?;
        Ok(bytes)
    }

    /// Its text from the start, as UTF-8. Any number of readers may be at work.
    pub fn text(&self) -> impl Read {
        text::as_utf8(Reader { snapshot: self, position: 0 })
    }
}

struct Reader<'a> {
    snapshot: &'a Snapshot,
    position: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut copy = self.snapshot.0.lock();
        copy.seek(SeekFrom::Start(self.position))?;
        let count = copy.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

pub(super) fn unreadable(error: impl std::fmt::Display) -> Problem {
    Problem::new(error.to_string(), "check the file and its name")
}
