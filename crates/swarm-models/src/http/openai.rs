//! OpenAI's chat completions, as OpenAI, Mistral and compatible servers speak them.

use reqwest::Url;
use serde_json::{Value, json};

use super::fields::{append, items, set_fields, with_pictures};
use super::log_probabilities::wanted_rivals;
use super::protocol::{Draft, Protocol};
use super::{Api, Endpoint, calls, schema};
use crate::model::{Echo, Verbatim};
use crate::{Fault, FaultKind, Finish, Form, Message, Picture, Request, Role, Think};

const MOST_STOPS: usize = 4;

pub(super) struct OpenAi;

impl Protocol for OpenAi {
    fn url(&self, endpoint: &Endpoint) -> Url {
        route(endpoint, &["chat", "completions"])
    }

    fn frame(&self, endpoint: &Endpoint, request: &Request) -> Value {
        let streams = endpoint.options.get("stream").is_none_or(|stream| stream == true);
        set_fields(json!({
            "model": endpoint.model,
            "messages": Value::from_iter(request.messages.iter().map(|message| turn(endpoint, message))),
            "tools": calls::functions(&request.tools),
            "stream": true,
            // Mistral sends usage unasked, and refuses fields that it does not know.
            "stream_options": (endpoint.api != Api::Mistral && streams).then(|| json!({"include_usage": true})),
        }))
    }

    fn settings(&self, endpoint: &Endpoint, request: &Request) -> Value {
        let settings = &request.settings;
        let mistral = endpoint.api == Api::Mistral;
        let format = request.form.as_ref().and_then(json_schema);
        let most_stops = if mistral { usize::MAX } else { MOST_STOPS };
        set_fields(json!({
            "temperature": settings.temperature,
            "top_p": settings.top_p,
            cap_name(endpoint): settings.max_tokens,
            "stop": Vec::from_iter(settings.stop.iter().take(most_stops)),
            if mistral { "random_seed" } else { "seed" }: settings.seed,
            "response_format": format.map(|schema| json!({"type": "json_schema", "json_schema": schema})),
            "logprobs": (request.wants_tokens && !mistral).then_some(true),
            "top_logprobs": wanted_rivals(request).filter(|_| !mistral),
        }))
    }

    fn ways_to_think(&self, endpoint: &Endpoint, _: &Request, think: Think) -> Vec<Value> {
        efforts(endpoint, think).iter().map(|effort| json!({"reasoning_effort": effort})).collect()
    }

    fn json_mode(&self) -> Value {
        json!({"response_format": {"type": "json_object"}})
    }

    fn read(&self, event: &Value, draft: &mut Draft) -> Result<(), Fault> {
        let usage = &event["usage"];
        draft.usage(usage["prompt_tokens"].as_u64(), usage["completion_tokens"].as_u64());
        let details = &usage["prompt_tokens_details"];
        let cached = details.get("cached_tokens").unwrap_or(&usage["prompt_cache_hit_tokens"]);
        draft.cache_usage(cached, &details["cache_write_tokens"]);
        let choice = &event["choices"][0];
        // A server that ignores `stream` sends the whole message at once.
        let whole = choice.get("delta").is_none() && choice["message"].is_object();
        let delta = &choice[if whole { "message" } else { "delta" }];
        draft.text(&delta["content"]);
        draft.tokens.add_all(&choice["logprobs"]["content"]);
        for part in items(&delta["content"]) {
            draft.text(&part["text"]);
            items(&part["thinking"]).iter().for_each(|thought| draft.reasoning(&thought["text"]));
            if part["type"] == "thinking" {
                echo(draft, |echo| add_thinking_chunk(&mut echo.thinking_chunks, part));
            }
        }
        draft.reasoning(delta.get("reasoning_content").filter(|text| text.is_string()).unwrap_or(&delta["reasoning"]));
        if let Some(piece) = delta["reasoning_content"].as_str() {
            echo(draft, |echo| echo.reasoning.push_str(piece));
        }
        for detail in items(&delta["reasoning_details"]) {
            draft.calls.bytes += detail["data"].as_str().map_or(0, str::len);
            echo(draft, |echo| add_detail(&mut echo.details, detail));
        }
        for call in items(&delta["tool_calls"]) {
            if let Some((id, extra)) = call["id"].as_str().zip(call.get("extra_content")) {
                draft.calls.bytes += extra.to_string().len();
                echo(draft, |echo| drop(echo.extras.insert(id.into(), extra.clone())));
            }
            let function = &call["function"];
            draft.calls.add(call["index"].as_u64(), &call["id"], &function["name"], &function["arguments"]);
        }
        draft.refusal(&delta["refusal"]);
        match choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            Some("error") => return Err(Fault::new(FaultKind::Passing, "the host failed in the middle of its reply")),
            Some("length" | "model_length") => draft.close(Finish::Length),
            Some("content_filter") => draft.close(Finish::Blocked("content_filter".into())),
            reason => draft.closed |= whole || reason.is_some(),
        }
        Ok(())
    }
}

/// The effort that is asked for, and then the nearest others.
pub(super) fn efforts(endpoint: &Endpoint, think: Think) -> &'static [&'static str] {
    match think {
        Think::Off => &["none", "minimal", "low"],
        Think::Low => &["low", "medium", "high"],
        Think::On if endpoint.api == Api::Mistral => &["high", "medium"],
        Think::On | Think::Medium => &["medium", "high"],
        Think::High => &["high", "medium"],
    }
}

/// A form with its name and its mode, if it can be sent.
pub(super) fn json_schema(form: &Form) -> Option<Value> {
    let loose = schema::object_schema(form)?;
    let strict = schema::strict(&loose);
    Some(json!({"name": "reply", "strict": strict.is_some(), "schema": strict.unwrap_or(loose)}))
}

/// OpenRouter streams each block of reasoning in pieces, with its signature on any one of them.
fn add_detail(details: &mut Vec<Value>, piece: &Value) {
    let field = match piece["type"].as_str() {
        Some("reasoning.text") => "text",
        Some("reasoning.summary") => "summary",
        _ => return details.extend(piece.is_object().then(|| piece.clone())),
    };
    match details.last_mut().filter(|last| last["type"] == piece["type"] && last["index"] == piece["index"]) {
        None => details.push(piece.clone()),
        Some(last) => {
            append(&mut last[field], piece[field].as_str().unwrap_or_default());
            for (name, value) in piece.as_object().into_iter().flatten() {
                if last.get(name).is_none_or(|known| known.is_null() || known == "") {
                    last[name] = value.clone();
                }
            }
        }
    }
}

/// Mistral streams its thinking in pieces too. A signature ends a chunk.
fn add_thinking_chunk(chunks: &mut Vec<Value>, piece: &Value) {
    if chunks.last().is_none_or(|last| last.get("signature").is_some()) {
        chunks.push(json!({"type": "thinking", "thinking": [{"type": "text", "text": ""}]}));
    }
    let Some(last) = chunks.last_mut() else { return };
    for text in items(&piece["thinking"]).iter().filter_map(|thought| thought["text"].as_str()) {
        append(&mut last["thinking"][0]["text"], text);
    }
    if piece["signature"].is_string() {
        last["signature"] = piece["signature"].clone();
    }
}

fn echo(draft: &mut Draft, add: impl FnOnce(&mut Echo)) {
    if let Verbatim::OpenAi(echo) = draft.reply.verbatim.get_or_insert(Verbatim::OpenAi(Echo::default())) {
        add(echo);
    }
}

pub(super) fn route(endpoint: &Endpoint, route: &[&str]) -> Url {
    // Compatible servers keep their routes under all sorts of prefixes, so a path is taken as it is.
    let is_bare_host = !endpoint.has_path() && !endpoint.always_uses_responses;
    let versioned = endpoint.api == Api::Mistral || is_bare_host;
    endpoint.route(versioned.then_some("v1"), route)
}

fn turn(endpoint: &Endpoint, message: &Message) -> Value {
    // Mistral wants nine letters or digits, and a replica with another provider may have made the call.
    let id = |id: &str| match endpoint.api {
        Api::Mistral => {
            let letters: String = id.chars().filter(char::is_ascii_alphanumeric).collect();
            format!("{:0>9}", &letters[letters.len().saturating_sub(9)..])
        }
        _ => id.into(),
    };
    match (message.role, &message.calls[..]) {
        (role, []) => {
            let part = |picture: &Picture| json!({"type": "image_url", "image_url": {"url": picture.data_url()}});
            json!({"role": role, "content": with_pictures(message, "text", part)})
        }
        (Role::Tool, [call, ..]) => json!({"role": "tool", "tool_call_id": id(&call.id), "content": message.content}),
        (role, calls) => {
            // OpenAI itself and Mistral send none of this, and refuse what they do not know.
            let echo = match &message.verbatim {
                Some(Verbatim::OpenAi(echo)) if endpoint.api == Api::OpenAi && !endpoint.is_providers_own() => {
                    Some(echo)
                }
                _ => None,
            };
            let calls = calls.iter().map(|call| {
                let function = json!({"name": call.name, "arguments": call.object().to_string()});
                let extra = echo.and_then(|echo| echo.extras.get(&call.id));
                set_fields(
                    json!({"id": id(&call.id), "type": "function", "function": function, "extra_content": extra}),
                )
            });
            set_fields(json!({
                "role": role,
                "content": content_beside_calls(endpoint, message),
                "reasoning_content": echo.map(|echo| &echo.reasoning).filter(|reasoning| !reasoning.is_empty()),
                "reasoning_details": echo.map(|echo| &echo.details),
                "tool_calls": Value::from_iter(calls),
            }))
        }
    }
}

fn content_beside_calls(endpoint: &Endpoint, message: &Message) -> Value {
    match &message.verbatim {
        Some(Verbatim::OpenAi(echo)) if endpoint.api == Api::Mistral && !echo.thinking_chunks.is_empty() => {
            let text = (!message.content.is_empty()).then(|| json!({"type": "text", "text": message.content}));
            echo.thinking_chunks.iter().cloned().chain(text).collect()
        }
        _ => json!(message.content),
    }
}

/// OpenAI's newer models refuse the old name, and many other servers refuse or ignore the new one.
fn cap_name(endpoint: &Endpoint) -> &'static str {
    const NEW: &str = "max_completion_tokens";
    let openai = endpoint.api == Api::OpenAi && endpoint.is_providers_own();
    if openai || endpoint.options.get(NEW).is_some_and(|cap| !cap.is_null()) { NEW } else { "max_tokens" }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No stand-in can have OpenAI's own address.
    #[test]
    fn only_openai_itself_gets_the_new_name_of_the_cap() {
        let name = |url| cap_name(&Endpoint::new(Api::OpenAi, url, "m").unwrap());
        assert_eq!(
            [name(Api::OpenAi.default_url()), name("http://127.0.0.1/v1")],
            ["max_completion_tokens", "max_tokens"]
        );
    }
}
