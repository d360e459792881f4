//! Why a run cannot be set up.

use crate::{HistoryError, LoadError, Problem};

/// Why a run cannot be set up. Nothing has been stored or changed.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// A brain has mistakes.
    #[error(transparent)]
    Brain(#[from] LoadError),
    /// What is asked for cannot be done with this brain, this table or this stored run.
    #[error(transparent)]
    Refused(#[from] Problem),
    /// The history cannot be used.
    #[error(transparent)]
    History(#[from] HistoryError),
}
