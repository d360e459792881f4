//! Lists and reads past runs.

use std::time::{Duration, SystemTime};

use rusqlite::{Connection, OptionalExtension, Row, ToSql, params};
use serde::Serialize;

use serde_json::Value;

use super::contents::{self, read_json};
use super::entry::{SPENDING, spending};
use super::lock::RunLock;
use super::{History, HistoryError};
use crate::report::{Plan, ProblemKind, Seconds, Signal, Usage};
use crate::signal_path::position;
use crate::stable::to_json;
use crate::text::excerpt;

/// About how much is read at a time when a run's signals are visited.
const PAGE_BYTES: usize = 256 << 10;

/// In characters.
const START_OF_LONG_TASK: usize = 60;

/// A run in the [`History`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PastRun {
    #[serde(skip)]
    pub(super) number: i64,
    /// Its id.
    #[serde(rename = "run")]
    pub id: String,
    /// The brain's name.
    pub brain: String,
    /// Its task, or the name of a batch's file.
    pub task: String,
    /// When it began.
    #[serde(serialize_with = "rfc3339")]
    pub started: SystemTime,
    /// `running`, or the [`Status`](crate::Status) with which it last ended. A run that crashed is `interrupted`,
    /// and one whose deletion was cut short is `deleting`.
    pub status: String,
    /// Why it stopped.
    pub error: Option<String>,
    /// What it has used, over all resumes.
    pub usage: Usage,
    /// How long it has taken, over all resumes.
    pub seconds: Seconds,
}

/// A signal of a past run, with all that it asked of the world.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct StoredSignal {
    /// The signal.
    #[serde(flatten)]
    pub signal: Signal,
    /// Its effects, by sample and then in the order in which they were made.
    pub effects: Vec<StoredEffect>,
}

/// One thing that a signal asked of the world.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct StoredEffect {
    /// Such as `call`, `command` or `question`.
    pub kind: String,
    /// What was asked.
    pub request: Value,
    /// What came of it.
    pub outcome: Value,
    /// The seconds on the run's own clock when it ended. 0 for a reply from the cache.
    pub ended: f64,
}

/// Which runs to read.
#[derive(Clone, Copy)]
enum Choice<'a> {
    Before(i64),
    IdStarts(&'a str),
    Waiting,
    /// A JSON list.
    Numbers(&'a str),
}

fn rfc3339<S: serde::Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_seconds(*time))
}

/// The signals between the positions `after` and `end`. The first of those is moved to the last signal.
fn page_of_signals(db: &Connection, run: i64, after: &mut Vec<u8>, end: &[u8]) -> rusqlite::Result<Vec<StoredSignal>> {
    let mut select = db.prepare_cached(
        "SELECT record, effects, position FROM signals WHERE run = ? AND position > ? AND position < ? ORDER BY position",
    )?;
    let mut rows = select.query(params![run, after.clone(), end])?;
    let mut page = Vec::new();
    let mut bytes = 0;
    while bytes < PAGE_BYTES
        && let Some(row) = rows.next()?
    {
        page.push(stored_signal(db, row, &mut bytes)?);
        *after = row.get(2)?;
    }
    Ok(page)
}

/// Adds the length of its JSON to `bytes`.
fn stored_signal(db: &Connection, row: &Row<'_>, bytes: &mut usize) -> rusqlite::Result<StoredSignal> {
    let mut select = db.prepare_cached(
        "SELECT kind, request, outcome, elapsed FROM json_each(?) AS listed JOIN effects ON effects.id = listed.value
         ORDER BY listed.key",
    )?;
    let effect = |row: &Row<'_>| {
        let request = contents::read_and_weigh(db, row, 1, bytes)?;
        let outcome = contents::read_and_weigh(db, row, 2, bytes)?;
        Ok(StoredEffect { kind: row.get(0)?, request, outcome, ended: row.get(3)? })
    };
    let mut effects: Vec<_> = select.query_map([row.get::<_, String>(1)?], effect)?.collect::<Result<_, _>>()?;
    // Samples are drawn side by side. What follows from all of them stays where it is.
    let follows_samples = |effect: &StoredEffect| {
        effect.request["purpose"] == "judge" || ["question", "lesson", "publication"].contains(&&*effect.kind)
    };
    for side_by_side in effects.split_mut(follows_samples) {
        side_by_side.sort_by_key(|effect| effect.request["sample"].as_u64());
    }
    Ok(StoredSignal { signal: contents::read_and_weigh(db, row, 0, bytes)?, effects })
}

pub(super) fn insert_run(db: &Connection, id: &str, brain: &str, task: &str, recipe: &str) -> rusqlite::Result<i64> {
    let is_long = task.len() >= contents::LONG_TEXT;
    let long_task = is_long.then(|| contents::store_apart(db, &to_json(&task))).transpose()?;
    let task = if is_long { excerpt(task, START_OF_LONG_TASK).to_string() } else { task.into() };
    let recipe = store_recipe(db, recipe, is_long)?;
    let insert = "INSERT INTO runs (id, brain, started, task, long_task, recipe) VALUES (?, ?, unixepoch(), ?, ?, ?)";
    db.prepare_cached(insert)?.insert(params![id, brain, task, long_task, recipe])
}

pub(super) fn set_recipe(db: &Connection, run: i64, recipe: &str) -> rusqlite::Result<()> {
    let has_long_task =
        db.prepare_cached("SELECT 1 FROM runs WHERE number = ? AND long_task IS NOT NULL")?.exists([run])?;
    let recipe = store_recipe(db, recipe, has_long_task)?;
    db.execute("UPDATE runs SET recipe = ? WHERE number = ?", params![recipe, run]).map(drop)
}

/// A server of an earlier version sees only the start of a long task. If it could read the recipe, it would resume the
/// run on that.
fn store_recipe(db: &Connection, recipe: &str, has_long_task: bool) -> rusqlite::Result<String> {
    if has_long_task { contents::store_apart(db, recipe) } else { contents::store(db, recipe).map(Into::into) }
}

impl History {
    /// The latest runs, the newest first.
    ///
    /// # Errors
    /// If the history cannot be read.
    pub fn runs(&self, most: usize) -> Result<Vec<PastRun>, HistoryError> {
        self.select(Choice::Before(i64::MAX), most)
    }

    /// The runs that began before this one, the newest first.
    ///
    /// # Errors
    /// If the history cannot be read.
    pub fn runs_before(&self, run: &PastRun, most: usize) -> Result<Vec<PastRun>, HistoryError> {
        self.select(Choice::Before(run.number), most)
    }

    /// The latest runs in which a checkpoint waits, the newest first.
    ///
    /// # Errors
    /// If the history cannot be read.
    pub fn runs_waiting(&self, most: usize) -> Result<Vec<PastRun>, HistoryError> {
        self.select(Choice::Waiting, most)
    }

    /// What [`History::start`] was given for this run, or null if the run has been deleted.
    ///
    /// # Errors
    /// If the history cannot be read.
    pub fn recipe(&self, run: &PastRun) -> Result<Value, HistoryError> {
        self.store.blocking(|db| {
            let mut select = db.prepare_cached("SELECT recipe FROM runs WHERE number = ?")?;
            select.query_row([run.number], |row| read_json(db, row, 0)).optional().map(Option::unwrap_or_default)
        })
    }

    /// The plan that a run last followed, and its results. A batch keeps no results here, and a run from the first
    /// format of the store has neither until it is resumed.
    ///
    /// # Errors
    /// If the history cannot be read.
    pub fn outcome(&self, run: &PastRun) -> Result<(Plan, Vec<String>), HistoryError> {
        let select = "SELECT coalesce(plan, '{}'), coalesce(results, '[]') FROM runs WHERE number = ?";
        self.store.blocking(|db| {
            let found = db
                .prepare_cached(select)?
                .query_row([run.number], |row| Ok((read_json(db, row, 0)?, read_json(db, row, 1)?)));
            found.optional().map(Option::unwrap_or_default)
        })
    }

    /// The run with this id or unique start of an id, or the `last` one that was begun or updated.
    ///
    /// # Errors
    /// If there is none, or more than one.
    pub fn find(&self, name: &str) -> Result<PastRun, HistoryError> {
        let mut name = name.trim().to_lowercase();
        if name == "last" {
            name = self.updated_last()?.unwrap_or(name);
        }
        let mut found = if name == "last" { self.runs(1)? } else { self.select(Choice::IdStarts(&name), 2)? };
        let name = excerpt(&name, 40);
        let (message, hint) = match (found.pop(), found.pop()) {
            (Some(run), None) if !name.is_empty() => return Ok(run),
            (Some(one), Some(other)) => {
                (format!("`{name}` could be run {} or {}", one.id, other.id), "give more of its id")
            }
            _ if name == "last" => ("there are no runs yet".into(), "run a brain first"),
            _ => (format!("there is no run `{name}`"), "check its id"),
        };
        Err(HistoryError::new(ProblemKind::NoSuchRun, message, hint))
    }

    pub(super) fn runs_numbered(&self, numbers: &[i64]) -> Result<Vec<PastRun>, HistoryError> {
        self.select(Choice::Numbers(&to_json(&numbers)), numbers.len())
    }

    fn select(&self, choice: Choice<'_>, most: usize) -> Result<Vec<PastRun>, HistoryError> {
        let (condition, value): (_, &dyn ToSql) = match &choice {
            Choice::Before(number) => ("number < ?1", number),
            // Ids are in hexadecimal.
            Choice::IdStarts(start) => ("number IN (SELECT number FROM runs WHERE id >= ?1 AND id < ?1 || 'g')", start),
            Choice::Numbers(list) => ("number IN (SELECT value FROM json_each(?1))", list),
            Choice::Waiting => {
                ("number IN (SELECT run FROM effects INDEXED BY open_questions WHERE outcome IS NULL)", &0)
            }
        };
        let mut runs: Vec<PastRun> = self.store.blocking(|db| {
            let mut totals =
                db.prepare_cached(&format!("SELECT {SPENDING}, coalesce(max(elapsed), 0) FROM effects WHERE run = ?"))?;
            let run = |row: &Row<'_>| {
                let number = row.get(0)?;
                let (spent, elapsed) = totals.query_row([number], |row| Ok((spending(row)?, row.get::<_, f64>(5)?)))?;
                Ok(PastRun {
                    number,
                    id: row.get(1)?,
                    brain: row.get(2)?,
                    task: read_json::<Option<String>>(db, row, 8)?.map_or_else(|| row.get(3), Ok)?,
                    started: SystemTime::UNIX_EPOCH + Duration::from_secs(row.get::<_, u32>(4)?.into()),
                    status: row.get(5)?,
                    error: row.get(6)?,
                    usage: spent.usage,
                    seconds: Seconds { wall: elapsed.max(row.get(7)?), model: spent.seconds },
                })
            };
            let select = format!(
                "SELECT number, id, brain, task, started, status, error, seconds, long_task FROM runs
                 WHERE {condition} ORDER BY number DESC LIMIT ?2"
            );
            db.prepare_cached(&select)?.query_map(params![value, i64::try_from(most).unwrap_or(-1)], run)?.collect()
        })?;
        for run in runs.iter_mut().filter(|run| run.status == "running" && !RunLock::is_held(&self.folder, &run.id)) {
            run.status = "interrupted".into();
        }
        Ok(runs)
    }

    /// Visits a run's signals in the order of its tree, until `visit` returns false.
    ///
    /// # Errors
    /// If the history cannot be read.
    pub fn signals(&self, run: &PastRun, visit: impl FnMut(StoredSignal) -> bool) -> Result<(), HistoryError> {
        self.signals_of_row(run, None, visit)
    }

    /// The same for one row, or for all.
    #[doc(hidden)]
    pub fn signals_of_row(
        &self,
        run: &PastRun,
        row: Option<u32>,
        mut visit: impl FnMut(StoredSignal) -> bool,
    ) -> Result<(), HistoryError> {
        // No segment of a path starts with this byte.
        let past_all_below = |row: u32| [position(&row.to_string()).unwrap_or_default(), vec![u8::MAX]].concat();
        let mut after = row.map(|row| past_all_below(row.saturating_sub(1))).unwrap_or_default();
        let end = row.map_or(vec![u8::MAX], past_all_below);
        loop {
            // `visit` may wait for a person. While a read is open, the log of every other run's writes only grows.
            let page = self.store.blocking(|db| page_of_signals(db, run.number, &mut after, &end))?;
            if page.is_empty() || !page.into_iter().all(&mut visit) {
                return Ok(());
            }
        }
    }

    /// The signal at a path, once it has ended. That holds for a run that this history is still writing, too.
    ///
    /// # Errors
    /// If the history cannot be read.
    pub async fn signal(&self, run: &PastRun, path: &str) -> Result<Option<StoredSignal>, HistoryError> {
        let place = (run.number, position(path));
        let select = "SELECT record, effects FROM signals WHERE run = ? AND position = ?";
        self.store
            .commit(move |db| {
                db.prepare_cached(select)?.query_row(place.clone(), |row| stored_signal(db, row, &mut 0)).optional()
            })
            .await
    }
}
