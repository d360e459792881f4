//! The shape of a brain, in words.

use serde::{Deserialize, Serialize};

/// A brain's layers and hosts. A run keeps the plan that it followed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Plan {
    /// The layers in order. The members of a `Parallel` group share an inner list.
    pub layers: Vec<Vec<Outline>>,
    /// Each host's label, and how many calls it takes at once.
    pub hosts: Vec<(String, usize)>,
}

/// One layer, in words.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outline {
    /// The layer's name.
    pub name: String,
    /// What it does, in order.
    pub steps: Vec<String>,
}
