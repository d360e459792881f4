//! `Context` and the call: builds a neuron's request, and goes round with its tools until there is a reply.

use std::borrow::Cow;

use swarm_models::{Finish, Message, Reply, Request, Role, ToolCall, is_bound_to_its_context, without_providers_parts};

use super::confidence::{Grounds, is_rated_alone};
use super::prompt::Brief;
use super::specialist::ask_specialist;
use super::tools::answer_tool_calls;
use crate::brain::{Context, Neuron, ResolvedModel};
use crate::engine::calls::{Correction, Purpose, Replied, call_model};
use crate::engine::effects::Door;
use crate::engine::inputs::{Input, Scene};
use crate::engine::state::{Break, Cause, Draft, Stepped};
use crate::reply::reasoning::Reader;
use crate::reply::tool_calls::written_calls;
use crate::text::Text;

/// A rough mean for English and code. No provider's tokenizer is at hand, and the host has the last word.
const BYTES_A_TOKEN: usize = 4;

/// The inner error says why the reply cannot be used. `seat` is the neuron whose conversation this belongs to.
pub(super) async fn ask_neuron(
    door: &Door<'_>,
    neuron: &Neuron,
    seat: usize,
    brief: &Brief<'_>,
    refused: &[Correction],
    input: Input<'_>,
) -> Stepped<Result<(Draft, Grounds), String>> {
    let scene = input.scene;
    let model = &neuron.model;
    if let Some(body) = model.specialty() {
        let answered = Box::pin(ask_specialist(door, body, neuron, brief, input)).await?;
        return Ok(answered.map(|(draft, grounds)| (Draft { neuron: seat, ..draft }, grounds)));
    }
    let whole_history = earlier_turns(scene, seat);
    let persona = (!brief.persona.trim().is_empty()).then(|| Message::new(Role::System, brief.persona.clone()));
    let mut asked = prompt_and_corrections(model, brief, refused);
    asked[0].pictures = scene.pictures_for(model);
    if model.brain().is_none() {
        asked.splice(..0, scene.material.examples.iter().cloned());
    }
    let mut request = Request::new(Vec::new());
    request.settings = scene.layer.settings.clone();
    request.tools = brief.offers.iter().map(|offer| offer.tool.clone()).collect();
    // A model that is held to a form cannot call a tool, so it is only told of the form.
    request.form = brief.form.as_ref().filter(|_| request.tools.is_empty()).map(|check| check.form());

    request.quoting =
        brief.quotes.as_ref().map(|quotes| quotes.quoting.clone()).filter(|quoting| !quoting.fields.is_empty());
    request.wants_tokens = is_rated_alone(scene.layer, input.occasion.sample);
    let prompt_tokens = tokens(persona.iter().chain(&asked));
    let mut history = fit_to_window(&whole_history, model, prompt_tokens, request.settings.max_tokens)?;
    let mut tool_turns = Vec::new();
    let mut rounds = 0;
    let replied = loop {
        // Thinking that an earlier attempt had signed is void after a trim, and a finished turn can do without it.
        if history.len() < whole_history.len() && asked.iter().any(is_bound_to_its_context) {
            asked = asked.iter().map(without_providers_parts).collect();
        }
        request.messages = persona.iter().chain(history).chain(&asked).chain(&tool_turns).cloned().collect();
        let may_trim = !history.is_empty() && !tool_turns.iter().any(is_bound_to_its_context);
        let replied = match call_model(door, Purpose::Work, model, &request, input).await {
            Err(Break::Fail(failure)) if failure.cause == Cause::Oversize && may_trim => {
                history = &history[history.len().div_ceil(4) * 2..];
                continue;
            }
            called => called?,
        };
        let Some(turn) = turn_with_calls(&replied.reply, &request, brief) else { break replied };
        let answers = Box::pin(answer_tool_calls(door, &brief.offers, &turn.calls, rounds, input)).await?;
        tool_turns.extend([turn].into_iter().chain(answers));
        rounds += 1;
    };
    let text = match replied.usable_text(&request) {
        Ok(text) => Text::from(text),
        Err(unusable) => return Ok(Err(unusable)),
    };
    let Replied { reply, model: name, certainty, scripted_confidence, .. } = replied;
    let cut = reply.finish == Finish::Length;
    let draft = Draft { neuron: seat, certainty, cut, tool_turns, ..Draft::of_reply(&brief.prompt, text, name) };
    let grounds = match model.brain() {
        Some(_) => Grounds::Stated(certainty.and_then(|certainty| certainty.confidence)),
        None if scripted_confidence.is_some() => Grounds::Stated(scripted_confidence),
        None => Grounds::Tokens(reply.into()),
    };
    Ok(Ok((draft, grounds)))
}

/// What the layer's `Context` shows.
fn earlier_turns<'a>(scene: &'a Scene<'_>, seat: usize) -> Cow<'a, [Message]> {
    match scene.layer.context {
        Some(Context::Chat) if scene.layer.attachments.unwrap_or(!scene.frame.are_pictures_read) => {
            Cow::from(&scene.frame.chat)
        }
        Some(Context::Chat) => {
            scene.frame.chat.iter().map(|turn| Message::new(turn.role, turn.content.clone())).collect()
        }
        Some(Context::Neuron) => scene.memory.conversations.get(seat).map(Cow::from).unwrap_or_default(),
        Some(Context::Lineage) => scene.task.trail.lineage().into(),
        Some(Context::None) | None => Cow::default(),
    }
}

/// The prompt, then each refused answer with the reason. A brain takes one task, so it gets all in one.
fn prompt_and_corrections(model: &ResolvedModel, brief: &Brief<'_>, refused: &[Correction]) -> Vec<Message> {
    let corrections = brief.corrections.iter().chain(refused);
    if model.brain().is_some() {
        let told = corrections.map(|told| format!("\n\nAn earlier answer was:\n{}\n\n{}", told.answer, told.request()));
        return vec![Message::new(Role::User, told.fold(brief.prompt.to_string(), |all, told| all + &told))];
    }
    let prompt = match brief.form.as_ref().filter(|_| !brief.offers.is_empty()) {
        Some(check) => format!("{}\n\n{}", brief.prompt, check.instruction()).into(),
        None => brief.prompt.clone(),
    };
    [Message::new(Role::User, prompt)].into_iter().chain(corrections.flat_map(Correction::exchange)).collect()
}

/// The latest exchanges that fit the model's window beside the prompt and the reply.
fn fit_to_window<'a>(
    mut history: &'a [Message],
    model: &ResolvedModel,
    prompt_tokens: usize,
    reply_tokens: Option<u32>,
) -> Stepped<&'a [Message]> {
    let Some(window) = model.window else { return Ok(history) };
    let Some(left) = (window as usize).checked_sub(prompt_tokens) else {
        let name = &model.name;
        let message =
            format!("the prompt has about {prompt_tokens} tokens, and the `ContextSize` of `{name}` is {window}");
        let hint = "raise `ContextSize`, or split the text with `chunks` and `Reduce` with `Batch`";
        return Err(Break::fail(Cause::Oversize, message, hint));
    };
    let room = left.saturating_sub(reply_tokens.unwrap_or(window / 8) as usize);
    let mut needed = tokens(history);
    while let Some((oldest, later)) = history.split_at_checked(2).filter(|_| needed > room) {
        needed -= tokens(oldest);
        history = later;
    }
    Ok(history)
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
