//! Starts, lists, follows and steers runs.

use std::convert::Infallible;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use swarm_brain::workbench::RunFilter;
use swarm_brain::{History, RunSpec, StoredSignal};
use utoipa::{IntoParams, ToSchema};

use super::run_in_full::RunInFull;
use super::shapes::{Accepted, Answer, Error, RunId, Summary, Vars, count_up_to};
use crate::catalog::Served;
use crate::fault::{Fault, excerpt};
use crate::http::body::Body;
use crate::http::shared::{KEEP_ALIVE, Shared};
use crate::manager::{Asked, Wish};

const LISTED_TASK: usize = 200;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewRun {
    /// The name of a served brain.
    brain: String,
    /// It may be empty beside an upload.
    task: String,
    /// Values for the brain's `Vars`. They are trusted no more than a task.
    #[serde(default)]
    #[schema(value_type = std::collections::HashMap<String, String>)]
    vars: Vars,
    /// Documents and pictures that go with the task. The run uses it up.
    upload: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Searching {
    /// How many runs to list.
    #[param(minimum = 1, maximum = 1000, default = 50)]
    limit: Option<u16>,
    /// List the runs that began before the one with this id.
    before: Option<String>,
    /// Each must stand in a run's id, brain, task, results or error, in any case.
    words: Option<String>,
    /// A part of the brain's name.
    brain: Option<String>,
    #[param(pattern = "^(run|batch|sample|evaluation|tuning|learning)$")]
    kind: Option<String>,
    #[param(pattern = "^(running|done|waiting|limited|failed|interrupted)$")]
    status: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Resuming {
    /// Also try again the failed rows, and the skipped tasks that the run went past.
    #[serde(default)]
    retry_failed: bool,
    /// A new limit, such as `tokens=50000`. It may be `calls`, `totalcalls`, `tokens`, `cost`, `time` or `signals`.
    #[param(pattern = "=")]
    limit: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Showing {
    /// How many of its checkpoints to list. The default is all.
    waiting: Option<u16>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Following {
    /// Only the signals of this row that have ended.
    #[param(value_type = Option<u64>, maximum = 4_294_967_295u32)]
    row: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Runs {
    runs: Vec<Summary>,
}

fn one_of(known: &[&str], name: &str, given: Option<String>) -> Result<Option<String>, Fault> {
    match given {
        Some(given) if !known.contains(&&*given) => Err(Fault::bad(
            format!("no run has the {name} `{}`", excerpt(&given, 40)),
            format!("give one of {}", known.join(", ")),
        )),
        given => Ok(given),
    }
}

/// The runs in the history, whichever process made them.
#[utoipa::path(get, path = "/swarm/runs", params(Searching), responses(
    (status = 200, description = "The newest first", body = Runs),
    (status = "default", description = "Refused or failed", body = Error),
))]
pub(super) async fn list_runs(State(manager): Shared, Query(asked): Query<Searching>) -> Answer<Runs> {
    let most = count_up_to(1000, "limit", asked.limit.unwrap_or(50))?;
    let filter = RunFilter {
        words: asked.words.unwrap_or_default(),
        brain: asked.brain,
        kind: one_of(&RunFilter::KINDS, "kind", asked.kind)?,
        status: one_of(&RunFilter::STATUSES, "status", asked.status)?,
    };
    let before = match asked.before {
        Some(id) => Some(manager.find(&id).await?),
        None => None,
    };
    let found = manager.reader.with(move |history| history.search(&filter, before.as_ref(), most)).await?;
    let listed = |(run, kind)| {
        let mut summary = Summary::new(run, kind);
        summary.task = excerpt(&summary.task, LISTED_TASK);
        summary
    };
    Ok(Json(Runs { runs: found.into_iter().map(listed).collect() }))
}

/// Starts a run, which goes on when the client leaves.
#[utoipa::path(post, path = "/swarm/runs", request_body = NewRun, responses(
    (status = 201, description = "It has started", body = RunId),
    (status = "default", description = "404 for an unknown brain, 413 past `TextSize`, 429 if the queue is full", body = Error),
))]
pub(super) async fn start_run(State(manager): Shared, Body(new): Body<NewRun>) -> Accepted {
    let served = manager.catalog.find(&new.brain)?;
    let asked = Asked { vars: new.vars.into_iter().collect(), ..Asked::only(new.task) };
    let started = match new.upload.map(|id| manager.uploads.staged(&id)).transpose()? {
        Some(staged) => manager.start_with(served, asked, staged.clone()).await.inspect(|_| staged.delete())?,
        None => manager.start(served, asked, Default::default()).await?,
    };
    Ok((StatusCode::CREATED, Json(RunId { run: started.id })))
}

/// Whether this server would set the same task up in the same way.
fn can_be_asked_again(spec: &RunSpec, served: &Served) -> bool {
    let mut choices = spec.choices.clone();
    choices.limits.clone_from(&served.spec.choices.limits);
    spec.is_one_task() && (spec.attachments.is_empty() || spec.upload.is_some()) && choices == served.spec.choices
}

/// Starts a new run with the same task, variables and files.
#[utoipa::path(post, path = "/swarm/runs/{run}/again", params(("run" = String, Path)), responses(
    (status = 201, description = "It has started", body = RunId),
    (status = "default", description = "409 if `can_ask_again` is false", body = Error),
))]
pub(super) async fn ask_again(State(manager): Shared, Path(id): Path<String>) -> Accepted {
    let run = manager.find(&id).await?;
    let same = manager.spec_and_brain(&run).await?.filter(|(spec, served)| can_be_asked_again(spec, served));
    let (spec, served) =
        same.ok_or_else(|| Fault::conflict("this server cannot set that run up again", "start a new one"))?;
    let asked = Asked { chat: spec.chat, vars: spec.asked_vars, ..Asked::only(run.task) };
    let started = match spec.upload {
        Some(upload) => manager.start_with(served, asked, manager.uploads.kept(&upload)?).await?,
        None => manager.start(served, asked, Default::default()).await?,
    };
    Ok((StatusCode::CREATED, Json(RunId { run: started.id })))
}

/// A run, with its results and its checkpoints. The start of its id will do.
#[utoipa::path(get, path = "/swarm/runs/{run}", params(("run" = String, Path), Showing), responses(
    (status = 200, description = "As it is now", body = RunInFull),
    (status = "default", description = "Refused or failed", body = Error),
))]
pub(super) async fn show_run(
    State(manager): Shared,
    Path(id): Path<String>,
    Query(showing): Query<Showing>,
) -> Answer<RunInFull> {
    let run = manager.find_by_start(&id).await?;
    let setup = manager.spec_and_brain(&run).await?;
    let feed = manager.live_feed(&run.id);
    let setback = manager.setback(&run.id);
    let most = showing.waiting.map_or(usize::MAX, usize::from);
    let can_resume = setup.is_some();
    let mut shown = manager.reader.with(move |history| RunInFull::read(history, run, most, can_resume)).await?;
    shown.can_ask_again = setup.is_some_and(|(spec, served)| can_be_asked_again(&spec, &served));
    shown.setback = setback.map(|fault| fault.to_string());
    if let Some(feed) = feed {
        (shown.notes, shown.waiting_for_hosts) = feed.news();
    }
    Ok(Json(shown))
}

/// Deletes a run with its uploads.
#[utoipa::path(delete, path = "/swarm/runs/{run}", params(("run" = String, Path)), responses(
    (status = 204, description = "It is gone"),
    (status = "default", description = "409 if it is running", body = Error),
))]
pub(super) async fn delete_run(State(manager): Shared, Path(id): Path<String>) -> Result<StatusCode, Fault> {
    let run = manager.find(&id).await?;
    if run.status == "running" {
        return Err(Fault::conflict(format!("run {id} is running"), "stop it first"));
    }
    manager.reader.with(move |history: &History| history.delete(&run)).await.map(|()| StatusCode::NO_CONTENT)
}

/// Interrupts a run. What it has finished is kept.
#[utoipa::path(post, path = "/swarm/runs/{run}/cancel", params(("run" = String, Path)), responses(
    (status = 200, description = "It has stopped", body = RunId),
    (status = "default", description = "409 if it is not running in this server", body = Error),
))]
pub(super) async fn cancel_run(State(manager): Shared, Path(id): Path<String>) -> Answer<RunId> {
    manager.cancel(&manager.find(&id).await?).await?;
    Ok(Json(RunId { run: id }))
}

/// Goes on with a run of any kind, on the brain as it is now. No finished call is made again.
#[utoipa::path(post, path = "/swarm/runs/{run}/resume", params(("run" = String, Path), Resuming), responses(
    (status = 202, description = "It is running", body = RunId),
    (status = "default", description = "409 if it is running, or if `can_resume` is false", body = Error),
))]
pub(super) async fn resume_run(
    State(manager): Shared,
    Path(id): Path<String>,
    Query(asked): Query<Resuming>,
) -> Accepted {
    let run = manager.find(&id).await?;
    let parted = |limit: String| {
        let parts = limit.split_once('=').map(|(name, value)| (name.into(), value.into()));
        parts.ok_or_else(|| Fault::bad("the limit has no value", "write it as in `tokens=50000`"))
    };
    let wish =
        Wish { retry_failed: asked.retry_failed, limit: asked.limit.map(parted).transpose()?, ..Wish::default() };
    // In a task of its own, which a client that leaves cannot stop halfway.
    tokio::spawn(manager.resume(run, wish)).await??;
    Ok((StatusCode::ACCEPTED, Json(RunId { run: id })))
}

/// A run's events, from its start to its end. Each `data` is the JSON of an `Event`.
#[utoipa::path(get, path = "/swarm/runs/{run}/events", params(("run" = String, Path), Following), responses(
    (status = 200, description = "Server-sent events", content_type = "text/event-stream"),
    (status = "default", description = "Refused or failed", body = Error),
))]
pub(super) async fn follow_run(
    State(manager): Shared,
    Path(id): Path<String>,
    Query(following): Query<Following>,
) -> Result<impl IntoResponse, Fault> {
    let events = manager.feed(&id, following.row).await?.follow();
    let events = events.map(|json| Ok::<_, Infallible>(Event::default().data(json)));
    Ok(Sse::new(events).keep_alive(KeepAlive::new().interval(KEEP_ALIVE)))
}

/// One signal that has ended, with its prompts and replies.
#[utoipa::path(get, path = "/swarm/runs/{run}/signals/{path}", params(("run" = String, Path), ("path" = String, Path)), responses(
    (status = 200, description = "As in `swarm show --json`", body = Object),
    (status = "default", description = "404 until it has ended", body = Error),
))]
pub(super) async fn show_signal(
    State(manager): Shared,
    Path((id, path)): Path<(String, String)>,
) -> Answer<StoredSignal> {
    let found = manager.writer.history.signal(&manager.find(&id).await?, &path).await?;
    let missing =
        || Fault::not_found(format!("no signal has ended at `{}`", excerpt(&path, 40)), "follow the run's events");
    found.map(Json).ok_or_else(missing)
}
