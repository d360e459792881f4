//! An output of JSON Lines, with a record for each row.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{TableRow, Thought};

pub(super) type Object = Map<String, Value>;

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

/// Reads back what [`json_line`] has written.
pub(super) fn json_lines<T: DeserializeOwned>(spool: File) -> impl Iterator<Item = io::Result<T>> {
    BufReader::new(spool).lines().map(|line| Ok(serde_json::from_str(&line?)?))
}

pub(super) fn json_line(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}
