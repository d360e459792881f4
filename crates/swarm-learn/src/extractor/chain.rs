//! A conditional random field over a chain of tokens, which gives the probability that a stretch is a field's value.
//!
//! Each token has a tag: outside any value, the first of a field's value, or a later one.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::folds::training_order;
use crate::vectors::{add_scaled, dot, normalise, softmax};

/// It falls to 0 during the training.
const FIRST_RATE: f32 = 0.15;
/// So many of a token's features are left out at each step, so that the model leans on none alone.
const SHARE_LEFT_OUT: f32 = 0.3;
/// So many of the tokens lose all their rare features at each step. Most names in later tasks will be new.
const SHARE_TAKEN_AS_NEW: f32 = 0.6;

const OUTSIDE: usize = 0;

fn first_tag(field: usize) -> usize {
    2 * field + 1
}

fn later_tag(field: usize) -> usize {
    2 * field + 2
}

pub(super) fn tag_count(fields: usize) -> usize {
    2 * fields + 1
}

fn may_follow(before: usize, tag: usize) -> bool {
    tag == OUTSIDE || tag % 2 == 1 || before == tag || before == tag - 1
}

/// Some tokens that are the value of a field.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Span {
    pub field: usize,
    pub tokens: Range<usize>,
}

/// The numbers of each token's features.
pub(super) type Sentence = Vec<Vec<usize>>;

#[derive(Serialize, Deserialize)]
pub(super) struct Chain {
    tags: usize,
    /// For each feature, a weight for each tag.
    by_feature: Vec<f32>,
    /// For each tag, a weight for each tag after it.
    by_tag_before: Vec<f32>,
}

/// All ways to tag one sentence. Each row is a token's, and is scaled so that nothing overflows.
pub(super) struct Lattice {
    tags: usize,
    steps: Vec<f32>,
    fits: Vec<Vec<f32>>,
    forward: Vec<Vec<f32>>,
    backward: Vec<Vec<f32>>,
}

impl Chain {
    /// The features from `first_rare` on are the rare ones.
    pub fn train(
        examples: &[(Sentence, &[Span])],
        features: usize,
        first_rare: usize,
        fields: usize,
        passes: usize,
    ) -> Self {
        let tags = tag_count(fields);
        let mut chain = Self { tags, by_feature: vec![0.0; features * tags], by_tag_before: vec![0.0; tags * tags] };
        let mut random = fastrand::Rng::with_seed(0);
        let order = training_order(examples.len(), passes);
        for (step, index) in order.iter().enumerate() {
            let (sentence, spans) = &examples[*index];
            let thinned = |token: &Vec<usize>| {
                let known = if random.f32() < SHARE_TAKEN_AS_NEW { first_rare } else { features };
                token.iter().copied().filter(|feature| *feature < known && random.f32() >= SHARE_LEFT_OUT).collect()
            };
            let sentence: Sentence = sentence.iter().map(thinned).collect();
            chain.learn_from(&sentence, spans, FIRST_RATE * (1.0 - step as f32 / order.len() as f32));
        }
        chain.by_feature.iter_mut().for_each(|weight| *weight *= 1.0 - SHARE_LEFT_OUT);
        chain
    }

    fn learn_from(&mut self, sentence: &Sentence, spans: &[Span], rate: f32) {
        let tags = self.tags;
        let mut right_tags = vec![OUTSIDE; sentence.len()];
        for span in spans {
            right_tags[span.tokens.clone()].fill(later_tag(span.field));
            right_tags[span.tokens.start] = first_tag(span.field);
        }
        let lattice = self.lattice(sentence);
        let mut expected_steps = vec![0.0; tags * tags];
        for (position, features) in sentence.iter().enumerate() {
            let mut errors = product(&lattice.forward[position], &lattice.backward[position]);
            errors[right_tags[position]] -= 1.0;
            for feature in features {
                add_scaled(&mut self.by_feature[feature * tags..], -rate, &errors);
            }
            if let Some(before) = position.checked_sub(1) {
                let onward = product(&lattice.fits[position], &lattice.backward[position]);
                for (row, reached) in expected_steps.chunks_mut(tags).zip(&lattice.forward[before]) {
                    add_scaled(row, *reached, &onward);
                }
                self.by_tag_before[right_tags[before] * tags + right_tags[position]] += rate;
            }
        }
        add_scaled(&mut self.by_tag_before, -rate, &product(&expected_steps, &lattice.steps));
    }

    pub fn lattice(&self, sentence: &Sentence) -> Lattice {
        let tags = self.tags;
        let step =
            |(index, weight): (usize, &f32)| if may_follow(index / tags, index % tags) { weight.exp() } else { 0.0 };
        let steps: Vec<f32> = self.by_tag_before.iter().enumerate().map(step).collect();
        let mut fits: Vec<Vec<f32>> = sentence.iter().map(|features| self.fit_of(features)).collect();

        let mut forward: Vec<Vec<f32>> = Vec::new();
        for fit in &mut fits {
            let mut reached = vec![0.0; tags];
            match forward.last() {
                Some(before) => {
                    before.iter().zip(steps.chunks(tags)).for_each(|(share, row)| add_scaled(&mut reached, *share, row))
                }
                None => (0..tags).filter(|tag| may_follow(OUTSIDE, *tag)).for_each(|tag| reached[tag] = 1.0),
            }
            let mut row = product(&reached, fit);
            let scale = normalise(&mut row);
            fit.iter_mut().for_each(|fit| *fit /= scale);
            forward.push(row);
        }

        let mut backward = vec![vec![1.0; tags]; sentence.len()];
        for position in (1..sentence.len()).rev() {
            let onward = product(&fits[position], &backward[position]);
            backward[position - 1] = steps.chunks(tags).map(|row| dot(row, &onward)).collect();
        }
        Lattice { tags, steps, fits, forward, backward }
    }

    /// How well each tag suits a token by itself.
    fn fit_of(&self, features: &[usize]) -> Vec<f32> {
        let mut scores = vec![0.0; self.tags];
        features.iter().for_each(|feature| add_scaled(&mut scores, 1.0, &self.by_feature[feature * self.tags..]));
        softmax(&mut scores);
        scores
    }
}

fn product(one: &[f32], other: &[f32]) -> Vec<f32> {
    // A number too small to matter would only slow the processor down.
    one.iter().zip(other).map(|(one, other)| one * other).map(|value| if value < 1e-25 { 0.0 } else { value }).collect()
}

impl Lattice {
    /// Each span whose probability is above `least`, with that probability.
    pub fn spans(&self, least: f32) -> Vec<(Span, f32)> {
        let mut spans = Vec::new();
        for (start, field) in (0..self.fits.len()).flat_map(|start| (0..self.tags / 2).map(move |field| (start, field)))
        {
            let later = later_tag(field);
            let mut tag = first_tag(field);
            let mut reached = self.forward[start][tag];
            for last in start..self.fits.len() {
                let of_this_or_longer = reached * self.backward[last][tag];
                if of_this_or_longer <= least {
                    break;
                }
                reached *= self.fits.get(last + 1).map_or(0.0, |fit| self.steps[tag * self.tags + later] * fit[later]);
                let of_longer = self.backward.get(last + 1).map_or(0.0, |backward| reached * backward[later]);
                if of_this_or_longer - of_longer > least {
                    spans.push((Span { field, tokens: start..last + 1 }, of_this_or_longer - of_longer));
                }
                tag = later;
            }
        }
        spans
    }
}
