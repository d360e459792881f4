//! A run as a list of small events, from which the page draws it.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use serde::Serialize;
use swarm_brain::{Event, Fate, Signal, StoredSignal};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use crate::fault::excerpt;

const MOST_EVENTS: usize = 200_000;
const MOST_NOTES: usize = 100;
const EXCERPT: usize = 160;
const DRAFT_BYTES: usize = 4000;
/// A follower gets what is new this often, so a fast model costs it no more than a slow one.
const BEAT: Duration = Duration::from_millis(100);
const EVENTS_A_BATCH: usize = 1024;

/// One event of a run. A later one with the same `path` or `call` replaces an earlier one.
#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
#[schema(as = Event)]
pub(crate) enum Happening<'a> {
    /// A task has entered or left a layer. Its texts are cut short.
    Signal {
        path: &'a str,
        parent: Option<&'a str>,
        layer: &'a str,
        layer_index: usize,
        brain: Option<&'a str>,
        /// `running`, or its fate.
        #[schema(value_type = String)]
        state: Stage,
        task: String,
        result: Option<String>,
        agreement: Option<f64>,
        calls: u64,
        /// How many tasks its result was split into, if several.
        tasks: Option<usize>,
    },
    /// Whether calls wait for a host to come back.
    Outage { waiting: bool },
    /// A call has started or ended, in seconds on the run's clock.
    Call { call: u64, path: &'a str, host: &'a str, start: f64, end: Option<f64>, ok: bool },
    /// The end of a reply so far, which later steps may still replace.
    Draft { call: u64, path: &'a str, text: &'a str },
    /// A warning, a publication, or a model that is being loaded.
    Note { text: &'a str },
    /// The run's clock.
    Clock { seconds: f64 },
    /// The last event. `running` means that another process has the run.
    End { status: &'a str },
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Stage {
    Running,
    #[serde(untagged)]
    Ended(Fate),
}

impl<'a> Happening<'a> {
    fn signal(signal: &'a Signal, state: Stage) -> Self {
        Self::Signal {
            path: &signal.path,
            parent: signal.parent.as_deref(),
            layer: &signal.layer,
            layer_index: signal.layer_index,
            brain: signal.brain.as_deref(),
            state,
            task: excerpt(&signal.task, EXCERPT),
            result: signal.result.as_deref().map(|result| excerpt(result, EXCERPT)),
            agreement: signal.agreement,
            calls: signal.usage.calls,
            tasks: signal.tasks,
        }
    }

    fn json(&self) -> Arc<str> {
        serde_json::to_string(self).unwrap_or_default().into()
    }
}

pub(crate) struct Feed {
    /// When the run's clock had this many seconds.
    clock: Mutex<(Instant, f64)>,
    log: Mutex<Log>,
    ended: CancellationToken,
}

#[derive(Default)]
struct Log {
    events: Vec<Arc<str>>,
    /// By the engine's numbers, which start again with each pass.
    flights: HashMap<u64, Flight>,
    calls: u64,
    /// Counts the changes to drafts.
    version: u64,
    chore: String,
    /// The latest.
    notes: VecDeque<String>,
    is_waiting_for_hosts: bool,
}

struct Flight {
    call: u64,
    path: String,
    host: String,
    start: f64,
    draft: String,
    version: u64,
}

impl Log {
    fn add(&mut self, happening: &Happening<'_>) {
        if self.events.len() < MOST_EVENTS {
            self.events.push(happening.json());
        } else if self.events.len() == MOST_EVENTS {
            let text = &format!("Only the first {MOST_EVENTS} events are shown. `swarm show` has the whole run.");
            self.events.push(Happening::Note { text }.json());
        }
    }

    fn note(&mut self, text: &str) {
        self.add(&Happening::Note { text });
        self.notes.push_back(text.into());
        self.notes.drain(..self.notes.len().saturating_sub(MOST_NOTES));
    }

    fn wait_for_hosts(&mut self, waiting: bool) {
        if std::mem::replace(&mut self.is_waiting_for_hosts, waiting) != waiting {
            self.add(&Happening::Outage { waiting });
        }
    }

    fn add_past_call(&mut self, path: &str, host: &str, (start, end): (f64, f64), ok: bool) {
        self.calls += 1;
        self.add(&Happening::Call { call: self.calls, path, host, start, end: Some(end), ok });
    }

    fn land(&mut self, number: u64, end: f64, ok: bool) {
        if let Some(Flight { call, path, host, start, .. }) = self.flights.remove(&number) {
            self.add(&Happening::Call { call, path: &path, host: &host, start, end: Some(end), ok });
        }
    }
}

impl Feed {
    pub fn new() -> Self {
        Self { clock: Mutex::new((Instant::now(), 0.0)), log: Mutex::default(), ended: CancellationToken::new() }
    }

    pub fn set_clock(&self, seconds: f64) {
        *self.clock.lock() = (Instant::now(), seconds);
    }

    fn seconds(&self) -> f64 {
        let (since, seconds) = *self.clock.lock();
        seconds + since.elapsed().as_secs_f64()
    }

    pub fn note(&self, text: &str) {
        self.log.lock().note(text);
    }

    /// Its latest notes, and whether it waits for a host.
    pub fn news(&self) -> (Vec<String>, bool) {
        let log = self.log.lock();
        (log.notes.iter().cloned().collect(), log.is_waiting_for_hosts)
    }

    /// Adds a signal from the history, and says whether there is room for more.
    pub fn recall(&self, stored: &StoredSignal) -> bool {
        self.log.lock().add(&Happening::signal(&stored.signal, Stage::Ended(stored.signal.fate)));
        self.recall_calls(stored)
    }

    /// The calls alone, for a pass that will tell of the signal itself.
    pub fn recall_calls(&self, StoredSignal { signal, effects, .. }: &StoredSignal) -> bool {
        let mut log = self.log.lock();
        for effect in effects.iter().filter(|effect| effect.kind == "call" && effect.ended > 0.0) {
            if let Some((host, seconds)) = effect.outcome["host"].as_str().zip(effect.outcome["seconds"].as_f64()) {
                log.add_past_call(&signal.path, host, ((effect.ended - seconds).max(0.0), effect.ended), true);
            }
        }
        for failed in &signal.failed_tries {
            log.add_past_call(&signal.path, &failed.host, (failed.start, failed.end), false);
        }
        log.events.len() <= MOST_EVENTS
    }

    pub fn hear(&self, event: Event<'_>) {
        let log = &mut *self.log.lock();
        match event {
            Event::SignalStarted(signal) => log.add(&Happening::signal(signal, Stage::Running)),
            Event::SignalEnded(signal) => log.add(&Happening::signal(signal, Stage::Ended(signal.fate))),
            Event::CallStarted { call: number, path, host, .. } => {
                let start = self.seconds();
                log.land(number, start, false);
                log.calls += 1;
                let call = log.calls;
                log.add(&Happening::Call { call, path, host, start, end: None, ok: true });
                let path = path.into();
                let host = host.into();
                log.flights.insert(number, Flight { call, path, host, start, draft: String::new(), version: 0 });
            }
            Event::TryFailed { call, .. } => log.land(call, self.seconds(), false),
            Event::WaitingForHosts => log.wait_for_hosts(true),
            Event::CallEnded(report) => {
                log.land(report.call, self.seconds(), report.reply.is_ok());
                log.wait_for_hosts(false);
            }
            Event::Draft { call, text, .. } => {
                if let Some(Flight { draft, version, .. }) = log.flights.get_mut(&call) {
                    log.version += 1;
                    *version = log.version;
                    draft.push_str(text);
                    draft.drain(..draft.ceil_char_boundary(draft.len().saturating_sub(DRAFT_BYTES)));
                }
            }
            Event::Warning(text) | Event::Published(text) => log.note(text),
            Event::Loading { what, .. } | Event::Learning { what, .. } if what != log.chore => {
                log.chore = what.into();
                log.note(what);
            }
            _ => {}
        }
    }

    pub fn end(&self, status: &str) {
        self.log.lock().events.push(Happening::End { status }.json());
        self.ended.cancel();
    }

    pub async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// Each event so far, as JSON.
    pub fn events(&self) -> Vec<Arc<str>> {
        self.log.lock().events.clone()
    }

    /// Each event from the first to the last, as JSON.
    pub fn follow(self: Arc<Self>) -> impl Stream<Item = Arc<str>> {
        stream::unfold((self, Cursor::default()), async |(feed, mut cursor)| {
            loop {
                let ended = feed.ended.is_cancelled();
                let batch = feed.since(&mut cursor, ended);
                if ended && batch.is_empty() {
                    return None;
                }
                if !batch.is_empty() {
                    return Some((stream::iter(batch), (feed, cursor)));
                }
                let _ = tokio::time::timeout(BEAT, feed.ended()).await;
                cursor.rested = true;
            }
        })
        .flatten()
    }

    fn since(&self, cursor: &mut Cursor, ended: bool) -> Vec<Arc<str>> {
        let log = self.log.lock();
        let seconds = self.seconds();
        let mut batch = Vec::new();
        if !ended && seconds >= cursor.next_clock {
            cursor.next_clock = seconds + 1.0;
            batch.push(Happening::Clock { seconds }.json());
        }
        let end = log.events.len().min(cursor.events + EVENTS_A_BATCH);
        batch.extend_from_slice(&log.events[std::mem::replace(&mut cursor.events, end)..end]);
        if !ended && end == log.events.len() && std::mem::take(&mut cursor.rested) {
            let seen = std::mem::replace(&mut cursor.version, log.version);
            let changed = log.flights.values().filter(|flight| flight.version > seen);
            batch
                .extend(changed.map(|Flight { call, path, draft, .. }| {
                    Happening::Draft { call: *call, path, text: draft }.json()
                }));
        }
        batch
    }
}

/// What one follower has had.
#[derive(Default)]
struct Cursor {
    events: usize,
    version: u64,
    next_clock: f64,
    rested: bool,
}
