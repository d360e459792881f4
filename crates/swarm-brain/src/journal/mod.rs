//! The history of runs, in SQLite. An effect is a key, a request and an outcome, whose JSON is the engine's business.
//! Only questions, publications and the records of signals are read here. `ledger` has the rows of the outputs.

mod cache;
mod contents;
mod delete;
mod effects;
mod entry;
mod error;
mod handles;
mod ledger;
mod lock;
mod lookup;
mod open;
mod publications;
mod questions;
mod runs;
mod schema;
mod store;

pub(crate) use self::cache::Reuse;
pub(crate) use self::entry::{Digest, Entry, EntryId, FormerDigest, Key, Lookup, Replay};
pub use self::error::HistoryError;
pub use self::handles::{History, Journal};
pub(crate) use self::ledger::{Effects, Ledger, LedgerRow};
pub(crate) use self::lock::OutputClaim;
pub(crate) use self::open::new_id;
pub(crate) use self::publications::PublishedFile;
pub(crate) use self::questions::question_id;
pub use self::runs::{PastRun, StoredEffect, StoredSignal};
pub(crate) use self::store::Durability;
