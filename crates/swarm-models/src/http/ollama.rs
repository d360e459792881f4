//! Ollama's own protocol.

use reqwest::Url;
use serde_json::{Value, json};

use super::{Draft, Endpoint, Protocol, schema, set_fields};
use crate::{Fault, Finish, Request, Think};

pub(super) struct Ollama;

impl Protocol for Ollama {
    fn url(&self, endpoint: &Endpoint) -> Url {
        endpoint.route(Some("api"), &["chat"])
    }

    fn frame(&self, endpoint: &Endpoint, request: &Request) -> Value {
        json!({
            "model": endpoint.model,
            "messages": request.messages,
            "stream": true,
            // Otherwise Ollama cuts the start off a long prompt, and only its own log tells.
            "truncate": false,
            "shift": false,
        })
    }

    fn settings(&self, endpoint: &Endpoint, request: &Request) -> Value {
        let settings = &request.settings;
        json!({
            "think": settings.think.map(|think| match think {
                Think::Off => json!(false),
                Think::On => json!(true),
                level => json!(level),
            }),
            "format": request.form.as_ref().map(schema::bare_schema),
            "options": set_fields(json!({
                "temperature": settings.temperature,
                "top_p": settings.top_p,
                "num_predict": settings.max_tokens,
                "stop": settings.stop,
                "seed": settings.seed,
                "num_ctx": endpoint.context_size,
            })),
        })
    }

    fn read(&self, event: &Value, draft: &mut Draft) -> Result<(), Fault> {
        draft.text(&event["message"]["content"]);
        draft.reasoning(&event["message"]["thinking"]);
        if event["done"] == true {
            draft.usage(event["prompt_eval_count"].as_u64(), event["eval_count"].as_u64());
            draft.close(if event["done_reason"] == "length" { Finish::Length } else { Finish::Stop });
        }
        Ok(())
    }
}
