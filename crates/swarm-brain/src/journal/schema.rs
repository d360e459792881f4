//! The format of the store.

use rusqlite::Connection;

/// Each step takes the format from the version that is its index to the next. A released step never changes.
const MIGRATIONS: [&str; 4] = [FIRST, PLANS_AND_RESULTS, CONTENTS, OUTPUTS];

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

/// It rewrites no row, so it is quick and needs next to no space. Triggers keep the counts, so these stay right when a
/// server of an earlier version, which has the file open already, copies or deletes rows.
const CONTENTS: &str = "
CREATE TABLE contents (
    id INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    -- How many columns and lists refer to it.
    uses INTEGER NOT NULL DEFAULT 0,
    -- It has one of these two. The second is a JSON list of the ids of its parts.
    bytes BLOB,
    children TEXT
) STRICT;
CREATE INDEX unused_contents ON contents (id) WHERE uses = 0;

-- A reference to a long task as a JSON string. `task` then has only its start.
ALTER TABLE runs ADD COLUMN long_task TEXT;

-- An insert into this view changes the count of what a column refers to, if it is a reference. Each insert has one
-- row, since SQLite would first copy several into a temporary table.
CREATE VIEW use_counter (value, change) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER use_counted INSTEAD OF INSERT ON use_counter WHEN new.value GLOB '@*' BEGIN
    UPDATE contents SET uses = uses + new.change WHERE id = CAST(substr(new.value, 2) AS INTEGER);
END;

CREATE TRIGGER effect_added AFTER INSERT ON effects WHEN new.request GLOB '@*' OR new.outcome GLOB '@*' BEGIN
    INSERT INTO use_counter VALUES (new.request, 1);
    INSERT INTO use_counter VALUES (new.outcome, 1);
END;
CREATE TRIGGER effect_changed AFTER UPDATE OF request, outcome ON effects BEGIN
    INSERT INTO use_counter VALUES (new.request, 1);
    INSERT INTO use_counter VALUES (new.outcome, 1);
    INSERT INTO use_counter VALUES (old.request, -1);
    INSERT INTO use_counter VALUES (old.outcome, -1);
END;
CREATE TRIGGER effect_deleted AFTER DELETE ON effects WHEN old.request GLOB '@*' OR old.outcome GLOB '@*' BEGIN
    INSERT INTO use_counter VALUES (old.request, -1);
    INSERT INTO use_counter VALUES (old.outcome, -1);
END;

CREATE TRIGGER signal_added AFTER INSERT ON signals WHEN new.record GLOB '@*' BEGIN
    INSERT INTO use_counter VALUES (new.record, 1);
END;
CREATE TRIGGER signal_changed AFTER UPDATE OF record ON signals BEGIN
    INSERT INTO use_counter VALUES (new.record, 1);
    INSERT INTO use_counter VALUES (old.record, -1);
END;
CREATE TRIGGER signal_deleted AFTER DELETE ON signals WHEN old.record GLOB '@*' BEGIN
    INSERT INTO use_counter VALUES (old.record, -1);
END;

CREATE TRIGGER run_added AFTER INSERT ON runs BEGIN
    INSERT INTO use_counter VALUES (new.long_task, 1);
    INSERT INTO use_counter VALUES (new.recipe, 1);
    INSERT INTO use_counter VALUES (new.plan, 1);
    INSERT INTO use_counter VALUES (new.results, 1);
END;
CREATE TRIGGER run_changed AFTER UPDATE OF long_task, recipe, plan, results ON runs BEGIN
    INSERT INTO use_counter VALUES (new.long_task, 1);
    INSERT INTO use_counter VALUES (new.recipe, 1);
    INSERT INTO use_counter VALUES (new.plan, 1);
    INSERT INTO use_counter VALUES (new.results, 1);
    INSERT INTO use_counter VALUES (old.long_task, -1);
    INSERT INTO use_counter VALUES (old.recipe, -1);
    INSERT INTO use_counter VALUES (old.plan, -1);
    INSERT INTO use_counter VALUES (old.results, -1);
END;
CREATE TRIGGER run_deleted AFTER DELETE ON runs BEGIN
    INSERT INTO use_counter VALUES (old.long_task, -1);
    INSERT INTO use_counter VALUES (old.recipe, -1);
    INSERT INTO use_counter VALUES (old.plan, -1);
    INSERT INTO use_counter VALUES (old.results, -1);
END;
";

const OUTPUTS: &str = "
CREATE TABLE outputs (
    run INTEGER PRIMARY KEY,
    -- It is empty for a batch that writes no file.
    path TEXT NOT NULL,
    -- JSON: the names of the input's columns, and what each column of the output holds.
    columns TEXT NOT NULL,
    headings TEXT,
    is_updated INTEGER NOT NULL DEFAULT 0,
    is_written INTEGER NOT NULL DEFAULT 0,
    -- The entries up to this id, and these seconds, belong to earlier updates.
    since INTEGER NOT NULL DEFAULT 0,
    seconds_before REAL NOT NULL DEFAULT 0,
    -- The highest number of any run at the time of the latest update. Only that update's output has one.
    newest_run INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX outputs_by_path ON outputs (path);

CREATE TABLE output_rows (
    run INTEGER NOT NULL,
    row INTEGER NOT NULL,
    -- The row's entries up to this id belong to its earlier tasks.
    since INTEGER NOT NULL DEFAULT 0,
    is_settled INTEGER NOT NULL DEFAULT 0,
    edition INTEGER,
    input TEXT NOT NULL,
    record TEXT,
    earlier TEXT
) STRICT;
CREATE UNIQUE INDEX output_rows_in_order ON output_rows (run, row);

CREATE TRIGGER output_row_added AFTER INSERT ON output_rows
WHEN new.input GLOB '@*' OR new.record GLOB '@*' OR new.earlier GLOB '@*' BEGIN
    INSERT INTO use_counter VALUES (new.input, 1);
    INSERT INTO use_counter VALUES (new.record, 1);
    INSERT INTO use_counter VALUES (new.earlier, 1);
END;
CREATE TRIGGER output_row_changed AFTER UPDATE OF input, record, earlier ON output_rows
WHEN new.input GLOB '@*' OR new.record GLOB '@*' OR new.earlier GLOB '@*'
    OR old.input GLOB '@*' OR old.record GLOB '@*' OR old.earlier GLOB '@*' BEGIN
    INSERT INTO use_counter VALUES (new.input, 1);
    INSERT INTO use_counter VALUES (new.record, 1);
    INSERT INTO use_counter VALUES (new.earlier, 1);
    INSERT INTO use_counter VALUES (old.input, -1);
    INSERT INTO use_counter VALUES (old.record, -1);
    INSERT INTO use_counter VALUES (old.earlier, -1);
END;
CREATE TRIGGER output_row_deleted AFTER DELETE ON output_rows
WHEN old.input GLOB '@*' OR old.record GLOB '@*' OR old.earlier GLOB '@*' BEGIN
    INSERT INTO use_counter VALUES (old.input, -1);
    INSERT INTO use_counter VALUES (old.record, -1);
    INSERT INTO use_counter VALUES (old.earlier, -1);
END;

-- A run of one task has no kind here, nor does any that an earlier version began.
ALTER TABLE runs ADD COLUMN kind TEXT;
ALTER TABLE runs ADD COLUMN rows INTEGER;
ALTER TABLE runs ADD COLUMN upload TEXT;
-- Both are JSON, and never a reference.
ALTER TABLE runs ADD COLUMN ending TEXT;
ALTER TABLE runs ADD COLUMN report TEXT;
CREATE INDEX rulings ON effects (run) WHERE kind IN ('question', 'lesson');

CREATE TABLE listed_rows (
    run INTEGER NOT NULL,
    row INTEGER NOT NULL,
    state TEXT NOT NULL,
    confidence REAL,
    task TEXT NOT NULL,
    result TEXT NOT NULL,
    note TEXT NOT NULL,
    cells TEXT NOT NULL,
    -- Whether a ruling has been given or undone since a pass last ended the row.
    is_due INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX listed_rows_in_order ON listed_rows (run, row);
CREATE INDEX due_rows ON listed_rows (run, row) WHERE is_due;

CREATE TRIGGER output_of_run_deleted AFTER DELETE ON runs BEGIN
    DELETE FROM listed_rows WHERE run = old.number;
    DELETE FROM output_rows WHERE run = old.number;
    DELETE FROM outputs WHERE run = old.number;
END;
";

pub(super) const VERSION: i64 = MIGRATIONS.len() as i64;

pub(super) fn version(db: &Connection) -> rusqlite::Result<i64> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

pub(super) fn migrate(db: &mut Connection, from: i64) -> rusqlite::Result<()> {
    for (step, version) in MIGRATIONS.iter().zip(1..).filter(|(_, version)| *version > from) {
        // One that began by reading would fail at once if another process had written meanwhile.
        let transaction = db.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        transaction.execute_batch(step)?;
        transaction.pragma_update(None, "user_version", version)?;
        transaction.commit()?;
    }
    Ok(())
}
