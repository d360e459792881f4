//! Google's Gemini API.

use reqwest::Url;
use serde_json::{Value, json};

use super::fields::{items, set_fields};
use super::log_probabilities::wanted_rivals;
use super::protocol::{Draft, Protocol};
use super::{Endpoint, schema};
use crate::model::Verbatim;
use crate::{Fault, Finish, Message, Request, Role, Think, Tool};

const MOST_STOPS: usize = 5;
/// What Google documents for a call that another model made, and that so has no signature.
pub(super) const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) struct Gemini;

impl Protocol for Gemini {
    fn url(&self, endpoint: &Endpoint) -> Url {
        let mut url = route(endpoint, "streamGenerateContent");
        url.query_pairs_mut().append_pair("alt", "sse");
        url
    }

    fn key_header(&self) -> (&'static str, &'static str) {
        ("x-goog-api-key", "")
    }

    fn frame(&self, _: &Endpoint, request: &Request) -> Value {
        let spoken: Vec<_> = request
            .messages
            .iter()
            .filter(|message| !message.content.is_empty() || !message.calls.is_empty() || !message.pictures.is_empty())
            .collect();
        let mut system = Value::Null;
        let mut contents = Vec::new();
        for turn in spoken.chunk_by(|a, b| a.role == b.role) {
            let parts: Vec<_> = turn.iter().flat_map(|message| parts(message, &request.messages)).collect();
            match turn[0].role {
                Role::System => system = json!({"parts": parts}),
                Role::Assistant => contents.push(json!({"role": "model", "parts": parts})),
                Role::User | Role::Tool => contents.push(json!({"role": "user", "parts": parts})),
            }
        }
        let tool = |tool: &Tool| json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters});
        let tools = (!request.tools.is_empty())
            .then(|| json!([{"functionDeclarations": Value::from_iter(request.tools.iter().map(tool))}]));
        set_fields(json!({"systemInstruction": system, "contents": contents, "tools": tools}))
    }

    fn settings(&self, _: &Endpoint, request: &Request) -> Value {
        let settings = &request.settings;
        json!({"generationConfig": set_fields(json!({
            "temperature": settings.temperature,
            "topP": settings.top_p,
            "maxOutputTokens": settings.max_tokens,
            "stopSequences": Vec::from_iter(settings.stop.iter().take(MOST_STOPS)),
            "seed": settings.seed,
            "responseMimeType": request.form.as_ref().map(|_| "application/json"),
            "responseJsonSchema": request.form.as_ref().map(schema::bare_schema),
            "responseLogprobs": request.wants_tokens.then_some(true),
            "logprobs": wanted_rivals(request),
        }))})
    }

    /// Gemini 2 takes a budget of tokens, later models a level.
    fn ways_to_think(&self, endpoint: &Endpoint, _: &Request, think: Think) -> Vec<Value> {
        // A budget and a level together are refused, so the entry's own choice stands alone.
        if endpoint.options.get("generationConfig").is_some_and(|own| own["thinkingConfig"].is_object()) {
            return Vec::new();
        }
        let (budgets, levels): (&[i32], &[Option<&str>]) = match think {
            Think::Off if endpoint.model.contains("flash-lite") => (&[0, 512], &[Some("MINIMAL"), Some("LOW")]),
            // The larger models refuse the lowest level.
            Think::Off => (&[0, 128], &[Some("LOW")]),
            Think::On => (&[-1], &[None]),
            Think::Low => (&[1024], &[Some("LOW")]),
            Think::Medium => (&[8192], &[Some("MEDIUM"), Some("HIGH")]),
            Think::High => (&[24_576], &[Some("HIGH")]),
        };
        let config = |name: &str, value: Value| {
            let config = json!({"includeThoughts": (think != Think::Off).then_some(true), name: value});
            json!({"generationConfig": {"thinkingConfig": set_fields(config)}})
        };
        let budgets = budgets.iter().map(|budget| config("thinkingBudget", json!(budget)));
        let levels = levels.iter().map(|level| config("thinkingLevel", json!(level)));
        if endpoint.model.contains("gemini-2") {
            budgets.chain(levels).collect()
        } else {
            levels.chain(budgets).collect()
        }
    }

    fn json_mode(&self) -> Value {
        json!({"generationConfig": {"responseMimeType": "application/json"}})
    }

    fn read(&self, event: &Value, draft: &mut Draft) -> Result<(), Fault> {
        let usage = &event["usageMetadata"];
        let written = ["candidatesTokenCount", "thoughtsTokenCount"].iter().filter_map(|key| usage[key].as_u64());
        draft.usage(usage["promptTokenCount"].as_u64(), written.reduce(u64::saturating_add));
        draft.cache_usage(&usage["cachedContentTokenCount"], &Value::Null);
        let candidate = &event["candidates"][0];
        for part in items(&candidate["content"]["parts"]) {
            if let Some(call) = part.get("functionCall") {
                draft.calls.add(None, &call["id"], &call["name"], &call["args"]);
            }
            if let Verbatim::Gemini(parts) = draft.reply.verbatim.get_or_insert(Verbatim::Gemini(Vec::new())) {
                parts.extend((part["text"] != "" || part.get("thoughtSignature").is_some()).then(|| part.clone()));
            }
            if part["thought"] == true { draft.reasoning(&part["text"]) } else { draft.text(&part["text"]) }
        }
        let scored = &candidate["logprobsResult"];
        for (position, token) in items(&scored["chosenCandidates"]).iter().enumerate() {
            draft.tokens.add(token, &scored["topCandidates"][position]["candidates"]);
        }
        match candidate["finishReason"].as_str().or(event["promptFeedback"]["blockReason"].as_str()) {
            Some("STOP") => draft.close(Finish::Stop),
            Some("MAX_TOKENS" | "CONTINUATION") => draft.close(Finish::Length),
            Some(reason) => draft.close(Finish::Blocked(reason.into())),
            None => {}
        }
        Ok(())
    }
}

pub(super) fn route(endpoint: &Endpoint, method: &str) -> Url {
    let named = endpoint.model.split_once('/').filter(|(kind, _)| ["models", "tunedModels"].contains(kind));
    let (kind, name) = named.unwrap_or(("models", &endpoint.model));
    let versioned = ["/v1", "/v1alpha"].iter().any(|version| endpoint.address().ends_with(version));
    endpoint.route((!versioned).then_some("v1beta"), &[kind, &format!("{name}:{method}")])
}

fn parts(message: &Message, conversation: &[Message]) -> Vec<Value> {
    if let Some(Verbatim::Gemini(parts)) = &message.verbatim {
        return parts.clone();
    }
    let calls = message.calls.iter();
    if message.role == Role::Tool {
        // An id goes back only if Gemini gave it.
        let gave = |id: &str| {
            conversation.iter().any(|turn| matches!(&turn.verbatim, Some(Verbatim::Gemini(parts)) if parts.iter().any(|part| part["functionCall"]["id"] == id)))
        };
        let response = json!({"output": message.content});
        return calls
            .map(|call| json!({"functionResponse": set_fields(json!({"id": gave(&call.id).then_some(&call.id), "name": call.name, "response": response}))}))
            .collect();
    }
    let text = (!message.content.is_empty()).then(|| json!({"text": message.content}));
    let calls = calls.enumerate().map(|(position, call)| {
        let signature = (position == 0).then_some(NO_SIGNATURE);
        set_fields(json!({"functionCall": {"name": call.name, "args": call.object()}, "thoughtSignature": signature}))
    });
    let pictures = message.pictures.iter();
    let pictures =
        pictures.map(|picture| json!({"inlineData": {"mimeType": picture.media_type(), "data": picture.base64()}}));
    pictures.chain(text).chain(calls).collect()
}
