//! The column `swarm_id`, by which a line is known again after it has been sorted, copied or retyped.

use std::fmt;

use crate::stable::mix;
use crate::{Table, TableRow, Thought};

/// It is written as `RUN-ROW-TAG`. Users keep it in their files, so that form never changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct LineId<'a> {
    pub run: &'a str,
    pub row: u32,
    /// The id of the question that waits in the line, or else a hash that changes with its task and its result.
    pub tag: &'a str,
}

impl<'a> LineId<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut parts = text.trim().split('-');
        let id = Self { run: parts.next()?, row: parts.next()?.parse().ok()?, tag: parts.next()? };
        parts.next().is_none().then_some(id)
    }

    pub fn question(&self) -> Option<&'a str> {
        self.tag.starts_with('q').then_some(self.tag)
    }

    /// Those of a row's lines: one for each result and each question, and one for a row that has neither.
    pub fn of_lines(run: &str, table: &Table, row: &TableRow, thought: &Thought) -> Vec<String> {
        let task = match table.file_of(row) {
            Some(file) => file.hash.clone().unwrap_or_default(),
            None => table.task_of(row),
        };
        let results = thought.results.len().max(usize::from(thought.waiting.is_empty()));
        let of_result = |index: usize| format!("{:06x}", mix(&(&task, index, thought.results.get(index))) >> 40);
        let tags = (0..results).map(of_result).chain(thought.waiting.iter().map(|question| question.id.clone()));
        tags.map(|tag| LineId { run, row: row.number, tag: &tag }.to_string()).collect()
    }
}

impl fmt::Display for LineId<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-{}-{}", self.run, self.row, self.tag)
    }
}
