//! Each brain as an MCP tool, over standard input and output.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;
use swarm_brain::{Event, Status};
use tokio::sync::watch;

use crate::catalog::Served;
use crate::fault::{Fault, excerpt};
use crate::manager::{Asked, Audience, Listener, RunManager};

const LEAST_PAUSE: Duration = Duration::from_millis(100);
/// Clients give up on a call that makes no progress, most of them after a minute.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub(crate) async fn serve(manager: Arc<RunManager>) -> Result<(), String> {
    match Tools(manager).serve(rmcp::transport::stdio()).await {
        Ok(service) => service.waiting().await.map(drop).map_err(|error| error.to_string()),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error.to_string()),
    }
}

struct Tools(Arc<RunManager>);

/// With only the characters that every client takes.
fn tool_name(served: &Served) -> String {
    served.name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_")
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("swarm", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let task = json!({"type": "string", "description": "What to do, with all that is needed to do it"});
        let input = json!({"type": "object", "properties": {"task": task}, "required": ["task"]});
        let input = Arc::new(rmcp::model::object(input));
        let tool = |served: Served| {
            let description = match served.brain.description() {
                "" => format!("Passes a task through the brain `{}`.", served.name),
                description => description.into(),
            };
            Tool::new(tool_name(&served), description, input.clone())
        };
        Ok(ListToolsResult::with_all_items(self.0.catalog.all().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let served = self.0.catalog.all().find(|served| tool_name(served) == request.name);
        let unknown = || ErrorData::invalid_params(format!("there is no tool `{}`", excerpt(&request.name, 60)), None);
        let served = served.ok_or_else(unknown)?;
        let answer = match request.arguments.as_ref().and_then(|arguments| arguments.get("task")?.as_str()) {
            Some(task) => self.think(served, task, &context).await,
            None => Err(Fault::bad("there is no task", "give it as the text `task`")),
        };
        Ok(match answer {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(fault) => CallToolResult::error(vec![ContentBlock::text(fault.to_string())]),
        }
        .into())
    }
}

impl Tools {
    async fn think(&self, served: Served, task: &str, context: &RequestContext<RoleServer>) -> Result<String, Fault> {
        let (sender, mut doing) = watch::channel(String::new());
        let listener: Listener = Arc::new(move |event| match event {
            Event::SignalStarted(signal) => drop(sender.send_replace(format!("{} at {}", signal.layer, signal.path))),
            Event::Loading { what, .. } | Event::Learning { what, .. } => drop(sender.send_replace(what.into())),
            _ => {}
        });
        let started = self
            .0
            .start(served, Asked::only(task.into()), Audience { listener: Some(listener), is_streamed: false })
            .await?;
        let _stop_when_left = started.stop.clone().drop_guard();
        let attend = async {
            if let Some(token) = context.meta.get_progress_token() {
                for step in 1u32.. {
                    let _ = tokio::time::timeout(LONGEST_PAUSE, doing.changed()).await;
                    let message = doing.borrow_and_update().clone();
                    let progress = ProgressNotificationParam::new(token.clone(), step.into()).with_message(message);
                    let _ = context.peer.notify_progress(progress).await;
                    tokio::time::sleep(LEAST_PAUSE).await;
                }
            }
            std::future::pending().await
        };
        let thought = tokio::select! {
            thought = started.thought => thought?,
            () = context.ct.cancelled() => return Err(Fault::conflict("the call was cancelled", "call it again")),
            never = attend => never,
        };
        let resume = format!("`swarm resume {}`", started.id);
        match thought.status {
            Status::Done => Ok(thought.text()),
            Status::Waiting => {
                Ok(crate::manager::waiting_text(&thought, &format!("A person can rule on it with {resume}.")))
            }
            _ => Err(Fault::stopped(&thought, &format!("{resume} goes on with it"))),
        }
    }
}
