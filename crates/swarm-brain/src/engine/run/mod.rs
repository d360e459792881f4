//! Sets up one run of a brain.

mod learn;
mod row;

use swarm_models::{BoxFuture, Message, Role};

pub(crate) use self::row::{Start, think_row};
use super::inputs::take_in;
use super::state::{RunOptions, Session};
use crate::{Attachment, Brain, Event, Interrupt, Journal, Question, Ruling, Thought};

/// One run of a [`Brain`], or one batch. Without a [`Journal`] it stores nothing.
///
/// Dropping its future cancels the calls in flight.
#[must_use]
pub struct Run {
    pub(crate) options: RunOptions,
}

impl Run {
    /// A run that no one watches or reviews.
    pub fn new(brain: &Brain) -> Self {
        Self { options: RunOptions::new(brain) }
    }

    /// Writes the run to this journal, and replays what that already holds.
    pub fn journal(mut self, journal: Journal) -> Self {
        self.options.journal = Some(journal);
        self
    }

    /// Tells `observer` what happens.
    pub fn on_event(mut self, observer: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        self.options.observer = Some(Box::new(observer));
        self
    }

    /// Puts checkpoints to `reviewer`. One that it answers with `None` is left waiting.
    pub fn reviewer<F>(mut self, reviewer: impl Fn(Question) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Option<Ruling>> + Send + 'static,
    {
        self.options.reviewer = Some(Box::new(move |question| Box::pin(reviewer(question))));
        self
    }

    /// Adds an earlier turn of the conversation, for the layers with `Context: chat`.
    pub fn after(mut self, input: &str, result: &str) -> Self {
        self.options.chat.extend([Message::new(Role::User, input), Message::new(Role::Assistant, result)]);
        self
    }

    /// Adds a picture or a document to the task of [`think`](Self::think). A document's text goes below the task, with
    /// its source, or is the task if there is no other.
    pub fn attach(mut self, attachment: Attachment) -> Self {
        self.options.attachments.push(attachment);
        self
    }

    /// Fills [`Thought::signals`], which takes memory for every signal.
    pub fn keep_signals(mut self) -> Self {
        self.options.keep_signals = true;
        self
    }

    /// Has a batch or an evaluation that stops early give its sink the rows that it never started too, with the
    /// status that stopped it.
    pub fn report_every_row(mut self) -> Self {
        self.options.reports_every_row = true;
        self
    }

    /// Says that each [`Event::Answer`] goes to someone who cannot take it back. A reply that the host's own token
    /// cap cuts after some of it has gone out then stands, marked as [`cut`](crate::Detail::cut), and is not made again.
    pub fn streamed(mut self) -> Self {
        self.options.is_streamed = true;
        self
    }

    /// Lets the brain read this path, glob or web address beside those in `Allow`. The command does so for a task
    /// that the user gave on its command line.
    pub fn may_read(mut self, target: &str) -> Self {
        self.options.given = Some(target.into());
        self
    }

    /// Its id in the history, if it has a journal.
    pub fn id(&self) -> Option<&str> {
        self.options.journal.as_ref().map(Journal::id)
    }

    /// A way to stop this run.
    pub fn interrupter(&self) -> Interrupt {
        self.options.interrupt.clone()
    }

    /// Passes a task through the brain's layers. Needs a Tokio runtime.
    pub async fn think(self, task: &str) -> Thought {
        self.think_boxed(task).await
    }

    fn think_boxed(self, task: &str) -> BoxFuture<'_, Thought> {
        Box::pin(self.think_task(task))
    }

    async fn think_task(mut self, task: &str) -> Thought {
        let attachments = std::mem::take(&mut self.options.attachments);
        let session = Session::begin(self.options, false).await;
        let work = async {
            let intake = Box::pin(take_in(&session, 1, task, &attachments)).await;
            drop(attachments);
            match intake {
                Ok(intake) => think_row(Start::of(&session, 1, intake)).await,
                Err(why) => session.broken_off(why),
            }
        };
        let thought = session.watch(work).await;
        session.end(thought).await
    }
}

impl Brain {
    /// Passes a task through the layers, and stores nothing. A [`Run`] has more options.
    pub async fn think(&self, task: &str) -> Thought {
        Run::new(self).think(task).await
    }
}
