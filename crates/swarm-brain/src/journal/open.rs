//! Opens the history, and takes ownership of a new run or an earlier one.

use std::sync::Arc;

use serde::Serialize;

use super::delete;
use super::error::HistoryError;
use super::handles::{History, Journal};
use super::lock::RunLock;
use super::runs::{self, PastRun};
use super::store::{DeferredFailure, Store};
use crate::stable::to_json;
use crate::{Home, ProblemKind};

impl History {
    /// Opens the history, or starts one.
    ///
    /// # Errors
    /// If it cannot be written, is damaged, or is from a newer version.
    pub fn open(home: &Home) -> Result<Self, HistoryError> {
        Ok(Self { store: Arc::new(Store::open(home.state())?), folder: home.state().into() })
    }

    /// Starts the journal of a new run. `recipe` is whatever the program needs to set the run up again.
    ///
    /// # Errors
    /// If the history cannot be written.
    pub fn start(&self, brain: &str, task: &str, recipe: &impl Serialize) -> Result<Journal, HistoryError> {
        let id = new_id();
        let lock = RunLock::take(&self.folder, &id)?;
        let number = self.store.blocking_transaction(|db| runs::insert_run(db, &id, brain, task, &to_json(recipe)))?;
        Ok(self.journal(number, id, lock))
    }

    /// Becomes the owner of an earlier run, to go on with it.
    ///
    /// # Errors
    /// If another process owns it, or it has been deleted in whole or in part.
    pub fn resume(&self, run: &PastRun) -> Result<Journal, HistoryError> {
        let lock = RunLock::take(&self.folder, &run.id)?;
        let is_whole = "SELECT 1 FROM runs WHERE number = ? AND status != ?";
        if !self.store.blocking(|db| db.prepare_cached(is_whole)?.exists((run.number, delete::DELETING)))? {
            let message = format!("run {} has been deleted", run.id);
            let hint = "start it anew, and delete this one again to remove whatever is left of it";
            return Err(HistoryError::new(ProblemKind::RunDeleted, message, hint));
        }
        Ok(Journal { resumed: true, ..self.journal(run.number, run.id.clone(), lock) })
    }

    fn journal(&self, number: i64, id: String, lock: RunLock) -> Journal {
        Journal {
            store: self.store.clone(),
            number,
            id,
            edit_count: 0,
            resumed: false,
            cache: None,
            deferred_failure: DeferredFailure::default(),
            keeps_rows: false,
            output: None,
            scope: None,
            earlier_updates: Default::default(),
            lock,
        }
    }
}

impl Journal {
    /// The run's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn is_resumed(&self) -> bool {
        self.resumed
    }

    /// Reuses the replies to identical calls in earlier runs, as `--cache` does.
    pub fn use_cache(&mut self) {
        self.cache = Some(Arc::default());
    }

    /// Replaces the recipe that [`History::start`] was given.
    pub(crate) fn set_recipe(&self, recipe: &impl Serialize) -> Result<(), HistoryError> {
        self.store.blocking_transaction(|db| runs::set_recipe(db, self.number, &to_json(recipe)))
    }
}

pub(crate) fn new_id() -> String {
    format!("{:012x}", fastrand::u64(..1 << 48))
}
