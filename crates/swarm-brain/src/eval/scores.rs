//! What an evaluation found.

use serde::Serialize;

use super::counts::Breakdown;
use super::coverage::{Coverage, Reliability};
use super::labels::Confusion;
use super::mark::Mark;
use super::samples::Decisions;

/// What an evaluation found. As JSON, it is part of what `swarm eval --json` prints.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The rows that each contender was given.
    pub rows: u64,
    /// The brain first, and then those that it was set against.
    pub contenders: Vec<Contender>,
    /// Each pair of them.
    pub comparisons: Vec<Comparison>,
    /// What each `score` is: `accuracy`, `mean`, `micro-f1`, `macro-f1` or `f1:LABEL`.
    pub metric: String,
    /// What needs no brain at all, where the expected cells are labels.
    pub commonest: Option<Commonest>,
    /// One plain sentence.
    pub verdict: String,
    /// How many rows some contenders got right and others wrong.
    pub disputed: u64,
    /// The first 500 of those, with a mark for each contender.
    #[serde(skip)]
    pub disputes: Vec<Vec<Mark>>,
}

/// How one brain or model did.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Contender {
    /// Its name.
    pub name: String,
    /// For a bare model, the one message that it was sent, with `%%TASK%%` for the task.
    pub prompt: Option<String>,
    /// The rows that it got right.
    pub right: u64,
    /// By the [`metric`](Scores::metric), which is usually their share.
    pub score: f64,
    /// The 95% interval for that: Wilson's for a share of rows, and otherwise the bootstrap's.
    pub interval: [f64; 2],
    /// What a row took on average, without a judge's calls.
    pub per_row: Effort,
    /// The rows that failed or could not be scored, which count as wrong.
    pub failed: u64,
    /// The first 500 of those.
    pub failures: Vec<Mark>,
    /// The first 500 rows that have a result which is not right.
    pub wrong: Vec<Mark>,
    /// Each label, where the expected cells are labels.
    pub labels: Vec<Breakdown>,
    /// The 20 commonest mistakes among those.
    pub confusions: Vec<Confusion>,
    /// Each field, under the scorer `fields`.
    pub fields: Vec<Breakdown>,
    /// At 90, 95, 98 and 99% right, if its results have a confidence.
    pub coverage: Vec<Coverage>,
    /// How far those confidences hold.
    pub reliability: Option<Reliability>,
    /// Its layers that decide. A judge is not asked about samples, so with one there are none.
    pub decisions: Vec<Decisions>,
}

/// Always giving the commonest label.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Commonest {
    /// That label.
    pub label: String,
    /// The share of the rows that expect it.
    pub accuracy: f64,
    /// By the [`metric`](Scores::metric).
    pub score: f64,
}

/// What calls took.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Effort {
    /// Calls.
    pub calls: f64,
    /// Tokens read and written.
    pub tokens: f64,
    /// In the currency of the prices.
    pub cost: f64,
    /// The calls' times, added up.
    pub seconds: f64,
}

impl Effort {
    /// That of one row. A signal counts the calls that it replayed too, so a resumed or cached run shows the same.
    pub(super) fn of(row: &crate::Thought) -> Self {
        let of_signal = |signal: &crate::Signal| Self {
            calls: signal.usage.calls as f64,
            tokens: signal.usage.tokens() as f64,
            cost: signal.usage.cost,
            seconds: signal.seconds.model,
        };
        row.signals.iter().map(of_signal).fold(Self::default(), Self::plus)
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            calls: self.calls + other.calls,
            tokens: self.tokens + other.tokens,
            cost: self.cost + other.cost,
            seconds: self.seconds + other.seconds,
        }
    }

    pub(super) fn for_each_of(self, rows: usize) -> Self {
        let count = rows.max(1) as f64;
        Self {
            calls: self.calls / count,
            tokens: self.tokens / count,
            cost: self.cost / count,
            seconds: self.seconds / count,
        }
    }
}

/// Two contenders on the same rows.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// Their names.
    pub between: [String; 2],
    /// The rows that only the first, and only the second, got right.
    pub only: [u64; 2],
    /// The exact McNemar test's p for a share of rows, and otherwise that of a paired permutation test.
    pub p: f64,
    /// The better one, if p is below 0.05 after Holm's correction for the number of pairs.
    pub better: Option<String>,
}
