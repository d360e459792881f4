//! Gives each error the shape that the route's clients expect.

use axum::Extension;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::rest::{Cause, Error};
use super::{ollama, openai};
use crate::fault::{Fault, excerpt};

/// Its body is written by [`shape`], which knows the route.
impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        (self.status, Extension(self)).into_response()
    }
}

pub(super) async fn shape(request: Request, next: Next) -> Response {
    let method = request.method().clone();
    let uri = request.uri().clone();
    let response = next.run(request).await;
    if response.status().as_u16() < 400 {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let fault = match head.extensions.remove::<Fault>() {
        Some(fault) => fault,
        None => {
            let said = to_bytes(body, 4096).await.unwrap_or_default();
            let message = match excerpt(&String::from_utf8_lossy(&said), 200) {
                said if said.is_empty() => format!("there is no {method} {}", excerpt(uri.path(), 80)),
                said => said,
            };
            Fault::new(
                head.status,
                message,
                "chat is at /v1/chat/completions and /api/chat, and /swarm/openapi.json has the rest",
            )
        }
    };
    let body = match uri.path().split('/').nth(1) {
        Some("v1") => openai::error(&fault),
        Some("api") => ollama::error(&fault),
        _ => json!(Error { error: Cause { message: fault.message, hint: fault.hint } }),
    };
    head.headers.remove(CONTENT_LENGTH);
    head.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    match head.status {
        StatusCode::UNAUTHORIZED => head.headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
        StatusCode::TOO_MANY_REQUESTS => head.headers.insert(RETRY_AFTER, HeaderValue::from_static("2")),
        // OpenAI's clients would run the whole brain twice more.
        _ => head.headers.insert("x-should-retry", HeaderValue::from_static("false")),
    };
    Response::from_parts(head, Body::from(body.to_string()))
}
