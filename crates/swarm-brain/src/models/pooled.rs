//! A model whose calls go through the pool.

/// What a model's answers have shown of where its reasoning starts. Where the chat template opens it, nothing in a
/// stream tells it from the answer until it ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReasoningHabit {
    Unknown,
    /// It comes apart from the answer, or with its opening mark, or not at all.
    Marked,
    Unopened,
}
