//! How one run has been set up.

use std::sync::Arc;

use swarm_models::{BoxFuture, Message};
use tokio_util::sync::CancellationToken;

use super::rehearsal::Rehearsal;
use crate::{Attachment, Brain, Event, Journal, Question, Ruling};

type Observer = dyn Fn(Event<'_>) + Send + Sync;

type Reviewer = dyn Fn(Question) -> BoxFuture<'static, Option<Ruling>> + Send + Sync;

/// Stops a [`Run`](crate::Run) from outside. What the run has finished stays in its journal.
#[derive(Debug, Clone)]
pub struct Interrupt(pub(crate) CancellationToken);

impl Interrupt {
    /// Cancels the calls in flight. The run ends at once, as [`Status::Interrupted`](crate::Status).
    pub fn interrupt(&self) {
        self.0.cancel();
    }
}

pub(crate) struct RunOptions {
    pub brain: Brain,
    /// An evaluation's other contenders, and its judge.
    pub others: Vec<Brain>,
    pub journal: Option<Journal>,
    /// Whether it serves the rows of any batch for as long as a worker lives.
    pub is_on_worker: bool,
    /// Whether it is an evaluation or a tuning.
    pub is_measured: bool,
    /// Whether it is a tuning, in which many brains have the same rows.
    pub is_tuned: bool,
    /// It is there in a test of the brain.
    pub rehearsal: Option<Arc<Rehearsal>>,
    pub observer: Option<Box<Observer>>,
    pub reviewer: Option<Box<Reviewer>>,
    pub chat: Vec<Message>,
    pub attachments: Vec<Attachment>,
    pub interrupt: Interrupt,
    pub keep_signals: bool,
    pub reports_every_row: bool,
    pub is_streamed: bool,
    pub given: Option<Arc<str>>,
    /// Values of `Vars` that are trusted no more than a task.
    pub asked_vars: Vec<(String, String)>,
    /// What it warns of at its start.
    pub notices: Vec<String>,
    /// In a pass over some of a batch's rows, how the others stand.
    pub of_other_rows: Option<(crate::Status, Option<crate::Problem>)>,
}

impl RunOptions {
    /// A test and a tuning publish nothing.
    pub fn may_publish(&self) -> bool {
        self.rehearsal.is_none() && !self.is_tuned
    }

    pub fn new(brain: &Brain) -> Self {
        Self {
            brain: brain.clone(),
            journal: None,
            is_on_worker: false,
            is_measured: false,
            is_tuned: false,
            rehearsal: None,
            observer: None,
            reviewer: None,
            chat: Vec::new(),
            attachments: Vec::new(),
            interrupt: Interrupt(CancellationToken::new()),
            keep_signals: false,
            reports_every_row: false,
            is_streamed: false,
            asked_vars: Vec::new(),
            notices: Vec::new(),
            of_other_rows: None,
            given: None,
            others: Vec::new(),
        }
    }
}
