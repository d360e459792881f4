//! Keeps published files true to a run whose brain has been edited.
//!
//! A publication is replayed, and not made again, on the belief that its file still holds it. That fails once another
//! edition of the brain has written to the same file, so such entries are voided.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::journal::{EntryId, PublishedFile};
use crate::paths::real;
use crate::threads::off_thread;
use crate::{HistoryError, Journal};

/// The writes of earlier editions that this pass may still replay, by the real path of their file.
#[derive(Default)]
pub(crate) struct EarlierWrites(Mutex<HashMap<PathBuf, Vec<PublishedFile>>>);

impl EarlierWrites {
    /// Where several writes made up a file, no single one tells what it holds, so they are all made again.
    pub async fn read(journal: &Journal) -> Result<Self, HistoryError> {
        let published = journal.published_files().await?;
        if published.is_empty() {
            return Ok(Self::default());
        }
        let mut by_file = off_thread(move || group_by_file(published)).await;
        let mut void = Vec::new();
        for writes in by_file.values_mut() {
            let is_rewritten = writes.len() > 1 && writes.iter().any(|write| !write.is_append);
            writes.retain(|write| write.is_from_before_an_edit);
            if is_rewritten {
                void.extend(writes.drain(..).map(|write| write.entry));
            }
        }
        journal.void_unclaimed(&void).await?;
        by_file.retain(|_, writes| !writes.is_empty());
        Ok(Self(Mutex::new(by_file)))
    }

    /// Voids the entries that a new write to this file makes untrue. One append leaves another as it is.
    pub async fn supersede(&self, journal: &Journal, file: &Path, is_append: bool) -> Result<(), HistoryError> {
        let superseded = {
            let mut by_file = self.0.lock();
            let only_adds = is_append && by_file.get(file).is_some_and(|writes| writes[0].is_append);
            if only_adds { None } else { by_file.remove(file) }
        };
        let entries: Vec<EntryId> = superseded.into_iter().flatten().map(|write| write.entry).collect();
        journal.void_unclaimed(&entries).await
    }
}

fn group_by_file(published: Vec<PublishedFile>) -> HashMap<PathBuf, Vec<PublishedFile>> {
    let mut by_file = HashMap::<_, Vec<_>>::new();
    for write in published {
        by_file.entry(real(write.file.trim().as_ref())).or_default().push(write);
    }
    by_file
}
