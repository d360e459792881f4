//! Writes a sheet as CSV or TSV.

use std::borrow::Cow;
use std::fs::File;
use std::io;

use super::sheet::Line;

pub(super) fn write(
    file: &File,
    separator: u8,
    header: &[String],
    lines: impl Iterator<Item = io::Result<Line>>,
) -> io::Result<()> {
    let mut out = csv::WriterBuilder::new().delimiter(separator).from_writer(file);
    out.write_record(header.iter().map(|name| as_text(name).into_owned()))?;
    for line in lines {
        line?.cells.iter().try_for_each(|cell| out.write_field(as_text(cell.text()).as_bytes()))?;
        out.write_record(None::<&[u8]>)?;
    }
    out.flush()
}

/// An apostrophe keeps a spreadsheet from running a cell as a formula.
fn as_text(cell: &str) -> Cow<'_, str> {
    if needs_apostrophe(cell) { format!("'{cell}").into() } else { cell.into() }
}

pub(super) fn without_apostrophe(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_apostrophe(rest)).unwrap_or(cell)
}

fn needs_apostrophe(cell: &str) -> bool {
    let may_be_formula = cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    may_be_formula && !is_signed_amount(cell)
}

/// Whether a sign is followed by nothing that computes: only digits, what parts them, and a unit's symbol.
fn is_signed_amount(cell: &str) -> bool {
    let Some(amount) = cell.trim().strip_prefix(['+', '-']) else { return false };
    let is_plain = |letter: char| letter.is_ascii_digit() || ".,'’ \u{a0}\u{202f}\u{2009}%‰$€£¥₹₽₩₺".contains(letter);
    let (digits, exponent) = amount.split_once(['e', 'E']).unwrap_or((amount, "0"));
    let has_digits = digits.contains(|letter: char| letter.is_ascii_digit());
    amount.is_empty() || has_digits && digits.chars().all(is_plain) && exponent.parse::<i16>().is_ok()
}
