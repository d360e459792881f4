//! How an action on the world can fail.

use crate::Problem;

/// Why an action that must not happen twice has failed.
pub(crate) enum ActionError {
    /// It has certainly not happened.
    NotDone(Problem),
    /// It may have happened all the same.
    InDoubt(Problem),
}

impl ActionError {
    pub fn about(self, subject: &str) -> Self {
        match self {
            Self::NotDone(problem) => Self::NotDone(problem.about(subject)),
            Self::InDoubt(problem) => Self::InDoubt(problem.about(subject)),
        }
    }

    /// For an action that does no harm twice.
    pub fn problem(self) -> Problem {
        let (Self::NotDone(problem) | Self::InDoubt(problem)) = self;
        problem
    }
}

impl From<Problem> for ActionError {
    fn from(problem: Problem) -> Self {
        Self::NotDone(problem)
    }
}
