//! Writes the rows of a batch.

mod cell;
mod delimited;
mod file;
mod sheet;
mod workbook;

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Map, Value};
use swarm_brain::{Table, TableRow, Thought};

pub use self::file::{check_path, replace};
use self::file::{extension, folder};
pub use self::sheet::Columns;
use self::sheet::{Format, Sheet};
use crate::print::json_line;
use crate::refusal::Refusal;

pub enum Output {
    Lines {
        out: BufWriter<Box<dyn Write>>,
        on_terminal: bool,
    },
    /// JSON Lines for a file that has some already. It keeps those until the new ones are whole.
    Rewritten {
        path: PathBuf,
        spool: BufWriter<File>,
    },
    Sheet(Sheet),
}

#[derive(Serialize)]
struct Record<'a> {
    row: u32,
    #[serde(flatten)]
    thought: &'a Thought,
    #[serde(flatten)]
    added: &'a Map<String, Value>,
}

impl Output {
    /// `rows` is how many it must hold at least.
    pub fn check(path: &Path, input: &Path, rows: usize) -> Result<(), Refusal> {
        if extension(path) == "xlsx" && rows > workbook::MOST_ROWS {
            let message = format!("a workbook holds {} rows, and there are {rows}", workbook::MOST_ROWS);
            return Err(Refusal::usage(message, "give `--output` a .csv file"));
        }
        check_path(path, input, "--output", &["csv", "tsv", "xlsx", "jsonl", "ndjson"])
    }

    pub fn open(path: Option<&Path>, table: &Table, columns: Columns, is_resumed: bool) -> io::Result<Self> {
        let lines = |out: Box<dyn Write>, on_terminal| Ok(Self::Lines { out: BufWriter::new(out), on_terminal });
        let Some(path) = path else { return lines(Box::new(io::stdout()), io::stdout().is_terminal()) };
        let spool = BufWriter::new(tempfile::tempfile_in(folder(path))?);
        let format = match extension(path).as_str() {
            "csv" => Format::Delimited(b','),
            "tsv" => Format::Delimited(b'\t'),
            "xlsx" => Format::Workbook,
            _ if is_resumed && path.is_file() => return Ok(Self::Rewritten { path: path.into(), spool }),
            _ => return lines(Box::new(File::create(path)?), false),
        };
        Ok(Self::Sheet(Sheet::new(path, format, table, columns, spool)))
    }

    pub fn is_on_terminal(&self) -> bool {
        matches!(self, Self::Lines { on_terminal: true, .. })
    }

    pub fn write(&mut self, row: &TableRow, thought: &Thought, added: &Map<String, Value>) -> io::Result<()> {
        match self {
            Self::Lines { out, .. } => {
                json_line(out, &Record { row: row.number, thought, added }).and_then(|()| out.flush())
            }
            Self::Rewritten { spool, .. } => json_line(spool, &Record { row: row.number, thought, added }),
            Self::Sheet(sheet) => sheet.write(row, thought, added),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Lines { mut out, .. } => out.flush(),
            Self::Rewritten { path, spool } => {
                let mut spool = spool.into_inner()?;
                spool.rewind()?;
                replace(&path, |mut file| io::copy(&mut spool, &mut file).map(drop))
            }
            Self::Sheet(sheet) => sheet.finish(),
        }
    }
}
