//! Works out which rows an update has to run.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::changes::{self, Identity};
use super::rows::{KeptRow, Rows};
use super::{adoption, owners};
use crate::journal::{Effects, Ledger, OutputClaim};
use crate::output::{Heading, Merge, OldLines, Previous, check_output};
use crate::table::{ColumnKey, RowInput};
use crate::{Brain, Journal, Problem, Status, Table};

/// What stays the same through one update.
pub(crate) struct Setting {
    pub brain: Brain,
    pub output: PathBuf,
    /// The column or the template of the tasks.
    pub task: String,
    pub key: Option<String>,
    /// No other process works on the output until it has been written.
    pub claim: OutputClaim,
}

/// Which rows are run again though their input is the same.
#[derive(Clone, Copy, Default)]
pub(crate) struct Wishes {
    pub redoes_outdated: bool,
    pub retries_failed: bool,
}

/// One update of an output. Give its [table](Self::table) to [`Run::batch`](crate::Run::batch), and then
/// [write](Self::write) the output.
pub struct Update {
    pub(super) setting: Setting,
    pub(super) run: String,
    pub(super) ledger: Ledger,
    /// The output as it was at the start, and the rows that its lines belong to.
    pub(super) previous: Option<(Previous, HashMap<u32, OldLines>)>,
    table: Table,
    report: UpdateReport,
}

/// What an [`Update`] has found, in rows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct UpdateReport {
    /// Those that the output will have.
    pub rows: usize,
    /// Those that it did not have.
    pub new: usize,
    /// Those that have another task than before.
    pub changed: usize,
    /// Those that it has taken from the output, since the history did not have them.
    pub adopted: usize,
    /// Those that are left as they are, though the brain has been edited since they were finished.
    pub outdated: usize,
    /// Those that are left waiting for a person.
    pub waiting: usize,
    /// Those that have failed, and are not tried again.
    pub failed: usize,
    /// The files that are left for a later update, since they are still being written.
    pub growing: Vec<String>,
    /// Whether the output was missing, and is made again from the history.
    pub restores_output: bool,
}

/// An input that has been read and checked.
pub(crate) struct Source {
    table: Table,
    present: Vec<RowInput>,
    key: Option<usize>,
    growing: Vec<String>,
}

impl Setting {
    pub fn source(&self, table: Table, growing: HashSet<String>) -> Result<Source, Problem> {
        let key = match self.key.as_deref().filter(|_| !table.columns().is_empty()) {
            Some(_) if table.is_folder() => {
                return Err(Problem::wrong_choice("key", "a file is known by its path", "name no key for a folder"));
            }
            Some(name) => {
                let column = table.column(name);
                Some(
                    column.map_err(|unknown| {
                        Problem::wrong_choice("key", unknown.message, "name the one with the ids")
                    })?,
                )
            }
            None => None,
        };
        let present = changes::present_rows(&table, &self.brain, key, &growing)?;
        let mut growing: Vec<String> = growing.into_iter().collect();
        growing.sort();
        Ok(Source { table, present, key, growing })
    }

    /// The output as it is now. A ledger knows what its columns hold.
    pub fn read_output(&self, ledger: Option<&Ledger>, columns: &[String]) -> Result<Option<Previous>, Problem> {
        let head = ledger.map(Ledger::head).transpose()?;
        let headings =
            head.as_ref().and_then(|head| serde_json::from_str::<Vec<Heading>>(head.headings.as_ref()?).ok());
        let columns = head.as_ref().map(|head| &head.columns[..]).filter(|known| !known.is_empty()).unwrap_or(columns);
        let previous = Previous::read(&self.output, columns, headings.as_deref())?;
        previous.iter().try_for_each(Previous::require_nothing_but_a_table)?;
        Ok(previous)
    }
}

impl Source {
    pub fn columns(&self) -> &[String] {
        self.table.columns()
    }

    /// Files and the rows of a table cannot share an output.
    pub fn require_to_suit(&self, ledger: &Ledger) -> Result<(), Problem> {
        let first = ledger.first_input()?.and_then(|input| serde_json::from_str::<RowInput>(&input).ok());
        let is_folder = self.table.is_folder();
        if first.is_some_and(|first| first.file.is_some() != is_folder) {
            let message = format!("the output was made from {}", if is_folder { "a table" } else { "a folder" });
            return Err(Problem::wrong_choice("output", message, "give this input an output of its own"));
        }
        Ok(())
    }

    fn identity(&self, known_columns: &[ColumnKey]) -> Identity {
        let keys = ColumnKey::of_all(self.columns());
        let columns: Vec<usize> = (0..keys.len()).filter(|column| known_columns.contains(&keys[*column])).collect();
        match self.key.filter(|key| columns.contains(key)) {
            Some(key) => Identity::Key(key),
            None => Identity::Cells { has_task: columns.contains(&self.table.task_index()), columns },
        }
    }
}

impl Update {
    /// Stores what has changed, and confines the journal to the rows that are to be run. Without a `source` it goes on
    /// with the rows that are known.
    pub(crate) fn plan(
        setting: Setting,
        (journal, ledger): (&mut Journal, Ledger),
        previous: Option<Previous>,
        source: Option<Source>,
        wishes: Wishes,
    ) -> Result<Self, Problem> {
        let run = journal.id().to_owned();
        let mut rows = Rows::read(&ledger)?;
        let mut report =
            UpdateReport { restores_output: previous.is_none() && !rows.all.is_empty(), ..Default::default() };
        let mut merge = previous.as_ref().map(|previous| Merge::by_ids(previous, &run));
        let present = match source {
            Some(source) => Some(take_in(&mut rows, merge.as_mut(), source, &mut report)?),
            None => None,
        };

        let open: HashSet<String> = journal.waiting()?.into_iter().map(|question| question.id).collect();
        let mut pending = Vec::new();
        for row in &mut rows.all {
            let is_present = present.as_ref().is_none_or(|present| present.contains(&row.number));
            // What a person has ruled holds, whatever the brain would say now.
            let is_present_and_open = is_present && !row.record.as_ref().is_some_and(|record| record.reviewed);
            let is_outdated =
                is_present_and_open && row.files_hash.is_some_and(|hash| hash != setting.brain.0.files_hash);
            match effects_for_another_run(row, is_present, is_outdated, &open, wishes) {
                Some(effects) => {
                    row.reopen(effects);
                    pending.push((row.number, row.input.clone()));
                }
                None => report.leave(row, is_outdated),
            }
        }
        report.rows = rows.all.len();
        check_output(&setting.output, "".as_ref(), report.rows)?;
        journal.confine_to(pending.iter().map(|(number, _)| *number).collect());
        let table = Table::of_kept_rows(&rows.columns, &setting.task, pending)?;
        rows.store(&ledger)?;
        let lines_by_row = merge.map(|merge| merge.lines_by_row);
        Ok(Self { setting, run, ledger, previous: previous.zip(lines_by_row), table, report })
    }

    /// The rows that are to be run. There may be none.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// What it has found.
    pub fn report(&self) -> &UpdateReport {
        &self.report
    }
}

/// Brings the rows up to date with the input and the output. Gives the numbers of those that the input has.
fn take_in(
    rows: &mut Rows,
    merge: Option<&mut Merge<'_>>,
    mut source: Source,
    report: &mut UpdateReport,
) -> Result<HashSet<u32>, Problem> {
    let is_folder = source.table.is_folder();
    let is_known = |key: &ColumnKey| rows.all.is_empty() && merge.as_ref().is_none_or(|merge| merge.previous.has(key));
    let mut known_columns = ColumnKey::of_all(source.columns());
    known_columns.retain(is_known);
    known_columns.extend(rows.keys().into_iter().filter(|_| !rows.all.is_empty()));
    let identity = source.identity(&known_columns);

    let width = source.columns().len();
    let present_keys = ColumnKey::of_all(source.columns());
    let gone = rows.columns.iter().zip(rows.keys()).filter(|(_, key)| !present_keys.contains(key));
    let columns: Vec<String> = source.columns().iter().chain(gone.map(|(name, _)| name)).cloned().collect();
    source.present.iter_mut().for_each(|input| input.cells.resize(columns.len(), String::new()));
    rows.arrange(columns);

    if let Some(merge) = merge {
        let free = owners::match_the_rest(merge, rows, source.key);
        report.adopted = adoption::adopt(rows, merge, free, &source.present, is_folder);
    }
    let changes = changes::apply(rows, source.present, &identity);
    rows.drop_empty_columns(width);
    report.new = changes.new;
    report.changed = changes.changed;
    report.growing = source.growing;
    Ok(changes.present)
}

/// None if the row stays as it is.
fn effects_for_another_run(
    row: &KeptRow,
    is_present: bool,
    is_outdated: bool,
    open: &HashSet<String>,
    wishes: Wishes,
) -> Option<Effects> {
    let has_failed = row.status() == Some(Status::Failed);
    let has_skipped = row.record.as_ref().is_some_and(|record| !record.skipped.is_empty());
    // The input may have lost a row whose appends only waited for their turn.
    let is_begun = row.status() == Some(Status::Waiting);
    let is_due = !row.is_settled && (is_present || is_begun)
        || row.has_been_ruled_on(open)
        || wishes.redoes_outdated && (is_outdated || is_present && row.is_settled && row.files_hash.is_none())
        || wishes.retries_failed && (has_failed || has_skipped);
    is_due.then_some(if has_failed { Effects::Retry } else { Effects::Keep })
}

impl UpdateReport {
    fn leave(&mut self, row: &KeptRow, is_outdated: bool) {
        self.outdated += usize::from(is_outdated);
        self.waiting += usize::from(row.status() == Some(Status::Waiting));
        self.failed += usize::from(row.status() == Some(Status::Failed));
    }
}
