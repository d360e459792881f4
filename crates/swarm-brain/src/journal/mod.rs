//! The history of runs, in SQLite. Nothing here knows of models or layers: an effect is a key, a request
//! and an outcome.

mod cache;
mod delete;
mod effects;
mod lock;
mod lookup;
mod publications;
mod questions;
mod runs;
mod schema;
mod store;

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use self::cache::Cache;
pub(crate) use self::cache::Reuse;
pub(crate) use self::effects::{Digest, Entry, EntryId, Key, Standing};
use self::lock::RunLock;
pub(crate) use self::lookup::{FormerDigest, Lookup};
pub(crate) use self::publications::PublishedFile;
pub(crate) use self::questions::question_id;
pub use self::runs::{PastRun, StoredEffect, StoredSignal};
pub(crate) use self::store::Durability;
use self::store::{DeferredFailure, Store};
use crate::Home;

/// Why the history cannot be read or written. Whatever it held before is unharmed.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct HistoryError {
    message: String,
    hint: String,
    misuse: bool,
}

impl HistoryError {
    fn misuse(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { message: message.into(), hint: hint.into(), misuse: true }
    }

    /// What to do about it.
    pub fn hint(&self) -> &str {
        &self.hint
    }

    /// Whether the store is well, and what was asked for is not in it.
    #[doc(hidden)]
    pub fn is_misuse(&self) -> bool {
        self.misuse
    }
}

/// All the runs in one [`Home`]. Any number of processes may have it open.
///
/// Its methods, and those of [`Journal`], block while they read and write.
#[derive(Clone)]
pub struct History {
    store: Arc<Store>,
    folder: PathBuf,
}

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
        let number = self.store.blocking(|db| runs::insert(db, &id, brain, task, &to_json(recipe)))?;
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
            let hint = format!("start it anew; `swarm runs --delete {}` removes whatever is left of it", run.id);
            return Err(HistoryError::misuse(format!("run {} has been deleted", run.id), hint));
        }
        Ok(Journal { resumed: true, ..self.journal(run.number, run.id.clone(), lock) })
    }

    fn journal(&self, number: i64, id: String, lock: RunLock) -> Journal {
        Journal {
            store: self.store.clone(),
            number,
            id,
            epoch: 0,
            resumed: false,
            cache: None,
            deferred_failure: DeferredFailure::default(),
            _lock: lock,
        }
    }
}

/// One run's part of the [`History`]. No one else can own the run while this lives.
pub struct Journal {
    store: Arc<Store>,
    number: i64,
    id: String,
    /// How often the brain has been edited since the run began.
    epoch: i64,
    resumed: bool,
    cache: Option<Arc<Cache>>,
    deferred_failure: DeferredFailure,
    _lock: RunLock,
}

impl Journal {
    /// The run's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Reuses the replies to identical calls in earlier runs, as `--cache` does.
    pub fn use_cache(&mut self) {
        self.cache = Some(Arc::default());
    }

    /// Replaces the recipe that [`History::start`] was given.
    ///
    /// # Errors
    /// If the history cannot be written.
    #[doc(hidden)]
    pub fn set_recipe(&self, recipe: &impl Serialize) -> Result<(), HistoryError> {
        self.store.blocking(|db| runs::set_recipe(db, self.number, &to_json(recipe)))
    }
}

pub(crate) fn new_id() -> String {
    format!("{:012x}", fastrand::u64(..1 << 48))
}

/// Our own types always have a JSON form.
pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_else(|_| Value::Null.to_string())
}
