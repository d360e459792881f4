//! The record of one task in one layer.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Seconds, Usage};

/// One task in one layer, with its result and usage. A run is one tree of signals.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Signal {
    /// Its position in the tree, such as `1.3.2`.
    pub path: String,
    /// The path of the signal that it came from.
    pub parent: Option<String>,
    /// Its layer's name.
    pub layer: String,
    /// Its layer's position in the brain, from 0.
    pub layer_index: usize,
    /// The brain's name, if that is not the one that was run.
    pub brain: Option<String>,
    /// The task, as it entered the layer.
    pub task: Arc<str>,
    /// The result, before it was split into tasks.
    pub result: Option<Arc<str>>,
    /// How it ended.
    pub fate: Fate,
    /// Why it failed.
    pub error: Option<String>,
    /// The model that gave the result.
    pub model: Option<Arc<str>>,
    /// The share of the samples that agreed with the result.
    pub agreement: Option<f64>,
    /// How sure the result is. In JSON its fields stand among these.
    #[serde(flatten)]
    pub certainty: Option<crate::Certainty>,
    /// The samples of its last `Decide`, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ballots: Vec<Ballot>,
    /// Refused attempts, warnings and what its scripts printed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The first 100 tries at a host that failed in its last pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_tries: Vec<FailedTry>,
    /// How many tasks its result was split into, if several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks: Option<usize>,
    /// What its own calls spent, replayed ones too.
    pub usage: Usage,
    /// How long it took.
    pub seconds: Seconds,
}

/// How a [`Signal`] ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Fate {
    /// It gave a result.
    #[default]
    Done,
    /// `WhenFn` said that the layer is not for this task.
    Passed,
    /// A script or a person ended its branch.
    Dropped,
    /// A script gave its branch's final result.
    Finished,
    /// It failed, and `OnError` dropped it.
    Skipped,
    /// It failed, and `OnError` passed on its last attempt.
    Kept,
    /// It failed.
    Failed,
    /// It waits at a checkpoint.
    Waiting,
    /// The run stopped before it was done.
    Suspended,
}

/// One sample of a `Decide`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Ballot {
    /// The sample's result, unless it failed.
    pub result: Option<Arc<str>>,
    /// What it voted for, unless it was spoiled.
    pub key: Option<String>,
    /// Its score, under `score` and `similar`.
    pub score: Option<f64>,
    /// Whether it became the layer's result.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub chosen: bool,
}

/// One request that a host did not answer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FailedTry {
    /// The host's label.
    pub host: String,
    /// The seconds on the run's own clock when it began.
    pub start: f64,
    /// The same when it failed.
    pub end: f64,
}
