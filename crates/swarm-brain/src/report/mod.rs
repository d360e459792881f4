//! What a run tells its caller: events while it goes, and a record at its end.

mod event;
mod plan;
mod signal;

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

pub use self::event::{CallReport, EmbeddingReport, Event};
pub use self::plan::{Outline, Plan};
pub use self::signal::{Ballot, Fate, Signal};

/// How a run went. As JSON, this is what `swarm run --json` prints.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Thought {
    /// The run's id.
    pub run: String,
    /// How it ended.
    pub status: Status,
    /// Why it failed, or the limit that it reached.
    pub error: Option<Problem>,
    /// The tasks that failed in a layer whose `OnError` let the run go on.
    pub skipped: Vec<Skipped>,
    /// The checkpoints that wait for a person.
    pub waiting: Vec<Question>,
    /// What left the last layer, in the order of the tasks.
    pub results: Vec<String>,
    /// Where each result came from.
    pub details: Vec<Detail>,
    /// What the run has spent, over all its resumes.
    pub usage: Usage,
    /// How long it has taken.
    pub seconds: Seconds,
    /// Every signal, each before its children, if [`Run::keep_signals`](crate::Run::keep_signals) asked for them.
    #[serde(skip)]
    pub signals: Vec<Signal>,
}

impl Thought {
    /// The results, with a blank line between them.
    pub fn text(&self) -> String {
        self.results.join("\n\n")
    }
}

/// How a run ended. Where several apply, the greatest is given.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// Every task has passed every layer.
    #[default]
    Done,
    /// A checkpoint waits for a person.
    Waiting,
    /// A limit was reached, or the hosts stayed away.
    Limited,
    /// A task failed, or the history could not be written.
    Failed,
    /// The caller stopped it.
    Interrupted,
}

impl Status {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Waiting => "waiting",
            Self::Limited => "limited",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.as_str())
    }
}

/// What went wrong, and what to do about it. In JSON it is its message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(into = "String", from = "String")]
#[error("{message}")]
pub struct Problem {
    pub(crate) message: String,
    pub(crate) hint: Option<String>,
}

impl Problem {
    pub(crate) fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { message: message.into(), hint: Some(hint.into()) }
    }

    /// The same problem, after the name of what it is about.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    /// The next step, if one is known.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

impl From<Problem> for String {
    fn from(problem: Problem) -> Self {
        problem.message
    }
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self { message, hint: None }
    }
}

impl From<crate::Fault> for Problem {
    fn from(fault: crate::Fault) -> Self {
        Self { message: fault.reason, hint: fault.hint }
    }
}

impl From<crate::HistoryError> for Problem {
    fn from(error: crate::HistoryError) -> Self {
        Self::new(error.to_string(), error.hint())
    }
}

/// Where a result came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Detail {
    /// The path of the signal that gave it.
    pub path: String,
    /// The last model that worked on it.
    pub model: Option<String>,
    /// The share of that layer's samples that agreed, if it voted.
    pub agreement: Option<f64>,
    /// Whether a token cap cut that model's reply short.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

/// A task that failed without stopping the run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skipped {
    /// Its signal's path.
    pub path: String,
    /// The layer in which it failed.
    pub layer: String,
    /// Why.
    pub error: String,
    /// Whether its last attempt was passed on.
    pub kept: bool,
}

/// What a checkpoint asks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Question {
    /// Tells it from every other question of its run, such as another that waits at the same path.
    #[serde(default)]
    pub id: String,
    /// The path of the signal that waits.
    pub path: String,
    /// Its layer.
    pub layer: String,
    /// The checkpoint's message.
    pub message: String,
    /// The result to rule on.
    pub result: String,
    /// Whether the layer has a model to give feedback to.
    pub can_retry: bool,
    /// False if the question is whether to repeat what a crash may have left undone, which takes a yes or a no.
    #[serde(default = "yes")]
    pub can_edit: bool,
}

impl Question {
    /// Whether it can be answered in this way.
    ///
    /// # Errors
    /// If text is given where there is no result to edit, or no model to take feedback.
    #[doc(hidden)]
    pub fn admits(&self, ruling: &Ruling) -> Result<(), Problem> {
        match ruling {
            Ruling::Edit(_) | Ruling::Retry(_) if !self.can_edit => {
                Err(Problem::new("the question is whether to do something again", "approve or reject it"))
            }
            Ruling::Retry(_) if !self.can_retry => Err(Problem::new(
                format!("the layer `{}` calls no model that could take feedback", self.layer),
                "approve, edit or reject its result",
            )),
            _ => Ok(()),
        }
    }
}

fn yes() -> bool {
    true
}

/// A person's answer to a [`Question`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Ruling {
    /// The result goes on.
    Approve,
    /// This text goes on in its place.
    Edit(String),
    /// The model tries again, with this feedback.
    Retry(String),
    /// The task is dropped.
    Reject,
}

/// What calls have spent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Calls that a model answered.
    pub calls: u64,
    /// Tokens read.
    pub prompt_tokens: u64,
    /// Tokens written.
    pub completion_tokens: u64,
    /// In the currency of `PromptCost` and `CompCost`.
    pub cost: f64,
}

impl Usage {
    /// Tokens read and written.
    pub fn tokens(&self) -> u64 {
        self.prompt_tokens.saturating_add(self.completion_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.prompt_tokens = self.prompt_tokens.saturating_add(other.prompt_tokens);
        self.completion_tokens = self.completion_tokens.saturating_add(other.completion_tokens);
        self.cost += other.cost;
    }
}

/// How long work took.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Seconds {
    /// By the clock.
    pub wall: f64,
    /// The time of all its calls, added up.
    pub model: f64,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Spending {
    pub usage: Usage,
    pub seconds: f64,
}

impl AddAssign for Spending {
    fn add_assign(&mut self, other: Self) {
        self.usage += other.usage;
        self.seconds += other.seconds;
    }
}
