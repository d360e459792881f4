//! A connection to one MCP server, over stdio or HTTP.
//!
//! The library behind it is generic, so the crate that calls it has to compile it. This one does so without
//! optimising it. Its futures are boxed, since an `async fn` would be compiled again where it is awaited.

use std::collections::HashMap;
use std::io;
use std::process::Stdio;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::CallToolRequestParams;
use rmcp::service::{RunningService, ServiceError};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Map, Value};
use swarm_models::{BoxFuture, root_cause};
use tokio::process::{ChildStderr, Command};

/// A server that has answered the greeting. Dropping it stops a server that is a program.
pub struct Client(RunningService<RoleClient, ()>);

/// The greeting of a server. It gives the client, or the reason why there is none.
pub type Connecting = BoxFuture<'static, Result<Client, String>>;

/// A tool as its server lists it.
pub struct ListedTool {
    /// What it is called by.
    pub name: String,
    /// What it does. It may be empty.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
    /// The server says that calling it twice does no harm.
    pub is_repeatable: bool,
}

/// Why a call has no result.
pub enum CallError {
    /// The server has answered with this error.
    Refused(String),
    /// The connection has broken for this reason, so the tool may or may not have run.
    Lost(String),
}

impl Client {
    /// Starts a server, and gives its standard error too.
    ///
    /// # Errors
    /// If the program cannot be started.
    pub fn start(command: Command) -> io::Result<(Connecting, Option<ChildStderr>)> {
        let (process, stderr) = TokioChildProcess::builder(command).stderr(Stdio::piped()).spawn()?;
        let connecting = async { ().serve(process).await.map(Self).map_err(|error| cause(&error)) };
        Ok((Box::pin(connecting), stderr))
    }

    /// Reaches a server that runs already. Each request has the headers.
    pub fn reach(http: reqwest::Client, url: &str, headers: HashMap<HeaderName, HeaderValue>) -> Connecting {
        let config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
        Box::pin(async {
            let transport = StreamableHttpClientTransport::with_client(http, config);
            ().serve(transport).await.map(Self).map_err(|error| cause(&error))
        })
    }

    /// Whether the server is known to have gone.
    pub fn is_closed(&self) -> bool {
        self.0.is_transport_closed()
    }

    /// All of its tools, or the reason why it lists none.
    pub fn tools(&self) -> BoxFuture<'_, Result<Vec<ListedTool>, String>> {
        Box::pin(async {
            let tools = self.0.list_all_tools().await.map_err(|error| cause(&error))?;
            Ok(tools.into_iter().map(listed).collect())
        })
    }

    /// Gives the protocol's `CallToolResult` as JSON.
    pub fn call(&self, tool: &str, arguments: Map<String, Value>) -> BoxFuture<'_, Result<Value, CallError>> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        Box::pin(async {
            match self.0.call_tool(request).await {
                Ok(result) => Ok(serde_json::to_value(result).unwrap_or_default()),
                Err(ServiceError::McpError(error)) => Err(CallError::Refused(error.message.into())),
                Err(error) => Err(CallError::Lost(cause(&error))),
            }
        })
    }
}

fn listed(tool: rmcp::model::Tool) -> ListedTool {
    ListedTool {
        name: tool.name.into(),
        description: tool.description.unwrap_or_default().into(),
        parameters: Map::clone(&tool.input_schema).into(),
        is_repeatable: tool
            .annotations
            .is_some_and(|hints| hints.read_only_hint == Some(true) || hints.idempotent_hint == Some(true)),
    }
}

/// The library puts the Rust name of its transport before what went wrong.
fn cause(error: &dyn std::error::Error) -> String {
    let cause = root_cause(error);
    cause.rsplit_once("] error: ").map_or(&*cause, |(_, rest)| rest).into()
}
