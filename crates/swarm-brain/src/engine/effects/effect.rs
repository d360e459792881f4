//! What the door knows of an effect: its kind, its hash and its outcome.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::engine::state::Stepped;
use crate::journal::{Digest, FormerDigest, Replay};
use crate::{Problem, ProblemKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Call,
    Command,
    Question,
    /// The random seed and the clock that a script saw.
    Moment,
    Research,
    /// The list of a server's tools.
    Tools,
    Tool,
    Publication,
    /// That a tool call or a publication is about to be made.
    Intent,
    Embedding,
    /// A row of a batch that a worker has run.
    Row,
    /// What was made of a file that came with the task.
    Attachment,
    /// The text of one scanned page.
    Ocr,
    /// The answer of a learned model.
    Learned,
    /// That a ruling has been added to some examples.
    Lesson,
    /// What a tuning had left of its budget before one of its steps.
    Plan,
}

impl Kind {
    /// These names are stored.
    pub fn name(self) -> &'static str {
        match self {
            Self::Call => "call",
            Self::Command => "command",
            Self::Question => "question",
            Self::Moment => "moment",
            Self::Research => "research",
            Self::Tools => "tools",
            Self::Tool => "tool",
            Self::Publication => "publication",
            Self::Intent => "intent",
            Self::Embedding => "embedding",
            Self::Row => "row",
            Self::Attachment => "attachment",
            Self::Ocr => "ocr",
            Self::Learned => "learned",
            Self::Lesson => "lesson",
            Self::Plan => "plan",
        }
    }
}

/// The right to write one effect.
pub(crate) struct Ticket {
    pub kind: Kind,
    pub digest: Digest,
    pub former: Option<FormerDigest>,
    /// How often this signal made the same request before.
    pub occurrence: u32,
    /// How often an earlier pass made it in vain.
    pub failed_tries: u32,
}

impl Ticket {
    /// For an effect that its row and its path alone tell from all others.
    pub fn by_place(kind: Kind) -> Self {
        Self { kind, digest: Digest::default(), former: None, occurrence: 0, failed_tries: 0 }
    }
}

/// Tells apart the equal requests of one signal's samples and attempts. Both count from 0.
#[derive(Clone, Copy, Default)]
pub(crate) struct Occasion {
    pub sample: u32,
    pub attempt: u32,
}

/// What the journal has for a request.
pub(crate) enum Recalled<T> {
    Found(T),
    /// The effect is to be performed, and written with this.
    Missing(Ticket),
}

/// What came of an effect. A fault is stored too, but a resumed run tries again unless later work rests on it.
pub(crate) trait Outcome: Serialize + DeserializeOwned {
    fn is_fault(&self) -> bool {
        false
    }

    fn replay(&self) -> Replay {
        if self.is_fault() { Replay::RetryOnResume } else { Replay::Success }
    }
}

/// The outcome of an effect on the world. These names are stored.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Attempted<T> {
    Done(T),
    Fault {
        error: String,
        hint: Option<String>,
        #[serde(default, skip_serializing_if = "ProblemKind::is_other")]
        kind: ProblemKind,
    },
}

impl<T: Serialize + DeserializeOwned> Outcome for Attempted<T> {
    fn is_fault(&self) -> bool {
        matches!(self, Self::Fault { .. })
    }
}

impl<T> From<Result<T, Problem>> for Attempted<T> {
    fn from(result: Result<T, Problem>) -> Self {
        result.map_or_else(|Problem { kind, message, hint }| Self::Fault { error: message, hint, kind }, Self::Done)
    }
}

impl<T> Attempted<T> {
    pub fn into_result(self) -> Result<T, Problem> {
        match self {
            Self::Done(value) => Ok(value),
            Self::Fault { error, hint, kind } => Err(Problem { kind, message: error, hint }),
        }
    }
}

impl<T> From<Attempted<T>> for Stepped<T> {
    fn from(attempted: Attempted<T>) -> Self {
        Ok(attempted.into_result()?)
    }
}
