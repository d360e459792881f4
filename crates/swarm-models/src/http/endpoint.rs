//! Where a provider's API is, and what opens it.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value};

use crate::Fault;

/// How many characters of a host's own words a fault keeps.
const REASON_LENGTH: usize = 600;

/// A provider's protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// OpenAI, and the many servers that imitate it.
    OpenAi,
    /// Ollama's own protocol.
    Ollama,
    /// Anthropic's Messages API.
    Anthropic,
    /// Google's Gemini API.
    Gemini,
    /// Mistral.
    Mistral,
}

impl Api {
    /// The provider's own address.
    pub fn default_url(self) -> &'static str {
        match self {
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Ollama => "http://127.0.0.1:11434",
            Self::Anthropic => "https://api.anthropic.com",
            Self::Gemini => "https://generativelanguage.googleapis.com",
            Self::Mistral => "https://api.mistral.ai",
        }
    }

    /// The host at which the provider itself wants a key, and the variables that usually hold it.
    pub fn usual_key(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::OpenAi => ("api.openai.com", &["OPENAI_API_KEY"]),
            Self::Ollama => ("ollama.com", &["OLLAMA_API_KEY"]),
            Self::Anthropic => ("api.anthropic.com", &["ANTHROPIC_API_KEY"]),
            Self::Gemini => ("generativelanguage.googleapis.com", &["GEMINI_API_KEY", "GOOGLE_API_KEY"]),
            Self::Mistral => ("api.mistral.ai", &["MISTRAL_API_KEY"]),
        }
    }
}

/// A credential. It prints as stars and cannot be serialised.
#[derive(Clone)]
pub struct Secret(SecretString);

impl Secret {
    /// Wraps a credential, without the white space that pasting leaves around it.
    pub fn new(text: &str) -> Self {
        Self(text.trim().into())
    }

    /// The credential itself.
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("***")
    }
}

/// One model at one address.
#[derive(Clone)]
pub struct Endpoint {
    pub(super) api: Api,
    base: Url,
    pub(super) model: String,
    /// The API key.
    pub key: Option<Secret>,
    /// Further headers. Any of them may be a credential.
    pub headers: Vec<(String, Secret)>,
    /// Provider fields to merge into each request.
    pub options: Map<String, Value>,
    /// The context window, in tokens.
    pub context_size: Option<u32>,
    /// The longest silence from the host.
    pub timeout: Duration,
    /// Whether calls that chat completions cannot serve may go to the Responses API. True of OpenAI itself.
    pub may_use_responses: bool,
    /// Whether its address was that of the Responses API, to which all calls then go.
    pub(super) always_uses_responses: bool,
}

impl Endpoint {
    /// An endpoint with no key, or why `base` is no address. The reason does not repeat `base`.
    pub fn new(api: Api, base: &str, model: &str) -> Result<Self, String> {
        let mut base = Url::parse(base.trim()).map_err(|error| error.to_string())?;
        if !matches!(base.scheme(), "http" | "https") {
            return Err("it does not start with http:// or https://".into());
        }
        let above_responses = base.path().trim_end_matches('/').strip_suffix("/responses").map(String::from);
        let above_responses = above_responses.filter(|_| api == Api::OpenAi);
        if let Some(path) = &above_responses {
            base.set_path(path);
        }
        Ok(Self {
            may_use_responses: api == Api::OpenAi && is_providers_own(api, &base),
            always_uses_responses: above_responses.is_some(),
            api,
            base,
            model: model.into(),
            key: None,
            headers: Vec::new(),
            options: Map::new(),
            context_size: None,
            timeout: Duration::from_secs(300),
        })
    }

    /// The base address without login or query, which is safe to show.
    pub fn address(&self) -> String {
        format!("{}{}", self.base.origin().ascii_serialization(), self.base.path().trim_end_matches('/'))
    }

    /// Whether a text is one of its credentials.
    pub fn is_secret(&self, text: &str) -> bool {
        self.redact(text.trim(), 4) == "***"
    }

    /// Whether this is the provider's own service, and so may be sent the provider's usual key.
    pub fn is_providers_own(&self) -> bool {
        is_providers_own(self.api, &self.base)
    }

    /// All that may decide whose account a request is charged to. It holds credentials, so it is only for hashing.
    pub fn credentials(&self) -> Secret {
        let mut headers: Vec<_> =
            self.headers.iter().map(|(name, value)| (name.to_lowercase(), value.expose())).collect();
        headers.retain(|(name, _)| !is_open(name));
        headers.sort();
        let key = self.key.as_ref().map(Secret::expose);
        Secret::new(&format!("{:?}", (key, headers, self.base.username(), self.base.password(), self.base.query())))
    }

    pub(super) fn is_loopback(&self) -> bool {
        let host = self.base.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified())
    }

    pub(super) fn has_path(&self) -> bool {
        !self.base.path().trim_matches('/').is_empty()
    }

    /// The address of `route` below the base, with `version` between unless the base ends with it.
    pub(super) fn route(&self, version: Option<&str>, route: &[&str]) -> Url {
        let mut url = self.base.clone();
        let path = self.base.path().trim_end_matches('/');
        url.set_path(path);
        let version = version.filter(|version| path.rsplit('/').next() != Some(version));
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(version).extend(route);
        }
        url
    }

    /// Stars out each credential of at least `shortest` bytes.
    pub(super) fn redact(&self, text: &str, shortest: usize) -> String {
        // A header such as `Bearer abc` may be echoed without its first word.
        let headers = self.headers.iter().filter(|(name, _)| !is_open(name));
        let headers = headers.filter_map(|(_, value)| value.expose().rsplit(' ').next());
        let query = self.base.query().into_iter().flat_map(|query| query.split('&'));
        let query =
            query.filter_map(|pair| pair.split_once('=')).filter(|(name, _)| !is_open(name)).map(|(_, value)| value);
        let secrets = self.key.iter().map(Secret::expose).chain(self.base.password()).chain(headers).chain(query);
        secrets
            .filter(|secret| secret.len() >= shortest)
            .fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }

    /// Makes a fault fit to show: no credential, one line, and short.
    pub(super) fn sanitise(&self, mut fault: Fault) -> Fault {
        // Cutting comes last, or it could leave half a key unrecognised.
        let reason = self.redact(&fault.reason, 4);
        let words: Vec<_> =
            reason.split(|c: char| c.is_whitespace() || c.is_control()).filter(|w| !w.is_empty()).collect();
        fault.reason = words.join(" ").chars().take(REASON_LENGTH).collect();
        fault
    }
}

fn is_providers_own(api: Api, base: &Url) -> bool {
    base.scheme() == "https" && base.host_str() == Some(api.usual_key().0)
}

/// Whether a header or a query's field holds no secret. A `Referer` or a title may well stand in a reply.
fn is_open(name: &str) -> bool {
    ["referer", "title", "version", "beta", "agent"].iter().any(|word| name.to_lowercase().ends_with(word))
}
