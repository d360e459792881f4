//! One run for each row of a table, under one id, one budget and one journal.

mod delimited;
mod header;
mod json;
mod meter;
mod table;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::task::JoinSet;

pub use self::table::{Table, TableRow};
use crate::engine::{Row, Session};
use crate::text::same_name;
use crate::world::{off_thread, real};
use crate::{Problem, Run, Status, Thought};

/// Finished rows that may wait for a slow one before them. Past that, no further row starts.
const MOST_WAITING: usize = 4096;
/// Rows that are read ahead.
const READ_AHEAD: usize = 64;

impl Run {
    /// Passes each row's task through the brain, and gives `sink` the rows in their order. A column that is named
    /// like one of the brain's `Vars` overrides it, where its cell is not empty.
    ///
    /// The record that is returned has the status and usage of the whole batch, and no results.
    pub async fn batch(self, table: &Table, mut sink: impl FnMut(&TableRow, &Thought) -> io::Result<()>) -> Thought {
        let column_of =
            |var: &String| Some((var.clone(), table.columns().iter().position(|column| same_name(column, var))?));
        let vars: Vec<_> = self.brain.0.vars.keys().filter_map(column_of).collect();
        let window = Session::branches(&self.brain);
        let session = Session::begin(self, true).await;

        let (sender, mut rows) = mpsc::channel(READ_AHEAD);
        let source = table.clone();
        std::thread::spawn(move || {
            if let Err(problem) = source.read(|row| sender.blocking_send(Ok(row)).is_ok()) {
                let _ = sender.blocking_send(Err(problem));
            }
        });

        let mut summary = Summary::default();
        let work = async {
            let (mut running, mut finished, mut next, mut more) = (JoinSet::new(), BTreeMap::new(), 1, true);
            loop {
                let room = more && running.len() < window && finished.len() < MOST_WAITING && !session.is_stopping();
                tokio::select! {
                       biased;
                       Some(ended) = running.join_next() => {
                           let (row, thought): (TableRow, Thought) = match ended {
                               Ok(ended) => ended,
                               Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
                               Err(_) => break,
                           };
                           finished.insert(row.number, (row, thought));
                           while let Some((row, thought)) = finished.remove(&next) {
                               next += 1;
                               session.end_row(row.number, thought.status);
                summary.add(&thought);
                               if let Err(error) = sink(&row, &thought) {
                                   session.abandon(Problem::new(format!("the output cannot be written: {error}"), "make room for it"));
                                   next = 0;
                               }
                           }
                       }
                       row = rows.recv(), if room => match row {
                           Some(Ok(row)) => drop(running.spawn(think(session.clone(), row, table, &vars))),
                           Some(Err(problem)) => session.abandon(problem),
                           None => more = false,
                       },
                       else => break,
                   }
            }
        };
        session.watch(work).await;
        session.end(summary.thought(table.len())).await
    }
}

fn think(
    session: Arc<Session>,
    row: TableRow,
    table: &Table,
    vars: &[(String, usize)],
) -> impl Future<Output = (TableRow, Thought)> + use<> {
    let filled = |(name, column): &(String, usize)| {
        Some((name.clone(), Some(row.cells[*column].trim()).filter(|cell| !cell.is_empty())?.into()))
    };
    let vars = vars.iter().filter_map(filled).collect();
    let (cell, is_file) = (row.cells[table.task_index()].clone(), table.is_folder());
    async move {
        let task = if is_file { read(&session, cell).await } else { Ok(cell) };
        let empty = || {
            Problem::new(format!("row {} has no task", row.number), "fill it in, and start a new batch with `--cache`")
        };
        let thought = match task.and_then(|task| if task.trim().is_empty() { Err(empty()) } else { Ok(task) }) {
            Ok(task) => Row::think(session, row.number, task.trim().into(), vars).await,
            Err(problem) => {
                Thought { run: session.id.clone(), status: Status::Failed, error: Some(problem), ..Thought::default() }
            }
        };
        (row, thought)
    }
}

async fn read(session: &Session, path: String) -> Result<String, Problem> {
    let (brain, guard) = (session.brain().clone(), session.guard(session.brain()));
    off_thread(move || match guard.is_private(&real(path.as_ref())) {
        true => Err(Problem::new(
            format!("{path} belongs to the brain or its state, and is no task"),
            "move it out of the folder",
        )),
        false => brain.read_file(path),
    })
    .await
}

/// The worst status among the rows, how many have it, and the first one's problem.
#[derive(Default)]
struct Summary {
    status: Status,
    rows: usize,
    first: Option<Problem>,
}

impl Summary {
    fn add(&mut self, thought: &Thought) {
        if thought.status > self.status {
            *self = Self { status: thought.status, rows: 0, first: thought.error.clone() };
        }
        self.rows += usize::from(thought.status == self.status);
    }

    fn thought(self, all: usize) -> Thought {
        let verb = if self.status == Status::Failed { "failed" } else { "stopped" };
        let counted = |first: Problem| Problem {
            message: format!("{} of {all} rows {verb}; the first: {first}", self.rows),
            ..first
        };
        Thought { status: self.status, error: self.first.map(counted), ..Thought::default() }
    }
}
