//! One call to a model, as an effect.

use serde::{Deserialize, Serialize};
use swarm_models::{Answer, Call, CallError, FaultKind, Finish, HostFault, Queue, Rank, Reply, Request};

use super::call_observer::{CallObserver, Streaming, listed};
use crate::brain::{Reach, Target};
use crate::engine::effects::{Kind, Outcome, Ticket};
use crate::engine::signal::{At, Transmitter};
use crate::engine::state::{Break, Cause, Stepped};
use crate::journal::{FormerDigest, Reuse, Standing};
use crate::report::Spending;
use crate::stable::mix;
use crate::text::Text;
use crate::{Host, Problem, Usage};

/// What a call gave.
pub(crate) struct Replied {
    pub reply: Reply,
    /// The name of the model that made it.
    pub model: Text,
    /// Whether it may be used even if it was cut: the cap was the brain's own, or a client has its text already.
    pub may_be_cut: bool,
}

/// What a signal calls a model for. These names are stored.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Purpose {
    Work,
    Qa,
    Judge,
    Ask,
}

/// A call's outcome in the journal.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Called {
    Reply {
        reply: Box<Reply>,
        host: Text,
        model: Text,
        seconds: f64,
        cost: f64,
        /// The host's own cap cut it after its start had gone to a client.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        streamed: bool,
    },
    Fault {
        error: String,
        hint: Option<String>,
        oversize: bool,
    },
}

impl Outcome for Called {
    fn is_fault(&self) -> bool {
        matches!(self, Self::Fault { .. })
    }

    fn standing(&self) -> Standing {
        match self {
            Self::Fault { .. } => Standing::Void,
            // Its own run rests on it, and no other should take it from the cache.
            Self::Reply { streamed: true, .. } => Standing::Stood,
            Self::Reply { .. } => Standing::Good,
        }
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

impl Transmitter<'_> {
    pub async fn call(&self, purpose: Purpose, target: &Target, request: &Request, at: At<'_>) -> Stepped<Replied> {
        self.fits(request.messages.iter().map(|message| message.content.len()).max().unwrap_or(0), "the prompt")?;
        let (queue, hosts) = match &target.reach {
            Reach::Pool { queue, hosts } => (queue, hosts),
            Reach::Brain(brain) => {
                let reply = Box::pin(self.call_brain(brain, request, at)).await?;
                return Ok(Replied { reply, model: target.name.clone(), may_be_cut: true });
            }
        };
        let mut ticket = self.ticket(Kind::Call, at, &(purpose, &target.identity, request));
        if let Some(identity) = &target.former_identity {
            ticket.former =
                Some(FormerDigest::Complete(self.ticket(Kind::Call, at, &(purpose, identity, request)).digest));
        }
        let is_repeatable = request.settings.temperature == Some(0.0) || request.settings.seed.is_some();
        let called = match self.redeem(ticket, if is_repeatable { Reuse::Freely } else { Reuse::Once }).await? {
            Ok(called) => called,
            Err(ticket) => {
                let mut request = request.clone();
                request.settings.seed = self.seed(purpose, request.settings.seed, &ticket, at);
                let is_answer = purpose == Purpose::Work && ticket.occurrence == 0 && self.writes_the_answer(at);
                let (called, slot) = self.call_pool(purpose, is_answer, target, queue, hosts, &request).await?;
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
            Called::Reply { reply, model, streamed, .. } => {
                Ok(Replied { reply: *reply, model, may_be_cut: streamed || request.settings.max_tokens.is_some() })
            }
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

    async fn call_pool(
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
        let streaming = match (is_answer, ahead == 0 && purpose == Purpose::Work) {
            (true, _) => Streaming::DraftAndAnswer,
            (false, true) => Streaming::Draft,
            (false, false) => Streaming::Nothing,
        };
        let observer = CallObserver::new(self, target, request, streaming);
        let limits = session.limits();
        let call = Call {
            request,
            rank: Rank { caller: session.caller, order: self.task.path.order(), ahead },
            caller: &observer,
            time_limit: limits.call_time,
            text_limit: limits.text_size,
            patience: limits.wait_for_hosts,
            answered_since: session.hosts_known_since,
        };
        let answered = tokio::select! {
                    biased;
                    () = row.halt.cancelled() => Err(CallError::Withdrawn),
                    answered = queue.call(call) => answered,
                    () = observer.withdrawn() => Err(CallError::Withdrawn),
        never = observer.release_held_answer() => match never {},
                };
        let (called, slot, host) = match answered {
            Ok(Answer { reply, replica, time, slot, .. }) => {
                let host = &hosts[replica];
                observer.finish_answer(&reply);
                let is_cut_by_host = reply.finish == Finish::Length && request.settings.max_tokens.is_none();
                let called = Called::Reply {
                    host: host.label.clone(),
                    model: host.model_name.clone(),
                    seconds: time.as_secs_f64(),
                    cost: host.prices.of_reply(&reply),
                    streamed: is_cut_by_host && session.run.is_streamed && observer.has_passed_text(),
                    reply: reply.into(),
                };
                (Some(called), Some(slot), Some(host))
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
        let outcome = called.as_ref().map(|called| match called {
            Called::Reply { reply, .. } => Ok(&**reply),
            Called::Fault { error, .. } => Err(error.as_str()),
        });
        observer.report(outcome, called.as_ref().map(Called::spending).unwrap_or_default(), host.or(hosts.first()));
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
