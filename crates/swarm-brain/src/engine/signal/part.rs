//! The part that a layer plays for a task.

use crate::text::Text;

/// The part that a layer plays for a task.
pub(crate) enum Part {
    Alone,
    /// One of a `Parallel` group.
    Member,
    /// It makes one task of these.
    Reducer(Vec<Text>),
    /// It makes one text of these, for a later round of the same `Reduce`.
    Batch(Vec<Text>),
}
