//! Finds runs by their words, their brain, their kind and their status.

use std::path::Path;

use rusqlite::Connection;

use super::facts::KIND;
use super::lock::RunLock;
use super::words::Words;
use super::{History, HistoryError, PastRun, contents};

/// All that is given must hold.
#[doc(hidden)]
#[derive(Debug, Clone, Default)]
pub struct RunFilter {
    /// They are looked for in the id, the brain's name, the task, the results and the error.
    pub words: String,
    /// A part of its name.
    pub brain: Option<String>,
    pub kind: Option<String>,
    pub status: Option<String>,
}

#[doc(hidden)]
impl RunFilter {
    pub const KINDS: [&str; 6] = ["run", "batch", "sample", "evaluation", "tuning", "learning"];
    pub const STATUSES: [&str; 6] = ["running", "done", "waiting", "limited", "failed", "interrupted"];
}

/// The numbers and the kinds of the runs that are found, the newest first.
fn scan(
    db: &Connection,
    folder: &Path,
    filter: &RunFilter,
    before: i64,
    most: usize,
) -> rusqlite::Result<Vec<(i64, String)>> {
    let words = Words::of(&filter.words);
    let brain = Words::of(filter.brain.as_deref().unwrap_or_default());
    let mut select = db.prepare_cached(&format!(
        "SELECT number, id, brain, status, task, coalesce(error, ''), long_task, results FROM runs
         WHERE number < ?1 AND (?2 IS NULL OR {KIND} = ?2) ORDER BY number DESC"
    ))?;
    let mut kind_of = db.prepare_cached(&format!("SELECT {KIND} FROM runs WHERE number = ?"))?;
    let mut runs = select.query((before, &filter.kind))?;
    let mut found = Vec::new();
    while found.len() < most
        && let Some(run) = runs.next()?
    {
        let text = |column| Ok::<_, rusqlite::Error>(run.get_ref(column)?.as_str()?);
        let has_status = |wanted: &str| {
            let has_crashed = text(3)? == "running" && !RunLock::is_held(folder, text(1)?);
            Ok::<_, rusqlite::Error>(wanted == if has_crashed { "interrupted" } else { text(3)? })
        };
        let has_words = || {
            let long_task = contents::read_text(db, run, 6)?;
            let results = contents::read_text(db, run, 7)?;
            Ok::<_, rusqlite::Error>(words.are_among(&[text(4)?, &results, &long_task, text(1)?, text(2)?, text(5)?]))
        };
        if brain.are_among(&[text(2)?])
            && filter.status.as_deref().map_or(Ok(true), has_status)?
            && (words.is_empty() || has_words()?)
        {
            let number = run.get(0)?;
            found.push((number, kind_of.query_row([number], |row| row.get(0))?));
        }
    }
    Ok(found)
}

#[doc(hidden)]
impl History {
    /// The runs that began `before` another, or the latest, each with its kind.
    pub fn search(
        &self,
        filter: &RunFilter,
        before: Option<&PastRun>,
        most: usize,
    ) -> Result<Vec<(PastRun, String)>, HistoryError> {
        let before = before.map_or(i64::MAX, |run| run.number);
        let found = self.store.blocking(|db| scan(db, &self.folder, filter, before, most))?;
        let numbers: Vec<i64> = found.iter().map(|(number, _)| *number).collect();
        let mut kinds: std::collections::HashMap<_, _> = found.into_iter().collect();
        let with_kind = |run: PastRun| {
            let kind = kinds.remove(&run.number).unwrap_or_default();
            (run, kind)
        };
        Ok(self.runs_numbered(&numbers)?.into_iter().map(with_kind).collect())
    }
}
