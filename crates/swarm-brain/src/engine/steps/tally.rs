//! Counts votes, and measures how alike texts are.

use std::collections::{HashMap, HashSet};

/// Votes in the order of their samples.
#[derive(Default)]
pub(crate) struct Tally {
    /// For each answer, its votes and its first sample.
    answers: HashMap<String, (usize, usize)>,
}

pub(crate) struct Leader {
    pub sample: usize,
    pub votes: usize,
    /// Over the runner-up.
    pub lead: usize,
}

impl Tally {
    pub fn count(&mut self, answer: &str, sample: usize) {
        self.answers.entry(answer.into()).or_insert((0, sample)).0 += 1;
    }

    /// A tie goes to the answer that came first.
    pub fn leader(&self) -> Option<Leader> {
        let (votes, sample) = *self.answers.values().max_by_key(|(votes, first)| (votes, std::cmp::Reverse(first)))?;
        let second = self.answers.values().filter(|(_, first)| *first != sample).map(|(votes, _)| *votes).max();
        Some(Leader { sample, votes, lead: votes - second.unwrap_or(0) })
    }
}

/// For each text, its mean word overlap (Jaccard) with the others.
pub(super) fn centrality(texts: &[&str]) -> Vec<f64> {
    let words = |text: &&str| {
        text.split(|letter: char| !letter.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let sets: Vec<HashSet<String>> = texts.iter().map(words).collect();
    let overlap = |one: &HashSet<String>, other: &HashSet<String>| {
        let common = one.intersection(other).count();
        common as f64 / (one.len() + other.len() - common).max(1) as f64
    };
    let mean = |(index, set)| {
        let others = sets.iter().enumerate().filter(|(other, _)| *other != index);
        others.map(|(_, other)| overlap(set, other)).sum::<f64>() / (sets.len() - 1).max(1) as f64
    };
    sets.iter().enumerate().map(mean).collect()
}

/// The index of the first of the greatest. Sums of the same numbers in another order count as equal.
pub(crate) fn first_best(scores: &[f64]) -> usize {
    let best = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    scores.iter().position(|score| *score == best || best - score <= best.abs() * 1e-12).unwrap_or(0)
}
