//! What the server counts for Prometheus. No label comes from a request.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use swarm_brain::{Event, Thought};

type By<const LABELS: usize, M> = Family<[(&'static str, String); LABELS], M>;

pub(crate) struct Metrics {
    registry: Registry,
    pub active: Gauge,
    pub refused: Counter,
    runs: By<2, Counter>,
    run_seconds: By<1, Histogram>,
    calls: By<2, Counter>,
    embeddings: By<2, Counter>,
    busy_seconds: By<1, Counter<f64, AtomicU64>>,
    tokens: By<2, Counter>,
}

fn label(name: &'static str, value: &str) -> (&'static str, String) {
    (name, value.into())
}

fn listed<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("swarm");
        let times = By::new_with_constructor(|| Histogram::new(exponential_buckets(0.25, 2.0, 14)));
        Self {
            active: listed(&mut registry, "runs_active", "Runs in progress", Gauge::default()),
            refused: listed(&mut registry, "runs_refused", "Requests that found the queue full", Counter::default()),
            runs: listed(&mut registry, "runs", "Passes over a run, by how they ended", By::default()),
            run_seconds: listed(&mut registry, "run_seconds", "How long runs had taken when a pass ended", times),
            calls: listed(&mut registry, "calls", "Calls to models", By::default()),
            embeddings: listed(&mut registry, "embeddings", "Requests for embeddings", By::default()),
            busy_seconds: listed(&mut registry, "host_busy_seconds", "The time of all calls, added up", By::default()),
            tokens: listed(&mut registry, "tokens", "Tokens read and written by models", By::default()),
            registry,
        }
    }

    pub fn hear(&self, event: Event<'_>) {
        let (requests, host, is_ok, usage, time) = match event {
            Event::CallEnded(call) => {
                (&self.calls, call.host.unwrap_or("none"), call.reply.is_ok(), call.usage, call.time)
            }
            Event::Embedded(done) => (&self.embeddings, done.host, done.error.is_none(), done.usage, done.time),
            _ => return,
        };
        let host = label("host", host);
        requests.get_or_create(&[host.clone(), label("outcome", if is_ok { "ok" } else { "error" })]).inc();
        for (direction, count) in [("in", usage.prompt_tokens), ("out", usage.completion_tokens)] {
            self.tokens.get_or_create(&[host.clone(), label("direction", direction)]).inc_by(count);
        }
        self.busy_seconds.get_or_create(&[host]).inc_by(time.as_secs_f64());
    }

    pub fn end(&self, brain: &str, thought: &Thought) {
        self.runs.get_or_create(&[label("brain", brain), label("status", thought.status.as_str())]).inc();
        self.run_seconds.get_or_create(&[label("brain", brain)]).observe(thought.seconds.wall);
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
