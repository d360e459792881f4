//! The workbooks of Excel since 2007. Cells are read as they come, so memory goes only to their texts.

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx, XlsxError};

use super::number_format::NumberFormat;
use super::sheet::{Merge, Sheet};
use crate::error::{Error, Result};

type Book<'a> = Xlsx<Cursor<&'a [u8]>>;

pub(super) fn read(bytes: &[u8], room: &mut usize) -> Result<Vec<Sheet>> {
    let mut book: Book<'_> = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let mut listed = book.sheets_metadata().to_vec();
    listed.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let sheets = listed.iter().map(|sheet| Sheet::new(&sheet.name, sheet.visible != SheetVisible::Visible));
    sheets.map(|sheet| fill(sheet, &mut book, room)).collect()
}

fn fill(mut sheet: Sheet, book: &mut Book<'_>, room: &mut usize) -> Result<Sheet> {
    let counts_from_1904 = book.has_1904_epoch();
    let mut cells = book.worksheet_cells_reader(&sheet.name).map_err(unreadable)?;
    let formats: Vec<NumberFormat> = cells.styles().iter().map(number_format).collect();
    let general = NumberFormat::default();
    let mut has_empty_cells = false;
    while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(unreadable)? {
        let (row, column) = cell.get_position();
        has_empty_cells |= *cell.get_value() == DataRef::Empty;
        let text = formats.get(style).unwrap_or(&general).show(cell.get_value().clone().into(), counts_from_1904);
        sheet.add(row, column, &text, room)?;
    }
    drop(cells);
    if has_empty_cells {
        sheet.uncalculated = first_uncalculated(book, &sheet.name).map_err(unreadable)?;
    }
    let merges = book.merge_cells_by_sheet_name(&sheet.name).map_err(unreadable)?;
    sheet.finish(merges.into_iter().map(Merge::from).collect(), room)
}

fn number_format(style: &Style) -> NumberFormat {
    let Some(format) = &style.number_format else { return NumberFormat::default() };
    NumberFormat::new(format.format_id.unwrap_or(u32::MAX), Some(&format.format_code))
}

fn first_uncalculated(book: &mut Book<'_>, sheet: &str) -> std::result::Result<Option<(u32, u32)>, XlsxError> {
    let mut cells = book.worksheet_cells_reader(sheet)?;
    while let Some(cell) = cells.next_cell_with_formula()? {
        if cell.formula.is_some() && cell.value == DataRef::Empty {
            return Ok(Some(cell.pos));
        }
    }
    Ok(None)
}

pub(super) fn first_formula(bytes: &[u8], sheet: &str) -> Result<Option<(u32, u32)>> {
    let mut book: Book<'_> = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let mut cells = book.worksheet_cells_reader(sheet).map_err(unreadable)?;
    while let Some(cell) = cells.next_cell_with_formula().map_err(unreadable)? {
        // LibreOffice saves a truth value as a formula.
        if cell.formula.is_some_and(|formula| !["TRUE()", "FALSE()"].contains(&formula.as_str())) {
            return Ok(Some(cell.pos));
        }
    }
    Ok(None)
}

fn unreadable(error: XlsxError) -> Error {
    match error {
        XlsxError::Password => Error::encrypted(),
        error => Error::damaged(error),
    }
}
