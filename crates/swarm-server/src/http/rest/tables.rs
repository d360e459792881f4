//! Starts batches, evaluations and tunings.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use swarm_brain::EvaluationSpec;
use swarm_brain::tune::TuningSpec;
use utoipa::ToSchema;

use super::shapes::{Accepted, Error, RunId, Vars};
use crate::catalog::Served;
use crate::fault::Fault;
use crate::http::body::Body;
use crate::http::shared::Shared;
use crate::manager::{TableJob, TableWork};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewBatch {
    brain: String,
    /// A table, or files that are a row each.
    upload: String,
    sheet: Option<String>,
    /// The column of the tasks, or a template over columns.
    task: Option<String>,
    /// Values for the brain's `Vars`. They are trusted no more than a task.
    #[serde(default)]
    #[schema(value_type = std::collections::HashMap<String, String>)]
    vars: Vars,
    /// Runs only so many rows, and gives an estimate for all as the run's `report`. The upload can then be used again.
    #[schema(minimum = 1)]
    sample: Option<u32>,
    /// Whether it reuses the replies to identical calls in earlier runs, such as a sample's.
    #[serde(default)]
    cache: bool,
}

/// A script or a judge would let a request name a file or a model.
#[derive(Clone, Copy, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Scorer {
    Exact,
    Number,
    Contains,
    Fields,
    F1,
}

impl Scorer {
    fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewEvaluation {
    brain: String,
    upload: String,
    sheet: Option<String>,
    task: Option<String>,
    /// The column of the right answers. Several are the fields of a JSON result.
    #[schema(min_items = 1)]
    expect: Vec<String>,
    scorer: Option<Scorer>,
    /// The size of a random sample. The default is all rows.
    #[schema(minimum = 1)]
    rows: Option<u32>,
    #[serde(default)]
    #[schema(value_type = std::collections::HashMap<String, String>)]
    vars: Vars,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewTuning {
    /// The brain to begin with. Without one, the first is written from the table.
    brain: Option<String>,
    upload: String,
    sheet: Option<String>,
    task: Option<String>,
    #[schema(min_items = 1)]
    expect: Vec<String>,
    scorer: Option<Scorer>,
    /// Whether no language model is tried.
    #[serde(default)]
    learned_only: bool,
    /// The budget. The default is 30.
    #[schema(minimum = 1)]
    minutes: Option<u32>,
    /// Also certifies a threshold above which this share of the results is right.
    accuracy: Option<f64>,
}

async fn start(State(manager): Shared, served: Served, job: TableJob) -> Accepted {
    // In a task of its own, which a client that leaves cannot stop halfway.
    let run = tokio::spawn(manager.start_on_table(served, job)).await??;
    Ok((StatusCode::CREATED, Json(RunId { run })))
}

/// Starts a batch on an upload.
#[utoipa::path(post, path = "/swarm/batches", request_body = NewBatch, responses(
    (status = 201, description = "It has started", body = RunId),
    (status = "default", description = "400 for a column or a variable that does not fit", body = Error),
))]
pub(super) async fn start_batch(manager: Shared, Body(new): Body<NewBatch>) -> Accepted {
    let served = manager.catalog.find(&new.brain)?;
    let work = TableWork::Batch { sample: new.sample.map(|rows| rows as usize), cache: new.cache };
    let vars = new.vars.into_iter().collect();
    start(manager, served, TableJob { upload: new.upload, sheet: new.sheet, task: new.task, vars, work }).await
}

/// Scores a brain on an uploaded table.
#[utoipa::path(post, path = "/swarm/evaluations", request_body = NewEvaluation, responses(
    (status = 201, description = "It has started, and the scores will be the run's `report`", body = RunId),
    (status = "default", description = "Refused or failed", body = Error),
))]
pub(super) async fn start_evaluation(manager: Shared, Body(new): Body<NewEvaluation>) -> Accepted {
    let served = manager.catalog.find(&new.brain)?;
    let mut expected = new.expect.into_iter();
    let mut spec = EvaluationSpec::default();
    spec.expect = expected.next().ok_or_else(|| Fault::bad("no answers are given", "name their column"))?;
    spec.also_expect = expected.collect();
    spec.scorer = new.scorer.map(Scorer::name).unwrap_or_default();
    spec.rows = new.rows.map(|rows| rows as usize);
    let vars = new.vars.into_iter().collect();
    let work = TableWork::Evaluation(spec);
    start(manager, served, TableJob { upload: new.upload, sheet: new.sheet, task: new.task, vars, work }).await
}

/// Finds the best brain for an uploaded table.
#[utoipa::path(post, path = "/swarm/tunings", request_body = NewTuning, responses(
    (status = 201, description = "It has started, and what it finds will be the run's `report`", body = RunId),
    (status = "default", description = "Refused or failed", body = Error),
))]
pub(super) async fn start_tuning(manager: Shared, Body(new): Body<NewTuning>) -> Accepted {
    let served = new.brain.as_ref().map_or_else(|| manager.catalog.first(), |name| manager.catalog.find(name))?;
    let mut spec = TuningSpec::default();
    spec.from_table_alone = new.brain.is_none();
    spec.expect = new.expect;
    spec.scorer = new.scorer.map(Scorer::name);
    spec.with.extend(new.learned_only.then(|| "none".into()));
    spec.accuracy = new.accuracy;
    let work = TableWork::Tuning { spec, minutes: new.minutes };
    start(manager, served, TableJob { upload: new.upload, sheet: new.sheet, task: new.task, vars: Vec::new(), work })
        .await
}
