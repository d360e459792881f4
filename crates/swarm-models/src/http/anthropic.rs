//! Anthropic's Messages API.

use reqwest::Url;
use serde_json::{Value, json};

use super::{Draft, Endpoint, Protocol, schema, set_fields};
use crate::model::Verbatim;
use crate::{Fault, Finish, Form, Message, Request, Role, Think, Tool};

/// The API needs a cap. This one suits every current model.
const DEFAULT_CAP: u32 = 8192;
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
            .filter(|m| !m.content.trim().is_empty() || !m.calls.is_empty())
            .partition(|m| m.role == Role::System);
        let tool = |tool: &Tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.plain_parameters()});
        set_fields(json!({
            "model": endpoint.model,
            "system": system.first().map(|message| &message.content),
            "messages": Value::from_iter(turns.chunk_by(|a, b| a.role == Role::Tool && b.role == Role::Tool).map(turn)),
            "tools": Value::from_iter(request.tools.iter().map(tool)),
            "max_tokens": DEFAULT_CAP + budget(request.settings.think).unwrap_or(0),
            "stream": true,
        }))
    }

    fn settings(&self, endpoint: &Endpoint, request: &Request) -> Value {
        let settings = &request.settings;
        let (thinking, effort) = match (settings.think, budget(settings.think)) {
            (Some(Think::Off), _) => (json!({"type": "disabled"}), None),
            (_, Some(budget)) if needs_budget(&endpoint.model) => {
                let cap = settings.max_tokens.or_else(|| endpoint.options.get("max_tokens")?.as_u64()?.try_into().ok());
                let budget = cap.map_or(budget, |cap| budget.min(cap / 2).max(SMALLEST_BUDGET));
                (json!({"type": "enabled", "budget_tokens": budget}), None)
            }
            (Some(level), _) => (json!({"type": "adaptive"}), (level != Think::On).then_some(level)),
            (None, _) => (Value::Null, None),
        };
        let schema = request.form.as_ref().and_then(|form| match form {
            Form::Choices(_) => schema::object_schema(form).and_then(schema::for_anthropic),
            Form::Schema(schema) => schema::for_anthropic(Value::clone(schema)),
        });
        set_fields(json!({
            "max_tokens": settings.max_tokens,
            "temperature": settings.temperature,
            "top_p": settings.top_p,
            "stop_sequences": self.stops(endpoint, &settings.stop),
            // The two forms cannot be merged, so the entry's own stands alone.
            "thinking": (!endpoint.options.contains_key("thinking")).then_some(thinking),
            "output_config": set_fields(json!({
                "effort": effort,
                "format": schema.map(|schema| json!({"type": "json_schema", "schema": schema})),
            })),
        }))
    }

    fn stops<'a>(&self, _: &Endpoint, all: &'a [String]) -> Vec<&'a String> {
        all.iter().filter(|stop| !stop.trim().is_empty()).collect()
    }

    fn read(&self, event: &Value, draft: &mut Draft) -> Result<(), Fault> {
        // Counts are running totals, and cached input is counted apart from the rest.
        let usage = event["message"].get("usage").unwrap_or(&event["usage"]);
        let cached = ["cache_read_input_tokens", "cache_creation_input_tokens"].map(|key| usage[key].as_u64());
        let input =
            usage["input_tokens"].as_u64().map(|fresh| cached.into_iter().flatten().fold(fresh, u64::saturating_add));
        draft.usage(input.max(Some(draft.reply.prompt_tokens)), usage["output_tokens"].as_u64());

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
        return json!({"role": first.role, "content": first.content});
    }
    if first.role == Role::Tool {
        let answers = messages.iter().flat_map(|answer| {
            answer
                .calls
                .iter()
                .map(|call| json!({"type": "tool_result", "tool_use_id": call.id, "content": answer.content}))
        });
        return json!({"role": "user", "content": Value::from_iter(answers)});
    }
    let mut blocks =
        if let Some(Verbatim::Anthropic(thinking)) = &first.verbatim { thinking.clone() } else { Vec::new() };
    blocks.extend((!first.content.trim().is_empty()).then(|| json!({"type": "text", "text": first.content})));
    blocks.extend(
        first
            .calls
            .iter()
            .map(|call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.object()})),
    );
    json!({"role": first.role, "content": blocks})
}

/// Takes in the pieces of tool calls, and of the thinking that must go back with them.
fn read_block(event: &Value, draft: &mut Draft) {
    let (index, block, delta) = (event["index"].as_u64(), &event["content_block"], &event["delta"]);
    if block["type"] == "tool_use" {
        draft.calls.add(index, &block["id"], &block["name"], &block["input"]);
    } else if delta["type"] == "input_json_delta" {
        draft.calls.add(index, &Value::Null, &Value::Null, &delta["partial_json"]);
    }
    let Verbatim::Anthropic(thinking) = draft.reply.verbatim.get_or_insert(Verbatim::Anthropic(Vec::new())) else {
        return;
    };
    if block["type"] == "thinking" || block["type"] == "redacted_thinking" {
        thinking.push(block.clone());
    }
    for field in ["thinking", "signature"] {
        if let (Some(piece), Some(block)) = (delta[field].as_str(), thinking.last_mut()) {
            match &mut block[field] {
                Value::String(text) => text.push_str(piece),
                unset => *unset = piece.into(),
            }
        }
    }
}

fn budget(think: Option<Think>) -> Option<u32> {
    match think? {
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
