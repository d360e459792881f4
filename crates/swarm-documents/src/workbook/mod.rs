//! Workbooks, with each cell as a spreadsheet shows it.

mod number_format;
mod ods;
mod sheet;
mod write;
mod xls;
mod xlsx;

pub use self::sheet::{Merge, Sheet};
pub use self::write::{Value, WorkbookWriter};
use crate::contained::contained;
use crate::error::{Error, Result};
use crate::format::Format;
use crate::markdown::{Cell, Markdown};
use crate::{Document, Options, Place};

/// The sheets of an xlsx, xls or ods file, in their order.
#[derive(Debug)]
pub struct Workbook {
    /// Hidden ones too.
    pub sheets: Vec<Sheet>,
}

impl Workbook {
    /// The first cell with a formula, such as `H2`, in one sheet of an xlsx file that [`read`](Self::read) has taken.
    ///
    /// # Errors
    /// If the file has no such sheet, or is no xlsx file.
    pub fn first_formula(bytes: Vec<u8>, sheet: String) -> Result<Option<String>> {
        let name = |(row, column): (u32, u32)| rust_xlsxwriter::utility::row_col_to_cell(row, column as u16);
        contained(move || Ok(xlsx::first_formula(&bytes, &sheet)?.map(name)))
    }

    /// Reads a file whose name has this ending.
    ///
    /// # Errors
    /// If it is no workbook, or is damaged, encrypted or too large.
    pub fn read(bytes: Vec<u8>, ending: &str, options: &Options) -> Result<Self> {
        let ending = ending.to_lowercase();
        let options = *options;
        contained(move || Self::of_format(&bytes, Format::of(&bytes, &ending, &options)?, options.largest_unpacked()))
    }

    /// `room` is the most bytes that all cells may take.
    fn of_format(bytes: &[u8], format: Format, mut room: usize) -> Result<Self> {
        let sheets = match format {
            Format::Xlsx => xlsx::read(bytes, &mut room)?,
            Format::Xls => xls::read(bytes, &mut room)?,
            Format::Ods => ods::read(bytes, &mut room)?,
            _ => return Err(Error::new("it is no workbook, whatever its name says", "save it as xlsx or CSV")),
        };
        Ok(Self { sheets })
    }
}

/// Each visible sheet as a table. A line above the table that has one cell is a title.
pub(crate) fn read_as_document(bytes: &[u8], format: Format, options: &Options) -> Result<Document> {
    let mut document = Document::default();
    for sheet in Workbook::of_format(bytes, format, options.largest_unpacked())?.sheets {
        if sheet.is_hidden {
            document
                .warnings
                .extend((!sheet.is_empty()).then(|| format!("the hidden sheet `{}` is left out", sheet.name)));
            continue;
        }
        if sheet.rows().count().saturating_mul(sheet.width()) > options.largest {
            return Err(Error::too_large());
        }
        document.warnings.extend(sheet.require_values().err().map(|error| error.message));
        let mut markdown = Markdown::default();
        let mut rows = sheet.rows().map(|(_, cells)| cells).peekable();
        while let Some(title) = rows.next_if(|cells| cells.iter().filter(|cell| !cell.is_empty()).count() == 1) {
            markdown.paragraph(&title.concat());
        }
        markdown.table(rows.map(|cells| cells.into_iter().map(|cell| Cell::plain(cell.into())).collect()).collect());
        document.add(Place::Sheet(sheet.name.clone()), markdown.finish());
    }
    Ok(document)
}
