//! `swarm batch`.

use swarm_brain::{BatchSpec, PreparedRun, Run, RunSpec, Table, UpdateSpec, Work, WorkersSpec};

use super::update;
use crate::args::{BatchArgs, Store};
use crate::driver::Driver;
use crate::print::{aside, counted, tame};
use crate::refusal::{Exit, exit_code};
use crate::setup;

pub fn batch(mut spec: RunSpec, store: Store, args: BatchArgs) -> Exit {
    let names_its_column = args.task.is_some();
    let names_its_sheet = args.sheet.is_some();
    let batch = spec.batch.insert(BatchSpec::default());
    batch.file = args.file;
    batch.sheet = args.sheet;
    batch.task = args.task;
    batch.output = args.output;
    batch.rows = args.rows;
    batch.seed = args.seed.unwrap_or_default();
    if args.update || args.watch {
        let update = batch.update.insert(UpdateSpec::default());
        update.key = args.key;
        update.redo = args.redo;
        return if args.watch { update::watch(spec) } else { update::once(spec) };
    }
    if let Some(address) = args.temporal {
        spec.workers.insert(WorkersSpec::default()).address = address;
    }
    let prepared = setup::prepare(spec, store)?;
    let Work::Batch(table) = prepared.work() else { unreachable!("the spec is that of a batch") };
    if !names_its_sheet && let Some((read, others)) = table.sheet_among_others() {
        aside(format_args!("Only the sheet `{}` is read. `--sheet` chooses another: {}.", tame(read), tame(&others)));
    }
    if !names_its_column && !table.is_folder() && !table.task_column().eq_ignore_ascii_case("task") {
        let rows = counted(table.len(), "row");
        aside(format_args!("The tasks are the {rows} below the header `{}`.", tame(table.task_column())));
    }
    setup::warn_of_limit_for_each_row(prepared.spec());
    perform(&prepared, setup::start(&prepared, store, "")?, table)
}

pub fn perform(prepared: &PreparedRun, run: Run, table: &Table) -> Exit {
    let output = prepared.output(&run, Some(Box::new(std::io::stdout())))?;
    Ok(exit_code(Driver::new()?.batch(prepared, run, table, output)?.status))
}
