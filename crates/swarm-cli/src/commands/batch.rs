//! `swarm batch`.

use std::path::PathBuf;

use swarm_brain::{Table, remote};

use crate::driver::Driver;
use crate::output::Output;
use crate::print::{aside, counted, tame};
use crate::recipe::{Batch, Recipe, Temporal};
use crate::refusal::Exit;

pub fn batch(
    mut recipe: Recipe,
    file: PathBuf,
    task: Option<String>,
    output: Option<PathBuf>,
    temporal: Option<String>,
) -> Exit {
    recipe.temporal = temporal.map(|address| Temporal { address, version: String::new() });
    let brain = recipe.load()?;
    recipe.temporal.iter_mut().for_each(|temporal| temporal.version = remote::version(&brain));
    let table = Table::open(&file, task.as_deref())?;
    output.iter().try_for_each(|output| Output::check(output, &file))?;
    if task.is_none() && !table.is_folder() && !table.task_column().eq_ignore_ascii_case("task") {
        aside(format_args!(
            "The tasks are the {} below the header `{}`.",
            counted(table.len(), "row"),
            tame(table.task_column())
        ));
    }
    recipe.warn_of_limit_for_each_row();
    let name = file.display().to_string();
    recipe.batch = Some(Batch { file, task, output: output.clone(), fingerprint: table.fingerprint().into() });
    let journal = recipe.start(&brain, &name)?;
    Driver::new()?.batch(&brain, &recipe, &table, Output::open(output.as_deref(), &table, &[], false)?, journal)
}
