//! What it takes to make calls and run rows on other machines, whatever carries them there.
//!
//! This is for `swarm-temporal` alone, and may change in any version. What is serialised here is read by other
//! versions, so fields may be added and never changed.

mod batch;
mod service;
mod station;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::batch::{Crew, batch};
pub use self::service::{Delivery, Order, Service, Wanted};
pub use self::station::Station;
use crate::text::{Text, size};
use crate::{BoxFuture, Brain, Fault, FaultKind, Listener, LoadError, Loader, Model, Problem, Reply, Request};
use crate::{Status, Thought};

/// The next step for a build without the feature.
pub const HOW_TO_GET_TEMPORAL: &str = "install `swarm-cli` again with `--features temporal`";

/// The bytes of JSON in a call, a reply or a row's task. Temporal takes 2 MB.
const LARGEST_MESSAGE: usize = 1 << 20;
/// The same for a row's results. Those of a whole part must fit into a history of 50 MB.
const LARGEST_REPORT: usize = 256 << 10;

/// Gives the model of this name behind the server at this address.
pub type Connect = Arc<dyn Fn(Option<&str>, &str) -> Arc<dyn Model> + Send + Sync>;

/// Makes `API: Temporal` work.
pub fn with_temporal(mut loader: Loader, connect: Connect) -> Loader {
    loader.temporal = Some(connect);
    loader
}

/// For brains that only workers will run: their models need no entry and no key here.
pub fn without_models(mut loader: Loader) -> Loader {
    loader.elsewhere = true;
    loader
}

/// The models that a worker offers.
///
/// # Errors
/// With the mistakes in their entries.
pub fn services(loader: &Loader) -> Result<Vec<Service>, LoadError> {
    loader.services()
}

/// A hash of a brain's layers, scripts, `Vars` and limits.
pub fn version(brain: &Brain) -> String {
    brain.0.design.to_hex()[..16].into()
}

/// Refuses a brain whose rows cannot safely start again on another machine.
///
/// # Errors
/// With what stands in the way.
pub fn admit(brain: &Brain) -> Result<(), Problem> {
    let limits = &brain.0.limits;
    let (has, hint) = if brain.has_checkpoints() {
        ("a checkpoint, at which no worker can wait", "remove it")
    } else if brain.acts() {
        ("`Publish` or `Tools`, which a row that moves to another worker would repeat", "act on the output instead")
    } else if limits.total_calls.or(limits.tokens).is_some() || limits.cost.is_some() || limits.time.is_some() {
        (
            "a `TotalCalls`, `Tokens`, `Cost` or `Time` limit, which no one keeps once the client has left",
            "limit each row's `Calls`",
        )
    } else {
        return Ok(());
    };
    let hint = format!("{hint}, or run the batch without `--temporal` and give its models `API: Temporal`");
    Err(Problem::new(format!("the brain `{}` has {has}", brain.name()), hint))
}

/// One row, as a worker gets it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    /// The row's number.
    pub row: u32,
    task: Text,
    columns: Vec<(String, Text)>,
}

/// How a row went.
#[derive(Serialize, Deserialize)]
pub struct Report {
    thought: Thought,
    /// A problem's JSON is its message alone.
    hint: Option<String>,
}

impl Report {
    /// A row that has no result.
    pub fn failure(problem: impl Into<Problem>) -> Self {
        Thought { status: Status::Failed, error: Some(problem.into()), ..Thought::default() }.into()
    }
}

impl From<Thought> for Report {
    fn from(thought: Thought) -> Self {
        Self { hint: thought.error.as_ref().and_then(|problem| problem.hint.clone()), thought }
    }
}

impl From<Report> for Thought {
    fn from(Report { mut thought, hint }: Report) -> Self {
        thought.error = thought.error.map(|problem| Problem { hint, ..problem });
        thought
    }
}

/// Gives the bytes of a value's JSON, unless they are too many.
fn weigh(what: &str, value: &impl Serialize, most: usize) -> Result<usize, Fault> {
    match crate::journal::to_json(value).len() {
        bytes if bytes <= most => Ok(bytes),
        bytes => {
            let reason = format!("the {what} has {bytes} bytes, and the limit through Temporal is {}", size(most));
            Err(Fault::new(FaultKind::Rejected, reason).hint("split the work, or run it without Temporal"))
        }
    }
}

/// Stands for a model that only the workers reach.
pub(crate) struct Elsewhere;

impl Model for Elsewhere {
    fn call<'a>(&'a self, _: &'a Request, _: &'a Listener<'a>) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(async { Err(Fault::new(FaultKind::Rejected, "this brain was loaded for workers to run")) })
    }
}
