//! An output of JSON Lines, with a record for each row.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};

use serde::Serialize;
use serde_json::{Map, Value};

use super::heading::{ID, PROPOSED, RULING, Role, STATUS};
use super::merge::Merge;
use super::previous::OldColumn;
use crate::table::ColumnKey;
use crate::{Problem, TableRow, Thought};

/// The role of the cell in which a line that is read back has all its text.
pub(super) const WHOLE_RECORD: &str = "record";

/// Any other key in a line was added by a person.
const OWN_KEYS: [&str; 15] = [
    "row", "run", STATUS, "error", "skipped", "waiting", "results", "details", "usage", "seconds", "reviewed", "input",
    PROPOSED, RULING, ID,
];

type Object = Map<String, Value>;

#[derive(Serialize)]
struct Record<'a> {
    row: u32,
    #[serde(flatten)]
    thought: &'a Thought,
    #[serde(flatten)]
    added: &'a Object,
    input: Input<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    proposed: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ruling: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    swarm_id: Option<&'a str>,
}

struct Input<'a>(&'a [String], &'a TableRow);

impl Serialize for Input<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(&self.1.cells))
    }
}

/// `id` is that of the row's first question, if any waits.
pub(super) fn write_line(
    out: &mut dyn Write,
    (columns, row): (&[String], &TableRow),
    thought: &Thought,
    added: &Object,
    id: Option<&str>,
) -> io::Result<()> {
    let question = thought.waiting.first().filter(|_| id.is_some());
    let record = Record {
        row: row.number,
        thought,
        added,
        input: Input(columns, row),
        proposed: question.map(|question| question.result.as_str()),
        ruling: question.map(|_| ""),
        swarm_id: id,
    };
    json_line(out, &record)
}

pub(super) fn json_line(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

/// The lines as those of a sheet. A key that a person has added is a column, whose cells hold JSON.
pub(super) fn read(bytes: &[u8]) -> Result<(Vec<OldColumn>, Vec<Vec<String>>), Problem> {
    let mut columns = Vec::new();
    let mut places = HashMap::<(String, Option<Role>), usize>::new();
    let mut lines = Vec::new();
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    for object in serde_json::Deserializer::from_slice(bytes).into_iter::<Object>() {
        let object = match object {
            Ok(object) => object,
            // A batch that was killed while it wrote to a new file leaves the start of a line.
            Err(error) if error.is_eof() && !lines.is_empty() => break,
            Err(error) => return Err(Problem::new(error.to_string(), "correct that line, or delete it")),
        };
        let mut line = Vec::new();
        for (name, role, text) in cells_of(&object) {
            let place = *places.entry((name.clone(), role.clone())).or_insert_with(|| {
                columns.push(OldColumn { name, role });
                columns.len() - 1
            });
            line.resize(line.len().max(place + 1), String::new());
            line[place] = text;
        }
        lines.push(line);
    }
    lines.iter_mut().for_each(|line| line.resize(columns.len(), String::new()));
    Ok((columns, lines))
}

fn cells_of(object: &Object) -> Vec<(String, Option<Role>, String)> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let own = |name: &str, text: String| (name.to_owned(), Some(Role::own(name)), text);
    let mut cells = vec![own(WHOLE_RECORD, crate::stable::to_json(object))];
    cells.extend([STATUS, PROPOSED, RULING, ID].iter().filter_map(|name| Some(own(name, text(object.get(*name)?)))));
    if let Some(input) = object.get("input").and_then(Value::as_object) {
        let keys = ColumnKey::of_all(&input.keys().cloned().collect::<Vec<_>>());
        let inputs = input.iter().zip(keys);
        cells.extend(inputs.map(|((name, value), key)| (name.clone(), Some(Role::Input(key)), text(value))));
    }
    let added = object.iter().filter(|(name, _)| !OWN_KEYS.contains(&name.as_str()));
    cells.extend(added.map(|(name, value)| (name.clone(), None, value.to_string())));
    cells
}

/// Copies the lines, with what a person had added to each.
pub(super) fn write_merged(spool: File, file: &File, merge: &Merge<'_>) -> io::Result<()> {
    let previous = merge.previous;
    let mut out = BufWriter::new(file);
    for record in serde_json::Deserializer::from_reader(BufReader::new(spool)).into_iter::<Object>() {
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
