//! How an action on the world can fail.

use crate::Problem;

/// Why an action that must not happen twice has failed.
pub(crate) enum Mishap {
    /// It has certainly not happened.
    Undone(Problem),
    /// It may have happened all the same.
    Unknown(Problem),
}

impl Mishap {
    pub fn about(self, subject: &str) -> Self {
        match self {
            Self::Undone(problem) => Self::Undone(problem.about(subject)),
            Self::Unknown(problem) => Self::Unknown(problem.about(subject)),
        }
    }

    /// For an action that does no harm twice.
    pub fn problem(self) -> Problem {
        let (Self::Undone(problem) | Self::Unknown(problem)) = self;
        problem
    }
}

impl From<Problem> for Mishap {
    fn from(problem: Problem) -> Self {
        Self::Undone(problem)
    }
}
