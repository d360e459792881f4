//! `--cache`: copies entries of earlier runs into this one. A copy costs nothing, and outlives its original.
//!
//! A row may make the same request at many paths, and each has a reply of its own. So the row takes each stored
//! reply once, and prefers the one that was stored at the same place.

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, params};

use super::entry::Pass;
use super::{Digest, EntryId, FormerDigest, Key, Lookup, contents};

/// Whether an earlier run's outcome may answer a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reuse {
    Never,
    /// Asking again would give another outcome, so each stored one answers one request of a row.
    Once,
    /// Asking again would give the same.
    Freely,
    /// The same, and it does even if the cache is off.
    Always,
}

/// What is left for each request that a row makes more than once, by the row and the request's hash.
#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<(u32, Digest), Stock>>);

struct Stock {
    /// Entries of one row of one earlier run that have not been copied, by their paths.
    unused: BTreeMap<String, EntryId>,
    /// The runs with lower numbers have not been looked at.
    before_run: i64,
    /// The entry that was seen last, whether or not it has been copied.
    any: Option<EntryId>,
    is_repeated: bool,
}

impl Cache {
    pub fn copy(&self, db: &Connection, pass: Pass, key: &Key, reuse: Reuse) -> rusqlite::Result<Lookup> {
        let former = if let Some(FormerDigest::Complete(former)) = key.former { Some(former) } else { None };
        for digest in [key.digest].into_iter().chain(former) {
            let Some(original) = self.take(db, pass, key, digest, reuse)? else { continue };
            let mut insert = db.prepare_cached(
                "INSERT INTO effects SELECT NULL, ?1, ?2, ?3, ?4, ?5, 0, kind, 0, 0, 0, 0, 0, 0, request, outcome
                 FROM effects WHERE id = ?6 AND digest = ?7 RETURNING id, outcome",
            )?;
            let values = params![pass.run, key.row, key.path, key.digest, pass.edit_count, original, digest];
            // The original's run may have been deleted meanwhile.
            let copied = |row: &rusqlite::Row<'_>| Ok(Lookup::Found(row.get(0)?, contents::read_text(db, row, 1)?));
            if let Some(found) = insert.query_row(values, copied).optional()? {
                return Ok(found);
            }
        }
        Ok(Lookup::Missing(0))
    }

    fn take(
        &self,
        db: &Connection,
        pass: Pass,
        key: &Key,
        digest: Digest,
        reuse: Reuse,
    ) -> rusqlite::Result<Option<EntryId>> {
        let mut stocks = self.0.lock();
        let fresh = Stock { unused: BTreeMap::new(), before_run: i64::MAX, any: None, is_repeated: false };
        let mut stock = stocks.remove(&(key.row, digest)).unwrap_or(fresh);
        while stock.unused.is_empty() && stock.refill(db, pass, key, digest)? {}
        let unused = stock.unused.remove(&key.path).or_else(|| stock.unused.pop_last().map(|(_, id)| id));
        let taken = unused.or(stock.any.filter(|_| reuse != Reuse::Once));
        // Nearly all requests are made once, and need not be remembered.
        if stock.is_repeated {
            stocks.insert((key.row, digest), stock);
        }
        Ok(taken)
    }
}

impl Stock {
    /// Takes in the latest run that has the request and has not been looked at. False if there is none.
    fn refill(&mut self, db: &Connection, pass: Pass, key: &Key, digest: Digest) -> rusqlite::Result<bool> {
        let mut latest = db.prepare_cached(
            "SELECT run, row FROM effects INDEXED BY effects_by_digest
             WHERE digest = ? AND run < ? AND run != ? AND standing = 0 ORDER BY run DESC LIMIT 1",
        )?;
        let found = latest.query_row(params![digest, self.before_run, pass.run], |row| row.try_into()).optional()?;
        let Some((run, some_row)): Option<(i64, u32)> = found else { return Ok(false) };
        self.before_run = run;
        let mut stored = entries(db, digest, run, key.row)?;
        if stored.is_empty() {
            stored = entries(db, digest, run, some_row)?;
        }
        // An outcome includes how long its call took, so two that are equal are copies of one.
        let mut held = HashMap::<blake3::Hash, usize>::new();
        for (_, _, outcome) in entries(db, key.digest, pass.run, key.row)? {
            *held.entry(outcome).or_default() += 1;
        }
        self.is_repeated |= stored.len() > 1 || !held.is_empty();
        for (id, path, outcome) in stored {
            self.any = Some(id);
            match held.get_mut(&outcome).filter(|count| **count > 0) {
                Some(count) => *count -= 1,
                None => drop(self.unused.insert(in_row(&path, key.row), id)),
            }
        }
        Ok(true)
    }
}

/// The id, the path and a hash of the outcome of each good entry for one request in one row.
fn entries(
    db: &Connection,
    digest: Digest,
    run: i64,
    row: u32,
) -> rusqlite::Result<Vec<(EntryId, String, blake3::Hash)>> {
    let mut select = db.prepare_cached(
        "SELECT id, path, outcome FROM effects INDEXED BY effects_by_digest
         WHERE digest = ? AND run = ? AND row = ? AND standing = 0",
    )?;
    let entry = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, row.get(1)?, blake3::hash(row.get_ref(2)?.as_bytes()?)));
    select.query_map(params![digest, run, row], entry)?.collect()
}

/// The same place in another row. A path starts with its row's number.
fn in_row(path: &str, row: u32) -> String {
    format!("{row}{}", path.trim_start_matches(|letter: char| letter.is_ascii_digit()))
}
