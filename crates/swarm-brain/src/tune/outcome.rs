//! What a tuning found.

use std::path::PathBuf;

use serde::Serialize;

use crate::eval::Effort;

/// What a tuning found. As JSON, it is part of what `swarm tune --json` prints.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tuned {
    /// The folder that has been written.
    pub brain: PathBuf,
    /// The name of the candidate that is in it.
    pub winner: String,
    /// The scorer that was used.
    pub scorer: String,
    /// What each score is, as in an evaluation.
    pub metric: String,
    /// How the original and that brain did on the held-out rows.
    pub test: HeldOut,
    /// All that were tried, the original first.
    pub candidates: Vec<Candidate>,
    /// The threshold for the accuracy that was asked for, if one could be certified.
    pub sure: Option<Sure>,
    /// Plain sentences.
    pub verdict: String,
}

/// The one test, on rows that took no part in the choice.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HeldOut {
    /// How many there were.
    pub rows: usize,
    /// The original's score.
    pub before: f64,
    /// That of the brain which was written. It is the same if that is the original.
    pub after: f64,
    /// The chance of so wide a gap if the two were equally good.
    pub p: f64,
}

/// How one design did in the race. The best of many looks somewhat better there than it is.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// Its changes, in a few words.
    pub name: String,
    /// How many rows it was run on before it dropped out, or won.
    pub rows: usize,
    /// On those rows.
    pub score: f64,
    /// The 95% interval for that.
    pub interval: [f64; 2],
    /// What a row took on average.
    pub per_row: Effort,
    /// Why it could not be loaded, or failed on every row.
    pub error: Option<String>,
}

/// A threshold of confidence, and what it gave on the held-out rows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Sure {
    /// The brain's `Confidence.Min`.
    pub min: f64,
    /// The share of the rows that were sure.
    pub share: f64,
    /// The share of those that were right.
    pub accuracy: f64,
}
