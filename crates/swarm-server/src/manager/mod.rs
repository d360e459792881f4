//! The runs that this process has in hand, whichever face asked for them.

mod asked;
mod rulings;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use axum::http::StatusCode;
use parking_lot::Mutex;
use swarm_brain::{
    Event, History, HistoryError, PastRun, PreparedRun, ProblemKind, Run, RunSpec, SetupError, Status, Thought,
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) use self::asked::{Asked, Chat, SentFile};
use crate::catalog::{Catalog, Served};
use crate::fault::{Fault, excerpt};
use crate::feed::Feed;
use crate::metrics::Metrics;
use crate::observer::Observer;

/// Threads that may wait for each connection to the history. A burst of requests would otherwise start one each.
const DB_THREADS: usize = 2;

pub(crate) type Listener = Arc<dyn Fn(Event<'_>) + Send + Sync>;

/// Who follows a run as it goes.
#[derive(Default)]
pub(crate) struct Audience {
    pub listener: Option<Listener>,
    /// Whether the answer's text goes to a client piece by piece, and so cannot be taken back.
    pub is_streamed: bool,
}

pub(crate) struct RunManager {
    pub catalog: Catalog,
    pub observer: Box<dyn Observer>,
    pub metrics: Metrics,
    pub closing: CancellationToken,
    /// Journals are written through this connection.
    pub writer: Archive,
    /// A long read on this one holds up no run.
    pub reader: Archive,
    queue: usize,
    places: Arc<Semaphore>,
    /// Turns at opening the files of a request, which takes a core and much memory.
    file_readers: Semaphore,
    live: Mutex<HashMap<String, Arc<Live>>>,
    /// Held from seeing whether a run is live until that has been acted on.
    reopening: tokio::sync::Mutex<()>,
    tasks: TaskTracker,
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
        tokio::task::spawn_blocking(move || work(&history)).await?.map_err(Into::into)
    }
}

struct Live {
    feed: Arc<Feed>,
    stop: CancellationToken,
    /// Whether a ruling has been stored since this pass began.
    has_new_ruling: AtomicBool,
}

/// All that a run's passes share.
struct ServedRun {
    /// That under which its brain is served.
    name: Arc<str>,
    prepared: Arc<PreparedRun>,
    task: String,
    audience: Audience,
    _place: OwnedSemaphorePermit,
}

pub(crate) struct Started {
    pub id: String,
    pub stop: CancellationToken,
    pub thought: JoinHandle<Thought>,
}

/// Takes a run off the list however its task ends.
struct Listed<'a> {
    manager: &'a RunManager,
    id: &'a str,
    live: &'a Arc<Live>,
    status: Status,
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        unlist(&mut self.manager.live.lock(), self.id, self.live);
        self.manager.metrics.active.dec();
        self.live.feed.end(self.status.as_str());
    }
}

impl RunManager {
    pub fn new(catalog: Catalog, histories: (History, History), observer: Box<dyn Observer>, queue: usize) -> Self {
        let archive = |history| Archive { history, threads: Semaphore::new(DB_THREADS) };
        Self {
            catalog,
            observer,
            metrics: Metrics::new(),
            closing: CancellationToken::new(),
            writer: archive(histories.0),
            reader: archive(histories.1),
            queue,
            places: Arc::new(Semaphore::new(queue.min(Semaphore::MAX_PERMITS))),
            file_readers: Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)),
            live: Mutex::default(),
            reopening: tokio::sync::Mutex::default(),
            tasks: TaskTracker::new(),
        }
    }

    /// Starts a run, which goes on until it ends or is stopped.
    pub async fn start(self: &Arc<Self>, served: Served, asked: Asked, audience: Audience) -> Result<Started, Fault> {
        asked.check(&served.brain)?;
        let place = self.place()?;
        let Asked { task, chat, files } = asked;
        let mut spec = RunSpec::clone(&served.spec);
        spec.chat = chat;
        if !files.is_empty() {
            let _turn = self.file_readers.acquire().await;
            let brain = served.brain.clone();
            spec.attachments = tokio::task::spawn_blocking(move || asked::attachments(files, &brain)).await??;
        }
        let prepared = self.catalog.prepare(&served, spec)?.into();
        let job = ServedRun { name: served.name, prepared, task, audience, _place: place };
        let begin = move |history: &History| -> Result<_, SetupError> {
            let run = job.prepared.start(Some(history), &job.task)?;
            Ok((job, run))
        };
        let (job, run) = self.writer.with(begin).await?;
        Ok(self.launch(job, run, Feed::new(0.0)))
    }

    /// One call to a brain's first model, which is not stored.
    pub async fn call(self: &Arc<Self>, served: Served, prompt: &str, chat: &Chat) -> Result<Thought, Fault> {
        let _place = self.place()?;
        let bare = tokio::task::spawn_blocking(move || served.bare_model()).await?;
        let Some(bare) = bare.map_err(|error| Fault::internal(error.to_string(), "mend the brain's files"))? else {
            return Ok(Thought::default());
        };
        let manager = self.clone();
        let run = Run::new(&bare).on_event(move |event| manager.metrics.hear(event));
        let run = chat.iter().fold(run, |run, (input, result)| run.after(input, result));
        self.closing.run_until_cancelled(run.think(prompt)).await.ok_or_else(closed)
    }

    /// A place in the queue.
    fn place(&self) -> Result<OwnedSemaphorePermit, Fault> {
        if self.closing.is_cancelled() {
            return Err(closed());
        }
        self.places.clone().try_acquire_owned().map_err(|_| {
            self.metrics.refused.inc();
            let message = format!("the queue is full: it takes {} at once", self.queue);
            Fault::new(StatusCode::TOO_MANY_REQUESTS, message, "try again soon, or serve with a longer `--queue`")
        })
    }

    fn launch(self: &Arc<Self>, job: ServedRun, mut run: Run, feed: Feed) -> Started {
        let id = run.id().unwrap_or_default().to_owned();
        let stop = self.closing.child_token();
        let live = Arc::new(Live { feed: Arc::new(feed), stop: stop.clone(), has_new_ruling: AtomicBool::new(false) });
        self.live.lock().insert(id.clone(), live.clone());
        self.metrics.active.inc();
        let manager = self.clone();
        let own_id = id.clone();
        let thought = self.tasks.spawn(async move {
            let mut listed = Listed { manager: &manager, id: &own_id, live: &live, status: Status::Interrupted };
            loop {
                let thought = Box::pin(manager.pass(&job, run, &live)).await;
                listed.status = thought.status;
                run = match manager.next_pass(&own_id, &live, job.prepared.clone()).await {
                    Some(run) if !live.stop.is_cancelled() => run,
                    _ => {
                        // Whoever hears of the end may ask for its place at once.
                        drop(job);
                        return thought;
                    }
                };
            }
        });
        Started { id, stop, thought }
    }

    async fn pass(self: &Arc<Self>, job: &ServedRun, run: Run, live: &Live) -> Thought {
        let watcher = self.observer.watch(job.prepared.brain());
        let hearers = (self.clone(), live.feed.clone(), watcher.clone(), job.audience.listener.clone());
        let mut run = run.on_event(move |event| {
            let (manager, feed, watcher, listener) = &hearers;
            manager.metrics.hear(event);
            feed.hear(event);
            watcher.hear(event);
            listener.iter().for_each(|listener| listener(event));
        });
        if job.audience.is_streamed {
            run = run.streamed();
        }
        let interrupter = run.interrupter();
        let mut thinking = std::pin::pin!(run.think(&job.task));
        let thought = match live.stop.run_until_cancelled(&mut thinking).await {
            Some(thought) => thought,
            None => {
                interrupter.interrupt();
                thinking.await
            }
        };
        watcher.end(&thought);
        self.metrics.end(&job.name, &thought);
        thought
    }

    fn live(&self, id: &str) -> Option<Arc<Live>> {
        self.live.lock().get(id).cloned()
    }

    /// The run with exactly this id.
    pub async fn find(&self, id: &str) -> Result<PastRun, Fault> {
        let was_live = self.live(id).is_some();
        let wanted = id.to_owned();
        let found = self.reader.with(move |history| match history.find(&wanted) {
            Err(error) if *error.kind() != ProblemKind::NoSuchRun => Err(error),
            found => Ok(found.ok().filter(|run| run.id == wanted)),
        });
        let missing =
            || Fault::not_found(format!("there is no run `{}`", excerpt(id, 40)), "GET /swarm/runs lists them");
        let mut run = found.await?.ok_or_else(missing)?;
        if was_live {
            run.status = "running".into();
            run.error = None;
        }
        Ok(run)
    }

    pub async fn feed(&self, id: &str) -> Result<Arc<Feed>, Fault> {
        if let Some(live) = self.live(id) {
            return Ok(live.feed.clone());
        }
        let run = self.find(id).await?;
        let read = move |history: &History| {
            let feed = Feed::new(0.0);
            history.signals(&run, |stored| feed.recall(&stored))?;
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

/// The id may by now stand for a later pass, which stays.
fn unlist(list: &mut HashMap<String, Arc<Live>>, id: &str, live: &Arc<Live>) {
    if list.get(id).is_some_and(|listed| Arc::ptr_eq(listed, live)) {
        list.remove(id);
    }
}

fn closed() -> Fault {
    Fault::new(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping", "try again when it is back")
}

/// The results so far of a run that waits, and what it waits for.
pub(crate) fn waiting_text(thought: &Thought, onward: &str) -> String {
    let notice = match thought.waiting.as_slice() {
        [one] => format!("This run waits at a checkpoint: {}", one.message.trim()),
        many => format!("This run waits at {} checkpoints.", many.len()),
    };
    thought.results.iter().map(String::as_str).chain([&*notice, onward]).collect::<Vec<_>>().join("\n\n")
}
