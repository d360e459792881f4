//! An evaluation as plain data.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::eval::Evaluation;
use crate::load::SetupError;
use crate::{Brain, Loader, Problem};

/// What an [`Evaluation`] is made from.
// Stored fields may be added, and never changed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct EvaluationSpec {
    /// The table.
    pub file: PathBuf,
    /// Its sheet, if it is a workbook. The default is the first that is visible and has rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// The column that holds the tasks, or a template over columns.
    pub task: Option<String>,
    /// The column that holds the right answers.
    pub expect: String,
    /// Further such columns. They are then all fields of a JSON result.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_expect: Vec<String>,
    /// As in [`Evaluation::judge_by`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metric: Option<String>,
    /// As in [`Evaluation::score_by`]. If it is empty, it is `exact` for one column and `fields` for several.
    pub scorer: String,
    /// The other contenders: each is a brain, or else a model.
    pub against: Vec<String>,
    /// What a bare model is asked.
    pub against_prompt: Option<String>,
    /// The size of a random sample of the rows.
    pub rows: Option<usize>,
    /// The rows that are left out before the sample is taken.
    pub skip: usize,
    /// Another number gives another sample.
    pub seed: u64,
    /// The file to which the program writes the rows. It then gets every row, even if the evaluation stops early.
    pub output: Option<PathBuf>,
    /// The file to which the program writes a report. The library only remembers it.
    pub report: Option<PathBuf>,
    /// The least score that the program accepts. The library only remembers it.
    pub min_score: Option<f64>,
    /// Of the table as it was when the evaluation began. It is empty until then.
    pub(super) fingerprint: String,
}

impl EvaluationSpec {
    pub(super) fn evaluation(&self, brain: &Brain, loader: &Loader) -> Result<Evaluation, SetupError> {
        let mut evaluation = Evaluation::of_sheet(
            brain,
            &self.file,
            self.sheet.as_deref(),
            self.task.as_deref(),
            &self.expect,
            &self.also_expect,
        )?;
        if self.rows.is_some() || self.skip > 0 {
            evaluation.sample(self.rows.unwrap_or(usize::MAX), self.skip, self.seed)?;
        }
        if !self.scorer.is_empty() {
            evaluation.score_by(&self.scorer)?;
        }
        if let Some(metric) = &self.metric {
            evaluation.judge_by(metric)?;
        }
        let mut has_bare_model = false;
        for name in &self.against {
            match loader.locate(Path::new(name))? {
                Some(source) => evaluation.against_source(&source)?,
                None if name.ends_with(".yaml") || name.ends_with(".yml") => evaluation.against_brain(name)?,
                None => {
                    evaluation.against_model(name, self.against_prompt.as_deref())?;
                    has_bare_model = true;
                }
            }
        }
        if self.against_prompt.is_some() && !has_bare_model {
            let message = "there is a prompt for a bare model, and the other contenders are all brains";
            return Err(Problem::wrong_choice("against_prompt", message, "leave it out").into());
        }
        Ok(evaluation)
    }
}
