//! What is told of a model that has been trained on examples.

use std::sync::Arc;

use swarm_learn::{Skill, Specialist};

/// A specialist, with the hash of all that it was trained on.
pub(super) type Trained = (blake3::Hash, Arc<Specialist>);

/// How the model `learned/NAME` came out.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Training {
    /// The different tasks that it was trained on.
    pub examples: usize,
    /// How many labels it picks among, if it is a classifier.
    pub labels: Option<usize>,
    /// How many fields it fills, if it is an extractor.
    pub fields: Option<usize>,
    /// What is odd about the examples.
    pub notes: Vec<String>,
    score_bits: u64,
}

impl Training {
    /// From 0 to 1, on examples that it had not seen: the share of right labels, or the F1 of the fields' values.
    pub fn score(&self) -> f64 {
        f64::from_bits(self.score_bits)
    }

    pub(super) fn of(specialist: &Specialist) -> Self {
        let training = specialist.training();
        let (labels, fields) = match training.skill {
            Skill::Labels(count) => (Some(count), None),
            Skill::Fields(count) => (None, Some(count)),
        };
        Self {
            examples: training.examples,
            labels,
            fields,
            notes: training.notes.clone(),
            score_bits: training.score.to_bits(),
        }
    }
}
