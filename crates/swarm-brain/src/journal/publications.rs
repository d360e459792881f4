//! The files that a run has published, for when its brain is edited.

use rusqlite::{Connection, params};

use super::{EntryId, HistoryError, Journal, contents};
use crate::stable::to_json;

/// One write to a file, which a later pass would replay.
pub(crate) struct PublishedFile {
    pub entry: EntryId,
    pub file: String,
    pub is_append: bool,
    /// Whether it has not been made or replayed since the brain was last edited.
    pub is_from_before_an_edit: bool,
}

/// What is needed here of a publication's request. A mail or a webhook has no file.
#[derive(serde::Deserialize)]
struct Request {
    file: Option<String>,
    #[serde(default)]
    append: bool,
}

impl Journal {
    /// Empty if the brain has never been edited.
    pub(crate) async fn published_files(&self) -> Result<Vec<PublishedFile>, HistoryError> {
        if self.edit_count <= 1 {
            return Ok(Vec::new());
        }
        let values = (self.edit_count, self.number);
        let select =
            "SELECT id, request, epoch < ? FROM effects WHERE run = ? AND kind = 'publication' AND standing = 0";
        let read = move |db: &Connection| {
            let published = |row: &rusqlite::Row<'_>| {
                let Request { file, append } = contents::read_json(db, row, 1)?;
                let Some(file) = file else { return Ok(None) };
                Ok(Some(PublishedFile {
                    entry: row.get(0)?,
                    file,
                    is_append: append,
                    is_from_before_an_edit: row.get(2)?,
                }))
            };
            db.prepare(select)?.query_map(values, published)?.filter_map(Result::transpose).collect()
        };
        self.store.commit(read).await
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
