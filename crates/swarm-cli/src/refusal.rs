//! Why a command cannot do its job, and the exit codes.

use std::io;

use swarm_brain::{HistoryError, LoadError, Mistake, Problem, ProblemKind, SetupError, Status};

use crate::{advice, print};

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
    reason: Reason,
    must_start_anew: bool,
}

enum Reason {
    Unsaid,
    Problem { message: String, next_step: String },
    Mistakes(Vec<Mistake>),
}

impl Refusal {
    pub fn usage(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::of(USAGE, Reason::Problem { message: message.into(), next_step: hint.into() })
    }

    fn of(code: u8, reason: Reason) -> Self {
        Self { code, reason, must_start_anew: false }
    }

    pub fn failure(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code: FAILED, ..Self::usage(message, hint) }
    }

    /// A problem that is not the user's mistake.
    pub fn failed(problem: Problem) -> Self {
        Self { code: FAILED, ..problem.into() }
    }

    /// Offers another way on, if the problem is that the run has to start anew.
    pub fn or_in_place_of_starting_anew(mut self, way: &str) -> Self {
        if let (true, Reason::Problem { next_step, .. }) = (self.must_start_anew, &mut self.reason) {
            *next_step = format!("{way}; or {next_step}");
        }
        self
    }

    pub fn report(&self) -> u8 {
        match &self.reason {
            Reason::Unsaid => {}
            Reason::Problem { message, next_step } => print::error(message, next_step),
            Reason::Mistakes(mistakes) => mistakes.iter().for_each(print::mistake),
        }
        self.code
    }
}

impl From<LoadError> for Refusal {
    fn from(error: LoadError) -> Self {
        Self::of(USAGE, Reason::Mistakes(error.mistakes().to_vec()))
    }
}

impl From<HistoryError> for Refusal {
    fn from(error: HistoryError) -> Self {
        match error.kind() {
            ProblemKind::NoSuchRun | ProblemKind::RunDeleted | ProblemKind::WrongRuling => Problem::from(error).into(),
            _ => Self::failed(error.into()),
        }
    }
}

impl From<SetupError> for Refusal {
    fn from(error: SetupError) -> Self {
        match error {
            SetupError::Brain(mistakes) => mistakes.into(),
            SetupError::Refused(problem) if is_the_fault_of_the_history(&problem) => Self::failed(problem),
            SetupError::Refused(problem) => problem.into(),
            SetupError::History(error) => error.into(),
            other => Self::failure(other.to_string(), ""),
        }
    }
}

fn is_the_fault_of_the_history(problem: &Problem) -> bool {
    matches!(problem.kind(), ProblemKind::HistoryUnusable | ProblemKind::HistoryUnavailable)
}

/// Something wrong with what the user gave, such as a table that cannot be opened.
impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        let must_start_anew = *problem.kind() == ProblemKind::MustStartAnew;
        Self { must_start_anew, ..Self::usage(problem.to_string(), advice::after(&problem)) }
    }
}

/// Output that cannot be written. A reader that has left, as `head` does, has all that it wanted.
impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::of(0, Reason::Unsaid),
            io::ErrorKind::ResourceBusy => Self::failure(
                format!("the output cannot be written: {error}"),
                "close it; `swarm resume last` writes a run's output again",
            ),
            _ => Self::failure(
                format!("the output cannot be written: {error}"),
                "make room for it; `swarm resume last` writes a run's output again",
            ),
        }
    }
}
