//! The manager, and what it can say of a run.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use axum::http::StatusCode;
use parking_lot::Mutex;
use swarm_brain::{History, HistoryError, PastRun, ProblemKind, RunSpec, SetupError};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::live::Live;
use super::threads::off_thread;
use crate::catalog::{Catalog, Served};
use crate::fault::{Fault, excerpt};
use crate::feed::Feed;
use crate::metrics::Metrics;
use crate::observer::Observer;
use crate::uploads::Uploads;

/// Threads that may wait for each connection to the history. A burst of requests would otherwise start one each.
const DB_THREADS: usize = 2;

pub(crate) struct RunManager {
    pub catalog: Catalog,
    pub observer: Box<dyn Observer>,
    pub metrics: Metrics,
    pub closing: CancellationToken,
    /// Journals are written through this connection.
    pub writer: Archive,
    /// A long read on this one holds up no run.
    pub reader: Archive,
    pub uploads: Uploads,
    /// The `swarm` command.
    pub(super) program: PathBuf,
    queue: usize,
    places: Arc<Semaphore>,
    /// Turns at opening files, which takes a core and much memory.
    file_readers: Semaphore,
    pub(super) live: Mutex<HashMap<String, Arc<Live>>>,
    /// Why a run could not go on after a ruling, by its id.
    pub(super) setbacks: Mutex<HashMap<String, Fault>>,
    /// Held from seeing whether a run is live until that has been acted on.
    pub(super) reopening: tokio::sync::Mutex<()>,
    pub(super) tasks: TaskTracker,
}

/// A connection to the history, whose calls block.
pub(crate) struct Archive {
    pub history: History,
    threads: Semaphore,
}

impl Archive {
    pub async fn with<T, E>(&self, work: impl FnOnce(&History) -> Result<T, E> + Send + 'static) -> Result<T, Fault>
    where
        T: Send + 'static,
        E: Into<Fault> + Send + 'static,
    {
        let _thread = self.threads.acquire().await;
        let history = self.history.clone();
        off_thread(move || work(&history)).await?.map_err(Into::into)
    }
}

impl RunManager {
    pub fn new(
        catalog: Catalog,
        (writer, reader): (History, History),
        observer: Box<dyn Observer>,
        queue: usize,
        program: PathBuf,
    ) -> Self {
        let archive = |history| Archive { history, threads: Semaphore::new(DB_THREADS) };
        Self {
            catalog,
            observer,
            metrics: Metrics::new(),
            closing: CancellationToken::new(),
            uploads: Uploads::beside(&writer),
            writer: archive(writer),
            reader: archive(reader),
            program,
            queue,
            places: Arc::new(Semaphore::new(queue.min(Semaphore::MAX_PERMITS))),
            file_readers: Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)),
            live: Mutex::default(),
            setbacks: Mutex::default(),
            reopening: tokio::sync::Mutex::default(),
            tasks: TaskTracker::new(),
        }
    }

    /// A place in the queue.
    pub(super) fn place(&self) -> Result<OwnedSemaphorePermit, Fault> {
        if self.closing.is_cancelled() {
            return Err(Fault::closed());
        }
        self.places.clone().try_acquire_owned().map_err(|_| {
            self.metrics.refused.inc();
            let message = format!("the queue is full: it takes {} at once", self.queue);
            Fault::new(StatusCode::TOO_MANY_REQUESTS, message, "try again soon, or serve with a longer `--queue`")
        })
    }

    /// Does work that reads or writes whole files, when its turn has come.
    pub async fn with_files<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let _turn = self.file_readers.acquire().await;
        off_thread(work).await?
    }

    pub(super) fn live(&self, id: &str) -> Option<Arc<Live>> {
        self.live.lock().get(id).cloned()
    }

    /// The feed of a run that is in progress here.
    pub fn live_feed(&self, id: &str) -> Option<Arc<Feed>> {
        self.live(id).map(|live| live.feed.clone())
    }

    pub fn setback(&self, id: &str) -> Option<Fault> {
        self.setbacks.lock().get(id).cloned()
    }

    /// The run with exactly this id.
    pub async fn find(&self, id: &str) -> Result<PastRun, Fault> {
        Some(self.find_by_start(id).await?).filter(|run| run.id == id).ok_or_else(|| Fault::no_run(id))
    }

    /// The only run whose id starts so.
    pub async fn find_by_start(&self, start: &str) -> Result<PastRun, Fault> {
        let was_live = self.live(start).is_some();
        let wanted = start.to_lowercase();
        let found = self.reader.with(move |history| match history.find(&wanted) {
            Err(error) if *error.kind() != ProblemKind::NoSuchRun => Err(error),
            found => Ok(found.ok().filter(|run| run.id.starts_with(&wanted))),
        });
        let mut run = found.await?.ok_or_else(|| Fault::no_run(&excerpt(start, 40)))?;
        if was_live {
            run.status = "running".into();
            run.error = None;
        }
        Ok(run)
    }

    /// How a run was set up, and the served brain that it belongs to. None if there is no such brain.
    pub async fn spec_and_brain(&self, run: &PastRun) -> Result<Option<(RunSpec, Served)>, Fault> {
        let run = run.clone();
        let read = move |history: &History| match RunSpec::of(history, &run) {
            Err(SetupError::History(error)) => Err(error),
            spec => Ok(spec.ok()),
        };
        let spec = self.reader.with(read).await?;
        Ok(spec.and_then(|spec| self.catalog.serving(&spec).map(|served| (spec, served))))
    }

    pub(super) async fn require_spec_and_brain(&self, run: &PastRun) -> Result<(RunSpec, Served), Fault> {
        self.spec_and_brain(run).await?.ok_or_else(|| {
            let message = format!("the brain of run {} is not served here", run.id);
            Fault::conflict(message, format!("serve it too, or go on with `swarm resume {}`", run.id))
        })
    }

    /// The events of a run, or those that one of its rows has left in the history.
    pub async fn feed(&self, id: &str, row: Option<u32>) -> Result<Arc<Feed>, Fault> {
        match (self.live_feed(id), row) {
            (Some(feed), None) => return Ok(feed),
            (Some(_), Some(_)) => self.writer.history.flush().await?,
            (None, _) => {}
        }
        let run = self.find(id).await?;
        let read = move |history: &History| {
            let feed = Feed::new();
            history.signals_of_row(&run, row, |stored| feed.recall(&stored))?;
            feed.end(&run.status);
            Ok::<_, HistoryError>(Arc::new(feed))
        };
        self.reader.with(read).await
    }

    /// Interrupts a run, and waits until it has stopped.
    pub async fn cancel(&self, run: &PastRun) -> Result<(), Fault> {
        let live = self.live(&run.id).ok_or_else(|| {
            Fault::conflict(
                format!("run {} is not running in this server", run.id),
                "stop it where it runs, if it does",
            )
        })?;
        live.stop.cancel();
        live.feed.ended().await;
        Ok(())
    }

    pub async fn close(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
