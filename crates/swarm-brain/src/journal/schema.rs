//! The format of the store.

use rusqlite::Connection;

/// Each step takes the format from the version that is its index to the next. A released step never changes.
const MIGRATIONS: [&str; 2] = [FIRST, PLANS_AND_RESULTS];

const FIRST: &str = "
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        brain TEXT NOT NULL,
        started INTEGER NOT NULL,
        status TEXT NOT NULL DEFAULT 'running',
        error TEXT,
        -- A hash of the brain's files, and how often it has changed.
        edition INTEGER,
        epoch INTEGER NOT NULL DEFAULT 0,
        seconds REAL NOT NULL DEFAULT 0,
        task TEXT NOT NULL,
        recipe TEXT NOT NULL
    ) STRICT;

    CREATE TABLE effects (
        id INTEGER PRIMARY KEY,
        run INTEGER NOT NULL,
        row INTEGER NOT NULL,
        path TEXT NOT NULL,
        digest BLOB NOT NULL,
        -- The last epoch in which a signal claimed this entry.
        epoch INTEGER NOT NULL,
        -- 0 good; 1 a failure that is tried again; 2 a failure that the run went past.
        standing INTEGER NOT NULL,
        kind TEXT NOT NULL,
        calls INTEGER NOT NULL,
        prompt_tokens INTEGER NOT NULL,
        completion_tokens INTEGER NOT NULL,
        cost REAL NOT NULL,
        seconds REAL NOT NULL,
        -- The run's own clock when this was written.
        elapsed REAL NOT NULL,
        request TEXT NOT NULL,
        -- Null while a person has not answered.
        outcome TEXT
    ) STRICT;
    CREATE INDEX effects_by_place ON effects (run, row, path, digest);
    CREATE INDEX effects_by_digest ON effects (digest, run, row, epoch);

    CREATE TABLE signals (
        run INTEGER NOT NULL,
        -- The path as bytes that sort in the order of the tree.
        position BLOB NOT NULL,
        record TEXT NOT NULL,
        -- A JSON list of ids in `effects`.
        effects TEXT NOT NULL
    ) STRICT;
    CREATE UNIQUE INDEX signals_in_order ON signals (run, position);
";

const PLANS_AND_RESULTS: &str = "
    -- Both are JSON, and are those of the last pass.
    ALTER TABLE runs ADD COLUMN plan TEXT;
    ALTER TABLE runs ADD COLUMN results TEXT;
    CREATE INDEX open_questions ON effects (run) WHERE outcome IS NULL;
";

pub(super) const VERSION: i64 = MIGRATIONS.len() as i64;

pub(super) fn version(db: &Connection) -> rusqlite::Result<i64> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

pub(super) fn migrate(db: &mut Connection, from: i64) -> rusqlite::Result<()> {
    for (step, version) in MIGRATIONS.iter().zip(1..).filter(|(_, version)| *version > from) {
        let transaction = db.transaction()?;
        transaction.execute_batch(step)?;
        transaction.pragma_update(None, "user_version", version)?;
        transaction.commit()?;
    }
    Ok(())
}
