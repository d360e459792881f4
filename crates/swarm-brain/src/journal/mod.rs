//! The history of runs, in SQLite. An effect is a key, a request and an outcome, whose JSON is the engine's business.
//! Only questions, publications and the records of signals are read here. `ledger` has the rows of batches whole,
//! and `listing` a short line for each.

mod cache;
mod contents;
mod delete;
mod effects;
mod entry;
mod error;
mod facts;
mod handles;
mod ledger;
mod listing;
mod lock;
mod lookup;
mod open;
mod publications;
mod questions;
mod review;
mod runs;
mod schema;
mod search;
mod store;
mod words;

pub(crate) use self::cache::Reuse;
pub(crate) use self::entry::{Digest, Entry, EntryId, FormerDigest, Key, Lookup, Replay};
pub use self::error::HistoryError;
pub use self::facts::{Ending, RunFacts};
pub use self::handles::{History, Journal};
pub(crate) use self::ledger::{Effects, Ledger, LedgerRow};
pub use self::listing::{ListedRow, RowPage, RowQuery, RowSorting};
pub(crate) use self::lock::OutputClaim;
pub(crate) use self::open::new_id;
pub(crate) use self::publications::PublishedFile;
pub(crate) use self::questions::question_id;
pub use self::review::{AskedQuestion, Matter, WaitingRun};
pub use self::runs::{PastRun, StoredEffect, StoredSignal};
pub use self::search::RunFilter;
pub(crate) use self::store::Durability;
