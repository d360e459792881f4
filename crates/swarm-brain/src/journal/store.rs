//! The connection, and the grouping of many small writes into few transactions.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};
use tokio::sync::oneshot;

use super::{HistoryError, lock, schema};
use crate::{ProblemKind, home};

/// How long to wait while another process writes.
pub(super) const PATIENCE: Duration = Duration::from_secs(120);
/// How many writes may wait for one that is awaited before they are flushed by themselves.
const MOST_DEFERRED: usize = 256;

/// With the write-ahead log, a commit survives the death of the process without waiting for the disk. The log is cut
/// back after it has had to grow. Without `fullfsync`, macOS leaves synced data in the drive's own cache.
const SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA journal_size_limit = 8388608;
    PRAGMA fullfsync = ON;
";

/// What a commit must survive.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Durability {
    #[default]
    Crash,
    PowerLoss,
}

/// Work for a transaction, and someone to tell how that ended. It runs again if its transaction is rolled back.
trait QueuedWrite: Send {
    fn run(&mut self, db: &Connection) -> rusqlite::Result<()>;
    fn finish(self: Box<Self>, committed: Result<(), HistoryError>);
}

struct Write<Work, Value, Report> {
    work: Work,
    value: Option<Value>,
    report: Report,
}

impl<Work, Value, Report> QueuedWrite for Write<Work, Value, Report>
where
    Work: Fn(&Connection) -> rusqlite::Result<Value> + Send,
    Value: Send,
    Report: FnOnce(Result<Value, HistoryError>) + Send,
{
    fn run(&mut self, db: &Connection) -> rusqlite::Result<()> {
        self.value = Some((self.work)(db)?);
        Ok(())
    }

    fn finish(self: Box<Self>, committed: Result<(), HistoryError>) {
        let Self { value, report, .. } = *self;
        if let Some(result) = committed.map(|()| value).transpose() {
            report(result);
        }
    }
}

#[derive(Default)]
struct Queue {
    jobs: Vec<Box<dyn QueuedWrite>>,
    /// Whether someone waits for one of the jobs.
    is_awaited: bool,
    durability: Durability,
    is_flushing: bool,
}

/// The first failure among one run's deferred writes.
pub(super) type DeferredFailure = Arc<Mutex<Option<HistoryError>>>;

pub(super) struct Store {
    path: PathBuf,
    db: Mutex<Connection>,
    queue: Mutex<Queue>,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self, HistoryError> {
        let path = folder.join(home::HISTORY_FILE);
        // SQLite does not wait for another process that is turning on the write-ahead log.
        let _alone = lock::folder(folder)?;
        home::create_private_if_missing(&path).map_err(|error| lock::unwritable(&path, &error))?;
        let failed = |error| explain(&path, &error);
        let mut db = Connection::open(&path).map_err(failed)?;
        db.busy_timeout(PATIENCE).map_err(failed)?;
        let version = schema::version(&db).map_err(failed)?;
        if version > schema::VERSION {
            let message = format!("{} is from a newer version of swarm (format {version})", path.display());
            let hint = "upgrade swarm, or set SWARM_HOME to another folder";
            return Err(HistoryError::new(ProblemKind::HistoryUnusable, message, hint));
        }
        if version == 0 {
            // This lets the file shrink when runs are deleted, and can be chosen only while it is empty.
            db.pragma_update(None, "auto_vacuum", "INCREMENTAL").map_err(failed)?;
        }
        db.execute_batch(SETTINGS).map_err(failed)?;
        db.set_prepared_statement_cache_capacity(64);
        schema::migrate(&mut db, version).map_err(failed)?;
        Ok(Self { path, db: Mutex::new(db), queue: Mutex::default() })
    }

    /// Works on this thread.
    pub fn blocking<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T, HistoryError> {
        work(&mut self.db.lock()).map_err(|error| explain(&self.path, &error))
    }

    /// Works on this thread, in a transaction of its own.
    pub fn blocking_transaction<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, HistoryError> {
        self.blocking(|db| in_transaction(db, Durability::Crash, work))
    }

    /// Works in the next transaction, and gives the value once that is committed. The work is queued at
    /// once, and is done even if the future is dropped.
    pub fn commit<T, F>(self: &Arc<Self>, work: F) -> impl Future<Output = Result<T, HistoryError>> + use<T, F>
    where
        T: Send + 'static,
        F: Fn(&Connection) -> rusqlite::Result<T> + Send + 'static,
    {
        self.commit_with(Durability::Crash, work)
    }

    pub fn commit_with<T, F>(
        self: &Arc<Self>,
        durability: Durability,
        work: F,
    ) -> impl Future<Output = Result<T, HistoryError>> + use<T, F>
    where
        T: Send + 'static,
        F: Fn(&Connection) -> rusqlite::Result<T> + Send + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        let report = move |result| drop(sender.send(result));
        let mut queue = self.queue.lock();
        queue.jobs.push(Box::new(Write { work, value: None, report }));
        queue.is_awaited = true;
        queue.durability = queue.durability.max(durability);
        if !std::mem::replace(&mut queue.is_flushing, true) {
            let store = self.clone();
            tokio::task::spawn_blocking(move || store.flush());
        }
        let store = self.clone();
        async move { receiver.await.unwrap_or_else(|_| Err(explain(&store.path, &rusqlite::Error::UnwindingPanic))) }
    }

    /// Adds work to the next transaction that someone waits for. If it fails then, `failure` is told.
    pub async fn defer(
        self: &Arc<Self>,
        failure: DeferredFailure,
        work: impl Fn(&Connection) -> rusqlite::Result<()> + Send + 'static,
    ) -> Result<(), HistoryError> {
        {
            let mut queue = self.queue.lock();
            if queue.jobs.len() < MOST_DEFERRED {
                let report = move |result: Result<(), HistoryError>| {
                    if let Err(error) = result {
                        failure.lock().get_or_insert(error);
                    }
                };
                queue.jobs.push(Box::new(Write { work, value: None, report }));
                return Ok(());
            }
        }
        self.commit(work).await
    }

    fn flush(&self) {
        while let Some((mut jobs, durability)) = self.take_awaited_jobs() {
            match self.run_together(&mut jobs, durability) {
                // The jobs are of many runs, and one of them must not fail the others.
                Err(error) if jobs.len() > 1 && !is_held(&error) => {
                    for mut job in jobs {
                        let committed = self.run_together(std::slice::from_mut(&mut job), durability);
                        job.finish(committed.map_err(|error| explain(&self.path, &error)));
                    }
                }
                committed => {
                    let committed = committed.map_err(|error| explain(&self.path, &error));
                    jobs.into_iter().for_each(|job| job.finish(committed.clone()));
                }
            }
        }
    }

    fn take_awaited_jobs(&self) -> Option<(Vec<Box<dyn QueuedWrite>>, Durability)> {
        let mut queue = self.queue.lock();
        queue.is_flushing = std::mem::take(&mut queue.is_awaited);
        queue.is_flushing.then(|| (std::mem::take(&mut queue.jobs), std::mem::take(&mut queue.durability)))
    }

    fn run_together(&self, jobs: &mut [Box<dyn QueuedWrite>], durability: Durability) -> rusqlite::Result<()> {
        in_transaction(&mut self.db.lock(), durability, |db| jobs.iter_mut().try_for_each(|job| job.run(db)))
    }
}

/// Commits all of the work, or none.
pub(super) fn in_transaction<T>(
    db: &mut Connection,
    durability: Durability,
    work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    if durability == Durability::PowerLoss {
        db.pragma_update(None, "synchronous", "FULL")?;
    }
    let committed = db.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|transaction| {
        let value = work(&transaction)?;
        transaction.commit().map(|()| value)
    });
    if durability == Durability::PowerLoss {
        // If this fails, later commits are only slower.
        drop(db.pragma_update(None, "synchronous", "NORMAL"));
    }
    committed
}

fn is_held(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked))
}

pub(super) fn lacks_space(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure))
}

fn explain(path: &Path, error: &rusqlite::Error) -> HistoryError {
    let (state, hint) = match error.sqlite_error_code() {
        _ if lacks_space(error) => (
            "cannot be written",
            "free some space on that disk and go on; with a few megabytes free, old runs can be deleted",
        ),
        _ if is_held(error) => ("is held by another program", "close the program that has it open, and go on"),
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            ("cannot be written", lock::MAKE_WRITABLE)
        }
        _ => ("is damaged", "restore it from a backup, or move it aside to start a new one"),
    };
    let will_pass = lacks_space(error) || is_held(error);
    let kind = if will_pass { ProblemKind::HistoryUnavailable } else { ProblemKind::HistoryUnusable };
    HistoryError::new(kind, format!("the history in {} {state}: {error}", path.display()), hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn setting(db: &Connection, name: &str) -> rusqlite::Result<i64> {
        db.pragma_query_value(None, name, |row| row.get(0))
    }

    /// No test can cut the power, so this looks at what SQLite is asked to do.
    #[tokio::test]
    async fn a_write_that_must_survive_a_power_loss_is_synced_in_full() {
        let folder = tempfile::tempdir().unwrap();
        let store = Arc::new(Store::open(folder.path()).unwrap());
        let settings = |db: &Connection| Ok([setting(db, "synchronous")?, setting(db, "fullfsync")?]);
        assert_eq!(store.commit_with(Durability::PowerLoss, settings).await.unwrap(), [2, 1]);
        assert_eq!(store.commit(settings).await.unwrap(), [1, 1]);
    }
}
