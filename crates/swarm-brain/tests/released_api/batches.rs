//! Tables, and batches of their rows.

use std::fmt::Debug;
use std::io;
use std::path::Path;

use swarm_brain::{Problem, Run, Table, TableRow, Thought};

implements!(Table: Debug, Clone);
implements!(TableRow: Debug, Clone);

fn table_open(path: impl AsRef<Path>, task_column: Option<&str>) -> Result<Table, Problem> {
    Table::open(path, task_column)
}

fn methods_of_table() {
    let _: fn(&Table) -> &[String] = Table::columns;
    let _: fn(&Table) -> &str = Table::task_column;
    let _: fn(&Table) -> usize = Table::len;
    let _: fn(&Table) -> bool = Table::is_folder;
}

fn fields_of_table_row(row: TableRow) {
    let _: u32 = row.number;
    let _: Vec<String> = row.cells;
}

/// The sink may borrow, and need not be `Send`.
fn run_batch(
    run: Run,
    table: &Table,
    sink: impl FnMut(&TableRow, &Thought) -> io::Result<()>,
) -> impl Future<Output = Thought> {
    Run::batch(run, table, sink)
}

fn run_batch_on_any_thread(
    run: Run,
    table: &Table,
    sink: impl FnMut(&TableRow, &Thought) -> io::Result<()> + Send,
) -> impl Future<Output = Thought> + Send {
    Run::batch(run, table, sink)
}
