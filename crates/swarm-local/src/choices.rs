//! Scores all of a reply's choices on one shared prompt.
//!
//! The choices' tokens form a tree. Where it forks, the branches share what has reached the fork, in the proportions of
//! their tokens' probabilities. A token that has no rival costs nothing, so a long choice is not behind a short one.

use std::ops::Range;

use swarm_models::Fault;

use crate::backend::{Backend, Cache, Piece, common_length};

/// A branch with a smaller share is not followed, and its choices get equal parts of that.
const NEGLIGIBLE_SHARE: f32 = 0.001;
/// Each branch copies a page of the cache, and has a row of logits.
const BRANCHES_AT_ONCE: usize = 32;

/// The tokens of each choice with its position, in the order of the tokens.
pub(crate) struct Choices(Vec<(Vec<u32>, usize)>);

/// Some neighbours among the choices, whose first `depth` tokens are the same and whose next are not.
struct Fork<C> {
    choices: Range<usize>,
    depth: usize,
    share: f32,
    /// It has read the prompt, and the tokens up to the fork before.
    cache: C,
}

impl Choices {
    pub fn new(tokens: Vec<Vec<u32>>) -> Self {
        let mut numbered: Vec<_> = tokens.into_iter().zip(0..).collect();
        numbered.sort();
        Self(numbered)
    }

    /// Each choice's share, in the order in which they were given. `logits` are those after the prompt.
    pub fn shares<B: Backend>(
        &self,
        backend: &B,
        prompt: &B::Cache,
        logits: &[f32],
        endings: &[u32],
    ) -> Result<Vec<f32>, Fault> {
        let mut shares = vec![0.0; self.0.len()];
        let root = Fork { choices: 0..self.0.len(), depth: 0, share: 1.0, cache: prompt.clone() };
        let mut open = self.divide(&root, logits, endings, &mut shares);
        while !open.is_empty() {
            let mut forks = open.split_off(open.len().saturating_sub(BRANCHES_AT_ONCE));
            let mut pieces = Vec::new();
            for fork in &mut forks {
                let read = fork.cache.tokens().len() - prompt.tokens().len();
                pieces.push(Piece {
                    tokens: &self.0[fork.choices.start].0[read..fork.depth],
                    cache: &mut fork.cache,
                    outputs: 1,
                });
            }
            let logits = backend.step(&mut pieces)?;
            for (fork, logits) in forks.iter().zip(logits.chunks_exact(backend.vocabulary())) {
                open.extend(self.divide(fork, logits, endings, &mut shares));
            }
        }
        Ok(shares)
    }

    /// Divides a fork's share among its branches, and gives those that fork again.
    fn divide<C: Cache>(&self, fork: &Fork<C>, logits: &[f32], endings: &[u32], shares: &mut [f32]) -> Vec<Fork<C>> {
        let next_token = |(tokens, _): &(Vec<u32>, usize)| tokens.get(fork.depth).copied();
        let logit_of = |token: u32| logits.get(token as usize).copied().unwrap_or(f32::MIN);
        let of_ending = endings.iter().copied().map(logit_of).fold(f32::MIN, f32::max);
        let branches: Vec<_> =
            self.0[fork.choices.clone()].chunk_by(|one, other| next_token(one) == next_token(other)).collect();
        let scores: Vec<f32> =
            branches.iter().map(|branch| next_token(&branch[0]).map_or(of_ending, logit_of)).collect();
        let total = crate::sampler::log_sum(&scores);

        let mut forks = Vec::new();
        let mut start = fork.choices.start;
        for (branch, score) in branches.iter().zip(scores) {
            let share = fork.share * (score - total).exp();
            let (first, last) = (&branch[0].0, &branch[branch.len() - 1].0);
            if first == last || share < NEGLIGIBLE_SHARE {
                branch.iter().for_each(|(_, position)| shares[*position] = share / branch.len() as f32);
            } else {
                let depth = common_length(first, last);
                forks.push(Fork { choices: start..start + branch.len(), depth, share, cache: fork.cache.clone() });
            }
            start += branch.len();
        }
        forks
    }
}
