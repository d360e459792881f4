//! Writes a batch's rows to a file, from what the history has of them.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Map;

use crate::batch::shown_rows;
use crate::output::{Columns, Ids, check_output};
use crate::table::RowInput;
use crate::{History, Output, PastRun, PreparedRun, Problem, ProblemKind, Status, Table, Thought, Work};

/// The file's ending tells its format. `prepared` adds the rows that have not been started. It blocks.
pub fn export(history: &History, run: &PastRun, prepared: Option<&PreparedRun>, path: &Path) -> Result<(), Problem> {
    let refusal = |message: &str, hint: &str| Problem::of_kind(ProblemKind::MustStartAnew, message, hint);
    let ledger = history.ledger_of(&run.id)?;
    let ledger = ledger.ok_or_else(|| refusal("the history has no rows of this run", "open the file that it wrote"))?;
    let (columns, kept) = shown_rows(&ledger, &run.id)?;
    let mut rows: BTreeMap<u32, (RowInput, Thought)> = kept.into_iter().collect();
    let facts = history.facts(run)?;
    match prepared.map(PreparedRun::work) {
        Some(Work::Batch(table)) => table.read(|row| {
            let not_started = Thought { run: run.id.clone(), status: Status::Interrupted, ..Thought::default() };
            rows.entry(row.number).or_insert((RowInput { cells: row.cells, ..RowInput::default() }, not_started));
            true
        })?,
        _ if facts.rows.is_some_and(|all| rows.len() < all as usize) => {
            return Err(refusal("the batch has not come to all of its rows", "let it end first"));
        }
        _ => {}
    }
    check_output(path, "".as_ref(), rows.len())?;

    let mut inputs = Vec::new();
    let mut records = Vec::new();
    for (number, (mut input, record)) in rows {
        if let Some(name) = facts.upload.as_ref().and_then(|upload| name_in_upload(history, upload, &input)) {
            input.cells[0] = name;
        }
        inputs.push((number, input));
        records.push(record);
    }
    let task = prepared.and_then(|prepared| prepared.spec().batch.as_ref()?.task.clone());
    let task = task.or_else(|| Table::task_among(&columns)).unwrap_or_default();
    let table = Table::of_kept_rows(&columns, &task, inputs)?;
    let has_confidence = prepared.is_some_and(|prepared| prepared.brain().has_confidence())
        || records.iter().any(|record| record.certainty().is_some());
    let columns = Columns { has_confidence, ids: Ids::WhereRowsWait(run.id.clone()), ..Columns::default() };

    let unwritten = |error| Problem::new(format!("the file cannot be written: {error}"), "make room for it");
    let mut output = Output::to_file(path, &table, columns).map_err(unwritten)?;
    let mut records = records.iter();
    let mut written = Ok(());
    table.read(|row| {
        written = records.next().map_or(Ok(()), |record| output.write(&row, record, &Map::new()));
        written.is_ok()
    })?;
    written.and_then(|()| output.finish()).map(drop).map_err(unwritten)
}

/// The person who sent a file knows it by its name alone.
fn name_in_upload(history: &History, upload: &str, input: &RowInput) -> Option<String> {
    let path = Path::new(input.cells.first()?);
    let name = path.file_name().filter(|_| path.starts_with(history.folder_of_upload(upload)))?;
    Some(name.to_string_lossy().into())
}
