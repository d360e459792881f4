//! Takes in files.

use axum::Json;
use axum::extract::{Path, Query, Request, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use swarm_brain::{Brain, workbench};
use utoipa::{IntoParams, ToSchema};

use super::shapes::{Answer, Error};
use crate::fault::{Fault, excerpt};
use crate::http::body;
use crate::http::shared::Shared;
use crate::uploads::{Upload, name_of, unstored};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Sending {
    /// The served brain whose limits hold for it.
    brain: String,
    /// The file's name, whose ending tells its format. It chooses no path.
    name: String,
    /// Whether it is a table of tasks, and no document or picture.
    #[serde(default)]
    table: bool,
    /// The upload that it joins. The default is a new one.
    upload: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Looking {
    /// The served brain that is to read it.
    brain: String,
    /// The default is the first that is visible and has rows.
    sheet: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Removing {
    /// One file. The default is the whole upload.
    name: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Sent {
    upload: String,
    /// The name that the file has there.
    name: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Uploaded {
    upload: String,
    files: Vec<String>,
    table: Option<Preview>,
}

#[derive(Serialize, ToSchema)]
struct Preview {
    columns: Vec<String>,
    /// The column that most likely has the tasks.
    task: String,
    rows: usize,
    /// Five, with their cells cut short.
    first_rows: Vec<Vec<String>>,
    sheet: Option<String>,
    sheets: Vec<String>,
}

/// The bytes of a file.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes a body")]
pub(super) struct File(Vec<u8>);

fn preview(upload: &Upload, sheet: Option<&str>, brain: &Brain) -> Result<Option<Preview>, Fault> {
    let Some(table) = upload.table() else { return Ok(None) };
    let read =
        workbench::preview(&table, sheet, brain).map_err(|problem| upload.as_sent(Fault::of_sent_file(&problem)));
    let workbench::Preview { columns, likeliest_task, rows, first_rows, sheets, sheet } = read?;
    Ok(Some(Preview { columns, task: likeliest_task, rows, first_rows, sheet, sheets }))
}

/// Takes one file, and reads it to see that it can. An upload that no run has used is deleted after a week.
#[utoipa::path(post, path = "/swarm/uploads", params(Sending), request_body(content = File, content_type = "application/octet-stream"), responses(
    (status = 201, description = "It is stored", body = Sent),
    (status = "default", description = "400 if it cannot be read, 413 past `FileSize`", body = Error),
))]
pub(super) async fn upload_file(
    State(manager): Shared,
    Query(sending): Query<Sending>,
    request: Request,
) -> Result<(StatusCode, Json<Sent>), Fault> {
    let brain = manager.catalog.find(&sending.brain)?.brain;
    let joined = sending.upload.as_deref().map(|id| manager.uploads.staged(id)).transpose()?;
    let shown_name = excerpt(&sending.name, 200).replace(char::is_control, " ");
    let bytes = body::read(request, brain.largest_file()).await?.ok_or_else(|| {
        let message = format!("{shown_name} is larger than `Limits.FileSize`, which is {} bytes", brain.largest_file());
        Fault::new(StatusCode::PAYLOAD_TOO_LARGE, message, "split it, or serve with `--limit filesize=SIZE`")
    })?;
    let uploads = manager.uploads.clone();
    let store = move || {
        if !sending.table {
            brain.attachment_of(&shown_name, bytes.clone()).map_err(|problem| Fault::of_sent_file(&problem))?;
        }
        let upload = joined.map_or_else(|| uploads.stage(), Ok)?;
        let path = upload.add(&sending.name, sending.table, &bytes)?;
        preview(&upload, None, &brain).inspect_err(|_| upload.delete())?;
        Ok(Sent { upload: upload.id, name: name_of(&path) })
    };
    Ok((StatusCode::CREATED, Json(manager.with_files(store).await?)))
}

/// The files of an upload that no run has used up, and the start of its table.
#[utoipa::path(get, path = "/swarm/uploads/{upload}", params(("upload" = String, Path), Looking), responses(
    (status = 200, description = "As it is now", body = Uploaded),
    (status = "default", description = "Refused or failed", body = Error),
))]
pub(super) async fn show_upload(
    State(manager): Shared,
    Path(id): Path<String>,
    Query(looking): Query<Looking>,
) -> Answer<Uploaded> {
    let upload = manager.uploads.staged(&id)?;
    let brain = manager.catalog.find(&looking.brain)?.brain;
    let look = move || {
        let files = upload.table().into_iter().chain(upload.files()).map(|path| name_of(&path)).collect();
        Ok(Json(Uploaded { table: preview(&upload, looking.sheet.as_deref(), &brain)?, upload: id, files }))
    };
    manager.with_files(look).await
}

/// Deletes an upload that no run has used up, or one of its files.
#[utoipa::path(delete, path = "/swarm/uploads/{upload}", params(("upload" = String, Path), Removing), responses(
    (status = 204, description = "It is gone"),
    (status = "default", description = "Refused or failed", body = Error),
))]
pub(super) async fn delete_upload(
    State(manager): Shared,
    Path(id): Path<String>,
    Query(removing): Query<Removing>,
) -> Result<StatusCode, Fault> {
    let upload = manager.uploads.staged(&id)?;
    let delete = move || {
        let Some(name) = removing.name else { return std::fs::remove_dir_all(&upload.folder).map_err(unstored) };
        let file = upload.table().into_iter().chain(upload.files()).find(|path| name_of(path) == name);
        let file = file.ok_or_else(|| Fault::not_found("the upload has no such file", "give one of its names"))?;
        std::fs::remove_file(file).map_err(unstored)
    };
    manager.with_files(delete).await.map(|()| StatusCode::NO_CONTENT)
}
