//! Passes the rows of a table through a brain.

use std::io;
use std::sync::Arc;

use super::input::{input_of, input_to_keep};
use super::rows;
use crate::engine::run::{Start, think_row};
use crate::engine::state::Session;
use crate::journal::ListedRow;
use crate::stable::to_json;
use crate::{BoxFuture, ProblemKind, Run, Status, Table, TableRow, Thought};

impl Run {
    /// Passes each row's task through the brain, and gives `sink` the rows in their order. A column that is named
    /// like one of the brain's `Vars` overrides it, where its cell is not empty.
    ///
    /// The record that is returned has the status and usage of the whole batch, and no results.
    pub async fn batch(self, table: &Table, mut sink: impl FnMut(&TableRow, &Thought) -> io::Result<()>) -> Thought {
        let session = Session::begin(self.options, true).await;
        // An update's rows may have any numbers.
        let highest_number = table.number_after(table.len().saturating_sub(1) as u32);
        session
            .count_rows(if table.is_kept() && table.len() > 0 { highest_number as usize } else { table.len() })
            .await;
        let shared = Arc::new(table.clone());
        let start = |_, row| start_row(session.clone(), shared.clone(), row);
        let one_job = |row| vec![row];
        let not_started = |_, row| row;
        let record = |row, thought: &Thought| sink(&row, thought);
        let jobs = rows::Jobs { table, count: table.len(), number_after: &|before| table.number_after(before) };
        let thought = rows::run(&session, jobs, one_job, start, not_started, record).await;
        session.end(thought).await
    }
}

fn start_row(session: Arc<Session>, table: Arc<Table>, row: TableRow) -> BoxFuture<'static, (TableRow, Thought)> {
    Box::pin(async move {
        let thought = run_row(&session, &table, &row).await;
        (row, thought)
    })
}

async fn run_row(session: &Arc<Session>, table: &Table, row: &TableRow) -> Thought {
    let ledger = session.options.journal.as_ref().filter(|journal| journal.keeps_rows());
    if let Some(journal) = ledger.filter(|_| !table.is_kept()) {
        let input = to_json(&input_to_keep(table, row, session.brain()));
        _ = session.stored(journal.note_input(row.number, input).await);
    }
    let thought = match input_of(session, table, row).await {
        Ok((intake, columns)) => {
            think_row(Start { columns, turn: row.number as usize, ..Start::of(session, row.number, intake) }).await
        }
        Err(why) => session.broken_off(why),
    };
    if let Some(journal) = ledger {
        // What halts all rows may be why this one has failed.
        let is_settled = is_settled(&thought) && !(thought.status == Status::Failed && session.halt.is_cancelled());
        _ = session.stored(journal.note_record(row.number, to_json(&thought), is_settled).await);
    }
    session.list_row(&thought, || line_of(table, row, &thought)).await;
    thought
}

pub(crate) fn line_of(table: &Table, row: &TableRow, thought: &Thought) -> ListedRow {
    if table.is_folder() {
        let name = std::path::Path::new(&row.cells[0]).file_name().unwrap_or_default();
        return ListedRow::new(row.number, &name.to_string_lossy(), "", thought);
    }
    let others =
        row.cells.iter().enumerate().filter(|(column, cell)| *column != table.task_index() && !cell.is_empty());
    let others: Vec<&str> = others.map(|(_, cell)| cell.as_str()).collect();
    ListedRow::new(row.number, &table.task_of(row), &others.join(" · "), thought)
}

/// Whether another pass would come to the same end, unless a person rules. The fault of a host or a site may pass.
pub(super) fn is_settled(row: &Thought) -> bool {
    match (row.status, row.error.as_ref().map(|error| error.kind())) {
        (Status::Failed, Some(ProblemKind::NoReply | ProblemKind::HttpRefusal { status: 429 | 500.. })) => false,
        (Status::Done | Status::Failed, _) => true,
        (Status::Waiting, _) => !row.waiting.is_empty(),
        _ => false,
    }
}
