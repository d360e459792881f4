//! One fit to some examples: a regression, joined with the nearest examples where there are vectors.

use serde::{Deserialize, Serialize};

use super::regression::{Input, Regression};
use super::words::{Counted, Words};
use crate::vectors::{add_scaled, dot, softmax};

/// What a label's score gains for the cosine of its nearest example.
const WEIGHT_OF_THE_NEAREST: f32 = 3.0;

/// An example as it is trained on.
pub(super) struct Labelled<'a> {
    pub words: Counted,
    pub vector: &'a [f32],
    pub label: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Fitted {
    words: Words,
    /// The mean of the examples' vectors.
    centre: Vec<f32>,
    regression: Regression,
    /// Each example's label and vector, if they have vectors.
    neighbours: Vec<(usize, Vec<f32>)>,
}

pub(super) struct Guess {
    /// Of each label.
    pub probabilities: Vec<f32>,
    /// How like the examples of each label the task is.
    pub likenesses: Vec<f32>,
}

/// The direction from the centre. Some models' vectors all point nearly the same way, and this spreads them out.
fn from_centre(vector: &[f32], centre: &[f32]) -> Vec<f32> {
    let offset: Vec<f32> = vector.iter().zip(centre).map(|(value, mean)| value - mean).collect();
    let length = dot(&offset, &offset).sqrt().max(1e-6);
    offset.iter().map(|value| value / length).collect()
}

impl Fitted {
    pub fn train(examples: &[&Labelled<'_>], labels: usize) -> Self {
        let texts: Vec<_> = examples.iter().map(|example| (&example.words, example.label)).collect();
        let words = Words::of(&texts, labels);
        let mut centre = vec![0.0; examples.first().map_or(0, |example| example.vector.len())];
        examples.iter().for_each(|example| add_scaled(&mut centre, 1.0 / examples.len() as f32, example.vector));
        let input_of = |example: &Labelled<'_>| Input {
            words: words.weigh(&example.words),
            vector: from_centre(example.vector, &centre),
        };
        let inputs: Vec<_> = examples.iter().map(|example| (input_of(example), example.label)).collect();
        let with_vectors = examples.iter().filter(|example| !example.vector.is_empty());
        Self {
            regression: Regression::train(&inputs, words.len(), labels),
            neighbours: with_vectors.map(|example| (example.label, from_centre(example.vector, &centre))).collect(),
            centre,
            words,
        }
    }

    pub fn guess(&self, words: &Counted, vector: &[f32]) -> Guess {
        let input = Input { words: self.words.weigh(words), vector: from_centre(vector, &self.centre) };
        let mut scores = self.regression.scores(&input);
        // Without vectors, likeness is the share of the task that is made of known words.
        let known_share: f32 = input.words.iter().map(|(_, weight)| weight * weight).sum();
        let mut likenesses = vec![if self.neighbours.is_empty() { known_share } else { 0.0 }; scores.len()];
        for (label, neighbour) in &self.neighbours {
            likenesses[*label] = likenesses[*label].max(dot(neighbour, &input.vector));
        }
        add_scaled(&mut scores, WEIGHT_OF_THE_NEAREST, &likenesses);
        softmax(&mut scores);
        Guess { probabilities: scores, likenesses }
    }
}
