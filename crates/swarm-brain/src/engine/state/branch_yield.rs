//! What has come of a branch.

use super::outcome::Failure;
use super::task::Task;

/// What has come of a task and of all that were split from it.
#[derive(Default)]
pub(crate) struct Yield {
    pub leaves: Vec<Task>,
    pub suspended: bool,
    /// The first in the order of the tasks.
    pub failure: Option<Box<Failure>>,
}

impl Yield {
    pub fn of(leaves: Vec<Task>) -> Self {
        Self { leaves, ..Self::default() }
    }

    pub fn suspended() -> Self {
        Self { suspended: true, ..Self::default() }
    }

    pub fn is_whole(&self) -> bool {
        !self.suspended && self.failure.is_none()
    }

    pub(crate) fn append(&mut self, mut later: Self) {
        self.leaves.append(&mut later.leaves);
        self.suspended |= later.suspended;
        match (&mut self.failure, later.failure) {
            (Some(first), Some(mut later)) => first.entries.append(&mut later.entries),
            (first, later) => *first = first.take().or(later),
        }
    }
}
