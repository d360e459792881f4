//! The index of one body of knowledge, in SQLite.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Result, TransactionBehavior, params};

use swarm_learn::Example;

use super::taught::{self, Listed};
use super::vocabulary::Vocabulary;
use super::words::spaced_terms;
use crate::world::Piece;

/// Raised when the tables, the passages or the terms change. The files are then read again, and the vectors are kept.
const VERSION: i64 = 3;
/// BM25's limit for one term, however often a passage has it.
pub(super) const MOST_PROMINENCE: f64 = 2.2;

const SCHEMA: &str = "
DROP TABLE IF EXISTS terms;
DROP TABLE IF EXISTS vocabulary;
DROP TABLE IF EXISTS words;
DROP TABLE IF EXISTS passages;
DROP TABLE IF EXISTS files;
    -- `stamp` is the size and the time of change. `trouble` says what was left out.
    CREATE TABLE files (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, trouble TEXT) STRICT;
    CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    file INTEGER NOT NULL,
    hash BLOB NOT NULL,
    page INTEGER,
    sheet TEXT,
    -- An example's row in its table. Below 0, it is a line of the taught examples.
    row INTEGER,
    result TEXT,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX passages_by_file ON passages (file, hash);
CREATE VIRTUAL TABLE words USING fts5 (spaced_terms, tokenize = 'ascii');
CREATE VIRTUAL TABLE terms USING fts5vocab (words, row);
-- All of `terms` in one row, which is quick to read. It is missing after a change.
CREATE TABLE vocabulary (passages INTEGER NOT NULL, lines TEXT NOT NULL) STRICT;
    -- By the hash of the text, so that an edit to a file costs only its changed passages.
    CREATE TABLE IF NOT EXISTS vectors (hash BLOB PRIMARY KEY, vector BLOB NOT NULL) STRICT;
";

const LIST_TERMS: &str = "
SELECT (SELECT count(*) FROM passages), coalesce(group_concat(term || ' ' || doc || char(10), '' ORDER BY term), '')
FROM terms";
const HASH_BYTES: usize = 16;

/// A piece that is ready for the index, which fills in its source.
pub(crate) struct Passage {
    piece: Piece,
    spaced_terms: String,
}

impl From<Piece> for Passage {
    fn from(piece: Piece) -> Self {
        Self { spaced_terms: spaced_terms(&piece.text), piece }
    }
}

/// A passage's id and its vector.
type Embedded = (i64, Vec<f32>);

fn vector_in(blob: &[u8]) -> Vec<f32> {
    blob.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect()
}

/// A file that has been read.
pub(crate) struct Scanned {
    pub name: String,
    pub stamp: String,
    pub passages: Vec<Passage>,
    pub trouble: Option<String>,
}

impl Scanned {
    pub fn is_passed_over(&self) -> bool {
        self.trouble.is_some() && self.passages.is_empty()
    }
}

pub(super) struct Index {
    db: Connection,
    /// With the `data_version` that they were read at.
    vectors: Option<(i64, Vec<Embedded>)>,
    vocabulary: Option<(i64, Arc<Vocabulary>)>,
    left_out: Option<LeftOut>,
}

struct LeftOut {
    data_version: i64,
    lessons: Option<u32>,
    passages: Arc<HashSet<i64>>,
}

impl Index {
    pub fn open(path: &Path) -> Result<Self> {
        let mut db = Connection::open(path)?;
        db.busy_timeout(Duration::from_secs(120))?;
        db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")?;
        let version = |db: &Connection| db.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0));
        if version(&db)? != VERSION {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if version(&transaction)? != VERSION {
                transaction.execute_batch(SCHEMA)?;
                transaction.pragma_update(None, "user_version", VERSION)?;
            }
            transaction.commit()?;
        }
        Ok(Self { db, vectors: None, vocabulary: None, left_out: None })
    }

    /// Lets `read` see one state of the index, whatever other processes write meanwhile.
    pub fn reading<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.db.execute_batch("BEGIN; SELECT 1 FROM files LIMIT 0")?;
        let result = read(self);
        self.db.execute_batch("COMMIT").and(result)
    }

    pub fn stamps(&self) -> Result<HashMap<String, String>> {
        self.db.prepare("SELECT name, stamp FROM files")?.query_map([], |row| row.try_into())?.collect()
    }

    /// Forgets the files named `gone`, and puts `scanned` in the place of their earlier versions.
    pub fn update(&mut self, gone: &[String], scanned: &[Scanned]) -> Result<()> {
        self.vectors = None;
        self.vocabulary = None;
        self.left_out = None;
        let db = self.db.transaction()?;
        db.execute("DELETE FROM vocabulary", [])?;
        for name in gone.iter().chain(scanned.iter().map(|file| &file.name)) {
            let known = db
                .prepare_cached("DELETE FROM files WHERE name = ? RETURNING id")?
                .query_map([name], |row| row.get(0))?
                .collect::<Result<Vec<i64>>>()?;
            for file in known {
                db.prepare_cached("DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE file = ?)")?
                    .execute([file])?;
                db.prepare_cached("DELETE FROM passages WHERE file = ?")?.execute([file])?;
            }
        }
        for Scanned { name, stamp, passages, trouble } in scanned {
            let file =
                db.prepare_cached("INSERT INTO files VALUES (NULL, ?, ?, ?)")?.insert(params![name, stamp, trouble])?;
            for Passage { piece: Piece { text, result, page, sheet, row, is_taught, .. }, spaced_terms } in passages {
                let row = row.map(|row| if *is_taught { -i64::from(row) } else { row.into() });
                let hash = &blake3::hash(text.as_bytes()).as_bytes()[..HASH_BYTES].to_owned();
                let id = db
                    .prepare_cached("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)")?
                    .insert(params![file, hash, page, sheet, row, result, text])?;
                db.prepare_cached("INSERT INTO words (rowid, spaced_terms) VALUES (?, ?)")?
                    .execute(params![id, spaced_terms])?;
            }
        }
        db.commit()
    }

    pub fn drop_unused_vectors(&self) -> Result<()> {
        self.db.execute("DELETE FROM vectors WHERE hash NOT IN (SELECT hash FROM passages)", []).map(drop)
    }

    /// One passage for each text that has no vector yet.
    pub fn unembedded(&self) -> Result<Vec<i64>> {
        let select =
            "SELECT min(id) FROM passages WHERE hash NOT IN (SELECT hash FROM vectors) GROUP BY hash ORDER BY 1";
        self.db.prepare(select)?.query_map([], |row| row.get(0))?.collect()
    }

    pub fn store_vectors(&mut self, passages: &[i64], vectors: &[Vec<f32>]) -> Result<()> {
        self.vectors = None;
        let db = self.db.transaction()?;
        for (passage, vector) in passages.iter().zip(vectors) {
            let bytes: Vec<u8> = vector.iter().flat_map(|value| value.to_le_bytes()).collect();
            db.prepare_cached("INSERT OR REPLACE INTO vectors SELECT hash, ? FROM passages WHERE id = ?")?
                .execute(params![bytes, passage])?;
        }
        db.commit()
    }

    pub fn passage_count(&self) -> Result<usize> {
        self.db.query_row("SELECT count(*) FROM passages", [], |row| row.get::<_, i64>(0)).map(|count| count as usize)
    }

    /// How many files have given nothing but trouble.
    pub fn passed_over_count(&self) -> Result<usize> {
        let count = "SELECT count(*) FROM files
                 WHERE trouble IS NOT NULL AND NOT EXISTS (SELECT 1 FROM passages WHERE file = files.id)";
        self.db.query_row(count, [], |row| row.get::<_, i64>(0)).map(|count| count as usize)
    }

    /// What was left out of each file.
    pub fn troubles(&self) -> Result<Vec<String>> {
        let mut troubles = self.db.prepare("SELECT trouble FROM files WHERE trouble IS NOT NULL ORDER BY name")?;
        troubles.query_map([], |row| row.get(0))?.collect()
    }

    /// Each passage's vector. They stay in memory until the index changes.
    pub fn vectors(&mut self) -> Result<&[Embedded]> {
        let version = self.db.pragma_query_value(None, "data_version", |row| row.get(0))?;
        if self.vectors.as_ref().is_none_or(|(read_at, _)| *read_at != version) {
            let mut select =
                self.db.prepare("SELECT id, vector FROM passages JOIN vectors USING (hash) ORDER BY id")?;
            let vectors = select.query_map([], |row| Ok((row.get(0)?, vector_in(row.get_ref(1)?.as_blob()?))));
            self.vectors = Some((version, vectors?.collect::<Result<_>>()?));
        }
        Ok(self.vectors.as_ref().map_or(&[], |(_, vectors)| vectors))
    }

    /// Saves each later search from listing the terms again.
    pub fn store_vocabulary(&self) -> Result<()> {
        if !self.db.prepare_cached("SELECT 1 FROM vocabulary")?.exists([])? {
            self.db.execute(&format!("INSERT INTO vocabulary {LIST_TERMS}"), [])?;
        }
        Ok(())
    }

    /// It stays in memory until the index changes.
    pub fn vocabulary(&mut self) -> Result<Arc<Vocabulary>> {
        let version = self.db.pragma_query_value(None, "data_version", |row| row.get(0))?;
        if let Some((_, vocabulary)) = self.vocabulary.as_ref().filter(|(read_at, _)| *read_at == version) {
            return Ok(vocabulary.clone());
        }
        let read = |select: &str| self.db.query_row(select, [], |row| <(u32, String)>::try_from(row));
        let stored = read("SELECT passages, lines FROM vocabulary").optional()?;
        let (passages, lines) = stored.map_or_else(|| read(LIST_TERMS), Ok)?;
        Ok(self.vocabulary.insert((version, Arc::new(Vocabulary::new(lines, passages as usize)))).1.clone())
    }

    /// The passages that have a term, each with the part of BM25 that tells how much it stands out there.
    pub fn prominence(&self, term: &str, all_passages: usize) -> Result<Vec<(i64, f64)>> {
        let mut select = self.db.prepare_cached("SELECT rowid, -bm25(words) FROM words WHERE words MATCH ?")?;
        // A term holds only letters and digits, so nothing in a query is an operator.
        let mut matches: Vec<(i64, f64)> =
            select.query_map([format!("\"{term}\"")], |row| row.try_into())?.collect::<Result<_>>()?;
        // SQLite has multiplied each by the term's rarity, in this way.
        let count = matches.len() as f64;
        let rarity = ((all_passages as f64 - count + 0.5) / (count + 0.5)).ln();
        matches.iter_mut().for_each(|(_, score)| *score /= if rarity > 0.0 { rarity } else { 1e-6 });
        Ok(matches)
    }

    pub fn piece(&self, passage: i64) -> Result<Piece> {
        let select =
            "SELECT name, text, result, page, sheet FROM passages JOIN files ON files.id = file WHERE passages.id = ?";
        let (source, text, result, page, sheet): (_, String, Option<String>, _, _) =
            self.db.prepare_cached(select)?.query_row([passage], |row| row.try_into())?;
        Ok(Piece { source, task: result.as_ref().map(|_| text.clone()), text, result, page, sheet, ..Piece::default() })
    }

    /// The first examples that count, the last of them first.
    pub fn first(&mut self, count: usize, lessons: Option<u32>) -> Result<Vec<Piece>> {
        let left_out = self.left_out(lessons)?;
        let select =
            "SELECT passages.id FROM passages JOIN files ON files.id = file ORDER BY name, passages.id LIMIT ?";
        let most = (count + left_out.len()) as i64;
        let mut passages: Vec<i64> =
            self.db.prepare_cached(select)?.query_map([most], |row| row.get(0))?.collect::<Result<_>>()?;
        passages.retain(|passage| !left_out.contains(passage));
        passages.into_iter().take(count).rev().map(|passage| self.piece(passage)).collect()
    }

    /// The different results of the examples, in order.
    pub fn results(&self, most: usize) -> Result<Vec<String>> {
        let select = "SELECT DISTINCT result FROM passages WHERE result NOT NULL ORDER BY result LIMIT ?";
        self.db.prepare_cached(select)?.query_map([most as i64], |row| row.get(0))?.collect()
    }

    /// The examples that do not count for a run that knows so many lines of the taught ones, or all.
    pub fn left_out(&mut self, lessons: Option<u32>) -> Result<Arc<HashSet<i64>>> {
        let data_version = self.db.pragma_query_value(None, "data_version", |row| row.get(0))?;
        let is_current = |known: &&LeftOut| known.data_version == data_version && known.lessons == lessons;
        if let Some(known) = self.left_out.as_ref().filter(is_current) {
            return Ok(known.passages.clone());
        }
        let select = "SELECT id, text, iif(row < 0, -row, NULL) FROM passages
                      WHERE EXISTS (SELECT 1 FROM passages WHERE row < 0) ORDER BY id";
        let listed =
            |row: &rusqlite::Row<'_>| Ok(Listed { passage: row.get(0)?, task: row.get(1)?, line: row.get(2)? });
        let examples = self.db.prepare_cached(select)?.query_map([], listed)?.collect::<Result<_>>()?;
        let passages = Arc::new(taught::left_out(examples, lessons));
        Ok(self.left_out.insert(LeftOut { data_version, lessons, passages }).passages.clone())
    }

    /// Those that count, in the order of their files and rows.
    pub fn examples(&mut self, lessons: Option<u32>) -> Result<Vec<Example>> {
        let left_out = self.left_out(lessons)?;
        let select = "
SELECT iif(row < 0, 'taught line ', 'row ') || abs(row) || iif((SELECT count(*) FROM files) > 1, ' of ' || name, ''),
    text, result, coalesce(vector, x''), passages.id
FROM passages JOIN files ON files.id = file LEFT JOIN vectors USING (hash) ORDER BY name, passages.id";
        let example = |row: &rusqlite::Row<'_>| {
            let vector = vector_in(row.get_ref(3)?.as_blob()?);
            let example = Example { place: row.get(0)?, task: row.get(1)?, result: row.get(2)?, vector };
            Ok((!left_out.contains(&row.get(4)?)).then_some(example))
        };
        self.db.prepare(select)?.query_map([], example)?.filter_map(Result::transpose).collect()
    }
}
