//! Sends each run as one trace over OTLP, when the `OTEL_*` variables ask for that.

use std::collections::HashMap;
use std::time::SystemTime;

use opentelemetry::trace::{
    Span as _, SpanContext, SpanKind, Status as SpanStatus, TraceContextExt, Tracer as _, TracerProvider as _,
};
use opentelemetry::{Array, Context, KeyValue, Value};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{BatchConfigBuilder, BatchSpanProcessor, SdkTracer, SdkTracerProvider, Span};
use parking_lot::Mutex;
use serde_json::json;
use swarm_brain::{CallReport, EmbeddingReport, Event, Fate, Finish, Signal, Status, Thought};

use crate::print::{aside, warning};

/// A replayed run ends thousands of spans a second, and a span that finds the queue full is lost.
const QUEUED_SPANS: usize = 1 << 15;

pub struct Traces {
    provider: SdkTracerProvider,
    /// Whether prompts, replies and the errors that may quote them are sent.
    content: bool,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_lowercase()).filter(|value| !value.is_empty())
}

impl Traces {
    pub fn from_env() -> Option<Self> {
        let otlp = |name: &str| {
            variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
                .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
        };
        let asked = variable("OTEL_TRACES_EXPORTER").map_or(otlp("ENDPOINT").is_some(), |names| names.contains("otlp"));
        if !asked || variable("OTEL_SDK_DISABLED").as_deref() == Some("true") {
            return None;
        }
        let exporter = match otlp("PROTOCOL").as_deref() {
            Some("grpc") => {
                Err("gRPC is not spoken; set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, and use port 4318".into())
            }
            protocol => {
                let protocol = if protocol == Some("http/json") { Protocol::HttpJson } else { Protocol::HttpBinary };
                let exporter = SpanExporter::builder().with_http().with_protocol(protocol).build();
                exporter.map_err(|_| "check the OTEL_EXPORTER_OTLP_* variables".to_owned())
            }
        };
        let exporter = exporter.map_err(|why| aside(warning(&format!("no traces are sent: {why}")))).ok()?;

        let mut batches = BatchConfigBuilder::default();
        let mut resource = Resource::builder();
        if variable("OTEL_BSP_MAX_QUEUE_SIZE").is_none() {
            batches = batches.with_max_queue_size(QUEUED_SPANS);
        }
        if variable("OTEL_SERVICE_NAME").is_none()
            && !variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|set| set.contains("service.name"))
        {
            resource = resource.with_service_name("swarm");
        }
        let processor = BatchSpanProcessor::builder(exporter).with_batch_config(batches.build()).build();
        let provider =
            SdkTracerProvider::builder().with_span_processor(processor).with_resource(resource.build()).build();
        let content = variable("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
        Some(Self { provider, content: matches!(content.as_deref(), Some("true" | "span_only" | "span_and_event")) })
    }

    pub fn tracer(&self) -> Tracer {
        Tracer { tracer: self.provider.tracer("swarm"), content: self.content }
    }
}

/// Starts traces. They are delivered for as long as its [`Traces`] lives.
pub struct Tracer {
    tracer: SdkTracer,
    content: bool,
}

impl Tracer {
    pub fn begin(&self, brain: &str) -> Trace {
        let tracer = self.tracer.clone();
        let attributes = [
            KeyValue::new("gen_ai.operation.name", "invoke_agent"),
            KeyValue::new("gen_ai.agent.name", brain.to_owned()),
        ];
        let root = tracer.span_builder(format!("invoke_agent {brain}")).with_attributes(attributes).start(&tracer);
        Trace {
            tracer,
            content: self.content,
            state: Mutex::new(State { root, rows: HashMap::new(), open: HashMap::new(), calls: HashMap::new() }),
        }
    }
}

impl Drop for Traces {
    fn drop(&mut self) {
        if self.provider.force_flush().and(self.provider.shutdown()).is_err() {
            aside(warning(
                "the traces could not be delivered; check that a receiver listens at OTEL_EXPORTER_OTLP_ENDPOINT",
            ));
        }
    }
}

/// A span for the run, one below it for each signal as in the signal tree, and one for each call.
pub struct Trace {
    tracer: SdkTracer,
    content: bool,
    state: Mutex<State>,
}

struct State {
    root: Span,
    /// By row and by path. A signal's children start after it has ended.
    rows: HashMap<String, HashMap<String, SpanContext>>,
    open: HashMap<String, Span>,
    calls: HashMap<u64, SystemTime>,
}

fn row_of(path: &str) -> &str {
    path.split('.').next().unwrap_or_default()
}

impl State {
    fn below(&self, path: Option<&str>) -> Context {
        let parent = path.and_then(|path| self.rows.get(row_of(path))?.get(path));
        Context::new().with_remote_span_context(parent.unwrap_or(self.root.span_context()).clone())
    }
}

impl Trace {
    pub fn hear(&self, event: Event<'_>) {
        match event {
            Event::SignalStarted(signal) => self.start_signal(signal),
            Event::SignalEnded(signal) => self.end_signal(signal),
            Event::CallStarted { call, .. } => _ = self.state.lock().calls.entry(call).or_insert_with(SystemTime::now),
            Event::CallEnded(report) => self.call(report),
            Event::Embedded(report) => self.embedding(report),
            _ => {}
        }
    }

    pub fn forget_row(&self, row: u32) {
        self.state.lock().rows.remove(&row.to_string());
    }

    pub fn end(&self, thought: &Thought) {
        let root = &mut self.state.lock().root;
        root.set_attributes([
            KeyValue::new("swarm.run", thought.run.clone()),
            KeyValue::new("swarm.status", thought.status.as_str()),
        ]);
        if thought.status == Status::Failed {
            self.fail(root, &thought.error.as_ref().map(ToString::to_string).unwrap_or_default());
        }
        root.end();
    }

    fn start_signal(&self, signal: &Signal) {
        let mut state = self.state.lock();
        let attributes =
            [KeyValue::new("swarm.layer", signal.layer.clone()), KeyValue::new("swarm.path", signal.path.clone())];
        let builder = self.tracer.span_builder(format!("layer {}", signal.layer)).with_attributes(attributes);
        let span = builder.start_with_context(&self.tracer, &state.below(signal.parent.as_deref()));
        state
            .rows
            .entry(row_of(&signal.path).into())
            .or_default()
            .insert(signal.path.clone(), span.span_context().clone());
        state.open.insert(signal.path.clone(), span);
    }

    fn end_signal(&self, signal: &Signal) {
        let Some(mut span) = self.state.lock().open.remove(&signal.path) else { return };
        span.set_attribute(KeyValue::new("swarm.fate", format!("{:?}", signal.fate).to_lowercase()));
        span.set_attributes(signal.agreement.map(|agreement| KeyValue::new("swarm.agreement", agreement)));
        if let Some(certainty) = signal.certainty {
            span.set_attributes(certainty.confidence.map(|confidence| KeyValue::new("swarm.confidence", confidence)));
            span.set_attribute(KeyValue::new("swarm.unsure", certainty.unsure));
        }
        if let (Some(error), Fate::Failed | Fate::Skipped | Fate::Kept) = (&signal.error, signal.fate) {
            self.fail(&mut span, error);
        }
    }

    fn call(&self, report: &CallReport<'_>) {
        let (began, parent) = {
            let mut state = self.state.lock();
            (state.calls.remove(&report.call).unwrap_or_else(SystemTime::now), state.below(Some(report.path)))
        };
        let builder = self
            .tracer
            .span_builder(format!("chat {}", report.model))
            .with_kind(SpanKind::Client)
            .with_start_time(began);
        let mut span = builder.with_attributes(request_attributes(report)).start_with_context(&self.tracer, &parent);
        let text = |text: &str| json!([{"type": "text", "content": text}]);
        if self.content {
            let messages = report
                .request
                .messages
                .iter()
                .map(|message| json!({"role": message.role, "parts": text(&message.content)}));
            span.set_attribute(KeyValue::new(
                "gen_ai.input.messages",
                messages.collect::<serde_json::Value>().to_string(),
            ));
        }
        let reply = match report.reply {
            Ok(reply) => reply,
            Err(error) => return self.fail(&mut span, error),
        };
        let finish = match reply.finish {
            Finish::Length => "length",
            Finish::Blocked(_) => "content_filter",
            _ => "stop",
        };
        span.set_attributes([
            KeyValue::new("gen_ai.usage.input_tokens", reply.prompt_tokens as i64),
            KeyValue::new("gen_ai.usage.output_tokens", reply.completion_tokens as i64),
            KeyValue::new("gen_ai.response.finish_reasons", Value::Array(Array::String(vec![finish.into()]))),
        ]);
        if self.content {
            let message = json!([{"role": "assistant", "parts": text(&reply.text), "finish_reason": finish}]);
            span.set_attribute(KeyValue::new("gen_ai.output.messages", message.to_string()));
        }
    }

    fn embedding(&self, report: &EmbeddingReport<'_>) {
        let parent = self.state.lock().below(report.path);
        let attributes = [
            KeyValue::new("gen_ai.operation.name", "embeddings"),
            KeyValue::new("gen_ai.provider.name", report.provider.to_owned()),
            KeyValue::new("gen_ai.request.model", report.model.to_owned()),
            KeyValue::new("gen_ai.usage.input_tokens", report.usage.prompt_tokens as i64),
            KeyValue::new("swarm.host", report.host.to_owned()),
        ];
        let builder = self.tracer.span_builder(format!("embeddings {}", report.model)).with_kind(SpanKind::Client);
        let builder = builder.with_start_time(SystemTime::now() - report.time).with_attributes(attributes);
        let mut span = builder.start_with_context(&self.tracer, &parent);
        if let Some(error) = report.error {
            self.fail(&mut span, error);
        }
    }

    fn fail(&self, span: &mut Span, error: &str) {
        span.set_attribute(KeyValue::new("error.type", "_OTHER"));
        span.set_status(SpanStatus::error(if self.content { error.to_owned() } else { String::new() }));
    }
}

fn request_attributes(report: &CallReport<'_>) -> Vec<KeyValue> {
    let settings = &report.request.settings;
    let attributes = [
        Some(KeyValue::new("gen_ai.operation.name", "chat")),
        Some(KeyValue::new("gen_ai.provider.name", report.provider.to_owned())),
        Some(KeyValue::new("gen_ai.request.model", report.model.to_owned())),
        report.host.map(|host| KeyValue::new("swarm.host", host.to_owned())),
        settings.temperature.map(|value| KeyValue::new("gen_ai.request.temperature", value)),
        settings.top_p.map(|value| KeyValue::new("gen_ai.request.top_p", value)),
        settings.max_tokens.map(|value| KeyValue::new("gen_ai.request.max_tokens", i64::from(value))),
        settings.seed.map(|value| KeyValue::new("gen_ai.request.seed", i64::from(value))),
    ];
    attributes.into_iter().flatten().collect()
}
