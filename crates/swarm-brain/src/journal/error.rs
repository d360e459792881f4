//! Why the history cannot be used.

use crate::{Problem, ProblemKind};

/// Why the history cannot be read or written. Whatever it held before is unharmed.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct HistoryError(pub(super) Problem);

impl HistoryError {
    pub(super) fn new(kind: ProblemKind, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self(Problem::of_kind(kind, message, hint))
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> &ProblemKind {
        self.0.kind()
    }

    /// What to do about it.
    pub fn hint(&self) -> &str {
        self.0.hint().unwrap_or_default()
    }
}

impl From<HistoryError> for Problem {
    fn from(error: HistoryError) -> Self {
        error.0
    }
}
