//! Sets up one run of a brain.

use std::sync::Arc;

use swarm_models::{BoxFuture, Message, Role};
use tokio_util::sync::CancellationToken;

use super::{Row, Session, Start};
use crate::{Brain, Event, Journal, Question, Ruling, Thought};

type Observer = dyn Fn(Event<'_>) + Send + Sync;
type Reviewer = dyn Fn(Question) -> BoxFuture<'static, Option<Ruling>> + Send + Sync;

/// One run of a [`Brain`], or one batch. Without a [`Journal`] it stores nothing.
///
/// Dropping its future cancels the calls in flight.
#[must_use]
pub struct Run {
    pub(crate) brain: Brain,
    /// An evaluation's other contenders, and its judge.
    pub(crate) others: Vec<Brain>,
    pub(crate) journal: Option<Journal>,
    /// Whether it serves the rows of any batch for as long as a worker lives.
    pub(crate) is_on_worker: bool,
    pub(super) observer: Option<Box<Observer>>,
    pub(super) reviewer: Option<Box<Reviewer>>,
    pub(super) chat: Vec<Message>,
    pub(super) interrupt: Interrupt,
    pub(super) keep_signals: bool,
    pub(crate) reports_every_row: bool,
    pub(super) is_streamed: bool,
    pub(super) given: Option<Arc<str>>,
}

/// Stops a [`Run`] from outside. What the run has finished stays in its journal.
#[derive(Debug, Clone)]
pub struct Interrupt(pub(super) CancellationToken);

impl Interrupt {
    /// Cancels the calls in flight. The run ends at once, as [`Status::Interrupted`](crate::Status).
    pub fn interrupt(&self) {
        self.0.cancel();
    }
}

impl Run {
    /// A run that no one watches or reviews.
    pub fn new(brain: &Brain) -> Self {
        let (brain, interrupt) = (brain.clone(), Interrupt(CancellationToken::new()));
        Self {
            brain,
            journal: None,
            is_on_worker: false,
            observer: None,
            reviewer: None,
            chat: Vec::new(),
            interrupt,
            keep_signals: false,
            reports_every_row: false,
            is_streamed: false,
            given: None,
            others: Vec::new(),
        }
    }

    /// Writes the run to this journal, and replays what that already holds.
    pub fn journal(mut self, journal: Journal) -> Self {
        self.journal = Some(journal);
        self
    }

    /// Tells `observer` what happens.
    pub fn on_event(mut self, observer: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        self.observer = Some(Box::new(observer));
        self
    }

    /// Puts checkpoints to `reviewer`. One that it answers with `None` is left waiting.
    pub fn reviewer<F>(mut self, reviewer: impl Fn(Question) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Option<Ruling>> + Send + 'static,
    {
        self.reviewer = Some(Box::new(move |question| Box::pin(reviewer(question))));
        self
    }

    /// Adds an earlier turn of the conversation, for the layers with `Context: chat`.
    pub fn after(mut self, input: &str, result: &str) -> Self {
        self.chat.extend([Message::new(Role::User, input), Message::new(Role::Assistant, result)]);
        self
    }

    /// Fills [`Thought::signals`], which takes memory for every signal.
    pub fn keep_signals(mut self) -> Self {
        self.keep_signals = true;
        self
    }

    /// Has a batch or an evaluation that stops early give its sink the rows that it never started too, with the
    /// status that stopped it.
    pub fn report_every_row(mut self) -> Self {
        self.reports_every_row = true;
        self
    }

    /// Says that each [`Event::Answer`] goes to someone who cannot take it back. A reply that the host's own token
    /// cap cuts after some of it has gone out then stands, marked as [`cut`](crate::Detail::cut), and is not made again.
    pub fn streamed(mut self) -> Self {
        self.is_streamed = true;
        self
    }

    /// Lets the brain read this path, glob or web address beside those in `Allow`. The command does so for a task
    /// that the user gave on its command line.
    pub fn may_read(mut self, target: &str) -> Self {
        self.given = Some(target.into());
        self
    }

    /// A way to stop this run.
    pub fn interrupter(&self) -> Interrupt {
        self.interrupt.clone()
    }

    /// Passes a task through the brain's layers. Needs a Tokio runtime.
    pub async fn think(self, task: &str) -> Thought {
        let session = Session::begin(self, false).await;
        let thought = session.watch(Row::think(Start::new(&session, 1, task.into()))).await;
        session.end(thought).await
    }
}
