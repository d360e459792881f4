//! Lists what waits for a person, and takes their rulings.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use swarm_brain::workbench::{AskedQuestion, Matter};
use swarm_brain::{FieldDetail, Question};
use utoipa::{IntoParams, ToSchema};

use super::shapes::{Accepted, Answer, Error, RunId, count_up_to};
use crate::fault::excerpt;
use crate::http::body::Body;
use crate::http::shared::Shared;
use crate::manager::{Given, fingerprint};

const MOST_CHECKPOINTS: u16 = 1000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Choosing {
    /// Only those of this run.
    run: Option<String>,
    /// Only those of this row.
    #[param(value_type = Option<u64>, maximum = 4_294_967_295u32)]
    row: Option<u32>,
    /// How many to list in all.
    #[param(minimum = 1, maximum = 1000, default = 1000)]
    limit: Option<u16>,
    /// How many to list of each run, so that a batch hides no others.
    #[param(minimum = 1, maximum = 1000, default = 1000)]
    each: Option<u16>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Checkpoints {
    checkpoints: Vec<Checkpoint>,
    /// The newest 1,000 runs in which any wait.
    runs: Vec<WaitingRun>,
}

#[derive(Serialize, ToSchema)]
struct WaitingRun {
    run: String,
    brain: String,
    task: String,
    kind: String,
    /// How many of its questions are open.
    waiting: u32,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Checkpoint {
    run: String,
    brain: String,
    /// That of its run.
    kind: String,
    /// Tells it from the run's other questions, even one at the same path.
    id: String,
    path: String,
    layer: String,
    message: String,
    /// What the layer was given.
    task: String,
    #[schema(format = DateTime)]
    asked: Option<String>,
    /// The result to rule on.
    result: String,
    confidence: Option<f64>,
    /// For each field of the result, its `confidence`, and the `start` and `end` of its value in the task.
    #[schema(value_type = Object)]
    fields: BTreeMap<String, FieldDetail>,
    /// What an edit should be one of, the likeliest first.
    choices: Vec<String>,
    /// What an edit should fit.
    #[schema(value_type = Option<Object>)]
    schema: Option<serde_json::Value>,
    /// Whether the ruling becomes an example.
    teaches: bool,
    can_retry: bool,
    can_edit: bool,
    /// Whether this server can take the ruling. If not, `swarm resume` can.
    can_resume: bool,
    /// Stands for this very question.
    seen: String,
}

/// The run that asks.
pub(super) struct Asker<'a> {
    pub run: &'a str,
    pub brain: &'a str,
    pub task: &'a str,
    pub kind: &'a str,
    pub can_resume: bool,
}

impl Checkpoint {
    pub fn new(asker: &Asker<'_>, AskedQuestion { question, matter }: AskedQuestion) -> Self {
        let seen = fingerprint(&question);
        let Question {
            id,
            path,
            layer,
            message,
            result,
            can_retry,
            can_edit,
            mut choices,
            schema,
            teaches,
            confidence,
            ..
        } = question;
        let Matter { task, asked, fields, likeliest } = matter;
        choices.sort_by_key(|choice| likeliest.iter().position(|likely| likely == choice).unwrap_or(usize::MAX));
        let time = |seconds| humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds));
        Self {
            run: asker.run.into(),
            brain: asker.brain.into(),
            kind: asker.kind.into(),
            id,
            path,
            layer,
            message,
            task: task.unwrap_or_else(|| asker.task.into()),
            asked: asked.map(|seconds| time(seconds).to_string()),
            result,
            confidence,
            fields,
            choices,
            schema,
            teaches,
            can_retry,
            can_edit,
            can_resume: asker.can_resume,
            seen,
        }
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Approvals {
    /// The `id` of each question.
    #[schema(min_items = 1, max_items = 1000)]
    ids: Vec<String>,
}

/// The checkpoints that wait for a person.
#[utoipa::path(get, path = "/swarm/checkpoints", params(Choosing), responses(
    (status = 200, description = "From the newest runs, in the order of their rows", body = Checkpoints),
    (status = "default", description = "Refused or failed", body = Error),
))]
pub(super) async fn list_checkpoints(State(manager): Shared, Query(choosing): Query<Choosing>) -> Answer<Checkpoints> {
    let most = count_up_to(MOST_CHECKPOINTS, "limit", choosing.limit.unwrap_or(MOST_CHECKPOINTS))?;
    let each = count_up_to(MOST_CHECKPOINTS, "each", choosing.each.unwrap_or(MOST_CHECKPOINTS))?;
    let only = choosing.run.clone();
    let waiting =
        manager.reader.with(move |history| history.waiting_runs(only.as_deref(), MOST_CHECKPOINTS.into())).await?;
    let mut checkpoints = Vec::new();
    for run in &waiting {
        let room = each.min(most - checkpoints.len());
        if room == 0 {
            break;
        }
        let can_resume = manager.spec_and_brain(&manager.find(&run.id).await?).await?.is_some();
        let id = run.id.clone();
        let open = manager.reader.with(move |history| history.open_questions(&id, choosing.row, room)).await?;
        let asker = Asker { run: &run.id, brain: &run.brain, task: &run.task, kind: &run.kind, can_resume };
        checkpoints.extend(open.into_iter().map(|asked| Checkpoint::new(&asker, asked)));
    }
    let listed = |run: swarm_brain::workbench::WaitingRun| WaitingRun {
        run: run.id,
        brain: run.brain,
        task: excerpt(&run.task, 200),
        kind: run.kind,
        waiting: run.questions,
    };
    Ok(Json(Checkpoints { checkpoints, runs: waiting.into_iter().map(listed).collect() }))
}

async fn rule(State(manager): Shared, id: String, given: Vec<Given>) -> Accepted {
    let run = manager.find(&id).await?;
    // In a task of its own, which a client that leaves cannot stop halfway.
    tokio::spawn(manager.rule(run, given)).await??;
    Ok((StatusCode::ACCEPTED, Json(RunId { run: id })))
}

/// Rules on the checkpoint with this path or id. The ruling is stored before the answer, and the run goes on by itself.
#[utoipa::path(post, path = "/swarm/runs/{run}/checkpoints/{path}", params(("run" = String, Path), ("path" = String, Path)), request_body = Ruling, responses(
    (status = 202, description = "The ruling is taken", body = RunId),
    (status = "default", description = "404 if nothing waits there, 409 if several do, or if the question has changed or takes no such ruling", body = Error),
))]
pub(super) async fn answer_checkpoint(
    manager: Shared,
    Path((id, place)): Path<(String, String)>,
    Body(ruling): Body<Ruling>,
) -> Accepted {
    let (ruling, seen) = match ruling {
        Ruling::Approve { seen } => (swarm_brain::Ruling::Approve, seen),
        Ruling::Reject { seen } => (swarm_brain::Ruling::Reject, seen),
        Ruling::Edit { text, seen } => (swarm_brain::Ruling::Edit(text), seen),
        Ruling::Retry { text, seen } => (swarm_brain::Ruling::Retry(text), seen),
    };
    rule(manager, id, vec![Given { place, ruling, seen }]).await
}

/// Approves several of a run's checkpoints, all or none.
#[utoipa::path(post, path = "/swarm/runs/{run}/approvals", params(("run" = String, Path)), request_body = Approvals, responses(
    (status = 202, description = "They are taken", body = RunId),
    (status = "default", description = "404 if one of them no longer waits", body = Error),
))]
pub(super) async fn approve_many(
    manager: Shared,
    Path(id): Path<String>,
    Body(mut approvals): Body<Approvals>,
) -> Accepted {
    count_up_to(MOST_CHECKPOINTS, "ids", approvals.ids.len().try_into().unwrap_or(u16::MAX))?;
    approvals.ids.sort();
    approvals.ids.dedup();
    let given = |place| Given { place, ruling: swarm_brain::Ruling::Approve, seen: None };
    rule(manager, id, approvals.ids.into_iter().map(given).collect()).await
}

/// Undoes the ruling on the question with this id, and withdraws what it has taught.
#[utoipa::path(post, path = "/swarm/runs/{run}/checkpoints/{path}/undo", params(("run" = String, Path), ("path" = String, Path)), responses(
    (status = 202, description = "The question is open again", body = RunId),
    (status = "default", description = "409 once its result has been published or has reached a tool", body = Error),
))]
pub(super) async fn undo_ruling(State(manager): Shared, Path((id, question)): Path<(String, String)>) -> Accepted {
    let run = manager.find(&id).await?;
    tokio::spawn(manager.undo(run, question)).await??;
    Ok((StatusCode::ACCEPTED, Json(RunId { run: id })))
}
