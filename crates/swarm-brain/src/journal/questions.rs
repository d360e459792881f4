//! The questions that wait for a person. Each is an entry with no outcome yet.
//!
//! An open question stays in the store while a later pass runs, so it can be ruled on at any time. It is void until
//! that pass has asked it again, and goes if the pass ends without doing so.

use rusqlite::{Connection, OptionalExtension, params};

use super::entry::{Pass, insert};
use super::store::{Store, in_transaction};
use super::{Digest, Durability, Entry, EntryId, History, HistoryError, Journal, Key, PastRun, contents};
use crate::stable::to_json;
use crate::{ProblemKind, Question, Ruling};

/// It is the same in every pass, and tells apart the questions that wait at one path.
pub(crate) fn question_id(path: &str, digest: &Digest) -> String {
    let hash = blake3::Hasher::new().update(digest).update(path.as_bytes()).finalize();
    format!("q{}", &hash.to_hex()[..11])
}

impl History {
    /// The checkpoints that wait in a run, whoever owns it.
    ///
    /// # Errors
    /// If the history cannot be read.
    pub fn waiting(&self, run: &PastRun) -> Result<Vec<Question>, HistoryError> {
        waiting(&self.store, run.number, &run.id)
    }

    /// As [`Journal::answer`], for a run that is in progress. It takes effect when a pass next comes to the question.
    ///
    /// # Errors
    /// The same, or if the question is no longer open.
    pub fn answer(&self, run: &PastRun, question: &Question, ruling: &Ruling) -> Result<(), HistoryError> {
        match answer(&self.store, run.number, std::slice::from_ref(question), ruling)? {
            0 => Err(HistoryError::new(
                ProblemKind::WrongRuling,
                "the question is no longer open",
                "look again at what is waiting",
            )),
            _ => Ok(()),
        }
    }
}

impl Journal {
    /// The checkpoints at which the last pass left branches waiting.
    ///
    /// # Errors
    /// If the history cannot be read.
    pub fn waiting(&self) -> Result<Vec<Question>, HistoryError> {
        waiting(&self.store, self.number, &self.id)
    }

    /// Rules on these questions, all or none. The next pass goes on from there.
    ///
    /// # Errors
    /// If feedback is given to a layer that has no model, or if the history cannot be written.
    pub fn answer(&self, questions: &[Question], ruling: &Ruling) -> Result<(), HistoryError> {
        answer(&self.store, self.number, questions, ruling).map(drop)
    }

    /// As [`answer`](Self::answer), with a ruling of its own for each.
    pub(crate) fn answer_each(&self, rulings: &[(Question, Ruling)]) -> Result<(), HistoryError> {
        let answer_all = |db: &Connection| {
            let answer = |(question, ruling): &(Question, Ruling)| {
                answer_one(db, self.number, question, &contents::store(db, &to_json(ruling))?).map(drop)
            };
            rulings.iter().try_for_each(answer)
        };
        self.store.blocking(|db| in_transaction(db, Durability::PowerLoss, answer_all))
    }

    /// All that the run has asked, each with whether it still waits.
    pub(crate) fn questions(&self) -> Result<Vec<(Question, bool)>, HistoryError> {
        let select = "SELECT path, digest, request, outcome IS NULL FROM effects WHERE run = ? AND kind = 'question' ORDER BY id";
        let asked: Vec<(String, Digest, String, bool)> = self.store.blocking(|db| {
            let entry =
                |row: &rusqlite::Row<'_>| Ok((row.get(0)?, row.get(1)?, contents::read_text(db, row, 2)?, row.get(3)?));
            db.prepare_cached(select)?.query_map([self.number], entry)?.collect()
        })?;
        let question = |(path, digest, request, waits): &(String, Digest, String, bool)| {
            Ok((Question { id: question_id(path, digest), ..self.decode(request)? }, *waits))
        };
        asked.iter().map(question).collect()
    }

    /// Writes a question, or confirms the one that an earlier pass left open. Gives its outcome too, since a person
    /// may have ruled on it after the engine last looked.
    pub(crate) async fn write_question(
        &self,
        key: Key,
        entry: Entry,
        elapsed: f64,
    ) -> Result<(EntryId, Option<String>), HistoryError> {
        let pass = Pass { run: self.number, edit_count: self.edit_count };
        let durability = entry.durability;
        let elapsed = elapsed + self.earlier_updates.seconds;
        let write = move |db: &Connection| {
            let mut confirm = db.prepare_cached(
                "UPDATE effects SET standing = 0, outcome = coalesce(outcome, ?)
                 WHERE run = ? AND row = ? AND path = ? AND digest = ? AND (outcome IS NULL OR standing = 0)
                 RETURNING id, outcome",
            )?;
            let outcome = entry.outcome.as_deref().map(|outcome| contents::store(db, outcome)).transpose()?;
            let values = params![outcome, pass.run, key.row, key.path, key.digest];
            match confirm.query_row(values, |row| Ok((row.get(0)?, contents::read(db, row, 1)?))).optional()? {
                Some(confirmed) => Ok(confirmed),
                None => Ok((insert(db, pass, &key, &entry, elapsed)?, entry.outcome.clone())),
            }
        };
        self.store.commit_with(durability, write).await
    }

    pub(crate) fn decode<T: serde::de::DeserializeOwned>(&self, stored: &str) -> Result<T, HistoryError> {
        decode(&self.id, stored)
    }
}

/// At the start of a later pass over these rows, or over all. After an edit the brain may ask other questions, so the
/// open ones go at once.
pub(super) fn carry_over(db: &Connection, pass: Pass, rows: Option<&[u32]>) -> rusqlite::Result<()> {
    let rows = rows.map(|rows| to_json(&rows));
    let open = "run = ?1 AND outcome IS NULL AND (?2 IS NULL OR row IN (SELECT value FROM json_each(?2)))";
    let delete = format!("DELETE FROM effects INDEXED BY open_questions WHERE {open} AND epoch < ?3");
    db.prepare_cached(&delete)?.execute(params![pass.run, rows, pass.edit_count])?;
    let update = format!("UPDATE effects INDEXED BY open_questions SET standing = 1 WHERE {open}");
    db.prepare_cached(&update)?.execute(params![pass.run, rows]).map(drop)
}

pub(super) fn has_open_ones(db: &Connection, run: i64) -> rusqlite::Result<bool> {
    db.prepare_cached("SELECT 1 FROM effects INDEXED BY open_questions WHERE run = ? AND outcome IS NULL")?
        .exists([run])
}

pub(super) fn drop_those_not_asked_again(db: &Connection, run: i64) -> rusqlite::Result<()> {
    let delete = "DELETE FROM effects INDEXED BY open_questions WHERE run = ? AND outcome IS NULL AND standing = 1";
    db.prepare_cached(delete)?.execute([run]).map(drop)
}

fn waiting(store: &Store, run: i64, run_id: &str) -> Result<Vec<Question>, HistoryError> {
    let select = "SELECT path, digest, request FROM effects WHERE run = ? AND outcome IS NULL";
    let mut open: Vec<(String, Digest, String)> = store.blocking(|db| {
        let entry = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, row.get(1)?, contents::read_text(db, row, 2)?));
        db.prepare_cached(select)?.query_map([run], entry)?.collect()
    })?;
    open.sort_by_cached_key(|(path, ..)| {
        path.split('.').map(|segment| (segment.len(), segment.to_owned())).collect::<Vec<_>>()
    });
    let question = |(path, digest, request): &(String, Digest, String)| {
        Ok(Question { id: question_id(path, digest), ..decode(run_id, request)? })
    };
    open.iter().map(question).collect()
}

/// Gives the number of questions that were still open.
fn answer(store: &Store, run: i64, questions: &[Question], ruling: &Ruling) -> Result<usize, HistoryError> {
    questions.iter().try_for_each(|question| question.admits(ruling)).map_err(HistoryError)?;
    let outcome = to_json(ruling);
    let answer_all = |db: &Connection| {
        let outcome = contents::store(db, &outcome)?;
        questions.iter().map(|question| answer_one(db, run, question, &outcome)).sum()
    };
    store.blocking(|db| in_transaction(db, Durability::PowerLoss, answer_all))
}

pub(super) fn answer_one(db: &Connection, run: i64, question: &Question, outcome: &str) -> rusqlite::Result<usize> {
    let row = crate::signal_path::row_of(&question.path);
    let mut select = db.prepare_cached(
        "SELECT id, digest, request FROM effects INDEXED BY effects_by_place
         WHERE run = ? AND row = ? AND path = ? AND outcome IS NULL",
    )?;
    let entry = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, row.get(1)?, contents::read_json(db, row, 2)?));
    let open: Vec<(EntryId, Digest, Question)> =
        select.query_map(params![run, row, question.path], entry)?.collect::<Result<_, _>>()?;
    // A program may have kept a question as JSON from before questions had ids.
    let meant = open.iter().find(|(_, digest, stored)| match question.id.as_str() {
        "" => stored.result == question.result,
        id => id == question_id(&question.path, digest),
    });
    let Some((id, ..)) = meant else { return Ok(0) };
    super::listing::mark_as_due(db, run, row)?;
    db.prepare_cached("UPDATE effects SET outcome = ?, standing = 0 WHERE id = ?")?.execute(params![outcome, id])
}

fn decode<T: serde::de::DeserializeOwned>(run: &str, stored: &str) -> Result<T, HistoryError> {
    serde_json::from_str(stored).map_err(|error| {
        let message = format!("an entry of run {run} is damaged: {error}");
        HistoryError::new(ProblemKind::MustStartAnew, message, "start the run anew")
    })
}
