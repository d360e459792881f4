//! The rows of a batch or an evaluation.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, Query, State};
use serde::{Deserialize, Serialize};
use swarm_brain::Thought;
use swarm_brain::workbench::{self, ListedRow, RowPage, RowQuery, RowSorting};
use utoipa::{IntoParams, ToSchema};

use super::run_in_full::Source;
use super::shapes::{Answer, Error, count_up_to};
use crate::fault::Fault;
use crate::http::shared::Shared;
use crate::markdown;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Filtering {
    /// Each must stand in the first 500 characters of a row's task, result, note or other cells, in any case.
    words: Option<String>,
    /// One of those that `states` counts.
    state: Option<String>,
    /// A whole result.
    label: Option<String>,
    /// Only the rows with a lower confidence, or none.
    below: Option<f64>,
    #[param(value_type = Option<String>, pattern = "^(row|state|confidence|task|result)$")]
    sort: Option<RowSorting>,
    #[serde(default)]
    descending: bool,
    #[param(value_type = Option<u64>, maximum = 4_294_967_295u32)]
    offset: Option<u32>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<u16>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Rows {
    rows: Vec<Row>,
    /// How many fit the filter.
    matching: usize,
    /// Of all rows that have ended, how many are `done`, `unsure`, `waiting`, `ruled`, `reviewed`, `rejected`,
    /// `skipped`, `failed` or `stopped`, and in an evaluation `right` or `wrong`.
    states: BTreeMap<String, u32>,
    /// How many have each result, if those are labels.
    labels: BTreeMap<String, u32>,
}

/// Its texts are cut short.
#[derive(Serialize, ToSchema)]
struct Row {
    row: u32,
    state: String,
    confidence: Option<f64>,
    task: String,
    /// What is proposed, if it waits.
    result: String,
    /// Its error, or what an evaluation expected.
    note: String,
    /// Its other cells, or an evaluation's contender.
    cells: String,
}

impl From<RowPage> for Rows {
    fn from(RowPage { rows, matching, states, labels }: RowPage) -> Self {
        let shown = |ListedRow { row, state, confidence, task, result, note, cells }| Row {
            row,
            state,
            confidence,
            task,
            result,
            note,
            cells,
        };
        Self { rows: rows.into_iter().map(shown).collect(), matching, states, labels }
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct RowInFull {
    /// Each column's name with its cell. Only a batch has any.
    cells: Vec<Vec<String>>,
    /// As a line of `swarm batch`'s JSON.
    #[schema(value_type = Option<Object>)]
    record: Option<Thought>,
    /// For each of the record's results, as in a run's `answers`.
    html: Vec<Option<String>>,
    /// The first 100 passages that its research found.
    sources: Vec<Source>,
    /// As `data:` URLs.
    pictures: Vec<String>,
}

/// The rows of a batch or an evaluation that have ended.
#[utoipa::path(get, path = "/swarm/runs/{run}/rows", params(("run" = String, Path), Filtering), responses(
    (status = 200, description = "One page of those that fit", body = Rows),
    (status = "default", description = "Refused or failed", body = Error),
))]
pub(super) async fn list_rows(
    State(manager): Shared,
    Path(id): Path<String>,
    Query(asked): Query<Filtering>,
) -> Answer<Rows> {
    let query = RowQuery {
        words: asked.words.unwrap_or_default(),
        state: asked.state,
        label: asked.label,
        below: asked.below,
        sorting: asked.sort.unwrap_or_default(),
        is_descending: asked.descending,
        offset: asked.offset.unwrap_or_default() as usize,
        most: count_up_to(1000, "limit", asked.limit.unwrap_or(100))?,
    };
    if manager.live_feed(&id).is_some() {
        manager.writer.history.flush().await?;
    }
    let missing = Fault::no_run(&id);
    let page = manager.reader.with(move |history| history.rows(&id, &query)).await?;
    Ok(Json(page.ok_or(missing)?.into()))
}

/// One row whole, with its pictures. A run of one task is row 1.
#[utoipa::path(get, path = "/swarm/runs/{run}/rows/{row}", params(("run" = String, Path), ("row" = u64, Path, maximum = 4_294_967_295u32)), responses(
    (status = 200, description = "What the history has of it", body = RowInFull),
    (status = "default", description = "Refused or failed", body = Error),
))]
pub(super) async fn show_row(State(manager): Shared, Path((id, number)): Path<(String, u32)>) -> Answer<RowInFull> {
    let run = manager.find(&id).await?;
    let history = manager.reader.history.clone();
    let read = move || {
        let (cells, record) = workbench::row(&history, &id, number)?.unwrap_or_default();
        let folder = history.facts(&run)?.upload.map(|upload| history.folder_of_upload(&upload));
        let as_sent =
            |cell: String| folder.as_ref().map(|folder| crate::uploads::without_folders(&cell, folder)).unwrap_or(cell);
        let as_url = |picture: workbench::RowPicture| format!("data:{};base64,{}", picture.media_type, picture.base64);
        Ok(Json(RowInFull {
            cells: cells.into_iter().map(|(column, cell)| vec![column, as_sent(cell)]).collect(),
            html: record.iter().flat_map(|record| &record.results).map(|result| markdown::html_of(result)).collect(),
            record,
            sources: Source::all_of(&history, &id, number)?,
            pictures: workbench::pictures(&history, &id, number)?.into_iter().map(as_url).collect(),
        }))
    };
    manager.with_files(read).await
}
