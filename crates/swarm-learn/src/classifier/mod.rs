//! Picks one of some labels for a text.

mod fitted;
mod regression;
mod words;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use self::fitted::{Fitted, Guess, Labelled};
use crate::calibration::{Calibration, Evidence};
use crate::example::Query;
use crate::folds::cross_validate;

#[derive(Serialize, Deserialize)]
pub(crate) struct Classifier {
    /// In order.
    pub labels: Vec<String>,
    fitted: Fitted,
    calibration: Calibration,
    /// The share of the examples that it got right before it had seen them.
    pub accuracy: f64,
}

impl Classifier {
    pub fn train<'a>(examples: impl Iterator<Item = (Query<'a>, &'a str)>) -> Self {
        let mut examples: Vec<_> = examples.collect();
        // Neighbours in the alphabet are often near twins, which are not to decide how the folds are made.
        examples.sort_by_cached_key(|(query, label)| (*label, crate::features::feature(0, &[query.task])));
        let labels: BTreeSet<&str> = examples.iter().map(|(_, label)| *label).collect();
        let labels: Vec<String> = labels.into_iter().map(Into::into).collect();
        let labelled = |(query, label): &(Query<'a>, &str)| Labelled {
            words: words::count(query.task),
            vector: query.vector,
            label: labels.partition_point(|other| other.as_str() < *label),
        };
        let examples: Vec<_> = examples.iter().map(labelled).collect();

        let try_out = |fitted: &Fitted, example: &Labelled<'_>| {
            let best = best_of(&fitted.guess(&example.words, example.vector), |_| true);
            best.map(|(label, evidence)| (evidence, label == example.label))
        };
        let (fitted, outcomes) = cross_validate(&examples, |some| Fitted::train(some, labels.len()), try_out);
        let outcomes: Vec<_> = outcomes.into_iter().flatten().collect();
        let accuracy = outcomes.iter().filter(|(_, is_right)| *is_right).count() as f64 / outcomes.len() as f64;
        Self { labels, fitted, calibration: Calibration::of(&outcomes), accuracy }
    }

    /// The five likeliest of the labels that are allowed, and the confidence of the first. A likelier one that is not
    /// allowed is a reason for doubt, so it keeps its share.
    pub fn pick(&self, query: Query<'_>, is_allowed: impl Fn(&str) -> bool) -> Option<(Vec<&str>, f64)> {
        let guess = self.fitted.guess(&words::count(query.task), query.vector);
        let (label, evidence) = best_of(&guess, |label| is_allowed(&self.labels[label]))?;
        let is_the_likeliest = guess.probabilities.iter().all(|other| *other <= evidence.probability);
        let most = if is_the_likeliest { 1.0 } else { f64::from(evidence.probability) };
        let mut others: Vec<usize> = (0..self.labels.len()).filter(|other| *other != label).collect();
        others.sort_by(|one, other| guess.probabilities[*other].total_cmp(&guess.probabilities[*one]));
        let ranked = [label].into_iter().chain(others).map(|label| self.labels[label].as_str());
        let likeliest = ranked.filter(|label| is_allowed(label)).take(5).collect();
        Some((likeliest, self.calibration.confidence(evidence).min(most)))
    }
}

fn best_of(guess: &Guess, is_allowed: impl Fn(usize) -> bool) -> Option<(usize, Evidence)> {
    let allowed = guess.probabilities.iter().enumerate().rev().filter(|(label, _)| is_allowed(*label));
    let (label, probability) = allowed.max_by(|one, other| one.1.total_cmp(other.1))?;
    Some((label, Evidence { probability: *probability, likeness: guess.likenesses[label] }))
}
