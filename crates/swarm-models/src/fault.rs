//! Why one try at a call gave no reply.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What kind of [`Fault`] it is, which decides what the pool does next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FaultKind {
    /// No connection could be made.
    Unreachable,
    /// Another try may work: an overloaded host, a stream that stalled or broke off.
    Passing,
    /// The host asks all its callers to slow down.
    Throttled,
    /// This host will answer no request until someone acts: a wrong key, a spent quota, a missing model.
    Unusable,
    /// The prompt does not fit the model's window.
    Oversize,
    /// The request itself is at fault in another way, so no other try or host would help.
    Rejected,
}

/// Why one try at a call gave no reply. It never holds a key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{reason}")]
#[non_exhaustive]
pub struct Fault {
    /// What kind of fault it is.
    pub kind: FaultKind,
    /// The cause, in the provider's words where it gave any.
    pub reason: String,
    /// What the user can do about it.
    pub hint: Option<String>,
    /// How long the host asked us to wait.
    pub wait: Option<Duration>,
    /// The host refused a setting, and the next try will go without it. Such a fault never leaves the pool.
    #[serde(skip)]
    pub(crate) is_worked_round: bool,
}

impl Fault {
    /// A fault with no hint.
    pub fn new(kind: FaultKind, reason: impl Into<String>) -> Self {
        Self { kind, reason: reason.into(), hint: None, wait: None, is_worked_round: false }
    }

    /// Whether the fault lies with the request, and so says nothing of the host.
    pub(crate) fn is_the_requests(&self) -> bool {
        matches!(self.kind, FaultKind::Oversize | FaultKind::Rejected)
    }

    /// Adds the user's next step.
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}

pub(crate) fn too_long(limit: usize) -> Fault {
    Fault::new(FaultKind::Rejected, format!("the reply is longer than `Limits.TextSize` ({limit} bytes)"))
        .hint("set the layer's `MaxTokens`, or raise the limit")
}

/// The next step for a request with a picture that its model cannot take.
pub const HINT_FOR_A_BLIND_MODEL: &str =
    "name a vision model, or set `OCR` to read pictures as text, or `Attachments: false` on the layer";
