//! Deletes a run in small steps, so that it works on a disk that is nearly full, and gives the space back.

use std::time::Duration;

use rusqlite::{Connection, params};

use super::lock::RunLock;
use super::store::{Durability, PATIENCE, in_transaction, lacks_space};
use super::{History, HistoryError, PastRun, contents};

/// The status of a run that has lost some of its entries. Resuming it could repeat its actions.
pub(super) const DELETING: &str = "deleting";

/// A step's changes pass through the log, which needs that much free space.
const LARGEST_STEP: usize = 2 << 20;
/// However short a row is, deleting it may change a page of an index.
const PAGE: usize = 4096;
/// Rewriting a file holds up all other writers, so one with more than this left in it keeps its size.
const LARGEST_REWRITE: i64 = 256 << 20;
const WAIT_FOR_READERS: Duration = Duration::from_secs(2);

const TABLES: [(&str, &str); 4] = [
    ("listed_rows", "octet_length(task) + octet_length(result) + octet_length(note) + octet_length(cells)"),
    ("output_rows", "octet_length(input) + coalesce(octet_length(record), 0) + coalesce(octet_length(earlier), 0)"),
    ("signals", "octet_length(record) + octet_length(effects)"),
    ("effects", "octet_length(request) + coalesce(octet_length(outcome), 0)"),
];

impl History {
    /// Deletes a run with its uploads and its entries in the cache, leaving no text in the file that only it used. If
    /// that is cut short, the run has the status `deleting`, and can only be deleted again.
    ///
    /// # Errors
    /// If another process owns the run, or the history cannot be written.
    pub fn delete(&self, run: &PastRun) -> Result<(), HistoryError> {
        let _owner = RunLock::take(&self.folder, &run.id)?;
        self.store.blocking(|db| {
            db.pragma_update(None, "secure_delete", true)?;
            // Earlier writes may have left a long log, whose space is needed now.
            drop(empty_log(db));
            let update = "UPDATE runs SET status = ?, recipe = 'null', long_task = NULL, plan = NULL, results = NULL,
                          ending = NULL, report = NULL WHERE number = ?";
            db.execute(update, params![DELETING, run.number])
        })?;
        if let Some(folder) = self.facts(run)?.upload.map(|upload| self.folder_of_upload(&upload))
            && folder.exists()
        {
            std::fs::remove_dir_all(&folder).map_err(|error| super::lock::unwritable(&folder, &error))?;
        }
        let mut step = LARGEST_STEP;
        for (table, size) in TABLES {
            let delete = |db: &Connection, step| delete_rows(db, table, size, run.number, step);
            while self.store.blocking(|db| delete_what_fits(db, &mut step, delete))? > 0 {}
        }
        // A piece of a text has its own page, and one in each of two indexes.
        let delete = |db: &Connection, step: usize| contents::delete_unused(db, (step / PAGE / 3).max(1));
        while self.store.blocking(|db| delete_what_fits(db, &mut step, delete))? > 0 {}
        self.store.blocking(|db| {
            db.execute("DELETE FROM runs WHERE number = ?", [run.number])?;
            release_free_pages(db, step)?;
            // The run is gone either way, and later runs reuse the space that stays in the file.
            drop(make_shrinkable(db));
            drop(empty_log(db));
            Ok(())
        })
    }
}

/// Takes one step, and a smaller one if the disk has no room for that. Gives the number of rows that are gone.
fn delete_what_fits(
    db: &mut Connection,
    step: &mut usize,
    delete: impl Fn(&Connection, usize) -> rusqlite::Result<usize>,
) -> rusqlite::Result<usize> {
    loop {
        let deleted = in_transaction(db, Durability::Crash, |db| {
            let count = delete(db, *step)?;
            release_free_pages(db, *step).map(|()| count)
        });
        // Once the log has been copied to the file, the next step writes over it.
        drop(db.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(())));
        match deleted {
            Err(error) if lacks_space(&error) && *step > PAGE => *step /= 4,
            deleted => return deleted,
        }
    }
}

/// The latest rows go first. They are at the file's end, where no other page has to move into their place.
fn delete_rows(db: &Connection, table: &str, size: &str, run: i64, step: usize) -> rusqlite::Result<usize> {
    let order = match table {
        "effects" => "row DESC, path DESC",
        "signals" => "position DESC",
        _ => "row DESC",
    };
    let select = format!("SELECT rowid, {size} FROM {table} WHERE run = ? ORDER BY {order} LIMIT ?");
    let most = (step / PAGE).max(1) as i64;
    let rows: Vec<(i64, u32)> =
        db.prepare_cached(&select)?.query_map([run, most], |row| row.try_into())?.collect::<Result<_, _>>()?;
    let mut delete = db.prepare_cached(&format!("DELETE FROM {table} WHERE rowid = ?"))?;
    let mut count = 0;
    let mut bytes = 0;
    for (id, size) in rows {
        count += delete.execute([id])?;
        bytes += size as usize + PAGE;
        if bytes >= step {
            break;
        }
    }
    Ok(count)
}

fn release_free_pages(db: &Connection, step: usize) -> rusqlite::Result<()> {
    // A row that is larger than a step frees more pages than a step has.
    let most = if step < LARGEST_STEP { step / PAGE + 1 } else { 0 };
    let mut vacuum = db.prepare(&format!("PRAGMA incremental_vacuum({most})"))?;
    // It frees one page for each row that is asked for.
    vacuum.query_map([], |_| Ok(()))?.collect()
}

/// A history from the first release cannot shrink until it has been rewritten once. That needs free space for what
/// is left in it, and changes nothing if there is not enough.
fn make_shrinkable(db: &Connection) -> rusqlite::Result<()> {
    let setting = |name: &str| db.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    let free = setting("freelist_count")?;
    let used = setting("page_count")? - free;
    if setting("auto_vacuum")? == 0 && free * 4 >= used && used * setting("page_size")? <= LARGEST_REWRITE {
        db.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")?;
    }
    Ok(())
}

fn empty_log(db: &Connection) -> rusqlite::Result<()> {
    db.busy_timeout(WAIT_FOR_READERS)?;
    let emptied = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
    db.busy_timeout(PATIENCE).and(emptied)
}
