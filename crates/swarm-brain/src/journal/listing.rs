//! A short line for each row of a batch or an evaluation, so that any number of rows can be sorted and searched.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};

use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::words::Words;
use super::{History, HistoryError, Journal};
use crate::text::excerpt;
use crate::{Status, Thought};

/// In characters, of each text.
const LONGEST_TEXT: usize = 500;
/// Results that are longer than this, or more varied, are no labels.
const LONGEST_LABEL: usize = 100;
const MOST_LABELS: usize = 1000;

const STOPPED: &str = "stopped";
/// What a row's state is said to be from a ruling until a pass has acted on it.
const STATE: &str = "iif(is_due, 'ruled', state)";

#[doc(hidden)]
#[derive(Debug, Clone, Default, Serialize)]
pub struct ListedRow {
    pub row: u32,
    pub state: String,
    pub confidence: Option<f64>,
    pub task: String,
    /// What is proposed, if the row waits.
    pub result: String,
    /// Its error, or what an evaluation expected.
    pub note: String,
    /// Its other cells.
    pub cells: String,
}

#[doc(hidden)]
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RowSorting {
    #[default]
    Row,
    State,
    Confidence,
    Task,
    Result,
}

#[doc(hidden)]
#[derive(Debug, Clone, Default)]
pub struct RowQuery {
    pub words: String,
    pub state: Option<String>,
    /// A whole result.
    pub label: Option<String>,
    /// A row that has no confidence counts as below any.
    pub below: Option<f64>,
    pub sorting: RowSorting,
    pub is_descending: bool,
    pub offset: usize,
    pub most: usize,
}

#[doc(hidden)]
#[derive(Debug, Default)]
pub struct RowPage {
    pub rows: Vec<ListedRow>,
    pub matching: usize,
    /// These two count all rows, whatever the query.
    pub states: BTreeMap<String, u32>,
    pub labels: BTreeMap<String, u32>,
}

impl ListedRow {
    pub(crate) fn new(row: u32, task: &str, cells: &str, thought: &Thought) -> Self {
        let is_unsure = thought.certainty().is_some_and(|certainty| certainty.unsure);
        // These names are stored.
        let state = match thought.status {
            Status::Waiting => "waiting",
            Status::Failed => "failed",
            Status::Limited | Status::Interrupted => STOPPED,
            Status::Done if !thought.skipped.is_empty() => "skipped",
            Status::Done if thought.reviewed && thought.results.is_empty() => "rejected",
            Status::Done if thought.reviewed => "reviewed",
            Status::Done if is_unsure => "unsure",
            Status::Done => "done",
        };
        let proposed = thought.waiting.first().map(|question| question.result.clone());
        let least_in_question = thought.waiting.iter().filter_map(|question| question.confidence).reduce(f64::min);
        let skipped = thought.skipped.first().map(|skipped| skipped.error.clone());
        let is_cut = thought.details.iter().any(|detail| detail.cut);
        let cut = is_cut.then(|| "a token cap cut the reply short".into());
        let note = thought.error.as_ref().map(ToString::to_string).or(skipped).or(cut).unwrap_or_default();
        Self {
            row,
            state: state.into(),
            confidence: least_in_question.or_else(|| thought.certainty()?.confidence),
            task: excerpt(task, LONGEST_TEXT),
            result: excerpt(&proposed.unwrap_or_else(|| thought.text()), LONGEST_TEXT),
            note: excerpt(&note, LONGEST_TEXT),
            cells: excerpt(cells, LONGEST_TEXT),
        }
    }
}

impl Journal {
    /// `questions` is how many the row was left waiting at. If fewer are open, a person has been quicker than this
    /// write. A row that was only stopped keeps the line that it had.
    pub(crate) async fn list_row(&self, line: ListedRow, questions: usize) -> Result<(), HistoryError> {
        let run = self.number;
        let write = move |db: &Connection| {
            let upsert =
                "INSERT INTO listed_rows VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9 > 0 AND ?9 > (SELECT count(*)
                              FROM effects INDEXED BY effects_by_place WHERE run = ?1 AND row = ?2 AND outcome IS NULL))
                          ON CONFLICT DO UPDATE SET state = ?3, confidence = ?4, task = ?5, result = ?6, note = ?7,
                              cells = ?8, is_due = excluded.is_due
                          WHERE ?3 != 'stopped' OR state = 'stopped'";
            let ListedRow { row, state, confidence, task, result, note, cells } = &line;
            let values = params![run, row, state, confidence, task, result, note, cells, questions as u32];
            db.prepare_cached(upsert)?.execute(values).map(drop)
        };
        self.store.defer(self.deferred_failure.clone(), write).await
    }
}

/// Notes that a ruling on this row has been given or taken back. A crash may have lost the row's line.
pub(super) fn mark_as_due(db: &Connection, run: i64, row: u32) -> rusqlite::Result<()> {
    let upsert = "INSERT INTO listed_rows SELECT ?1, ?2, 'stopped', NULL, '', '', '', '', 1 FROM runs
                  WHERE number = ?1 AND rows IS NOT NULL ON CONFLICT DO UPDATE SET is_due = 1";
    db.prepare_cached(upsert)?.execute(params![run, row]).map(drop)
}

/// What a row is sorted by.
struct SortKey {
    text: String,
    number: f64,
    row: u32,
}

impl SortKey {
    fn compare(&self, other: &Self) -> Ordering {
        self.text.cmp(&other.text).then(self.number.total_cmp(&other.number))
    }
}

fn count(counts: &mut HashMap<String, u32>, name: &str) {
    match counts.get_mut(name) {
        Some(count) => *count += 1,
        None => drop(counts.insert(name.into(), 1)),
    }
}

/// Counts, filters and sorts in one reading of the rows.
fn page_of_rows(db: &Connection, run: i64, query: &RowQuery) -> rusqlite::Result<RowPage> {
    let words = Words::of(&query.words);
    let mut states = HashMap::new();
    let mut labels = HashMap::new();
    let mut has_labels = true;
    let mut keys = Vec::new();
    let columns = format!("SELECT row, {STATE}, confidence, task, result, note, cells FROM listed_rows WHERE run = ?");
    let mut select = db.prepare_cached(&columns)?;
    let mut found = select.query([run])?;
    while let Some(line) = found.next()? {
        let text = |column| Ok::<_, rusqlite::Error>(line.get_ref(column)?.as_str()?);
        let state = text(1)?;
        let result = text(4)?;
        let confidence = line.get::<_, Option<f64>>(2)?.unwrap_or(-1.0);
        count(&mut states, state);
        has_labels &= result.len() <= LONGEST_LABEL && labels.len() <= MOST_LABELS;
        if has_labels && !result.is_empty() {
            count(&mut labels, result);
        }
        let is_wanted = query.state.as_ref().is_none_or(|wanted| wanted == state)
            && query.label.as_ref().is_none_or(|wanted| wanted == result)
            && query.below.is_none_or(|below| confidence < below)
            && (words.is_empty() || words.are_among(&[text(3)?, result, text(5)?, text(6)?]));
        if is_wanted {
            let row = line.get(0)?;
            let (text, number) = match query.sorting {
                RowSorting::Row => (String::new(), f64::from(row)),
                RowSorting::Confidence => (String::new(), confidence),
                RowSorting::State => (state.into(), 0.0),
                RowSorting::Task => (text(3)?.to_lowercase(), 0.0),
                RowSorting::Result => {
                    result.parse().map_or_else(|_| (result.to_lowercase(), 0.0), |n| (String::new(), n))
                }
            };
            keys.push(SortKey { text, number, row });
        }
    }
    keys.sort_by(|one, other| if query.is_descending { other.compare(one) } else { one.compare(other) });

    let mut select = db.prepare_cached(&format!("{columns} AND row = ?"))?;
    let whole = |line: &rusqlite::Row<'_>| {
        let (row, state, confidence, task, result, note, cells) = line.try_into()?;
        Ok(ListedRow { row, state, confidence, task, result, note, cells })
    };
    let shown = keys.iter().skip(query.offset).take(query.most);
    Ok(RowPage {
        rows: shown.map(|key| select.query_row(params![run, key.row], whole)).collect::<Result<_, _>>()?,
        matching: keys.len(),
        states: states.into_iter().collect(),
        labels: labels.into_iter().filter(|_| has_labels).collect(),
    })
}

/// What a batch's rows add up to.
pub(crate) struct RowCounts {
    /// Those whose rulings no pass has acted on.
    pub due: Vec<u32>,
    /// Whether one of the others has not come to its end.
    pub has_unfinished_rows: bool,
    pub failed: u32,
    pub first_error: Option<String>,
}

#[doc(hidden)]
impl History {
    /// None if no run has this id. It takes no [`PastRun`](super::PastRun), which adds up all of a run's calls.
    pub fn rows(&self, run: &str, query: &RowQuery) -> Result<Option<RowPage>, HistoryError> {
        self.store.blocking(|db| {
            let reading = db.transaction()?;
            let number = reading.query_row("SELECT number FROM runs WHERE id = ?", [run], |row| row.get(0));
            number.optional()?.map(|number| page_of_rows(&reading, number, query)).transpose()
        })
    }

    /// The ids of the batches and evaluations that have rulings on which no pass has acted.
    pub fn runs_with_due_rows(&self) -> Result<Vec<String>, HistoryError> {
        let select =
            "SELECT id FROM runs WHERE number IN (SELECT run FROM listed_rows INDEXED BY due_rows WHERE is_due)";
        self.store.blocking(|db| db.prepare_cached(select)?.query_map([], |row| row.get(0))?.collect())
    }
}

impl Journal {
    /// None unless the run has kept all that a pass over some of its rows needs.
    pub(crate) fn row_counts(&self) -> Result<Option<RowCounts>, HistoryError> {
        let run = self.number;
        self.store.blocking(|db| {
            let select = "SELECT rows FROM runs JOIN outputs ON run = number WHERE number = ? AND rows IS NOT NULL";
            let Some(rows) = db.query_row(select, [run], |row| row.get::<_, u32>(0)).optional()? else {
                return Ok(None);
            };
            let select = "SELECT row FROM listed_rows INDEXED BY due_rows WHERE run = ? AND is_due ORDER BY row";
            let due = db.prepare_cached(select)?.query_map([run], |row| row.get(0))?.collect::<Result<_, _>>()?;
            let select = "SELECT count(*) FILTER (WHERE is_due OR state != ?2),
                                 count(*) FILTER (WHERE NOT is_due AND state = 'failed'),
                                 (SELECT note FROM listed_rows WHERE run = ?1 AND state = 'failed' ORDER BY row LIMIT 1)
                          FROM listed_rows WHERE run = ?1";
            let (ended, failed, first_error): (u32, _, _) =
                db.query_row(select, params![run, STOPPED], |row| row.try_into())?;
            Ok(Some(RowCounts { due, has_unfinished_rows: ended < rows, failed, first_error }))
        })
    }
}
