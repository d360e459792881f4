//! Logistic regression over a text's words and its vector, trained by stochastic gradient descent.

use serde::{Deserialize, Serialize};

use super::words::Weighted;
use crate::folds::training_order;
use crate::vectors::{add_scaled, dot, softmax};

/// Stopping after so few is all that keeps the weights small.
const PASSES: usize = 15;
/// It falls to 0 during the training.
const FIRST_RATE: f32 = 2.0;
/// Words learn more slowly than vectors, which tell more.
const WORD_SHARE_BESIDE_VECTORS: f32 = 0.5;
/// A label whose probability is off by less is left alone, which spares most of the work.
const NEGLIGIBLE_ERROR: f32 = 0.001;

pub(super) struct Input {
    pub words: Weighted,
    pub vector: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Regression {
    labels: usize,
    /// For each word, a weight for each label.
    by_word: Vec<f32>,
    /// For each label, a weight for each dimension.
    by_vector: Vec<f32>,
}

impl Regression {
    pub fn train(examples: &[(Input, usize)], words: usize, labels: usize) -> Self {
        let dimensions = examples.first().map_or(0, |(input, _)| input.vector.len());
        let mut model = Self { labels, by_word: vec![0.0; words * labels], by_vector: vec![0.0; labels * dimensions] };
        let word_share = if dimensions == 0 { 1.0 } else { WORD_SHARE_BESIDE_VECTORS };
        let order = training_order(examples.len(), PASSES);
        for (step, index) in order.iter().enumerate() {
            let (input, label) = &examples[*index];
            let rate = FIRST_RATE * (1.0 - step as f32 / order.len() as f32);
            let mut errors = model.scores(input);
            softmax(&mut errors);
            errors[*label] -= 1.0;
            for (label, error) in errors.iter().enumerate().filter(|(_, error)| error.abs() > NEGLIGIBLE_ERROR) {
                add_scaled(&mut model.by_vector[label * dimensions..], -rate * error, &input.vector);
            }
            for (word, weight) in &input.words {
                add_scaled(&mut model.by_word[word * labels..], -rate * word_share * weight, &errors);
            }
        }
        model
    }

    pub fn scores(&self, input: &Input) -> Vec<f32> {
        let dimensions = input.vector.len().min(self.by_vector.len() / self.labels);
        let by_vector = |label: usize| dot(&self.by_vector[label * dimensions..][..dimensions], &input.vector);
        let mut scores: Vec<f32> = (0..self.labels).map(by_vector).collect();
        for (word, weight) in &input.words {
            add_scaled(&mut scores, *weight, &self.by_word[word * self.labels..]);
        }
        scores
    }
}
