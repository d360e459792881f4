//! The REST API. Its OpenAPI document is made from these functions.

mod shapes;

use std::convert::Infallible;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::routing::get;
use futures_util::StreamExt;
use swarm_brain::StoredSignal;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{Modify, OpenApi};
use utoipa_axum::router::OpenApiRouter;

use self::shapes::{
    Brains, Checkpoint, Checkpoints, NewRun, Paging, Resuming, Ruling, RunId, Runs, Summary, fingerprint,
};
pub(super) use self::shapes::{Cause, Error, RunInFull};
use super::body::Body;
use super::shared::{KEEP_ALIVE, Router, Shared};
use crate::fault::{Fault, excerpt};
use crate::feed::Happening;
use utoipa_axum::routes;

/// The inbox lists this many checkpoints, from the newest runs.
const MOST_CHECKPOINTS: usize = 1000;

type Answer<T> = Result<Json<T>, Fault>;
type Accepted = Result<(StatusCode, Json<RunId>), Fault>;

#[derive(OpenApi)]
#[openapi(
    info(title = "Swarm Brain", description = "Starts, follows and steers the runs of served brains."),
    components(schemas(Happening)),
    modifiers(&Token),
    security((), ("token" = [])),
)]
struct Document;

struct Token;

impl Modify for Token {
    fn modify(&self, document: &mut utoipa::openapi::OpenApi) {
        let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        document.components.get_or_insert_default().add_security_scheme("token", bearer);
    }
}

pub(super) fn routes() -> Router {
    let (router, document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(health))
        .routes(routes!(list_brains))
        .routes(routes!(list_runs, start_run))
        .routes(routes!(show_run))
        .routes(routes!(cancel_run))
        .routes(routes!(resume_run))
        .routes(routes!(follow_run))
        .routes(routes!(show_signal))
        .routes(routes!(list_checkpoints))
        .routes(routes!(answer_checkpoint))
        .split_for_parts();
    let mut document = serde_json::json!(document);
    // The generator leaves `deny_unknown_fields` out of an enum's schema.
    for ruling in document["components"]["schemas"]["Ruling"]["oneOf"].as_array_mut().into_iter().flatten() {
        ruling["additionalProperties"] = false.into();
    }
    router.route("/swarm/openapi.json", get(Json(document)))
}

/// Whether the server is up. It needs no token.
#[utoipa::path(get, path = "/healthz", responses(
    (status = 200, description = "It is", body = String, content_type = "text/plain"),
    (status = "4XX", description = "A foreign host or origin", body = Error),
))]
async fn health() -> &'static str {
    "ok\n"
}

/// The served brains.
#[utoipa::path(get, path = "/swarm/brains", responses(
    (status = 200, description = "In the order of the command line", body = Brains),
    (status = "4XX", description = "Refused", body = Error),
))]
async fn list_brains(State(manager): Shared) -> Json<Brains> {
    Json(Brains { brains: manager.catalog.all().map(Into::into).collect() })
}

/// The runs in the history, whichever process made them.
#[utoipa::path(get, path = "/swarm/runs", params(Paging), responses(
    (status = 200, description = "The newest first", body = Runs),
    (status = "default", description = "Refused or failed", body = Error),
))]
async fn list_runs(State(manager): Shared, Query(paging): Query<Paging>) -> Answer<Runs> {
    let most @ 1..=1000 = usize::from(paging.limit.unwrap_or(50)) else {
        return Err(Fault::bad("`limit` is out of range", "give from 1 to 1000"));
    };
    let before = match paging.before {
        Some(id) => Some(manager.find(&id).await?),
        None => None,
    };
    let runs = manager.reader.with(move |history| match &before {
        Some(run) => history.runs_before(run, most),
        None => history.runs(most),
    });
    Ok(Json(Runs { runs: runs.await?.into_iter().map(Summary::listed).collect() }))
}

/// Starts a run, which goes on when the client leaves.
#[utoipa::path(post, path = "/swarm/runs", request_body = NewRun, responses(
    (status = 201, description = "It has started", body = RunId),
    (status = "default", description = "404 for an unknown brain, 413 past `TextSize`, 429 if the queue is full", body = Error),
))]
async fn start_run(State(manager): Shared, Body(NewRun { brain, task }): Body<NewRun>) -> Accepted {
    let started =
        manager.start(manager.catalog.find(&brain)?, crate::manager::Asked::only(task), Default::default()).await?;
    Ok((StatusCode::CREATED, Json(RunId { run: started.id })))
}

/// A run, with its results and its checkpoints.
#[utoipa::path(get, path = "/swarm/runs/{run}", params(("run" = String, Path)), responses(
    (status = 200, description = "As it is now", body = RunInFull),
    (status = "default", description = "Refused or failed", body = Error),
))]
async fn show_run(State(manager): Shared, Path(id): Path<String>) -> Answer<RunInFull> {
    let run = manager.find(&id).await?;
    let waiting = manager.waiting(&run).await?;
    let can_resume = manager.can_resume(&run).await?;
    let read = move |history: &swarm_brain::History| {
        history.outcome(&run).map(|outcome| Json(RunInFull::new(run, outcome, waiting, can_resume)))
    };
    manager.reader.with(read).await
}

/// Interrupts a run. What it has finished is kept.
#[utoipa::path(post, path = "/swarm/runs/{run}/cancel", params(("run" = String, Path)), responses(
    (status = 200, description = "It has stopped", body = RunId),
    (status = "default", description = "409 if it is not running in this server", body = Error),
))]
async fn cancel_run(State(manager): Shared, Path(id): Path<String>) -> Answer<RunId> {
    manager.cancel(&manager.find(&id).await?).await?;
    Ok(Json(RunId { run: id }))
}

/// Goes on with a run, on the brain as it is now. No finished call is made again.
#[utoipa::path(post, path = "/swarm/runs/{run}/resume", params(("run" = String, Path), Resuming), responses(
    (status = 202, description = "It is running", body = RunId),
    (status = "default", description = "409 if it is running, or if `can_resume` is false", body = Error),
))]
async fn resume_run(State(manager): Shared, Path(id): Path<String>, Query(asked): Query<Resuming>) -> Accepted {
    let run = manager.find(&id).await?;
    // In a task of its own, which a client that leaves cannot stop halfway.
    tokio::spawn(manager.resume(run, asked.retry_failed)).await??;
    Ok((StatusCode::ACCEPTED, Json(RunId { run: id })))
}

/// A run's events, from its start to its end. Each `data` is the JSON of an `Event`.
#[utoipa::path(get, path = "/swarm/runs/{run}/events", params(("run" = String, Path)), responses(
    (status = 200, description = "Server-sent events", content_type = "text/event-stream"),
    (status = "default", description = "Refused or failed", body = Error),
))]
async fn follow_run(State(manager): Shared, Path(id): Path<String>) -> Result<impl IntoResponse, Fault> {
    let events = manager.feed(&id).await?.follow().map(|json| Ok::<_, Infallible>(Event::default().data(json)));
    Ok(Sse::new(events).keep_alive(KeepAlive::new().interval(KEEP_ALIVE)))
}

/// One signal that has ended, with its prompts and replies.
#[utoipa::path(get, path = "/swarm/runs/{run}/signals/{path}", params(("run" = String, Path), ("path" = String, Path)), responses(
    (status = 200, description = "As in `swarm show --json`", body = Object),
    (status = "default", description = "404 until it has ended", body = Error),
))]
async fn show_signal(State(manager): Shared, Path((id, path)): Path<(String, String)>) -> Answer<StoredSignal> {
    let found = manager.writer.history.signal(&manager.find(&id).await?, &path).await?;
    let missing =
        || Fault::not_found(format!("no signal has ended at `{}`", excerpt(&path, 40)), "follow the run's events");
    found.map(Json).ok_or_else(missing)
}

/// The checkpoints that wait for a person.
#[utoipa::path(get, path = "/swarm/checkpoints", responses(
    (status = 200, description = "Up to 1,000, from the newest runs", body = Checkpoints),
    (status = "default", description = "Refused or failed", body = Error),
))]
async fn list_checkpoints(State(manager): Shared) -> Answer<Checkpoints> {
    let mut checkpoints = Vec::new();
    for run in manager.runs_waiting(MOST_CHECKPOINTS).await? {
        let room = MOST_CHECKPOINTS - checkpoints.len();
        if room == 0 {
            break;
        }
        let can_resume = manager.can_resume(&run).await?;
        let waiting = manager.waiting(&run).await?.into_iter().take(room);
        checkpoints.extend(waiting.map(|question| Checkpoint::new(&run, question, can_resume)));
    }
    Ok(Json(Checkpoints { checkpoints }))
}

/// Rules on the checkpoint with this path or id. The ruling is stored before the answer, and the run goes on by itself.
#[utoipa::path(post, path = "/swarm/runs/{run}/checkpoints/{path}", params(("run" = String, Path), ("path" = String, Path)), request_body = Ruling, responses(
    (status = 202, description = "The ruling is taken", body = RunId),
    (status = "default", description = "404 if nothing waits there, 409 if several do, or if the question has changed or takes no such ruling", body = Error),
))]
async fn answer_checkpoint(
    State(manager): Shared,
    Path((id, path)): Path<(String, String)>,
    Body(ruling): Body<Ruling>,
) -> Accepted {
    let (ruling, seen) = match ruling {
        Ruling::Approve { seen } => (swarm_brain::Ruling::Approve, seen),
        Ruling::Reject { seen } => (swarm_brain::Ruling::Reject, seen),
        Ruling::Edit { text, seen } => (swarm_brain::Ruling::Edit(text), seen),
        Ruling::Retry { text, seen } => (swarm_brain::Ruling::Retry(text), seen),
    };
    let is_meant = move |question: &_| seen.as_ref().is_none_or(|seen| *seen == fingerprint(question));
    let run = manager.find(&id).await?;
    tokio::spawn(manager.rule(run, path, ruling, is_meant)).await??;
    Ok((StatusCode::ACCEPTED, Json(RunId { run: id })))
}
