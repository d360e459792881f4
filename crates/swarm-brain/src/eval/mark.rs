//! How one contender did on one row.

use serde::Serialize;

/// How one contender did on one row.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Mark {
    /// The row's number in its file.
    pub row: u32,
    /// The contender's name.
    pub contender: String,
    /// The path of its first signal.
    pub path: String,
    /// What it was given.
    pub task: String,
    /// The row's label.
    pub expected: String,
    /// Its results, with a blank line between them.
    pub result: String,
    /// Whether that is right.
    pub right: bool,
    /// From 0 to 1. Only a row that is right has 1.
    pub score: f64,
    /// How sure its least sure result is. In JSON its fields stand among these.
    #[serde(flatten)]
    pub certainty: Option<crate::Certainty>,
    /// Why the row failed, or could not be scored.
    pub error: Option<String>,
}
