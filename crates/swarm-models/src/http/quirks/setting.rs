//! The settings that a request can do without, and where each stands in any protocol's body.

use serde_json::Value;

use crate::http::fields::take;

/// The objects that hold settings, beside the body itself.
const HOLDERS: [&str; 2] = ["options", "generationConfig"];

/// The names of the cap on a reply.
pub(super) const CAPS: [&str; 5] =
    ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "num_predict"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::http) enum Setting {
    Temperature,
    TopP,
    Seed,
    Stop,
    StreamOptions,
    Stream,
    Include,
    LogProbabilities,
}

impl Setting {
    pub(super) const ALL: [Self; 7] =
        [Self::Temperature, Self::TopP, Self::Seed, Self::Stop, Self::StreamOptions, Self::Stream, Self::Include];

    /// The layer's key for it, if it has one.
    pub(super) fn key(self) -> Option<&'static str> {
        match self {
            Self::Temperature => Some("Temperature"),
            Self::TopP => Some("TopP"),
            Self::Seed => Some("Seed"),
            Self::Stop => Some("Stop"),
            Self::StreamOptions | Self::Stream | Self::Include | Self::LogProbabilities => None,
        }
    }

    pub(super) fn names(self) -> &'static [&'static str] {
        match self {
            Self::Temperature => &["temperature"],
            Self::TopP => &["top_p", "topP"],
            Self::Seed => &["seed", "random_seed"],
            Self::Stop => &["stop", "stop_sequences", "stopSequences"],
            Self::StreamOptions => &["stream_options"],
            Self::Stream => &["stream"],
            Self::Include => &["include"],
            Self::LogProbabilities => &["logprobs", "top_logprobs", "responseLogprobs"],
        }
    }

    pub(super) fn remove_from(self, body: &mut Value) {
        for name in self.names() {
            take(body, name);
            for holder in HOLDERS {
                body.get_mut(holder).and_then(|holder| take(holder, name));
            }
        }
    }
}

/// The value that a body has under any of these names.
pub(super) fn find<'a>(body: &'a Value, names: &[&str]) -> Option<&'a Value> {
    let mut holders = [body].into_iter().chain(HOLDERS.iter().filter_map(|holder| body.get(holder)));
    holders.find_map(|holder| names.iter().find_map(|name| holder.get(name)))
}

/// Lowers the numbers under these names to `most`.
pub(super) fn lower(body: &mut Value, names: &[&str], most: u64) {
    for holder in ["", "/options", "/generationConfig"] {
        for name in names {
            let value = body.pointer_mut(&format!("{holder}/{name}"));
            if let Some(value) = value.filter(|value| value.as_f64() > Some(most as f64)) {
                *value = most.into();
            }
        }
    }
}
