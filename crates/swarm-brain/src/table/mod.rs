//! A file of tasks. It is copied and checked whole when opened, and that copy is read again row by row.

mod columns;
mod delimited;
mod folder;
mod grid;
mod header;
mod json;
mod kept;
mod meter;
mod row_input;
mod sample;
mod snapshot;
mod stillness;
mod workbook;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use swarm_documents::{Encoding, Options, Workbook};

pub(crate) use self::columns::template_over;
use self::columns::{DEFAULT_COLUMN, task_index};
use self::delimited::Layout;
pub(crate) use self::folder::FileFacts;
use self::folder::{ListedFile, hash};
pub(crate) use self::grid::{Grid, LARGEST_OUTPUT};
pub(crate) use self::row_input::{ColumnKey, RowInput};
use self::snapshot::{Snapshot, unreadable};
pub use self::stillness::InputState;
pub(crate) use self::stillness::{Stamp, stamp_of};
use self::workbook::HeadedSheet;
use crate::Problem;
use crate::paths::ending_of;
use crate::signal_path::MOST_SIBLINGS;
use crate::template::{Slot, Template};
use crate::text::listing;

/// The rows of a workbook or a CSV, TSV, JSON or JSON Lines file, the lines of any other text file, or the files of a
/// folder.
#[derive(Debug, Clone)]
pub struct Table {
    path: PathBuf,
    format: Format,
    columns: Vec<String>,
    task: usize,
    /// It makes the tasks of several columns, of which `task` is the first.
    template: Option<Template>,
    rows: usize,
    /// The numbers of the rows that are in use, in order. None takes all.
    numbers: Option<Arc<[u32]>>,
    fingerprint: String,
    /// Whether those part its fields.
    has_semicolons: bool,
}

#[derive(Debug, Clone)]
enum Format {
    Delimited(Arc<Snapshot>, Layout),
    Json(Arc<Snapshot>),
    Sheet(Arc<HeadedSheet>),
    /// Each file is a row, whose task is its text.
    Folder(Arc<[ListedFile]>),
    /// One for each of the table's `numbers`.
    Kept(Arc<[RowInput]>),
}

/// What a table's file does not say of itself.
#[derive(Clone, Copy)]
pub(crate) struct Dialect<'a> {
    pub sheet: Option<&'a str>,
    pub encoding: Option<Encoding>,
    /// `Limits.FileSize`, which holds for a workbook, since that is read into memory.
    pub largest: usize,
    /// Whether it is only looked at, so that it need have no column of tasks.
    pub takes_any_column: bool,
}

impl Default for Dialect<'_> {
    fn default() -> Self {
        Self { sheet: None, encoding: None, largest: crate::text::DEFAULT_FILE_SIZE, takes_any_column: false }
    }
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
    /// becomes of the file later. In place of a column, a template such as `%%title%%: %%body%%` may name several.
    ///
    /// # Errors
    /// If the file cannot be read as a table, has no such column, or has no rows.
    pub fn open(path: impl AsRef<Path>, task_column: Option<&str>) -> Result<Self, Problem> {
        Self::open_as(path.as_ref(), task_column, Dialect::default())
    }

    pub(crate) fn open_as(path: &Path, task: Option<&str>, dialect: Dialect<'_>) -> Result<Self, Problem> {
        let table = Self::open_even_if_empty(path, task, dialect)?;
        let (message, hint) = match table.rows {
            1.. => return Ok(table),
            0 if table.is_folder() => ("the folder has no files", "put a file for each task in it"),
            0 => ("there are no rows", "put a task on each line, below the header if it has one"),
        };
        Err(in_file(path, Problem::new(message, hint)))
    }

    fn open_even_if_empty(path: &Path, task: Option<&str>, dialect: Dialect<'_>) -> Result<Self, Problem> {
        let first_placeholder = task.and_then(|task| Template::names_in(task).next());
        let mut table =
            Self::check(path, first_placeholder.or(task), dialect).map_err(|problem| in_file(path, problem))?;
        if let Some(template) = task.filter(|_| first_placeholder.is_some() && !table.columns.is_empty()) {
            if table.is_folder() {
                let message = "the tasks of a folder are its files, of which no template can be made";
                return Err(Problem::wrong_choice("task", message, "put the words in the brain's `Prompt`"));
            }
            let template = template_over(template, &table.columns);
            table.template = Some(template.map_err(|problem| problem.about("the task's template"))?);
        }
        Ok(table)
    }

    fn check(path: &Path, task_column: Option<&str>, dialect: Dialect<'_>) -> Result<Self, Problem> {
        if !path.metadata().map_err(unreadable)?.is_file() && !path.is_dir() {
            return Err(Problem::new(
                "this is not a file",
                "save the tasks in one file, which a batch can read again when it resumes",
            ));
        }
        let ending = ending_of(path);
        let is_workbook = workbook::ENDINGS.contains(&&*ending) && !path.is_dir();
        if dialect.sheet.is_some() && !is_workbook {
            return Err(Problem::wrong_choice("sheet", "it is no workbook, and so has no sheets", "name no sheet"));
        }
        let snapshot = || {
            let file = Snapshot::of(path).map_err(unreadable)?;
            match dialect.encoding {
                None => Ok(Arc::new(file)),
                encoding => Snapshot::of_text(&Encoding::decode(encoding, &file.bytes()?)?).map(Arc::new),
            }
        };
        let mut fingerprint = blake3::Hasher::new();
        let (format, columns) = match ending.as_str() {
            _ if is_workbook => {
                let sheet = open_sheet(path, task_column, dialect)?;
                let columns = sheet.columns.clone();
                (Format::Sheet(Arc::new(sheet)), columns)
            }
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
            "numbers" | "parquet" | "xlsb" => {
                return Err(Problem::new("a batch cannot read this format", "save it as xlsx or CSV"));
            }
            "pdf" | "docx" | "pptx" | "odt" | "rtf" | "epub" | "eml" | "png" | "jpg" | "jpeg" | "webp" | "gif" => {
                return Err(Problem::new("this is one document, and no table", "name a folder that holds it"));
            }
            _ => (Format::Delimited(snapshot()?, Layout::LINES), vec![DEFAULT_COLUMN.into()]),
        };
        let mut table = Self {
            path: path.into(),
            has_semicolons: matches!(&format, Format::Delimited(_, layout) if layout.separator == b';'),
            format,
            task: 0,
            template: None,
            columns,
            rows: 0,
            numbers: None,
            fingerprint: String::new(),
        };
        if !table.columns.is_empty() {
            table.task = if dialect.takes_any_column { 0 } else { task_index(&table.columns, task_column)? };
            table.rows = table.count_rows(&mut fingerprint)?;
            table.fingerprint = fingerprint.finalize().to_hex()[..32].into();
        }
        Ok(table)
    }

    /// The columns' names, as the file has them.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The name of the column that holds the tasks, or of the first that their template names.
    pub fn task_column(&self) -> &str {
        &self.columns[self.task]
    }

    /// How many rows it has. Only that of an [update](crate::Update::table) may have none.
    #[expect(clippy::len_without_is_empty, reason = "a table that was opened is never empty")]
    pub fn len(&self) -> usize {
        self.numbers.as_ref().map_or(self.rows, |numbers| numbers.len())
    }

    /// The number of the row that is read after so many others. Past the last it is higher than any.
    pub(crate) fn number_after(&self, rows_before: u32) -> u32 {
        let listed = |numbers: &Arc<[u32]>| numbers.get(rows_before as usize).copied().unwrap_or(u32::MAX);
        self.numbers.as_ref().map_or(rows_before + 1, listed)
    }

    /// A hash of its columns and cells. Saving the same table in another way does not change it.
    pub(crate) fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Whether its rows are the files of a folder. Their one column is the path, and their task the file's text.
    pub fn is_folder(&self) -> bool {
        match &self.format {
            Format::Folder(_) => true,
            Format::Kept(inputs) => inputs.first().is_some_and(|input| input.file.is_some()),
            _ => false,
        }
    }

    /// Of a workbook: the sheet that has been read, and all that have rows.
    pub(crate) fn sheets(&self) -> (Option<String>, Vec<String>) {
        let Format::Sheet(headed) = &self.format else { return Default::default() };
        (Some(headed.sheet.name.clone()), headed.all_sheets.clone())
    }

    /// If a workbook shows more sheets with rows than the one that has been read: that one, and the others.
    #[doc(hidden)]
    pub fn sheet_among_others(&self) -> Option<(&str, String)> {
        let Format::Sheet(headed) = &self.format else { return None };
        let read = headed.sheet.name.as_str();
        let mut others = headed.visible_sheets.iter().map(String::as_str).filter(|name| *name != read).peekable();
        others.peek().is_some().then(|| (read, listing(others)))
    }

    /// The same table with only these rows, which are in order.
    pub(crate) fn only(&self, numbers: Vec<u32>) -> Self {
        Self { numbers: Some(numbers.into()), ..self.clone() }
    }

    /// The column of the tasks if none is named, or else any that has a name of its own.
    pub(crate) fn task_among(columns: &[String]) -> Option<String> {
        let named = columns.iter().filter_map(|name| task_index(columns, Some(name)).ok());
        task_index(columns, None).into_iter().chain(named).next().map(|index| columns[index].clone())
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Spreadsheets part fields with semicolons where a comma is the decimal mark.
    pub(crate) fn may_have_decimal_commas(&self) -> bool {
        self.has_semicolons
    }

    pub(crate) fn column(&self, name: &str) -> Result<usize, Problem> {
        task_index(&self.columns, Some(name)).map_err(|problem| in_file(&self.path, problem))
    }

    pub(crate) fn task_index(&self) -> usize {
        self.task
    }

    /// A template's own words are no task, so a row that fills none of its placeholders has none.
    pub(crate) fn task_of(&self, row: &TableRow) -> String {
        let Some(template) = &self.template else { return row.cells[self.task].clone() };
        let mut is_filled = false;
        let task = template.fill(|slot, out| {
            let column = self.columns.iter().position(|column| matches!(slot, Slot::Var(name) if name == column));
            let cell = column.map_or("", |column| row.cells[column].trim());
            is_filled |= !cell.is_empty();
            out.push_str(cell);
        });
        if is_filled { task } else { String::new() }
    }

    /// Gives `visit` each row, until that returns false.
    pub(crate) fn read(&self, mut visit: impl FnMut(TableRow) -> bool) -> Result<(), Problem> {
        if let (Format::Kept(inputs), Some(numbers)) = (&self.format, &self.numbers) {
            let row = |(number, input): (&u32, &RowInput)| TableRow { number: *number, cells: input.cells.clone() };
            _ = numbers.iter().zip(&**inputs).map(row).all(visit);
            return Ok(());
        }
        let is_left_out =
            |row: &TableRow| self.numbers.as_ref().is_some_and(|numbers| numbers.binary_search(&row.number).is_err());
        self.scan(|row| is_left_out(&row) || visit(row)).map(drop).map_err(|problem| in_file(&self.path, problem))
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
            Format::Sheet(sheet) => sheet.rows(&mut each),
            Format::Kept(inputs) => _ = inputs.iter().all(|input| each(input.cells.clone())),
            Format::Folder(files) => _ = files.iter().all(|file| each(vec![file.path.clone()])),
        }
        if rows > MOST_SIBLINGS {
            return Err(Problem::new(format!("a batch may have at most {MOST_SIBLINGS} rows"), "split the file"));
        }
        Ok(rows)
    }
}

fn open_sheet(path: &Path, task_column: Option<&str>, dialect: Dialect<'_>) -> Result<HeadedSheet, Problem> {
    let Dialect { sheet, encoding, largest, takes_any_column } = dialect;
    if path.metadata().map_err(unreadable)?.len() > largest as u64 {
        let message = format!("it is larger than `Limits.FileSize` ({})", crate::text::size(largest));
        return Err(Problem::past_limit("FileSize", message));
    }
    let bytes = Snapshot::of(path).map_err(unreadable)?.bytes()?;
    let workbook = Workbook::read(bytes, &ending_of(path), &Options { largest, encoding })?;
    let in_use = workbook.sheets.iter().filter(|sheet| !sheet.is_empty());
    let names: Vec<String> = in_use.clone().map(|sheet| sheet.name.clone()).collect();
    let visible_names = in_use.filter(|sheet| !sheet.is_hidden).map(|sheet| sheet.name.clone()).collect();
    let sheet = workbook::choose_sheet(workbook, sheet)?;
    sheet.require_values()?;
    let mut headed = HeadedSheet::new(sheet, task_column)?;
    headed.all_sheets.clone_from(&names);
    headed.visible_sheets = visible_names;
    if names.len() > 1 && !headed.columns.is_empty() && !takes_any_column {
        let others = listing(names.iter().map(String::as_str).filter(|name| *name != headed.sheet.name));
        let in_sheet =
            |problem: Problem| problem.about(format_args!("sheet `{}` (it also has {others})", headed.sheet.name));
        task_index(&headed.columns, task_column).map_err(in_sheet)?;
    }
    Ok(headed)
}

fn in_file(path: &Path, problem: Problem) -> Problem {
    problem.about(path.display())
}
