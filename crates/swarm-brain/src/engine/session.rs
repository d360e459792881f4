//! What signals share: a [`Session`] is one pass over a run or a batch, a [`Row`] is one first task in it, and
//! a [`Frame`] is one brain at work on that row.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use swarm_models::Message;
use tokio::sync::{OnceCell, Semaphore, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::budget::{Budget, limit};
use super::flow;
use super::outcome::{Break, Stepped};
use super::path::{MOST_SIBLINGS, Path, Segment};
use super::run::Run;
use super::task::Task;
use super::{Brain, Context};
use crate::definition::Limits;
use crate::journal::{EntryId, Standing, new_id};
use crate::report::Spending;
use crate::text::Text;
use crate::world::Guard;
use crate::{Detail, Event, HistoryError, Problem, Question, Seconds, Signal, Skipped, Status, Thought};

/// Branches at work at once, for each slot and at least. More would only wait, and take memory.
const BRANCHES_A_SLOT: usize = 8;
const LEAST_BRANCHES: usize = 256;
/// Later warnings are left to the signals' notes.
const MOST_WARNINGS: usize = 100;

const DEEDS_AT_ONCE: usize = 8;

type Refresh = OnceCell<Result<(), Problem>>;

pub(crate) struct Session {
    pub(super) run: Run,
    pub(crate) id: String,
    pub(super) batch: bool,
    pub(super) budget: Budget,
    /// A host that has answered since then is waited for. None waits for any.
    pub(super) hosts_known_since: Option<Instant>,
    pub(super) room: Arc<Semaphore>,
    pub(super) call_numbers: AtomicU64,
    /// The mails, webhooks and tool calls that may be under way.
    pub(super) deeds: Semaphore,
    /// The first row that has not ended, and whether one before it is still to be finished by a later pass.
    pub(super) next_row: watch::Sender<(u32, bool)>,
    /// How the refresh of each body of knowledge went, by its address.
    pub(super) learned: Mutex<HashMap<usize, Arc<Refresh>>>,
    private: OnceLock<Arc<[PathBuf]>>,
    /// Ends all work at once.
    halt: CancellationToken,
    /// Lets the calls in flight end, and starts no others.
    drain: CancellationToken,
    stop: Mutex<Option<(Status, Problem)>>,
    warned: Mutex<HashSet<String>>,
}

impl Session {
    pub(crate) async fn begin(mut run: Run, batch: bool) -> Arc<Self> {
        let begun = match &mut run.journal {
            Some(journal) => journal.begin(run.brain.0.edition).await,
            None => Ok(Default::default()),
        };
        let (spent, seconds) = begun.clone().unwrap_or_default();
        let session = Self {
            id: run.journal.as_ref().map_or_else(new_id, |journal| journal.id().into()),
            batch,
            budget: Budget::new(&run.brain.0.limits, spent, seconds),
            hosts_known_since: (!batch || spent.usage.calls == 0).then(Instant::now),
            room: Arc::new(Semaphore::new(Self::branches(&run.brain))),
            call_numbers: AtomicU64::new(0),
            deeds: Semaphore::new(DEEDS_AT_ONCE),
            next_row: watch::Sender::new((1, false)),
            learned: Mutex::default(),
            private: OnceLock::new(),
            halt: run.interrupt.0.child_token(),
            drain: CancellationToken::new(),
            stop: Mutex::default(),
            warned: Mutex::default(),
            run,
        };
        if let Err(error) = begun {
            session.abandon(error.into());
        }
        Arc::new(session)
    }

    pub(crate) fn branches(brain: &Brain) -> usize {
        brain.0.roster.slots().saturating_mul(BRANCHES_A_SLOT).clamp(LEAST_BRANCHES, Semaphore::MAX_PERMITS)
    }

    /// Does the work under the `Time` limit.
    pub(crate) async fn watch<T>(&self, work: impl Future<Output = T>) -> T {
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
    pub(crate) async fn end(&self, mut thought: Thought) -> Thought {
        self.overrule(&mut thought);
        let (spent, wall) = (self.budget.spent(), self.budget.elapsed().as_secs_f64());
        (thought.run, thought.usage, thought.seconds) =
            (self.id.clone(), spent.usage, Seconds { wall, model: spent.seconds });
        if let Some(journal) = &self.run.journal
            && let Err(error) =
                journal.end(thought.status.as_str(), thought.error.clone().map(String::from), wall).await
        {
            self.abandon(error.into());
            self.overrule(&mut thought);
        }
        thought
    }

    fn overrule(&self, thought: &mut Thought) {
        if let Some((status, problem)) = self.stop.lock().clone().filter(|(status, _)| *status >= thought.status) {
            (thought.status, thought.error) = (status, Some(problem));
        }
        if self.run.interrupt.0.is_cancelled() {
            (thought.status, thought.error) = (Status::Interrupted, None);
        }
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.halt.is_cancelled() || self.stop.lock().is_some()
    }

    /// Suspends the whole session, as at a limit.
    pub(super) fn suspend(&self, problem: Problem) {
        self.stop.lock().get_or_insert((Status::Limited, problem));
        self.drain.cancel();
    }

    /// Fails the whole session, in a way that `OnError` has no say in.
    pub(crate) fn abandon(&self, problem: Problem) {
        let mut stop = self.stop.lock();
        if !matches!(*stop, Some((Status::Failed, _))) {
            *stop = Some((Status::Failed, problem));
        }
        self.halt.cancel();
    }

    pub(super) fn stored<T>(&self, result: Result<T, HistoryError>) -> Stepped<T> {
        result.map_err(|error| {
            self.abandon(error.into());
            Break::Suspend
        })
    }

    pub(super) async fn mark(&self, entries: Vec<EntryId>, standing: Standing) -> Stepped<()> {
        match &self.run.journal {
            Some(journal) => self.stored(journal.mark(entries, standing).await),
            None => Ok(()),
        }
    }

    pub(super) fn tell(&self, event: Event<'_>) {
        if let Some(observer) = &self.run.observer {
            observer(event);
        }
    }

    pub(super) fn warn(&self, message: &str) {
        let mut warned = self.warned.lock();
        if warned.len() < MOST_WARNINGS && warned.insert(message.into()) {
            drop(warned);
            self.tell(Event::Warning(message));
        }
    }

    /// Rows end in their order.
    pub(crate) fn end_row(&self, number: u32, status: Status) {
        self.next_row
            .send_modify(|next| *next = (number + 1, next.1 || !matches!(status, Status::Done | Status::Failed)));
    }

    pub(crate) fn brain(&self) -> &Brain {
        &self.run.brain
    }

    /// The rules for one of the session's brains.
    pub(crate) fn guard(&self, brain: &Brain) -> Guard {
        let private = self
            .private
            .get_or_init(|| self.brain().family().iter().flat_map(|brain| brain.0.private.clone()).collect());
        let (allow, given) = (brain.0.world.allow.clone(), self.run.given.clone());
        Guard { allow, private: private.clone(), given, largest: self.limits().file_size }
    }

    /// The limits of the outermost brain hold for the brains inside it too.
    pub(super) fn limits(&self) -> &Limits {
        &self.run.brain.0.limits
    }
}

pub(crate) struct Row {
    pub(super) session: Arc<Session>,
    /// From 1. A single run is row 1.
    pub(super) number: u32,
    pub(super) halt: CancellationToken,
    pub(super) drain: CancellationToken,
    calls_started: AtomicU64,
    signals_started: AtomicU64,
    pub(super) log: Mutex<RowLog>,
}

#[derive(Default)]
pub(super) struct RowLog {
    pub spent: Spending,
    pub skipped: Vec<(Path, Skipped)>,
    pub waiting: Vec<(Path, Question)>,
    /// Whether it waits for an earlier row to append.
    pub queued: bool,
    pub signals: Vec<(Path, Signal)>,
    stop: Option<(Status, Problem)>,
}

impl Row {
    /// Passes one first task through the brain. `columns` override the brain's `Vars`.
    pub(crate) async fn think(
        session: Arc<Session>,
        number: u32,
        input: Text,
        columns: Vec<(String, Text)>,
    ) -> Thought {
        let (began, brain) = (Instant::now(), session.run.brain.clone());
        let spent = match &session.run.journal {
            Some(journal) => session.stored(journal.spent_on(number).await).unwrap_or_default(),
            None => Spending::default(),
        };
        let row = Arc::new(Self {
            number,
            halt: session.halt.child_token(),
            drain: session.drain.child_token(),
            calls_started: AtomicU64::new(spent.usage.calls),
            signals_started: AtomicU64::new(0),
            log: Mutex::new(RowLog { spent, ..RowLog::default() }),
            session: session.clone(),
        });
        let mut frame = Frame::new(row.clone(), brain, input.clone(), session.run.chat.clone());
        if !columns.is_empty() {
            frame.columns = columns.iter().map(|(name, _)| name.clone()).collect();
            Arc::make_mut(&mut frame.vars).extend(columns);
        }
        let path = Path::default().child(Segment::Task, number as usize - 1);
        let turn = if session.batch { number as usize } else { 0 };
        let flowed = flow::start(Arc::new(frame), Task { text: input, path, turn, ..Task::default() }).await;

        let log = std::mem::take(&mut *row.log.lock());
        let mut thought = Thought {
            run: session.id.clone(),
            status: if log.waiting.is_empty() && !log.queued { Status::Done } else { Status::Waiting },
            skipped: in_order(log.skipped),
            waiting: in_order(log.waiting),
            signals: in_order(log.signals),
            usage: log.spent.usage,
            seconds: Seconds { wall: began.elapsed().as_secs_f64(), model: log.spent.seconds },
            ..Thought::default()
        };
        for Task { text, source, .. } in flowed.leaves {
            let path = source.signal.map(|path| path.to_string()).unwrap_or_default();
            thought.results.push(text.as_ref().into());
            thought.details.push(Detail {
                path,
                model: source.model.as_deref().map(Into::into),
                agreement: source.agreement,
            });
        }
        if let Some((status, problem)) = flowed.failure.map(|failure| (Status::Failed, failure.problem)).or(log.stop) {
            (thought.status, thought.error) = (status, Some(problem));
        }
        if flowed.suspended && thought.status != Status::Failed {
            session.overrule(&mut thought);
        }
        thought
    }

    /// Counts a call that is about to start, unless a limit forbids it.
    pub(super) fn admit_call(&self) -> bool {
        if self.is_held_back() {
            return false;
        }
        let most = self.session.limits().calls;
        let one_more = |started: u64| (started < most).then_some(started + 1);
        let admitted = self.calls_started.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more).is_ok();
        if !admitted {
            self.log.lock().stop.get_or_insert((Status::Limited, limit("Calls", most, "N")));
            self.drain.cancel();
        }
        admitted
    }

    /// Whether a call that is wanted now must not start.
    pub(super) fn is_held_back(&self) -> bool {
        if let Some(problem) = self.session.budget.reached() {
            self.session.suspend(problem);
        }
        self.is_stopping()
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.drain.is_cancelled() || self.halt.is_cancelled()
    }

    /// Counts a signal that is about to start.
    pub(super) fn admit_signal(&self) -> Stepped<()> {
        self.signals_started.fetch_add(1, Ordering::Relaxed);
        self.foresee_signals(0)
    }

    /// Stops the row if there is no room for this many more.
    pub(super) fn foresee_signals(&self, count: usize) -> Stepped<()> {
        let most = self.session.limits().signals.min(MOST_SIBLINGS as u64);
        if self.signals_started.load(Ordering::Relaxed) + count as u64 > most {
            self.log.lock().stop = Some((Status::Failed, limit("Signals", most, "N")));
            self.halt.cancel();
        }
        if self.halt.is_cancelled() { Err(Break::Suspend) } else { Ok(()) }
    }

    pub(super) fn spend(&self, spending: Spending) {
        self.log.lock().spent += spending;
        self.session.budget.spend(spending);
    }

    /// Does the work, unless the row is halted first.
    pub(super) async fn unless_halted<T>(&self, work: impl Future<Output = T>) -> Stepped<T> {
        self.halt.run_until_cancelled(work).await.ok_or(Break::Suspend)
    }
}

fn in_order<T>(mut placed: Vec<(Path, T)>) -> Vec<T> {
    placed.sort_by(|one, other| one.0.cmp(&other.0));
    placed.into_iter().map(|(_, item)| item).collect()
}

pub(super) struct Frame {
    pub row: Arc<Row>,
    pub brain: Brain,
    pub input: Text,
    pub vars: Arc<BTreeMap<String, Text>>,
    /// The `Vars` that a batch's row has filled, and that are trusted no more than its task.
    pub columns: Vec<String>,
    /// The conversation's earlier turns.
    pub chat: Vec<Message>,
    /// Whether trails must keep their exchanges.
    pub lineage: bool,
    pub outer: Option<Outer>,
}

/// What a brain inside another knows of the call that it answers.
pub(super) struct Outer {
    /// Tells this call from the other samples and attempts of the same prompt.
    pub salt: u64,
    pub depth: usize,
    pub calls_ahead: usize,
    /// The entries of all replies within, which the outer layer may yet refuse.
    pub replies: Mutex<Vec<EntryId>>,
}

impl Frame {
    pub fn new(row: Arc<Row>, brain: Brain, input: Text, chat: Vec<Message>) -> Self {
        let lineage = brain.0.layers.iter().any(|layer| layer.context == Some(Context::Lineage));
        Self { row, vars: brain.0.vars.clone(), columns: Vec::new(), brain, input, chat, lineage, outer: None }
    }

    pub fn session(&self) -> &Session {
        &self.row.session
    }
}
