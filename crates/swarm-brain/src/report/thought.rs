//! The record of a run.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::problem::Problem;
use super::question::Question;
use super::signal::Signal;
use super::usage::{Seconds, Usage};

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
    /// Whether a person has approved, edited or rejected a result on its way.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reviewed: bool,
    /// Every signal, each before its children, if [`Run::keep_signals`](crate::Run::keep_signals) asked for them.
    #[serde(skip)]
    pub signals: Vec<Signal>,
}

impl Thought {
    /// That of its least sure result.
    pub fn certainty(&self) -> Option<crate::Certainty> {
        crate::Certainty::weakest(self.details.iter().map(|detail| detail.certainty))
    }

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
    /// How sure it is. In JSON its fields stand among these.
    #[serde(flatten)]
    pub certainty: Option<crate::Certainty>,
    /// What `Confidence` and `Quote` have found out about each field of that model's result.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, crate::FieldDetail>,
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
