//! Tells whether a large body's files may have changed, without listing them.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use notify::event::{AccessKind, AccessMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use crate::world::{Guard, Located};

/// Network drives and some container mounts send no notice of a change, so the files are listed this often anyway.
const LONGEST_TRUST: Duration = Duration::from_secs(60);

pub(super) struct Watch {
    _watcher: RecommendedWatcher,
    has_heard_of_a_change: Arc<AtomicBool>,
    began: Instant,
}

impl Watch {
    /// None if the system will not watch these folders. It blocks.
    pub fn start(targets: &[Located], guard: &Guard) -> Option<Self> {
        let folders: Vec<(PathBuf, bool)> = targets.iter().map(Located::folder_to_watch).collect();
        // The history may lie below a folder of documents, and changes with every run.
        let private = Some(guard.clone()).filter(|guard| !folders.iter().any(|(folder, _)| guard.is_private(folder)));
        let has_heard_of_a_change = Arc::new(AtomicBool::new(false));
        let flag = has_heard_of_a_change.clone();
        let hear = move |event: notify::Result<Event>| {
            if !event.is_ok_and(|event| changes_nothing(&event, private.as_ref())) {
                flag.store(true, Ordering::Release);
            }
        };
        let mut watcher = notify::recommended_watcher(hear).ok()?;
        for (folder, is_deep) in folders {
            watcher
                .watch(&folder, if is_deep { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive })
                .ok()?;
        }
        Some(Self { _watcher: watcher, has_heard_of_a_change, began: Instant::now() })
    }

    pub fn is_quiet(&self) -> bool {
        !self.has_heard_of_a_change.load(Ordering::Acquire) && self.began.elapsed() < LONGEST_TRUST
    }
}

fn changes_nothing(event: &Event, private: Option<&Guard>) -> bool {
    let only_reads = matches!(event.kind, EventKind::Access(kind) if kind != AccessKind::Close(AccessMode::Write));
    let is_private = |path: &PathBuf| private.is_some_and(|guard| guard.is_private(path));
    only_reads || !event.paths.is_empty() && event.paths.iter().all(is_private)
}
