//! What the history keeps of a table.

use serde::{Deserialize, Serialize};

use super::folder::FileFacts;

/// All that is known of a row before it is run.
// Stored fields may be added, and never changed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RowInput {
    pub cells: Vec<String>,
    /// A hash of what the brain is given of it. It is 0 if that is not known.
    pub work: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<FileFacts>,
}

/// Tells a column from the others of its table, in a way that outlasts a change of their order.
// It is stored.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ColumnKey {
    name: String,
    /// How many before it have the same name.
    namesakes: usize,
}

impl ColumnKey {
    pub fn of_all(names: &[String]) -> Vec<Self> {
        let mut counts = std::collections::HashMap::<String, usize>::new();
        let key = |name: &String| {
            let name = name.trim().to_lowercase();
            let count = counts.entry(name.clone()).or_default();
            Self { name, namesakes: std::mem::replace(count, *count + 1) }
        };
        names.iter().map(key).collect()
    }
}
