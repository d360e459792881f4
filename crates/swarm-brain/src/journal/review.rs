//! Open questions with all that a person needs to judge them by, and rulings that are taken back.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::facts::{KIND, OF_RULINGS};
use super::listing::mark_as_due;
use super::questions::{answer_one, question_id};
use super::store::in_transaction;
use super::{Digest, Durability, EntryId, History, HistoryError, contents};
use crate::signal_path::row_of;
use crate::stable::to_json;
use crate::{FieldDetail, ProblemKind, Question, Ruling};

/// What a question is about.
// It is stored beside the question's own fields, so fields may be added, and never changed.
#[doc(hidden)]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Matter {
    /// The layer's task. An earlier release did not keep it.
    pub task: Option<String>,
    /// When it was first asked, in seconds since 1970.
    pub asked: Option<u64>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, FieldDetail>,
    /// Some of its choices, the likeliest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub likeliest: Vec<String>,
}

#[doc(hidden)]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AskedQuestion {
    #[serde(flatten)]
    pub question: Question,
    #[serde(flatten)]
    pub matter: Matter,
}

/// A run in which questions are open.
#[doc(hidden)]
#[derive(Debug, Clone)]
pub struct WaitingRun {
    pub id: String,
    pub brain: String,
    /// Only its start, if it is long.
    pub task: String,
    pub kind: String,
    pub questions: u32,
}

/// A ruling that stands, and whose question is `entry`.
pub(crate) struct GivenRuling {
    run: i64,
    pub entry: EntryId,
    pub path: String,
}

const RUN: &str = "(SELECT number FROM runs WHERE id = ?1)";

/// Its first three columns are an entry's path, hash and request.
fn asked_question(db: &Connection, row: &rusqlite::Row<'_>) -> rusqlite::Result<AskedQuestion> {
    let mut asked: AskedQuestion = contents::read_json(db, row, 2)?;
    asked.question.id = question_id(row.get_ref(0)?.as_str()?, &row.get::<_, Digest>(1)?);
    Ok(asked)
}

/// The entries of the questions with this path or id that are open or whose rulings stand, and whether each is open.
fn entries_at(db: &Connection, run: &str, place: &str) -> rusqlite::Result<Vec<(EntryId, bool)>> {
    let select = format!(
        "SELECT id, path, digest, outcome IS NULL FROM effects INDEXED BY rulings
         WHERE run = {RUN} AND {OF_RULINGS} AND kind = 'question' AND (outcome IS NULL OR standing = 0)"
    );
    let mut select = db.prepare_cached(&select)?;
    let mut questions = select.query([run])?;
    let mut entries = Vec::new();
    while let Some(question) = questions.next()? {
        let path = question.get_ref(1)?.as_str()?;
        if path == place || place.starts_with('q') && question_id(path, &question.get(2)?) == place {
            entries.push((question.get(0)?, question.get(3)?));
        }
    }
    Ok(entries)
}

fn wrong_ruling(message: &str, hint: &str) -> HistoryError {
    HistoryError::new(ProblemKind::WrongRuling, message, hint)
}

#[doc(hidden)]
impl History {
    /// The newest first, or `only` the one with this id.
    pub fn waiting_runs(&self, only: Option<&str>, most: usize) -> Result<Vec<WaitingRun>, HistoryError> {
        let select = format!(
            "SELECT id, brain, task, {KIND}, questions FROM runs JOIN (SELECT run, count(*) AS questions FROM effects
                 INDEXED BY open_questions WHERE outcome IS NULL GROUP BY run) ON run = number
             WHERE ?1 IS NULL OR id = ?1 ORDER BY number DESC LIMIT ?2"
        );
        let run = |row: &rusqlite::Row<'_>| {
            row.try_into().map(|(id, brain, task, kind, questions)| WaitingRun { id, brain, task, kind, questions })
        };
        self.store.blocking(|db| db.prepare_cached(&select)?.query_map(params![only, most as u32], run)?.collect())
    }

    /// The first of a run's open questions, in the order of its rows, or those of one row.
    pub fn open_questions(&self, run: &str, row: Option<u32>, most: usize) -> Result<Vec<AskedQuestion>, HistoryError> {
        let select = format!(
            "SELECT path, digest, request FROM effects INDEXED BY open_questions
             WHERE run = {RUN} AND outcome IS NULL AND (?2 IS NULL OR row = ?2) ORDER BY row, length(path), path LIMIT ?3"
        );
        let values = params![run, row, i64::try_from(most).unwrap_or(-1)];
        self.store
            .blocking(|db| db.prepare_cached(&select)?.query_map(values, |row| asked_question(db, row))?.collect())
    }

    /// The questions with this path or id, each with the ruling that it has.
    pub fn questions_at(&self, run: &str, place: &str) -> Result<Vec<(Question, Option<Ruling>)>, HistoryError> {
        self.store.blocking(|db| {
            let mut select = db.prepare_cached("SELECT path, digest, request, outcome FROM effects WHERE id = ?")?;
            let whole =
                |row: &rusqlite::Row<'_>| Ok((asked_question(db, row)?.question, contents::read_json(db, row, 3)?));
            entries_at(db, run, place)?.into_iter().map(|(entry, _)| select.query_row([entry], whole)).collect()
        })
    }

    /// Stores all of these rulings, or none if one of their questions is no longer open.
    pub fn rule(&self, run: &str, rulings: &[(Question, Ruling)]) -> Result<(), HistoryError> {
        rulings.iter().try_for_each(|(question, ruling)| question.check(ruling)).map_err(HistoryError)?;
        let answer_all = |db: &Connection| {
            let number = db.query_row(&format!("SELECT coalesce({RUN}, 0)"), [run], |row| row.get(0))?;
            for (question, ruling) in rulings {
                if answer_one(db, number, question, &contents::store(db, &to_json(ruling))?)? == 0 {
                    return Err(rusqlite::Error::QueryReturnedNoRows);
                }
            }
            Ok(())
        };
        let stored = self.store.blocking(|db| in_transaction(db, Durability::PowerLoss, answer_all).optional())?;
        stored.ok_or_else(|| wrong_ruling("someone else has just ruled on this", "look again at what is waiting"))
    }

    /// The ruling on the question with this id, if nothing that follows from it has reached the world.
    pub(crate) fn ruling_to_undo(&self, run: &str, question: &str) -> Result<GivenRuling, HistoryError> {
        let find = |db: &mut Connection| {
            let ruled = entries_at(db, run, question)?.into_iter().rfind(|(_, is_open)| !is_open);
            let Some((entry, _)) = ruled else { return Ok(None) };
            // A reducer takes in what came of the ruling, and lies beside its path.
            let select = "SELECT run, path, EXISTS (SELECT 1 FROM effects AS later INDEXED BY effects_by_place
                              WHERE later.run = asked.run AND later.row = asked.row AND later.id > asked.id
                              AND later.kind IN ('intent', 'publication', 'tool')
                              AND (later.path || '.' GLOB asked.path || '.*' OR later.path GLOB '*.r*'))
                          FROM effects AS asked WHERE id = ?";
            let (run, path, has_acted): (_, _, bool) = db.query_row(select, [entry], |row| row.try_into())?;
            Ok(Some((GivenRuling { run, entry, path }, has_acted)))
        };
        match self.store.blocking(find)? {
            Some((ruling, false)) => Ok(ruling),
            Some(_) => Err(wrong_ruling(
                "the ruling cannot be undone, since its result has been published or has reached a tool",
                "correct it where it has gone",
            )),
            None => Err(wrong_ruling("there is no such ruling to undo", "look again at what is waiting")),
        }
    }

    /// Opens the question again as a new entry, so that its next ruling makes a lesson of its own.
    pub(crate) fn undo(&self, GivenRuling { run, entry, path }: &GivenRuling) -> Result<(), HistoryError> {
        let row = row_of(path);
        let reopen = |db: &Connection| {
            let copy =
                "INSERT INTO effects SELECT NULL, run, row, path, digest, epoch, 0, kind, 0, 0, 0, 0, 0, elapsed,
                        request, NULL FROM effects WHERE id = ? AND standing = 0";
            db.execute(copy, [entry])?;
            let void = "UPDATE effects INDEXED BY effects_by_place SET standing = 1
                        WHERE run = ? AND row = ? AND path = ? AND (id = ? OR kind = 'lesson')";
            db.execute(void, params![run, row, path, entry])?;
            db.execute("UPDATE output_rows SET is_settled = 0 WHERE run = ? AND row = ?", params![run, row])?;
            mark_as_due(db, *run, row)
        };
        self.store.blocking(|db| in_transaction(db, Durability::PowerLoss, reopen))
    }

    /// The outcomes of one row's entries of this kind, with their requests.
    pub(crate) fn entries_of_kind(
        &self,
        run: &str,
        row: u32,
        kind: &str,
        most: usize,
    ) -> Result<Vec<(serde_json::Value, serde_json::Value)>, HistoryError> {
        let select = format!(
            "SELECT request, outcome FROM effects INDEXED BY effects_by_place
             WHERE run = {RUN} AND row = ?2 AND kind = ?3 AND standing = 0 ORDER BY id LIMIT ?4"
        );
        self.store.blocking(|db| {
            let entry =
                |row: &rusqlite::Row<'_>| Ok((contents::read_json(db, row, 0)?, contents::read_json(db, row, 1)?));
            db.prepare_cached(&select)?.query_map(params![run, row, kind, most as u32], entry)?.collect()
        })
    }
}
