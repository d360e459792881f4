//! The column `swarm_id`, by which a line is known again after it has been sorted, copied or retyped.

use std::fmt;

use crate::stable::mix;
use crate::{Table, TableRow, Thought};

/// It is written as `RUN-ROW-TAG`. Users keep it in their files, so that form never changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct LineId<'a> {
    pub run: &'a str,
    pub row: u32,
    /// The id of the question that waits in the line, or else a hash of its task and then one of its result.
    pub tag: &'a str,
}

const DIGITS_OF_TASK: usize = 6;
const DIGITS_OF_RESULT: usize = 4;

fn digits(count: usize, text: &str) -> String {
    format!("{:016x}", mix(&text))[..count].into()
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

    /// Whether it was written for a file with this hash. None if it does not tell.
    pub fn is_of_file(&self, hash: &str) -> Option<bool> {
        self.result().map(|_| self.tag.starts_with(&digits(DIGITS_OF_TASK, hash)))
    }

    /// The part that stays the same where another task has the same result.
    pub fn result(&self) -> Option<&'a str> {
        self.tag.get(DIGITS_OF_TASK..).filter(|_| self.question().is_none())
    }

    /// Those of a row's lines: one for each result and each question, and one for a row that has neither.
    pub fn of_lines(run: &str, table: &Table, row: &TableRow, thought: &Thought) -> Vec<String> {
        let task = match table.file_of(row) {
            Some(file) => file.hash.clone().unwrap_or_default(),
            None => table.task_of(row),
        };
        let results = thought.results.len().max(usize::from(thought.waiting.is_empty()));
        let of_task = digits(DIGITS_OF_TASK, &task);
        let of_result = |index: usize| {
            of_task.clone() + &digits(DIGITS_OF_RESULT, thought.results.get(index).map_or("", |text| text))
        };
        let tags = (0..results).map(of_result).chain(thought.waiting.iter().map(|question| question.id.clone()));
        tags.map(|tag| LineId { run, row: row.number, tag: &tag }.to_string()).collect()
    }
}

impl fmt::Display for LineId<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-{}-{}", self.run, self.row, self.tag)
    }
}
