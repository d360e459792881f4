//! `swarm batch`.

use std::path::PathBuf;

use swarm_brain::{BatchSpec, PreparedRun, Run, RunSpec, Table, Work, WorkersSpec};

use crate::args::Store;
use crate::driver::Driver;
use crate::output::Output;
use crate::print::{aside, counted, tame};
use crate::refusal::{Exit, Refusal};
use crate::setup;

pub fn batch(
    mut spec: RunSpec,
    store: Store,
    file: PathBuf,
    task: Option<String>,
    output: Option<PathBuf>,
    temporal: Option<String>,
) -> Exit {
    let names_its_column = task.is_some();
    let batch = spec.batch.insert(BatchSpec::default());
    batch.file = file;
    batch.task = task;
    batch.output = output;
    if let Some(address) = temporal {
        spec.workers.insert(WorkersSpec::default()).address = address;
    }
    let prepared = setup::prepare(spec, store)?;
    let Work::Batch(table) = prepared.work() else { unreachable!("the spec is that of a batch") };
    check_output(prepared.spec())?;
    if !names_its_column && !table.is_folder() && !table.task_column().eq_ignore_ascii_case("task") {
        let rows = counted(table.len(), "row");
        aside(format_args!("The tasks are the {rows} below the header `{}`.", tame(table.task_column())));
    }
    setup::warn_of_limit_for_each_row(prepared.spec());
    perform(&prepared, setup::start(&prepared, store, "")?, table, false)
}

pub fn check_output(spec: &RunSpec) -> Result<(), Refusal> {
    let Some(BatchSpec { file, output: Some(output), .. }) = &spec.batch else { return Ok(()) };
    Output::check(output, file)
}

pub fn perform(prepared: &PreparedRun, run: Run, table: &Table, is_resumed: bool) -> Exit {
    let path = prepared.spec().batch.as_ref().and_then(|batch| batch.output.as_deref());
    Driver::new()?.batch(prepared, run, table, Output::open(path, table, &[], is_resumed)?)
}
