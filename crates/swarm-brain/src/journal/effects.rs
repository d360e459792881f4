//! What the engine writes to a run's journal, and how it finds that again.

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{HistoryError, Journal, to_json};
use crate::report::{Spending, Thought};

pub(crate) type EntryId = i64;
/// A hash of an effect's request, and of its step, sample, attempt and occurrence within its signal.
pub(crate) type Digest = [u8; 16];

#[derive(Debug, Clone)]
pub(crate) struct Key {
    pub row: u32,
    pub path: String,
    pub digest: Digest,
}

/// Whether an entry is replayed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Good = 0,
    /// A failure that gets fresh attempts.
    Void = 1,
    /// A failure that the run went past. Later work rests on it, so it is replayed.
    Stood = 2,
}

pub(crate) struct Entry {
    pub kind: &'static str,
    pub request: String,
    /// None for a question that waits.
    pub outcome: Option<String>,
    pub standing: Standing,
    pub spending: Spending,
    /// Whether it must survive a loss of power, and not only the death of the process.
    pub synced: bool,
}

pub(crate) enum Lookup {
    Found(EntryId, String),
    /// With the number of void entries under this key.
    Missing(u32),
}

pub(super) const SPENDING: &str =
    "total(calls), total(prompt_tokens), total(completion_tokens), total(cost), total(seconds)";

pub(super) fn spending(row: &Row<'_>) -> rusqlite::Result<Spending> {
    let count = |column| row.get::<_, f64>(column).map(|count| count as u64);
    let mut spending = Spending { seconds: row.get(4)?, ..Spending::default() };
    let usage = &mut spending.usage;
    (usage.calls, usage.prompt_tokens, usage.completion_tokens, usage.cost) =
        (count(0)?, count(1)?, count(2)?, row.get(3)?);
    Ok(spending)
}

impl Journal {
    /// Starts a pass over the run. Gives what the earlier passes spent, and their running time.
    pub(crate) async fn begin(&mut self, edition: i64, plan: String) -> Result<(Spending, f64), HistoryError> {
        let run = self.number;
        let begun = self.store.soon(move |db| {
            // Each pass builds the whole tree again, and asks again what is still open.
            db.prepare_cached("DELETE FROM signals WHERE run = ?")?.execute([run])?;
            db.prepare_cached("DELETE FROM effects WHERE run = ? AND outcome IS NULL")?.execute([run])?;
            let update = "UPDATE runs SET status = 'running', error = NULL, results = NULL, plan = ?3,
                epoch = epoch + (edition IS NOT ?2), edition = ?2 WHERE number = ?1 RETURNING epoch, seconds";
            let (epoch, seconds): (i64, f64) =
                db.prepare_cached(update)?.query_row(params![run, edition, plan], |row| row.try_into())?;
            let totals = format!("SELECT {SPENDING}, coalesce(max(elapsed), 0) FROM effects WHERE run = ?");
            db.prepare_cached(&totals)?.query_row([run], |row| Ok((epoch, spending(row)?, seconds.max(row.get(5)?))))
        });
        let (epoch, spent, seconds) = begun.await?;
        self.epoch = epoch;
        Ok((spent, seconds))
    }

    /// Makes [`find`](Self::find) see what this very pass writes, and says whether there was a pass before.
    pub(crate) fn read_back(&mut self) -> bool {
        std::mem::replace(&mut self.resumed, true)
    }

    /// Ends a pass.
    pub(crate) async fn end(&self, thought: &Thought) -> Result<(), HistoryError> {
        let (status, error) = (thought.status.as_str(), thought.error.clone().map(String::from));
        let values = (status, error, thought.seconds.wall, to_json(&thought.results), self.number);
        let update = "UPDATE runs SET status = ?, error = ?, seconds = ?, results = ? WHERE number = ?";
        self.store.soon(move |db| db.prepare_cached(update)?.execute(values).map(drop)).await
    }

    /// What the earlier passes spent on one row.
    pub(crate) async fn spent_on(&self, row: u32) -> Result<Spending, HistoryError> {
        if !self.resumed {
            return Ok(Spending::default());
        }
        let (run, totals) = (self.number, format!("SELECT {SPENDING} FROM effects WHERE run = ? AND row = ?"));
        self.store.soon(move |db| db.prepare_cached(&totals)?.query_row(params![run, row], spending)).await
    }

    /// Finds an effect's outcome. If it is `shareable` and the cache is on, an earlier run's will do.
    pub(crate) async fn find(&self, key: &Key, shareable: bool) -> Result<Lookup, HistoryError> {
        let (run, epoch, cache) = (self.number, self.epoch, self.cache && shareable);
        if !self.resumed && !cache {
            return Ok(Lookup::Missing(0));
        }
        let key = key.clone();
        self.store.soon(move |db| find(db, run, epoch, &key, cache)).await
    }

    /// Writes an entry. `elapsed` is the run's own clock.
    pub(crate) async fn write(&self, key: Key, entry: Entry, elapsed: f64) -> Result<EntryId, HistoryError> {
        let (run, epoch, synced) = (self.number, self.epoch, entry.synced);
        let insert = move |db: &Connection| {
            let (usage, count) = (entry.spending.usage, |count: u64| i64::try_from(count).unwrap_or(i64::MAX));
            db.prepare_cached("INSERT INTO effects VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?.insert(
                params![
                    run,
                    key.row,
                    key.path,
                    key.digest,
                    epoch,
                    entry.standing as i64,
                    entry.kind,
                    count(usage.calls),
                    count(usage.prompt_tokens),
                    count(usage.completion_tokens),
                    usage.cost,
                    entry.spending.seconds,
                    elapsed,
                    entry.request,
                    entry.outcome,
                ],
            )
        };
        self.store.enqueue(synced, insert).await
    }

    pub(crate) async fn mark(&self, entries: Vec<EntryId>, standing: Standing) -> Result<(), HistoryError> {
        if entries.is_empty() {
            return Ok(());
        }
        let update = "UPDATE effects SET standing = ? WHERE id IN (SELECT value FROM json_each(?))";
        self.store
            .soon(move |db| db.prepare_cached(update)?.execute(params![standing as i64, to_json(&entries)]).map(drop))
            .await
    }

    /// Voids what earlier editions of the brain did at this place with this value in their request's field.
    pub(crate) async fn supersede(&self, place: Key, field: &'static str, value: String) -> Result<(), HistoryError> {
        if !self.resumed {
            return Ok(());
        }
        let (run, epoch) = (self.number, self.epoch);
        let update = "UPDATE effects SET standing = 1
            WHERE run = ? AND row = ? AND path = ? AND epoch < ? AND kind = 'publication' AND request ->> ? = ?";
        let work = move |db: &Connection| {
            db.prepare_cached(update)?.execute(params![run, place.row, place.path, epoch, field, value])
        };
        self.store.soon(work).await.map(drop)
    }

    /// Notes how a signal ended. No replay needs it, so it need not be on disk before the run goes on.
    pub(crate) async fn write_signal(
        &self,
        position: Vec<u8>,
        record: String,
        effects: &[EntryId],
    ) -> Result<(), HistoryError> {
        let (run, effects) = (self.number, to_json(&effects));
        let insert = "INSERT OR REPLACE INTO signals VALUES (?, ?, ?, ?)";
        self.store
            .along(move |db| db.prepare_cached(insert)?.execute(params![run, position, record, effects]).map(drop))
            .await
    }

    /// Gives each of these waiting entries the same outcome, all or none.
    pub(crate) fn settle(&self, places: &[(u32, &str)], outcome: &str) -> Result<(), HistoryError> {
        let update = "UPDATE effects SET outcome = ? WHERE run = ? AND row = ? AND path = ? AND outcome IS NULL";
        self.store.now(|db| {
            let transaction = db.transaction()?;
            for (row, path) in places {
                transaction.prepare_cached(update)?.execute(params![outcome, self.number, row, path])?;
            }
            transaction.commit()
        })
    }

    /// Gives fresh attempts to the failures that the run went past too, as `--retry-failed` does.
    ///
    /// # Errors
    /// If the history cannot be written.
    pub fn retry_failed(&self) -> Result<(), HistoryError> {
        let update = "UPDATE effects SET standing = 1 WHERE run = ? AND standing = 2";
        self.store.now(|db| db.execute(update, [self.number]).map(drop))
    }
}

fn find(db: &Connection, run: i64, epoch: i64, key: &Key, cache: bool) -> rusqlite::Result<Lookup> {
    let claim = |id: EntryId, outcome: String| {
        let update = "UPDATE effects SET path = ?1, epoch = ?2 WHERE id = ?3 AND epoch < ?2";
        db.prepare_cached(update)?.execute(params![key.path, epoch, id]).map(|_| Lookup::Found(id, outcome))
    };
    let mut void = 0;
    let mut exact = db.prepare_cached(
        "SELECT id, standing, outcome FROM effects INDEXED BY effects_by_place
         WHERE run = ? AND row = ? AND path = ? AND digest = ? AND outcome IS NOT NULL",
    )?;
    let entries: Vec<(EntryId, i64, String)> = exact
        .query_map(params![run, key.row, key.path, key.digest], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    for (id, standing, outcome) in entries {
        if standing != Standing::Void as i64 {
            return claim(id, outcome);
        }
        void += 1;
    }

    // An edit can shift paths, so an entry that no signal has claimed since the edit will do.
    let mut unclaimed = db.prepare_cached(
        "SELECT id, outcome FROM effects INDEXED BY effects_by_digest
         WHERE digest = ? AND run = ? AND row = ? AND epoch < ? AND standing != 1 AND outcome IS NOT NULL LIMIT 1",
    )?;
    if let Some((id, outcome)) =
        unclaimed.query_row(params![key.digest, run, key.row, epoch], |row| row.try_into()).optional()?
    {
        return claim(id, outcome);
    }

    // A copy costs this run nothing, and outlives the run that it came from.
    if cache && void == 0 {
        let mut copy = db.prepare_cached(
            "INSERT INTO effects SELECT NULL, ?1, ?2, ?3, digest, ?4, 0, kind, 0, 0, 0, 0, 0, 0, request, outcome
             FROM effects INDEXED BY effects_by_digest WHERE digest = ?5 AND run < ?1 AND standing = 0
             ORDER BY run DESC LIMIT 1 RETURNING id, outcome",
        )?;
        let copied =
            copy.query_row(params![run, key.row, key.path, epoch, key.digest], |row| row.try_into()).optional()?;
        if let Some((id, outcome)) = copied {
            return Ok(Lookup::Found(id, outcome));
        }
    }
    Ok(Lookup::Missing(void))
}
