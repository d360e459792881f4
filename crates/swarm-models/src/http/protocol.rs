//! What differs between providers, and the reply that their streams build up.

use reqwest::Url;
use serde_json::Value;

use super::Endpoint;
use super::calls::Calls;
use crate::{Fault, Finish, Reply, Request, Think};

pub(super) trait Protocol: Sync {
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

    /// The fields that ask for this much reasoning, and then the nearest others, for a host that refuses those.
    fn ways_to_think(&self, endpoint: &Endpoint, request: &Request, think: Think) -> Vec<Value>;

    /// The fields that ask for JSON of any shape. Null if there are none.
    fn json_mode(&self) -> Value {
        Value::Null
    }

    /// Has the last word on a body.
    fn finish_body(&self, _body: &mut Value) {}

    /// Adds one event of the stream to the reply.
    fn read(&self, event: &Value, draft: &mut Draft) -> Result<(), Fault>;
}

/// A reply that is still arriving.
#[derive(Default)]
pub(super) struct Draft {
    pub reply: Reply,
    pub calls: Calls,
    pub tokens: super::log_probabilities::Heard,
    /// The provider's closing signal has come. Without it the text is only a fragment.
    pub closed: bool,
    /// Whether the text that is arriving is a remark on the way, and no part of the answer.
    pub is_in_commentary: bool,
}

impl Draft {
    pub fn text(&mut self, piece: &Value) {
        self.reply.text.push_str(piece.as_str().unwrap_or_default());
    }

    pub fn reasoning(&mut self, piece: &Value) {
        self.reply.reasoning.push_str(piece.as_str().unwrap_or_default());
    }

    pub fn usage(&mut self, prompt: Option<u64>, completion: Option<u64>) {
        self.reply.prompt_tokens = prompt.unwrap_or(self.reply.prompt_tokens);
        self.reply.completion_tokens = completion.unwrap_or(self.reply.completion_tokens);
    }

    /// The prompt's tokens that were read from the provider's cache, and those that were written to it.
    pub fn cache_usage(&mut self, read: &Value, written: &Value) {
        self.reply.cached_tokens = read.as_u64().unwrap_or(self.reply.cached_tokens);
        self.reply.cache_write_tokens = written.as_u64().unwrap_or(self.reply.cache_write_tokens);
    }

    /// A piece of the model's reason for refusing.
    pub fn refusal(&mut self, piece: &Value) {
        let Some(piece) = piece.as_str().filter(|piece| !piece.is_empty()) else { return };
        match &mut self.reply.finish {
            Finish::Blocked(reason) => reason.push_str(piece),
            finish => *finish = Finish::Blocked(piece.into()),
        }
    }

    pub fn close(&mut self, finish: Finish) {
        self.reply.finish = finish;
        self.closed = true;
    }
}
