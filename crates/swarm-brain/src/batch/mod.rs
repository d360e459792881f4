//! One run for each row of a table, under one id, one budget and one journal.

pub(crate) mod rows;

use std::io;
use std::sync::Arc;

use crate::engine::inputs::{Intake, take_in};
use crate::engine::run::{Start, think_row};
use crate::engine::state::{Break, Session, Stepped};
use crate::paths::real;
use crate::text::{Text, same_name};
use crate::threads::off_thread;
use crate::{Attachment, Brain, Problem, ProblemKind, Run, Table, TableRow, Thought};

impl Run {
    /// Passes each row's task through the brain, and gives `sink` the rows in their order. A column that is named
    /// like one of the brain's `Vars` overrides it, where its cell is not empty.
    ///
    /// The record that is returned has the status and usage of the whole batch, and no results.
    pub async fn batch(self, table: &Table, mut sink: impl FnMut(&TableRow, &Thought) -> io::Result<()>) -> Thought {
        let session = Session::begin(self.options, true).await;
        let shared = Arc::new(table.clone());
        let start = |number, row: TableRow| {
            let session = session.clone();
            let table = shared.clone();
            async move {
                let thought = match input_of(&session, &table, &row).await {
                    Ok((intake, columns)) => {
                        think_row(Start { columns, turn: number as usize, ..Start::of(&session, number, intake) }).await
                    }
                    Err(why) => session.broken_off(why),
                };
                (row, thought)
            }
        };
        let one_job = |row| vec![row];
        let not_started = |_, row| row;
        let record = |row, thought: &Thought| sink(&row, thought);
        let thought = rows::run(&session, (table, table.len()), one_job, start, not_started, record).await;
        session.end(thought).await
    }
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
    let attachment = off_thread(move || {
        if guard.is_private(&real(path.as_ref())) {
            let message = format!("{path} belongs to the brain or its state, and is no task");
            return Err(Problem::new(message, "move it out of the folder"));
        }
        Attachment::at(path.as_ref(), guard.largest).map_err(|problem| problem.about(&path))
    });
    let attachment = attachment.await?;
    if table.has_changed(row, &attachment.hash) {
        let message = format!("{} has changed since the batch began", attachment.name);
        return Err(Problem::of_kind(ProblemKind::MustStartAnew, message, "start a new batch").into());
    }
    let intake = take_in(session, row.number, "", &[attachment]).await?;
    if intake.pictures.is_empty() {
        task_of(row, &intake.task)?;
    }
    Ok(intake)
}
