//! The history, and one run's journal in it. The other files here add their methods.

use std::path::PathBuf;
use std::sync::Arc;

use super::cache::Cache;
use super::lock::{OutputClaim, RunLock};
use super::store::{DeferredFailure, Store};

/// All the runs in one [`Home`]. Any number of processes may have it open.
///
/// Its methods, and those of [`Journal`], block while they read and write.
#[derive(Clone)]
pub struct History {
    pub(super) store: Arc<Store>,
    pub(super) folder: PathBuf,
}

/// One run's part of the [`History`]. No one else can own the run while this lives.
pub struct Journal {
    pub(super) store: Arc<Store>,
    pub(super) number: i64,
    pub(super) id: String,
    /// How often the brain has been edited since the run began.
    pub(super) edit_count: i64,
    pub(super) resumed: bool,
    pub(super) cache: Option<Arc<Cache>>,
    pub(super) deferred_failure: DeferredFailure,
    pub(super) keeps_rows: bool,
    /// The output that those rows go to.
    pub(super) output: Option<OutputClaim>,
    /// The rows that this pass works on, in order. None stands for all.
    pub(super) scope: Option<Arc<[u32]>>,
    pub(super) earlier_updates: EarlierUpdates,
    pub(super) lock: RunLock,
}

/// The part of a run that its limits no longer count.
#[derive(Clone, Copy, Default)]
pub(super) struct EarlierUpdates {
    pub last_entry: i64,
    pub seconds: f64,
}
