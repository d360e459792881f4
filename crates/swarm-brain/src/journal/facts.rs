//! What the history knows of a run beside its entries: its kind, its upload, how it ended, and its report.

use std::path::PathBuf;

use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{History, HistoryError, Journal, PastRun};
use crate::stable::to_json;
use crate::{Certainty, ProblemKind, Thought, home};

/// A run's results past these are shown without their confidence.
const MOST_CERTAINTIES: usize = 1000;

/// The column, or what the recipe tells of a run that an earlier release began.
pub(super) const KIND: &str = r#"coalesce(kind, CASE WHEN recipe GLOB '*"batch":{*' THEN 'batch'
    WHEN recipe GLOB '*"eval":{*' THEN 'evaluation' ELSE 'run' END)"#;

/// It is the condition of the index `rulings`, which SQLite uses only for a query that repeats it.
pub(super) const OF_RULINGS: &str = "kind IN ('question', 'lesson')";

/// What the last pass over a run left to say.
// It is stored, so fields may be added, and never changed.
#[doc(hidden)]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ending {
    /// That of the problem which stopped it.
    #[serde(skip_serializing_if = "ProblemKind::is_other")]
    pub problem: ProblemKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The tasks that failed without stopping it.
    pub skipped: usize,
    /// In the order of the results.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub certainties: Vec<Option<Certainty>>,
}

#[doc(hidden)]
#[derive(Debug, Clone, Default)]
pub struct RunFacts {
    /// `run`, `batch`, `sample`, `evaluation`, `tuning` or `learning`.
    pub kind: String,
    /// How many rows it has in all.
    pub rows: Option<u32>,
    /// The id of the files that it was sent.
    pub upload: Option<String>,
    pub ending: Ending,
    pub has_report: bool,
    pub waiting: u32,
    pub ruled: u32,
    pub rejected: u32,
    pub taught: u32,
}

impl Ending {
    /// None if there is nothing to say.
    pub(crate) fn of(thought: &Thought, warnings: Vec<String>) -> Option<Self> {
        let rated = thought.details.iter().take(if thought.certainty().is_some() { MOST_CERTAINTIES } else { 0 });
        let ending = Self {
            problem: thought.error.as_ref().map(|problem| problem.kind.clone()).unwrap_or_default(),
            hint: thought.error.as_ref().and_then(|problem| problem.hint.clone()),
            warnings,
            skipped: thought.skipped.len(),
            certainties: rated.map(|detail| detail.certainty).collect(),
        };
        (ending != Self::default()).then_some(ending)
    }
}

impl Journal {
    pub(crate) fn describe(&self, kind: &str, upload: Option<&str>) -> Result<(), HistoryError> {
        let update = "UPDATE runs SET kind = ?, upload = ? WHERE number = ?";
        self.store.blocking(|db| db.execute(update, params![kind, upload, self.number]).map(drop))
    }

    /// A pass over some of the rows does not lower the count.
    pub(crate) async fn count_rows(&self, rows: u32) -> Result<(), HistoryError> {
        let run = self.number;
        let update = "UPDATE runs SET rows = max(coalesce(rows, 0), ?) WHERE number = ?";
        self.store.commit(move |db| db.execute(update, params![rows, run]).map(drop)).await
    }

    pub(crate) async fn write_report(&self, report: &impl Serialize) -> Result<(), HistoryError> {
        let run = self.number;
        let report = to_json(report);
        let update = "UPDATE runs SET report = ? WHERE number = ?";
        self.store.commit(move |db| db.execute(update, params![report, run]).map(drop)).await
    }
}

fn read_facts(db: &Connection, run: i64) -> rusqlite::Result<RunFacts> {
    let select = format!("SELECT {KIND}, rows, upload, ending, report IS NOT NULL FROM runs WHERE number = ?");
    let of_run = |row: &rusqlite::Row<'_>| {
        let ending = row.get_ref(3)?.as_str_or_null()?.and_then(|json| serde_json::from_str(json).ok());
        Ok(RunFacts {
            kind: row.get(0)?,
            rows: row.get(1)?,
            upload: row.get(2)?,
            ending: ending.unwrap_or_default(),
            has_report: row.get(4)?,
            ..RunFacts::default()
        })
    };
    let facts = db.prepare_cached(&select)?.query_row([run], of_run).optional()?.unwrap_or_default();
    let count = format!(
        r#"SELECT count(*) FILTER (WHERE outcome IS NULL),
                  count(*) FILTER (WHERE kind = 'question' AND outcome IS NOT NULL AND standing = 0),
                  count(*) FILTER (WHERE outcome = '"reject"' AND standing = 0),
                  count(*) FILTER (WHERE kind = 'lesson' AND row > 0 AND standing = 0)
           FROM effects INDEXED BY rulings WHERE run = ? AND {OF_RULINGS}"#
    );
    let (waiting, ruled, rejected, taught) = db.prepare_cached(&count)?.query_row([run], |row| row.try_into())?;
    Ok(RunFacts { waiting, ruled, rejected, taught, ..facts })
}

#[doc(hidden)]
impl History {
    pub fn facts(&self, run: &PastRun) -> Result<RunFacts, HistoryError> {
        self.store.blocking(|db| read_facts(db, run.number))
    }

    /// An evaluation's scores, what a tuning found, or a sample's estimate. Null until there is one.
    pub fn report(&self, run: &PastRun) -> Result<Value, HistoryError> {
        let select = "SELECT report FROM runs WHERE number = ?";
        self.store.blocking(|db| {
            let found = db.query_row(select, [run.number], |row| super::contents::read_json(db, row, 0));
            found.optional().map(Option::unwrap_or_default)
        })
    }

    pub fn write_report(&self, run: &str, report: &Value) -> Result<(), HistoryError> {
        self.store
            .blocking(|db| db.execute("UPDATE runs SET report = ? WHERE id = ?", [&to_json(report), run]).map(drop))
    }

    /// Where the files lie that a run has been sent. It is deleted with that run.
    pub fn folder_of_upload(&self, upload: &str) -> PathBuf {
        home::kept_uploads(&self.folder).join(upload)
    }

    /// Returns once all that this history has been given is written.
    pub async fn flush(&self) -> Result<(), HistoryError> {
        self.store.commit(|_| Ok(())).await
    }
}
