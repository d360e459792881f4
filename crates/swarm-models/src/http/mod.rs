//! Models behind a provider's HTTP API.
//!
//! This file sends a request and reads a stream; each protocol only says what the bytes mean.
//! The protocols are written over `reqwest` rather than a client library because the pool depends
//! on what those libraries hide: whether a stream really ended, the body and headers of a refusal,
//! and a request that holds nothing but what the user set.

mod anthropic;
mod blindness;
mod caching;
mod calls;
mod embed;
mod endpoint;
mod fields;
mod framing;
mod gemini;
mod log_probabilities;
mod ollama;
mod openai;
mod protocol;
mod providers;
mod quirks;
mod refusal;
mod responses;
mod schema;
mod sight;

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Client, Response, Url};
use serde_json::Value;
use tokio::time::timeout;

pub use self::endpoint::{Api, Endpoint, Secret};
use self::framing::Frames;
use self::protocol::Draft;
pub use self::quirks::HostMemory;
use self::quirks::body::Outgoing;
use self::quirks::{Quirk, diagnosis};
use crate::fault::too_long;
use crate::{BoxFuture, Fault, FaultKind, Finish, Listener, Model, Progress, Reply, Request, TextKind, Vectors};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How much of a refusal's body is read.
const REFUSAL_SIZE: usize = 64 * 1024;
/// A shorter key, such as the dummy `lm-studio`, may be an ordinary word in a reply.
const SHORTEST_KEY_IN_A_REPLY: usize = 16;

/// A model behind one address of one provider's API.
pub struct HttpModel {
    endpoint: Endpoint,
    memory: HostMemory,
    /// Made at the first call, since loading the system's roots takes longer than a short run.
    client: OnceLock<Result<Client, Fault>>,
    /// Set once its host has been asked whether it can see, and has not denied it.
    may_see: OnceLock<()>,
}

impl HttpModel {
    /// A model that has not connected yet.
    pub fn new(endpoint: Endpoint) -> Self {
        Self::with_memory(endpoint, HostMemory::default())
    }

    /// The same, sharing what is learnt of its host with the other models that have this memory.
    pub fn with_memory(endpoint: Endpoint, memory: HostMemory) -> Self {
        Self { endpoint, memory, client: OnceLock::new(), may_see: OnceLock::new() }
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
        if self.endpoint.address().starts_with("http:") {
            builder = builder.tls_certs_only([]);
        }
        if self.endpoint.is_loopback() {
            builder = builder.no_proxy();
        }
        builder.build().map_err(|error| Fault::new(FaultKind::Unusable, root_cause(&error)))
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

    /// It stops reading soon after `most` bytes.
    async fn whole_body(&self, mut response: Response, most: usize) -> Result<Vec<u8>, Fault> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.patiently(response.chunk()).await?.filter(|_| bytes.len() < most) {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    /// Makes one try, and learns from a refusal what the next one must do differently.
    async fn converse(&self, request: &Request, listener: &Listener<'_>) -> Result<Reply, Fault> {
        if request.has_pictures() && self.endpoint.api == Api::Ollama {
            Box::pin(self.require_sight()).await?;
        }
        let mut quirks = self.memory.quirks();
        let (mut outgoing, mut sent) = self.send_round(&quirks, request, listener).await;
        if let Err(fault) = &sent
            && let Some(quirk) = diagnosis::diagnose_for_once(&self.endpoint, request, &outgoing, fault)
        {
            quirks.push(quirk);
            (outgoing, sent) = Box::pin(self.send_round(&quirks, request, listener)).await;
        }
        let Err(mut fault) = sent else { return sent };
        if request.has_pictures() && blindness::is_about_pictures(&fault) {
            return Err(blindness::as_blindness(fault));
        }
        let quirk = diagnosis::diagnose(&self.endpoint, request, &outgoing, &fault);
        if let Some(quirk) = quirk.filter(|quirk| !quirks.contains(quirk)) {
            fault.is_worked_round = true;
            if let (true, Some(warning)) = (self.memory.learn(quirk), quirk.warning()) {
                let warning = format!("`{}` at {} {warning}", self.endpoint.model, self.endpoint.address());
                listener.report(Progress::Warning(&warning));
            }
        }
        Err(fault)
    }

    /// Sends a request in the form that avoids these quirks.
    async fn send_round(
        &self,
        quirks: &[Quirk],
        request: &Request,
        listener: &Listener<'_>,
    ) -> (Outgoing, Result<Reply, Fault>) {
        let mut outgoing = quirks::body::write(&self.endpoint, request, quirks);
        let asks_for_caching = self.endpoint.api == Api::Anthropic
            && !quirks.contains(&Quirk::Caching)
            && !self.endpoint.options.contains_key("cache_control");
        let boundaries = if asks_for_caching { self.memory.prefixes.mark(&mut outgoing.body) } else { Vec::new() };
        let reply = self.exchange(request, &outgoing, listener).await;
        if reply.is_ok() {
            self.memory.prefixes.remember(&boundaries);
        }
        (outgoing, reply)
    }

    async fn exchange(&self, request: &Request, outgoing: &Outgoing, listener: &Listener<'_>) -> Result<Reply, Fault> {
        let Outgoing { protocol, body, own_stops, .. } = outgoing;
        let mut response = self.send(&protocol.url(&self.endpoint), body).await?;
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
                if blindness::is_from_ollama(&event) && request.has_pictures() {
                    Box::pin(self.require_sight()).await?;
                }
                protocol.read(&event, &mut draft)?;
            }
            let limit = listener.text_limit;
            // JSON may spend six bytes on one character of an event that is still arriving.
            let endless_event = frames.pending() / 6 > limit.max(REFUSAL_SIZE);
            let written = draft.reply.text.len() + draft.reply.reasoning.len() + draft.calls.bytes;
            if endless_event || written.max(draft.tokens.spelt.len()) > limit {
                return Err(too_long(limit));
            }
            // Text that comes with the news that it was cut may yet be replaced, so it is not passed on.
            if draft.reply.text.len() > known && own_stops.is_empty() && draft.reply.finish == Finish::Stop {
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
        let tokens = std::mem::take(&mut draft.tokens);
        let mut reply = self.finish(draft, own_stops);
        if request.wants_tokens {
            reply.tokens = tokens.of_text(&reply.text);
        }
        Ok(reply)
    }

    fn finish(&self, draft: Draft, own_stops: &[String]) -> Reply {
        let mut reply = draft.reply;
        if let Some(end) = own_stops.iter().filter_map(|stop| reply.text.find(stop)).min() {
            reply.text.truncate(end);
            if reply.finish == Finish::Length {
                reply.finish = Finish::Stop;
            }
        }
        reply.calls = draft.calls.finish();
        reply.verbatim.take_if(|_| reply.calls.is_empty());
        reply.text = self.endpoint.redact(&reply.text, SHORTEST_KEY_IN_A_REPLY);
        reply.reasoning = self.endpoint.redact(&reply.reasoning, SHORTEST_KEY_IN_A_REPLY);
        if !reply.calls.is_empty() {
            // A turn with tool calls is stored whole, so a key may stand anywhere in it.
            let stored = serde_json::to_string(&reply).unwrap_or_default();
            let redacted = self.endpoint.redact(&stored, SHORTEST_KEY_IN_A_REPLY);
            if redacted != stored {
                reply = serde_json::from_str(&redacted).unwrap_or(Reply { verbatim: None, ..reply });
            }
        }
        reply
    }
}

impl Model for HttpModel {
    fn call<'a>(&'a self, request: &'a Request, listener: &'a Listener<'a>) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(async move { self.converse(request, listener).await.map_err(|fault| self.endpoint.sanitise(fault)) })
    }

    fn embed<'a>(&'a self, texts: &'a [String]) -> BoxFuture<'a, Result<Vectors, Fault>> {
        self.embed_as(texts, TextKind::Task)
    }

    fn embed_as<'a>(&'a self, texts: &'a [String], kind: TextKind) -> BoxFuture<'a, Result<Vectors, Fault>> {
        Box::pin(async move { self.vectors(texts, kind).await.map_err(|fault| self.endpoint.sanitise(fault)) })
    }

    fn takes_pictures(&self) -> bool {
        true
    }
}

/// The innermost cause of an error, which for `reqwest` is the one that is useful and holds no address.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
