//! A place in a brain's files.

use std::fmt;
use std::sync::Arc;

/// A line of a file, or a flag.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub file: Arc<str>,
    /// Zero means the whole file.
    pub line: usize,
    pub part: PartOfLine,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PartOfLine {
    Whole,
    /// Counted in characters from 0.
    Columns {
        start: usize,
        end: usize,
    },
    /// Where this text first stands.
    Text(Arc<str>),
}

impl Place {
    pub fn whole(file: impl fmt::Display) -> Self {
        Self::line_of(file.to_string().into(), 0)
    }

    pub fn line_of(file: Arc<str>, line: usize) -> Self {
        Self { file, line, part: PartOfLine::Whole }
    }

    /// Another line of the same file.
    pub fn at(&self, line: usize) -> Self {
        Self::line_of(self.file.clone(), line)
    }

    pub fn columns(self, start: usize, end: usize) -> Self {
        Self { part: PartOfLine::Columns { start, end }, ..self }
    }

    pub fn text(self, text: &str) -> Self {
        Self { part: PartOfLine::Text(text.into()), ..self }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            // A flag has no lines.
            line if line == 0 || self.file.starts_with("--") => write!(formatter, "{}", self.file),
            line => write!(formatter, "{}:{line}", self.file),
        }
    }
}
