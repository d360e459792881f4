//! The rows of a tuning: those of its table, and after them those of a table of held-out rows.

use std::path::Path;

use super::spec::TuningSpec;
use super::split::Labelled;
use crate::eval::{Evaluation, Marker};
use crate::{Brain, Problem, SetupError, Table, TableRow};

/// The column that a teacher's answers get, unless the table has one of that name.
const TEACHERS_COLUMN: &str = "teacher";

#[derive(Clone)]
pub(super) struct Rows {
    table: Table,
    /// The rows with higher numbers are held out.
    last_of_the_table: u32,
    pub has_given_test: bool,
    /// The table's columns that the table of held-out rows lacks.
    pub missing_in_test: Vec<String>,
    /// The columns of the answers.
    pub expect: Vec<String>,
    task: Option<String>,
    pub fingerprint: String,
}

impl Rows {
    pub fn read(spec: &TuningSpec, brain: &Brain) -> Result<Self, Problem> {
        let open = |file: &Path, sheet| match spec.expect.split_first() {
            Some((expect, also)) => Evaluation::of_sheet(brain, file, sheet, spec.task.as_deref(), expect, also)
                .map(|read| read.table().clone()),
            None => Table::open_as(file, spec.task.as_deref(), brain.dialect(sheet)),
        };
        let table = open(&spec.file, spec.sheet.as_deref())?;
        if table.is_folder() {
            return Err(Problem::new("a tuning takes a table, and this is a folder", "put the texts into a table"));
        }
        let mut columns = table.columns().to_vec();
        let mut expect = spec.expect.clone();
        let mut task = spec.task.clone();
        if expect.is_empty() {
            task.get_or_insert_with(|| table.task_column().into());
            let mut name = TEACHERS_COLUMN.to_owned();
            while table.column(&name).is_ok() {
                name.insert_str(0, "swarm_");
            }
            columns.push(name.clone());
            expect.push(name);
        }
        let mut cells = cells_of(&table, &columns)?;
        let last_of_the_table = cells.len() as u32;
        let mut fingerprint = table.fingerprint().to_owned();
        let mut missing_in_test = Vec::new();
        if let Some(file) = &spec.test {
            let test = open(file, None)?;
            missing_in_test.extend(columns.iter().filter(|name| test.column(name).is_err()).cloned());
            cells.extend(cells_of(&test, &columns)?);
            fingerprint += test.fingerprint();
        }
        let table = table.with_rows(columns, &expect[0], cells)?;
        Ok(Self {
            table,
            last_of_the_table,
            has_given_test: spec.test.is_some(),
            missing_in_test,
            expect,
            task,
            fingerprint,
        })
    }

    pub fn all(&self) -> Vec<TableRow> {
        let mut rows = Vec::new();
        // Rows that are in memory can always be read.
        drop(self.table.read(|row| {
            rows.push(row);
            true
        }));
        rows
    }

    pub fn is_held_out(&self, row: u32) -> bool {
        row > self.last_of_the_table
    }

    pub fn columns(&self) -> &[String] {
        self.table.columns()
    }

    /// The same rows with a teacher's answers, by the rows' numbers.
    pub fn answered(&self, answer_of: impl Fn(u32) -> Option<String>) -> Result<Self, Problem> {
        let answer = |mut row: TableRow| {
            row.cells.last_mut().into_iter().for_each(|cell| *cell = answer_of(row.number).unwrap_or_default());
            row.cells
        };
        let cells = self.all().into_iter().map(answer).collect();
        Ok(Self { table: self.table.with_rows(self.columns().into(), &self.expect[0], cells)?, ..self.clone() })
    }

    pub fn marker(&self, brain: &Brain, scorer: Option<&str>, metric: Option<&str>) -> Result<Marker, SetupError> {
        let mut evaluation = Evaluation::of_table(brain, self.table.clone(), self.task.as_deref(), &self.expect[1..])?;
        scorer.into_iter().try_for_each(|scorer| evaluation.score_by(scorer))?;
        metric.into_iter().try_for_each(|metric| evaluation.judge_by(metric))?;
        Ok(Marker::new(evaluation))
    }

    /// Those that have a task and an answer.
    pub fn labelled(&self, marker: &Marker) -> Vec<Labelled> {
        let labelled = |row: &TableRow| Labelled {
            number: row.number,
            task: marker.task_in(row).trim().into(),
            answer: marker.expected_in(row),
        };
        self.all().iter().map(labelled).filter(|row| !row.task.is_empty() && !row.answer.is_empty()).collect()
    }
}

/// In the order of `columns`. One that the table lacks is empty.
fn cells_of(table: &Table, columns: &[String]) -> Result<Vec<Vec<String>>, Problem> {
    let place = |(index, name): (usize, &String)| match table.columns().get(index) == Some(name) {
        true => Some(index),
        false => table.column(name).ok(),
    };
    let places: Vec<Option<usize>> = columns.iter().enumerate().map(place).collect();
    let mut rows = Vec::new();
    table.read(|row| {
        rows.push(places.iter().map(|place| place.map(|at| row.cells[at].clone()).unwrap_or_default()).collect());
        true
    })?;
    Ok(rows)
}
