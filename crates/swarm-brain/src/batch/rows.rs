//! Runs the rows of a table side by side, and hands them on in their order.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::engine::state::Session;
use crate::{Problem, Status, Table, TableRow, Thought};

/// Finished rows that may wait for a slow one before them. Past that, no further row starts.
const MOST_WAITING: usize = 4096;
/// Rows that are read ahead.
const READ_AHEAD: usize = 64;

/// The jobs that are made of a table. Each is a row of the run.
pub(crate) struct Jobs<'a> {
    pub table: &'a Table,
    pub count: usize,
    /// The number in the run of the job that follows so many others. The numbers rise, and may leave gaps.
    pub number_after: &'a (dyn Fn(u32) -> u32 + Sync),
}

/// `jobs` makes any number of jobs of a row, and `start` gets each with its number. Gives the record of them all.
/// `not_started` stands in for `start` once the session has stopped.
pub(crate) async fn run<J, T, F>(
    session: &Arc<Session>,
    Jobs { table, count, number_after }: Jobs<'_>,
    jobs: impl Fn(TableRow) -> Vec<J> + Send + 'static,
    start: impl Fn(u32, J) -> F,
    not_started: impl Fn(u32, J) -> T,
    mut sink: impl FnMut(T, &Thought) -> io::Result<()>,
) -> Thought
where
    J: Send + 'static,
    T: Send + 'static,
    F: Future<Output = (T, Thought)> + Send + 'static,
{
    let mut queue = read_ahead(table, jobs);
    let window = Session::branches(session.brain());
    let mut summary = Summary::default();
    let mut running = JoinSet::new();
    let mut finished = BTreeMap::new();
    let mut started = 0;
    let mut next = 1;
    let mut more = true;
    let last_known_row = session.last_known_row().await;
    session.next_row.send_modify(|next| next.number = number_after(0));
    let work = async {
        loop {
            // At a limit, the rows of earlier passes are still replayed, so that their results stay in the output.
            let may_start =
                !session.is_stopping() || (number_after(started) <= last_known_row && !session.halt.is_cancelled());
            let room = more && running.len() < window && finished.len() < MOST_WAITING && may_start;
            tokio::select! {
                biased;
                Some(ended) = running.join_next() => match ended {
                    Ok((number, ended)) => drop(finished.insert(number, ended)),
                    Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
                    Err(_) => break,
                },
                job = queue.recv(), if room => match job {
                    Some(Ok(job)) => {
                        let work = start(number_after(started), job);
                        started += 1;
                        running.spawn(async move { (started, work.await) });
                    }
                    Some(Err(problem)) => session.abandon(problem),
                    None => more = false,
                },
                else => break,
            }
            while let Some((outcome, thought)) = finished.remove(&next) {
                let thought: Thought = thought;
                session.end_row(thought.status, number_after(next));
                summary.add(&thought);
                next += 1;
                if let Err(error) = sink(outcome, &thought) {
                    session.abandon(unwritten(error));
                    next = 0;
                }
            }
        }
    };
    session.watch(work).await;
    let is_writable = next > 0;
    if session.options.reports_every_row && is_writable {
        while let Some(Ok(job)) = queue.recv().await {
            started += 1;
            if let Err(error) = sink(not_started(number_after(started - 1), job), &session.not_started()) {
                session.abandon(unwritten(error));
                break;
            }
        }
    }
    summary.thought(count)
}

/// Reads the table on a thread of its own.
pub(crate) fn read_ahead<J: Send + 'static>(
    table: &Table,
    jobs: impl Fn(TableRow) -> Vec<J> + Send + 'static,
) -> mpsc::Receiver<Result<J, Problem>> {
    let (sender, queue) = mpsc::channel(READ_AHEAD);
    let table = table.clone();
    std::thread::spawn(move || {
        if let Err(problem) = table.read(|row| jobs(row).into_iter().all(|job| sender.blocking_send(Ok(job)).is_ok())) {
            let _ = sender.blocking_send(Err(problem));
        }
    });
    queue
}

pub(crate) fn unwritten(error: io::Error) -> Problem {
    Problem::new(format!("the output cannot be written: {error}"), "make room for it")
}

/// The worst status among the rows, how many have it, and the first one's problem.
#[derive(Default)]
pub(crate) struct Summary {
    status: Status,
    rows: usize,
    first: Option<Problem>,
}

impl Summary {
    pub fn add(&mut self, thought: &Thought) {
        if thought.status > self.status {
            *self = Self { status: thought.status, rows: 0, first: thought.error.clone() };
        }
        self.rows += usize::from(thought.status == self.status);
    }

    pub fn thought(self, all: usize) -> Thought {
        let verb = if self.status == Status::Failed { "failed" } else { "stopped" };
        let counted = |first: Problem| Problem {
            message: format!("{} of {all} rows {verb}; the first: {first}", self.rows),
            ..first
        };
        Thought { status: self.status, error: self.first.map(counted), ..Thought::default() }
    }
}
