//! Writes a sheet as an xlsx file.

use std::fs::File;
use std::io;

use swarm_documents::{Value, WorkbookWriter};

use super::cell::Cell;
use crate::print::{aside, counted, warning};

/// Below the header.
pub(super) const MOST_ROWS: usize = 1_048_575;
/// A spreadsheet rounds a number that has more digits.
const MOST_DIGITS: usize = 15;

pub(super) fn write(
    file: &File,
    header: &[String],
    lines: impl Iterator<Item = io::Result<Vec<Cell>>>,
) -> io::Result<()> {
    let mut writer = WorkbookWriter::new("Results", header)?;
    for line in lines {
        writer.add_row(line?.into_iter().map(value_of))?;
    }
    let cut = writer.finish(file)?;
    if cut > 0 {
        let cells = counted(cut, "cell");
        aside(warning(&format!(
            "a workbook takes 32,767 characters in a cell, so {cells} had to be cut; a .csv or .jsonl output keeps all"
        )));
    }
    Ok(())
}

fn value_of(cell: Cell) -> Value {
    match cell {
        Cell::Text(text) => Value::Text(text),
        Cell::Figure { figure } => match (figure.parse(), figure.parse()) {
            (Ok(truth), _) => Value::Truth(truth),
            (_, Ok(number)) if figure.contains(['.', 'e']) || figure.trim_start_matches('-').len() <= MOST_DIGITS => {
                Value::Number(number)
            }
            _ => Value::Text(figure),
        },
    }
}
