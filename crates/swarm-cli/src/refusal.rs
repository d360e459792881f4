//! Why a command cannot do its job, and the exit codes.

use std::io;

use swarm_brain::{HistoryError, LoadError, Problem, Status};

use crate::print;

pub const FAILED: u8 = 1;
pub const USAGE: u8 = 2;
pub const INTERRUPTED: u8 = 130;

/// A command gives its exit code.
pub type Exit = Result<u8, Refusal>;

pub fn exit_code(status: Status) -> u8 {
    match status {
        Status::Done => 0,
        Status::Waiting => 3,
        Status::Limited => 4,
        Status::Interrupted => INTERRUPTED,
        _ => FAILED,
    }
}

pub struct Refusal {
    code: u8,
    /// Each with its next step.
    errors: Vec<(String, String)>,
}

impl Refusal {
    pub fn usage(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code: USAGE, errors: vec![(message.into(), hint.into())] }
    }

    pub fn failure(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code: FAILED, ..Self::usage(message, hint) }
    }

    /// A problem that is not the user's mistake.
    pub fn failed(problem: Problem) -> Self {
        Self { code: FAILED, ..problem.into() }
    }

    pub fn report(&self) -> u8 {
        for (message, hint) in &self.errors {
            print::error(message, hint);
        }
        self.code
    }
}

impl From<LoadError> for Refusal {
    fn from(error: LoadError) -> Self {
        Self {
            code: USAGE,
            errors: error.mistakes().iter().map(|mistake| (mistake.to_string(), mistake.hint().into())).collect(),
        }
    }
}

impl From<HistoryError> for Refusal {
    fn from(error: HistoryError) -> Self {
        Self { code: if error.is_misuse() { USAGE } else { FAILED }, ..Self::usage(error.to_string(), error.hint()) }
    }
}

/// A table that cannot be opened.
impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self::usage(problem.to_string(), problem.hint().unwrap_or_default())
    }
}

/// Output that cannot be written. A reader that has left, as `head` does, has all that it wanted.
impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self { code: 0, errors: Vec::new() },
            _ => Self::failure(
                format!("the output cannot be written: {error}"),
                "make room for it; `swarm resume last` writes a run's output again",
            ),
        }
    }
}
