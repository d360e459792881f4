//! An output with columns: the input's, ours, and one for each field of the results.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use swarm_brain::{Table, TableRow, Thought};

use super::cell::Cell;
use super::file::replace;
use super::{delimited, workbook};
use crate::print::json_line;

const OWN_COLUMNS: [&str; 5] = ["result", "status", "error", "model", "agreement"];
const CONFIDENCE_COLUMNS: [&str; 2] = ["confidence", "unsure"];
/// Further fields stay in `result` alone. Spreadsheets open no more than about a thousand columns.
const MOST_FIELDS: usize = 500;

#[derive(Clone, Copy)]
pub(super) enum Format {
    /// With this separator.
    Delimited(u8),
    Workbook,
}

/// Which of our columns a sheet has beside the usual ones.
#[derive(Clone, Copy)]
pub struct Columns {
    /// They come between the input's and our usual ones.
    pub added: &'static [&'static str],
    pub has_confidence: bool,
    pub has_score: bool,
}

impl Columns {
    /// They come after the fields of the results, so that the columns which earlier releases wrote keep their places.
    fn last(self) -> Vec<&'static str> {
        let of_confidence = CONFIDENCE_COLUMNS.into_iter().filter(|_| self.has_confidence);
        of_confidence.chain(self.has_score.then_some("score")).collect()
    }
}

/// The header depends on the fields of all the results, so the lines wait in a file until the end.
pub struct Sheet {
    path: PathBuf,
    format: Format,
    columns: Vec<String>,
    own: Columns,
    fields: Vec<String>,
    spool: BufWriter<File>,
}

impl Sheet {
    pub(super) fn new(path: &Path, format: Format, table: &Table, own: Columns, spool: BufWriter<File>) -> Self {
        Self { path: path.into(), format, columns: table.columns().into(), own, fields: Vec::new(), spool }
    }
    /// A line for each result, and one for a row that has none.
    pub(super) fn write(&mut self, row: &TableRow, thought: &Thought, added: &Map<String, Value>) -> io::Result<()> {
        let score = added.get("score");
        let added: Vec<_> = self.own.added.iter().map(|name| Cell::of(added.get(*name))).collect();
        let skipped = thought
            .skipped
            .first()
            .map(|skipped| format!("layer `{}`, task {}: {}", skipped.layer, skipped.path, skipped.error));
        let error = thought.error.as_ref().map(ToString::to_string).or(skipped).unwrap_or_default();
        for index in 0..thought.results.len().max(1) {
            let result = thought.results.get(index).map_or("", String::as_str);
            let detail = thought.details.get(index);
            let model = detail.and_then(|detail| detail.model.as_deref()).unwrap_or_default();
            let agreement =
                detail.and_then(|detail| detail.agreement).map(|share| ((share * 1e4).round() / 1e4).to_string());
            let certainty = json!(detail.and_then(|detail| detail.certainty));
            let cell = |name: &str| Cell::of(if name == "score" { score } else { certainty.get(name) });
            // These wait at the line's start, since it is not yet known how many fields come before them.
            let mut line: Vec<_> = self.own.last().into_iter().map(cell).collect();
            line.extend(row.cells.iter().cloned().map(Cell::Text));
            line.extend_from_slice(&added);
            line.extend([result, thought.status.as_str(), &error, model].map(|text| Cell::Text(text.into())));
            line.push(agreement.map_or(Cell::EMPTY, |figure| Cell::Figure { figure }));
            line.extend(self.spread(result));
            json_line(&mut self.spool, &line)?;
        }
        Ok(())
    }

    /// If the result is a JSON object, its values for all the fields that are known by now.
    fn spread(&mut self, result: &str) -> Vec<Cell> {
        let Ok(object) = serde_json::from_str::<Map<String, Value>>(result) else { return Vec::new() };
        for key in object.keys() {
            if self.fields.len() < MOST_FIELDS && !self.fields.contains(key) {
                self.fields.push(key.clone());
            }
        }
        self.fields.iter().map(|field| Cell::of(object.get(field))).collect()
    }

    fn header(&self) -> Vec<String> {
        let mut taken: HashSet<_> = self.columns.iter().map(|name| name.to_lowercase()).collect();
        let free = |name: &str| {
            let mut name = name.to_owned();
            while !taken.insert(name.to_lowercase()) {
                name.insert_str(0, "swarm_");
            }
            name
        };
        let own = self.own.added.iter().copied().chain(OWN_COLUMNS).chain(self.fields.iter().map(String::as_str));
        let added = own.chain(self.own.last()).map(free);
        self.columns.iter().cloned().chain(added).collect()
    }

    pub(super) fn finish(self) -> io::Result<()> {
        let header = self.header();
        let last_columns = self.own.last().len();
        let mut spool = self.spool.into_inner()?;
        spool.rewind()?;
        let lines = serde_json::Deserializer::from_reader(BufReader::new(spool)).into_iter::<Vec<Cell>>().map(|line| {
            let mut line = line?;
            line.resize(header.len(), Cell::EMPTY);
            line.rotate_left(last_columns);
            Ok(line)
        });
        replace(&self.path, |file| match self.format {
            Format::Delimited(separator) => delimited::write(file, separator, &header, lines),
            Format::Workbook => workbook::write(file, &header, lines),
        })
    }
}
