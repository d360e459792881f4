//! A batch's rows and a tuned brain, as files.

use std::io::{self, Cursor};
use std::path::Path as FilePath;

use axum::extract::{Path, Query, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use swarm_brain::{RunSpec, workbench};
use utoipa::IntoParams;
use walkdir::{DirEntry, WalkDir};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::shapes::Error;
use super::uploads::File;
use crate::fault::Fault;
use crate::http::shared::Shared;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Saving {
    #[param(pattern = "^(xlsx|csv|jsonl)$", default = "xlsx")]
    format: Option<String>,
}

fn as_download(name: &str, bytes: Vec<u8>) -> Response {
    let headers = [
        (CONTENT_TYPE, "application/octet-stream".into()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
    ];
    (headers, bytes).into_response()
}

fn unwritten(error: io::Error) -> Fault {
    Fault::internal(format!("the file cannot be made: {error}"), "check the server's disk")
}

/// All the rows of a batch, as `swarm batch --output` writes them, with every ruling so far.
#[utoipa::path(get, path = "/swarm/runs/{run}/output", params(("run" = String, Path), Saving), responses(
    (status = 200, description = "The file", body = File, content_type = "application/octet-stream"),
    (status = "default", description = "409 if it is no batch, or has rulings that it has not acted on", body = Error),
))]
pub(super) async fn download_rows(
    State(manager): Shared,
    Path(id): Path<String>,
    Query(saving): Query<Saving>,
) -> Result<Response, Fault> {
    let format = saving.format.unwrap_or_else(|| "xlsx".into());
    if !["xlsx", "csv", "jsonl"].contains(&&*format) {
        return Err(Fault::bad("there is no such format", "give xlsx, csv or jsonl"));
    }
    let run = manager.find(&id).await?;
    manager.settle(&run).await?;
    let setup = manager.spec_and_brain(&run).await?.filter(|(spec, _)| spec.batch.is_some());
    let own = manager.clone();
    let write = move || {
        // Its table only adds the rows that have not been started, and may be gone.
        let prepared = setup.and_then(|(spec, served)| own.catalog.prepare(&served, spec).ok());
        let name = format!("{id}.{format}");
        let scratch = own.uploads.stage()?;
        let file = scratch.folder.join(&name);
        let written = workbench::export(&own.reader.history, &run, prepared.as_ref(), &file).map_err(Fault::from);
        let bytes = written.and_then(|()| std::fs::read(&file).map_err(unwritten));
        scratch.delete();
        Ok(as_download(&name, bytes?))
    };
    manager.with_files(write).await
}

/// The brain that a tuning has written, as a zip archive. It has no `models.yaml`, which may hold keys.
#[utoipa::path(get, path = "/swarm/runs/{run}/brain", params(("run" = String, Path)), responses(
    (status = 200, description = "The file", body = File, content_type = "application/octet-stream"),
    (status = "default", description = "404 until the tuning has ended", body = Error),
))]
pub(super) async fn download_brain(State(manager): Shared, Path(id): Path<String>) -> Result<Response, Fault> {
    let run = manager.find(&id).await?;
    let history = manager.reader.history.clone();
    let write = move || {
        let spec = RunSpec::of(&history, &run).ok().filter(|_| run.status == "done");
        let folder = spec.and_then(|spec| Some(spec.folder.join(spec.tuning?.output))).filter(|folder| folder.is_dir());
        let folder = folder.ok_or_else(|| Fault::not_found("this run has no tuned brain", "let a tuning end first"))?;
        Ok(as_download(&format!("brain-{id}.zip"), zipped(&folder).map_err(unwritten)?))
    };
    manager.with_files(write).await
}

fn zipped(folder: &FilePath) -> io::Result<Vec<u8>> {
    let is_shared = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        entry.depth() == 0 || !name.starts_with('.') && !["models.yaml", "models.yml"].contains(&&*name)
    };
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_shared) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let name = FilePath::new("tuned").join(entry.path().strip_prefix(folder).unwrap_or(entry.path()));
            archive.start_file_from_path(name, SimpleFileOptions::default())?;
            io::copy(&mut std::fs::File::open(entry.path())?, &mut archive)?;
        }
    }
    Ok(archive.finish()?.into_inner())
}
