//! `swarm batch`.

use swarm_brain::{BatchSpec, PreparedRun, Run, RunSpec, Table, Work, WorkersSpec};

use crate::args::{BatchArgs, Store};
use crate::driver::Driver;
use crate::output::{Columns, Output};
use crate::print::{aside, counted, tame};
use crate::refusal::{Exit, Refusal};
use crate::setup;

pub fn batch(mut spec: RunSpec, store: Store, args: BatchArgs) -> Exit {
    let names_its_column = args.task.is_some();
    let batch = spec.batch.insert(BatchSpec::default());
    batch.file = args.file;
    batch.sheet = args.sheet;
    batch.task = args.task;
    batch.output = args.output;
    if let Some(address) = args.temporal {
        spec.workers.insert(WorkersSpec::default()).address = address;
    }
    let prepared = setup::prepare(spec, store)?;
    let Work::Batch(table) = prepared.work() else { unreachable!("the spec is that of a batch") };
    check_output(&prepared)?;
    if !names_its_column && !table.is_folder() && !table.task_column().eq_ignore_ascii_case("task") {
        let rows = counted(table.len(), "row");
        aside(format_args!("The tasks are the {rows} below the header `{}`.", tame(table.task_column())));
    }
    setup::warn_of_limit_for_each_row(prepared.spec());
    perform(&prepared, setup::start(&prepared, store, "")?, table, false)
}

pub fn check_output(prepared: &PreparedRun) -> Result<(), Refusal> {
    match (&prepared.spec().batch, prepared.work()) {
        (Some(BatchSpec { file, output: Some(output), .. }), Work::Batch(table)) => {
            Output::check(output, file, table.len())
        }
        _ => Ok(()),
    }
}

pub fn perform(prepared: &PreparedRun, run: Run, table: &Table, is_resumed: bool) -> Exit {
    let path = prepared.spec().batch.as_ref().and_then(|batch| batch.output.as_deref());
    Driver::new()?.batch(
        prepared,
        run,
        table,
        Output::open(
            path,
            table,
            Columns { added: &[], has_score: false, has_confidence: prepared.brain().has_confidence() },
            is_resumed,
        )?,
    )
}
