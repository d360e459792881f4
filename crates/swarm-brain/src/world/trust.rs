//! Who chose a path, an address or a recipient.

/// Who chose a target.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Trust {
    /// The brain's author or its user wrote it out.
    Written,
    /// The author wrote this start of it, and the rest came from a task, a reply or a script.
    After(String),
}

impl Trust {
    pub const NONE: Self = Self::After(String::new());
}
