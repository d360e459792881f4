//! A batch whose rows run elsewhere.
//!
//! The table is cut into parts, the same way each time, and all are sent before any result is read. A part's name
//! holds the run, the round and its first row, so sending it again does nothing. The journal keeps each result as it
//! arrives. Once all are read the round is over, and rows that are wanted again go out under new names.

use std::collections::HashMap;
use std::io;
use std::pin::pin;
use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::json;
use swarm_models::PictureFile;

use super::messages::{LARGEST_MESSAGE, PICTURES_COLUMN, weigh};
use super::{Report, RowOrder};

use crate::batch::input_of;
use crate::batch::rows::{Summary, read_ahead, unwritten};
use crate::engine::effects::{Door, Kind, Outcome, Recalled, Ticket};
use crate::engine::state::{Break, Row, Session, Stepped};
use crate::journal::{Replay, Reuse};
use crate::report::Spending;
use crate::text::Text;
use crate::{Fault, Problem, Run, Status, Table, TableRow, Thought};

/// Far below what Temporal lets one workflow have pending, and its history hold.
const ROWS_A_PART: usize = 128;
/// No row has this number. It has an entry for each round that is sent, and a void one for each that is over.
const ROUNDS: u32 = 0;

/// The workers of one brain.
pub trait RowTransport {
    /// Waits until one of them answers.
    fn muster(&self, warn: &dyn Fn(&str)) -> impl Future<Output = Result<(), Fault>>;
    /// Ends only if from now on none answers for too long.
    fn vigil(&self, warn: &dyn Fn(&str)) -> impl Future<Output = Fault>;
    /// Hands over a part, unless the server has it already, and says whether it was new.
    fn send(&self, part: &str, jobs: Vec<RowOrder>) -> impl Future<Output = Result<bool, Fault>>;
    /// The part's reports with their rows, from the first, as they come. One may come twice.
    fn reports(&self, part: String) -> impl Stream<Item = Result<(u32, Report), Fault>>;
}

/// As [`Run::batch`], for a run with a journal. Interrupting it leaves the workers at work.
pub async fn batch(
    mut run: Run,
    table: &Table,
    transport: &impl RowTransport,
    mut sink: impl FnMut(&TableRow, &Thought) -> io::Result<()>,
) -> Thought {
    let is_new = run.options.journal.as_mut().is_some_and(|journal| !journal.read_back());
    let session = Session::begin(run.options, true).await;
    session.count_rows(table.len()).await;
    let mut summary = Summary::default();
    let mut reported = 0;
    let mut is_writable = true;
    let counting_sink = |row: &TableRow, thought: &Thought| {
        reported = row.number;
        sink(row, thought).inspect_err(|_| is_writable = false)
    };
    let work = async {
        let unstored = || Problem::new("a batch on workers needs the history", "give the run a journal");
        session.options.journal.as_ref().ok_or_else(unstored)?;
        let rounds = Row::new(&session, ROUNDS, Spending::default());
        let rounds_door = Door::of_row(&rounds, &ROUNDS.to_string());
        let round = match rounds_door.redeem::<RoundIsOver>(Ticket::by_place(Kind::Row), Reuse::Never).await? {
            Recalled::Missing(ticket) => ticket.failed_tries,
            Recalled::Found(_) => 0,
        };
        // With no worker for this version of the brain, nothing is left on the server.
        if is_new {
            transport.muster(&|text| session.warn(text)).await.map_err(Problem::from)?;
        }
        let sent_door = Door::of_row(&rounds, &format!("sent {round}"));
        let sent = sent_door.redeem::<RoundIsSent>(Ticket::by_place(Kind::Row), Reuse::Never).await?;
        let batch = Batch { session: &session, table, transport, round, was_sent: matches!(sent, Recalled::Found(_)) };
        let parts = batch.send().await?;
        write(&sent_door, &RoundIsSent, Spending::default()).await?;
        batch.collect(&parts, &mut summary, counting_sink).await?;
        write(&rounds_door, &RoundIsOver, Spending::default()).await
    };
    if let Some(Err(Break::Fail(failure))) = session.halt.run_until_cancelled(work).await {
        session.abandon(failure.problem);
    }
    if session.options.reports_every_row
        && is_writable
        && (reported as usize) < table.len()
        && let Err(Break::Fail(failure)) = report_the_rest(&session, table, reported, sink).await
    {
        session.abandon(failure.problem);
    }
    session.end(summary.thought(table.len())).await
}

/// Gives `sink` the rows after the first `reported` of a batch that has stopped, with the results that are stored.
async fn report_the_rest(
    session: &Arc<Session>,
    table: &Table,
    reported: u32,
    mut sink: impl FnMut(&TableRow, &Thought) -> io::Result<()>,
) -> Stepped<()> {
    let last_stored = session.last_known_row().await;
    let mut rows = read_ahead(table, move |row| Vec::from_iter((row.number > reported).then_some(row)));
    while let Some(row) = rows.recv().await.transpose()? {
        let report = if row.number <= last_stored { stored(session, row.number).await? } else { None };
        let thought = report.map_or_else(|| session.not_started(), Thought::from);
        sink(&row, &Thought { run: session.id.clone(), ..thought }).map_err(unwritten)?;
    }
    Ok(())
}

async fn stored(session: &Arc<Session>, number: u32) -> Stepped<Option<Report>> {
    let row = Row::new(session, number, Spending::default());
    match Door::of_row(&row, &number.to_string()).redeem(Ticket::by_place(Kind::Row), Reuse::Never).await? {
        Recalled::Found(report) => Ok(Some(report)),
        Recalled::Missing(_) => Ok(None),
    }
}

async fn store(session: &Arc<Session>, number: u32, report: &Report) -> Stepped<()> {
    let row = Row::new(session, number, Spending::default());
    let spending = Spending { usage: report.thought.usage, seconds: report.thought.seconds.model };
    write(&Door::of_row(&row, &number.to_string()), report, spending).await
}

async fn write(door: &Door<'_>, outcome: &impl Outcome, spending: Spending) -> Stepped<()> {
    door.write(Ticket::by_place(Kind::Row), &json!({}), outcome, spending).await.map(drop)
}

impl Outcome for Report {
    /// A row that has failed, skipped a task or reached a limit of its own is sent again only if the user asks.
    fn replay(&self) -> Replay {
        let is_whole = self.thought.status == Status::Done && self.thought.skipped.is_empty();
        if is_whole { Replay::Success } else { Replay::FailureKept }
    }
}

#[derive(Serialize, Deserialize)]
struct RoundIsSent;

impl Outcome for RoundIsSent {}

/// It is never replayed, so the journal's count of such entries is the number of the next round.
#[derive(Serialize, Deserialize)]
struct RoundIsOver;

impl Outcome for RoundIsOver {
    fn replay(&self) -> Replay {
        Replay::RetryOnResume
    }
}

struct Batch<'a, C> {
    session: &'a Arc<Session>,
    table: &'a Table,
    transport: &'a C,
    round: u32,
    /// Whether an earlier pass has sent all of this round.
    was_sent: bool,
}

impl<C: RowTransport> Batch<'_, C> {
    /// Gives the first row of each part.
    async fn send(&self) -> Stepped<Vec<u32>> {
        let mut parts = Vec::new();
        let mut jobs = Vec::new();
        let mut first = 1;
        let mut bytes = 0;
        let mut rows = read_ahead(self.table, |row| vec![row]);
        // Scans are read here, so several rows are made ready at once.
        let mut ready = stream::poll_fn(|context| rows.poll_recv(context))
            .map(|row| async { Ok::<_, Problem>(self.job(row?).await) })
            .buffered(self.session.open_files.available_permits().max(1));
        while let Some((number, job)) = ready.next().await.transpose()? {
            let weight = job.as_ref().map_or(0, |(_, weight)| *weight);
            if (number - first) as usize == ROWS_A_PART || bytes + weight > LARGEST_MESSAGE {
                self.hand_over(first, std::mem::take(&mut jobs)).await?;
                parts.push(std::mem::replace(&mut first, number));
                bytes = 0;
            }
            bytes += weight;
            match job {
                _ if stored(self.session, number).await?.is_some() => {}
                Ok((job, _)) => jobs.push(job),
                Err(Break::Fail(failure)) => store(self.session, number, &Report::failure(failure.problem)).await?,
                Err(stopped) => return Err(stopped),
            }
        }
        self.hand_over(first, jobs).await?;
        parts.push(first);
        Ok(parts)
    }

    async fn job(&self, row: TableRow) -> (u32, Stepped<(RowOrder, usize)>) {
        let job = input_of(self.session, self.table, &row).await.and_then(|(intake, mut columns)| {
            let pictures: Vec<_> = intake.pictures.iter().filter_map(PictureFile::of).collect();
            if !pictures.is_empty() {
                columns.push((PICTURES_COLUMN.into(), Text::default()));
            }
            let are_pictures_read = intake.are_pictures_read;
            let job = RowOrder { row: row.number, task: intake.task, columns, pictures, are_pictures_read };
            let weight = weigh("task", &job, LARGEST_MESSAGE).map_err(Problem::from)?;
            Ok((job, weight))
        });
        (row.number, job)
    }

    async fn hand_over(&self, first: u32, jobs: Vec<RowOrder>) -> Stepped<()> {
        if !jobs.is_empty()
            && self.watched(self.transport.send(&self.name(first), jobs)).await?.map_err(Problem::from)?
            && self.was_sent
        {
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
    ) -> Stepped<()> {
        let mut rows = read_ahead(self.table, |row| vec![row]);
        for (first, end) in parts.iter().zip(parts.iter().skip(1).chain([&(self.table.len() as u32 + 1)])) {
            let mut reports = pin!(self.transport.reports(self.name(*first)).fuse());
            let mut early = HashMap::new();
            for _ in *first..*end {
                let Some(row) = rows.recv().await.transpose()? else { break };
                let mut thought = Thought::from(self.report(row.number, &mut reports, &mut early).await?);
                thought.run.clone_from(&self.session.id);
                summary.add(&thought);
                self.session.list_row(&thought, || crate::batch::line_of(self.table, &row, &thought)).await;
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
    ) -> Stepped<Report> {
        if let Some(report) = early.remove(&wanted) {
            return Ok(report);
        }
        if let Some(report) = stored(self.session, wanted).await? {
            return Ok(report);
        }
        while let Some((row, report)) = self.watched(reports.next()).await?.transpose().map_err(Problem::from)? {
            if row < wanted || stored(self.session, row).await?.is_some() {
                continue;
            }
            store(self.session, row, &report).await?;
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
            fault = self.transport.vigil(&warn) => Err(fault.into()),
        }
    }

    fn name(&self, first: u32) -> String {
        format!("swarm-{}-{}-{first}", self.session.id, self.round)
    }
}
