//! The one trait that every model implements, and what crosses it.

use std::sync::Arc;
use std::time::Duration;

pub use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use crate::{Fault, FaultKind, Picture, TextKind, Tool, ToolCall};

/// Something that continues a conversation.
pub trait Model: Send + Sync {
    /// Makes one try at a reply. Dropping the future cancels the call.
    fn call<'a>(&'a self, request: &'a Request, listener: &'a Listener<'a>) -> BoxFuture<'a, Result<Reply, Fault>>;

    /// Makes one try at a vector for each text. A model that has none refuses.
    fn embed<'a>(&'a self, _texts: &'a [String]) -> BoxFuture<'a, Result<Vectors, Fault>> {
        Box::pin(async { Err(Fault::new(FaultKind::Rejected, "this model makes no embeddings")) })
    }

    /// The same, for a model that embeds queries and passages differently. This is the one that a brain calls.
    fn embed_as<'a>(&'a self, texts: &'a [String], _kind: TextKind) -> BoxFuture<'a, Result<Vectors, Fault>> {
        self.embed(texts)
    }

    /// Makes one try at a score from 0 to 1 for each text, by how well it answers the query.
    #[doc(hidden)]
    fn rerank<'a>(&'a self, _query: &'a str, _texts: &'a [String]) -> BoxFuture<'a, Result<Vec<f64>, Fault>> {
        Box::pin(async { Err(Fault::new(FaultKind::Rejected, "this model is no cross-encoder")) })
    }

    /// Whether it looks at a message's [`pictures`](Message::pictures). If not, a request that has any is refused.
    fn takes_pictures(&self) -> bool {
        false
    }

    /// Does slow set-up, such as a download, before a call's clock starts. It runs before each call.
    fn prepare<'a>(&'a self, _listener: &'a Listener<'a>) -> BoxFuture<'a, Result<(), Fault>> {
        Box::pin(async { Ok(()) })
    }

    /// How many calls it takes at once, unless its entry's `Concurrency` says otherwise.
    fn slots(&self) -> usize {
        8
    }

    /// Whether a call may wait in a further queue. The model then keeps the listener's time limit itself, from the
    /// moment that the call starts.
    #[doc(hidden)]
    fn has_queue(&self) -> bool {
        false
    }
}

/// Follows one call while it runs.
pub struct Listener<'a> {
    report: &'a (dyn Fn(Progress<'_>) + Sync),
    pub(crate) text_limit: usize,
    pub(crate) time_limit: Duration,
}

impl<'a> Listener<'a> {
    /// Sends progress to `report`, and accepts a reply of up to `text_limit` bytes.
    pub fn new(report: &'a (dyn Fn(Progress<'_>) + Sync), text_limit: usize) -> Self {
        Self { report, text_limit, time_limit: Duration::MAX }
    }

    /// The longest reply in bytes, and the longest that the call may take.
    #[doc(hidden)]
    pub fn limits(&self) -> (usize, Duration) {
        (self.text_limit, self.time_limit)
    }

    /// Passes on a piece of progress.
    pub fn report(&self, progress: Progress<'_>) {
        (self.report)(progress);
    }
}

/// What a model says before its reply is whole.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// The next piece of the reply. It is provisional: the call may still fail.
    Text(&'a str),
    /// A step of slow set-up.
    Loading {
        /// The step, such as "downloading model.safetensors".
        what: &'a str,
        /// Bytes handled so far.
        done: u64,
        /// Bytes in all.
        total: u64,
    },
    /// Why the call is held up.
    Warning(&'a str),
}

/// Who says a [`Message`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// The persona.
    System,
    /// The one who asks.
    User,
    /// The model.
    Assistant,
    /// A tool, answering one of the model's calls.
    Tool,
}

/// One turn of a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Who says it.
    pub role: Role,
    /// What they say.
    pub content: Arc<str>,
    /// What the user shows beside that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pictures: Vec<Picture>,
    /// The calls that the model makes in this turn, or the one that a tool answers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// As in [`Reply`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) verbatim: Option<Verbatim>,
}

/// A turn with tool calls as its provider sent it, since some want it back with its signatures.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verbatim {
    /// All its blocks. The first release kept only those of thinking.
    Anthropic(Vec<serde_json::Value>),
    Gemini(Vec<serde_json::Value>),
    OpenAi(Echo),
    /// The output items of OpenAI's Responses API.
    Responses(Vec<serde_json::Value>),
    /// Its thinking.
    Ollama(String),
}

/// What DeepSeek, Gemini, Mistral and OpenRouter add to OpenAI's protocol.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Echo {
    pub reasoning: String,
    /// By the id of their call.
    pub extras: serde_json::Map<String, serde_json::Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<serde_json::Value>,
    /// Mistral's thinking, which is a part of the content.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub thinking_chunks: Vec<serde_json::Value>,
}

/// The turn with its text and its calls alone, as any provider takes it.
pub fn without_providers_parts(turn: &Message) -> Message {
    Message { verbatim: None, ..turn.clone() }
}

/// Whether a turn holds thinking whose signature is void once anything before it in the conversation changes.
pub fn is_bound_to_its_context(turn: &Message) -> bool {
    let is_signed = |block: &serde_json::Value| block.get("signature").or(block.get("data")).is_some();
    match &turn.verbatim {
        Some(Verbatim::Anthropic(blocks)) => blocks.iter().any(is_signed),
        Some(Verbatim::OpenAi(echo)) => echo.details.iter().any(is_signed),
        _ => false,
    }
}

impl Message {
    /// A turn of plain text.
    pub fn new(role: Role, content: impl Into<Arc<str>>) -> Self {
        Self { role, content: content.into(), pictures: Vec::new(), calls: Vec::new(), verbatim: None }
    }

    /// A tool's answer to a call.
    pub fn answering(call: &ToolCall, content: impl Into<Arc<str>>) -> Self {
        Self { calls: vec![call.clone()], ..Self::new(Role::Tool, content) }
    }
}

/// How much a model should reason before it answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Think {
    /// Not at all.
    Off,
    /// As much as the provider does by default.
    On,
    /// A little.
    Low,
    /// A fair amount.
    Medium,
    /// A lot.
    High,
}

/// How to sample. Whatever is unset is not sent.
///
/// Unset fields are left out of the serialised form too, so that a new field does not change the
/// hash of a stored request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// Zero is greedy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    /// The share of probability to sample from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_p: Option<f64>,
    /// The longest reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u32>,
    /// Texts that end the reply.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stop: Vec<String>,
    /// Makes sampling repeatable. It is below 2³¹, which every provider accepts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u32>,
    /// How much to reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub think: Option<Think>,
}

/// A form that the reply should take. A model does its best; the caller still checks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Form {
    /// JSON that fits this JSON Schema.
    Schema(Arc<serde_json::Value>),
    /// One of these texts: bare, as a JSON string, or as `{"answer": ...}`.
    Choices(Arc<[String]>),
}

/// The form in words, for a model that cannot be held to it.
pub fn form_instruction(form: &Form) -> String {
    match form {
        Form::Schema(schema) => format!("Reply with only JSON that fits this schema: {schema}"),
        Form::Choices(choices) => format!("Reply with exactly one of: {}", choices.join(", ")),
    }
}

/// All that a model is asked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Request {
    /// The conversation, with the system message first if there is one.
    pub messages: Vec<Message>,
    /// How to sample.
    pub settings: Settings,
    /// The form of the reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form: Option<Form>,
    /// What the model may call.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Tool>,
    /// Whether the reply's [`tokens`](Reply::tokens) are wanted, for its confidence.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub wants_tokens: bool,
    /// What the embedded engine holds a reply to beside its form.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quoting: Option<Quoting>,
}

/// Fields of a schema whose strings must stand in some texts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Quoting {
    /// Each is a string, or a list of strings.
    pub fields: Vec<String>,
    /// The texts.
    pub sources: Vec<Arc<str>>,
}

impl Request {
    /// A request with no settings.
    pub fn new(messages: Vec<Message>) -> Self {
        Self { messages, ..Self::default() }
    }

    pub(crate) fn has_pictures(&self) -> bool {
        self.messages.iter().any(|message| !message.pictures.is_empty())
    }
}

/// Why a whole reply ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Finish {
    /// The model had finished.
    #[default]
    Stop,
    /// A token cap or the end of the window cut it.
    Length,
    /// The provider withheld or rejected it, for this reason.
    Blocked(String),
}

/// A model's answer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reply {
    /// The answer.
    pub text: String,
    /// Reasoning that the provider sent apart from the answer.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    /// Why it ended.
    pub finish: Finish,
    /// Tokens read.
    pub prompt_tokens: u64,
    /// Those of the tokens read that came from the provider's cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cached_tokens: u64,
    /// Those of the tokens read that were put into the provider's cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u64,
    /// Tokens written, reasoning included.
    pub completion_tokens: u64,
    /// The tools that the model wants called before it goes on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// The tokens of `text` in order, if the request [wants them](Request::wants_tokens) and the model can tell.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tokens: Vec<crate::Token>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) verbatim: Option<Verbatim>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Reply {
    /// A finished reply that used no tokens.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The reply as a turn of its conversation.
    pub fn turn(&self) -> Message {
        let plain = Message::new(Role::Assistant, self.text.as_str());
        Message { calls: self.calls.clone(), verbatim: self.verbatim.clone(), ..plain }
    }
}

/// The embeddings of some texts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Vectors {
    /// One for each text, in order.
    pub vectors: Vec<Vec<f32>>,
    /// Tokens read.
    pub tokens: u64,
}

impl Vectors {
    /// Vectors that used no tokens.
    pub fn new(vectors: Vec<Vec<f32>>) -> Self {
        Self { vectors, tokens: 0 }
    }
}
