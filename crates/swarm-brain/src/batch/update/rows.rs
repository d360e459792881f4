//! The rows of an output that is updated, in memory.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::batch::running::is_settled;
use crate::journal::{Effects, Ledger, LedgerRow};
use crate::stable::to_json;
use crate::table::{ColumnKey, RowInput};
use crate::{Problem, ProblemKind, Status, Thought};

pub(super) struct Rows {
    /// The input's, with those that only rows from earlier inputs have.
    pub columns: Vec<String>,
    /// In the order of their numbers.
    pub all: Vec<KeptRow>,
}

pub(super) struct KeptRow {
    pub number: u32,
    pub input: RowInput,
    pub record: Option<Thought>,
    pub is_settled: bool,
    pub files_hash: Option<i64>,
    pub earlier: Option<Box<Finished>>,
    /// What is to be done to its effects, if it has to be stored.
    pub unstored: Option<Effects>,
}

// It is stored.
#[derive(Serialize, Deserialize)]
pub(super) struct Finished {
    input: RowInput,
    record: Thought,
}

impl Rows {
    pub fn read(ledger: &Ledger) -> Result<Self, Problem> {
        let all = ledger.rows()?.into_iter().map(KeptRow::decode).collect::<Result<_, _>>().map_err(|error| {
            let message = format!("the history's copy of a row is damaged: {error}");
            Problem::of_kind(ProblemKind::HistoryUnusable, message, "delete the run; the output's own rows are kept")
        })?;
        Ok(Self { columns: ledger.head()?.columns, all })
    }

    pub fn store(&mut self, ledger: &Ledger) -> Result<(), Problem> {
        let encode = |row: &mut KeptRow| row.unstored.take().map(|effects| (row.encode(), effects));
        let changed: Vec<_> = self.all.iter_mut().filter_map(encode).collect();
        Ok(ledger.store(&self.columns, &changed)?)
    }

    pub fn add(&mut self, input: RowInput) -> &mut KeptRow {
        let number = self.all.last().map_or(1, |last| last.number + 1);
        let unstored = Some(Effects::Keep);
        let index = self.all.len();
        self.all.push(KeptRow {
            number,
            input,
            record: None,
            is_settled: false,
            files_hash: None,
            earlier: None,
            unstored,
        });
        &mut self.all[index]
    }

    pub fn keys(&self) -> Vec<ColumnKey> {
        ColumnKey::of_all(&self.columns)
    }

    /// Puts the cells of all rows into the order of these columns.
    pub fn arrange(&mut self, columns: Vec<String>) {
        if columns == self.columns {
            return;
        }
        let old = self.keys();
        let places: Vec<_> =
            ColumnKey::of_all(&columns).iter().map(|key| old.iter().position(|own| own == key)).collect();
        let arrange = |input: &mut RowInput| {
            let cell = |place: &Option<usize>| place.map(|at| std::mem::take(&mut input.cells[at])).unwrap_or_default();
            input.cells = places.iter().map(cell).collect();
        };
        for row in &mut self.all {
            arrange(&mut row.input);
            row.earlier.iter_mut().for_each(|earlier| arrange(&mut earlier.input));
            row.unstored.get_or_insert(Effects::Keep);
        }
        self.columns = columns;
    }

    /// Drops those from this index on in which no row shows anything.
    pub fn drop_empty_columns(&mut self, from: usize) {
        let is_used = |column: &usize| {
            let fills = |input: &RowInput| !input.cells[*column].is_empty();
            *column < from || self.all.iter().any(|row| fills(&row.input) || fills(row.shown_input()))
        };
        let used = (0..self.columns.len()).filter(is_used).map(|column| self.columns[column].clone());
        self.arrange(used.collect());
    }
}

/// A row's number, and what an output has for it.
type ShownRow = (u32, (RowInput, Thought));

/// The input's columns, and all rows that the ledger has.
pub(crate) fn shown_rows(ledger: &Ledger, run: &str) -> Result<(Vec<String>, Vec<ShownRow>), Problem> {
    let Rows { columns, all } = Rows::read(ledger)?;
    Ok((columns, all.into_iter().map(|row| (row.number, row.into_shown(run))).collect()))
}

fn is_a_result(record: &Thought) -> bool {
    record.status == Status::Done && (!record.results.is_empty() || record.skipped.is_empty())
}

impl KeptRow {
    fn decode(stored: LedgerRow) -> serde_json::Result<Self> {
        Ok(Self {
            number: stored.number,
            input: serde_json::from_str(&stored.input)?,
            record: stored.record.as_deref().map(serde_json::from_str).transpose()?,
            is_settled: stored.is_settled,
            files_hash: stored.files_hash,
            earlier: stored.earlier.as_deref().map(serde_json::from_str).transpose()?,
            unstored: None,
        })
    }

    fn encode(&self) -> LedgerRow {
        LedgerRow {
            number: self.number,
            input: to_json(&self.input),
            record: self.record.as_ref().map(to_json),
            is_settled: self.is_settled,
            files_hash: self.files_hash,
            earlier: self.earlier.as_ref().map(to_json),
        }
    }

    pub fn status(&self) -> Option<Status> {
        self.record.as_ref().map(|record| record.status)
    }

    pub fn finish_with(&mut self, record: Thought) {
        self.is_settled = is_settled(&record);
        self.record = Some(record);
    }

    /// Whether it waits for a question that is no longer among the `open` ones.
    pub fn has_been_ruled_on(&self, open: &HashSet<String>) -> bool {
        let waiting = self.record.iter().filter(|record| record.status == Status::Waiting);
        waiting.flat_map(|record| &record.waiting).any(|question| !open.contains(&question.id))
    }

    /// Has it run again. A finished result is kept until there is another.
    pub fn reopen(&mut self, effects: Effects) {
        if let Some(record) = self.record.take_if(|record| is_a_result(record)) {
            self.earlier = Some(Box::new(Finished { input: self.input.clone(), record }));
        }
        if effects == Effects::Retire {
            self.record = None;
        }
        self.is_settled = false;
        if self.unstored != Some(Effects::Retire) {
            self.unstored = Some(effects);
        }
    }

    /// A failure never takes the place of a finished result.
    fn standing_result(&self) -> Option<&Finished> {
        let stands = |record: &Thought| is_a_result(record) || record.status == Status::Waiting;
        self.earlier.as_deref().filter(|_| !self.record.as_ref().is_some_and(stands))
    }

    pub fn shown_input(&self) -> &RowInput {
        self.standing_result().map_or(&self.input, |earlier| &earlier.input)
    }

    /// How many lines it has in a sheet.
    pub fn line_count(&self) -> usize {
        let record = self.standing_result().map(|earlier| &earlier.record).or(self.record.as_ref());
        record.map_or(1, |record| (record.results.len() + record.waiting.len()).max(1))
    }

    /// What the output has for it.
    pub fn into_shown(mut self, run: &str) -> (RowInput, Thought) {
        let earlier = self.standing_result().is_some().then(|| self.earlier.take()).flatten();
        let unfinished = || Thought { run: run.into(), status: Status::Interrupted, ..Thought::default() };
        let record = self.record.unwrap_or_else(unfinished);
        let Some(earlier) = earlier else { return (self.input, record) };
        let why = record.error.map(String::from).or(record.skipped.into_iter().next().map(|skipped| skipped.error));
        let why = why.unwrap_or_else(|| record.status.to_string());
        let error = Some(format!("this is the earlier result, since the row's update has none: {why}").into());
        (earlier.input, Thought { error, ..earlier.record })
    }
}
