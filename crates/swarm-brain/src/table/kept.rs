//! Rows that the history has kept, as a table. They have the numbers under which they were first run.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::folder::FileFacts;
use super::{Format, Table, TableRow, template_over};
use crate::Problem;
use crate::template::Template;

/// All that is known of a row before it is run.
// Stored fields may be added, and never changed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RowInput {
    pub cells: Vec<String>,
    /// A hash of what the brain is given of it. It is 0 if that is not known.
    pub work: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<FileFacts>,
}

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

/// Tells a column from the others of its table, in a way that outlasts a change of their order.
// It is stored.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ColumnKey {
    name: String,
    /// How many before it have the same name.
    namesakes: usize,
}

impl ColumnKey {
    pub fn of_all(names: &[String]) -> Vec<Self> {
        let mut counts = std::collections::HashMap::<String, usize>::new();
        let key = |name: &String| {
            let name = name.trim().to_lowercase();
            let count = counts.entry(name.clone()).or_default();
            Self { name, namesakes: std::mem::replace(count, *count + 1) }
        };
        names.iter().map(key).collect()
    }
}
