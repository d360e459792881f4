//! What the brain is given of a row.

use std::path::Path;
use std::sync::Arc;

use crate::engine::inputs::{Intake, take_in};
use crate::engine::state::{Break, Session, Stepped};
use crate::paths::real;
use crate::stable::mix;
use crate::table::RowInput;
use crate::text::{Text, same_name};
use crate::threads::off_thread;
use crate::{Attachment, Brain, Problem, ProblemKind, Table, TableRow};

/// A row as the history keeps it. Its hash is stored, so what goes into that must never change.
pub(super) fn input_to_keep(table: &Table, row: &TableRow, brain: &Brain) -> RowInput {
    let file = table.file_of(row).cloned();
    let work = match &file {
        Some(file) => mix(&file.hash),
        None => {
            let mut vars: Vec<_> = vars_in(row, table, brain).map(|(_, var)| var).collect();
            vars.sort();
            mix(&(table.task_of(row).trim(), vars))
        }
    };
    RowInput { cells: row.cells.clone(), work, file }
}

/// What a row starts from, and the `Vars` that it fills.
pub(crate) async fn input_of(
    session: &Arc<Session>,
    table: &Table,
    row: &TableRow,
) -> Stepped<(Intake, Vec<(String, Text)>)> {
    let vars: Vec<_> = vars_in(row, table, session.brain()).map(|(_, var)| var).collect();
    refuse_fixed_vars(row, &vars, session.brain())?;
    let intake = match table.is_folder() {
        true => Box::pin(take_in_file(session, table, row)).await?,
        false => {
            Intake { task: task_of(row, &table.task_of(row))?, chat: session.options.chat.clone(), ..Intake::default() }
        }
    };
    Ok((intake, vars))
}

/// The brain's `Vars` that a row fills, each after the index of its column.
pub(crate) fn vars_in<'a>(
    row: &'a TableRow,
    table: &'a Table,
    brain: &'a Brain,
) -> impl Iterator<Item = (usize, (String, Text))> + 'a {
    brain.0.vars.keys().filter_map(|name| {
        let column = table.columns().iter().position(|column| same_name(column, name))?;
        let cell = Some(row.cells[column].trim()).filter(|cell| !cell.is_empty())?;
        Some((column, (name.clone(), cell.into())))
    })
}

/// A row must not seem to have had its own number or model, when it had the brain's.
pub(crate) fn refuse_fixed_vars(row: &TableRow, vars: &[(String, Text)], brain: &Brain) -> Result<(), Problem> {
    let is_refused =
        |(name, value): &&(String, Text)| brain.0.fixed_vars.contains(name) && brain.0.vars[name] != *value;
    let Some((name, _)) = vars.iter().find(is_refused) else { return Ok(()) };
    Err(Problem::of_kind(
        ProblemKind::MustStartAnew,
        format!("row {} sets `{name}`, which fills a number or a model's name for all rows alike", row.number),
        format!("rename or empty that column, set it with `--var {name}=VALUE`, and start anew"),
    ))
}

pub(crate) fn task_of(row: &TableRow, text: &str) -> Result<Text, Problem> {
    match text.trim() {
        "" => Err(Problem::of_kind(
            ProblemKind::MustStartAnew,
            format!("row {} has no task", row.number),
            "fill it in, and start anew",
        )),
        task => Ok(task.into()),
    }
}

/// The text or the picture that a folder's row stands for.
async fn take_in_file(session: &Arc<Session>, table: &Table, row: &TableRow) -> Stepped<Intake> {
    let _turn = session.halt.run_until_cancelled(session.open_files.acquire()).await.ok_or(Break::Suspend)?;
    let guard = session.guard(session.brain());
    let path = row.cells[0].clone();
    let uploads = session.options.journal.as_ref().map(|journal| journal.history().folder_of_upload(""));
    let attachment = off_thread(move || {
        let real_path = real(path.as_ref());
        let is_uploaded = uploads.is_some_and(|uploads| real_path.starts_with(real(&uploads)));
        if guard.is_private(&real_path) && !is_uploaded {
            let message = format!("{path} belongs to the brain or its state, and is no task");
            return Err(Problem::new(message, "move it out of the folder"));
        }
        Attachment::at(path.as_ref(), guard.largest).map_err(|problem| problem.about(&path))
    });
    let listed = table.file_of(row).and_then(|file| Some((file.hash.as_ref()?, file.is_picture)));
    let attachment = match (attachment.await, listed) {
        (Ok(attachment), Some((hash, _))) if attachment.hash == *hash => attachment,
        // The journal has what was made of the file, if the row has run before.
        (read, Some((hash, is_picture))) if table.is_kept() && (read.is_ok() || !Path::new(&row.cells[0]).exists()) => {
            Attachment::known_by_hash(&row.cells[0], hash, is_picture)
        }
        (Err(problem), _) => return Err(problem.into()),
        (Ok(attachment), _) => {
            let message = format!("{} has changed since the batch began", attachment.name);
            return Err(Problem::of_kind(ProblemKind::MustStartAnew, message, "start a new batch").into());
        }
    };
    let intake = take_in(session, row.number, "", &[attachment]).await?;
    if intake.pictures.is_empty() {
        task_of(row, &intake.task)?;
    }
    Ok(intake)
}
