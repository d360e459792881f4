//! Writes a sheet as an xlsx file.

use std::fs::File;
use std::io;

use swarm_documents::{Value, WorkbookWriter};

use super::cell::Cell;
use super::sheet::Line;

pub(super) const SHEET: &str = "Results";
/// Below the header.
pub(super) const MOST_ROWS: usize = 1_048_575;
/// A spreadsheet rounds a number that has more digits.
const MOST_DIGITS: usize = 15;

/// The indices of the two columns that a person fills in.
pub(super) struct ReviewColumns {
    pub proposed: usize,
    pub ruling: usize,
}

/// Gives the number of cells that had to be cut.
pub(super) fn write(
    mut file: &File,
    header: &[String],
    review_columns: Option<ReviewColumns>,
    lines: impl Iterator<Item = io::Result<Line>>,
) -> io::Result<usize> {
    let rulings = ["approve", "reject"].map(String::from);
    let mut writer = WorkbookWriter::new(SHEET, header)?;
    for line in lines {
        let Line { cells, review, .. } = line?;
        let invitations = review_columns.as_ref().zip(review.as_ref()).map(|(columns, review)| {
            [(columns.proposed, &review.choices[..]), (columns.ruling, &rulings[..])]
                .map(|(column, choices)| (column, cells[column].text().to_owned(), choices))
        });
        writer.add_row(cells.into_iter().map(value_of))?;
        for (column, text, choices) in invitations.into_iter().flatten() {
            writer.invite(column, &text, choices)?;
        }
    }
    writer.finish(&mut file)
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
