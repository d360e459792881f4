//! The files that a run has published, for when its brain is edited.

use rusqlite::{Connection, params};

use super::{EntryId, HistoryError, Journal};
use crate::stable::to_json;

/// One write to a file, which a later pass would replay.
pub(crate) struct PublishedFile {
    pub entry: EntryId,
    pub file: String,
    pub is_append: bool,
    /// Whether it has not been made or replayed since the brain was last edited.
    pub is_from_before_an_edit: bool,
}

impl Journal {
    /// Empty if the brain has never been edited.
    pub(crate) async fn published_files(&self) -> Result<Vec<PublishedFile>, HistoryError> {
        if self.edit_count <= 1 {
            return Ok(Vec::new());
        }
        let values = (self.edit_count, self.number);
        let select = "SELECT id, request ->> 'file', request ->> 'append', epoch < ? FROM effects
                      WHERE run = ? AND kind = 'publication' AND standing = 0 AND request ->> 'file' IS NOT NULL";
        let published = |row: &rusqlite::Row<'_>| {
            Ok(PublishedFile {
                entry: row.get(0)?,
                file: row.get(1)?,
                is_append: row.get(2)?,
                is_from_before_an_edit: row.get(3)?,
            })
        };
        self.store.commit(move |db| db.prepare(select)?.query_map(values, published)?.collect()).await
    }

    /// Voids those of these entries that no signal has claimed since the brain was last edited.
    pub(crate) async fn void_unclaimed(&self, entries: &[EntryId]) -> Result<(), HistoryError> {
        if entries.is_empty() {
            return Ok(());
        }
        let edit_count = self.edit_count;
        let entries = to_json(&entries);
        let update = "UPDATE effects SET standing = 1 WHERE epoch < ? AND id IN (SELECT value FROM json_each(?))";
        let void = move |db: &Connection| db.prepare_cached(update)?.execute(params![edit_count, entries]);
        self.store.commit(void).await.map(drop)
    }
}
