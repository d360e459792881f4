//! OpenAI's Responses API. Nothing is stored there: each request holds its whole conversation.

use reqwest::Url;
use serde_json::{Value, json};

use super::fields::{items, merge, set_fields, take, with_pictures};
use super::protocol::{Draft, Protocol};
use super::{Endpoint, openai};
use crate::model::Verbatim;
use crate::{Fault, Finish, Message, Picture, Request, Role, Think, Tool};

const SMALLEST_CAP: u64 = 16;
/// An entry's `Options` are written for chat completions, whose fields this API refuses.
const CHAT_ONLY: [&str; 9] = [
    "stop",
    "seed",
    "n",
    "frequency_penalty",
    "presence_penalty",
    "logit_bias",
    "logprobs",
    "stream_options",
    "prediction",
];

pub(super) struct Responses;

impl Protocol for Responses {
    fn url(&self, endpoint: &Endpoint) -> Url {
        openai::route(endpoint, &["responses"])
    }

    fn frame(&self, endpoint: &Endpoint, request: &Request) -> Value {
        // Tools are strict here unless they say otherwise, and a server's schemas seldom fit that mode.
        let tool = |tool: &Tool| {
            json!({
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.plain_parameters(),
                "strict": false,
            })
        };
        set_fields(json!({
            "model": endpoint.model,
            "input": Value::from_iter(request.messages.iter().flat_map(input_items)),
            "tools": Value::from_iter(request.tools.iter().map(tool)),
            "include": (!request.tools.is_empty()).then_some(["reasoning.encrypted_content"]),
            "store": false,
            "stream": true,
        }))
    }

    fn settings(&self, _: &Endpoint, request: &Request) -> Value {
        let format = request.form.as_ref().and_then(openai::json_schema).map(|mut format| {
            format["type"] = "json_schema".into();
            json!({"format": format})
        });
        set_fields(json!({
            "temperature": request.settings.temperature,
            "top_p": request.settings.top_p,
            "max_output_tokens": request.settings.max_tokens,
            "text": format,
        }))
    }

    fn ways_to_think(&self, endpoint: &Endpoint, _: &Request, think: Think) -> Vec<Value> {
        openai::efforts(endpoint, think).iter().map(|effort| json!({"reasoning": {"effort": effort}})).collect()
    }

    fn json_mode(&self) -> Value {
        json!({"text": {"format": {"type": "json_object"}}})
    }

    fn finish_body(&self, body: &mut Value) {
        for name in CHAT_ONLY {
            take(body, name);
        }
        let cap = [take(body, "max_completion_tokens"), take(body, "max_tokens")].into_iter().flatten().next();
        let format = take(body, "response_format").map(|mut format| {
            let inner = take(&mut format, "json_schema").unwrap_or_default();
            merge(&mut format, inner);
            format
        });
        let mut renamed = set_fields(json!({
            "max_output_tokens": cap,
            "reasoning": set_fields(json!({"effort": take(body, "reasoning_effort")})),
            "text": set_fields(json!({"verbosity": take(body, "verbosity"), "format": format})),
        }));
        if !renamed.is_null() {
            // What the layer set is under the new names already, and wins.
            merge(&mut renamed, body.take());
            *body = renamed;
        }
        if body["max_output_tokens"].as_u64().is_some_and(|cap| cap < SMALLEST_CAP) {
            body["max_output_tokens"] = SMALLEST_CAP.into();
        }
    }

    fn read(&self, event: &Value, draft: &mut Draft) -> Result<(), Fault> {
        match event["type"].as_str().unwrap_or_default() {
            "response.output_item.added" => draft.is_in_commentary = event["item"]["phase"] == "commentary",
            "response.output_text.delta" if draft.is_in_commentary => draft.reasoning(&event["delta"]),
            "response.output_text.delta" => draft.text(&event["delta"]),
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                draft.reasoning(&event["delta"]);
            }
            "response.refusal.delta" => draft.refusal(&event["delta"]),
            "response.output_item.done" => keep_item(&event["item"], draft),
            "response.completed" | "response.incomplete" => close(&event["response"], draft),
            _ if event["object"] == "response" => read_whole(event, draft),
            _ => {}
        }
        Ok(())
    }
}

fn input_items(message: &Message) -> Vec<Value> {
    if let Some(Verbatim::Responses(items)) = &message.verbatim {
        return items.clone();
    }
    let calls = message.calls.iter();
    if message.role == Role::Tool {
        return calls
            .map(|call| json!({"type": "function_call_output", "call_id": call.id, "output": message.content}))
            .collect();
    }
    let has_text = !message.content.is_empty() || message.calls.is_empty();
    let part = |picture: &Picture| json!({"type": "input_image", "image_url": picture.data_url(), "detail": "auto"});
    let text = has_text.then(|| json!({"role": message.role, "content": with_pictures(message, "input_text", part)}));
    let calls = calls.map(|call| {
        let arguments = call.object().to_string();
        json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments})
    });
    text.into_iter().chain(calls).collect()
}

/// Every item of a turn with tool calls goes back, its encrypted reasoning too.
fn keep_item(item: &Value, draft: &mut Draft) {
    match item["type"].as_str() {
        Some("function_call") => draft.calls.add(None, &item["call_id"], &item["name"], &item["arguments"]),
        Some("reasoning") => draft.calls.bytes += item["encrypted_content"].as_str().map_or(0, str::len),
        _ => {}
    }
    if let Verbatim::Responses(items) = draft.reply.verbatim.get_or_insert(Verbatim::Responses(Vec::new())) {
        items.push(item.clone());
    }
}

/// A reply that was not streamed.
fn read_whole(response: &Value, draft: &mut Draft) {
    for item in items(&response["output"]) {
        for part in items(&item["summary"]).iter().chain(items(&item["content"])) {
            draft.refusal(&part["refusal"]);
            match item["type"] == "message" && item["phase"] != "commentary" {
                true => draft.text(&part["text"]),
                false => draft.reasoning(&part["text"]),
            }
        }
        keep_item(item, draft);
    }
    if response["status"] == "completed" || response["status"] == "incomplete" {
        close(response, draft);
    }
}

fn close(response: &Value, draft: &mut Draft) {
    let usage = &response["usage"];
    draft.usage(usage["input_tokens"].as_u64(), usage["output_tokens"].as_u64());
    let details = &usage["input_tokens_details"];
    draft.cache_usage(&details["cached_tokens"], &details["cache_write_tokens"]);
    match response["incomplete_details"]["reason"].as_str() {
        Some("content_filter") => draft.close(Finish::Blocked("content_filter".into())),
        Some(_) => draft.close(Finish::Length),
        None if response["status"] == "incomplete" => draft.close(Finish::Length),
        None => draft.closed = true,
    }
}
