//! Reads from a host's words that its model may not have seen a picture.

use serde_json::Value;

use crate::fault::HINT_FOR_A_BLIND_MODEL;
use crate::{Fault, FaultKind};

/// On OpenAI's routes, only its reply tells that a host is Ollama.
pub(super) fn is_from_ollama(event: &Value) -> bool {
    event["system_fingerprint"] == "fp_ollama"
}

/// llama.cpp says so with HTTP 500 and OpenRouter with 404, which would be tried again or blame the address.
pub(super) fn is_about_pictures(fault: &Fault) -> bool {
    let words = fault.reason.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let denies = says(&["not support", "n't support", "only supported", "unsupported", "no endpoints", "not enabled"])
        || says(&["unknown variant", "is not a", "missing data"]);
    denies && says(&["image", "vision input", "multimodal", "multi-modal"])
}

pub(super) fn as_blindness(fault: Fault) -> Fault {
    Fault::new(FaultKind::Rejected, fault.reason).hint(HINT_FOR_A_BLIND_MODEL)
}
