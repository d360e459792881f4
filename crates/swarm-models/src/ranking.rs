//! Texts that a cross-encoder is to score against a query.

/// A query, and the texts that may answer it.
#[derive(Debug, Clone, Copy)]
pub struct Ranking<'a> {
    /// What is looked for.
    pub query: &'a str,
    /// What has been found.
    pub texts: &'a [String],
}
