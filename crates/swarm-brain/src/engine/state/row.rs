//! One first task of a session: a single run, or one row of a batch.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::Session;
use super::budget::limit;
use super::outcome::{Break, Stepped};
use crate::report::Spending;
use crate::signal_path::MOST_SIBLINGS;
use crate::{Problem, Question, Signal, Skipped, Status};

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
    pub skipped: Vec<Skipped>,
    pub waiting: Vec<Question>,
    /// Whether it waits for an earlier row to append.
    pub queued: bool,
    pub is_reviewed: bool,
    pub signals: Vec<Signal>,
    pub stop: Option<(Status, Problem)>,
}

impl Row {
    /// `spent` is what the earlier passes spent on it.
    pub fn new(session: &Arc<Session>, number: u32, spent: Spending) -> Self {
        Self {
            session: session.clone(),
            number,
            halt: session.halt.child_token(),
            drain: session.drain.child_token(),
            calls_started: AtomicU64::new(spent.usage.calls),
            signals_started: AtomicU64::new(0),
            log: Mutex::new(RowLog { spent, ..RowLog::default() }),
        }
    }

    /// For the effects that all rows share. It has the number 0.
    pub fn of_all(session: &Arc<Session>) -> Self {
        Self::new(session, 0, Spending::default())
    }

    /// Counts a call that is about to start, unless a limit forbids it.
    pub fn admit_call(&self) -> bool {
        if self.is_held_back() {
            return false;
        }
        let limits = self.session.limits();
        let count_up_to = |started: &AtomicU64, most: u64| {
            let one_more = |started: u64| (started < most).then_some(started + 1);
            started.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more).is_ok()
        };
        if !count_up_to(&self.calls_started, limits.calls) {
            self.log.lock().stop.get_or_insert((Status::Limited, limit("Calls", limits.calls)));
            self.drain.cancel();
            return false;
        }
        match limits.total_calls {
            Some(most) if !count_up_to(&self.session.calls_started, most) => {
                self.session.suspend(limit("TotalCalls", most));
                false
            }
            _ => true,
        }
    }

    /// Whether a call that is wanted now must not start.
    pub fn is_held_back(&self) -> bool {
        if let Some(problem) = self.session.budget.reached() {
            self.session.suspend(problem);
        }
        self.is_stopping()
    }

    pub fn is_stopping(&self) -> bool {
        self.drain.is_cancelled() || self.halt.is_cancelled()
    }

    /// Counts a signal that is about to start.
    pub fn admit_signal(&self) -> Stepped<()> {
        self.signals_started.fetch_add(1, Ordering::Relaxed);
        self.foresee_signals(0)
    }

    /// Stops the row if there is no room for this many more.
    pub fn foresee_signals(&self, count: usize) -> Stepped<()> {
        let most = self.session.limits().signals.min(MOST_SIBLINGS as u64);
        if self.signals_started.load(Ordering::Relaxed) + count as u64 > most {
            self.log.lock().stop = Some((Status::Failed, limit("Signals", most)));
            self.halt.cancel();
        }
        if self.halt.is_cancelled() { Err(Break::Suspend) } else { Ok(()) }
    }

    pub fn spend(&self, spending: Spending) {
        self.log.lock().spent += spending;
        self.session.budget.spend(spending);
    }

    /// Does the work, unless the row is halted first.
    pub async fn unless_halted<T>(&self, work: impl Future<Output = T>) -> Stepped<T> {
        self.halt.run_until_cancelled(work).await.ok_or(Break::Suspend)
    }
}
