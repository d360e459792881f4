//! A neuron, and how a model's reply becomes a text that may be passed on.

use swarm_models::{Finish, Message, Reply, Request, Role, ToolCall, is_bound_to_its_context, without_providers_parts};

use super::attempts::{Brief, Correction};
use super::call::{Purpose, Replied};
use crate::brain::{Context, Neuron, Target};
use crate::engine::signal::{At, Transmitter};
use crate::engine::state::{Break, Cause, Draft, Stepped};
use crate::reply::reasoning::Reader;
use crate::reply::tool_calls::written_calls;
use crate::text::Text;

/// A rough mean for English and code. No provider's tokenizer is at hand, and the host has the last word.
const BYTES_A_TOKEN: usize = 4;

/// A reply, or why it cannot be used.
pub(super) type Heard = Result<Draft, String>;

impl Neuron {
    /// Steps 5 and 6. `seat` is the neuron whose conversation this belongs to.
    pub(super) async fn work(
        &self,
        signal: &Transmitter<'_>,
        brief: &Brief<'_>,
        seat: usize,
        refused: &[Correction],
        at: At<'_>,
    ) -> Stepped<Heard> {
        let lineage;
        let mut history: &[Message] = match signal.layer.context {
            Some(Context::Chat) => &signal.frame.chat,
            Some(Context::Neuron) => signal.memory.conversations.get(seat).map_or(&[], Vec::as_slice),
            Some(Context::Lineage) => {
                lineage = signal.task.trail.lineage();
                &lineage
            }
            Some(Context::None) | None => &[],
        };
        let persona = (!brief.persona.trim().is_empty()).then(|| Message::new(Role::System, brief.persona.clone()));
        let mut asked = self.asked(brief, refused);
        asked.splice(..0, signal.material.examples.iter().filter(|_| self.model.brain().is_none()).cloned());
        let mut request = Request::new(Vec::new());
        request.settings = signal.layer.settings.clone();
        request.tools = brief.offers.iter().map(|offer| offer.tool.clone()).collect();
        // A model that is held to a form cannot call a tool, so it is only told of the form.
        request.form = brief.form.as_ref().filter(|_| request.tools.is_empty()).map(|check| check.form());

        let whole_history = history.len();
        if let Some(window) = self.model.window {
            history = self.fit(history, window, tokens(persona.iter().chain(&asked)), request.settings.max_tokens)?;
        }
        let mut errands = Vec::new();
        let mut rounds = 0;
        let replied = loop {
            // Thinking that an earlier attempt had signed is void after a trim, and a finished turn can do without it.
            if history.len() < whole_history && asked.iter().any(is_bound_to_its_context) {
                asked = asked.iter().map(without_providers_parts).collect();
            }
            request.messages = persona.iter().chain(history).chain(&asked).chain(&errands).cloned().collect();
            let may_trim = !history.is_empty() && !errands.iter().any(is_bound_to_its_context);
            let replied = match signal.call(Purpose::Work, &self.model, &request, at).await {
                Err(Break::Fail(failure)) if failure.cause == Cause::Oversize && may_trim => {
                    history = &history[history.len().div_ceil(4) * 2..];
                    continue;
                }
                called => called?,
            };
            let Some(turn) = turn_with_calls(&replied.reply, &request, brief) else { break replied };
            let answers = Box::pin(signal.run_errands(&brief.offers, &turn.calls, rounds, at)).await?;
            errands.extend([turn].into_iter().chain(answers));
            rounds += 1;
        };
        Ok(usable(&replied, &request).map(|text| {
            let text: Text = text.into();
            let exchange =
                [Message::new(Role::User, brief.prompt.clone()), Message::new(Role::Assistant, text.clone())];
            Draft {
                text,
                exchange: Some(exchange),
                model: Some(replied.model.clone()),
                neuron: seat,
                agreement: None,
                cut: replied.reply.finish == Finish::Length,
                errands,
            }
        }))
    }

    /// The prompt, then each refused answer with the reason. A brain takes one task, so it gets all in one.
    fn asked(&self, brief: &Brief<'_>, refused: &[Correction]) -> Vec<Message> {
        let corrections = brief.corrections.iter().chain(refused);
        if self.model.brain().is_some() {
            let told =
                corrections.map(|told| format!("\n\nAn earlier answer was:\n{}\n\n{}", told.answer, told.request()));
            return vec![Message::new(Role::User, told.fold(brief.prompt.to_string(), |all, told| all + &told))];
        }
        let told = corrections.flat_map(Correction::exchange);
        let form = brief.form.as_ref().filter(|_| !brief.offers.is_empty());
        let prompt =
            form.map_or(brief.prompt.clone(), |check| format!("{}\n\n{}", brief.prompt, check.instruction()).into());
        [Message::new(Role::User, prompt)].into_iter().chain(told).collect()
    }

    /// The latest exchanges that fit the window beside the prompt and the reply.
    fn fit<'h>(
        &self,
        mut history: &'h [Message],
        window: u32,
        prompt: usize,
        reply: Option<u32>,
    ) -> Stepped<&'h [Message]> {
        let Some(left) = (window as usize).checked_sub(prompt) else {
            let message = format!(
                "the prompt has about {prompt} tokens, and the `ContextSize` of `{}` is {window}",
                self.model.name
            );
            return Err(Break::fail(
                Cause::Oversize,
                message,
                "raise `ContextSize`, or split the text with `chunks` and `Reduce` with `Batch`",
            ));
        };
        let (room, mut needed) = (left.saturating_sub(reply.unwrap_or(window / 8) as usize), tokens(history));
        while let Some((oldest, later)) = history.split_at_checked(2).filter(|_| needed > room) {
            (history, needed) = (later, needed - tokens(oldest));
        }
        Ok(history)
    }
}

fn tokens<'m>(messages: impl IntoIterator<Item = &'m Message>) -> usize {
    messages.into_iter().map(|message| message.content.len().div_ceil(BYTES_A_TOKEN)).sum()
}

/// The reply as a turn that calls tools, whether its host or only its text says so.
fn turn_with_calls(reply: &Reply, request: &Request, brief: &Brief<'_>) -> Option<Message> {
    // A reply that was cut may have half a call in it.
    if request.tools.is_empty() || reply.finish != Finish::Stop {
        return None;
    }
    if !reply.calls.is_empty() {
        return Some(reply.turn());
    }
    let answer = Reader(request).answer(&reply.text);
    let is_the_result = brief.form.as_ref().is_some_and(|check| check.conform(answer).is_ok());
    let calls = written_calls(answer, &request.tools).filter(|_| !is_the_result)?;
    // An id is a part of the next request's hash, so it comes from the call's place alone.
    let id = |position: usize| format!("t{:04}{position:04}", request.messages.len());
    let mut turn = Message::new(Role::Assistant, "");
    let calls = calls.into_iter().enumerate();
    turn.calls = calls.map(|(position, (name, arguments))| ToolCall::new(id(position), name, arguments)).collect();
    Some(turn)
}

/// A reply's text without its reasoning, or why it cannot be used.
fn usable<'r>(Replied { reply, may_be_cut, .. }: &'r Replied, request: &Request) -> Result<&'r str, String> {
    let text = Reader(request).answer(&reply.text);
    match &reply.finish {
        Finish::Blocked(why) => Err(format!("the provider blocked the reply ({why})")),
        Finish::Length if !may_be_cut => {
            Err("the model's own token cap cut the reply; set `MaxTokens`, or raise `ContextSize`".into())
        }
        Finish::Length if text.trim().is_empty() => Err("`MaxTokens` ran out before the answer began".into()),
        _ if text.trim().is_empty() => Err("the reply was empty".into()),
        _ => Ok(text),
    }
}

impl Transmitter<'_> {
    /// Calls a model beside the layer's own work, until `read` accepts its reply or `Attempts` run out.
    pub async fn consult<T>(
        &self,
        purpose: Purpose,
        target: &Target,
        mut request: Request,
        at: At<'_>,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Stepped<T> {
        let mut why = String::new();
        for _ in 0..self.layer.attempts {
            let replied = self.call(purpose, target, &request, at).await?;
            why = match usable(&replied, &request).map(|text| (read(text), text)) {
                Ok((Ok(read), _)) => return Ok(read),
                Ok((Err(reason), text)) => {
                    request.messages.extend(
                        Correction { errands: Vec::new(), answer: text.into(), reason: reason.clone() }.exchange(),
                    );
                    reason
                }
                Err(why) => why,
            };
        }
        let message = format!("`{}` gave no usable reply in {}: {why}", target.name, attempts(self.layer.attempts));
        Err(Break::fail(Cause::Replies, message, "use a stronger model there, or raise `Attempts`"))
    }
}

pub(super) fn attempts(count: u32) -> String {
    if count == 1 { "1 attempt".into() } else { format!("{count} attempts") }
}
