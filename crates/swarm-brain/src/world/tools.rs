//! MCP servers, over stdio or HTTP. One is started when it is first needed, and again if it has died.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use swarm_models::{Secret, Tool, root_cause};
use swarm_tools::{CallError, Client, ListedTool};
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::sync::Mutex;
use tokio::time::timeout;
use url::Url;

use super::ActionError;
use super::program::program;
use crate::Problem;
use crate::text::excerpt;

/// How much of the end of a server's standard error is kept, to explain its death.
const LAST_WORDS: usize = 2000;
/// A shorter credential may be an ordinary word.
const SHORTEST_SECRET: usize = 8;

pub(crate) enum Transport {
    Command { words: Vec<String>, folder: PathBuf, variables: Vec<(String, Secret)> },
    Http { url: Url, headers: HashMap<HeaderName, HeaderValue> },
}

pub(crate) struct Server {
    pub name: String,
    /// Its command or its host, with no variable expanded.
    pub shown: String,
    transport: Transport,
    timeout: Duration,
    /// They are starred out of all that it sends.
    secrets: Vec<Secret>,
    client: Mutex<Option<Arc<Client>>>,
    last_words: Arc<parking_lot::Mutex<Vec<u8>>>,
}

/// A tool that a server lists. This is stored.
#[derive(Serialize, Deserialize)]
pub(crate) struct Offered {
    pub tool: Tool,
    /// The server says that calling it twice does no harm.
    pub repeatable: bool,
}

impl Server {
    pub fn new(name: &str, shown: String, transport: Transport, timeout: Duration, secrets: Vec<Secret>) -> Self {
        Self {
            name: name.into(),
            shown,
            transport,
            timeout,
            secrets,
            client: Mutex::default(),
            last_words: Arc::default(),
        }
    }

    /// `hidden` are the variables that a program must not inherit.
    pub async fn tools(&self, hidden: &[OsString]) -> Result<Vec<Offered>, Problem> {
        let client = self.client(hidden).await?;
        let tools = match timeout(self.timeout, client.tools()).await {
            Ok(Ok(tools)) => tools,
            Ok(Err(why)) => return Err(self.lose(&client, &format!("lists no tools: {why}")).await),
            Err(_) => return Err(self.lose(&client, &self.silence()).await),
        };
        let offered = |listed: ListedTool| Offered {
            tool: Tool::new(listed.name, self.redact(&listed.description), listed.parameters),
            repeatable: listed.is_repeatable,
        };
        Ok(tools.into_iter().map(offered).collect())
    }

    /// What the model is told. A tool's own error is an answer too, since the model may do better next time.
    pub async fn call(
        &self,
        tool: &str,
        arguments: Map<String, Value>,
        hidden: &[OsString],
    ) -> Result<String, ActionError> {
        let client = self.client(hidden).await?;
        let why = match timeout(self.timeout, client.call(tool, arguments)).await {
            Ok(Ok(result)) => return Ok(self.redact(&text_of(&result))),
            Ok(Err(CallError::Refused(message))) => return Ok(self.redact(&format!("Error: {message}"))),
            Ok(Err(CallError::Lost(why))) => format!("went away during `{tool}`: {why}"),
            Err(_) => format!("{} to `{tool}`", self.silence()),
        };
        Err(ActionError::InDoubt(self.lose(&client, &why).await))
    }

    async fn client(&self, hidden: &[OsString]) -> Result<Arc<Client>, Problem> {
        let mut current = self.client.lock().await;
        if let Some(client) = current.as_ref().filter(|client| !client.is_closed()) {
            return Ok(client.clone());
        }
        let why = match timeout(self.timeout, self.connect(hidden)).await {
            Ok(Ok(client)) => return Ok(current.insert(Arc::new(client)).clone()),
            Ok(Err(error)) => format!("cannot be started or reached: {}", root_cause(&*error)),
            Err(_) => self.silence(),
        };
        Err(self.problem(&why).await)
    }

    async fn connect(&self, hidden: &[OsString]) -> Result<Client, Box<dyn std::error::Error + Send + Sync>> {
        match &self.transport {
            Transport::Command { words, folder, variables } => {
                let mut command = program(words, folder, hidden)?;
                command.envs(variables.iter().map(|(name, value)| (name, value.expose())));
                let (connecting, stderr) = Client::start(command)?;
                self.last_words.lock().clear();
                tokio::spawn(keep_end(stderr, self.last_words.clone()));
                Ok(connecting.await?)
            }
            Transport::Http { url, headers } => {
                // A redirect would carry the headers to another host.
                let mut builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
                if super::web::is_loopback(url) {
                    builder = builder.no_proxy();
                }
                Ok(Client::reach(builder.build()?, url.as_str(), headers.clone()).await?)
            }
        }
    }

    fn silence(&self) -> String {
        format!("gave no answer within {}", humantime::format_duration(self.timeout))
    }

    /// Gives the server up. It is stopped once no other call waits for it.
    async fn lose(&self, client: &Arc<Client>, why: &str) -> Problem {
        self.client.lock().await.take_if(|current| Arc::ptr_eq(current, client));
        self.problem(why).await
    }

    async fn problem(&self, why: &str) -> Problem {
        // A dying program's last words may come after its output has closed.
        tokio::time::sleep(Duration::from_millis(50)).await;
        let words = self.redact(&String::from_utf8_lossy(&self.last_words.lock()));
        let last = words
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .map(|line| format!("; it last said: {}", excerpt(line, 300)));
        let message =
            format!("the tool server `{}` {}{}", self.name, excerpt(&self.redact(why), 400), last.unwrap_or_default());
        Problem::new(message, format!("check that `{}` works, or raise its `Timeout` under `Tools`", self.shown))
    }

    fn redact(&self, text: &str) -> String {
        let secrets = self.secrets.iter().map(Secret::expose).filter(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.fold(text.into(), |text, secret| text.replace(secret, "***"))
    }
}

async fn keep_end(stream: Option<ChildStderr>, kept: Arc<parking_lot::Mutex<Vec<u8>>>) {
    let (Some(mut stream), mut buffer) = (stream, [0; LAST_WORDS]) else { return };
    while let Ok(count @ 1..) = stream.read(&mut buffer).await {
        let mut kept = kept.lock();
        kept.extend_from_slice(&buffer[..count]);
        let excess = kept.len().saturating_sub(LAST_WORDS);
        kept.drain(..excess);
    }
}

fn text_of(result: &Value) -> String {
    let block =
        |block: &Value| match block["text"].as_str().or(block["resource"]["text"].as_str()).or(block["uri"].as_str()) {
            Some(text) => text.to_owned(),
            None => format!("({} left out: only text can be shown)", block["type"].as_str().unwrap_or("something")),
        };
    let mut parts: Vec<String> = result["content"].as_array().into_iter().flatten().map(block).collect();
    parts.retain(|part| !part.trim().is_empty());
    let data = result.get("structuredContent").filter(|data| !data.is_null() && !is_repeated_in(data, &parts));
    parts.extend(data.map(Value::to_string));
    let text = if parts.is_empty() { "(no output)".into() } else { parts.join("\n") };
    if result["isError"] == true { format!("Error: {text}") } else { text }
}

/// Whether the text says all that the data does. Servers often send one value in both ways, with the data under a
/// single key, and a list as a text for each item.
fn is_repeated_in(data: &Value, texts: &[String]) -> bool {
    let says = |text: &String, value: &Value| {
        value == text || serde_json::from_str::<Value>(text).is_ok_and(|said| said == *value)
    };
    let is_said = |value: &Value| {
        let item_by_item = |items: &Vec<Value>| {
            !items.is_empty()
                && items.len() == texts.len()
                && texts.iter().zip(items).all(|(text, item)| says(text, item))
        };
        texts.iter().any(|text| says(text, value)) || value.as_array().is_some_and(item_by_item)
    };
    is_said(data) || data.as_object().is_some_and(|fields| fields.len() == 1 && fields.values().all(is_said))
}
