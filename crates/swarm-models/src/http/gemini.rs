//! Google's Gemini API.

use reqwest::Url;
use serde_json::{Value, json};

use super::{Draft, Endpoint, Protocol, items, schema, set_fields};
use crate::{Fault, Finish, Request, Role, Think};

pub(super) struct Gemini;

impl Protocol for Gemini {
    fn url(&self, endpoint: &Endpoint) -> Url {
        let (kind, name) = endpoint
            .model
            .split_once('/')
            .filter(|(kind, _)| ["models", "tunedModels"].contains(kind))
            .unwrap_or(("models", &endpoint.model));
        let method = format!("{name}:streamGenerateContent");
        let versioned = ["/v1", "/v1alpha"].iter().any(|version| endpoint.address().ends_with(version));
        let mut url = endpoint.route((!versioned).then_some("v1beta"), &[kind, &method]);
        url.query_pairs_mut().append_pair("alt", "sse");
        url
    }

    fn key_header(&self) -> (&'static str, &'static str) {
        ("x-goog-api-key", "")
    }

    fn frame(&self, _: &Endpoint, request: &Request) -> Value {
        let spoken: Vec<_> = request.messages.iter().filter(|message| !message.content.is_empty()).collect();
        let (mut system, mut contents) = (Value::Null, Vec::new());
        for turn in spoken.chunk_by(|a, b| a.role == b.role) {
            let parts: Vec<_> = turn.iter().map(|message| json!({"text": message.content})).collect();
            match turn[0].role {
                Role::System => system = json!({"parts": parts}),
                Role::Assistant => contents.push(json!({"role": "model", "parts": parts})),
                Role::User => contents.push(json!({"role": "user", "parts": parts})),
            }
        }
        set_fields(json!({"systemInstruction": system, "contents": contents}))
    }

    fn settings(&self, endpoint: &Endpoint, request: &Request) -> Value {
        let settings = &request.settings;
        // A budget and a level together are refused, so the entry's own choice stands alone.
        let own_choice = endpoint.options.get("generationConfig").is_some_and(|own| own["thinkingConfig"].is_object());
        json!({"generationConfig": set_fields(json!({
            "temperature": settings.temperature,
            "topP": settings.top_p,
            "maxOutputTokens": settings.max_tokens,
            "stopSequences": settings.stop,
            "seed": settings.seed,
            "thinkingConfig": settings.think.filter(|_| !own_choice).map(|think| thinking(&endpoint.model, think)),
            "responseMimeType": request.form.as_ref().map(|_| "application/json"),
            "responseJsonSchema": request.form.as_ref().map(schema::bare_schema),
        }))})
    }

    fn read(&self, event: &Value, draft: &mut Draft) -> Result<(), Fault> {
        let usage = &event["usageMetadata"];
        let written = ["candidatesTokenCount", "thoughtsTokenCount"].iter().filter_map(|key| usage[key].as_u64());
        draft.usage(usage["promptTokenCount"].as_u64(), written.reduce(u64::saturating_add));
        let candidate = &event["candidates"][0];
        for part in items(&candidate["content"]["parts"]) {
            if part["thought"] == true { draft.reasoning(&part["text"]) } else { draft.text(&part["text"]) }
        }
        match candidate["finishReason"].as_str().or(event["promptFeedback"]["blockReason"].as_str()) {
            Some("STOP") => draft.close(Finish::Stop),
            Some("MAX_TOKENS") => draft.close(Finish::Length),
            Some(reason) => draft.close(Finish::Blocked(reason.into())),
            None => {}
        }
        Ok(())
    }
}

/// Gemini 2 takes a budget of tokens, later models a level.
fn thinking(model: &str, think: Think) -> Value {
    let (budget, level) = match think {
        Think::Off => (0, Some("MINIMAL")),
        Think::On => (-1, None),
        Think::Low => (1024, Some("LOW")),
        Think::Medium => (8192, Some("MEDIUM")),
        Think::High => (24_576, Some("HIGH")),
    };
    let budgeted = model.contains("gemini-2");
    set_fields(json!({
        "includeThoughts": (think != Think::Off).then_some(true),
        "thinkingBudget": budgeted.then_some(budget),
        "thinkingLevel": level.filter(|_| !budgeted),
    }))
}
