//! The JSON that several routes share.

use std::collections::BTreeMap;

use axum::Json;
use axum::http::StatusCode;
use serde::Serialize;
use swarm_brain::{PastRun, Plan};
use utoipa::ToSchema;

use crate::fault::Fault;

pub(super) type Answer<T> = Result<Json<T>, Fault>;
pub(super) type Accepted = Result<(StatusCode, Json<RunId>), Fault>;

pub(super) type Vars = BTreeMap<String, String>;

/// Refuses a count that is not from 1 to `most`.
pub(super) fn count_up_to(most: u16, name: &str, given: u16) -> Result<usize, Fault> {
    let refusal = || Fault::bad(format!("`{name}` is out of range"), format!("give from 1 to {most}"));
    (1..=most).contains(&given).then_some(given.into()).ok_or_else(refusal)
}

#[derive(Serialize, ToSchema)]
pub(super) struct Shape {
    /// In order. The members of a `Parallel` group share an inner list.
    layers: Vec<Vec<Layer>>,
    hosts: Vec<Host>,
}

#[derive(Serialize, ToSchema)]
struct Layer {
    name: String,
    /// What it does, in words.
    steps: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Host {
    host: String,
    /// How many calls it takes at once.
    slots: usize,
}

impl From<Plan> for Shape {
    fn from(plan: Plan) -> Self {
        let layer = |outline: swarm_brain::Outline| Layer { name: outline.name, steps: outline.steps };
        Self {
            layers: plan.layers.into_iter().map(|group| group.into_iter().map(layer).collect()).collect(),
            hosts: plan.hosts.into_iter().map(|(host, slots)| Host { host, slots }).collect(),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct RunId {
    pub run: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Summary {
    run: String,
    brain: String,
    /// `run`, `batch`, `sample`, `evaluation`, `tuning` or `learning`.
    kind: String,
    /// Cut short in a list.
    pub task: String,
    #[schema(format = DateTime)]
    started: String,
    /// `running`, `done`, `waiting`, `limited`, `failed` or `interrupted`.
    status: String,
    pub error: Option<String>,
    usage: Usage,
    seconds: Seconds,
}

#[derive(Serialize, ToSchema)]
struct Usage {
    calls: u64,
    prompt_tokens: u64,
    completion_tokens: u64,
    cost: f64,
}

#[derive(Serialize, ToSchema)]
struct Seconds {
    /// By the clock.
    wall: f64,
    /// The time of all calls, added up.
    model: f64,
}

impl Summary {
    pub fn new(PastRun { id, brain, task, started, status, error, usage, seconds, .. }: PastRun, kind: String) -> Self {
        let swarm_brain::Usage { calls, prompt_tokens, completion_tokens, cost, .. } = usage;
        Self {
            run: id,
            brain,
            kind,
            task,
            started: humantime::format_rfc3339_seconds(started).to_string(),
            status,
            error,
            usage: Usage { calls, prompt_tokens, completion_tokens, cost },
            seconds: Seconds { wall: seconds.wall, model: seconds.model },
        }
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Error {
    pub error: Cause,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Cause {
    pub message: String,
    /// The next step.
    pub hint: String,
}
