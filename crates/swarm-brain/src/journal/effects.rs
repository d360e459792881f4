//! What the engine writes to a run's journal.

use rusqlite::{Connection, OptionalExtension, params};

use super::entry::{Entry, EntryId, Key, Pass, Replay, SPENDING, insert, spending};
use super::handles::EarlierUpdates;
use super::{Ending, HistoryError, Journal, contents, questions};
use crate::report::{Spending, Status, Thought};
use crate::signal_path::position;
use crate::stable::to_json;

/// A larger record of a signal is written at once, so that the writes that wait take little memory.
const LARGEST_DEFERRED_RECORD: usize = 16 << 10;

/// The rows that the end of a pass may change to clear away the texts of the pass before. Any others go later.
const MOST_CLEARED: usize = 4096;

/// Each pass builds the tree of its rows again.
fn delete_signals(db: &Connection, run: i64, rows: Option<&[u32]>) -> rusqlite::Result<()> {
    let Some(rows) = rows else {
        return db.prepare_cached("DELETE FROM signals WHERE run = ?")?.execute([run]).map(drop);
    };
    let mut delete = db.prepare_cached("DELETE FROM signals WHERE run = ? AND position >= ? AND position < ?")?;
    let start_of = |row: u32| position(&row.to_string());
    rows.iter().try_for_each(|row| delete.execute(params![run, start_of(*row), start_of(row + 1)]).map(drop))
}

fn earlier_updates(db: &Connection, run: i64) -> rusqlite::Result<EarlierUpdates> {
    let mut select = db.prepare_cached("SELECT since, seconds_before FROM outputs WHERE run = ?")?;
    let found = select.query_row([run], |row| Ok(EarlierUpdates { last_entry: row.get(0)?, seconds: row.get(1)? }));
    found.optional().map(Option::unwrap_or_default)
}

impl Journal {
    /// Starts a pass over the run. Gives what the earlier passes spent, and their running time. Of an output that is
    /// updated, only the passes of the latest update count.
    pub(crate) async fn begin(&mut self, files_hash: i64, plan: String) -> Result<(Spending, f64), HistoryError> {
        let run = self.number;
        let is_resumed = self.resumed;
        let scope = self.scope.clone();
        let begun = self.store.commit(move |db| {
            delete_signals(db, run, scope.as_deref())?;
            let update = "UPDATE runs SET status = 'running', error = NULL, results = NULL, plan = ?3,
                epoch = epoch + (edition IS NOT ?2), edition = ?2 WHERE number = ?1 RETURNING epoch, seconds";
            let plan = contents::store(db, &plan)?;
            let (edit_count, seconds): (i64, f64) =
                db.prepare_cached(update)?.query_row(params![run, files_hash, plan], |row| row.try_into())?;
            if !is_resumed {
                return Ok((edit_count, EarlierUpdates::default(), Spending::default(), 0.0));
            }
            questions::carry_over(db, Pass { run, edit_count }, scope.as_deref())?;
            let earlier = earlier_updates(db, run)?;
            let totals = format!("SELECT {SPENDING}, coalesce(max(elapsed), 0) FROM effects WHERE run = ? AND +id > ?");
            db.prepare_cached(&totals)?.query_row([run, earlier.last_entry], |row| {
                Ok((edit_count, earlier, spending(row)?, seconds.max(row.get(5)?)))
            })
        });
        let (edit_count, earlier, spent, seconds) = begun.await?;
        self.edit_count = edit_count;
        self.earlier_updates = earlier;
        Ok((spent, (seconds - earlier.seconds).max(0.0)))
    }

    /// It is the same in all passes of one update, and 0 in a run that is not updated.
    pub(crate) fn mark_of_update(&self) -> i64 {
        self.earlier_updates.last_entry
    }

    /// Makes [`find`](Self::find) see what this very pass writes, and says whether there was a pass before.
    pub(crate) fn read_back(&mut self) -> bool {
        std::mem::replace(&mut self.resumed, true)
    }

    /// Ends a pass.
    pub(crate) async fn end(&self, thought: &Thought, ending: Option<Ending>) -> Result<(), HistoryError> {
        let ending = ending.as_ref().map(to_json);
        let run = self.number;
        let is_resumed = self.resumed;
        let status = thought.status;
        let error = thought.error.clone().map(String::from);
        let seconds = thought.seconds.wall + self.earlier_updates.seconds;
        let is_confined = self.scope.is_some();
        let results = to_json(&thought.results);
        let end = move |db: &Connection| {
            if matches!(status, Status::Done | Status::Waiting) {
                questions::drop_those_not_asked_again(db, run)?;
            }
            let others_wait = is_confined && questions::has_open_ones(db, run)?;
            let status = if others_wait { status.max(Status::Waiting) } else { status };
            let update = "UPDATE runs SET status = ?, error = ?, seconds = ?, results = ?, ending = ? WHERE number = ?";
            let results = contents::store(db, &results)?;
            db.prepare_cached(update)?.execute(params![status.as_str(), error, seconds, results, ending, run])?;
            if is_resumed { contents::delete_unused(db, MOST_CLEARED) } else { Ok(0) }
        };
        self.store.commit(end).await?;
        self.deferred_failure.lock().take().map_or(Ok(()), Err)
    }

    /// The highest number of a row that the earlier passes have worked on, or 0.
    pub(crate) async fn last_row(&self) -> Result<u32, HistoryError> {
        if !self.resumed {
            return Ok(0);
        }
        let run = self.number;
        let select = "SELECT coalesce(max(row), 0) FROM effects WHERE run = ?";
        self.store.commit(move |db| db.query_row(select, [run], |row| row.get(0))).await
    }

    /// What the earlier passes spent on one row's present task.
    pub(crate) async fn spent_on(&self, row: u32) -> Result<Spending, HistoryError> {
        if !self.resumed {
            return Ok(Spending::default());
        }
        let run = self.number;
        let totals = format!(
            "SELECT {SPENDING} FROM effects WHERE run = ?1 AND row = ?2
             AND +id > coalesce((SELECT since FROM output_rows WHERE run = ?1 AND row = ?2), 0)"
        );
        self.store.commit(move |db| db.prepare_cached(&totals)?.query_row(params![run, row], spending)).await
    }

    /// Writes an entry. `elapsed` is the run's own clock.
    pub(crate) async fn write(&self, key: Key, entry: Entry, elapsed: f64) -> Result<EntryId, HistoryError> {
        let pass = Pass { run: self.number, edit_count: self.edit_count };
        let elapsed = elapsed + self.earlier_updates.seconds;
        self.store.commit_with(entry.durability, move |db| insert(db, pass, &key, &entry, elapsed)).await
    }

    pub(crate) async fn mark(&self, entries: Vec<EntryId>, replay: Replay) -> Result<(), HistoryError> {
        if entries.is_empty() {
            return Ok(());
        }
        let update = "UPDATE effects SET standing = ? WHERE id IN (SELECT value FROM json_each(?))";
        self.store
            .commit(move |db| db.prepare_cached(update)?.execute(params![replay as i64, to_json(&entries)]).map(drop))
            .await
    }

    /// Notes how a signal ended. No replay needs it, so it need not be on disk before the run goes on.
    pub(crate) async fn write_signal(
        &self,
        position: Vec<u8>,
        record: String,
        effects: &[EntryId],
    ) -> Result<(), HistoryError> {
        let run = self.number;
        let effects = to_json(&effects);
        let may_wait = record.len() <= LARGEST_DEFERRED_RECORD;
        // `INSERT OR REPLACE` would not run the trigger for the row that it replaces.
        let insert = "INSERT INTO signals VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET record = ?3, effects = ?4";
        let write = move |db: &Connection| {
            let record = contents::store(db, &record)?;
            db.prepare_cached(insert)?.execute(params![run, position, record, effects]).map(drop)
        };
        if may_wait {
            self.store.defer(self.deferred_failure.clone(), write).await
        } else {
            self.store.commit(write).await
        }
    }

    /// Gives fresh attempts to the failures that the run went past too, as `--retry-failed` does.
    ///
    /// # Errors
    /// If the history cannot be written.
    pub fn retry_failed(&self) -> Result<(), HistoryError> {
        let update = "UPDATE effects SET standing = 1 WHERE run = ? AND standing = 2";
        self.store.blocking(|db| {
            db.execute(update, [self.number])?;
            // The next pass may come to other questions.
            db.execute("DELETE FROM effects WHERE run = ? AND outcome IS NULL", [self.number]).map(drop)
        })
    }
}
