//! A batch whose rows run elsewhere.
//!
//! The table is cut into parts, the same way each time, and all are sent before any result is read. A part's name
//! holds the run, the round and its first row, so sending it again does nothing. The journal keeps each result as it
//! arrives. Once all are read the round is over, and rows that are wanted again go out under new names.

use std::collections::HashMap;
use std::io;
use std::pin::pin;

use futures_util::{Stream, StreamExt};

use super::messages::{LARGEST_MESSAGE, weigh};
use super::{Job, Report};
use crate::batch::input_of;
use crate::batch::rows::{Summary, read_ahead, unwritten};
use crate::engine::Session;
use crate::journal::{Digest, Durability, Entry, Key, Lookup, Reuse, Standing};
use crate::report::Spending;
use crate::stable::to_json;
use crate::{Fault, Journal, Problem, Run, Status, Table, TableRow, Thought};

/// Far below what Temporal lets one workflow have pending, and its history hold.
const ROWS_A_PART: usize = 128;
/// No row has this number. It has an entry for each round that is sent, and a void one for each that is over.
const ROUNDS: u32 = 0;

/// The workers of one brain.
pub trait Crew {
    /// Waits until one of them answers.
    fn muster(&self, warn: &dyn Fn(&str)) -> impl Future<Output = Result<(), Fault>>;
    /// Ends only if from now on none answers for too long.
    fn vigil(&self, warn: &dyn Fn(&str)) -> impl Future<Output = Fault>;
    /// Hands over a part, unless the server has it already, and says whether it was new.
    fn send(&self, part: &str, jobs: Vec<Job>) -> impl Future<Output = Result<bool, Fault>>;
    /// The part's reports with their rows, from the first, as they come. One may come twice.
    fn reports(&self, part: String) -> impl Stream<Item = Result<(u32, Report), Fault>>;
}

/// As [`Run::batch`], for a run with a journal. Interrupting it leaves the crew at work.
pub async fn batch(
    mut run: Run,
    table: &Table,
    crew: &impl Crew,
    mut sink: impl FnMut(&TableRow, &Thought) -> io::Result<()>,
) -> Thought {
    let is_new = run.journal.as_mut().is_some_and(|journal| !journal.read_back());
    let (session, mut summary) = (Session::begin(run, true).await, Summary::default());
    let mut reported = 0;
    let mut is_writable = true;
    let counting_sink = |row: &TableRow, thought: &Thought| {
        reported = row.number;
        sink(row, thought).inspect_err(|_| is_writable = false)
    };
    let work = async {
        let unstored = || Problem::new("a batch on workers needs the history", "leave out `--no-history`");
        let journal = session.run.journal.as_ref().ok_or_else(unstored)?;
        let round = match journal.find(&key(ROUNDS), Reuse::Never).await? {
            Lookup::Missing(over) => over,
            Lookup::Found(..) => 0,
        };
        // With no worker for this version of the brain, nothing is left on the server.
        if is_new {
            crew.muster(&|text| session.warn(text)).await?;
        }
        let sent = Key { path: format!("sent {round}"), ..key(ROUNDS) };
        let was_sent = matches!(journal.find(&sent, Reuse::Never).await?, Lookup::Found(..));
        let batch = Batch { session: &session, journal, table, crew, round, was_sent };
        let parts = batch.send().await?;
        batch.write(sent, Standing::Good, "null".into(), Spending::default()).await?;
        batch.collect(&parts, &mut summary, counting_sink).await?;
        batch.write(key(ROUNDS), Standing::Void, "null".into(), Spending::default()).await
    };
    if let Some(Err(problem)) = session.halt.run_until_cancelled(work).await {
        session.abandon(problem);
    }
    if session.run.reports_every_row
        && is_writable
        && (reported as usize) < table.len()
        && let Err(problem) = report_the_rest(&session, table, reported, sink).await
    {
        session.abandon(problem);
    }
    session.end(summary.thought(table.len())).await
}

/// Gives `sink` the rows after the first `reported` of a batch that has stopped, with the results that are stored.
async fn report_the_rest(
    session: &Session,
    table: &Table,
    reported: u32,
    mut sink: impl FnMut(&TableRow, &Thought) -> io::Result<()>,
) -> Result<(), Problem> {
    let Some(journal) = &session.run.journal else { return Ok(()) };
    let last_stored = journal.last_row().await?;
    let mut rows = read_ahead(table, move |row| Vec::from_iter((row.number > reported).then_some(row)));
    while let Some(row) = rows.recv().await.transpose()? {
        let report = if row.number <= last_stored { stored(journal, row.number).await? } else { None };
        let thought = report.map_or_else(|| session.not_started(), Thought::from);
        sink(&row, &Thought { run: session.id.clone(), ..thought }).map_err(unwritten)?;
    }
    Ok(())
}

async fn stored(journal: &Journal, row: u32) -> Result<Option<Report>, Problem> {
    match journal.find(&key(row), Reuse::Never).await? {
        Lookup::Found(_, report) => Ok(Some(journal.decode(&report)?)),
        Lookup::Missing(_) => Ok(None),
    }
}

fn key(row: u32) -> Key {
    Key { row, path: row.to_string(), digest: Digest::default(), former: None }
}

struct Batch<'a, C> {
    session: &'a Session,
    journal: &'a Journal,
    table: &'a Table,
    crew: &'a C,
    round: u32,
    /// Whether an earlier pass has sent all of this round.
    was_sent: bool,
}

impl<C: Crew> Batch<'_, C> {
    /// Gives the first row of each part.
    async fn send(&self) -> Result<Vec<u32>, Problem> {
        let (mut parts, mut jobs, mut first, mut bytes) = (Vec::new(), Vec::new(), 1, 0);
        let mut rows = read_ahead(self.table, |row| vec![row]);
        while let Some(row) = rows.recv().await.transpose()? {
            let job = self.job(&row).await;
            let weight = job.as_ref().map_or(0, |(_, weight)| *weight);
            if (row.number - first) as usize == ROWS_A_PART || bytes + weight > LARGEST_MESSAGE {
                self.hand_over(first, std::mem::take(&mut jobs)).await?;
                parts.push(std::mem::replace(&mut first, row.number));
                bytes = 0;
            }
            bytes += weight;
            match job {
                _ if stored(self.journal, row.number).await?.is_some() => {}
                Ok((job, _)) => jobs.push(job),
                Err(problem) => self.store(row.number, &Report::failure(problem)).await?,
            }
        }
        self.hand_over(first, jobs).await?;
        parts.push(first);
        Ok(parts)
    }

    async fn job(&self, row: &TableRow) -> Result<(Job, usize), Problem> {
        let (task, columns) = input_of(self.session, self.table, row).await?;
        let job = Job { row: row.number, task, columns };
        Ok(weigh("task", &job, LARGEST_MESSAGE).map(|weight| (job, weight))?)
    }

    async fn hand_over(&self, first: u32, jobs: Vec<Job>) -> Result<(), Problem> {
        if !jobs.is_empty() && self.watched(self.crew.send(&self.name(first), jobs)).await?? && self.was_sent {
            self.session
                .warn("the server has forgotten rows whose results were not collected in time, so they run again");
        }
        Ok(())
    }

    async fn collect(
        &self,
        parts: &[u32],
        summary: &mut Summary,
        mut sink: impl FnMut(&TableRow, &Thought) -> io::Result<()>,
    ) -> Result<(), Problem> {
        let mut rows = read_ahead(self.table, |row| vec![row]);
        for (first, end) in parts.iter().zip(parts.iter().skip(1).chain([&(self.table.len() as u32 + 1)])) {
            let (mut reports, mut early) = (pin!(self.crew.reports(self.name(*first)).fuse()), HashMap::new());
            for _ in *first..*end {
                let Some(row) = rows.recv().await.transpose()? else { break };
                let mut thought = Thought::from(self.report(row.number, &mut reports, &mut early).await?);
                thought.run.clone_from(&self.session.id);
                summary.add(&thought);
                sink(&row, &thought).map_err(unwritten)?;
            }
        }
        Ok(())
    }

    /// Waits for a row's report. Those of later rows that come first are stored, and kept in `early`.
    async fn report(
        &self,
        wanted: u32,
        reports: &mut (impl Stream<Item = Result<(u32, Report), Fault>> + Unpin),
        early: &mut HashMap<u32, Report>,
    ) -> Result<Report, Problem> {
        if let Some(report) = early.remove(&wanted) {
            return Ok(report);
        }
        if let Some(report) = stored(self.journal, wanted).await? {
            return Ok(report);
        }
        while let Some((row, report)) = self.watched(reports.next()).await?.transpose()? {
            if row < wanted || stored(self.journal, row).await?.is_some() {
                continue;
            }
            self.store(row, &report).await?;
            if row == wanted {
                return Ok(report);
            }
            early.insert(row, report);
        }
        let stopped = Problem::new("its workflow was ended on the server", "resume the batch to send it again");
        Ok(Thought { status: Status::Limited, error: Some(stopped), ..Thought::default() }.into())
    }

    async fn watched<T>(&self, work: impl Future<Output = T>) -> Result<T, Problem> {
        let warn = |text: &str| self.session.warn(text);
        tokio::select! {
            biased;
            done = work => Ok(done),
            fault = self.crew.vigil(&warn) => Err(fault.into()),
        }
    }

    fn name(&self, first: u32) -> String {
        format!("swarm-{}-{}-{first}", self.session.id, self.round)
    }

    /// Only `--retry-failed` sends a row again that has failed, or skipped a task, or reached a limit of its own.
    async fn store(&self, row: u32, report: &Report) -> Result<(), Problem> {
        let Thought { status, skipped, usage, seconds, .. } = &report.thought;
        let standing = if *status == Status::Done && skipped.is_empty() { Standing::Good } else { Standing::Stood };
        self.write(key(row), standing, to_json(report), Spending { usage: *usage, seconds: seconds.model }).await
    }

    async fn write(&self, key: Key, standing: Standing, outcome: String, spending: Spending) -> Result<(), Problem> {
        self.session.budget.spend(spending);
        let entry = Entry {
            kind: "row",
            request: "{}".into(),
            outcome: Some(outcome),
            standing,
            spending,
            durability: Durability::Crash,
        };
        Ok(self.journal.write(key, entry, self.session.budget.elapsed().as_secs_f64()).await.map(drop)?)
    }
}
