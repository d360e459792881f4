//! Why a file cannot be read.

use std::fmt::Display;

/// What is wrong with a file, and what to do about it. It does not name the file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What a program decides by.
    pub kind: ErrorKind,
    /// The cause.
    pub message: String,
    /// The next step.
    pub hint: String,
}

/// The errors that a caller has its own next step for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The file unpacks to more than it may.
    TooLarge,
    /// Its bytes are no text in the encoding that they were read in.
    WrongEncoding,
    /// Anything else.
    Other,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Other, message: message.into(), hint: hint.into() }
    }

    pub(crate) fn too_large() -> Self {
        Self { kind: ErrorKind::TooLarge, ..Self::new("it is too large once it is unpacked", "split it") }
    }

    pub(crate) fn encrypted() -> Self {
        Self::new("it is encrypted", "save a copy without its password")
    }

    pub(crate) fn damaged(cause: impl Display) -> Self {
        let cause: String = cause.to_string().chars().filter(|letter| !letter.is_control()).take(200).collect();
        Self::new(format!("it is damaged: {cause}"), "open it in the program that made it, and save it again")
    }
}
