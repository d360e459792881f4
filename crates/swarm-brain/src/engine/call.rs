//! One call to a model, as an effect.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use swarm_models::{
    Answer, Call, CallError, Caller, FaultKind, HostFault, Notice, Progress, Queue, Rank, Reply, Request,
};
use tokio::sync::Notify;

use super::answer::Sieve;
use super::effect::{Kind, Outcome, Ticket, mix};
use super::outcome::{Break, Cause, Stepped};
use super::transmitter::{At, Transmitter};
use super::{Host, Reach, Target};
use crate::report::Spending;
use crate::text::Text;
use crate::{CallReport, Event, Problem, Usage};

/// What a signal calls a model for. These names are stored.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Purpose {
    Work,
    Qa,
    Judge,
    Ask,
}

/// A call's outcome in the journal.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Called {
    Reply { reply: Box<Reply>, host: Text, model: Text, seconds: f64, cost: f64 },
    Fault { error: String, hint: Option<String>, oversize: bool },
}

impl Outcome for Called {
    fn is_fault(&self) -> bool {
        matches!(self, Self::Fault { .. })
    }
}

impl Called {
    fn spending(&self) -> Spending {
        let Self::Reply { reply, seconds, cost, .. } = self else { return Spending::default() };
        let usage = Usage {
            calls: 1,
            prompt_tokens: reply.prompt_tokens,
            completion_tokens: reply.completion_tokens,
            cost: *cost,
        };
        Spending { usage, seconds: *seconds }
    }

    fn fault(target: &Target, faults: &[HostFault]) -> Self {
        Self::Fault {
            error: format!("`{}` gave no reply: {}", target.name, listed(faults)),
            hint: faults.iter().find_map(|failed| failed.fault.hint.clone()),
            oversize: faults.iter().any(|failed| failed.fault.kind == FaultKind::Oversize),
        }
    }
}

pub(super) fn listed(faults: &[HostFault]) -> String {
    faults.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}

impl Transmitter<'_> {
    /// Gives the reply, and the name of the model that made it.
    pub async fn call(
        &self,
        purpose: Purpose,
        target: &Target,
        request: &Request,
        at: At<'_>,
    ) -> Stepped<(Reply, Text)> {
        self.fits(request.messages.iter().map(|message| message.content.len()).max().unwrap_or(0), "the prompt")?;
        let (queue, hosts) = match &target.reach {
            Reach::Pool { queue, hosts } => (queue, hosts),
            Reach::Brain(brain) => {
                return Ok((Box::pin(self.call_brain(brain, request, at)).await?, target.name.clone()));
            }
        };
        let called = match self.recall(Kind::Call, at, &(purpose, &target.identity, request)).await? {
            Ok(called) => called,
            Err(ticket) => {
                let mut request = request.clone();
                request.settings.seed = self.seed(purpose, request.settings.seed, &ticket, at);
                let is_answer = purpose == Purpose::Work && ticket.occurrence == 0 && self.writes_the_answer(at);
                let (called, slot) = self.dial(purpose, is_answer, target, queue, hosts, &request).await?;
                let shown =
                    Shown { purpose, model: &target.name, sample: at.sample, attempt: at.attempt, request: &request };
                self.write(ticket, &shown, Some(&called), called.spending()).await?;
                // The slot is held until the reply is safe, so a crash loses no more replies than there are slots.
                drop(slot);
                called
            }
        };
        self.ledger.lock().spent += called.spending();
        match called {
            Called::Reply { reply, model, .. } => Ok((*reply, model)),
            Called::Fault { error, hint, oversize } => {
                let hint = hint.or_else(|| Some("`swarm check --probe` tries each host".into()));
                Err(Break::problem(
                    if oversize { Cause::Oversize } else { Cause::Hosts },
                    Problem { message: error, hint },
                ))
            }
        }
    }

    /// Calls that repeat a request must not repeat its seed. Samples get one even if the layer sets none,
    /// since some hosts have a fixed default.
    fn seed(&self, purpose: Purpose, set: Option<u32>, ticket: &Ticket, at: At<'_>) -> Option<u32> {
        let salt = self.frame.outer.as_ref().map_or(0, |outer| outer.salt);
        let variant = (at.sample, at.attempt, ticket.occurrence, ticket.void, salt);
        let mixed = match set {
            Some(_) if variant == (0, 0, 0, 0, 0) => return set,
            Some(seed) => mix(&(seed, variant)),
            None if purpose == Purpose::Work && self.layer.decide.is_some() => {
                mix(&(&self.frame.session().id, &self.signal.path, variant))
            }
            None => return None,
        };
        Some((mixed >> 33) as u32)
    }

    async fn dial(
        &self,
        purpose: Purpose,
        is_answer: bool,
        target: &Target,
        queue: &Queue,
        hosts: &[Host],
        request: &Request,
    ) -> Stepped<(Called, Option<swarm_models::Slot>)> {
        let (row, session) = (&self.frame.row, self.frame.session());
        if row.is_held_back() {
            return Err(Break::Suspend);
        }
        let ahead = self.layer.calls_ahead + self.frame.outer.as_ref().map_or(0, |outer| outer.calls_ahead);
        let line = Line {
            transmitter: self,
            target,
            drafts: ahead == 0 && purpose == Purpose::Work,
            answer: is_answer.then(|| Mutex::new(Sieve::new())),
            number: OnceLock::new(),
            in_flight: AtomicBool::new(false),
            grounded: Notify::new(),
        };
        let limits = session.limits();
        let call = Call {
            request,
            rank: Rank { order: self.task.path.order(), ahead },
            caller: &line,
            time_limit: limits.call_time,
            text_limit: limits.text_size,
            patience: limits.wait_for_hosts,
            answered_since: session.hosts_known_since,
        };
        let answered = tokio::select! {
            biased;
            () = row.halt.cancelled() => Err(CallError::Withdrawn),
            answered = queue.call(call) => answered,
            () = line.withdrawn() => Err(CallError::Withdrawn),
        };
        let (called, slot, host) = match answered {
            Ok(Answer { reply, replica, time, slot, .. }) => {
                let host = &hosts[replica];
                let (cost, seconds, model) = (
                    host.cost(reply.prompt_tokens, reply.completion_tokens),
                    time.as_secs_f64(),
                    host.model_name.clone(),
                );
                (
                    Some(Called::Reply { reply: reply.into(), host: host.label.clone(), model, seconds, cost }),
                    Some(slot),
                    Some(host),
                )
            }
            Err(CallError::Failed(faults)) => {
                let host = faults.first().and_then(|last| hosts.iter().find(|host| *host.label == last.host));
                (Some(Called::fault(target, &faults)), None, host)
            }
            Err(CallError::HostsAway(faults)) => {
                let waited = humantime::format_duration(limits.wait_for_hosts);
                let message = format!(
                    "no host of `{}` came back within {waited} (`Limits.WaitForHosts`): {}",
                    target.name,
                    listed(&faults)
                );
                session.suspend(Problem::new(message, "start a host again"));
                (None, None, None)
            }
            Err(CallError::Withdrawn) => {
                // If it was the clock that withdrew the call, this makes the run `limited`.
                row.is_held_back();
                (None, None, None)
            }
        };
        line.report(request, called.as_ref(), host.or(hosts.first()));
        called.map(|called| (called, slot)).ok_or(Break::Suspend)
    }
}

/// A call's request in the journal.
#[derive(Serialize)]
struct Shown<'a> {
    purpose: Purpose,
    model: &'a str,
    sample: u32,
    attempt: u32,
    #[serde(flatten)]
    request: &'a Request,
}

/// Hears from the pool how a call is doing.
struct Line<'a> {
    transmitter: &'a Transmitter<'a>,
    target: &'a Target,
    drafts: bool,
    answer: Option<Mutex<Sieve>>,
    /// Given when the call first starts.
    number: OnceLock<u64>,
    in_flight: AtomicBool,
    grounded: Notify,
}

impl Line<'_> {
    /// Ends when the run wants no more calls, and no host is working on this one.
    async fn withdrawn(&self) {
        self.transmitter.frame.row.drain.cancelled().await;
        while self.in_flight.load(Ordering::Acquire) {
            self.grounded.notified().await;
        }
    }

    fn number(&self) -> u64 {
        *self.number.get_or_init(|| self.transmitter.frame.session().call_numbers.fetch_add(1, Ordering::Relaxed))
    }

    fn report(&self, request: &Request, called: Option<&Called>, host: Option<&Host>) {
        let (Some(&call), Some(host)) = (self.number.get(), host) else { return };
        let reply = match called {
            Some(Called::Reply { reply, .. }) => Ok(&**reply),
            Some(Called::Fault { error, .. }) => Err(error.as_str()),
            None => Err("the run stopped"),
        };
        let spending = called.map(Called::spending).unwrap_or_default();
        self.transmitter.frame.session().tell(Event::CallEnded(&CallReport {
            call,
            path: &self.transmitter.signal.path,
            provider: host.provider,
            model: &host.model_name,
            host: called.is_some().then_some(&host.label),
            request,
            reply,
            usage: spending.usage,
            time: Duration::from_secs_f64(spending.seconds),
        }));
    }
}

impl Caller for Line<'_> {
    fn may_start(&self) -> bool {
        let admitted = self.transmitter.frame.row.admit_call();
        self.in_flight.store(admitted, Ordering::Release);
        admitted
    }

    fn notice(&self, notice: Notice<'_>) {
        let session = self.transmitter.frame.session();
        match notice {
            Notice::Started(host) => {
                self.in_flight.store(true, Ordering::Release);
                self.answer.iter().for_each(|sieve| sieve.lock().start());
                session.tell(Event::CallStarted { call: self.number(), path: &self.transmitter.signal.path, host });
            }
            Notice::Progress(Progress::Text(text)) if self.drafts => {
                session.tell(Event::Draft { call: self.number(), text });
                if let Some(text) =
                    self.answer.as_ref().map(|sieve| sieve.lock().pass(text)).filter(|text| !text.is_empty())
                {
                    session.tell(Event::Answer(&text));
                }
            }
            Notice::Progress(Progress::Loading { what, done, total }) => {
                session.tell(Event::Loading { what, done, total })
            }
            Notice::Progress(Progress::Warning(text)) => session.warn(text),
            Notice::Progress(_) => {}
            Notice::Failed(failed) => {
                self.transmitter.note(failed.to_string());
                if failed.fault.kind != FaultKind::Oversize {
                    session.warn(&failed.to_string());
                }
            }
            Notice::Waiting(faults) => {
                self.in_flight.store(false, Ordering::Release);
                self.grounded.notify_one();
                let most = humantime::format_duration(session.limits().wait_for_hosts);
                session.warn(&format!(
                    "waiting up to {most} for a host of `{}` to come back: {}",
                    self.target.name,
                    listed(faults)
                ));
            }
        }
    }
}
