//! Why the history cannot be used.

use crate::Problem;

impl From<crate::HistoryError> for Problem {
    fn from(error: crate::HistoryError) -> Self {
        Self::new(error.to_string(), error.hint())
    }
}

/// Why the history cannot be read or written. Whatever it held before is unharmed.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct HistoryError {
    pub(super) message: String,
    pub(super) hint: String,
    pub(super) misuse: bool,
}

impl HistoryError {
    pub(super) fn misuse(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { message: message.into(), hint: hint.into(), misuse: true }
    }

    /// What to do about it.
    pub fn hint(&self) -> &str {
        &self.hint
    }

    /// Whether the store is well, and what was asked for is not in it.
    #[doc(hidden)]
    pub fn is_misuse(&self) -> bool {
        self.misuse
    }
}
