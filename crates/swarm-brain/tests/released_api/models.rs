//! The trait `Model`, and what crosses it.

use std::error::Error;
use std::fmt::Debug;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use swarm_brain::{
    BoxFuture, Fault, FaultKind, Finish, Form, Listener, Message, Model, Progress, Reply, Request, Role, Settings,
    Think, Tool, ToolCall, Vectors,
};

implements!(Arc<dyn Model>);
implements!(Listener<'static>);
implements!(Progress<'static>: Debug, Copy);
implements!(Role: Debug, Copy, Eq, Serialize, DeserializeOwned);
implements!(Message: Debug, Clone, PartialEq, Serialize, DeserializeOwned);
implements!(Think: Debug, Copy, Eq, Serialize, DeserializeOwned);
implements!(Settings: Debug, Clone, Default, PartialEq, Serialize, DeserializeOwned);
implements!(Form: Debug, Clone, PartialEq, Serialize, DeserializeOwned);
implements!(Request: Debug, Clone, Default, PartialEq, Serialize, DeserializeOwned);
implements!(Finish: Debug, Clone, Default, Eq, Serialize, DeserializeOwned);
implements!(Reply: Debug, Clone, Default, PartialEq, Serialize, DeserializeOwned);
implements!(Vectors: Debug, Clone, Default, PartialEq, Serialize, DeserializeOwned);
implements!(Tool: Debug, Clone, PartialEq, Serialize, DeserializeOwned);
implements!(ToolCall: Debug, Clone, Default, PartialEq, Serialize, DeserializeOwned);
implements!(FaultKind: Debug, Copy, Eq, Serialize, DeserializeOwned);
implements!(Fault: Error, Clone, Eq, Serialize, DeserializeOwned);

struct ModelWithOnlyTheRequiredMethod;

impl Model for ModelWithOnlyTheRequiredMethod {
    fn call<'a>(&'a self, _: &'a Request, _: &'a Listener<'a>) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(async { Ok(Reply::new("a reply")) })
    }
}

/// It hands each call on, so the methods are pinned for their callers too.
struct ModelWithEveryMethod(Arc<dyn Model>);

impl Model for ModelWithEveryMethod {
    fn call<'a>(&'a self, request: &'a Request, listener: &'a Listener<'a>) -> BoxFuture<'a, Result<Reply, Fault>> {
        self.0.call(request, listener)
    }

    fn embed<'a>(&'a self, texts: &'a [String]) -> BoxFuture<'a, Result<Vectors, Fault>> {
        self.0.embed(texts)
    }

    fn prepare<'a>(&'a self, listener: &'a Listener<'a>) -> BoxFuture<'a, Result<(), Fault>> {
        self.0.prepare(listener)
    }

    fn slots(&self) -> usize {
        self.0.slots()
    }
}

fn box_future_is_a_pinned_box<'a, Output>(
    future: Pin<Box<dyn Future<Output = Output> + Send + 'a>>,
) -> BoxFuture<'a, Output> {
    future
}

fn listener_new<'a>(report: &'a (dyn Fn(Progress<'_>) + Sync), text_limit: usize) -> Listener<'a> {
    Listener::new(report, text_limit)
}

fn listener_report(listener: &Listener<'_>, progress: Progress<'_>) {
    Listener::report(listener, progress)
}

/// Users make these, so `Loading` can gain no field.
fn variants_of_progress<'a>(text: &'a str, done: u64, total: u64) {
    let _: Progress<'a> = Progress::Text(text);
    let _: Progress<'a> = Progress::Loading { what: text, done, total };
    let _: Progress<'a> = Progress::Warning(text);
}

fn methods() {
    let _: fn(Vec<Message>) -> Request = Request::new;
    let _: fn(&Reply) -> Message = Reply::turn;
    let _: fn(Vec<Vec<f32>>) -> Vectors = Vectors::new;
}

fn message_new(role: Role, content: impl Into<Arc<str>>) -> Message {
    Message::new(role, content)
}

fn message_answering(call: &ToolCall, content: impl Into<Arc<str>>) -> Message {
    Message::answering(call, content)
}

fn reply_new(text: impl Into<String>) -> Reply {
    Reply::new(text)
}

fn tool_new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Tool {
    Tool::new(name, description, parameters)
}

fn tool_call_new(id: impl Into<String>, name: impl Into<String>, arguments: Value) -> ToolCall {
    ToolCall::new(id, name, arguments)
}

fn fault_new(kind: FaultKind, reason: impl Into<String>) -> Fault {
    Fault::new(kind, reason)
}

fn fault_hint(fault: Fault, hint: impl Into<String>) -> Fault {
    Fault::hint(fault, hint)
}

fn variants_of_role() {
    let _: Role = Role::System;
    let _: Role = Role::User;
    let _: Role = Role::Assistant;
    let _: Role = Role::Tool;
}

fn fields_of_message(message: Message) {
    let _: Role = message.role;
    let _: Arc<str> = message.content;
    let _: Vec<ToolCall> = message.calls;
}

fn variants_of_think() {
    let _: Think = Think::Off;
    let _: Think = Think::On;
    let _: Think = Think::Low;
    let _: Think = Think::Medium;
    let _: Think = Think::High;
}

fn fields_of_settings(settings: Settings) {
    let _: Option<f64> = settings.temperature;
    let _: Option<f64> = settings.top_p;
    let _: Option<u32> = settings.max_tokens;
    let _: Vec<String> = settings.stop;
    let _: Option<u32> = settings.seed;
    let _: Option<Think> = settings.think;
}

fn variants_of_form() {
    let _: fn(Arc<Value>) -> Form = Form::Schema;
    let _: fn(Arc<[String]>) -> Form = Form::Choices;
}

fn fields_of_request(request: Request) {
    let _: Vec<Message> = request.messages;
    let _: Settings = request.settings;
    let _: Option<Form> = request.form;
    let _: Vec<Tool> = request.tools;
}

fn variants_of_finish() {
    let _: Finish = Finish::Stop;
    let _: Finish = Finish::Length;
    let _: fn(String) -> Finish = Finish::Blocked;
}

fn fields_of_reply(reply: Reply) {
    let _: String = reply.text;
    let _: String = reply.reasoning;
    let _: Finish = reply.finish;
    let _: u64 = reply.prompt_tokens;
    let _: u64 = reply.completion_tokens;
    let _: Vec<ToolCall> = reply.calls;
}

fn fields_of_vectors(vectors: Vectors) {
    let _: Vec<Vec<f32>> = vectors.vectors;
    let _: u64 = vectors.tokens;
}

fn fields_of_tool(tool: Tool) {
    let _: String = tool.name;
    let _: String = tool.description;
    let _: Value = tool.parameters;
}

fn fields_of_tool_call(call: ToolCall) {
    let _: String = call.id;
    let _: String = call.name;
    let _: Value = call.arguments;
}

fn variants_of_fault_kind() {
    let _: FaultKind = FaultKind::Unreachable;
    let _: FaultKind = FaultKind::Passing;
    let _: FaultKind = FaultKind::Throttled;
    let _: FaultKind = FaultKind::Unusable;
    let _: FaultKind = FaultKind::Oversize;
    let _: FaultKind = FaultKind::Rejected;
}

fn fields_of_fault(fault: Fault) {
    let _: FaultKind = fault.kind;
    let _: String = fault.reason;
    let _: Option<String> = fault.hint;
    let _: Option<Duration> = fault.wait;
}
