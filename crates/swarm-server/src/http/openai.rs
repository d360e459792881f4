//! The routes that OpenAI's clients use.

use std::convert::Infallible;
use std::time::SystemTime;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use swarm_brain::Usage;

use super::body::BodyWithFiles;
use super::chat::{Conversation, Piece, finish_reason};
use super::message::Message;
use super::shared::{Router, Shared};
use crate::catalog::Served;
use crate::fault::Fault;

pub(super) fn routes() -> Router {
    Router::new()
        .route("/v1/models", get(models))
        .route("/v1/models/{id}", get(model))
        .route("/v1/chat/completions", post(complete))
}

pub(super) fn error(fault: &Fault) -> Value {
    let kind = match fault.status.as_u16() {
        429 => "rate_limit_error",
        500.. => "server_error",
        _ => "invalid_request_error",
    };
    json!({"error": {"message": fault.to_string(), "type": kind, "param": null, "code": fault.code}})
}

fn unix(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn describe(served: Served) -> Value {
    json!({"id": served.name, "object": "model", "created": unix(served.loaded), "owned_by": "swarm"})
}

async fn models(State(manager): Shared) -> Json<Value> {
    Json(json!({"object": "list", "data": manager.catalog.all().map(describe).collect::<Vec<_>>()}))
}

async fn model(State(manager): Shared, Path(id): Path<String>) -> Result<Json<Value>, Fault> {
    manager.catalog.find(&id).map(describe).map(Json)
}

/// The brain sets how its models sample, so a client's wishes for that are passed over.
#[derive(Deserialize)]
struct Completion {
    model: String,
    messages: Vec<Message>,
    stream: Option<bool>,
    #[serde(default)]
    stream_options: Value,
    n: Option<u64>,
    #[serde(default)]
    tool_choice: Value,
}

fn usage(usage: Usage) -> Value {
    json!({"prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens, "total_tokens": usage.tokens()})
}

async fn complete(
    State(manager): Shared,
    headers: HeaderMap,
    BodyWithFiles(asked): BodyWithFiles<Completion>,
) -> Result<Response, Fault> {
    let conversation = Conversation::new(manager.catalog.find(&asked.model)?, asked.messages, &headers)?;
    if asked.n.is_some_and(|count| count != 1) {
        return Err(Fault::bad("a brain gives one answer", "leave out `n`"));
    }
    if asked.tool_choice == "required" || asked.tool_choice.is_object() {
        return Err(Fault::bad("a brain calls only its own tools", "leave out `tool_choice`"));
    }
    let id = format!("chatcmpl-{:016x}", fastrand::u64(..));
    let created = unix(SystemTime::now());
    let model = conversation.served.name.clone();
    let object = move |kind: &str, choices: Value, usage: Value| json!({"id": id, "object": kind, "created": created, "model": model, "choices": choices, "usage": usage});
    if asked.stream != Some(true) {
        let (text, thought) = conversation.answer(&manager).await?;
        let choice = json!({"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason(&thought)});
        return Ok(Json(object("chat.completion", json!([choice]), usage(thought.usage))).into_response());
    }

    let data = |value: Value| Event::default().data(value.to_string());
    let chunk = move |choices: Value, usage: Value| data(object("chat.completion.chunk", choices, usage));
    let choice = |delta: Value, finish: Option<&str>| json!([{"index": 0, "delta": delta, "finish_reason": finish}]);
    let first = chunk(choice(json!({"role": "assistant", "content": ""}), None), Value::Null);
    let wants_usage = asked.stream_options["include_usage"] == true;
    let events = conversation.stream(&manager).await?.flat_map(move |piece| {
        stream::iter(match piece {
            Piece::Text(text) => vec![chunk(choice(json!({"content": text}), None), Value::Null)],
            Piece::Pause => vec![Event::default().comment("thinking")],
            Piece::Failed(fault) => vec![data(error(&fault))],
            Piece::End(thought) => [chunk(choice(json!({}), Some(finish_reason(&thought))), Value::Null)]
                .into_iter()
                .chain(wants_usage.then(|| chunk(json!([]), usage(thought.usage))))
                .chain([Event::default().data("[DONE]")])
                .collect(),
        })
    });
    Ok(Sse::new(stream::iter([first]).chain(events).map(Ok::<_, Infallible>)).into_response())
}
