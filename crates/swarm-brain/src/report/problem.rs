//! What went wrong in a run.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What went wrong, and what to do about it. In JSON it is its message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(into = "String", from = "String")]
#[error("{message}")]
pub struct Problem {
    pub(crate) kind: ProblemKind,
    pub(crate) message: String,
    pub(crate) hint: Option<String>,
}

/// What sort of thing went wrong. A program decides by this, and never by a message, whose wording may change.
///
/// A later version may give a kind of its own to what is [`Other`](Self::Other) now.
// It is stored with a failed effect, so a variant's name and fields never change.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProblemKind {
    /// One of the brain's `Limits` was reached.
    Limit {
        /// Its key, such as `Tokens`.
        key: String,
    },
    /// A path or an address is outside the brain's `Allow`.
    NotAllowed {
        /// `Read`, `Write` or `Net`.
        key: String,
        /// The path or the host that would have to be added there.
        target: String,
    },
    /// No host gave a reply to a call.
    NoReply,
    /// A web server refused a request.
    HttpRefusal {
        /// The status of its answer.
        status: u16,
    },
    /// A table has no column of the name that was given, or it is unclear which one is meant.
    UnknownColumn {
        /// The column whose name is nearest.
        nearest: Option<String>,
    },
    /// A choice in a [`RunSpec`](crate::RunSpec) does not suit its brain or its table.
    WrongChoice {
        /// The name of the field, such as `expect`.
        field: String,
    },
    /// A file's bytes are no text in the encoding that they were read in.
    WrongEncoding,
    /// A file is a picture or a scan where text is needed, and the brain has no `OCR`.
    NeedsOcr,
    /// The run cannot go on with its table or its files as they are, so a new one has to be started.
    MustStartAnew,
    /// No folder, file or built-in brain has this name.
    NoSuchBrain,
    /// No run has this id, or several ids start so.
    NoSuchRun,
    /// The run has been deleted, in whole or in part.
    RunDeleted,
    /// Another process owns the run.
    RunInProgress,
    /// The question is no longer open, or does not take this ruling.
    WrongRuling,
    /// An edit does not fit its layer's `Choices` or `Schema`.
    Misfit,
    /// The history is damaged, or its folder cannot be written.
    HistoryUnusable,
    /// The history's disk is full, or another program holds the file. It will work again once that has passed.
    HistoryUnavailable,
    /// Anything else.
    #[default]
    #[serde(other)]
    Other,
}

impl ProblemKind {
    pub(crate) fn is_other(&self) -> bool {
        *self == Self::Other
    }
}

impl Problem {
    pub(crate) fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::of_kind(ProblemKind::Other, message, hint)
    }

    pub(crate) fn of_kind(kind: ProblemKind, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: Some(hint.into()) }
    }

    /// `key` is the limit's name under `Limits`.
    pub(crate) fn past_limit(key: &str, message: impl Into<String>) -> Self {
        Self::of_kind(ProblemKind::Limit { key: key.into() }, message, format!("raise `Limits.{key}` in the brain"))
    }

    /// `field` is the choice's name in a `RunSpec`.
    pub(crate) fn wrong_choice(field: &str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::of_kind(ProblemKind::WrongChoice { field: field.into() }, message, hint)
    }

    /// The same problem, after the name of what it is about.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> &ProblemKind {
        &self.kind
    }

    /// The next step, if one is known. It names no flag or route, so a program may add its own for the [kind](Self::kind).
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
        Self { kind: ProblemKind::Other, message, hint: None }
    }
}

impl From<crate::Fault> for Problem {
    fn from(fault: crate::Fault) -> Self {
        Self { kind: ProblemKind::Other, message: fault.reason, hint: fault.hint }
    }
}

impl From<swarm_documents::Error> for Problem {
    fn from(error: swarm_documents::Error) -> Self {
        use swarm_documents::ErrorKind;
        match error.kind {
            ErrorKind::TooLarge => Self::past_limit("FileSize", "it unpacks to far more than `Limits.FileSize`"),
            ErrorKind::WrongEncoding => Self::of_kind(ProblemKind::WrongEncoding, error.message, error.hint),
            ErrorKind::Other => Self::new(error.message, error.hint),
        }
    }
}
