//! Hears from the pool how one call is doing, and tells the run's observer.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use swarm_models::{Caller, FaultKind, Finish, Notice, Progress, Reply, Request};
use tokio::sync::Notify;

use super::answer::AnswerFilter;
use crate::engine::inputs::Scene;
use crate::models::{PooledModel, ReasoningHabit, listed};
use crate::reply::reasoning::Reader;
use crate::report::Spending;
use crate::{CallReport, Event, FailedTry, Host};

/// For one signal.
const MOST_FAILED_TRIES: usize = 100;

/// How long the first answer of a model is held back, to see whether it is reasoning.
const FIRST_ANSWER_HOLD: Duration = Duration::from_millis(700);

/// What is passed on of a reply while it arrives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Streaming {
    Nothing,
    Draft,
    DraftAndAnswer,
}

pub(super) struct CallObserver<'a> {
    scene: &'a Scene<'a>,
    model: &'a PooledModel,
    request: &'a Request,
    streaming: Streaming,
    answer: Option<Box<Mutex<AnswerFilter<'a>>>>,
    /// Given when the call first starts.
    number: OnceLock<u64>,
    is_in_flight: AtomicBool,
    /// The try that is under way, as it would be noted if it failed.
    present_try: Mutex<Option<FailedTry>>,
    left_its_host: Notify,
    text_arrived: Notify,
}

impl<'a> CallObserver<'a> {
    pub fn new(scene: &'a Scene<'a>, model: &'a PooledModel, request: &'a Request, streaming: Streaming) -> Self {
        let filter = || Box::new(Mutex::new(AnswerFilter::new(Reader(request), *model.reasoning_habit.lock())));
        Self {
            scene,
            model,
            request,
            streaming,
            answer: (streaming == Streaming::DraftAndAnswer).then(filter),
            number: OnceLock::new(),
            is_in_flight: AtomicBool::new(false),
            present_try: Mutex::default(),
            left_its_host: Notify::new(),
            text_arrived: Notify::new(),
        }
    }

    /// Ends when the run wants no more calls, and no host is working on this one.
    pub async fn withdrawn(&self) {
        self.scene.frame.row.drain.cancelled().await;
        while self.is_in_flight.load(Ordering::Acquire) {
            self.left_its_host.notified().await;
        }
    }

    /// Runs beside the call, and never ends.
    pub async fn release_held_answer(&self) -> std::convert::Infallible {
        let Some(filter) = &self.answer else { return std::future::pending().await };
        loop {
            self.text_arrived.notified().await;
            Box::pin(tokio::time::sleep(FIRST_ANSWER_HOLD)).await;
            let text = filter.lock().give_benefit_of_doubt();
            self.tell_answer(&text);
        }
    }

    pub fn has_passed_text(&self) -> bool {
        self.answer.as_ref().is_some_and(|filter| filter.lock().has_passed_text())
    }

    /// Passes on what was held back of a whole reply, and learns how the model marks its reasoning.
    pub fn finish_answer(&self, reply: &Reply) {
        let Some(filter) = self.answer.as_ref().filter(|_| reply.finish == Finish::Stop) else { return };
        let rest = filter.lock().rest(&reply.text);
        self.tell_answer(rest);
        let mut habit = self.model.reasoning_habit.lock();
        if Reader(self.request).after_unopened_reasoning(&reply.text).is_some() {
            *habit = ReasoningHabit::Unopened;
        } else if *habit == ReasoningHabit::Unknown {
            *habit = ReasoningHabit::Marked;
        }
    }

    /// `outcome` is None for a call that the run stopped.
    pub fn report(&self, outcome: Option<Result<&Reply, &str>>, spending: Spending, host: Option<&Host>) {
        if let Some(Err(_)) = outcome {
            self.note_failed_try();
        }
        let (Some(&call), Some(host)) = (self.number.get(), host.or(self.model.hosts.first())) else { return };
        self.scene.session().tell(Event::CallEnded(&CallReport {
            call,
            path: &self.scene.path,
            provider: host.provider,
            model: &host.model_name,
            host: outcome.is_some().then_some(&host.label),
            request: self.request,
            reply: outcome.unwrap_or(Err("the run stopped")),
            usage: spending.usage,
            time: Duration::from_secs_f64(spending.seconds),
        }));
    }

    fn seconds(&self) -> f64 {
        self.scene.session().budget.elapsed().as_secs_f64()
    }

    fn note_failed_try(&self) {
        let Some(begun) = self.present_try.lock().take() else { return };
        self.scene.session().tell(Event::TryFailed { call: self.number() });
        let failed_tries = &mut self.scene.remarks.lock().failed_tries;
        if failed_tries.len() < MOST_FAILED_TRIES {
            failed_tries.push(FailedTry { end: self.seconds(), ..begun });
        }
    }

    fn number(&self) -> u64 {
        *self.number.get_or_init(|| self.scene.session().call_numbers.fetch_add(1, Ordering::Relaxed))
    }

    fn tell_answer(&self, text: &str) {
        if !text.is_empty() {
            self.scene.session().tell(Event::Answer(text));
        }
    }
}

impl Caller for CallObserver<'_> {
    fn may_start(&self) -> bool {
        let admitted = self.scene.frame.row.admit_call();
        self.is_in_flight.store(admitted, Ordering::Release);
        admitted
    }

    fn notice(&self, notice: Notice<'_>) {
        let session = self.scene.session();
        match notice {
            Notice::Started(host) => {
                self.note_failed_try();
                *self.present_try.lock() = Some(FailedTry { host: host.into(), start: self.seconds(), end: 0.0 });
                self.is_in_flight.store(true, Ordering::Release);
                self.answer.iter().for_each(|filter| filter.lock().start());
                session.tell(Event::CallStarted { call: self.number(), path: &self.scene.path, host });
            }
            Notice::Progress(Progress::Text(text)) if self.streaming != Streaming::Nothing => {
                session.tell(Event::Draft { call: self.number(), text });
                if let Some(filter) = &self.answer {
                    let passed = filter.lock().pass(text);
                    self.tell_answer(&passed);
                    self.text_arrived.notify_one();
                }
            }
            Notice::Progress(Progress::Loading { what, done, total }) => {
                session.tell(Event::Loading { what, done, total })
            }
            Notice::Progress(Progress::Warning(text)) => session.warn(text),
            Notice::Progress(_) => {}
            Notice::Failed(failed) => {
                self.note_failed_try();
                self.scene.note(failed.to_string());
                if failed.fault.kind != FaultKind::Oversize {
                    session.warn(&failed.to_string());
                }
            }
            Notice::Waiting(faults) => {
                self.note_failed_try();
                session.tell(Event::WaitingForHosts);
                self.is_in_flight.store(false, Ordering::Release);
                self.left_its_host.notify_one();
                let most = humantime::format_duration(session.limits().wait_for_hosts);
                let name = &self.model.name;
                session.warn(&format!("waiting up to {most} for a host of `{name}` to come back: {}", listed(faults)));
            }
        }
    }
}
