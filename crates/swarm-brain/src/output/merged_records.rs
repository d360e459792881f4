//! Writes JSON Lines over those that a person may have added to.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use serde_json::Value;

use super::heading::{ID, PROPOSED, RULING};
use super::merge::Merge;
use super::old_records::WHOLE_RECORD;
use super::records::{Object, json_line, json_lines};

/// Copies the lines, with what a person had added to each.
pub(super) fn write(spool: File, file: &File, merge: &Merge<'_>) -> io::Result<()> {
    let previous = merge.previous;
    let mut out = BufWriter::new(file);
    for record in json_lines::<Object>(spool) {
        let mut record = record?;
        let row = record.get("row").and_then(Value::as_u64).unwrap_or_default() as u32;
        let id = record.get(ID).and_then(Value::as_str).unwrap_or_default();
        let (lines, is_current) = merge.forerunners(row, &[id]).pop().unwrap_or_default();
        for &line in &lines {
            let added = previous.columns.iter().zip(&previous.lines[line]).filter(|(column, _)| column.role.is_none());
            record.extend(added.filter_map(|(column, json)| Some((column.name.clone(), json.parse().ok()?))));
        }
        for name in [PROPOSED, RULING].into_iter().filter(|_| is_current) {
            record.entry(name).and_modify(|value| *value = previous.own_cell(lines[0], name).into());
        }
        json_line(&mut out, &record)?;
    }
    for line in merge.strays() {
        writeln!(out, "{}", previous.own_cell(line, WHOLE_RECORD))?;
    }
    out.flush()
}
