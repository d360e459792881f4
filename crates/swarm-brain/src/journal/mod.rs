//! The history of runs, in SQLite. Nothing here knows of models or layers: an effect is a key, a request
//! and an outcome.

mod effects;
mod lock;
mod questions;
mod runs;
mod schema;
mod store;

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

pub(crate) use self::effects::{Digest, Entry, EntryId, Key, Lookup, Standing};
use self::lock::RunLock;
pub use self::runs::{PastRun, StoredEffect, StoredSignal};
use self::store::Store;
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
        let number = self.store.now(|db| runs::insert(db, &id, brain, task, &to_json(recipe)))?;
        Ok(Journal { store: self.store.clone(), number, id, epoch: 0, resumed: false, cache: false, _lock: lock })
    }

    /// Becomes the owner of an earlier run, to go on with it.
    ///
    /// # Errors
    /// If another process owns it.
    pub fn resume(&self, run: &PastRun) -> Result<Journal, HistoryError> {
        let (id, number, lock) = (run.id.clone(), run.number, RunLock::take(&self.folder, &run.id)?);
        Ok(Journal { store: self.store.clone(), number, id, epoch: 0, resumed: true, cache: false, _lock: lock })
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
    cache: bool,
    _lock: RunLock,
}

impl Journal {
    /// The run's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Reuses the replies to identical calls in earlier runs, as `--cache` does.
    pub fn use_cache(&mut self) {
        self.cache = true;
    }

    /// Replaces the recipe that [`History::start`] was given.
    ///
    /// # Errors
    /// If the history cannot be written.
    #[doc(hidden)]
    pub fn set_recipe(&self, recipe: &impl Serialize) -> Result<(), HistoryError> {
        self.store.now(|db| runs::set_recipe(db, self.number, &to_json(recipe)))
    }
}

pub(crate) fn new_id() -> String {
    format!("{:012x}", fastrand::u64(..1 << 48))
}

/// Our own types always have a JSON form.
pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_else(|_| Value::Null.to_string())
}
