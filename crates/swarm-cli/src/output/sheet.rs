//! An output with columns: the input's, ours, and one for each field of the results.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use swarm_brain::{Table, TableRow, Thought};

use super::cell::Cell;
use super::file::replace;
use super::{delimited, workbook};
use crate::print::json_line;

const OWN_COLUMNS: [&str; 5] = ["result", "status", "error", "model", "agreement"];
/// Further fields stay in `result` alone. Spreadsheets open no more than about a thousand columns.
const MOST_FIELDS: usize = 500;

#[derive(Clone, Copy)]
pub(super) enum Format {
    /// With this separator.
    Delimited(u8),
    Workbook,
}

/// The header depends on the fields of all the results, so the lines wait in a file until the end.
pub struct Sheet {
    path: PathBuf,
    format: Format,
    columns: Vec<String>,
    /// The columns that come between the input's and our usual ones.
    added: &'static [&'static str],
    fields: Vec<String>,
    spool: BufWriter<File>,
}

impl Sheet {
    pub(super) fn new(
        path: &Path,
        format: Format,
        table: &Table,
        added: &'static [&'static str],
        spool: BufWriter<File>,
    ) -> Self {
        Self { path: path.into(), format, columns: table.columns().into(), added, fields: Vec::new(), spool }
    }
    /// A line for each result, and one for a row that has none.
    pub(super) fn write(&mut self, row: &TableRow, thought: &Thought, added: &Map<String, Value>) -> io::Result<()> {
        let added: Vec<_> = self.added.iter().map(|name| Cell::of(added.get(*name))).collect();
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
            let mut line: Vec<_> = row.cells.iter().cloned().map(Cell::Text).collect();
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
        let added =
            self.added.iter().copied().chain(OWN_COLUMNS).chain(self.fields.iter().map(String::as_str)).map(free);
        self.columns.iter().cloned().chain(added).collect()
    }

    pub(super) fn finish(self) -> io::Result<()> {
        let header = self.header();
        let mut spool = self.spool.into_inner()?;
        spool.rewind()?;
        let lines = serde_json::Deserializer::from_reader(BufReader::new(spool)).into_iter::<Vec<Cell>>().map(|line| {
            let mut line = line?;
            line.resize(header.len(), Cell::EMPTY);
            Ok(line)
        });
        replace(&self.path, |file| match self.format {
            Format::Delimited(separator) => delimited::write(file, separator, &header, lines),
            Format::Workbook => workbook::write(file, &header, lines),
        })
    }
}
