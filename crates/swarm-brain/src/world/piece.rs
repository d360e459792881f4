//! What research finds.

use serde::{Deserialize, Serialize};

use crate::Problem;
use crate::text::size;

/// One piece of material for a prompt. This is stored.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Piece {
    pub source: String,
    pub text: String,
    /// The task of a labelled example.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
}

impl Piece {
    pub fn new(source: impl Into<String>, text: impl Into<String>) -> Self {
        Self { source: source.into(), text: text.into(), ..Self::default() }
    }
}

/// Pieces, and a line for each source that was passed over.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Gathered {
    pub pieces: Vec<Piece>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed_over: Vec<String>,
}

impl From<Vec<Piece>> for Gathered {
    fn from(pieces: Vec<Piece>) -> Self {
        Self { pieces, passed_over: Vec::new() }
    }
}

pub(super) fn too_large(largest: usize) -> Problem {
    Problem::past_limit("FileSize", format!("it is larger than `Limits.FileSize` ({})", size(largest)))
}
