//! Writes an updated output from the ledger, over what a person has done to the file.

use std::io;

use serde_json::Map;

use super::owners::match_the_rest;
use super::planning::Update;
use super::rows::Rows;
use crate::output::{Columns, Heading, Ids, LineId, Merge, Output, Previous, Written};
use crate::stable::to_json;
use crate::{Problem, Table, Thought};

/// A person may save the file just while it is being written.
const TRIES: usize = 3;

impl Update {
    /// Writes all the rows, in one step. None if the file has them already. It blocks.
    ///
    /// # Errors
    /// If the file cannot be read or replaced. It is then as it was, and the history has all the results.
    pub fn write(mut self) -> Result<Option<Written>, Problem> {
        let mut tries = 0;
        loop {
            tries += 1;
            match self.write_once()? {
                Err(error) if error.kind() == io::ErrorKind::ResourceBusy && tries < TRIES => {}
                Err(error) => {
                    let message = format!("{} cannot be written: {error}", self.setting.output.display());
                    let hint =
                        "close it wherever it is open, or make room; the next update writes it with no new calls";
                    return Err(Problem::new(message, hint));
                }
                Ok(written) => return Ok(written),
            }
        }
    }

    fn write_once(&mut self) -> Result<io::Result<Option<Written>>, Problem> {
        let rows = Rows::read(&self.ledger)?;
        let (previous, lines_by_row) = match self.previous.take().filter(|(previous, _)| previous.is_as_it_was_read()) {
            Some((previous, lines_by_row)) => (Some(previous), Some(lines_by_row)),
            None => (self.setting.read_output(Some(&self.ledger), &rows.columns)?, None),
        };
        let mut merge = previous.as_ref().map(|previous| Merge::by_ids(previous, &self.run));
        if let Some(merge) = &mut merge {
            merge.lines_by_row.extend(lines_by_row.into_iter().flatten());
            for row in rows.all.iter().filter(|row| row.earlier.is_some()) {
                merge.lines_by_row.entry(row.number).and_modify(|old| old.are_current = false);
            }
            let is_key = |name: &String| self.setting.key.as_ref().is_some_and(|key| crate::text::same_name(key, name));
            match_the_rest(merge, &rows, rows.columns.iter().position(is_key));
        }

        let Rows { columns, all } = rows;
        let mut inputs = Vec::new();
        let mut records = Vec::new();
        for row in all {
            let number = row.number;
            let (input, record) = row.into_shown(&self.run);
            inputs.push((number, input));
            records.push(record);
        }
        let table = Table::of_kept_rows(&columns, &self.setting.task, inputs)?;
        let head = self.ledger.head()?;
        let is_written = head.is_written && self.table().len() == 0;
        if records.is_empty()
            || is_written && merge.as_ref().is_some_and(|merge| self.shows_all(merge, &table, &records))
        {
            return Ok(Ok(None));
        }

        let output = match self.spool(&table, &records) {
            Ok(output) => output,
            Err(error) => return Ok(Err(error)),
        };
        self.ledger.set_headings(&to_json(&with_those_on_disk(&output, previous.as_ref())))?;
        let written = output.finish_over(merge.as_ref());
        if written.is_ok() {
            self.ledger.mark_written()?;
        }
        Ok(written)
    }

    /// Whether the file has each row's present lines. A person may have saved an older copy over it.
    fn shows_all(&self, merge: &Merge<'_>, table: &Table, records: &[Thought]) -> bool {
        let mut records = records.iter();
        let mut shows_all = true;
        let read = table.read(|row| {
            let ids = records.next().map(|record| LineId::of_lines(&self.run, table, &row, record)).unwrap_or_default();
            let lines = merge.lines_by_row.get(&row.number).map_or(&[][..], |old| &old.lines);
            let wanted = if merge.previous.has_a_line_for_each_row() { 1 } else { ids.len() };
            let is_present = |line: &usize| ids.iter().any(|id| id == merge.previous.id_of(*line));
            shows_all = lines.len() == wanted && lines.iter().all(is_present);
            shows_all
        });
        read.is_ok() && shows_all
    }

    fn spool(&self, table: &Table, records: &[Thought]) -> io::Result<Output> {
        let has_confidence = self.setting.brain.has_confidence() || records.iter().any(|row| row.certainty().is_some());
        let columns = Columns { has_confidence, ids: Ids::Always(self.run.clone()), ..Columns::default() };
        let mut output = Output::to_file(&self.setting.output, table, columns)?;
        let mut records = records.iter();
        let mut written = Ok(());
        let read = table.read(|row| {
            written = records.next().map_or(Ok(()), |record| output.write(&row, record, &Map::new()));
            written.is_ok()
        });
        read.map_err(io::Error::other).and(written).map(|()| output)
    }
}

/// The headings of the new file, and of the old one too, which stays if the command is killed.
fn with_those_on_disk(output: &Output, previous: Option<&Previous>) -> Vec<Heading> {
    let mut headings = output.headings(previous);
    let mut old = previous.map(Previous::headings).unwrap_or_default();
    old.retain(|old| !headings.contains(old));
    headings.append(&mut old);
    headings
}
