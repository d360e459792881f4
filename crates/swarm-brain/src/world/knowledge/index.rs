//! The index of one body of knowledge, in SQLite.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, Result, params};

use crate::world::Piece;

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    -- `stamp` is the size and the time of change. `trouble` says what was left out.
    CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, trouble TEXT) STRICT;
    CREATE TABLE IF NOT EXISTS passages (
        id INTEGER PRIMARY KEY, file INTEGER NOT NULL, hash BLOB NOT NULL, result TEXT, text TEXT NOT NULL
    ) STRICT;
    CREATE INDEX IF NOT EXISTS passages_by_file ON passages (file, hash);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
        text, content = passages, content_rowid = id, tokenize = 'porter unicode61 remove_diacritics 2'
    );
    -- By the hash of the text, so that an edit to a file costs only its changed passages.
    CREATE TABLE IF NOT EXISTS vectors (hash BLOB PRIMARY KEY, vector BLOB NOT NULL) STRICT;
";

const HASH_BYTES: usize = 16;

/// A text, with its label if it is an example.
pub(super) type Passage = (String, Option<String>);

/// A passage's id and its vector.
type Embedded = (i64, Vec<f32>);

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
}

impl Index {
    pub fn open(path: &Path) -> Result<Self> {
        let db = Connection::open(path)?;
        db.busy_timeout(Duration::from_secs(120))?;
        db.execute_batch(SCHEMA)?;
        Ok(Self { db, vectors: None })
    }

    pub fn stamps(&self) -> Result<HashMap<String, String>> {
        self.db.prepare("SELECT name, stamp FROM files")?.query_map([], |row| row.try_into())?.collect()
    }

    /// Forgets the files named `gone`, and puts `scanned` in the place of their earlier versions.
    pub fn update(&mut self, gone: &[String], scanned: &[Scanned]) -> Result<()> {
        self.vectors = None;
        let db = self.db.transaction()?;
        for name in gone.iter().chain(scanned.iter().map(|file| &file.name)) {
            let known = db
                .prepare_cached("DELETE FROM files WHERE name = ? RETURNING id")?
                .query_map([name], |row| row.get(0))?
                .collect::<Result<Vec<i64>>>()?;
            for file in known {
                db.prepare_cached(
                    "INSERT INTO words (words, rowid, text) SELECT 'delete', id, text FROM passages WHERE file = ?",
                )?
                .execute([file])?;
                db.prepare_cached("DELETE FROM passages WHERE file = ?")?.execute([file])?;
            }
        }
        for Scanned { name, stamp, passages, trouble } in scanned {
            let file =
                db.prepare_cached("INSERT INTO files VALUES (NULL, ?, ?, ?)")?.insert(params![name, stamp, trouble])?;
            for (text, result) in passages {
                let hash = &blake3::hash(text.as_bytes()).as_bytes()[..HASH_BYTES].to_owned();
                let id = db
                    .prepare_cached("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)")?
                    .insert(params![file, hash, result, text])?;
                db.prepare_cached("INSERT INTO words (rowid, text) VALUES (?, ?)")?.execute(params![id, text])?;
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
            let vectors = select.query_map([], |row| {
                let values = row.get_ref(1)?.as_blob()?.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes));
                Ok((row.get(0)?, values.collect()))
            });
            self.vectors = Some((version, vectors?.collect::<Result<_>>()?));
        }
        Ok(self.vectors.as_ref().map_or(&[], |(_, vectors)| vectors))
    }

    /// How many passages match, counted up to `most`.
    pub fn count(&self, expression: &str, most: u32) -> Result<u32> {
        let count = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)";
        self.db.prepare_cached(count)?.query_row(params![expression, most], |row| row.get(0))
    }

    /// The best matches, with their BM25 scores.
    pub fn matches(&self, expression: &str, most: usize) -> Result<Vec<(i64, f64)>> {
        let select =
            "SELECT rowid, -bm25(words) AS score FROM words WHERE words MATCH ? ORDER BY score DESC, rowid LIMIT ?";
        self.db.prepare_cached(select)?.query_map(params![expression, most as i64], |row| row.try_into())?.collect()
    }

    pub fn piece(&self, passage: i64) -> Result<Piece> {
        let select = "SELECT name, text, result FROM passages JOIN files ON files.id = file WHERE passages.id = ?";
        let (source, text, result): (String, String, Option<String>) =
            self.db.prepare_cached(select)?.query_row([passage], |row| row.try_into())?;
        Ok(Piece { source, task: result.as_ref().map(|_| text.clone()), text, result })
    }
}
