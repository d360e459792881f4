//! What a specialist is given, and what it gives.

use serde::{Deserialize, Serialize};

/// A task with its right result.
#[derive(Debug, Clone)]
pub struct Example {
    /// Where it stands, for messages, such as `row 7`.
    pub place: String,
    /// The text.
    pub task: String,
    /// A label, or a JSON object.
    pub result: String,
    /// The task's embedding, of length 1. It is empty for all examples or for none.
    pub vector: Vec<f32>,
}

impl Example {
    pub(crate) fn query(&self) -> Query<'_> {
        Query { task: &self.task, vector: &self.vector }
    }
}

/// A task to be answered.
#[derive(Debug, Clone, Copy)]
pub struct Query<'a> {
    /// The text.
    pub task: &'a str,
    /// As in the examples.
    pub vector: &'a [f32],
}

/// A result, with the chance that it is right.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// A label, or a JSON object.
    pub result: String,
    /// From 0 to 1.
    pub confidence: f64,
    /// One for each field of an object that has a value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<FieldAnswer>,
    /// The next likeliest labels, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runners_up: Vec<String>,
}

/// How sure one field of an [`Answer`] is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FieldAnswer {
    /// Its key.
    pub name: String,
    /// From 0 to 1.
    pub confidence: f64,
    /// The characters of the task that it is taken from.
    pub span: Option<std::ops::Range<usize>>,
}

/// Why nothing can be learned from some examples.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Unlearnable {
    /// The cause.
    pub message: String,
    /// The next step.
    pub hint: &'static str,
}

/// Names the first few of many things in a note.
pub(crate) fn some_of(things: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const NAMED: usize = 3;
    let mut things = things.into_iter();
    let named: Vec<String> = things.by_ref().take(NAMED).map(|thing| thing.as_ref().into()).collect();
    match things.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
