//! One effect as the journal holds it, and the key under which it is found.

use rusqlite::{Connection, Row, params};

use super::contents;
use super::store::Durability;
use crate::report::{Spending, Usage};

pub(crate) type EntryId = i64;

/// A hash of an effect's request, and of its step, sample, attempt and occurrence within its signal.
pub(crate) type Digest = [u8; 16];

#[derive(Debug, Clone)]
pub(crate) struct Key {
    pub row: u32,
    pub path: String,
    pub digest: Digest,
    pub former: Option<FormerDigest>,
}

/// Whether an entry is replayed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Replay {
    Success = 0,
    /// A failure that gets fresh attempts.
    RetryOnResume = 1,
    /// A failure that the run went past. Later work rests on it, so it is replayed.
    FailureKept = 2,
}

pub(crate) struct Entry {
    pub kind: &'static str,
    pub request: String,
    /// None for a question that waits.
    pub outcome: Option<String>,
    pub replay: Replay,
    pub spending: Spending,
    pub durability: Durability,
}

pub(super) const SPENDING: &str =
    "total(calls), total(prompt_tokens), total(completion_tokens), total(cost), total(seconds)";

pub(super) fn spending(row: &Row<'_>) -> rusqlite::Result<Spending> {
    let count = |column| row.get::<_, f64>(column).map(|count| count as u64);
    let usage = Usage { calls: count(0)?, prompt_tokens: count(1)?, completion_tokens: count(2)?, cost: row.get(3)? };
    Ok(Spending { usage, seconds: row.get(4)? })
}

pub(super) fn insert(db: &Connection, pass: Pass, key: &Key, entry: &Entry, elapsed: f64) -> rusqlite::Result<EntryId> {
    let request = contents::store(db, &entry.request)?;
    let outcome = entry.outcome.as_deref().map(|outcome| contents::store(db, outcome)).transpose()?;
    let usage = entry.spending.usage;
    let count = |count: u64| i64::try_from(count).unwrap_or(i64::MAX);
    db.prepare_cached("INSERT INTO effects VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?.insert(
        params![
            pass.run,
            key.row,
            key.path,
            key.digest,
            pass.edit_count,
            entry.replay as i64,
            entry.kind,
            count(usage.calls),
            count(usage.prompt_tokens),
            count(usage.completion_tokens),
            usage.cost,
            entry.spending.seconds,
            elapsed,
            request,
            outcome,
        ],
    )
}

pub(crate) enum Lookup {
    Found(EntryId, String),
    /// With the number of void entries under this key.
    Missing(u32),
}

/// The hash that the first release gave to a request whose hash has since been corrected.
#[derive(Debug, Clone, Copy)]
pub(crate) enum FormerDigest {
    /// It covered all that shapes the outcome, so whatever is stored under it will do.
    Complete(Digest),
    /// It left something out, so an entry will do only if the brain has not been edited since.
    Partial(Digest),
}

/// One pass over one run.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub run: i64,
    pub edit_count: i64,
}
