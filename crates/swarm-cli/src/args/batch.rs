//! The flags of `swarm batch`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

const NOT_WITH_UPDATES: [&str; 3] = ["rows", "temporal", "no_history"];

#[derive(Args)]
#[command(group = ArgGroup::new("updating").multiple(true).requires("output").conflicts_with_all(NOT_WITH_UPDATES))]
pub struct BatchArgs {
    /// CSV, TSV, a workbook, JSON Lines, JSON, a text file with a task on each line, or a folder of files
    pub file: PathBuf,
    /// The workbook's sheet [default: the first that is visible and has rows]
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    /// The column that holds the tasks, or a template such as "%%title%%: %%body%%" [default: task, or the only one]
    #[arg(long, value_name = "COLUMN")]
    pub task: Option<String>,
    /// Write to this .csv, .tsv, .xlsx or .jsonl file [default: JSON Lines on standard output]
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Run a sample of this many rows, and estimate the time, tokens and cost of all
    #[arg(long, value_name = "N", conflicts_with = "temporal")]
    pub rows: Option<usize>,
    /// Another number gives another sample [default: 0]
    #[arg(long, value_name = "N", requires = "rows")]
    pub seed: Option<u64>,
    /// Run only the rows that are new or changed since the last batch into the output, and keep one table
    #[arg(long, group = "updating")]
    pub update: bool,
    /// Update the output now, and again whenever the input changes
    #[arg(long, group = "updating")]
    pub watch: bool,
    /// The column of ids by which an update knows a row [default: all its cells]
    #[arg(long, value_name = "COLUMN", requires = "updating")]
    pub key: Option<String>,
    /// Have an update also run the rows that were finished before the brain was edited
    #[arg(long, requires = "updating")]
    pub redo: bool,
    /// Hand the rows to the workers behind this Temporal server; they go on if this command ends
    #[arg(long, value_name = "ADDR", conflicts_with_all = ["cache", "no_history", "model", "read", "write", "net"])]
    pub temporal: Option<String>,
}
