//! Finds the entry that answers a request.

use rusqlite::{Connection, OptionalExtension, params};

use super::entry::{FormerDigest, Lookup, Pass};
use super::{EntryId, HistoryError, Journal, Key, Replay, Reuse, contents};

impl Journal {
    /// Finds an effect's outcome. If the cache is on, `reuse` says whether an earlier run's will do.
    pub(crate) async fn find(&self, key: &Key, reuse: Reuse) -> Result<Lookup, HistoryError> {
        let cache = match reuse {
            Reuse::Never => None,
            Reuse::Once | Reuse::Freely => self.cache.clone(),
            Reuse::Always => Some(Default::default()),
        };
        if !self.resumed && cache.is_none() {
            return Ok(Lookup::Missing(0));
        }
        let pass = Pass { run: self.number, edit_count: self.edit_count };
        let key = key.clone();
        let find = move |db: &Connection| {
            rename_former_entries(db, pass, &key)?;
            match (find_in_run(db, pass, &key)?, &cache) {
                (Lookup::Missing(0), Some(cache)) => cache.copy(db, pass, &key, reuse),
                (own, _) => Ok(own),
            }
        };
        self.store.commit(find).await
    }
}

/// Gives the run's entries their present hash, so that they outlast later edits as new ones do.
fn rename_former_entries(db: &Connection, pass: Pass, key: &Key) -> rusqlite::Result<()> {
    match key.former {
        None => return Ok(()),
        Some(FormerDigest::Complete(former)) => db
            .prepare_cached("UPDATE effects SET digest = ? WHERE digest = ? AND run = ? AND row = ?")?
            .execute(params![key.digest, former, pass.run, key.row])?,
        Some(FormerDigest::Partial(former)) => db
            .prepare_cached(
                "UPDATE effects SET digest = ? WHERE digest = ? AND run = ? AND row = ? AND path = ? AND epoch = ?",
            )?
            .execute(params![key.digest, former, pass.run, key.row, key.path, pass.edit_count])?,
    };
    Ok(())
}

fn find_in_run(db: &Connection, Pass { run, edit_count }: Pass, key: &Key) -> rusqlite::Result<Lookup> {
    let claim = |id: EntryId, outcome: String| {
        let update = "UPDATE effects SET path = ?1, epoch = ?2 WHERE id = ?3 AND epoch < ?2";
        db.prepare_cached(update)?.execute(params![key.path, edit_count, id]).map(|_| Lookup::Found(id, outcome))
    };
    let mut exact = db.prepare_cached(
        "SELECT id, standing, outcome FROM effects INDEXED BY effects_by_place
         WHERE run = ? AND row = ? AND path = ? AND digest = ? AND outcome IS NOT NULL",
    )?;
    let entries: Vec<(EntryId, i64, String)> = exact
        .query_map(params![run, key.row, key.path, key.digest], |row| {
            Ok((row.get(0)?, row.get(1)?, contents::read_text(db, row, 2)?))
        })?
        .collect::<Result<_, _>>()?;
    let mut void = 0;
    for (id, replay, outcome) in entries {
        if replay != Replay::RetryOnResume as i64 {
            return claim(id, outcome);
        }
        void += 1;
    }
    // An edit can shift paths, so an entry that no signal has claimed since the edit will do.
    let mut unclaimed = db.prepare_cached(
        "SELECT id, outcome FROM effects INDEXED BY effects_by_digest
         WHERE digest = ? AND run = ? AND row = ? AND epoch < ? AND standing != 1 AND outcome IS NOT NULL LIMIT 1",
    )?;
    let entry = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, contents::read_text(db, row, 1)?));
    match unclaimed.query_row(params![key.digest, run, key.row, edit_count], entry).optional()? {
        Some((id, outcome)) => claim(id, outcome),
        None => Ok(Lookup::Missing(void)),
    }
}
