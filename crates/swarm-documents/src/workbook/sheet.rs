//! The cells of one sheet.

use std::ops::Range;

use crate::error::{Error, Result};

/// The cells of a sheet that are not empty. Rows and columns count from 0.
#[derive(Debug, Default)]
pub struct Sheet {
    /// The name on its tab.
    pub name: String,
    /// Whether it has no tab.
    pub is_hidden: bool,
    /// All the cells' texts, one after the other.
    texts: String,
    /// By row, and then by column.
    cells: Vec<Cell>,
    merges: Vec<Merge>,
    /// The columns from the first that has a cell to the last.
    columns: Range<u32>,
    /// The row and the column of the first formula that has no value stored beside it.
    pub(super) uncalculated: Option<(u32, u32)>,
}

#[derive(Debug, Clone)]
struct Cell {
    row: u32,
    column: u32,
    text: Range<usize>,
}

/// Cells that are shown as one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Merge {
    /// From 0.
    pub rows: Range<u32>,
    /// As indices into the cells that [`Sheet::rows`] gives.
    pub columns: Range<u32>,
}

impl Sheet {
    pub(super) fn new(name: &str, is_hidden: bool) -> Self {
        Self { name: name.into(), is_hidden, ..Self::default() }
    }

    /// `room` is the bytes that the workbook's cells may still take, since many cells can share one long text.
    pub(super) fn add(&mut self, row: u32, column: u32, text: &str, room: &mut usize) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        *room = room.checked_sub(text.len() + size_of::<Cell>()).ok_or_else(Error::too_large)?;
        let start = self.texts.len();
        if text.contains(['\r', '\0']) {
            self.texts += &text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "");
        } else {
            self.texts += text;
        }
        self.cells.push(Cell { row, column, text: start..self.texts.len() });
        Ok(())
    }

    /// A merged cell is shown beside each of its rows, so each of them gets its text.
    pub(super) fn finish(mut self, merges: Vec<Merge>, room: &mut usize) -> Result<Self> {
        let place = |cell: &Cell| (cell.row, cell.column);
        self.cells.sort_by_key(place);
        let last_row = self.cells.last().map_or(0, |cell| cell.row);
        let mut repeated = Vec::new();
        for merge in &merges {
            let Ok(index) = self.cells.binary_search_by_key(&(merge.rows.start, merge.columns.start), place) else {
                continue;
            };
            let cell = &self.cells[index];
            for row in cell.row + 1..merge.rows.end.min(last_row + 1) {
                *room = room.checked_sub(cell.text.len() + size_of::<Cell>()).ok_or_else(Error::too_large)?;
                // A cell that is merely tall makes no further rows.
                if self.cells.binary_search_by_key(&row, |cell| cell.row).is_ok() {
                    repeated.push(Cell { row, ..cell.clone() });
                }
            }
        }
        // The repeated cells come first, so that they hide any text that lies under them.
        self.cells.splice(..0, repeated);
        self.cells.sort_by_key(place);
        self.cells.dedup_by_key(|cell| place(cell));

        let columns = || self.cells.iter().map(|cell| cell.column);
        self.columns = columns().min().unwrap_or(0)..columns().max().map_or(0, |last| last + 1);
        let shifted = |column: u32| column.clamp(self.columns.start, self.columns.end) - self.columns.start;
        let shifted =
            |merge: Merge| Merge { columns: shifted(merge.columns.start)..shifted(merge.columns.end), ..merge };
        self.merges = merges.into_iter().map(shifted).collect();
        Ok(self)
    }

    /// Whether it has no text at all.
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// How many columns lie between the first that has a text and the last.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// The rows that are not empty, each after its number from 0, and each with a text for every column.
    pub fn rows(&self) -> impl Iterator<Item = (u32, Vec<&str>)> {
        self.cells.chunk_by(|cell, next| cell.row == next.row).map(|cells| {
            let mut row = vec![""; self.width()];
            for cell in cells {
                row[(cell.column - self.columns.start) as usize] = &self.texts[cell.text.clone()];
            }
            (cells[0].row, row)
        })
    }

    /// Its merged cells.
    pub fn merges(&self) -> &[Merge] {
        &self.merges
    }

    /// # Errors
    /// If a cell would be read as empty only because the program that wrote it does not calculate.
    pub fn require_values(&self) -> Result<()> {
        let Some((row, column)) = self.uncalculated else { return Ok(()) };
        let cell = rust_xlsxwriter::utility::row_col_to_cell(row, column as u16);
        Err(Error::new(
            format!("the formula in {cell} of the sheet `{}` has never been calculated", self.name),
            "open the workbook in a spreadsheet program, and save it",
        ))
    }
}

impl From<calamine::Dimensions> for Merge {
    fn from(area: calamine::Dimensions) -> Self {
        Self { rows: area.start.0..area.end.0.saturating_add(1), columns: area.start.1..area.end.1.saturating_add(1) }
    }
}
