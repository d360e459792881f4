//! What effects touch: files, the web, knowledge, tools and mail. Nothing here knows of layers or the journal.
//!
//! Every path, address and recipient comes with its [`Trust`], and `allow` alone rules on those that have none.

mod address;
mod allow;
pub(crate) mod document;
mod files;
mod knowledge;
mod mail;
mod pdf;
mod tools;
mod web;
pub(crate) mod write;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use self::allow::{Allow, Guard, NetRule, real};
pub(crate) use self::files::{Located, walk};
pub use self::knowledge::Learned;
pub(crate) use self::knowledge::{Corpus, Embed, Knowledge, Refreshed};
pub(crate) use self::mail::{Letter, Post, Security, mailbox};
pub(crate) use self::tools::{Offered, Server, Transport};
pub(crate) use self::web::{Web, address_of, shown};
use crate::Problem;

/// What a brain declares of the world.
#[derive(Default)]
pub(crate) struct World {
    pub allow: Arc<Allow>,
    pub web: Arc<Web>,
    pub knowledge: Vec<Arc<Knowledge>>,
    pub servers: Vec<Arc<Server>>,
    pub post: Option<Post>,
}

/// Who chose a target.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Trust {
    /// The brain's author or its user wrote it out.
    Written,
    /// The author wrote this start of it, and the rest came from a task, a reply or a script.
    After(String),
}

impl Trust {
    pub const NONE: Self = Self::After(String::new());
}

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

/// Runs disk or CPU work away from the threads that do I/O.
pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop this task too.
        Err(_) => std::future::pending().await,
    }
}
