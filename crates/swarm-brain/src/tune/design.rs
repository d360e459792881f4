//! A candidate brain, as the changes that make it of the original.

use std::fmt;

use crate::text::excerpt;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Change {
    Model(String),
    /// With the model that embeds its examples, if any.
    Learned(Option<String>),
    Fixed(usize),
    Nearest {
        count: usize,
        embed: Option<String>,
    },
    /// So many of the replies that came out right, for each layer.
    Worked(usize),
    Quote,
    /// The model always takes its likeliest token.
    NoSampling,
    /// For one entry of one layer's `Research`.
    Top {
        layer: usize,
        entry: usize,
        top: usize,
    },
    Rerank {
        layer: usize,
        entry: usize,
    },
    Var(String, String),
    Instructions {
        number: usize,
        text: String,
    },
    Vote {
        samples: usize,
        lead: usize,
    },
    /// A learned model answers first, and hands on to the language model `to` what has less confidence.
    Cascade {
        embed: Option<String>,
        least: f64,
        to: String,
    },
    /// The threshold that has been certified.
    Sure {
        least: f64,
        accuracy: f64,
    },
    /// For want of such a threshold.
    SureOnlyIfCertain,
    /// A person rules on the unsure results.
    Review,
}

/// The original has no changes.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Design(pub Vec<Change>);

impl Design {
    pub fn and(&self, change: Change) -> Self {
        Self(self.0.iter().cloned().chain([change]).collect())
    }

    pub fn model(&self) -> Option<&str> {
        self.0.iter().find_map(|change| if let Change::Model(name) = change { Some(&**name) } else { None })
    }
}

impl fmt::Display for Design {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let changes: Vec<String> = self.0.iter().map(ToString::to_string).collect();
        out.write_str(&changes.join(", "))
    }
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Model(name) => out.write_str(name),
            Self::Learned(None) => out.write_str("learned from words"),
            Self::Learned(Some(_)) => out.write_str("learned from words and vectors"),
            Self::Fixed(count) => write!(out, "{count} fixed examples"),
            Self::Nearest { count, .. } => write!(out, "{count} nearest examples"),
            Self::Worked(count) => write!(out, "{count} worked examples"),
            Self::Quote => out.write_str("Quote"),
            Self::NoSampling => out.write_str("Temperature 0"),
            Self::Top { layer, top, .. } => write!(out, "Top {top} in layer {}", layer + 1),
            Self::Rerank { layer, .. } => write!(out, "Rerank in layer {}", layer + 1),
            Self::Var(name, value) => write!(out, "{name}={}", excerpt(value, 30)),
            Self::Instructions { number, .. } => write!(out, "the teacher's instructions {number}"),
            Self::Vote { samples, lead } => write!(out, "a vote of up to {samples} with a lead of {lead}"),
            Self::Cascade { least, .. } => write!(out, "only below a learned model's confidence of {least}"),
            Self::Sure { least, .. } => write!(out, "sure from {least}"),
            Self::SureOnlyIfCertain => out.write_str("sure from 1"),
            Self::Review => out.write_str("a review"),
        }
    }
}
