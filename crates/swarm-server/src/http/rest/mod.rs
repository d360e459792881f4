//! The REST API. Its OpenAPI document is made from the functions and the types in these files, whose comments are its
//! descriptions.

mod brains;
mod checkpoints;
mod downloads;
mod hosts;
mod rows;
mod run_in_full;
mod runs;
mod shapes;
mod tables;
mod uploads;

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{Modify, OpenApi};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub(super) use self::rows::Rows;
pub(super) use self::run_in_full::RunInFull;
pub(super) use self::shapes::{Cause, Error};
use super::shared::Router;
use crate::feed::Happening;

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
        .routes(routes!(brains::list_brains))
        .routes(routes!(hosts::list_hosts))
        .routes(routes!(hosts::check_host))
        .routes(routes!(uploads::upload_file))
        .routes(routes!(uploads::show_upload, uploads::delete_upload))
        .routes(routes!(runs::list_runs, runs::start_run))
        .routes(routes!(tables::start_batch))
        .routes(routes!(tables::start_evaluation))
        .routes(routes!(tables::start_tuning))
        .routes(routes!(runs::show_run, runs::delete_run))
        .routes(routes!(runs::ask_again))
        .routes(routes!(runs::cancel_run))
        .routes(routes!(runs::resume_run))
        .routes(routes!(runs::follow_run))
        .routes(routes!(runs::show_signal))
        .routes(routes!(rows::list_rows))
        .routes(routes!(rows::show_row))
        .routes(routes!(downloads::download_rows))
        .routes(routes!(downloads::download_brain))
        .routes(routes!(checkpoints::list_checkpoints))
        .routes(routes!(checkpoints::answer_checkpoint))
        .routes(routes!(checkpoints::approve_many))
        .routes(routes!(checkpoints::undo_ruling))
        .split_for_parts();
    let mut document = serde_json::json!(document);
    // The generator leaves `deny_unknown_fields` out of an enum's schema.
    for ruling in document["components"]["schemas"]["Ruling"]["oneOf"].as_array_mut().into_iter().flatten() {
        ruling["additionalProperties"] = false.into();
    }
    // A handler is cloned with the router, so it holds shared bytes and no tree of values.
    let answer = ([(CONTENT_TYPE, "application/json")], Bytes::from(document.to_string()));
    router.route("/swarm/openapi.json", get(answer))
}

/// Whether the server is up. It needs no token.
#[utoipa::path(get, path = "/healthz", responses(
    (status = 200, description = "It is", body = String, content_type = "text/plain"),
    (status = "4XX", description = "A foreign host or origin", body = Error),
))]
async fn health() -> &'static str {
    "ok\n"
}
