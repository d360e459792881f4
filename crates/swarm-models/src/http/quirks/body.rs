//! Writes a request's body round all that its host is known to refuse.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::Quirk;
use super::setting::{self, CAPS, Setting};
use crate::http::fields::{items, merge, remove_nulled, take};
use crate::http::gemini::NO_SIGNATURE;
use crate::http::protocol::Protocol;
use crate::http::responses::Responses;
use crate::http::{Api, Endpoint};
use crate::{Form, Request, Role, Think, form_instruction, without_providers_parts};

/// A request as it goes to one host, and the choices that were made on the way.
pub(crate) struct Outgoing {
    pub protocol: &'static dyn Protocol,
    pub uses_responses: bool,
    pub body: Value,
    /// The `Stop` texts that the host is not sent. The reply is cut at them when it is whole.
    pub own_stops: Vec<String>,
    pub(super) way_to_think: Option<(Think, usize)>,
    pub(super) constraint: Option<Constraint>,
}

#[derive(Clone, Copy)]
pub(super) enum Constraint {
    Schema,
    JsonMode,
}

pub(in crate::http) fn write(endpoint: &Endpoint, request: &Request, quirks: &[Quirk]) -> Outgoing {
    let has = |quirk| quirks.contains(&quirk);
    let has_tools = !request.tools.is_empty();
    let needs_responses = has(Quirk::ChatCompletions) || has_tools && has(Quirk::ToolsOnChatCompletions);
    let uses_responses = endpoint.always_uses_responses || endpoint.may_use_responses && needs_responses;
    let protocol = if uses_responses { &Responses } else { endpoint.api.protocol() };

    let constraint = request.form.as_ref().and_then(|form| constraint(protocol, form, quirks));
    let mut request = match constraint {
        Some(Constraint::Schema) => Cow::Borrowed(request),
        _ => with_form_in_prompt(request),
    };
    if has(Quirk::ForeignReasoning) {
        request.to_mut().messages = request.messages.iter().map(without_providers_parts).collect();
    }
    let options = Value::Object(endpoint.options.clone());
    let mut body = protocol.frame(endpoint, &request);
    merge(&mut body, options.clone());
    merge(&mut body, protocol.settings(endpoint, &request));
    if let Some(Constraint::JsonMode) = constraint {
        merge(&mut body, protocol.json_mode());
    }

    let mut way_to_think = None;
    if has_tools && !uses_responses && has(Quirk::ToolsWhileThinking) {
        body["reasoning_effort"] = "none".into();
    } else if let Some(think) = request.settings.think.filter(|_| !has(Quirk::Thinking)) {
        let mut ways = protocol.ways_to_think(endpoint, &request, think).into_iter().enumerate();
        if let Some((position, fields)) = ways.find(|(position, _)| !has(Quirk::WayToThink(think, *position))) {
            merge(&mut body, fields);
            way_to_think = Some((think, position));
        }
    }
    remove_nulled(&mut body, &options);

    let mut own_stops = [stops_in(&body), request.settings.stop.clone()].concat();
    protocol.finish_body(&mut body);
    if endpoint.api == Api::OpenAi && !uses_responses && is_deepseek(endpoint) {
        apply(Quirk::MissingReasoning, &mut body);
    }
    quirks.iter().for_each(|quirk| apply(*quirk, &mut body));
    let sent_stops = stops_in(&body);
    own_stops.retain(|stop| !stop.is_empty() && !sent_stops.contains(stop));
    Outgoing { protocol, uses_responses, body, own_stops, way_to_think, constraint }
}

fn is_deepseek(endpoint: &Endpoint) -> bool {
    endpoint.address().contains("deepseek") || endpoint.model.starts_with("deepseek-")
}

/// The most that the host can do to hold a reply to this form.
fn constraint(protocol: &dyn Protocol, form: &Form, quirks: &[Quirk]) -> Option<Constraint> {
    let rules_out = |quirk: &Quirk| match quirk {
        Quirk::Schema(hash) => *hash == hash_of(form),
        quirk => *quirk == Quirk::AllSchemas,
    };
    if !quirks.iter().any(rules_out) {
        return Some(Constraint::Schema);
    }
    let is_object = matches!(form, Form::Schema(schema) if schema["type"] == "object");
    (is_object && !quirks.contains(&Quirk::JsonMode) && !protocol.json_mode().is_null()).then_some(Constraint::JsonMode)
}

pub(super) fn hash_of(form: &Form) -> u64 {
    let mut hasher = DefaultHasher::new();
    form_instruction(form).hash(&mut hasher);
    hasher.finish()
}

fn with_form_in_prompt(request: &Request) -> Cow<'_, Request> {
    let Some(form) = &request.form else { return Cow::Borrowed(request) };
    let mut request = Request { form: None, ..request.clone() };
    if let Some(last) = request.messages.iter_mut().rfind(|message| message.role == Role::User) {
        last.content = format!("{}\n\n{}", last.content, form_instruction(form)).into();
    }
    Cow::Owned(request)
}

fn stops_in(body: &Value) -> Vec<String> {
    let Some(stops) = setting::find(body, Setting::Stop.names()) else { return Vec::new() };
    items(stops).iter().chain([stops]).filter_map(Value::as_str).map(String::from).collect()
}

fn apply(quirk: Quirk, body: &mut Value) {
    match quirk {
        Quirk::Setting(Setting::Stream) => {
            Setting::StreamOptions.remove_from(body);
            body["stream"] = false.into();
        }
        Quirk::Setting(setting) => setting.remove_from(body),
        Quirk::SettingWhileThinking(setting) if is_thinking(body) => setting.remove_from(body),
        Quirk::TopPBesideTemperature if setting::find(body, Setting::Temperature.names()).is_some() => {
            Setting::TopP.remove_from(body);
        }
        Quirk::TemperatureAboveOne => setting::lower(body, Setting::Temperature.names(), 1),
        Quirk::CapAbove(most) => setting::lower(body, &CAPS, most),
        Quirk::CapName => {
            if let Some(cap) = take(body, "max_tokens") {
                body["max_completion_tokens"] = cap;
            } else if let Some(cap) = take(body, "max_completion_tokens") {
                body["max_tokens"] = cap;
            }
        }
        Quirk::MissingReasoning if body.get("tools").is_some() => fill_reasoning(body, ""),
        Quirk::EmptyReasoning if body.get("tools").is_some() => fill_reasoning(body, " "),
        Quirk::EchoedReasoning => {
            for turn in assistant_turns(body) {
                take(turn, "reasoning_content");
                take(turn, "reasoning_details");
            }
        }
        Quirk::MissingSignature => {
            let first_calls = assistant_turns(body).filter_map(|turn| turn.pointer_mut("/tool_calls/0"));
            for call in first_calls.filter(|call| call.get("extra_content").is_none()) {
                call["extra_content"] = json!({"google": {"thought_signature": NO_SIGNATURE}});
            }
        }
        _ => {}
    }
}

pub(super) fn is_thinking(body: &Value) -> bool {
    let asked = [&body["thinking"]["type"], &body["reasoning_effort"], &body["reasoning"]["effort"]];
    asked.into_iter().filter_map(Value::as_str).any(|how| !["disabled", "none"].contains(&how))
}

fn assistant_turns(body: &mut Value) -> impl Iterator<Item = &mut Value> {
    let turns = body.get_mut("messages").and_then(Value::as_array_mut).into_iter().flatten();
    turns.filter(|turn| turn["role"] == "assistant")
}

/// For turns that another host made, or that came without reasoning.
fn fill_reasoning(body: &mut Value, filler: &str) {
    for turn in assistant_turns(body).filter(|turn| turn["reasoning_content"].as_str().is_none_or(str::is_empty)) {
        turn["reasoning_content"] = filler.into();
    }
}
