//! One pass over a run or a batch.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use swarm_models::{Call, Caller, CallerId, Rank};
use tokio::sync::{OnceCell, Semaphore, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::budget::Budget;
use super::options::RunOptions;
use super::outcome::{Break, Stepped};
use super::overwrites::EarlierWrites;
use crate::brain::Limits;
use crate::journal::{Ending, EntryId, ListedRow, Replay, new_id};
use crate::report::Spending;
use crate::stable::to_json;
use crate::threads::cores;
use crate::world::{Edition, Guard, is_secret_name};
use crate::{Brain, Event, HistoryError, Problem, Seconds, Status, Thought};

/// Branches at work at once, for each slot and at least. More would only wait, and take memory.
const BRANCHES_A_SLOT: usize = 8;
const LEAST_BRANCHES: usize = 256;
/// Later warnings are left to the signals' notes.
const MOST_WARNINGS: usize = 100;

const ACTIONS_AT_ONCE: usize = 8;

/// Scanned pages whose text is kept in memory.
const MOST_READINGS: usize = 10_000;

type Refresh = OnceCell<Result<Edition, Problem>>;
/// The hash of a file, a page of it, and the identity of the OCR that reads it.
type ScannedPage = (blake3::Hash, u32, String);
type Reading = OnceCell<Result<String, Problem>>;

/// The first row that has not ended.
pub(crate) struct NextRow {
    pub number: u32,
    /// Whether a row before it is still to be finished by a later pass.
    pub follows_an_unfinished_row: bool,
}

pub(crate) struct Session {
    pub options: RunOptions,
    pub id: String,
    pub batch: bool,
    pub budget: Budget,
    /// A host that has answered since then is waited for. None waits for any.
    pub hosts_known_since: Option<Instant>,
    pub room: Arc<Semaphore>,
    pub call_numbers: AtomicU64,
    /// The mails, webhooks and tool calls that may be under way.
    pub actions: Semaphore,
    pub next_row: watch::Sender<NextRow>,
    /// How the refresh of each body of knowledge went, by its address.
    pub refreshes: Mutex<HashMap<usize, Arc<Refresh>>>,
    /// How many lines of each file of taught examples count for it.
    pub lessons_known: Mutex<HashMap<PathBuf, Arc<OnceCell<u32>>>>,
    /// In a tuning, the vector of each text and what it took, since its candidates have indexes of their own.
    pub vectors: Mutex<HashMap<blake3::Hash, (Vec<f32>, Spending)>>,
    /// Turns at reading a document or drawing a page.
    pub parsers: Arc<Semaphore>,
    /// Turns at holding the file of a folder's row in memory.
    pub open_files: Semaphore,
    readings: Mutex<HashMap<ScannedPage, Arc<Reading>>>,
    pub earlier_writes: EarlierWrites,
    /// Tells its calls from those of other sessions, which take turns with it in the pool.
    pub caller: CallerId,
    /// The calls of all its rows and passes that have started.
    pub calls_started: AtomicU64,
    private: OnceLock<Arc<[PathBuf]>>,
    secret_variables: OnceLock<Vec<OsString>>,
    /// Ends all work at once.
    pub halt: CancellationToken,
    /// Lets the calls in flight end, and starts no others.
    pub drain: CancellationToken,
    stop: Mutex<Option<(Status, Problem)>>,
    warned: Mutex<Vec<String>>,
}

impl Session {
    pub async fn begin(mut options: RunOptions, batch: bool) -> Arc<Self> {
        let begun = match &mut options.journal {
            Some(journal) => {
                let files_hash = options
                    .others
                    .iter()
                    .fold(options.brain.0.files_hash, |all, other| all.rotate_left(7) ^ other.0.files_hash);
                journal.begin(files_hash, to_json(&options.brain.plan())).await
            }
            None => Ok(Default::default()),
        };
        let (spent, seconds) = begun.clone().unwrap_or_default();
        // A call that one candidate has made answers the same request of the next.
        options.journal.iter_mut().filter(|_| options.is_tuned).for_each(|journal| _ = journal.read_back());
        let earlier_writes = match &options.journal {
            Some(journal) => EarlierWrites::read(journal).await,
            None => Ok(EarlierWrites::default()),
        };
        let failure = begun.err().or(earlier_writes.as_ref().err().cloned());
        let session = Self {
            id: options.journal.as_ref().map_or_else(new_id, |journal| journal.id().into()),
            batch,
            budget: Budget::new(&options.brain.0.limits, spent, seconds),
            // A worker whose host is down would otherwise fail rows faster than the others finish them.
            hosts_known_since: (!options.is_on_worker && (!batch || spent.usage.calls == 0)).then(Instant::now),
            // With no room, branches run one after the other.
            room: Arc::new(Semaphore::new(if options.rehearsal.is_some() {
                0
            } else {
                Self::branches(&options.brain)
            })),
            call_numbers: AtomicU64::new(0),
            actions: Semaphore::new(ACTIONS_AT_ONCE),
            next_row: watch::Sender::new(NextRow { number: 1, follows_an_unfinished_row: false }),
            refreshes: Mutex::default(),
            lessons_known: Mutex::default(),
            vectors: Mutex::default(),
            earlier_writes: earlier_writes.unwrap_or_default(),
            caller: CallerId::unique(),
            calls_started: AtomicU64::new(spent.usage.calls),
            parsers: Arc::new(Semaphore::new(cores())),
            open_files: Semaphore::new(
                cores() + options.brain.0.world.ocr.as_ref().map_or(0, |ocr| ocr.engine.pages_at_once()),
            ),
            readings: Mutex::default(),
            private: OnceLock::new(),
            secret_variables: OnceLock::new(),
            halt: options.interrupt.0.child_token(),
            drain: CancellationToken::new(),
            stop: Mutex::default(),
            warned: Mutex::default(),
            options,
        };
        if let Some(error) = failure {
            session.abandon(error.into());
        }
        if !session.options.attachments.is_empty() {
            session.abandon(Problem::new("attachments go with one task", "give a batch a folder of files"));
        }
        session.brain().0.notices.iter().chain(&session.options.notices).for_each(|notice| session.warn(notice));
        Arc::new(session)
    }

    pub fn branches(brain: &Brain) -> usize {
        brain.0.models.slots().saturating_mul(BRANCHES_A_SLOT).clamp(LEAST_BRANCHES, Semaphore::MAX_PERMITS)
    }

    /// Does the work under the `Time` limit.
    pub async fn watch<T>(&self, work: impl Future<Output = T>) -> T {
        let clock = async {
            self.budget.time_up().await;
            // Only a call that is held back makes the run `limited`.
            self.drain.cancel();
            std::future::pending().await
        };
        tokio::select! {
            biased;
            done = work => done,
            never = clock => never,
        }
    }

    /// Ends the pass, with what holds for all of it laid over `thought`.
    pub async fn end(&self, mut thought: Thought) -> Thought {
        if let Some((status, error)) = self.options.of_other_rows.clone().filter(|(status, _)| *status > thought.status)
        {
            thought.status = status;
            thought.error = error;
        }
        self.overrule(&mut thought);
        let ending = Ending::of(&thought, self.warned.lock().clone());
        let spent = self.budget.spent();
        let wall = self.budget.elapsed().as_secs_f64();
        thought.run = self.id.clone();
        thought.usage = spent.usage;
        thought.seconds = Seconds { wall, model: spent.seconds };
        if let Some(journal) = &self.options.journal
            && let Err(error) = journal.end(&thought, ending).await
        {
            self.abandon(error.into());
            self.overrule(&mut thought);
        }
        thought
    }

    pub fn overrule(&self, thought: &mut Thought) {
        if let Some((status, problem)) = self.stop.lock().clone().filter(|(status, _)| *status >= thought.status) {
            thought.status = status;
            thought.error = Some(problem);
        }
        if self.options.interrupt.0.is_cancelled() {
            thought.status = Status::Interrupted;
            thought.error = None;
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.halt.is_cancelled() || self.stop.lock().is_some()
    }

    /// Suspends the whole session, as at a limit.
    pub fn suspend(&self, problem: Problem) {
        self.stop.lock().get_or_insert((Status::Limited, problem));
        self.drain.cancel();
    }

    /// Fails the whole session, in a way that `OnError` has no say in.
    pub fn abandon(&self, problem: Problem) {
        let mut stop = self.stop.lock();
        if !matches!(*stop, Some((Status::Failed, _))) {
            *stop = Some((Status::Failed, problem));
        }
        self.halt.cancel();
    }

    /// The value, or else the end of the whole session.
    pub fn or_abandon<T>(&self, result: Result<T, Problem>) -> Stepped<T> {
        result.map_err(|problem| {
            self.abandon(problem);
            Break::Suspend
        })
    }

    pub fn stored<T>(&self, result: Result<T, HistoryError>) -> Stepped<T> {
        self.or_abandon(result.map_err(Problem::from))
    }

    pub async fn mark(&self, entries: Vec<EntryId>, replay: Replay) -> Stepped<()> {
        match &self.options.journal {
            Some(journal) => self.stored(journal.mark(entries, replay).await),
            None => Ok(()),
        }
    }

    /// Notes in the history how many rows there are.
    pub async fn count_rows(&self, rows: usize) {
        if let Some(journal) = &self.options.journal {
            _ = self.stored(journal.count_rows(rows as u32).await);
        }
    }

    /// Notes in the history how a row has ended.
    pub async fn list_row(&self, thought: &Thought, line: impl FnOnce() -> ListedRow) {
        if let Some(journal) = &self.options.journal {
            _ = self.stored(journal.list_row(line(), thought.waiting.len()).await);
        }
    }

    /// Keeps what the run has found out. Its user is told of that anyway, so a failure only loses the copy.
    pub async fn write_report(&self, report: &impl serde::Serialize) {
        if let Some(journal) = &self.options.journal
            && let Err(error) = journal.write_report(report).await
        {
            self.warn(&error.to_string());
        }
    }

    pub fn tell(&self, event: Event<'_>) {
        if let Some(observer) = &self.options.observer {
            observer(event);
        }
    }

    pub fn warn(&self, message: &str) {
        let mut warned = self.warned.lock();
        if warned.len() < MOST_WARNINGS && !warned.iter().any(|known| known == message) {
            warned.push(message.into());
            drop(warned);
            self.tell(Event::Warning(message));
        }
    }

    /// Rows end in their order. `following` is the number of the one after it.
    pub fn end_row(&self, status: Status, following: u32) {
        self.next_row.send_modify(|next| {
            next.number = following;
            next.follows_an_unfinished_row |= !matches!(status, Status::Done | Status::Failed);
        });
    }

    pub fn brain(&self) -> &Brain {
        &self.options.brain
    }

    /// All the brains that it may run.
    pub fn family(&self) -> Vec<Brain> {
        self.options.others.iter().chain([self.brain()]).flat_map(Brain::family).collect()
    }

    /// The record of a row that cannot start.
    pub fn failed(&self, problem: Problem) -> Thought {
        Thought { run: self.id.clone(), status: Status::Failed, error: Some(problem), ..Thought::default() }
    }

    /// The record of a row that broke off before its first layer.
    pub fn broken_off(&self, why: Break) -> Thought {
        match why {
            Break::Fail(failure) => self.failed(failure.problem),
            _ => self.not_started(),
        }
    }

    pub fn reading_of(&self, page: ScannedPage) -> Arc<Reading> {
        let mut readings = self.readings.lock();
        if readings.len() >= MOST_READINGS {
            readings.retain(|_, reading| Arc::strong_count(reading) > 1);
        }
        readings.entry(page).or_default().clone()
    }

    /// The record of a row that the session stopped short of.
    pub fn not_started(&self) -> Thought {
        let mut thought = Thought { run: self.id.clone(), ..Thought::default() };
        self.overrule(&mut thought);
        thought
    }

    /// The highest number of a row that an earlier pass has worked on.
    pub async fn last_known_row(&self) -> u32 {
        match &self.options.journal {
            Some(journal) => self.stored(journal.last_row().await).unwrap_or_default(),
            None => 0,
        }
    }

    /// The rules for one of the session's brains.
    pub fn guard(&self, brain: &Brain) -> Guard {
        let private =
            self.private.get_or_init(|| self.family().iter().flat_map(|brain| brain.0.private.clone()).collect());
        Guard {
            allow: brain.0.world.allow.clone(),
            private: private.clone(),
            given: self.options.given.clone(),
            largest: self.limits().file_size,
            encoding: brain.0.world.encoding,
            parsers: self.parsers.clone(),
        }
    }

    /// The variables that are named like a credential, or hold one that a brain uses.
    pub fn secret_variables(&self) -> &[OsString] {
        self.secret_variables.get_or_init(|| {
            let family = self.family();
            let is_secret = |(name, value): &(OsString, OsString)| {
                let value = value.to_string_lossy();
                let is_own = |brain: &Brain| brain.0.secrets.iter().any(|secret| secret.expose() == value.trim());
                is_secret_name(&name.to_string_lossy())
                    || family.iter().any(|brain| brain.0.models.is_secret(&value) || is_own(brain))
            };
            std::env::vars_os().filter(is_secret).map(|(name, _)| name).collect()
        })
    }

    /// A request for the pool, on the session's terms.
    pub fn call<'a, W: ?Sized>(&self, request: &'a W, rank: Rank, caller: &'a dyn Caller) -> Call<'a, W> {
        let limits = self.limits();
        Call {
            request,
            rank,
            caller,
            time_limit: limits.call_time,
            text_limit: limits.text_size,
            patience: limits.wait_for_hosts,
            answered_since: self.hosts_known_since,
        }
    }

    /// The limits of the outermost brain hold for the brains inside it too.
    pub fn limits(&self) -> &Limits {
        &self.options.brain.0.limits
    }
}
