//! The workbooks of Excel 97 to 2003. `calamine` reads their values, and does not tell their formats.

use std::collections::HashMap;
use std::io::{Cursor, Read};

use calamine::{Reader, SheetType, SheetVisible, Xls, XlsError};

use super::number_format::NumberFormat;
use super::sheet::{Merge, Sheet};
use crate::error::{Error, Result};

/// The kinds of records, as [MS-XLS] numbers them.
const FORMULA: u16 = 0x0006;
const END_OF_PART: u16 = 0x000A;
const SHEET: u16 = 0x0085;
const SHORT_NUMBERS: u16 = 0x00BD;
const STYLE: u16 = 0x00E0;
const NUMBER: u16 = 0x0203;
const SHORT_NUMBER: u16 = 0x027E;
const FORMAT: u16 = 0x041E;

pub(super) fn read(bytes: &[u8], room: &mut usize) -> Result<Vec<Sheet>> {
    let mut book: Xls<_> = Xls::new(Cursor::new(bytes)).map_err(unreadable)?;
    // Files from before 1997 name the stream otherwise, and get the format `General` or that of a date.
    let stream = workbook_stream(bytes).unwrap_or_default();
    let formats = formats_of_styles(&stream);
    let general = NumberFormat::default();
    let mut sheet_starts = part_at(&stream, 0).filter(|(kind, _)| *kind == SHEET).map(|(_, data)| long_at(data, 0));

    let mut sheets = Vec::new();
    for listed in book.sheets_metadata().to_vec() {
        let styles = sheet_starts.next().map(|start| styles_of_numbers(&stream, start)).unwrap_or_default();
        if listed.typ != SheetType::WorkSheet {
            continue;
        }
        let mut sheet = Sheet::new(&listed.name, listed.visible != SheetVisible::Visible);
        let values = book.worksheet_range(&listed.name).map_err(unreadable)?;
        let (first_row, first_column) = values.start().unwrap_or_default();
        for (row, column, value) in values.used_cells() {
            let place = (first_row + row as u32, first_column + column as u32);
            let format = styles.get(&place).and_then(|style| formats.get(usize::from(*style))).unwrap_or(&general);
            sheet.add(place.0, place.1, &format.show(value.clone(), book.has_1904_epoch()), room)?;
        }
        let merges = book.merge_cells_by_sheet_name(&listed.name).map_err(unreadable)?;
        sheets.push(sheet.finish(merges.into_iter().map(Merge::from).collect(), room)?);
    }
    Ok(sheets)
}

fn workbook_stream(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut stream = Vec::new();
    cfb::CompoundFile::open(Cursor::new(bytes))?.open_stream("Workbook")?.read_to_end(&mut stream)?;
    Ok(stream)
}

/// The kind and the data of each record of the workbook's general part, which starts at 0, or of a sheet's.
fn part_at(stream: &[u8], start: usize) -> impl Iterator<Item = (u16, &[u8])> {
    let mut rest = stream.get(start..).unwrap_or_default();
    let records = std::iter::from_fn(move || {
        let kind = word_at(rest, 0);
        let (data, later) = rest.get(4..)?.split_at_checked(word_at(rest, 2).into())?;
        rest = later;
        Some((kind, data))
    });
    records.take_while(|(kind, _)| *kind != END_OF_PART)
}

fn formats_of_styles(stream: &[u8]) -> Vec<NumberFormat> {
    let of_kind = |wanted| part_at(stream, 0).filter(move |(kind, _)| *kind == wanted).map(|(_, data)| data);
    let codes: HashMap<u16, String> = of_kind(FORMAT).map(|data| (word_at(data, 0), format_code(data))).collect();
    let ids = of_kind(STYLE).map(|data| word_at(data, 2));
    ids.map(|id| NumberFormat::new(id.into(), codes.get(&id).map(String::as_str))).collect()
}

fn format_code(data: &[u8]) -> String {
    let letters = data.get(5..).unwrap_or_default();
    if data.get(4).is_some_and(|flags| flags & 1 == 1) {
        encoding_rs::UTF_16LE.decode_without_bom_handling(letters).0.into()
    } else {
        encoding_rs::mem::decode_latin1(letters).into()
    }
}

/// The style of each cell that may hold a number, by its row and its column.
fn styles_of_numbers(stream: &[u8], start: usize) -> HashMap<(u32, u32), u16> {
    let mut styles = HashMap::new();
    for (kind, data) in part_at(stream, start) {
        let row = u32::from(word_at(data, 0));
        let column = u32::from(word_at(data, 2));
        match kind {
            FORMULA | NUMBER | SHORT_NUMBER => drop(styles.insert((row, column), word_at(data, 4))),
            SHORT_NUMBERS => {
                let cells = data.get(4..).unwrap_or_default().chunks_exact(6);
                styles.extend((column..).zip(cells).map(|(column, cell)| ((row, column), word_at(cell, 0))));
            }
            _ => {}
        }
    }
    styles
}

fn word_at(data: &[u8], position: usize) -> u16 {
    data.get(position..).and_then(<[u8]>::first_chunk).copied().map_or(0, u16::from_le_bytes)
}

fn long_at(data: &[u8], position: usize) -> usize {
    usize::from(word_at(data, position)) | usize::from(word_at(data, position + 2)) << 16
}

fn unreadable(error: XlsError) -> Error {
    match error {
        XlsError::Password => Error::encrypted(),
        error => Error::damaged(error),
    }
}
