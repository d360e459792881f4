//! The workbooks of LibreOffice, which store each cell's text as it is shown. `calamine` gives only the bare values.

use std::collections::HashSet;
use std::io::BufReader;

use quick_xml::events::{BytesStart, Event};

use super::sheet::{Merge, Sheet};
use crate::archive::Archive;
use crate::error::{Error, Result};

/// Comments and drawings, which lie on top of a cell.
const NO_CONTENT: [&str; 6] = ["annotation", "frame", "custom-shape", "shapes", "tracked-changes", "dde-links"];
/// For a cell that a program wrote without its text.
const VALUES: [&str; 5] = ["string-value", "date-value", "time-value", "boolean-value", "value"];
const MOST_SPACES: u32 = 1000;
const MOST_COLUMNS: u32 = 16_384;

pub(super) fn read(bytes: &[u8], room: &mut usize) -> Result<Vec<Sheet>> {
    let mut archive = Archive::open(bytes)?;
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(archive.entry("content.xml")?));
    xml.config_mut().expand_empty_elements = true;
    let mut reader = Reader::default();
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        match xml.read_event_into(&mut buffer).map_err(Error::damaged)? {
            Event::Start(tag) if NO_CONTENT.contains(&tag.local_name().as_ref()) => {
                xml.read_to_end_into(tag.name(), &mut Vec::new()).map_err(Error::damaged)?;
            }
            Event::Start(tag) => reader.start(&tag),
            Event::End(tag) if tag.local_name().as_ref() == "spreadsheet" => return Ok(reader.sheets),
            Event::End(tag) => reader.end(tag.local_name().as_ref(), room)?,
            Event::Text(text) => reader.write(&text),
            Event::GeneralRef(name) => {
                reader.write(&quick_xml::escape::unescape(&format!("&{};", &*name)).map_err(Error::damaged)?);
            }
            Event::Eof => return Err(Error::damaged("its end is missing")),
            _ => {}
        }
    }
}

#[derive(Default)]
struct Reader {
    sheets: Vec<Sheet>,
    style: String,
    hidden_styles: HashSet<String>,
    sheet: Sheet,
    merges: Vec<Merge>,
    row: u32,
    column: u32,
    /// A row or a cell stands for this many equal ones.
    row_count: u32,
    cell_count: u32,
    /// The current row's texts, each after its column.
    cells: Vec<(u32, String)>,
    bare_value: Option<String>,
    paragraphs: Vec<String>,
    is_in_paragraph: bool,
}

impl Reader {
    fn start(&mut self, tag: &BytesStart<'_>) {
        let count = |name| attribute(tag, name).and_then(|count| count.parse().ok()).unwrap_or(1);
        match tag.local_name().as_ref() {
            "style" => self.style = attribute(tag, "name").unwrap_or_default(),
            "table-properties" if attribute(tag, "display").is_some_and(|shown| shown == "false") => {
                self.hidden_styles.insert(self.style.clone());
            }
            "table" => {
                let is_hidden = attribute(tag, "style-name").is_some_and(|style| self.hidden_styles.contains(&style));
                self.sheet = Sheet::new(&attribute(tag, "name").unwrap_or_default(), is_hidden);
                self.row = 0;
            }
            "table-row" => {
                self.row_count = count("number-rows-repeated");
                self.column = 0;
            }
            "table-cell" | "covered-table-cell" => {
                self.cell_count = count("number-columns-repeated");
                self.bare_value = VALUES.iter().find_map(|name| attribute(tag, name));
                self.paragraphs.clear();
                let rows = self.row..self.row.saturating_add(count("number-rows-spanned"));
                let columns = self.column..self.column.saturating_add(count("number-columns-spanned"));
                if rows.len() > 1 || columns.len() > 1 {
                    self.merges.push(Merge { rows, columns });
                }
            }
            "p" | "h" => {
                self.paragraphs.push(String::new());
                self.is_in_paragraph = true;
            }
            "s" => self.write(&" ".repeat(count("c").min(MOST_SPACES) as usize)),
            "tab" => self.write("\t"),
            "line-break" => self.write("\n"),
            _ => {}
        }
    }

    fn write(&mut self, text: &str) {
        if let Some(paragraph) = self.paragraphs.last_mut().filter(|_| self.is_in_paragraph) {
            *paragraph += text;
        }
    }

    fn end(&mut self, name: &str, room: &mut usize) -> Result<()> {
        match name {
            "p" | "h" => self.is_in_paragraph = false,
            "covered-table-cell" => self.column = self.column.saturating_add(self.cell_count),
            "table-cell" => self.end_cell(room)?,
            "table-row" => {
                let rows = self.row..self.row.saturating_add(self.row_count).min(u32::MAX - 1);
                for (column, text) in self.cells.drain(..) {
                    rows.clone().try_for_each(|row| self.sheet.add(row, column, &text, room))?;
                }
                self.row = rows.end;
            }
            "table" => {
                self.sheets.push(std::mem::take(&mut self.sheet).finish(std::mem::take(&mut self.merges), room)?)
            }
            _ => {}
        }
        Ok(())
    }

    fn end_cell(&mut self, room: &usize) -> Result<()> {
        let text = match self.bare_value.take() {
            Some(value) if self.paragraphs.is_empty() => value,
            // Formats pad their numbers, so that columns line up.
            Some(value) => with_its_sign(self.paragraphs.join("\n").trim(), &value),
            None => self.paragraphs.join("\n"),
        };
        let columns = self.column..self.column.saturating_add(self.cell_count).min(MOST_COLUMNS);
        if text.len().saturating_mul(columns.len()) > *room {
            return Err(Error::too_large());
        }
        self.column = columns.end;
        if !text.is_empty() {
            self.cells.extend(columns.map(|column| (column, text.clone())));
        }
        Ok(())
    }
}

/// Some formats tell a loss from a gain by its colour alone.
fn with_its_sign(shown: &str, value: &str) -> String {
    let may_be_a_sign = |letter: char| letter.is_alphabetic() || "-−–(▼▲△<".contains(letter);
    let is_negative = value.parse().is_ok_and(|number: f64| number < 0.0);
    let lacks_it = is_negative && shown.contains(|digit| matches!(digit, '1'..='9')) && !shown.contains(may_be_a_sign);
    if lacks_it { format!("-{shown}") } else { shown.into() }
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> Option<String> {
    let mut attributes = tag.attributes();
    let found =
        attributes.with_checks(false).flatten().find(|attribute| attribute.key.local_name().as_ref() == name)?;
    quick_xml::escape::unescape(&found.value).ok().map(String::from)
}
