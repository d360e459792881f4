//! What a script gets from outside its sandbox.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::value::Gives;

/// All that a script can learn of chance and time.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Moment {
    pub(super) seed: i32,
    /// Seconds since 1970.
    pub(super) time: u64,
}

impl Moment {
    pub fn now() -> Self {
        Self { seed: fastrand::i32(..), time: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() }
    }
}

/// What a script waits for.
pub(crate) enum Need {
    Ask { model: String, prompt: String },
    Read(String),
    Files(String),
    Fetch(String),
}

impl Need {
    /// The built-in functions that are nothing but a need, and what they give.
    pub(super) const BUILT_IN: [(&str, Gives); 2] = [("files", Gives::List), ("read", Gives::Text)];

    pub(super) fn of(kind: &str, target: String) -> Option<Self> {
        match kind {
            "read" => Some(Self::Read(target)),
            "files" => Some(Self::Files(target)),
            "fetch" => Some(Self::Fetch(target)),
            _ => None,
        }
    }
}
