//! The results of the examples themselves, for a task that is one of them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::example::{Example, some_of};
use crate::tokens::plain;

#[derive(Serialize, Deserialize)]
pub(crate) struct Memory {
    /// By the plain task: its commonest result, and the share of its examples that have that.
    results: BTreeMap<String, (String, f64)>,
}

impl Memory {
    /// Also keeps one example of each task, since a twin in another fold would make the model seem better than it is.
    pub fn of(examples: Vec<Example>, notes: &mut Vec<String>) -> (Self, Vec<Example>) {
        let mut by_task = BTreeMap::<String, Vec<Example>>::new();
        for example in examples {
            by_task.entry(plain(&example.task)).or_default().push(example);
        }
        let mut results = BTreeMap::new();
        let mut kept = Vec::new();
        let mut contradictions = Vec::new();
        for (task, mut twins) in by_task {
            twins.sort_by(|one, other| (&one.result, &one.task).cmp(&(&other.result, &other.task)));
            let groups: Vec<_> = twins.chunk_by(|one, other| one.result == other.result).collect();
            let Some(largest) = groups.iter().rev().max_by_key(|group| group.len()) else { continue };
            if let [one, other, ..] = &groups[..] {
                contradictions.push(format!("{} against {}", one[0].place, other[0].place));
            }
            results.insert(task, (largest[0].result.clone(), largest.len() as f64 / twins.len() as f64));
            kept.push(largest[0].clone());
        }
        if !contradictions.is_empty() {
            notes.push(format!(
                "the same task has different results, which lowers its confidence: {}",
                some_of(contradictions)
            ));
        }
        (Self { results }, kept)
    }

    pub fn recall(&self, task: &str) -> Option<(&str, f64)> {
        self.results.get(&plain(task)).map(|(result, share)| (result.as_str(), *share))
    }
}
