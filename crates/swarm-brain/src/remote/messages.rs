//! A row and its result on their way between machines. Other versions read these, so fields may be added and
//! never changed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use swarm_models::PictureFile;

use crate::stable::to_json;
use crate::text::{Text, size};
use crate::{Fault, FaultKind, Problem, ProblemKind, Status, Thought};

/// The bytes of JSON in a call, a reply or a row's task. Temporal takes 2 MB.
pub(super) const LARGEST_MESSAGE: usize = 1 << 20;

/// The same for a row's results. Those of a whole part must fit into a history of 50 MB.
pub(super) const LARGEST_REPORT: usize = 256 << 10;

/// One row, as a worker gets it.
#[derive(Clone, Serialize, Deserialize)]
pub struct RowOrder {
    /// The row's number.
    pub row: u32,
    pub(super) task: Text,
    pub(super) columns: Vec<(String, Text)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) pictures: Vec<Arc<PictureFile>>,
    /// The client's `OCR` decides this, whatever the worker's is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) are_pictures_read: bool,
}

/// A row with pictures has a column of this name. A worker that knows no pictures would pass over their field, but it
/// refuses a column that is none of its brain's `Vars`.
pub(super) const PICTURES_COLUMN: &str = "%%pictures%%";

/// How a row went.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub(super) thought: Thought,
    /// A problem's JSON is its message alone.
    hint: Option<String>,
    #[serde(default, skip_serializing_if = "ProblemKind::is_other")]
    kind: ProblemKind,
}

impl Report {
    /// A row that has no result.
    pub fn failure(problem: impl Into<Problem>) -> Self {
        Thought { status: Status::Failed, error: Some(problem.into()), ..Thought::default() }.into()
    }
}

impl From<Thought> for Report {
    fn from(thought: Thought) -> Self {
        let hint = thought.error.as_ref().and_then(|problem| problem.hint.clone());
        let kind = thought.error.as_ref().map(|problem| problem.kind.clone()).unwrap_or_default();
        Self { thought, hint, kind }
    }
}

impl From<Report> for Thought {
    fn from(Report { mut thought, hint, kind }: Report) -> Self {
        thought.error = thought.error.map(|problem| Problem { kind, hint, ..problem });
        thought
    }
}

/// Gives the bytes of a value's JSON, unless they are too many.
pub(super) fn weigh(what: &str, value: &impl Serialize, most: usize) -> Result<usize, Fault> {
    match to_json(value).len() {
        bytes if bytes <= most => Ok(bytes),
        bytes => {
            let reason = format!("the {what} has {bytes} bytes, and the limit through Temporal is {}", size(most));
            Err(Fault::new(FaultKind::Rejected, reason).hint("split the work, or run it without Temporal"))
        }
    }
}
