//! The start of a table, from which a person chooses its columns.

use std::path::Path;

use crate::table::Dialect;
use crate::text::excerpt;
use crate::{Brain, Problem, Table};

const ROWS: usize = 5;
const LONGEST_CELL: usize = 200;

pub struct Preview {
    pub columns: Vec<String>,
    /// The column that is named `task`, or else the one with the most text.
    pub likeliest_task: String,
    pub rows: usize,
    pub first_rows: Vec<Vec<String>>,
    /// Those of a workbook that have rows.
    pub sheets: Vec<String>,
    /// The one that has been read.
    pub sheet: Option<String>,
}

/// It blocks.
pub fn preview(path: &Path, sheet: Option<&str>, brain: &Brain) -> Result<Preview, Problem> {
    let table = Table::open_as(path, None, Dialect { takes_any_column: true, ..brain.dialect(sheet) })?;
    let mut first_rows = Vec::<Vec<String>>::new();
    table.read(|row| {
        first_rows.push(row.cells.iter().map(|cell| excerpt(cell, LONGEST_CELL)).collect());
        first_rows.len() < ROWS
    })?;
    let columns = table.columns().to_vec();
    let text_in = |column: &usize| first_rows.iter().map(|cells| cells[*column].len()).sum::<usize>();
    let named = columns.iter().position(|name| name.eq_ignore_ascii_case("task"));
    let likeliest = named.or_else(|| (0..columns.len()).rev().max_by_key(text_in)).unwrap_or_default();
    let (sheet, sheets) = table.sheets();
    Ok(Preview { likeliest_task: columns[likeliest].clone(), columns, rows: table.len(), first_rows, sheets, sheet })
}
