//! Reads a request's JSON, whatever type it claims: `curl -d` calls it a form.

use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::{FromRequest, Request};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::fault::{Fault, excerpt};
use crate::manager::RunManager;

pub(super) struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<RunManager>> for Body<T> {
    type Rejection = Fault;

    async fn from_request(request: Request, manager: &Arc<RunManager>) -> Result<Self, Fault> {
        let most = manager.catalog.all().map(|served| served.brain.largest_task()).max().unwrap_or_default();
        let declared = request.body().size_hint().lower();
        let mut pieces = request.into_body().into_data_stream();
        let mut bytes = Vec::new();
        while declared <= most as u64 && bytes.len() <= most {
            match pieces.next().await {
                Some(Ok(piece)) => bytes.extend_from_slice(&piece),
                Some(Err(error)) => return Err(Fault::bad(format!("the request broke off: {error}"), "send it again")),
                None => return parse(&bytes).map(Self),
            }
        }
        Err(Fault::too_large("request", most))
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    let refuse =
        |what: &str, error: String| Fault::bad(format!("{what}: {}", excerpt(&error, 200)), "correct the request");
    let object: Map<_, _> = serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes))
        .map_err(|error| refuse("the body is not a JSON object", error.to_string()))?;
    serde_path_to_error::deserialize(Value::Object(object))
        .map_err(|error| refuse("the body is wrong", error.to_string()))
}
