//! What a user can set for the embedded model.

use serde::Deserialize;

use crate::precision::Precision;

/// What `Options` may hold for the embedded model.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// What becomes of weights that are not quantised yet.
    pub quantize: Precision,
    /// Where a reply is cut when its layer sets no cap. Small models sometimes never stop.
    pub max_tokens: u32,
    /// Whether a reply's next tokens are guessed, which changes only its speed.
    pub drafts: bool,
    /// A window smaller than the model's own.
    #[serde(skip)]
    pub context_size: Option<u32>,
}

impl Default for Options {
    fn default() -> Self {
        Self { quantize: Precision::EightBits, max_tokens: 2048, drafts: true, context_size: None }
    }
}
