//! What went wrong in a run.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What went wrong, and what to do about it. In JSON it is its message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(into = "String", from = "String")]
#[error("{message}")]
pub struct Problem {
    pub(crate) message: String,
    pub(crate) hint: Option<String>,
}

impl Problem {
    pub(crate) fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { message: message.into(), hint: Some(hint.into()) }
    }

    /// The same problem, after the name of what it is about.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    /// The next step, if one is known.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

impl From<Problem> for String {
    fn from(problem: Problem) -> Self {
        problem.message
    }
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self { message, hint: None }
    }
}

impl From<crate::Fault> for Problem {
    fn from(fault: crate::Fault) -> Self {
        Self { message: fault.reason, hint: fault.hint }
    }
}
