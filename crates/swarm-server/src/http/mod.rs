//! The routes, and what all of them share.

mod body;
mod chat;
mod guard;
mod message;
mod ollama;
mod openai;
mod page;
mod refusal;
mod rest;
mod shared;
mod side_requests;

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

pub use self::guard::Access;
pub use self::page::share;
use self::shared::{Router, Shared};
use crate::manager::RunManager;

pub(crate) async fn serve(manager: Arc<RunManager>, listener: TcpListener, access: Access) {
    let access = Arc::new(access);
    let closing = manager.closing.clone();
    let mut router = [openai::routes(), ollama::routes(), rest::routes(), page::routes()]
        .into_iter()
        .fold(Router::new().route("/metrics", get(metrics)), Router::merge)
        .with_state(manager)
        .layer(from_fn_with_state(access.clone(), guard::token));
    // A browser sends no token when it asks whether it may send one.
    if let Some(cors) = access.cors() {
        router = router.layer(cors);
    }
    let router = router.layer(from_fn_with_state(access, guard::place)).layer(from_fn(refusal::shape));
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    // Given the router itself, axum would copy all its routes for each connection.
    let service = router.into_make_service();
    // It waits out its own errors, and gives none.
    let _ = axum::serve(listener, service).with_graceful_shutdown(closing.cancelled_owned()).await;
}

async fn metrics(State(manager): Shared) -> impl IntoResponse {
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], manager.metrics.text())
}
