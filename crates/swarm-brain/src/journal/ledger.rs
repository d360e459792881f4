//! What the history keeps of an output: which run writes it, and each row's input and record.
//!
//! A row keeps its number for as long as the output is updated, so its effects are found again wherever it stands in
//! the input. Inputs, records and headings are JSON, and are the business of those who store them.

use std::path::Path;
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, params};

use super::delete::DELETING;
use super::lock::{OutputClaim, RunLock};
use super::store::Store;
use super::{History, HistoryError, Journal, PastRun, contents};
use crate::ProblemKind;
use crate::paths::real;
use crate::stable::{mix, to_json};

/// One run's rows.
#[derive(Clone)]
pub(crate) struct Ledger {
    store: Arc<Store>,
    run: i64,
}

/// The latest run that writes an output.
pub(crate) struct OutputOwner {
    pub run: PastRun,
    pub is_updated: bool,
}

/// What holds for all the rows.
pub(crate) struct LedgerHead {
    /// The input's, in the order of the rows' cells.
    pub columns: Vec<String>,
    pub headings: Option<String>,
    /// Whether the output has been written since a row last changed.
    pub is_written: bool,
}

/// One row as it is stored.
#[derive(Default)]
pub(crate) struct LedgerRow {
    pub number: u32,
    pub input: String,
    /// None until a pass has come to the row's end.
    pub record: Option<String>,
    /// Whether another pass would come to the same end, unless a person rules.
    pub is_settled: bool,
    /// The hash of the files of the brain that made the record. None for a row that was taken from an output.
    pub files_hash: Option<i64>,
    /// The input and the record with which it was last finished, if it has been opened again since.
    pub earlier: Option<String>,
}

/// What an update does to the effects of a row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effects {
    Keep,
    /// Its failures get fresh attempts.
    Retry,
    /// It has another task. Only its calls are still replayed, where it makes the same request again.
    Retire,
}

impl History {
    /// Refuses an output that another process is writing.
    pub(crate) fn claim_output(&self, output: &Path) -> Result<OutputClaim, HistoryError> {
        let path = real(output).display().to_string();
        match RunLock::take(&self.folder, &format!("output-{:016x}", mix(&path))) {
            Ok(lock) => Ok(OutputClaim { path, _lock: Arc::new(lock) }),
            Err(error) if *error.kind() == ProblemKind::RunInProgress => Err(HistoryError::new(
                ProblemKind::RunInProgress,
                format!("another process is working on {}", output.display()),
                "wait for it to end, or stop it there",
            )),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn owner_of(&self, claim: &OutputClaim) -> Result<Option<OutputOwner>, HistoryError> {
        let select = "SELECT id, is_updated FROM outputs JOIN runs ON number = run
                      WHERE path = ? AND status != ? ORDER BY run DESC LIMIT 1";
        let found: Option<(String, bool)> =
            self.store.blocking(|db| db.query_row(select, [&claim.path, DELETING], |row| row.try_into()).optional())?;
        found.map(|(id, is_updated)| Ok(OutputOwner { run: self.find(&id)?, is_updated })).transpose()
    }

    /// None for a run that has kept no rows.
    pub(crate) fn ledger_of(&self, run: &str) -> Result<Option<Ledger>, HistoryError> {
        let select = "SELECT run FROM outputs JOIN runs ON number = run WHERE id = ?";
        let number = self.store.blocking(|db| db.query_row(select, [run], |row| row.get(0)).optional())?;
        Ok(number.map(|run| Ledger { store: self.store.clone(), run }))
    }

    /// The id of the run that was updated after all others had begun, if there is one.
    pub(super) fn updated_last(&self) -> Result<Option<String>, HistoryError> {
        let select =
            "SELECT id FROM outputs JOIN runs ON number = run WHERE newest_run >= (SELECT max(number) FROM runs)";
        self.store.blocking(|db| db.query_row(select, [], |row| row.get(0)).optional())
    }
}

impl Journal {
    /// From now on the run notes its rows. `columns` count only if it has not done so before.
    pub(crate) fn keep_rows(&mut self, claim: &OutputClaim, columns: &[String]) -> Result<Ledger, HistoryError> {
        self.output = Some(claim.clone());
        self.keep_rows_of_no_output(columns)
    }

    /// The same for a batch that no update can go on from.
    pub(crate) fn keep_rows_of_no_output(&mut self, columns: &[String]) -> Result<Ledger, HistoryError> {
        let path = self.output.as_ref().map_or("", |claim| &claim.path);
        let insert = "INSERT INTO outputs (run, path, columns) VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
        self.store.blocking(|db| db.execute(insert, params![self.number, path, to_json(&columns)]))?;
        self.keeps_rows = true;
        Ok(Ledger { store: self.store.clone(), run: self.number })
    }

    /// The history that it is a part of.
    pub(crate) fn history(&self) -> History {
        History { store: self.store.clone(), folder: self.lock.state().into() }
    }

    pub(crate) fn keeps_rows(&self) -> bool {
        self.keeps_rows
    }

    /// Has the next pass work on these rows alone. The signals and the questions of the others stay as they are.
    pub(crate) fn confine_to(&mut self, rows: Vec<u32>) {
        self.scope = Some(rows.into());
    }

    /// It is committed no later than the row's first effect.
    pub(crate) async fn note_input(&self, row: u32, input: String) -> Result<(), HistoryError> {
        let run = self.number;
        let write = move |db: &Connection| {
            let insert = "INSERT INTO output_rows (run, row, input) VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
            db.prepare_cached(insert)?.execute(params![run, row, contents::store(db, &input)?]).map(drop)
        };
        self.store.defer(self.deferred_failure.clone(), write).await
    }

    /// A record that a crash loses is made again by a replay. One that is not settled leaves a settled one in place.
    pub(crate) async fn note_record(&self, row: u32, record: String, is_settled: bool) -> Result<(), HistoryError> {
        let run = self.number;
        let write = move |db: &Connection| {
            let update = "UPDATE output_rows SET record = ?3, is_settled = ?4,
                              edition = (SELECT edition FROM runs WHERE number = ?1)
                          WHERE run = ?1 AND row = ?2 AND (?4 OR NOT is_settled)";
            db.prepare_cached(update)?.execute(params![run, row, contents::store(db, &record)?, is_settled]).map(drop)
        };
        self.store.defer(self.deferred_failure.clone(), write).await
    }
}

impl Ledger {
    pub fn head(&self) -> Result<LedgerHead, HistoryError> {
        let head = |db: &Connection, row: &rusqlite::Row<'_>| {
            Ok(LedgerHead { columns: contents::read_json(db, row, 0)?, headings: row.get(1)?, is_written: row.get(2)? })
        };
        let select = "SELECT columns, headings, is_written FROM outputs WHERE run = ?";
        self.store.blocking(|db| db.query_row(select, [self.run], |row| head(db, row)))
    }

    pub fn first_input(&self) -> Result<Option<String>, HistoryError> {
        let select = "SELECT input FROM output_rows WHERE run = ? ORDER BY row LIMIT 1";
        self.store.blocking(|db| db.query_row(select, [self.run], |row| contents::read_text(db, row, 0)).optional())
    }

    /// One row's input and record.
    pub fn row(&self, number: u32) -> Result<Option<(String, Option<String>)>, HistoryError> {
        let select = "SELECT input, record FROM output_rows WHERE run = ? AND row = ?";
        self.store.blocking(|db| {
            let stored = |row: &rusqlite::Row<'_>| Ok((contents::read_text(db, row, 0)?, contents::read(db, row, 1)?));
            db.query_row(select, params![self.run, number], stored).optional()
        })
    }

    /// In the order of their numbers.
    pub fn rows(&self) -> Result<Vec<LedgerRow>, HistoryError> {
        let select =
            "SELECT row, input, record, is_settled, edition, earlier FROM output_rows WHERE run = ? ORDER BY row";
        self.store.blocking(|db| {
            let stored = |row: &rusqlite::Row<'_>| {
                Ok(LedgerRow {
                    number: row.get(0)?,
                    input: contents::read_text(db, row, 1)?,
                    record: contents::read(db, row, 2)?,
                    is_settled: row.get(3)?,
                    files_hash: row.get(4)?,
                    earlier: contents::read(db, row, 5)?,
                })
            };
            db.prepare(select)?.query_map([self.run], stored)?.collect()
        })
    }

    /// Starts the count of the limits afresh, and makes this run the `last`.
    pub fn begin_update(&self, brain: &str, input: &str) -> Result<(), HistoryError> {
        self.store.blocking_transaction(|db| {
            db.execute("UPDATE outputs SET newest_run = 0 WHERE newest_run > 0", [])?;
            let update = "UPDATE outputs SET is_updated = 1, since = ?2,
                              newest_run = (SELECT max(number) FROM runs),
                              seconds_before = max((SELECT seconds FROM runs WHERE number = ?1),
                                  (SELECT coalesce(max(elapsed), 0) FROM effects WHERE run = ?1 AND id > since))
                          WHERE run = ?1";
            db.execute(update, params![self.run, latest_entry(db, self.run)?])?;
            db.execute("UPDATE runs SET brain = ?, task = ? WHERE number = ?", params![brain, input, self.run])
                .map(drop)
        })
    }

    /// Stores these rows, all or none. The cells of all rows are then in the order of `columns`.
    pub fn store(&self, columns: &[String], rows: &[(LedgerRow, Effects)]) -> Result<(), HistoryError> {
        if rows.is_empty() {
            return Ok(());
        }
        self.store.blocking_transaction(|db| {
            let update = "UPDATE outputs SET columns = ?, is_written = 0 WHERE run = ?";
            db.execute(update, params![to_json(&columns), self.run])?;
            rows.iter().try_for_each(|(row, effects)| store_row(db, self.run, row, *effects))
        })
    }

    pub fn set_headings(&self, headings: &str) -> Result<(), HistoryError> {
        let update = "UPDATE outputs SET headings = ? WHERE run = ?";
        self.store.blocking(|db| db.execute(update, params![headings, self.run]).map(drop))
    }

    pub fn mark_written(&self) -> Result<(), HistoryError> {
        self.store.blocking(|db| db.execute("UPDATE outputs SET is_written = 1 WHERE run = ?", [self.run]).map(drop))
    }
}

/// An entry that has an outcome lasts as long as its run, so all later entries have higher ids.
fn latest_entry(db: &Connection, run: i64) -> rusqlite::Result<i64> {
    let select = "SELECT coalesce(max(id), 0) FROM effects WHERE run = ? AND outcome IS NOT NULL";
    db.query_row(select, [run], |row| row.get(0))
}

fn store_row(db: &Connection, run: i64, row: &LedgerRow, effects: Effects) -> rusqlite::Result<()> {
    let input = contents::store(db, &row.input)?;
    let record = row.record.as_deref().map(|json| contents::store(db, json)).transpose()?;
    let earlier = row.earlier.as_deref().map(|json| contents::store(db, json)).transpose()?;
    let upsert = "INSERT INTO output_rows (run, row, input, record, is_settled, edition, earlier)
                  VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                  ON CONFLICT DO UPDATE SET input = ?3, record = ?4, is_settled = ?5, edition = ?6, earlier = ?7";
    let values = params![run, row.number, input, record, row.is_settled, row.files_hash, earlier];
    db.prepare_cached(upsert)?.execute(values)?;

    let statements: &[&str] = match effects {
        Effects::Keep => &[],
        Effects::Retry => &["UPDATE effects SET standing = 1 WHERE run = ?1 AND row = ?2 AND standing = 2"],
        Effects::Retire => &[
            "DELETE FROM effects INDEXED BY effects_by_place WHERE run = ?1 AND row = ?2 AND outcome IS NULL",
            "UPDATE effects SET standing = 1 WHERE run = ?1 AND row = ?2 AND (standing = 2 OR kind != 'call')",
            "UPDATE output_rows SET since = (SELECT coalesce(max(id), 0) FROM effects WHERE run = ?1 AND row = ?2)
             WHERE run = ?1 AND row = ?2",
        ],
    };
    statements
        .iter()
        .try_for_each(|statement| db.prepare_cached(statement)?.execute(params![run, row.number]).map(drop))
}
