//! Ollama's own protocol.

use reqwest::Url;
use serde_json::{Value, json};

use super::fields::{items, set_fields};
use super::log_probabilities::wanted_rivals;
use super::protocol::{Draft, Protocol};
use super::{Endpoint, calls, schema};
use crate::model::Verbatim;
use crate::{Fault, Finish, Message, Picture, Request, Role, Think};

pub(super) struct Ollama;

impl Protocol for Ollama {
    fn url(&self, endpoint: &Endpoint) -> Url {
        endpoint.route(Some("api"), &["chat"])
    }

    fn frame(&self, endpoint: &Endpoint, request: &Request) -> Value {
        set_fields(json!({
            "model": endpoint.model,
            "messages": Value::from_iter(request.messages.iter().map(turn)),
            "tools": calls::functions(&request.tools),
            "stream": true,
            // Otherwise Ollama cuts the start off a long prompt, and only its own log tells.
            "truncate": false,
            "shift": false,
        }))
    }

    fn settings(&self, endpoint: &Endpoint, request: &Request) -> Value {
        let settings = &request.settings;
        json!({
            "format": request.form.as_ref().map(schema::bare_schema),
            "logprobs": request.wants_tokens.then_some(true),
            "top_logprobs": wanted_rivals(request),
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

    fn ways_to_think(&self, _: &Endpoint, _: &Request, think: Think) -> Vec<Value> {
        match think {
            Think::Off => vec![json!({"think": false}), json!({"think": "low"})],
            Think::On => vec![json!({"think": true}), json!({"think": "medium"})],
            level => vec![json!({"think": level}), json!({"think": true})],
        }
    }

    fn json_mode(&self) -> Value {
        json!({"format": "json"})
    }

    fn read(&self, event: &Value, draft: &mut Draft) -> Result<(), Fault> {
        draft.text(&event["message"]["content"]);
        draft.reasoning(&event["message"]["thinking"]);
        draft.tokens.add_all(&event["logprobs"]);
        for call in items(&event["message"]["tool_calls"]) {
            draft.calls.add(None, &call["id"], &call["function"]["name"], &call["function"]["arguments"]);
        }
        if event["done"] == true {
            let thinking = &draft.reply.reasoning;
            draft.reply.verbatim = (!thinking.is_empty()).then(|| Verbatim::Ollama(thinking.clone()));
            draft.usage(event["prompt_eval_count"].as_u64(), event["eval_count"].as_u64());
            draft.close(if event["done_reason"] == "length" { Finish::Length } else { Finish::Stop });
        }
        Ok(())
    }
}

fn turn(message: &Message) -> Value {
    let mut turn = json!({"role": message.role, "content": message.content});
    if !message.pictures.is_empty() {
        turn["images"] = message.pictures.iter().map(Picture::base64).collect();
    }
    match (message.role, &message.calls[..]) {
        (_, []) => {}
        (Role::Tool, [call, ..]) => turn["tool_name"] = call.name.as_str().into(),
        (_, calls) => {
            let calls = calls.iter().map(|call| json!({"function": {"name": call.name, "arguments": call.object()}}));
            turn["tool_calls"] = calls.collect();
            if let Some(Verbatim::Ollama(thinking)) = &message.verbatim {
                turn["thinking"] = thinking.as_str().into();
            }
        }
    }
    turn
}
