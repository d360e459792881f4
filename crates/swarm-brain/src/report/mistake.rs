//! What is wrong with a brain's files, and where.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

/// A line of a file, or a flag.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub file: Arc<str>,
    /// Zero means the whole file.
    pub line: usize,
}

impl Place {
    pub fn whole(file: impl fmt::Display) -> Self {
        Self { file: file.to_string().into(), line: 0 }
    }

    pub fn at(&self, line: usize) -> Self {
        Self { file: self.file.clone(), line }
    }

    pub fn mistake(&self, message: impl Into<String>, hint: impl Into<String>) -> Mistake {
        Mistake { place: self.clone(), message: message.into(), hint: hint.into() }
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

/// One mistake in a brain, or one warning about it. It prints as its place and what is wrong.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[error("{place}: {message}")]
pub struct Mistake {
    pub(crate) place: Place,
    pub(crate) message: String,
    hint: String,
}

impl Mistake {
    /// What to do about it.
    pub fn hint(&self) -> &str {
        &self.hint
    }
}

/// Why a brain did not load: all its mistakes, in the order of their files and lines.
#[derive(Debug, Clone)]
pub struct LoadError {
    mistakes: Vec<Mistake>,
}

impl LoadError {
    /// The mistakes, of which there is at least one.
    pub fn mistakes(&self) -> &[Mistake] {
        &self.mistakes
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> =
            self.mistakes.iter().map(|mistake| format!("{mistake}\n  hint: {}", mistake.hint)).collect();
        formatter.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for LoadError {}

impl From<Mistake> for LoadError {
    fn from(mistake: Mistake) -> Self {
        Self { mistakes: vec![mistake] }
    }
}

/// Collects mistakes, so that reading can go on past each one.
#[derive(Default)]
pub(crate) struct Mistakes(Mutex<Vec<Mistake>>);

impl Mistakes {
    pub fn add(&self, mistake: Mistake) {
        self.0.lock().push(mistake);
    }

    pub fn extend(&self, mistakes: impl IntoIterator<Item = Mistake>) {
        self.0.lock().extend(mistakes);
    }

    /// The value, or nothing after noting why.
    pub fn keep<T>(&self, result: Result<T, Mistake>) -> Option<T> {
        result.map_err(|mistake| self.add(mistake)).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    pub fn into_vec(self) -> Vec<Mistake> {
        self.0.into_inner()
    }

    /// Whatever gives no value has noted a mistake.
    pub fn or<T>(self, value: Option<T>) -> Result<T, LoadError> {
        let mut mistakes = self.into_vec();
        mistakes.sort();
        mistakes.dedup();
        value.filter(|_| mistakes.is_empty()).ok_or(LoadError { mistakes })
    }
}
