//! Answers a run's waiting checkpoints between its passes.

use super::store::Store;
use super::{History, HistoryError, Journal, PastRun, to_json};
use crate::{Problem, Question, Ruling};

impl History {
    /// The checkpoints that wait in a run, whoever owns it.
    ///
    /// # Errors
    /// If the history cannot be read.
    pub fn waiting(&self, run: &PastRun) -> Result<Vec<Question>, HistoryError> {
        waiting(&self.store, run.number, &run.id)
    }
}

fn waiting(store: &Store, run: i64, id: &str) -> Result<Vec<Question>, HistoryError> {
    let select = "SELECT path, request FROM effects WHERE run = ? AND outcome IS NULL";
    let mut open: Vec<(String, String)> =
        store.now(|db| db.prepare_cached(select)?.query_map([run], |row| row.try_into())?.collect())?;
    open.sort_by_cached_key(|(path, _)| {
        path.split('.').map(|segment| (segment.len(), segment.to_owned())).collect::<Vec<_>>()
    });
    open.iter().map(|(_, request)| decode(id, request)).collect()
}

fn decode<T: serde::de::DeserializeOwned>(run: &str, stored: &str) -> Result<T, HistoryError> {
    serde_json::from_str(stored).map_err(|error| HistoryError {
        message: format!("an entry of run {run} is damaged: {error}"),
        hint: "start the run anew; `--cache` reuses its replies".into(),
        misuse: false,
    })
}

impl Journal {
    /// The checkpoints at which the last pass left branches waiting.
    ///
    /// # Errors
    /// If the history cannot be read.
    pub fn waiting(&self) -> Result<Vec<Question>, HistoryError> {
        waiting(&self.store, self.number, &self.id)
    }

    /// Rules on these questions, all or none. The next pass goes on from there.
    ///
    /// # Errors
    /// If feedback is given to a layer that has no model, or if the history cannot be written.
    pub fn answer(&self, questions: &[Question], ruling: &Ruling) -> Result<(), HistoryError> {
        let refused = |problem: Problem| HistoryError::misuse(problem.message, problem.hint.unwrap_or_default());
        questions.iter().try_for_each(|question| question.admits(ruling)).map_err(refused)?;
        let row = |path: &str| path.split('.').next().and_then(|row| row.parse().ok()).unwrap_or(0);
        let places: Vec<_> = questions.iter().map(|question| (row(&question.path), question.path.as_str())).collect();
        self.settle(&places, &to_json(ruling))
    }

    pub(crate) fn decode<T: serde::de::DeserializeOwned>(&self, stored: &str) -> Result<T, HistoryError> {
        decode(&self.id, stored)
    }
}
