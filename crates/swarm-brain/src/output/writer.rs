//! Takes the rows as they end, and writes the file.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::file::{folder, is_open_in_a_spreadsheet, replace};
use super::heading::{Heading, PROPOSED, RULING, Role};
use super::line_id::LineId;
use super::merge::{Layout, Merge};
use super::previous::Previous;
use super::sheet::{Columns, Ids, Line, Sheet};
use super::workbook::{self, ReviewColumns};
use super::{delimited, merged_records, records};
use crate::paths::ending_of;
use crate::{Table, TableRow, Thought};

/// Where the rows of a batch or an evaluation go, from [`PreparedRun::output`](crate::PreparedRun::output).
pub struct Output {
    table: Table,
    columns: Columns,
    destination: Destination,
    /// Whether this run may have written the file before.
    is_resumed: bool,
}

enum Destination {
    /// JSON Lines, each as soon as it is ready.
    Stream(BufWriter<Box<dyn Write + Send>>),
    /// The file keeps what it has until all the new rows are in the spool. Without a sheet they are JSON Lines.
    File { path: PathBuf, spool: BufWriter<File>, sheet: Option<Sheet> },
}

/// How the writing of a file went.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Written {
    /// The file.
    pub path: PathBuf,
    /// The texts that were too long for a workbook's cell.
    pub cut_cells: usize,
    /// Whether a spreadsheet seems to have the earlier file open.
    pub is_open_elsewhere: bool,
}

impl Output {
    pub(crate) fn to_stream(stream: Box<dyn Write + Send>, table: &Table, columns: Columns) -> Self {
        let destination = Destination::Stream(BufWriter::new(stream));
        Self { table: table.clone(), columns, destination, is_resumed: false }
    }

    pub(crate) fn to_file(path: &Path, table: &Table, columns: Columns) -> io::Result<Self> {
        let sheet = matches!(ending_of(path).as_str(), "csv" | "tsv" | "xlsx").then(Sheet::default);
        if sheet.is_none() && !path.exists() && !matches!(columns.ids, Ids::Always(_)) {
            return Ok(Self::to_stream(Box::new(File::create(path)?), table, columns));
        }
        let spool = BufWriter::new(tempfile::tempfile_in(folder(path))?);
        let destination = Destination::File { path: path.into(), spool, sheet };
        Ok(Self { table: table.clone(), columns, destination, is_resumed: false })
    }

    /// Keeps what a person has added to the file since an earlier pass wrote it.
    pub(crate) fn resumed(self) -> Self {
        Self { is_resumed: true, ..self }
    }

    /// Adds a row. `added` holds an evaluation's `contender`, `right`, `expected` and `score`.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn write(&mut self, row: &TableRow, thought: &Thought, added: &Map<String, Value>) -> io::Result<()> {
        let ids = || self.columns.ids.run().map(|run| LineId::of_lines(run, &self.table, row, thought));
        let write_record = |out: &mut dyn Write| {
            let id = match (&self.columns.ids, thought.waiting.len()) {
                (Ids::Always(_), 0) => ids().and_then(|ids| ids.into_iter().next()),
                (_, 0) => None,
                _ => ids().and_then(|ids| ids.into_iter().nth(thought.results.len())),
            };
            records::write_line(out, (self.table.columns(), row), thought, added, id.as_deref())
        };
        match &mut self.destination {
            Destination::Stream(out) => write_record(out).and_then(|()| out.flush()),
            Destination::File { spool, sheet: None, .. } => write_record(spool),
            Destination::File { spool, sheet: Some(sheet), .. } => {
                sheet.write(spool, &self.columns, (row, ids().unwrap_or_default()), thought, added)
            }
        }
    }

    /// Puts the file in the place of any earlier one, in one step. None if the rows have gone out one by one.
    ///
    /// # Errors
    /// If it cannot be written. Any earlier file is then as it was.
    pub fn finish(self) -> io::Result<Option<Written>> {
        let (Destination::File { path, sheet: Some(_), .. }, Some(run), true) =
            (&self.destination, self.columns.ids.run(), self.is_resumed)
        else {
            return self.finish_over(None);
        };
        let previous = Previous::read(path, self.table.columns(), None).ok().flatten();
        let merge = previous.as_ref().and_then(|previous| Merge::of_resumed(previous, run, &self.table));
        self.finish_over(merge.as_ref())
    }

    /// Writes any other file in the same way, so that it is never half written.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
        replace(path, |mut file| file.write_all(bytes), || true)
    }

    /// Those that the file will have, if it is a sheet.
    pub(crate) fn headings(&self, previous: Option<&Previous>) -> Vec<Heading> {
        let Destination::File { sheet: Some(sheet), .. } = &self.destination else { return Vec::new() };
        let headings = sheet.headings(self.table.columns(), &self.columns);
        previous.map_or_else(|| headings.clone(), |previous| Layout::new(&headings, previous).headings())
    }

    pub(crate) fn finish_over(self, merge: Option<&Merge<'_>>) -> io::Result<Option<Written>> {
        let (path, spool, sheet) = match self.destination {
            Destination::Stream(mut out) => return out.flush().map(|()| None),
            Destination::File { path, spool, sheet } => (path, spool, sheet),
        };
        let mut spool = spool.into_inner()?;
        spool.rewind()?;
        let write = |mut file: &File| match (sheet, merge) {
            (None, None) => io::copy(&mut spool, &mut file).map(|_| 0),
            (None, Some(merge)) => merged_records::write(spool, file, merge).map(|()| 0),
            (Some(sheet), _) => {
                let headings = sheet.headings(self.table.columns(), &self.columns);
                let lines = sheet.lines(spool, &self.columns, headings.len());
                write_sheet(file, &path, &headings, lines, merge)
            }
        };
        let cut_cells = replace(&path, write, || merge.is_none_or(|merge| merge.previous.is_as_it_was_read()))?;
        Ok(Some(Written { is_open_elsewhere: is_open_in_a_spreadsheet(&path), path, cut_cells }))
    }
}

fn write_sheet(
    file: &File,
    path: &Path,
    headings: &[Heading],
    lines: impl Iterator<Item = io::Result<Line>>,
    merge: Option<&Merge<'_>>,
) -> io::Result<usize> {
    let layout = merge.map(|merge| Layout::new(headings, merge.previous));
    let place_of = |name: &str| match &layout {
        Some(layout) => layout.place_of(&Role::own(name)),
        None => headings.iter().position(|heading| heading.role == Role::own(name)),
    };
    let review_columns =
        place_of(PROPOSED).zip(place_of(RULING)).map(|(proposed, ruling)| ReviewColumns { proposed, ruling });
    let (header, lines): (Vec<String>, Box<dyn Iterator<Item = io::Result<Line>>>) = match merge.zip(layout.as_ref()) {
        Some((merge, layout)) => (layout.names(), Box::new(merged(lines, merge, layout))),
        None => (headings.iter().map(|heading| heading.name.clone()).collect(), Box::new(lines)),
    };
    match ending_of(path).as_str() {
        "xlsx" => workbook::write(file, &header, review_columns, lines),
        "tsv" => delimited::write(file, b'\t', &header, lines).map(|()| 0),
        _ => delimited::write(file, b',', &header, lines).map(|()| 0),
    }
}

fn merged<'a>(
    lines: impl Iterator<Item = io::Result<Line>> + 'a,
    merge: &'a Merge<'a>,
    layout: &'a Layout,
) -> impl Iterator<Item = io::Result<Line>> + 'a {
    let mut lines = lines.peekable();
    let next_row = move || {
        let first = match lines.next()? {
            Ok(first) => first,
            Err(error) => return Some(vec![Err(error)]),
        };
        let row = first.row;
        let mut own = vec![first];
        while let Some(Ok(line)) = lines.next_if(|next| next.as_ref().is_ok_and(|next| next.row == row)) {
            own.push(line);
        }
        Some(merge.row(layout, own).into_iter().map(Ok).collect())
    };
    let strays = merge.strays().into_iter().map(|line| Ok(merge.stray_line(layout, line)));
    std::iter::from_fn(next_row).flatten().chain(strays)
}
