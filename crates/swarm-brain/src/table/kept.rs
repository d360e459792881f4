//! Rows that the history has kept, as a table. They have the numbers under which they were first run.

use std::sync::Arc;

use super::folder::FileFacts;
use super::row_input::RowInput;
use super::{Format, Table, TableRow, template_over};
use crate::Problem;
use crate::template::Template;

impl Table {
    /// `task` is a column or a template, and `rows` are in the order of their numbers. There may be none.
    pub(crate) fn of_kept_rows(columns: &[String], task: &str, rows: Vec<(u32, RowInput)>) -> Result<Self, Problem> {
        let first_placeholder = Template::names_in(task).next();
        let has_tasks = !rows.is_empty();
        Ok(Self {
            path: Default::default(),
            task: if has_tasks { super::task_index(columns, first_placeholder.or(Some(task)))? } else { 0 },
            template: first_placeholder.filter(|_| has_tasks).map(|_| template_over(task, columns)).transpose()?,
            columns: columns.into(),
            rows: rows.len(),
            numbers: Some(rows.iter().map(|(number, _)| *number).collect()),
            format: Format::Kept(rows.into_iter().map(|(_, input)| input).collect::<Arc<[_]>>()),
            fingerprint: String::new(),
            has_semicolons: false,
        })
    }

    /// A table that is read as this one is, with other rows. `task` is a column.
    pub(crate) fn with_rows(&self, columns: Vec<String>, task: &str, rows: Vec<Vec<String>>) -> Result<Self, Problem> {
        let rows = (1..).zip(rows.into_iter().map(|cells| RowInput { cells, ..RowInput::default() })).collect();
        Ok(Self {
            path: self.path.clone(),
            has_semicolons: self.has_semicolons,
            ..Self::of_kept_rows(&columns, task, rows)?
        })
    }

    /// Whether its rows come from the history, so that their files may be gone.
    pub(crate) fn is_kept(&self) -> bool {
        matches!(self.format, Format::Kept(_))
    }

    /// What a folder's row was when the folder was listed.
    pub(crate) fn file_of(&self, row: &TableRow) -> Option<&FileFacts> {
        match &self.format {
            Format::Folder(files) => Some(&files[row.number as usize - 1].facts),
            Format::Kept(inputs) => inputs[self.numbers.as_ref()?.binary_search(&row.number).ok()?].file.as_ref(),
            _ => None,
        }
    }
}
