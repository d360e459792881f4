//! Reads a request's JSON, whatever type it claims: `curl -d` calls it a form.

use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use swarm_brain::Brain;

use crate::fault::{Fault, excerpt};
use crate::manager::RunManager;

pub(super) struct Body<T>(pub T);

/// One that may also hold `Limits.FileSize` of files, in Base64.
pub(super) struct BodyWithFiles<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<RunManager>> for Body<T> {
    type Rejection = Fault;

    async fn from_request(request: Request, manager: &Arc<RunManager>) -> Result<Self, Fault> {
        let most = largest(manager, Brain::largest_task);
        parse(&read(request, most).await?.ok_or_else(|| Fault::too_large("request", most))?).map(Self)
    }
}

impl<T: DeserializeOwned> FromRequest<Arc<RunManager>> for BodyWithFiles<T> {
    type Rejection = Fault;

    async fn from_request(request: Request, manager: &Arc<RunManager>) -> Result<Self, Fault> {
        let text = largest(manager, Brain::largest_task);
        let files = largest(manager, Brain::largest_file);
        let too_large = || {
            let message = format!(
                "the request is larger than `Limits.TextSize` ({text} bytes) and `Limits.FileSize` ({files} bytes) allow"
            );
            Fault::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                message,
                "split it, or serve with `--limit textsize=SIZE` or `--limit filesize=SIZE`",
            )
        };
        let most = text.saturating_add(base64::encoded_len(files, true).unwrap_or(usize::MAX));
        parse(&read(request, most).await?.ok_or_else(too_large)?).map(Self)
    }
}

fn largest(manager: &RunManager, limit: fn(&Brain) -> usize) -> usize {
    manager.catalog.all().map(|served| limit(&served.brain)).max().unwrap_or_default()
}

/// None if there are more bytes than `most`.
pub(super) async fn read(request: Request, most: usize) -> Result<Option<Vec<u8>>, Fault> {
    let declared = request.body().size_hint().lower();
    let mut pieces = request.into_body().into_data_stream();
    let mut bytes = Vec::new();
    while declared <= most as u64 && bytes.len() <= most {
        match pieces.next().await {
            Some(Ok(piece)) => bytes.extend_from_slice(&piece),
            Some(Err(error)) => return Err(Fault::bad(format!("the request broke off: {error}"), "send it again")),
            None => return Ok(Some(bytes)),
        }
    }
    Ok(None)
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    let refuse =
        |what: &str, error: String| Fault::bad(format!("{what}: {}", excerpt(&error, 200)), "correct the request");
    let object: Map<_, _> = serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes))
        .map_err(|error| refuse("the body is not a JSON object", error.to_string()))?;
    serde_path_to_error::deserialize(Value::Object(object))
        .map_err(|error| refuse("the body is wrong", error.to_string()))
}
