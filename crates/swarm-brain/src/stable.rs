//! Forms of a value that are the same in every version, and so may be stored.

use serde::Serialize;
use serde_json::Value;

/// A number that depends on all these parts, and is the same in every version.
pub(crate) fn mix(parts: &impl Serialize) -> u64 {
    let mut bytes = [0; 8];
    blake3::Hasher::new().update(to_json(parts).as_bytes()).finalize_xof().fill(&mut bytes);
    u64::from_le_bytes(bytes)
}

/// Our own types always have a JSON form.
pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_else(|_| Value::Null.to_string())
}
