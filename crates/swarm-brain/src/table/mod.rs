//! A file of tasks. It is copied and checked whole when opened, and that copy is read again row by row.

mod columns;
mod delimited;
mod folder;
mod header;
mod json;
mod meter;
mod snapshot;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::columns::{DEFAULT_COLUMN, task_index};
use self::delimited::Layout;
use self::folder::{ListedFile, hash};
use self::snapshot::{Snapshot, unreadable};
use crate::Problem;
use crate::signal_path::MOST_SIBLINGS;

/// The rows of a CSV, TSV, JSON or JSON Lines file, the lines of any other text file, or the files of a folder.
#[derive(Debug, Clone)]
pub struct Table {
    path: PathBuf,
    format: Format,
    columns: Vec<String>,
    task: usize,
    rows: usize,
    fingerprint: String,
}

#[derive(Debug, Clone)]
enum Format {
    Delimited(Arc<Snapshot>, Layout),
    Json(Arc<Snapshot>),
    /// Each file is a row, whose task is its text.
    Folder(Arc<[ListedFile]>),
}

/// One row of a [`Table`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TableRow {
    /// From 1. Titles, the header and empty rows are not counted.
    pub number: u32,
    /// One for each column.
    pub cells: Vec<String>,
}

impl Table {
    /// Opens a file, whose extension tells its format. The tasks are in the column `task_column`, or else in the
    /// one named `task`, or else in the only one. The table has the rows that the file has now, whatever
    /// becomes of the file later.
    ///
    /// # Errors
    /// If the file cannot be read as a table, has no such column, or has no rows.
    pub fn open(path: impl AsRef<Path>, task_column: Option<&str>) -> Result<Self, Problem> {
        let path = path.as_ref();
        Self::check(path, task_column).map_err(|problem| in_file(path, problem))
    }

    fn check(path: &Path, task_column: Option<&str>) -> Result<Self, Problem> {
        if !path.metadata().map_err(unreadable)?.is_file() && !path.is_dir() {
            return Err(Problem::new(
                "this is not a file",
                "save the tasks in one file, which a batch can read again when it resumes",
            ));
        }
        let snapshot = || Snapshot::of(path).map(Arc::new).map_err(unreadable);
        let mut fingerprint = blake3::Hasher::new();
        let (format, columns) = match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            _ if path.is_dir() => {
                let columns = vec!["file".into()];
                hash(&mut fingerprint, &columns);
                (Format::Folder(folder::list(path, &mut fingerprint)?.into()), columns)
            }
            "csv" | "tsv" | "tab" => {
                let file = snapshot()?;
                let (layout, columns) = header::find(&file, task_column)?;
                (Format::Delimited(file, layout), columns)
            }
            "json" | "jsonl" | "ndjson" => {
                let file = snapshot()?;
                let columns = json::columns(&file)?;
                (Format::Json(file), columns)
            }
            "xlsx" | "xls" | "ods" | "numbers" | "parquet" | "pdf" | "docx" => {
                return Err(Problem::new("a batch cannot read this format", "save it as CSV (UTF-8)"));
            }
            _ => (Format::Delimited(snapshot()?, Layout::LINES), vec![DEFAULT_COLUMN.into()]),
        };
        let mut table = Self { path: path.into(), format, task: 0, columns, rows: 0, fingerprint: String::new() };
        if !table.columns.is_empty() {
            table.task = task_index(&table.columns, task_column)?;
            table.rows = table.count_rows(&mut fingerprint)?;
            table.fingerprint = fingerprint.finalize().to_hex()[..32].into();
        }
        if table.rows == 0 && table.is_folder() {
            Err(Problem::new("the folder has no files", "put a file for each task in it"))
        } else if table.rows == 0 {
            Err(Problem::new("there are no rows", "put a task on each line, below the header if it has one"))
        } else {
            Ok(table)
        }
    }

    /// The columns' names, as the file has them.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The name of the column that holds the tasks.
    pub fn task_column(&self) -> &str {
        &self.columns[self.task]
    }

    /// How many rows it has: at least one.
    #[expect(clippy::len_without_is_empty, reason = "a table is never empty")]
    pub fn len(&self) -> usize {
        self.rows
    }

    /// A hash of its columns and cells. Saving the same table in another way does not change it.
    pub(crate) fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Whether its rows are the files of a folder. Their one column is the path, and their task the file's text.
    pub fn is_folder(&self) -> bool {
        matches!(self.format, Format::Folder(_))
    }

    /// Whether a folder's row is a file that is no longer as it was when the table was opened. It blocks.
    pub(crate) fn has_changed(&self, row: &TableRow) -> bool {
        matches!(&self.format, Format::Folder(files) if files[row.number as usize - 1].has_changed())
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Spreadsheets part fields with semicolons where a comma is the decimal mark.
    pub(crate) fn may_have_decimal_commas(&self) -> bool {
        matches!(&self.format, Format::Delimited(_, layout) if layout.separator == b';')
    }

    pub(crate) fn column(&self, name: &str) -> Result<usize, Problem> {
        task_index(&self.columns, Some(name)).map_err(|problem| in_file(&self.path, problem))
    }

    pub(crate) fn task_index(&self) -> usize {
        self.task
    }

    /// Gives `visit` each row, until that returns false.
    pub(crate) fn read(&self, visit: impl FnMut(TableRow) -> bool) -> Result<(), Problem> {
        self.scan(visit).map(drop).map_err(|problem| in_file(&self.path, problem))
    }

    /// Adds the cells to the fingerprint too. A folder's are in it already.
    fn count_rows(&self, fingerprint: &mut blake3::Hasher) -> Result<usize, Problem> {
        if self.is_folder() {
            return self.scan(|_| true);
        }
        hash(fingerprint, &self.columns);
        self.scan(|row| {
            hash(fingerprint, &row.cells);
            true
        })
    }

    fn scan(&self, mut visit: impl FnMut(TableRow) -> bool) -> Result<usize, Problem> {
        let mut rows = 0;
        let mut each = |cells: Vec<String>| {
            if cells.iter().all(|cell| cell.trim().is_empty()) {
                return true;
            }
            rows += 1;
            rows <= MOST_SIBLINGS && visit(TableRow { number: rows as u32, cells })
        };
        match &self.format {
            Format::Delimited(file, layout) => layout.rows(file, self.columns.len(), &mut each)?,
            Format::Json(file) => json::rows(file, &self.columns, &mut each)?,
            Format::Folder(files) => _ = files.iter().all(|file| each(vec![file.path.clone()])),
        }
        if rows > MOST_SIBLINGS {
            return Err(Problem::new(format!("a batch may have at most {MOST_SIBLINGS} rows"), "split the file"));
        }
        Ok(rows)
    }
}

fn in_file(path: &Path, problem: Problem) -> Problem {
    problem.about(path.display())
}
