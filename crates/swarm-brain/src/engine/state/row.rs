//! One first task of a session: a single run, or one row of a batch.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Session;
use super::budget::limit;
use super::frame::Frame;
use super::outcome::{Break, Stepped};
use super::task::Task;
use crate::engine::flow::start_flow;
use crate::report::Spending;
use crate::signal_path::{MOST_SIBLINGS, Path, Segment};
use crate::text::Text;
use crate::{Brain, Detail, Problem, Question, Seconds, Signal, Skipped, Status, Thought};

/// What a row begins with.
pub(crate) struct Start {
    pub session: Arc<Session>,
    pub number: u32,
    pub brain: Brain,
    pub input: Text,
    /// Its first place in the round robin.
    pub turn: usize,
    /// They override the brain's `Vars`.
    pub columns: Vec<(String, Text)>,
}

impl Start {
    pub fn new(session: &Arc<Session>, number: u32, input: Text) -> Self {
        Self { session: session.clone(), number, brain: session.brain().clone(), input, turn: 0, columns: Vec::new() }
    }
}

pub(crate) struct Row {
    pub session: Arc<Session>,
    /// From 1. A single run is row 1.
    pub number: u32,
    pub halt: CancellationToken,
    pub drain: CancellationToken,
    calls_started: AtomicU64,
    signals_started: AtomicU64,
    pub log: Mutex<RowLog>,
}

#[derive(Default)]
pub(crate) struct RowLog {
    pub spent: Spending,
    pub skipped: Vec<(Path, Skipped)>,
    pub waiting: Vec<(Path, Question)>,
    /// Whether it waits for an earlier row to append.
    pub queued: bool,
    pub signals: Vec<(Path, Signal)>,
    stop: Option<(Status, Problem)>,
}

impl Row {
    /// Passes one first task through its brain.
    pub(crate) async fn think(Start { session, number, brain, input, turn, columns }: Start) -> Thought {
        let began = Instant::now();
        let spent = match &session.run.journal {
            Some(journal) => session.stored(journal.spent_on(number).await).unwrap_or_default(),
            None => Spending::default(),
        };
        let row = Arc::new(Self {
            number,
            halt: session.halt.child_token(),
            drain: session.drain.child_token(),
            calls_started: AtomicU64::new(spent.usage.calls),
            signals_started: AtomicU64::new(0),
            log: Mutex::new(RowLog { spent, ..RowLog::default() }),
            session: session.clone(),
        });
        let mut frame = Frame::new(row.clone(), brain, input.clone(), session.run.chat.clone());
        if !columns.is_empty() {
            frame.columns = columns.iter().map(|(name, _)| name.clone()).collect();
            Arc::make_mut(&mut frame.vars).extend(columns);
        }
        let path = Path::default().child(Segment::Task, number as usize - 1);

        let flowed = start_flow(Arc::new(frame), Task { text: input, path, turn, ..Task::default() }).await;

        let log = std::mem::take(&mut *row.log.lock());
        let mut thought = Thought {
            run: session.id.clone(),
            status: if log.waiting.is_empty() && !log.queued { Status::Done } else { Status::Waiting },
            skipped: in_order(log.skipped),
            waiting: in_order(log.waiting),
            signals: in_order(log.signals),
            usage: log.spent.usage,
            seconds: Seconds { wall: began.elapsed().as_secs_f64(), model: log.spent.seconds },
            ..Thought::default()
        };
        for Task { text, source, .. } in flowed.leaves {
            let path = source.signal.map(|path| path.to_string()).unwrap_or_default();
            thought.results.push(text.as_ref().into());
            thought.details.push(Detail {
                path,
                model: source.model.as_deref().map(Into::into),
                agreement: source.agreement,
                cut: source.cut,
            });
        }
        if let Some((status, problem)) = flowed.failure.map(|failure| (Status::Failed, failure.problem)).or(log.stop) {
            (thought.status, thought.error) = (status, Some(problem));
        }
        if flowed.suspended && thought.status != Status::Failed {
            session.overrule(&mut thought);
        }
        thought
    }

    /// Counts a call that is about to start, unless a limit forbids it.
    pub(crate) fn admit_call(&self) -> bool {
        if self.is_held_back() {
            return false;
        }
        let limits = self.session.limits();
        let count_up_to = |started: &AtomicU64, most: u64| {
            let one_more = |started: u64| (started < most).then_some(started + 1);
            started.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more).is_ok()
        };
        if !count_up_to(&self.calls_started, limits.calls) {
            self.log.lock().stop.get_or_insert((Status::Limited, limit("Calls", limits.calls, "N")));
            self.drain.cancel();
            return false;
        }
        match limits.total_calls {
            Some(most) if !count_up_to(&self.session.calls_started, most) => {
                self.session.suspend(limit("TotalCalls", most, "N"));
                false
            }
            _ => true,
        }
    }

    /// Whether a call that is wanted now must not start.
    pub(crate) fn is_held_back(&self) -> bool {
        if let Some(problem) = self.session.budget.reached() {
            self.session.suspend(problem);
        }
        self.is_stopping()
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.drain.is_cancelled() || self.halt.is_cancelled()
    }

    /// Counts a signal that is about to start.
    pub(crate) fn admit_signal(&self) -> Stepped<()> {
        self.signals_started.fetch_add(1, Ordering::Relaxed);
        self.foresee_signals(0)
    }

    /// Stops the row if there is no room for this many more.
    pub(crate) fn foresee_signals(&self, count: usize) -> Stepped<()> {
        let most = self.session.limits().signals.min(MOST_SIBLINGS as u64);
        if self.signals_started.load(Ordering::Relaxed) + count as u64 > most {
            self.log.lock().stop = Some((Status::Failed, limit("Signals", most, "N")));
            self.halt.cancel();
        }
        if self.halt.is_cancelled() { Err(Break::Suspend) } else { Ok(()) }
    }

    pub(crate) fn spend(&self, spending: Spending) {
        self.log.lock().spent += spending;
        self.session.budget.spend(spending);
    }

    /// Does the work, unless the row is halted first.
    pub(crate) async fn unless_halted<T>(&self, work: impl Future<Output = T>) -> Stepped<T> {
        self.halt.run_until_cancelled(work).await.ok_or(Break::Suspend)
    }
}

fn in_order<T>(mut placed: Vec<(Path, T)>) -> Vec<T> {
    placed.sort_by(|one, other| one.0.cmp(&other.0));
    placed.into_iter().map(|(_, item)| item).collect()
}
