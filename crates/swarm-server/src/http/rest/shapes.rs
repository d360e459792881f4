//! The JSON of the REST API. These comments are the OpenAPI document's descriptions.

use serde::{Deserialize, Serialize};
use swarm_brain::{PastRun, Plan, Question};
use utoipa::{IntoParams, ToSchema};

use crate::catalog::Served;
use crate::fault::excerpt;

const LISTED_TASK: usize = 200;

#[derive(Serialize, ToSchema)]
pub(super) struct Brains {
    pub brains: Vec<Brain>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Brain {
    /// Its name as a model.
    name: String,
    description: String,
    #[serde(flatten)]
    plan: Shape,
    /// The mistakes in its files as they are now. The last good version is served meanwhile.
    error: Option<String>,
}

impl From<Served> for Brain {
    fn from(Served { name, brain, mistakes, .. }: Served) -> Self {
        let name = name.to_string();
        let error = mistakes.as_deref().map(Into::into);
        Self { name, description: brain.description().into(), plan: brain.plan().into(), error }
    }
}

#[derive(Serialize, ToSchema)]
struct Shape {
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewRun {
    /// The name of a served brain.
    pub brain: String,
    #[schema(pattern = r"[^ \t\r\n\f]")]
    pub task: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct RunId {
    pub run: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Paging {
    /// How many runs to list.
    #[param(minimum = 1, maximum = 1000, default = 50)]
    pub limit: Option<u16>,
    /// List the runs that began before the one with this id.
    pub before: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Resuming {
    /// Also try again the skipped tasks that the run went past.
    #[serde(default)]
    pub retry_failed: bool,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Runs {
    pub runs: Vec<Summary>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Summary {
    run: String,
    brain: String,
    /// Cut short in a list.
    task: String,
    #[schema(format = DateTime)]
    started: String,
    /// `running`, `done`, `waiting`, `limited`, `failed` or `interrupted`.
    status: String,
    error: Option<String>,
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
    fn new(PastRun { id, brain, task, started, status, error, usage, seconds, .. }: PastRun) -> Self {
        let swarm_brain::Usage { calls, prompt_tokens, completion_tokens, cost, .. } = usage;
        let started = humantime::format_rfc3339_seconds(started).to_string();
        let usage = Usage { calls, prompt_tokens, completion_tokens, cost };
        Self {
            run: id,
            brain,
            task,
            started,
            status,
            error,
            usage,
            seconds: Seconds { wall: seconds.wall, model: seconds.model },
        }
    }

    pub fn listed(run: PastRun) -> Self {
        Self { task: excerpt(&run.task, LISTED_TASK), ..Self::new(run) }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Run)]
pub(crate) struct RunInFull {
    #[serde(flatten)]
    summary: Summary,
    #[serde(flatten)]
    plan: Shape,
    /// What left the last layer. A batch has none here.
    results: Vec<String>,
    waiting: Vec<Checkpoint>,
    /// Whether this server can go on with it. If not, `swarm resume` can.
    can_resume: bool,
}

impl RunInFull {
    pub fn new(run: PastRun, (plan, results): (Plan, Vec<String>), waiting: Vec<Question>, can_resume: bool) -> Self {
        let waiting = waiting.into_iter().map(|question| Checkpoint::new(&run, question, can_resume)).collect();
        Self { summary: Summary::new(run), plan: plan.into(), results, waiting, can_resume }
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct Checkpoints {
    pub checkpoints: Vec<Checkpoint>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Checkpoint {
    run: String,
    brain: String,
    /// Tells it from the run's other questions, even one at the same path.
    id: String,
    path: String,
    layer: String,
    message: String,
    /// The result to rule on.
    result: String,
    can_retry: bool,
    can_edit: bool,
    /// Whether this server can take the ruling. If not, `swarm resume` can.
    can_resume: bool,
    /// Stands for this very question.
    seen: String,
}

pub(super) fn fingerprint(question: &Question) -> String {
    blake3::hash(&serde_json::to_vec(question).unwrap_or_default()).to_hex()[..16].into()
}

impl Checkpoint {
    pub fn new(run: &PastRun, question: Question, can_resume: bool) -> Self {
        let seen = fingerprint(&question);
        let Question { id, path, layer, message, result, can_retry, can_edit, .. } = question;
        let brain = run.brain.clone();
        let run = run.id.clone();
        Self { run, brain, id, path, layer, message, result, can_retry, can_edit, can_resume, seen }
    }
}

/// With a checkpoint's `seen`, the ruling is refused if the question is no longer that one.
#[derive(Deserialize, ToSchema)]
#[serde(tag = "ruling", rename_all = "lowercase", deny_unknown_fields)]
pub(super) enum Ruling {
    /// The result goes on.
    Approve { seen: Option<String> },
    /// The task is dropped.
    Reject { seen: Option<String> },
    /// The text goes on in place of the result.
    Edit { text: String, seen: Option<String> },
    /// The model tries again, with the text as feedback.
    Retry { text: String, seen: Option<String> },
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
