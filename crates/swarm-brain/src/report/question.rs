//! What a person is asked, and what they answer.

use serde::{Deserialize, Serialize};

use super::problem::{Problem, ProblemKind};

/// What a checkpoint asks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Question {
    /// Tells it from every other question of its run, such as another that waits at the same path.
    #[serde(default)]
    pub id: String,
    /// The path of the signal that waits.
    pub path: String,
    /// Its layer.
    pub layer: String,
    /// The checkpoint's message.
    pub message: String,
    /// The result to rule on.
    pub result: String,
    /// Whether the layer has a model to give feedback to.
    pub can_retry: bool,
    /// False if the question is whether to repeat what a crash may have left undone, which takes a yes or a no.
    #[serde(default = "yes")]
    pub can_edit: bool,
    /// What an edit should be one of, if the layer has `Choices`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
    /// What an edit should fit, if the layer has a `Schema`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<serde_json::Value>,
    /// Whether the result becomes an example if it is approved or edited.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub teaches: bool,
    /// That of the result, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
}

// A confidence is never NaN.
impl Eq for Question {}

impl Question {
    /// Refuses text where there is no result to edit, or no model to take feedback.
    pub(crate) fn admits(&self, ruling: &Ruling) -> Result<(), Problem> {
        match ruling {
            Ruling::Edit(_) | Ruling::Force(_) | Ruling::Retry(_) if !self.can_edit => Err(Problem::of_kind(
                ProblemKind::WrongRuling,
                "the question is whether to do something again",
                "approve or reject it",
            )),
            Ruling::Retry(_) if !self.can_retry => Err(Problem::of_kind(
                ProblemKind::WrongRuling,
                format!("the layer `{}` calls no model that could take feedback", self.layer),
                "approve, edit or reject its result",
            )),
            _ => Ok(()),
        }
    }
}

fn yes() -> bool {
    true
}

/// A person's answer to a [`Question`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Ruling {
    /// The result goes on.
    Approve,
    /// This text goes on in its place.
    Edit(String),
    /// The same, and it is taught though it does not fit the layer's `Choices` or `Schema`.
    Force(String),
    /// The model tries again, with this feedback.
    Retry(String),
    /// The task is dropped.
    Reject,
}
