//! One call to a model, as an effect.

use serde::{Deserialize, Serialize};
use swarm_models::{Answer, CallError, FaultKind, Finish, HostFault, Rank, Reply, Request};

use super::answer::writes_the_answer;
use super::nested::call_brain;
use super::observer::{CallObserver, Streaming};
use crate::Usage;
use crate::brain::{Backend, ResolvedModel};
use crate::engine::effects::{Door, Kind, Occasion, Outcome, Recalled, Ticket};
use crate::engine::inputs::{Input, Scene};
use crate::engine::state::{Break, Cause, Cue, Stepped};
use crate::journal::{FormerDigest, Replay, Reuse};
use crate::models::{PooledModel, listed};
use crate::reply::reasoning::Reader;
use crate::report::Spending;
use crate::stable::mix;
use crate::text::Text;

/// What a call gave.
pub(crate) struct Replied {
    pub reply: Reply,
    /// The name of the model that made it.
    pub model: Text,
    /// Whether it may be used even if it was cut: the cap was the brain's own, or a client has its text already.
    pub may_be_cut: bool,
    /// That of an inner brain's results.
    pub certainty: Option<crate::Certainty>,
    /// What a test says of it, in the place of its tokens.
    pub scripted_confidence: Option<f64>,
}

impl Replied {
    /// Its text without its reasoning, or why it cannot be used.
    pub fn usable_text(&self, request: &Request) -> Result<&str, String> {
        let text = Reader(request).answer(&self.reply.text);
        match &self.reply.finish {
            Finish::Blocked(why) => Err(format!("the provider blocked the reply ({why})")),
            Finish::Length if !self.may_be_cut => {
                Err("the model's own token cap cut the reply; set `MaxTokens`, or raise `ContextSize`".into())
            }
            Finish::Length if text.trim().is_empty() => Err("`MaxTokens` ran out before the answer began".into()),
            _ if text.trim().is_empty() => Err("the reply was empty".into()),
            _ => Ok(text),
        }
    }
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

    fn replay(&self) -> Replay {
        match self {
            Self::Fault { .. } => Replay::RetryOnResume,
            // Its own run rests on it, and no other should take it from the cache.
            Self::Reply { streamed: true, .. } => Replay::FailureKept,
            Self::Reply { .. } => Replay::Success,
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

    fn reply(&self) -> Result<&Reply, &str> {
        match self {
            Self::Reply { reply, .. } => Ok(reply),
            Self::Fault { error, .. } => Err(error),
        }
    }

    fn fault(model: &PooledModel, faults: &[HostFault]) -> Self {
        Self::Fault {
            error: format!("`{}` gave no reply: {}", model.name, listed(faults)),
            hint: faults.iter().find_map(|failed| failed.fault.hint.clone()),
            oversize: faults.iter().any(|failed| failed.fault.kind == FaultKind::Oversize),
        }
    }
}

pub(crate) async fn call_model(
    door: &Door<'_>,
    purpose: Purpose,
    model: &ResolvedModel,
    request: &Request,
    input: Input<'_>,
) -> Stepped<Replied> {
    let longest_message = request.messages.iter().map(|message| message.content.len()).max().unwrap_or(0);
    input.scene.check_size(longest_message, "the prompt")?;
    let model = match &model.backend {
        Backend::Pool(pooled) => pooled,
        Backend::Brain(brain) => {
            let (reply, certainty) = Box::pin(call_brain(door, brain, request, input)).await?;
            return Ok(Replied {
                reply,
                model: model.name.clone(),
                may_be_cut: true,
                certainty,
                scripted_confidence: None,
            });
        }
        Backend::Learned(_) => {
            let message = format!("`{}` reads no prompt", model.name);
            return Err(Break::fail(Cause::Brain, message, "name a language model for this step"));
        }
    };
    let session = input.scene.session();
    if let Some(rehearsal) = &session.options.rehearsal {
        let scripted = session.or_abandon(rehearsal.reply(&cue_of(purpose, input)))?;
        return Ok(Replied {
            reply: scripted.reply,
            model: model.name.clone(),
            may_be_cut: request.settings.max_tokens.is_some(),
            certainty: None,
            scripted_confidence: scripted.confidence,
        });
    }
    let ticket_for = |identity: &str| door.ticket(Kind::Call, input.occasion, &(purpose, identity, request));
    let mut ticket = ticket_for(&model.identity);
    ticket.former = model.former_identity.as_deref().map(|former| FormerDigest::Complete(ticket_for(former).digest));
    let is_repeatable = request.settings.temperature == Some(0.0) || request.settings.seed.is_some();
    let called = match door.redeem(ticket, if is_repeatable { Reuse::Freely } else { Reuse::Once }).await? {
        Recalled::Found(called) => called,
        Recalled::Missing(ticket) => {
            let mut request = request.clone();
            request.settings.seed = seed(door, purpose, request.settings.seed, &ticket, input);
            let (called, slot) = call_pool(model, &request, streaming(purpose, &ticket, input), input.scene).await?;
            let Occasion { sample, attempt } = input.occasion;
            let shown = Shown { purpose, model: &model.name, sample, attempt, request: &request };
            door.write(ticket, &shown, &called, called.spending()).await?;
            // The slot is held until the reply is safe, so a crash loses no more replies than there are slots.
            drop(slot);
            called
        }
    };
    input.scene.remarks.lock().spent += called.spending();
    match called {
        Called::Reply { reply, model, streamed, .. } => {
            let may_be_cut = streamed || request.settings.max_tokens.is_some();
            Ok(Replied { reply: *reply, model, may_be_cut, certainty: None, scripted_confidence: None })
        }
        Called::Fault { error, hint, oversize } => {
            let cause = if oversize { Cause::Oversize } else { Cause::Hosts };
            Err(Break::problem(cause, crate::Problem { kind: crate::ProblemKind::NoReply, message: error, hint }))
        }
    }
}

/// Who asks, for a test.
pub(crate) fn cue_of(purpose: Purpose, input: Input<'_>) -> Cue<'_> {
    let purpose = serde_json::json!(purpose);
    let place = Cue::place(&input.scene.path, purpose.as_str().unwrap_or_default(), input.occasion.sample.into());
    Cue { layer: &input.scene.layer.name, place }
}

/// Calls that repeat a request must not repeat its seed. Samples get one even if the layer sets none,
/// since some hosts have a fixed default.
fn seed(door: &Door<'_>, purpose: Purpose, set: Option<u32>, ticket: &Ticket, input: Input<'_>) -> Option<u32> {
    let scene = input.scene;
    let variant = (input.occasion.sample, input.occasion.attempt, ticket.occurrence, ticket.failed_tries, door.salt());
    let mixed = match set {
        Some(_) if variant == (0, 0, 0, 0, 0) => return set,
        Some(seed) => mix(&(seed, variant)),
        None if purpose == Purpose::Work && scene.layer.decide.is_some() => {
            mix(&(&scene.session().id, &scene.path, variant))
        }
        None => return None,
    };
    Some((mixed >> 33) as u32)
}

fn streaming(purpose: Purpose, ticket: &Ticket, input: Input<'_>) -> Streaming {
    match purpose {
        Purpose::Work if ticket.occurrence == 0 && writes_the_answer(input) => Streaming::DraftAndAnswer,
        Purpose::Work if input.scene.frame.calls_ahead_of(input.scene.layer) == 0 => Streaming::Draft,
        _ => Streaming::Nothing,
    }
}

async fn call_pool(
    model: &PooledModel,
    request: &Request,
    streaming: Streaming,
    scene: &Scene<'_>,
) -> Stepped<(Called, Option<swarm_models::Slot>)> {
    let row = &scene.frame.row;
    let session = scene.session();
    if row.is_held_back() {
        return Err(Break::Suspend);
    }
    let observer = CallObserver::new(scene, model, request, streaming);
    let ahead = scene.frame.calls_ahead_of(scene.layer);
    let rank = Rank { caller: session.caller, order: scene.task.path.order(), ahead };
    let answered = tokio::select! {
        biased;
        () = row.halt.cancelled() => Err(CallError::Withdrawn),
        answered = model.queue.call(session.call(request, rank, &observer)) => answered,
        () = observer.withdrawn() => Err(CallError::Withdrawn),
        never = observer.release_held_answer() => match never {},
    };
    match answered {
        Ok(Answer { reply, replica, time, slot, .. }) => {
            let host = &model.hosts[replica];
            observer.finish_answer(&reply);
            let is_cut_by_host = reply.finish == Finish::Length && request.settings.max_tokens.is_none();
            let called = Called::Reply {
                host: host.label.clone(),
                model: host.model_name.clone(),
                seconds: time.as_secs_f64(),
                cost: host.prices.of_reply(&reply),
                streamed: is_cut_by_host && session.options.is_streamed && observer.has_passed_text(),
                reply: reply.into(),
            };
            observer.report(Some(called.reply()), called.spending(), Some(host));
            return Ok((called, Some(slot)));
        }
        Err(CallError::Failed(faults)) => {
            let called = Called::fault(model, &faults);
            observer.report(Some(called.reply()), Spending::default(), model.host_that_failed_last(&faults));
            return Ok((called, None));
        }
        Err(CallError::HostsAway(faults)) => {
            session.suspend(model.stayed_away(&faults, session.limits().wait_for_hosts));
        }
        // If it was the clock that withdrew the call, this makes the run `limited`.
        Err(CallError::Withdrawn) => _ = row.is_held_back(),
    }
    observer.report(None, Spending::default(), None);
    Err(Break::Suspend)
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
