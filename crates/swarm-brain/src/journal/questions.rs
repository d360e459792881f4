//! Answers a run's waiting checkpoints between its passes.

use super::{HistoryError, Journal, to_json};
use crate::{Question, Ruling};

impl Journal {
    /// The checkpoints at which the last pass left branches waiting.
    ///
    /// # Errors
    /// If the history cannot be read.
    pub fn waiting(&self) -> Result<Vec<Question>, HistoryError> {
        let mut open = self.open_requests()?;
        open.sort_by_cached_key(|(path, _)| {
            path.split('.').map(|segment| (segment.len(), segment.to_owned())).collect::<Vec<_>>()
        });
        open.iter().map(|(_, request)| self.decode(request)).collect()
    }

    /// Rules on these questions, all or none. The next pass goes on from there.
    ///
    /// # Errors
    /// If feedback is given to a layer that has no model, or if the history cannot be written.
    pub fn answer(&self, questions: &[Question], ruling: &Ruling) -> Result<(), HistoryError> {
        if matches!(ruling, Ruling::Edit(_) | Ruling::Retry(_)) && questions.iter().any(|question| !question.can_edit) {
            return Err(HistoryError::misuse("the question is whether to do something again", "approve or reject it"));
        }
        if let (Ruling::Retry(_), Some(question)) = (ruling, questions.iter().find(|question| !question.can_retry)) {
            let message = format!("the layer `{}` calls no model that could take feedback", question.layer);
            return Err(HistoryError::misuse(message, "approve, edit or reject its result"));
        }
        let row = |path: &str| path.split('.').next().and_then(|row| row.parse().ok()).unwrap_or(0);
        let places: Vec<_> = questions.iter().map(|question| (row(&question.path), question.path.as_str())).collect();
        self.settle(&places, &to_json(ruling))
    }

    pub(crate) fn decode<T: serde::de::DeserializeOwned>(&self, stored: &str) -> Result<T, HistoryError> {
        serde_json::from_str(stored).map_err(|error| HistoryError {
            message: format!("an entry of run {} is damaged: {error}", self.id),
            hint: "start the run anew; `--cache` reuses its replies".into(),
            misuse: false,
        })
    }
}
