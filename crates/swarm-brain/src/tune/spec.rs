//! A tuning as plain data.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::kind::Kind;
use crate::BrainSource;

/// What a [`Tuning`](super::Tuning) is made from.
// Stored fields may be added, and never changed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TuningSpec {
    /// The table.
    pub file: PathBuf,
    /// Whether there is no brain to begin with, so that the first is written from the table.
    pub from_table_alone: bool,
    /// Its sheet, if it is a workbook.
    pub sheet: Option<String>,
    /// The column that holds the tasks, or a template over columns.
    pub task: Option<String>,
    /// The columns of the right answers. With none, the `teacher` gives them.
    pub expect: Vec<String>,
    /// As in an evaluation. The default suits the answers.
    pub scorer: Option<String>,
    /// As in an evaluation.
    pub metric: Option<String>,
    /// Another number parts the rows in another way.
    pub seed: u64,
    /// The folder for the winner. It must be new or empty.
    pub output: PathBuf,
    /// The language models that it may use. `none` allows none, and the default is the brain's own.
    pub with: Vec<String>,
    /// Whether no learned model is tried, unless the original has one.
    pub no_learned: bool,
    /// Names of `Vars`, each with a value to try.
    pub tries: Vec<(String, String)>,
    /// A table of held-out rows. The default is a part of `file`.
    pub test: Option<PathBuf>,
    /// The share of the sure results that must be right.
    pub accuracy: Option<f64>,
    /// Whether the written brain holds its unsure results for a person, and learns from the rulings.
    pub review: bool,
    /// A model that labels the rows if no answers are expected, and that proposes instructions.
    pub teacher: Option<String>,
    /// The file to which the program writes a report. The library only remembers it.
    pub report: Option<PathBuf>,
    /// Of the tables as they were when the tuning began. It is empty until then.
    pub(crate) fingerprint: String,
}

impl TuningSpec {
    pub(super) fn allows_no_model(&self) -> bool {
        self.with.iter().any(|name| name.eq_ignore_ascii_case("none"))
    }

    pub(super) fn may_learn(&self, kind: &Kind) -> bool {
        kind.can_be_learned() && !self.no_learned
    }
}

/// Where there is no brain yet, this one holds the run's limits and knows the user's models.
pub(crate) fn frame_brain() -> BrainSource {
    BrainSource::text("Brain: tuning\nLayers: [{ChangeTaskFns: trim}]")
}
