//! Writes a table as an xlsx file.

use std::collections::HashMap;
use std::io::{self, Write};

use rust_xlsxwriter::utility::cell_range_absolute;
use rust_xlsxwriter::{DataValidation, Format, FormatAlign, Formula, Workbook, Worksheet, XlsxError};

/// In UTF-16 units, as Excel counts.
const LONGEST_CELL: usize = 32_767;
const CUT_MARK: &str = " […]";
/// In characters.
const NARROWEST_COLUMN: usize = 8;
const WIDEST_COLUMN: usize = 60;
/// What a filter's button takes of a heading.
const BUTTON_WIDTH: usize = 4;
const INVITING_COLOUR: u32 = 0xfff2cc;
const MOST_CHOICES: usize = 1000;
/// Excel takes no more in one sheet.
const MOST_DROP_DOWNS: usize = 65_534;

/// What a cell holds.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// It stays text, though it may look like a number, a date or a formula.
    Text(String),
    /// One that a spreadsheet can sort and add up.
    Number(f64),
    /// `TRUE` or `FALSE`.
    Truth(bool),
}

/// One sheet with a frozen header and filters. Rows go to a temporary file as they come.
pub struct WorkbookWriter {
    book: Workbook,
    text_format: Format,
    rows: u32,
    widths: Vec<usize>,
    cut_cells: usize,
    /// Each different list of a drop-down, with its row in the hidden sheet.
    lists: HashMap<Vec<String>, u32>,
    drop_downs: usize,
}

impl WorkbookWriter {
    /// The hidden sheet that holds the choices of the drop-downs.
    pub const SHEET_OF_CHOICES: &str = "SwarmChoices";

    /// Starts a sheet.
    ///
    /// # Errors
    /// If there are more columns than a sheet has, or no temporary file can be made.
    pub fn new(sheet_name: &str, header: &[String]) -> io::Result<Self> {
        let mut book = Workbook::new();
        let sheet = book.add_worksheet_with_constant_memory().map_err(io::Error::other)?;
        sheet.set_name(sheet_name).and_then(|sheet| sheet.set_freeze_panes(1, 0)).map_err(io::Error::other)?;
        let widths = header.iter().map(|name| name.chars().count() + BUTTON_WIDTH).collect();
        let text_format = Format::new().set_num_format("@").set_align(FormatAlign::Top);
        let mut writer = Self {
            book,
            text_format: text_format.clone().set_bold(),
            rows: 0,
            widths,
            cut_cells: 0,
            lists: HashMap::new(),
            drop_downs: 0,
        };
        writer.add_row(header.iter().cloned().map(Value::Text))?;
        writer.text_format = text_format;
        Ok(writer)
    }

    /// Adds the next row.
    ///
    /// # Errors
    /// If the sheet is full.
    pub fn add_row(&mut self, values: impl IntoIterator<Item = Value>) -> io::Result<()> {
        let sheet = self.book.worksheet_from_index(0).map_err(io::Error::other)?;
        for ((column, value), width) in (0..=u16::MAX).zip(values).zip(&mut self.widths) {
            let written = match value {
                Value::Text(text) if text.is_empty() => continue,
                Value::Text(mut text) => {
                    self.cut_cells += usize::from(cut_to_fit(&mut text));
                    *width = text.chars().take(WIDEST_COLUMN).count().max(*width);
                    sheet.write_string_with_format(self.rows, column, text, &self.text_format)
                }
                Value::Number(number) => sheet.write_number(self.rows, column, number),
                Value::Truth(truth) => sheet.write_boolean(self.rows, column, truth),
            };
            written.map_err(io::Error::other)?;
        }
        self.rows += 1;
        Ok(())
    }

    /// Marks a cell of the row that was added last as one for a person to fill in. They may pick one of the choices, or
    /// type something else.
    ///
    /// # Errors
    /// If the sheet has no such column.
    pub fn invite(&mut self, column: usize, text: &str, choices: &[String]) -> io::Result<()> {
        let (row, column) = (self.rows - 1, u16::try_from(column).map_err(io::Error::other)?);
        let list = self.row_of_list(choices).map_err(io::Error::other)?;
        let marked = self.text_format.clone().set_background_color(INVITING_COLOUR);
        let sheet = self.book.worksheet_from_index(0).map_err(io::Error::other)?;
        let mut text = text.to_owned();
        cut_to_fit(&mut text);
        sheet.write_string_with_format(row, column, text, &marked).map_err(io::Error::other)?;
        if let Some(list) = list {
            let cells = cell_range_absolute(list, 0, list, choices.len() as u16 - 1);
            let rule = DataValidation::new()
                .allow_list_formula(Formula::new(format!("{}!{cells}", Self::SHEET_OF_CHOICES)))
                .show_error_message(false);
            sheet.add_data_validation(row, column, row, column, &rule).map_err(io::Error::other)?;
            self.drop_downs += 1;
        }
        Ok(())
    }

    /// A list that is written into its rule may have only 255 characters, so each has a row of a hidden sheet.
    fn row_of_list(&mut self, choices: &[String]) -> Result<Option<u32>, XlsxError> {
        if choices.is_empty() || choices.len() > MOST_CHOICES || self.drop_downs >= MOST_DROP_DOWNS {
            return Ok(None);
        }
        if let Some(row) = self.lists.get(choices) {
            return Ok(Some(*row));
        }
        if self.lists.is_empty() {
            self.book.add_worksheet_with_constant_memory()?.set_name(Self::SHEET_OF_CHOICES)?.set_hidden(true);
        }
        let row = self.lists.len() as u32;
        self.book.worksheet_from_index(1)?.write_row(row, 0, choices)?;
        self.lists.insert(choices.into(), row);
        Ok(Some(row))
    }

    /// Writes the file. Gives the number of texts that were longer than a cell can be, and so were cut.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn finish(mut self, file: &mut (dyn Write + Send)) -> io::Result<usize> {
        let sheet = self.book.worksheet_from_index(0).map_err(io::Error::other)?;
        fit_and_filter(sheet, self.rows, &self.widths).map_err(io::Error::other)?;
        self.book.save_to_writer(file).map_err(io::Error::other)?;
        Ok(self.cut_cells)
    }
}

fn fit_and_filter(sheet: &mut Worksheet, rows: u32, widths: &[usize]) -> Result<(), XlsxError> {
    for (column, width) in (0..=u16::MAX).zip(widths) {
        sheet.set_column_width(column, (*width).clamp(NARROWEST_COLUMN, WIDEST_COLUMN) as f64 + 1.0)?;
    }
    sheet.autofilter(0, 0, rows - 1, widths.len().saturating_sub(1) as u16).map(drop)
}

/// Says whether it had to cut.
fn cut_to_fit(text: &mut String) -> bool {
    if text.len() <= LONGEST_CELL || text.encode_utf16().count() <= LONGEST_CELL {
        return false;
    }
    let mut units = CUT_MARK.chars().count();
    let first_too_many = text.char_indices().find(|(_, letter)| {
        units += letter.len_utf16();
        units > LONGEST_CELL
    });
    text.truncate(first_too_many.map_or(text.len(), |(position, _)| position));
    *text += CUT_MARK;
    true
}
