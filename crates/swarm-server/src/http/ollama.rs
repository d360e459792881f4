//! The routes that Ollama's clients use.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures_util::StreamExt;
use serde::Deserialize;
use serde_json::{Value, json};
use swarm_brain::Thought;

use super::body::{Body, BodyWithFiles};
use super::chat::{Conversation, Piece, finish_reason};
use super::message::Message;
use super::shared::{Router, Shared};
use crate::catalog::Served;
use crate::fault::Fault;
use crate::manager::RunManager;

/// Clients compare this with the Ollama that they need, so it is the version whose routes these follow.
const VERSION: &str = "0.12.0";

pub(super) fn routes() -> Router {
    Router::new()
        .route("/api/version", get(async || Json(json!({"version": VERSION}))))
        .route("/api/ps", get(async || Json(json!({"models": []}))))
        .route("/api/tags", get(tags))
        .route("/api/show", post(show))
        .route("/api/chat", post(chat))
        .route("/api/generate", post(generate))
}

pub(super) fn error(fault: &Fault) -> Value {
    json!({"error": fault.to_string()})
}

fn time(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string()
}

fn details() -> Value {
    json!({"format": "brain", "family": "swarm", "families": ["swarm"], "parameter_size": "", "quantization_level": ""})
}

async fn tags(State(manager): Shared) -> Json<Value> {
    let describe = |served: Served| {
        let name = format!("{}:latest", served.name);
        let modified = time(served.loaded);
        let digest = blake3::hash(name.as_bytes()).to_string();
        json!({"name": name, "model": name, "modified_at": modified, "size": 0, "digest": digest, "details": details()})
    };
    Json(json!({"models": manager.catalog.all().map(describe).collect::<Vec<_>>()}))
}

#[derive(Deserialize)]
struct Named {
    model: Option<String>,
    name: Option<String>,
}

async fn show(State(manager): Shared, Body(Named { model, name }): Body<Named>) -> Result<Json<Value>, Fault> {
    let name = model.into_iter().chain(name).find(|name| !name.is_empty());
    let served = manager.catalog.find(&name.ok_or_else(|| Fault::bad("no model is named", "give `model`"))?)?;
    Ok(Json(json!({
        "modified_at": time(served.loaded),
        "details": details(),
        "model_info": {"general.architecture": "swarm", "general.description": served.brain.description()},
        "capabilities": ["completion", "vision"],
    })))
}

#[derive(Deserialize)]
struct Chatting {
    model: String,
    messages: Option<Vec<Message>>,
    stream: Option<bool>,
}

#[derive(Deserialize)]
struct Generating {
    model: String,
    prompt: Option<String>,
    system: Option<String>,
    images: Option<Vec<String>>,
    stream: Option<bool>,
}

async fn chat(
    State(manager): Shared,
    headers: HeaderMap,
    BodyWithFiles(asked): BodyWithFiles<Chatting>,
) -> Result<Response, Fault> {
    let lines = Lines { model: asked.model, is_chat: true };
    respond(&manager, lines, asked.messages.unwrap_or_default(), asked.stream, &headers).await
}

async fn generate(
    State(manager): Shared,
    headers: HeaderMap,
    BodyWithFiles(asked): BodyWithFiles<Generating>,
) -> Result<Response, Fault> {
    let message =
        |role: &str, text: Option<String>, images| Message { role: role.into(), content: text.into(), images };
    let messages = match asked.prompt.filter(|prompt| !prompt.is_empty()) {
        None if asked.images.as_ref().is_none_or(Vec::is_empty) => Vec::new(),
        prompt => vec![message("system", asked.system, None), message("user", prompt, asked.images)],
    };
    respond(&manager, Lines { model: asked.model, is_chat: false }, messages, asked.stream, &headers).await
}

struct Lines {
    model: String,
    is_chat: bool,
}

impl Lines {
    fn more(&self, text: &str) -> Value {
        let mut line = json!({"model": self.model, "created_at": time(SystemTime::now()), "done": false});
        match self.is_chat {
            true => line["message"] = json!({"role": "assistant", "content": text}),
            false => line["response"] = text.into(),
        }
        line
    }

    fn last(&self, text: &str, reason: &str, thought: &Thought) -> Value {
        // Clients divide by the durations.
        let nanoseconds = (Duration::from_secs_f64(thought.seconds.wall).as_nanos() as u64).max(1);
        let mut line = self.more(text);
        line["done"] = true.into();
        line["done_reason"] = reason.into();
        for (name, number) in [
            ("total_duration", nanoseconds),
            ("load_duration", 0),
            ("prompt_eval_count", thought.usage.prompt_tokens),
            ("prompt_eval_duration", nanoseconds),
            ("eval_count", thought.usage.completion_tokens),
            ("eval_duration", nanoseconds),
        ] {
            line[name] = number.into();
        }
        line
    }
}

async fn respond(
    manager: &Arc<RunManager>,
    lines: Lines,
    messages: Vec<Message>,
    stream: Option<bool>,
    headers: &HeaderMap,
) -> Result<Response, Fault> {
    let served = manager.catalog.find(&lines.model)?;
    if messages.is_empty() {
        return Ok(Json(lines.last("", "load", &Thought::default())).into_response());
    }
    let conversation = Conversation::new(served, messages, headers)?;
    if stream == Some(false) {
        let (text, thought) = conversation.answer(manager).await?;
        return Ok(Json(lines.last(&text, finish_reason(&thought), &thought)).into_response());
    }
    let written = conversation.stream(manager).await?.map(move |piece| {
        Ok::<_, Infallible>(match piece {
            Piece::Text(text) => format!("{}\n", lines.more(&text)),
            Piece::Pause => format!("{}\n", lines.more("")),
            Piece::End(thought) => format!("{}\n", lines.last("", finish_reason(&thought), &thought)),
            // Open WebUI does not show the error's own line.
            Piece::Failed(fault) => format!("{}\n{}\n", lines.more(&format!("\n\nError: {fault}\n")), error(&fault)),
        })
    });
    Ok(([(CONTENT_TYPE, "application/x-ndjson")], axum::body::Body::from_stream(written)).into_response())
}
