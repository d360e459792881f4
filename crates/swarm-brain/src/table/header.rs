//! Finds a spreadsheet's separator and its header, which may have a title and notes above it.

use std::cmp::Reverse;

use super::columns::DEFAULT_COLUMN;
use super::delimited::{Layout, NO_SEPARATOR};
use super::snapshot::Snapshot;
use crate::Problem;
use crate::text::same_name;

const SEPARATORS: [u8; 5] = [NO_SEPARATOR, b',', b';', b'\t', b'|'];
/// The header is looked for among this many records that are not empty.
pub(super) const LOOKED_AT: usize = 30;

/// A record that is not empty, as one separator reads it.
pub(super) struct Record {
    separator: u8,
    /// Among all records, from 0.
    pub index: usize,
    line: u64,
    pub cells: Vec<String>,
    /// Whether rows follow, and all are as wide.
    pub even: bool,
}

impl Record {
    /// `number` counts from 0.
    pub fn of_sheet(number: u32, cells: &[&str]) -> Self {
        let cells = cells.iter().map(|cell| cell.trim().into()).collect();
        Self { separator: NO_SEPARATOR, index: number as usize, line: u64::from(number) + 1, cells, even: false }
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn heads_a_table(&self) -> bool {
        self.even && self.filled() > 1
    }
}

/// Gives the layout and the columns' names. An empty file has no columns.
pub(super) fn find(file: &Snapshot, task_column: Option<&str>) -> Result<(Layout, Vec<String>), Problem> {
    let mut records = Vec::new();
    let mut problem = None;
    for separator in SEPARATORS {
        // A wrong separator may well make nonsense of the quotes.
        problem = start(file, separator, &mut records).err().or(problem);
    }
    records.sort_by_key(|record| (record.line, Reverse((record.filled(), record.cells.len()))));

    let Some(header) = choose(&records, task_column)? else {
        return problem.map_or(Ok((Layout::LINES, Vec::new())), Err);
    };
    let mut columns = header.cells.clone();
    columns.truncate(columns.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    Ok((Layout { separator: header.separator, quoted: true, above: header.index + 1 }, columns))
}

/// The header among a table's first records, unless there are none.
pub(super) fn choose<'a>(records: &'a [Record], task_column: Option<&str>) -> Result<Option<&'a Record>, Problem> {
    let wanted = task_column.unwrap_or(DEFAULT_COLUMN);
    let named: Vec<_> =
        records.iter().filter(|record| record.cells.iter().any(|cell| same_name(cell, wanted))).collect();
    // A title may be the column's name, and a row may hold that name: the header is the first that has more names.
    Ok(Some(match (named.first(), records.first()) {
        (Some(first), _) if first.filled() > 1 => first,
        (Some(first), _) => named.iter().find(|record| record.heads_a_table()).unwrap_or(first),
        (None, Some(first)) => match widest_table(records) {
            Some(header) => header,
            None => untitled(first, records, task_column)?,
        },
        (None, None) => return Ok(None),
    }))
}

/// A header may leave its corner empty, above the rows' own names.
fn widest_table(records: &[Record]) -> Option<&Record> {
    let width = |record: &Record| record.filled() + usize::from(record.cells[0].is_empty());
    records.iter().filter(|record| record.heads_a_table()).min_by_key(|record| Reverse(width(record)))
}

/// With no name to go by and no table in sight, the first record is the header, unless it stands apart.
fn untitled<'a>(first: &'a Record, records: &[Record], task_column: Option<&str>) -> Result<&'a Record, Problem> {
    let mut lines =
        records.iter().filter(|record| record.separator == first.separator).map(|record| record.line).skip(1);
    match (lines.next(), lines.next()) {
        (Some(second), Some(third))
            if task_column.is_none() && first.filled() == 1 && second > first.line + 1 && third == second + 1 =>
        {
            let message = format!("line {} may be a title or the header, since an empty line follows it", first.line);
            Err(Problem::of_kind(
                crate::ProblemKind::UnknownColumn { nearest: None },
                message,
                "name the column of the tasks",
            ))
        }
        _ => Ok(first),
    }
}

/// Adds the file's first records, as this separator reads them.
fn start(file: &Snapshot, separator: u8, all: &mut Vec<Record>) -> Result<(), Problem> {
    let mut records = Vec::new();
    let mut indices = 0..;
    let read = Layout { separator, quoted: true, above: 0 }.records(file, |line, cells| {
        let cells = cells.iter().map(|cell| cell.trim().into()).collect();
        let record = Record { separator, index: indices.next().unwrap_or_default(), line, cells, even: false };
        records.extend(Some(record).filter(|record| record.filled() > 0));
        Ok(records.len() < LOOKED_AT)
    });
    // In a file of one column, a few last lines may have as many commas by chance.
    let width = records.last().map(|last| last.cells.len());
    let even_from = records.iter().rposition(|record| Some(record.cells.len()) != width).map_or(0, |odd| odd + 1);
    let rows = records.len().saturating_sub(1);
    if rows - even_from.min(rows) >= even_from.min(3) {
        records.iter_mut().take(rows).skip(even_from).for_each(|record| record.even = true);
    }
    all.append(&mut records);
    read
}
