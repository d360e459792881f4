//! How far a result can be trusted.

use serde::{Deserialize, Serialize};

/// How sure a result is. Only what has passed a layer with `Confidence` has one.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Certainty {
    /// From 0 to 1, and the lowest of all layers on its way. None if a model could not tell.
    pub confidence: Option<f64>,
    /// Whether it, or a result that it came of, is below its layer's `Min` or has no confidence.
    pub unsure: bool,
}

/// What is known of one top-level field of a result.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FieldDetail {
    /// From 0 to 1, under `Confidence`.
    pub confidence: Option<f64>,
    /// The character, from 0, at which its value starts in the layer's task or in `source`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<usize>,
    /// The character after the value's last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<usize>,
    /// The piece of research in which its value stands, unless that is in the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// By their names.
pub(crate) type FieldDetails = std::collections::BTreeMap<String, FieldDetail>;

/// What is shown is what is compared with a threshold.
pub(crate) fn rounded(share: f64) -> f64 {
    (share.clamp(0.0, 1.0) * 1e4).round() / 1e4
}

impl Certainty {
    pub(crate) const UNKNOWN: Self = Self { confidence: None, unsure: true };
    /// That of a text which a person has written.
    pub(crate) const FULL: Self = Self { confidence: Some(1.0), unsure: false };

    pub(crate) fn against(least: f64, confidence: Option<f64>) -> Self {
        let confidence = confidence.map(rounded);
        Self { confidence, unsure: confidence.is_none_or(|confidence| confidence < least) }
    }

    /// That of what rests on all of these.
    pub(crate) fn weakest(all: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        all.into_iter().flatten().reduce(|one, other| Self {
            confidence: one.confidence.zip(other.confidence).map(|(one, other)| one.min(other)),
            unsure: one.unsure || other.unsure,
        })
    }
}
