//! Models behind a provider's HTTP API.
//!
//! This file sends a request and reads a stream; each [`Protocol`] only says what the bytes mean.
//! The protocols are written over `reqwest` rather than a client library because the pool depends
//! on what those libraries hide: whether a stream really ended, the body and headers of a refusal,
//! and a request that holds nothing but what the user set.

mod anthropic;
mod calls;
mod embed;
mod endpoint;
mod framing;
mod gemini;
mod ollama;
mod openai;
mod refusal;
mod schema;

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Client, Response, Url};
use serde_json::Value;
use tokio::time::timeout;

pub use endpoint::{Api, Endpoint, Secret};
use framing::Frames;

use self::calls::Calls;

use crate::{BoxFuture, Fault, FaultKind, Finish, Listener, Model, Progress, Reply, Request, Vectors};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How much of a refusal's body is read.
const REFUSAL_SIZE: usize = 64 * 1024;
/// A shorter key, such as the dummy `lm-studio`, may be an ordinary word in a reply.
const SHORTEST_KEY_IN_A_REPLY: usize = 16;

/// These hold a schema, and two schemas cannot be blended.
const WHOLE_FIELDS: [&str; 3] = ["format", "response_format", "responseJsonSchema"];

/// What differs between providers.
trait Protocol: Sync {
    /// The chat route below the base address.
    fn url(&self, endpoint: &Endpoint) -> Url;

    /// The name of the header that carries the key, and what precedes the key in it.
    fn key_header(&self) -> (&'static str, &'static str) {
        ("authorization", "Bearer ")
    }

    /// Headers that every request needs.
    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// The fields that the entry's `Options` may override.
    fn frame(&self, endpoint: &Endpoint, request: &Request) -> Value;

    /// The fields that the layer set, which override `Options`. Nulls are not sent.
    fn settings(&self, endpoint: &Endpoint, request: &Request) -> Value;

    /// Those of the layer's `Stop` texts that the host takes. The reply is cut at the others when it is whole.
    fn stops<'a>(&self, _endpoint: &Endpoint, all: &'a [String]) -> Vec<&'a String> {
        all.iter().collect()
    }

    /// Adds one event of the stream to the reply.
    fn read(&self, event: &Value, draft: &mut Draft) -> Result<(), Fault>;
}

/// A reply that is still arriving.
#[derive(Default)]
struct Draft {
    reply: Reply,
    calls: Calls,
    /// The provider's closing signal has come. Without it the text is only a fragment.
    closed: bool,
}

impl Draft {
    fn text(&mut self, piece: &Value) {
        self.reply.text.push_str(piece.as_str().unwrap_or_default());
    }

    fn reasoning(&mut self, piece: &Value) {
        self.reply.reasoning.push_str(piece.as_str().unwrap_or_default());
    }

    fn usage(&mut self, prompt: Option<u64>, completion: Option<u64>) {
        self.reply.prompt_tokens = prompt.unwrap_or(self.reply.prompt_tokens);
        self.reply.completion_tokens = completion.unwrap_or(self.reply.completion_tokens);
    }

    fn close(&mut self, finish: Finish) {
        self.reply.finish = finish;
        self.closed = true;
    }
}

/// A model behind one address of one provider's API.
pub struct HttpModel {
    endpoint: Endpoint,
    url: Url,
    /// Made at the first call, since loading the system's roots takes longer than a short run.
    client: OnceLock<Result<Client, Fault>>,
}

impl HttpModel {
    /// A model that has not connected yet.
    pub fn new(endpoint: Endpoint) -> Self {
        Self { url: endpoint.api.protocol().url(&endpoint), endpoint, client: OnceLock::new() }
    }

    fn headers(&self) -> Result<HeaderMap, Fault> {
        let protocol = self.endpoint.api.protocol();
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        let mut set = |name: &str, text: &str| {
            let (Ok(parsed), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(text)) else {
                let reason = format!("the header `{}` holds a character that HTTP forbids", name.escape_debug());
                return Err(
                    Fault::new(FaultKind::Unusable, reason).hint("check `APIKey` and `Headers` for line breaks")
                );
            };
            value.set_sensitive(true);
            headers.insert(parsed, value);
            Ok(())
        };
        for (name, value) in protocol.headers() {
            set(name, value)?;
        }
        if let Some(key) = &self.endpoint.key {
            let (name, prefix) = protocol.key_header();
            set(name, &format!("{prefix}{}", key.expose()))?;
        }
        for (name, value) in &self.endpoint.headers {
            set(name, value.expose())?;
        }
        Ok(headers)
    }

    fn connect(&self) -> Result<Client, Fault> {
        let mut builder = Client::builder()
            .user_agent(concat!("swarm-brain/", env!("CARGO_PKG_VERSION")))
            .default_headers(self.headers()?)
            .connect_timeout(CONNECT_TIMEOUT)
            // A proxy that compresses a stream holds it back.
            .no_gzip()
            // A redirect would carry a key in a provider's own header to another host.
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never());
        if self.url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        if self.endpoint.is_loopback() {
            builder = builder.no_proxy();
        }
        builder.build().map_err(|error| Fault::new(FaultKind::Unusable, root_cause(&error)))
    }

    fn body(&self, request: &Request) -> Value {
        let protocol = self.endpoint.api.protocol();
        let options = Value::Object(self.endpoint.options.clone());
        let mut body = protocol.frame(&self.endpoint, request);
        merge(&mut body, options.clone());
        merge(&mut body, protocol.settings(&self.endpoint, request));
        remove_nulled(&mut body, &options);
        body
    }

    /// Waits for the host, but no longer than its `Timeout`.
    async fn patiently<T>(&self, step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Fault> {
        match timeout(self.endpoint.timeout, step).await {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(error)) if error.is_connect() => {
                let cause = if error.is_timeout() { "no answer in 5 s".into() } else { root_cause(&error) };
                let reason = format!("cannot connect to {}: {cause}", self.endpoint.address());
                Err(Fault::new(FaultKind::Unreachable, reason).hint(match self.endpoint.api {
                    Api::Ollama => "check `BaseURL`, and that `ollama serve` runs there (with OLLAMA_HOST=0.0.0.0 on another machine)",
                    _ => "check `BaseURL`, and that the host is running and can be reached from here",
                }))
            }
            Ok(Err(error)) => {
                Err(Fault::new(FaultKind::Passing, format!("the connection broke off: {}", root_cause(&error))))
            }
            Err(_) => {
                Err(Fault::new(FaultKind::Passing, format!("the host was silent for {:?}", self.endpoint.timeout))
                    .hint("if it is only slow, raise the entry's `Timeout`"))
            }
        }
    }

    async fn send(&self, url: &Url, body: &Value) -> Result<Response, Fault> {
        let client = self.client.get_or_init(|| self.connect()).as_ref().map_err(Fault::clone)?;
        let mut response = self.patiently(client.post(url.clone()).body(body.to_string()).send()).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        if let Some(target) = response.headers().get(LOCATION).filter(|_| status.is_redirection()) {
            let reason = format!("HTTP {status}: moved to {}", String::from_utf8_lossy(target.as_bytes()));
            return Err(Fault::new(FaultKind::Unusable, reason).hint("redirects are not followed; change `BaseURL`"));
        }
        let mut body = Vec::new();
        while let (true, Ok(Some(chunk))) = (body.len() < REFUSAL_SIZE, self.patiently(response.chunk()).await) {
            body.extend_from_slice(&chunk);
        }
        Err(refusal::of_status(&self.endpoint, status, response.headers(), &String::from_utf8_lossy(&body)))
    }

    async fn converse(&self, request: &Request, listener: &Listener<'_>) -> Result<Reply, Fault> {
        let mut response = self.send(&self.url, &self.body(request)).await?;
        let sent = self.endpoint.api.protocol().stops(&self.endpoint, &request.settings.stop);
        let own_stops: Vec<_> =
            request.settings.stop.iter().filter(|stop| !stop.is_empty() && !sent.contains(stop)).collect();
        let mut frames = Frames::default();
        let mut draft = Draft::default();
        loop {
            let chunk = match self.patiently(response.chunk()).await {
                // The reply is whole; at worst its usage is lost.
                Err(_) if draft.closed => break,
                chunk => chunk?,
            };
            let known = draft.reply.text.len();
            for event in frames.push(chunk.as_deref()) {
                if refusal::is_error(&event) {
                    return Err(refusal::of_event(&self.endpoint, &event));
                }
                self.endpoint.api.protocol().read(&event, &mut draft)?;
            }
            let limit = listener.text_limit;
            // JSON may spend six bytes on one character of an event that is still arriving.
            let endless_event = frames.pending() / 6 > limit.max(REFUSAL_SIZE);
            if endless_event || draft.reply.text.len() + draft.reply.reasoning.len() + draft.calls.bytes > limit {
                return Err(too_long(limit));
            }
            if draft.reply.text.len() > known && own_stops.is_empty() {
                listener
                    .report(Progress::Text(&self.endpoint.redact(&draft.reply.text[known..], SHORTEST_KEY_IN_A_REPLY)));
            }
            if chunk.is_none() {
                break;
            }
        }
        if !draft.closed {
            return Err(refusal::of_unclosed(&self.endpoint, frames.stray()));
        }
        let mut reply = draft.reply;
        if let Some(end) = own_stops.iter().filter_map(|stop| reply.text.find(*stop)).min() {
            reply.text.truncate(end);
            if reply.finish == Finish::Length {
                reply.finish = Finish::Stop;
            }
        }
        reply.calls = draft.calls.finish();
        reply.verbatim.take_if(|_| reply.calls.is_empty());
        reply.text = self.endpoint.redact(&reply.text, SHORTEST_KEY_IN_A_REPLY);
        reply.reasoning = self.endpoint.redact(&reply.reasoning, SHORTEST_KEY_IN_A_REPLY);
        Ok(reply)
    }
}

impl Model for HttpModel {
    fn call<'a>(&'a self, request: &'a Request, listener: &'a Listener<'a>) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(async move { self.converse(request, listener).await.map_err(|fault| self.endpoint.sanitise(fault)) })
    }

    fn embed<'a>(&'a self, texts: &'a [String]) -> BoxFuture<'a, Result<Vectors, Fault>> {
        Box::pin(async move { self.vectors(texts).await.map_err(|fault| self.endpoint.sanitise(fault)) })
    }
}

pub(crate) fn too_long(limit: usize) -> Fault {
    Fault::new(FaultKind::Rejected, format!("the reply is longer than `Limits.TextSize` ({limit} bytes)"))
        .hint("set the layer's `MaxTokens`, or raise the limit")
}

/// The innermost cause of an error, which for `reqwest` is the one that is useful and holds no address.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// Lays `over` on `base`, field by field. Nulls, and objects that hold only nulls, are skipped.
fn merge(base: &mut Value, over: Value) {
    fn is_unset(value: &Value) -> bool {
        value.is_null() || value.as_object().is_some_and(|map| !map.is_empty() && map.values().all(is_unset))
    }
    let (Some(base), Value::Object(over)) = (base.as_object_mut(), over) else { return };
    for (key, value) in over.into_iter().filter(|(_, value)| !is_unset(value)) {
        match base.get_mut(&key) {
            Some(old) if old.is_object() && value.is_object() && !WHOLE_FIELDS.contains(&key.as_str()) => {
                merge(old, value)
            }
            _ => drop(base.insert(key, value)),
        }
    }
}

/// A null in `Options` takes that field out of the request, for hosts that refuse it.
fn remove_nulled(body: &mut Value, options: &Value) {
    let (Some(body), Some(options)) = (body.as_object_mut(), options.as_object()) else { return };
    for (key, value) in options {
        if value.is_null() {
            body.shift_remove(key);
        } else if let Some(inner) = body.get_mut(key) {
            remove_nulled(inner, value);
        }
    }
}

/// An object of the fields that are set.
fn set_fields(mut object: Value) -> Value {
    if let Some(map) = object.as_object_mut() {
        map.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty()));
    }
    if object.as_object().is_some_and(|map| map.is_empty()) { Value::Null } else { object }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
