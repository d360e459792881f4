//! The web page: served from the binary, or written as one file with a run inside.

use std::io::{self, Write};

use axum::extract::{Path, Request};
use axum::http::header::{ACCEPT, CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, VARY, X_CONTENT_TYPE_OPTIONS};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use base64::prelude::{BASE64_STANDARD, Engine};
use include_dir::{Dir, include_dir};
use serde::Serialize;
use serde_json::{Map, json};
use swarm_brain::workbench::RowQuery;
use swarm_brain::{History, HistoryError, PastRun};

use super::rest::{Rows, RunInFull};
use super::shared::Router;
use crate::feed::Feed;

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/web");

/// A shared file lists so many rows, and as many questions.
const SHARED_ROWS: usize = 1000;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

pub(super) fn routes() -> Router {
    let front = async |request: Request| {
        let page = is_asked_for(&request).then(|| file("index.html"));
        ([(VARY, "accept")], page.unwrap_or_else(|| "Ollama is running".into_response()))
    };
    Router::new().route("/", get(front)).route("/ui/{name}", get(async |Path(name): Path<String>| file(&name)))
}

/// Ollama's clients ask for `/` too, to see whether the server is there.
pub(super) fn is_asked_for(request: &Request) -> bool {
    let accepts = request.headers().get(ACCEPT).and_then(|accepts| accepts.to_str().ok()).unwrap_or_default();
    let path = request.uri().path();
    matches!(*request.method(), Method::GET | Method::HEAD)
        && (path.starts_with("/ui/") || (path == "/" && accepts.contains("text/html")))
}

fn text(name: &str) -> Option<&'static str> {
    FILES.get_file(name)?.contents_utf8()
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("js") => "text/javascript;charset=utf-8",
        Some("css") => "text/css;charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html;charset=utf-8",
    }
}

fn file(name: &str) -> Response {
    let headers = [
        (CONTENT_TYPE, media_type(name)),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-cache"),
    ];
    text(name).map(|text| (headers, text)).ok_or(StatusCode::NOT_FOUND).into_response()
}

fn data_url(name: &str, text: &str) -> String {
    format!("data:{};base64,{}", media_type(name), BASE64_STANDARD.encode(text))
}

/// JSON that no text in it can end the script element around.
fn inert(json: &str) -> String {
    json.replace('<', "\\u003c")
}

fn to_inert(value: &impl Serialize) -> String {
    inert(&serde_json::to_string(value).unwrap_or_default())
}

/// Writes the page of one run as a file that needs no server and no network.
///
/// # Errors
/// If the history cannot be read or the file written.
pub fn share<E>(history: &History, run: &PastRun, out: &mut impl Write) -> Result<(), E>
where
    E: From<HistoryError> + From<io::Error>,
{
    let own = |name: &str| text(name).unwrap_or_default();
    let named =
        |suffix| FILES.files().filter_map(|file| file.path().to_str()).filter(move |name| name.ends_with(suffix));
    let page = own("index.html").replace("ui/icon.svg", &data_url("icon.svg", own("icon.svg")));
    let page = named(".css").fold(page, |page, name| {
        page.replace(&format!(r#"<link rel="stylesheet" href="ui/{name}">"#), &format!("<style>{}</style>", own(name)))
    });
    let (before, after) = page.split_once(r#"<script type="module" src="ui/app.js"></script>"#).unwrap_or((&page, ""));
    // A module in a data URL has no folder, so it finds the others through the map.
    let module =
        |name: &str| (format!("ui/{name}"), data_url(name, &own(name).replace("from \"./", "from \"ui/")).into());
    let imports = json!({"imports": named(".js").map(module).collect::<Map<_, _>>()});
    let record = RunInFull::read(history, run.clone(), SHARED_ROWS, false)?;
    let rows = history.rows(&run.id, &RowQuery { most: SHARED_ROWS, ..RowQuery::default() })?.map(Rows::from);
    write!(out, r#"{before}<script type="importmap">{imports}</script>"#)?;
    write!(out, r#"<script type="application/json" id="record">{{"run":{},"#, to_inert(&record))?;
    write!(out, r#""rows":{},"signals":{{"#, to_inert(&rows))?;

    let feed = Feed::new();
    let mut written = Ok(());
    let mut comma = "";
    history.signals(run, |stored| {
        let comma = std::mem::replace(&mut comma, ",");
        written = write!(out, "{comma}{}:{}", to_inert(&stored.signal.path), to_inert(&stored));
        feed.recall(&stored) && written.is_ok()
    })?;
    written?;
    feed.end(&run.status);
    write!(out, r#"}},"events":[{}]}}</script>"#, inert(&feed.events().join(",")))?;
    Ok(write!(out, r#"<script type="module">import "ui/app.js";</script>{after}"#)?)
}
