//! Turns a model's own probability into the share of such answers that are right.

use serde::{Deserialize, Serialize};

/// What is known of an answer when it is given.
#[derive(Clone, Copy)]
pub(crate) struct Evidence {
    /// The model's own.
    pub probability: f32,
    /// How like the examples the task is, from 0 to 1.
    pub likeness: f32,
}

/// A logistic curve over the evidence, after Platt.
#[derive(Serialize, Deserialize)]
pub(crate) struct Calibration {
    weights: [f64; 3],
    /// Few examples are less like the others than this. Below it the curve has nothing to go by.
    least_usual_likeness: f64,
}

/// The share of the examples that count as unusual.
const UNUSUAL: f64 = 0.02;
/// With little to go by, the model's own probability is taken, as half as sure.
const PRIOR: [f64; 3] = [0.0, 0.5, 0.0];
const PRIOR_STRENGTH: f64 = 0.3;

impl Evidence {
    fn terms(self) -> [f64; 3] {
        let probability = f64::from(self.probability).clamp(1e-5, 1.0 - 1e-5);
        [1.0, (probability / (1.0 - probability)).ln(), f64::from(self.likeness) - 0.5]
    }
}

fn curve(weights: [f64; 3], terms: [f64; 3]) -> f64 {
    let sum: f64 = weights.iter().zip(terms).map(|(weight, term)| weight * term).sum();
    1.0 / (1.0 + (-sum).exp())
}

impl Calibration {
    /// From answers to examples that the model had not seen, each with whether it was right.
    pub fn of(outcomes: &[(Evidence, bool)]) -> Self {
        let right = outcomes.iter().filter(|(_, is_right)| *is_right).count() as f64;
        // Six right answers out of six prove less than six hundred do.
        let target_if_right = (right + 1.0) / (right + 2.0);
        let points: Vec<_> = outcomes
            .iter()
            .map(|(evidence, is_right)| (evidence.terms(), if *is_right { target_if_right } else { 0.0 }))
            .collect();

        let mut likenesses: Vec<f32> = outcomes.iter().map(|(evidence, _)| evidence.likeness).collect();
        likenesses.sort_by(f32::total_cmp);
        let least_usual = likenesses.get((likenesses.len() as f64 * UNUSUAL) as usize).copied().unwrap_or(0.0);
        Self { weights: fit(&points), least_usual_likeness: f64::from(least_usual).max(0.1) }
    }

    pub fn confidence(&self, evidence: Evidence) -> f64 {
        let familiarity = (f64::from(evidence.likeness) / self.least_usual_likeness).clamp(0.0, 1.0);
        curve(self.weights, evidence.terms()) * familiarity.powi(2)
    }
}

/// Newton's method on one weight at a time, in steps that cannot overshoot by much.
fn fit(points: &[([f64; 3], f64)]) -> [f64; 3] {
    let mut weights = PRIOR;
    for index in (0..3).cycle().take(600) {
        let mut slope = PRIOR_STRENGTH * (weights[index] - PRIOR[index]);
        let mut curvature = PRIOR_STRENGTH;
        for (terms, target) in points {
            let predicted = curve(weights, *terms);
            slope += (predicted - target) * terms[index];
            curvature += predicted * (1.0 - predicted) * terms[index].powi(2);
        }
        weights[index] -= (slope / curvature).clamp(-0.3, 0.3);
        // More evidence never makes an answer less sure.
        if index > 0 {
            weights[index] = weights[index].max(0.0);
        }
    }
    weights
}
