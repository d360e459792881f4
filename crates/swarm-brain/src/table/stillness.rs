//! Tells whether an input has changed, and whether another program is still writing to it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::{Dialect, Table, folder};
use crate::Problem;

/// A file that has not changed for this long is taken to be whole.
const STILL_FOR: Duration = Duration::from_secs(1);
const TRIES_AT_A_TABLE: usize = 5;
/// A watch sleeps this many times as long as it takes to look, which keeps it to a small part of a core.
const SLEEP_FOR_A_LOOK: u32 = 300;

/// A file's size and its time of change.
pub(crate) type Stamp = (u64, Option<SystemTime>);

pub(crate) fn stamp_of(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|file| (file.len(), file.modified().ok()))
}

/// A file or the files of a folder, as they were at one moment. Looking works on network drives too, which send no
/// notice of a change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InputState {
    input: PathBuf,
    stamps: BTreeMap<PathBuf, Stamp>,
}

impl InputState {
    /// As the input is now. It blocks.
    pub fn of(input: &Path) -> Self {
        let paths = if input.is_dir() { folder::paths_in(input).0 } else { vec![input.into()] };
        let stamps = paths.into_iter().filter_map(|path| stamp_of(&path).map(|stamp| (path, stamp)));
        Self { input: input.into(), stamps: stamps.collect() }
    }

    /// Blocks until the input is no longer so, or until `patience` has run out. A single file must have come to rest.
    pub fn wait_for_change(&self, patience: Option<Duration>) {
        let began = Instant::now();
        let mut before = self.clone();
        let mut pause = STILL_FOR;
        while patience.is_none_or(|patience| began.elapsed() < patience) {
            std::thread::sleep(pause);
            let look_began = Instant::now();
            let now = Self::of(&self.input);
            if now != *self && (self.input.is_dir() || now == before) {
                return;
            }
            before = now;
            pause = STILL_FOR.max(look_began.elapsed() * SLEEP_FOR_A_LOOK);
        }
    }

    /// Sleeps until what has not changed meanwhile has been still for long enough.
    fn let_settle(&self) {
        // A time in the future comes from another machine's clock, and tells nothing.
        let age = |(_, changed): &Stamp| changed.and_then(|changed| changed.elapsed().ok()).unwrap_or_default();
        let youngest = self.stamps.values().map(age).min().unwrap_or(STILL_FOR);
        std::thread::sleep(STILL_FOR.saturating_sub(youngest));
    }

    fn changed_since(&self, before: &Self) -> HashSet<String> {
        let changed = self.stamps.iter().filter(|(path, stamp)| before.stamps.get(*path) != Some(stamp));
        changed.map(|(path, _)| path.display().to_string()).collect()
    }
}

impl Table {
    /// Opens an input once it has come to rest, though it may have no rows. Of a folder, it also gives the files that
    /// are still being written.
    pub(crate) fn open_when_still(
        path: &Path,
        task: Option<&str>,
        dialect: Dialect<'_>,
    ) -> Result<(Self, HashSet<String>), Problem> {
        for _ in 0..TRIES_AT_A_TABLE {
            let before = InputState::of(path);
            before.let_settle();
            let table = Self::open_even_if_empty(path, task, dialect);
            let growing = InputState::of(path).changed_since(&before);
            if growing.is_empty() || path.is_dir() {
                return Ok((table?, growing));
            }
        }
        Err(Problem::new(format!("another program is writing to {}", path.display()), "try again once it has ended"))
    }
}
