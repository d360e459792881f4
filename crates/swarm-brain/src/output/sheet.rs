//! An output with columns: the input's, ours, and one for each field of the results.

use std::fs::File;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::cell::Cell;
use super::heading::{Heading, ID, OF_CONFIDENCE, PROPOSED, RULING, Role, USUAL, headings};
use super::records::{json_line, json_lines};
use crate::{Question, TableRow, Thought};

/// Further fields stay in `result` alone. Spreadsheets open no more than about a thousand columns.
const MOST_FIELDS: usize = 500;

/// Which of our columns an output has beside the usual ones.
#[derive(Clone, Default)]
pub(crate) struct Columns {
    /// They come between the input's and our usual ones.
    pub added: &'static [&'static str],
    pub has_confidence: bool,
    pub has_score: bool,
    pub ids: Ids,
}

/// When the lines of an output bear ids. Those name the run.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) enum Ids {
    #[default]
    Never,
    WhereRowsWait(String),
    Always(String),
}

impl Ids {
    pub fn run(&self) -> Option<&str> {
        match self {
            Self::Never => None,
            Self::WhereRowsWait(run) | Self::Always(run) => Some(run),
        }
    }
}

impl Columns {
    /// They come after the fields of the results, so that the columns which earlier releases wrote keep their places.
    fn after_fields(&self) -> impl Iterator<Item = &'static str> {
        OF_CONFIDENCE.into_iter().filter(|_| self.has_confidence).chain(self.has_score.then_some("score"))
    }
}

/// One line of a sheet.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Line {
    pub row: u32,
    pub id: String,
    /// In the spool they end with the fields that were known by then.
    pub cells: Vec<Cell>,
    pub after_fields: Vec<Cell>,
    pub review: Option<Review>,
}

/// What a person is asked in a line.
#[derive(Serialize, Deserialize)]
pub(super) struct Review {
    proposed: String,
    pub choices: Vec<String>,
}

/// The header depends on all the results, so the lines wait in a file until the end.
#[derive(Default)]
pub(super) struct Sheet {
    fields: Vec<String>,
    has_waiting_rows: bool,
}

impl Sheet {
    /// A line for each result and each question, and one for a row that has neither. `ids` are theirs, if they have any.
    pub fn write(
        &mut self,
        spool: &mut dyn Write,
        own: &Columns,
        (row, ids): (&TableRow, Vec<String>),
        thought: &Thought,
        added: &Map<String, Value>,
    ) -> io::Result<()> {
        let skipped = thought.skipped.first();
        let skipped = skipped.map(|first| format!("layer `{}`, task {}: {}", first.layer, first.path, first.error));
        let error = thought.error.as_ref().map(ToString::to_string).or(skipped).unwrap_or_default();
        let questions: &[Question] = if ids.is_empty() { &[] } else { &thought.waiting };
        self.has_waiting_rows |= !questions.is_empty();

        let mut ids = ids.into_iter();
        for index in 0..(thought.results.len() + questions.len()).max(1) {
            let result = thought.results.get(index).map_or("", String::as_str);
            let detail = thought.details.get(index);
            let question = index.checked_sub(thought.results.len()).and_then(|at| questions.get(at));
            // Whoever is to rule on an action in doubt has to be told what it is.
            let error = question.filter(|question| !question.can_edit).map_or(&error, |question| &question.message);
            let model = detail.and_then(|detail| detail.model.as_deref()).unwrap_or_default();
            let agreement = detail.and_then(|detail| detail.agreement).map(|share| (share * 1e4).round() / 1e4);

            let mut cells: Vec<Cell> = row.cells.iter().cloned().map(Cell::Text).collect();
            cells.extend(own.added.iter().map(|name| Cell::of(added.get(*name))));
            cells.extend([result, thought.status.as_str(), error, model].map(|text| Cell::Text(text.into())));
            cells.push(agreement.map_or(Cell::EMPTY, |share| Cell::Figure { figure: share.to_string() }));
            cells.extend(self.spread(result));

            let certainty = match question {
                Some(question) => json!({"confidence": question.confidence}),
                None => json!(detail.and_then(|detail| detail.certainty)),
            };
            let figure = |name: &str| Cell::of(if name == "score" { added.get(name) } else { certainty.get(name) });
            let review = |asked: &Question| Review { proposed: asked.result.clone(), choices: asked.choices.clone() };
            let line = Line {
                row: row.number,
                id: ids.next().unwrap_or_default(),
                cells,
                after_fields: own.after_fields().map(figure).collect(),
                review: question.map(review),
            };
            json_line(spool, &line)?;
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

    fn last_columns(&self, own: &Columns) -> &'static [&'static str] {
        match own.ids {
            _ if self.has_waiting_rows => &[PROPOSED, RULING, ID],
            Ids::Always(_) => &[ID],
            _ => &[],
        }
    }

    pub fn headings(&self, input: &[String], own: &Columns) -> Vec<Heading> {
        let before = own.added.iter().copied().chain(USUAL).map(Role::own);
        let after = own.after_fields().chain(self.last_columns(own).iter().copied()).map(Role::own);
        headings(input, before.chain(self.fields.iter().cloned().map(Role::Field)).chain(after))
    }

    /// The lines in the spool, each with a cell for each of the `width` headings.
    pub fn lines(&self, spool: File, own: &Columns, width: usize) -> impl Iterator<Item = io::Result<Line>> {
        let last_columns = self.last_columns(own);
        json_lines::<Line>(spool).map(move |line| {
            let mut line = line?;
            line.cells.resize(width - line.after_fields.len() - last_columns.len(), Cell::EMPTY);
            line.cells.append(&mut line.after_fields);
            line.cells.extend(last_columns.iter().map(|name| match (*name, &line.review) {
                (PROPOSED, Some(review)) => Cell::Text(review.proposed.clone()),
                (ID, _) => Cell::Text(line.id.clone()),
                _ => Cell::EMPTY,
            }));
            Ok(line)
        })
    }
}
