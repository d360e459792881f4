//! How likely a model held the parts of its reply to be.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// One token of a [`Reply`](crate::Reply).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
#[non_exhaustive]
pub struct Token {
    /// Where it stands in the reply's text. One that ends the reply is empty.
    pub bytes: Range<usize>,
    /// The natural logarithm of its probability.
    pub log_probability: f32,
    /// Other texts that could have stood there, each with the logarithm of its probability. They matter only under
    /// [`Form::Choices`](crate::Form::Choices).
    pub rivals: Vec<(String, f32)>,
}

/// A reply has hundreds, so they are stored without the names of their fields.
type Stored = (usize, usize, f32, Vec<(String, f32)>);

impl From<Stored> for Token {
    fn from((start, end, log_probability, rivals): Stored) -> Self {
        Self { bytes: start..end, log_probability, rivals }
    }
}

impl From<Token> for Stored {
    fn from(token: Token) -> Self {
        (token.bytes.start, token.bytes.end, token.log_probability, token.rivals)
    }
}

impl Token {
    /// One with no rivals.
    pub fn new(bytes: Range<usize>, log_probability: f32) -> Self {
        Self { bytes, log_probability, rivals: Vec::new() }
    }
}
