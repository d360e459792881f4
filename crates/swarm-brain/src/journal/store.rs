//! The connection, and the grouping of many small writes into few transactions.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};
use tokio::sync::oneshot;

use super::{HistoryError, lock, schema};
use crate::home;

const FILE: &str = "history.db";
/// How long to wait while another process writes.
const PATIENCE: Duration = Duration::from_secs(120);
/// How many writes may wait for one that is awaited before they are flushed by themselves.
const MOST_UNAWAITED: usize = 256;

/// Work for a transaction, and someone to tell how that ended.
trait Job: Send {
    fn run(&mut self, db: &Connection) -> rusqlite::Result<()>;
    fn finish(self: Box<Self>, committed: Result<(), HistoryError>);
}

struct Task<F, T> {
    work: Option<F>,
    value: Option<T>,
    done: oneshot::Sender<Result<T, HistoryError>>,
}

impl<F: FnOnce(&Connection) -> rusqlite::Result<T> + Send, T: Send> Job for Task<F, T> {
    fn run(&mut self, db: &Connection) -> rusqlite::Result<()> {
        self.value = self.work.take().map(|work| work(db)).transpose()?;
        Ok(())
    }

    fn finish(self: Box<Self>, committed: Result<(), HistoryError>) {
        let Self { value, done, .. } = *self;
        if let Some(result) = committed.map(|()| value).transpose() {
            drop(done.send(result));
        }
    }
}

#[derive(Default)]
struct Queue {
    jobs: Vec<Box<dyn Job>>,
    /// Whether someone waits for one of the jobs.
    wanted: bool,
    /// Whether the next transaction must survive a loss of power.
    synced: bool,
    flushing: bool,
}

pub(super) struct Store {
    path: PathBuf,
    db: Mutex<Connection>,
    queue: Mutex<Queue>,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self, HistoryError> {
        let path = folder.join(FILE);
        // SQLite does not wait for another process that is turning on the write-ahead log.
        let _alone = lock::folder(folder)?;
        home::open_private(&path).map_err(|error| lock::unwritable(&path, &error))?;
        let failed = |error| explain(&path, &error);
        let mut db = Connection::open(&path).map_err(failed)?;
        db.busy_timeout(PATIENCE).map_err(failed)?;
        let version = schema::version(&db).map_err(failed)?;
        if version > schema::VERSION {
            return Err(HistoryError {
                message: format!("{} is from a newer version of swarm (format {version})", path.display()),
                hint: "upgrade swarm, or set SWARM_HOME to another folder".into(),
                misuse: false,
            });
        }
        // A commit then survives the death of the process without waiting for the disk.
        db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL").map_err(failed)?;
        db.set_prepared_statement_cache_capacity(32);
        schema::migrate(&mut db, version).map_err(failed)?;
        Ok(Self { path, db: Mutex::new(db), queue: Mutex::default() })
    }

    /// Works on this thread.
    pub fn now<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T, HistoryError> {
        work(&mut self.db.lock()).map_err(|error| explain(&self.path, &error))
    }

    /// Works in the next transaction, and gives the value once that is committed. The work is queued at
    /// once, and is done even if the future is dropped.
    pub fn soon<T, F>(self: &Arc<Self>, work: F) -> impl Future<Output = Result<T, HistoryError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    {
        self.enqueue(false, work)
    }

    /// As `soon`, but if `synced`, it also waits for the disk.
    pub fn enqueue<T, F>(
        self: &Arc<Self>,
        synced: bool,
        work: F,
    ) -> impl Future<Output = Result<T, HistoryError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    {
        let (done, result) = oneshot::channel();
        let mut queue = self.queue.lock();
        queue.jobs.push(Box::new(Task { work: Some(work), value: None, done }));
        (queue.wanted, queue.synced) = (true, queue.synced || synced);
        let store = self.clone();
        if !std::mem::replace(&mut queue.flushing, true) {
            let store = self.clone();
            tokio::task::spawn_blocking(move || store.flush());
        }
        async move { result.await.unwrap_or_else(|_| Err(explain(&store.path, &rusqlite::Error::UnwindingPanic))) }
    }

    /// Adds work to the next transaction that someone waits for, whose failure it shares.
    pub async fn along(
        self: &Arc<Self>,
        work: impl FnOnce(&Connection) -> rusqlite::Result<()> + Send + 'static,
    ) -> Result<(), HistoryError> {
        {
            let mut queue = self.queue.lock();
            if queue.jobs.len() < MOST_UNAWAITED {
                queue.jobs.push(Box::new(Task { work: Some(work), value: None, done: oneshot::channel().0 }));
                return Ok(());
            }
        }
        self.soon(work).await
    }

    fn flush(&self) {
        loop {
            let (mut jobs, synced) = {
                let mut queue = self.queue.lock();
                queue.flushing = std::mem::take(&mut queue.wanted);
                if !queue.flushing {
                    return;
                }
                (std::mem::take(&mut queue.jobs), std::mem::take(&mut queue.synced))
            };
            let committed = self.now(|db| {
                if synced {
                    db.pragma_update(None, "synchronous", "FULL")?;
                }
                let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
                jobs.iter_mut().try_for_each(|job| job.run(&transaction))?;
                transaction.commit()?;
                if synced { db.pragma_update(None, "synchronous", "NORMAL") } else { Ok(()) }
            });
            jobs.into_iter().for_each(|job| job.finish(committed.clone()));
        }
    }
}

fn explain(path: &Path, error: &rusqlite::Error) -> HistoryError {
    let (state, hint) = match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            ("cannot be written", "free some space on that disk and go on; `swarm runs --delete` removes old runs")
        }
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            ("cannot be written", lock::MAKE_WRITABLE)
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            ("is held by another program", "close the program that has it open, and go on")
        }
        _ => (
            "is damaged",
            "restore it from a backup, or move it aside to start a new one; `--no-history` runs without it",
        ),
    };
    HistoryError {
        message: format!("the history in {} {state}: {error}", path.display()),
        hint: hint.into(),
        misuse: false,
    }
}
