//! Reads the records of CSV, TSV and plain lines.

use std::io::Read;

use csv::{ByteRecord, ReaderBuilder};

use super::meter::Meter;
use super::snapshot::{Snapshot, unreadable};
use crate::Problem;

/// No text has this byte, so with it as the separator each record is one cell.
pub(super) const NO_SEPARATOR: u8 = 0xFF;
/// Read after the file. If it is not a record of its own, a quote was left open and has swallowed it.
const END: &str = "\n\u{0}end";

#[derive(Debug, Clone, Copy)]
pub(super) struct Layout {
    pub separator: u8,
    pub quoted: bool,
    /// The records above the first row: titles and the header.
    pub above: usize,
}

impl Layout {
    pub const LINES: Self = Self { separator: NO_SEPARATOR, quoted: false, above: 0 };

    /// Gives `visit` each record and its line, until that returns false.
    pub fn records(
        &self,
        file: &Snapshot,
        mut visit: impl FnMut(u64, Vec<String>) -> Result<bool, Problem>,
    ) -> Result<(), Problem> {
        let meter = Meter::default();
        let source = UnixLines(meter.on(file.text()), false).chain(END.as_bytes());
        let mut reader = ReaderBuilder::new()
            .delimiter(self.separator)
            .quoting(self.quoted)
            .has_headers(false)
            .flexible(true)
            .from_reader(source);
        let mut record = ByteRecord::new();
        while reader.read_byte_record(&mut record).map_err(unreadable)? && record.as_slice() != &END.as_bytes()[1..] {
            meter.row_ended();
            // The reader's own position of a record is that of the line breaks before it, so count back from its end.
            let breaks = record.as_slice().iter().filter(|byte| **byte == b'\n').count();
            let line =
                reader.position().line() - breaks as u64 - u64::from(!record.as_slice().ends_with(END.as_bytes()));
            if record.as_slice().ends_with(END.as_bytes()) {
                return Err(Problem::new(
                    format!("a quote near line {line} is never closed"),
                    "close it; inside a cell, write a quote twice",
                ));
            }
            let cell = |bytes| std::str::from_utf8(bytes).ok().filter(|cell| !cell.contains('\0')).map(String::from);
            let Some(cells) = record
                .iter()
                .map(cell)
                .collect::<Option<Vec<_>>>()
                .filter(|cells| self.separator != NO_SEPARATOR || cells.len() == 1)
            else {
                return Err(Problem::of_kind(
                    crate::ProblemKind::WrongEncoding,
                    format!("line {line} is not UTF-8 text"),
                    "save the file as UTF-8 (\"CSV UTF-8\" in a spreadsheet), or name its encoding",
                ));
            };
            if !visit(line, cells)? {
                break;
            }
        }
        Ok(())
    }

    /// Gives `visit` the cells of each row below the header, one for each column.
    pub fn rows(
        &self,
        file: &Snapshot,
        columns: usize,
        visit: &mut dyn FnMut(Vec<String>) -> bool,
    ) -> Result<(), Problem> {
        let mut seen = 0;
        self.records(file, |line, mut cells| {
            seen += 1;
            if seen <= self.above {
                return Ok(true);
            }
            if cells.iter().skip(columns).any(|cell| !cell.trim().is_empty()) {
                let message = format!("line {line} has {} cells, and the header has {columns}", cells.len());
                return Err(Problem::new(
                    message,
                    "put quotes around a cell that holds the separator, or name the column",
                ));
            }
            cells.resize(columns, String::new());
            Ok(visit(cells))
        })
    }
}

/// Ends every line with a line feed alone, inside cells too. The flag says that the last byte was a carriage return.
struct UnixLines<R>(R, bool);

impl<R: Read> Read for UnixLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        loop {
            let read = self.0.read(buffer)?;
            let mut kept = 0;
            for at in 0..read {
                let byte = buffer[at];
                if !(std::mem::replace(&mut self.1, byte == b'\r') && byte == b'\n') {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
            }
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}
