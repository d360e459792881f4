//! Anthropic's Messages API.

use reqwest::Url;
use serde_json::{Value, json};

use super::fields::{append, set_fields, with_pictures};
use super::protocol::{Draft, Protocol};
use super::{Endpoint, schema};
use crate::model::Verbatim;
use crate::{Fault, Finish, Form, Message, Picture, Request, Role, Think, Tool, ToolCall};

/// The API needs a cap, and thinking counts against it. A model that allows less says so, and is then sent that.
const DEFAULT_CAP: u32 = 32_000;
const SMALLEST_BUDGET: u32 = 1024;

pub(super) struct Anthropic;

impl Protocol for Anthropic {
    fn url(&self, endpoint: &Endpoint) -> Url {
        endpoint.route(Some("v1"), &["messages"])
    }

    fn key_header(&self) -> (&'static str, &'static str) {
        ("x-api-key", "")
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        // Later versions have no `temperature` or `top_p`.
        &[("anthropic-version", "2023-06-01")]
    }

    fn frame(&self, endpoint: &Endpoint, request: &Request) -> Value {
        let (system, turns): (Vec<_>, Vec<_>) = request
            .messages
            .iter()
            .filter(|m| !m.content.trim().is_empty() || !m.calls.is_empty() || !m.pictures.is_empty())
            .partition(|m| m.role == Role::System);
        let tool = |tool: &Tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.plain_parameters()});
        set_fields(json!({
            "model": endpoint.model,
            "system": system.first().map(|message| &message.content),
            "messages": Value::from_iter(turns.chunk_by(|a, b| a.role == Role::Tool && b.role == Role::Tool).map(turn)),
            "tools": Value::from_iter(request.tools.iter().map(tool)),
            "max_tokens": DEFAULT_CAP,
            "stream": true,
        }))
    }

    fn settings(&self, _: &Endpoint, request: &Request) -> Value {
        let settings = &request.settings;
        let schema = request.form.as_ref().and_then(|form| match form {
            Form::Choices(_) => schema::object_schema(form).and_then(schema::for_anthropic),
            Form::Schema(schema) => schema::for_anthropic(Value::clone(schema)),
        });
        set_fields(json!({
            "max_tokens": settings.max_tokens,
            "temperature": settings.temperature,
            "top_p": settings.top_p,
            "stop_sequences": Vec::from_iter(settings.stop.iter().filter(|stop| !stop.trim().is_empty())),
            "output_config": schema.map(|schema| json!({"format": {"type": "json_schema", "schema": schema}})),
        }))
    }

    fn ways_to_think(&self, endpoint: &Endpoint, request: &Request, think: Think) -> Vec<Value> {
        let way = |thinking: Value, effort: Option<Think>| {
            // Two forms of thinking cannot be merged, so the entry's own stands alone.
            let thinking = (!endpoint.options.contains_key("thinking")).then_some(thinking);
            json!({"thinking": thinking, "output_config": {"effort": effort}})
        };
        let adaptive = |effort| way(json!({"type": "adaptive"}), effort);
        let Some(budget) = budget(think) else {
            let off = |kind: &str| way(json!({"type": kind}), None);
            return vec![off("disabled"), off("between_tools"), adaptive(Some(Think::Low))];
        };
        let cap = request.settings.max_tokens.or_else(|| endpoint.options.get("max_tokens")?.as_u64()?.try_into().ok());
        let budget = cap.map_or(budget, |cap| budget.min(cap / 2).max(SMALLEST_BUDGET));
        let budgeted = way(json!({"type": "enabled", "budget_tokens": budget}), None);
        let effort = (think != Think::On).then_some(think);
        if needs_budget(&endpoint.model) { vec![budgeted, adaptive(effort)] } else { vec![adaptive(effort), budgeted] }
    }

    fn read(&self, event: &Value, draft: &mut Draft) -> Result<(), Fault> {
        // Counts are running totals, and cached input is counted apart from the rest.
        let usage = event["message"].get("usage").unwrap_or(&event["usage"]);
        let cached = ["cache_read_input_tokens", "cache_creation_input_tokens"].map(|key| usage[key].as_u64());
        let input =
            usage["input_tokens"].as_u64().map(|fresh| cached.into_iter().flatten().fold(fresh, u64::saturating_add));
        draft.usage(input.max(Some(draft.reply.prompt_tokens)), usage["output_tokens"].as_u64());

        draft.cache_usage(&usage["cache_read_input_tokens"], &usage["cache_creation_input_tokens"]);
        for piece in [&event["content_block"], &event["delta"]] {
            draft.text(&piece["text"]);
            draft.reasoning(&piece["thinking"]);
        }
        read_block(event, draft);
        match event["delta"]["stop_reason"].as_str() {
            Some("max_tokens" | "model_context_window_exceeded" | "pause_turn") => draft.reply.finish = Finish::Length,
            Some(reason @ ("refusal" | "schema_enforcement_failed")) => {
                draft.reply.finish = Finish::Blocked(reason.into())
            }
            _ => {}
        }
        draft.closed |= event["type"] == "message_stop";
        Ok(())
    }
}

/// One message, or the answers to all the calls of a turn.
fn turn(messages: &[&Message]) -> Value {
    let first = messages[0];
    if first.calls.is_empty() {
        return json!({"role": first.role, "content": with_pictures(first, "text", picture_block)});
    }
    if first.role == Role::Tool {
        let answers = messages.iter().flat_map(|answer| {
            let result = |call| json!({"type": "tool_result", "tool_use_id": call_id(call), "content": answer.content});
            answer.calls.iter().map(result)
        });
        return json!({"role": "user", "content": Value::from_iter(answers)});
    }
    let received = if let Some(Verbatim::Anthropic(blocks)) = &first.verbatim { &blocks[..] } else { &[] };
    let mut calls = first
        .calls
        .iter()
        .map(|call| json!({"type": "tool_use", "id": call_id(call), "name": call.name, "input": call.object()}));
    let mut blocks = Vec::new();
    for block in received {
        match block["type"].as_str() {
            // Its arguments came in pieces, which the call has put together.
            Some("tool_use") => blocks.extend(calls.next().map(|call| with_fields_of(block, call))),
            Some("text") if block["text"].as_str().is_none_or(|text| text.trim().is_empty()) => {}
            _ => blocks.push(block.clone()),
        }
    }
    // A turn from another provider has no blocks, and one from the first release only those of thinking.
    if received.iter().all(|block| block["type"] != "tool_use") {
        blocks.extend((!first.content.trim().is_empty()).then(|| json!({"type": "text", "text": first.content})));
    }
    blocks.extend(calls);
    json!({"role": first.role, "content": blocks})
}

fn picture_block(picture: &Picture) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": picture.media_type(), "data": picture.base64()}})
}

fn with_fields_of(received: &Value, mut call: Value) -> Value {
    for (name, value) in received.as_object().into_iter().flatten() {
        if call.get(name).is_none() {
            call[name] = value.clone();
        }
    }
    call
}

/// A replica with another provider may have made the call, under an id such as `functions.add:0`.
fn call_id(call: &ToolCall) -> String {
    call.id.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_")
}

/// Takes in the pieces of tool calls, and keeps each block, since all must go back in their order.
fn read_block(event: &Value, draft: &mut Draft) {
    let index = event["index"].as_u64();
    let block = &event["content_block"];
    let delta = &event["delta"];
    if block["type"] == "tool_use" {
        draft.calls.add(index, &block["id"], &block["name"], &block["input"]);
    } else if delta["type"] == "input_json_delta" {
        draft.calls.add(index, &Value::Null, &Value::Null, &delta["partial_json"]);
    }
    let Verbatim::Anthropic(blocks) = draft.reply.verbatim.get_or_insert(Verbatim::Anthropic(Vec::new())) else {
        return;
    };
    if block.is_object() {
        blocks.push(block.clone());
    }
    for (kind, field) in [("thinking", "thinking"), ("thinking", "signature"), ("text", "text")] {
        let Some(piece) = delta[field].as_str() else { continue };
        if blocks.last().is_none_or(|last| last["type"] != kind) {
            blocks.push(json!({"type": kind}));
        }
        blocks.last_mut().into_iter().for_each(|last| append(&mut last[field], piece));
    }
}

fn budget(think: Think) -> Option<u32> {
    match think {
        Think::Off => None,
        Think::Low => Some(SMALLEST_BUDGET),
        Think::On | Think::Medium => Some(4096),
        Think::High => Some(16_384),
    }
}

/// Models before 4.6 take a budget of tokens; later ones refuse it.
fn needs_budget(model: &str) -> bool {
    // Longer numbers are dates.
    let mut numbers = model.split(['-', '.']).filter(|part| part.len() <= 2).filter_map(|part| part.parse::<u8>().ok());
    numbers.next().is_some_and(|major| (major, numbers.next().unwrap_or(0)) < (4, 6))
}
