//! Finds the values of fields in a text.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::chain::{Chain, Sentence, Span, tag_count};
use super::clues::{clue_of_spelling, clues};
use crate::calibration::{Calibration, Evidence};
use crate::features::{Feature, Vocabulary};
use crate::folds::cross_validate;
use crate::tokens::{Token, plain, tokens};

/// A less likely span is no value. It is about half of the F1 that can be had, which makes the most of that.
const LEAST_PROBABILITY: f32 = 0.4;
/// A less likely span is no reason for doubt.
const LEAST_RIVAL: f32 = 0.02;
/// Small sets of examples are gone through many times, and large ones until about so many tokens have been seen.
const TOKENS_TO_TRAIN_ON: usize = 1_000_000;
const PASSES: std::ops::RangeInclusive<usize> = 2..=120;
/// A feature that is seen no more often is rare.
const RARE: u32 = 3;

/// A text with its tokens.
pub(super) struct Reading<'a> {
    text: &'a str,
    pub tokens: Vec<Token<'a>>,
}

impl<'a> Reading<'a> {
    pub fn of(text: &'a str) -> Self {
        Self { text, tokens: tokens(text).collect() }
    }

    /// Each place where a value stands.
    pub fn places_of(&self, value: &str) -> Vec<Range<usize>> {
        let wanted: Vec<String> = tokens(value).map(|token| token.folded).collect();
        let fits = |window: &[Token<'_>]| window.iter().map(|token| &token.folded).eq(&wanted);
        let windows = self.tokens.windows(wanted.len().max(1)).enumerate();
        windows.filter(|(_, window)| fits(window)).map(|(start, _)| start..start + wanted.len()).collect()
    }

    pub fn bytes_of(&self, tokens: &Range<usize>) -> Range<usize> {
        self.tokens[tokens.start].bytes.start..self.tokens[tokens.end - 1].bytes.end
    }

    fn value_of(&self, span: &Span) -> (usize, String) {
        (span.field, plain(&self.text[self.bytes_of(&span.tokens)]))
    }
}

/// An example, with where its values stand.
pub(super) struct Marked<'a> {
    pub reading: Reading<'a>,
    pub spans: Vec<Span>,
}

#[derive(Serialize, Deserialize)]
struct Fitted {
    vocabulary: Vocabulary,
    chain: Chain,
    /// For each field, whether it may have several values.
    are_lists: Vec<bool>,
}

struct Guess {
    /// In the order of the text.
    spans: Vec<(Span, Evidence)>,
    /// For these being all the values, and all right.
    whole: Evidence,
}

impl Fitted {
    fn train(examples: &[&Marked<'_>], are_lists: &[bool]) -> Self {
        let clues_of = |example: &&Marked<'_>| clues(example.reading.text, &example.reading.tokens);
        let seen = examples.iter().flat_map(clues_of).flatten();
        let (vocabulary, counts) = Vocabulary::of(seen, tag_count(are_lists.len()));
        let sentences: Vec<_> =
            examples.iter().map(|example| (numbered(&clues_of(example), &vocabulary), &example.spans[..])).collect();
        let all_tokens: usize = sentences.iter().map(|(sentence, _)| sentence.len()).sum();
        let passes = (TOKENS_TO_TRAIN_ON / all_tokens.max(1)).clamp(*PASSES.start(), *PASSES.end());
        let chain = Chain::train(
            &sentences,
            vocabulary.len(),
            counts.partition_point(|count| *count > RARE),
            are_lists.len(),
            passes,
        );
        Self { vocabulary, chain, are_lists: are_lists.into() }
    }

    fn guess(&self, reading: &Reading<'_>) -> Guess {
        let sentence = numbered(&clues(reading.text, &reading.tokens), &self.vocabulary);
        let mut candidates = self.chain.lattice(&sentence).spans(LEAST_RIVAL);
        candidates.sort_by(|one, other| other.1.total_cmp(&one.1));
        let mut spans: Vec<(Span, f32)> = Vec::new();
        let mut whole = 1.0;
        for (span, probability) in candidates {
            let overlaps =
                |(taken, _): &(Span, f32)| taken.tokens.start < span.tokens.end && span.tokens.start < taken.tokens.end;
            let mut of_its_field = spans.iter().filter(|(taken, _)| taken.field == span.field);
            let has_room = self.are_lists[span.field] || of_its_field.clone().next().is_none();
            let is_repeated = of_its_field.any(|(taken, _)| reading.value_of(taken) == reading.value_of(&span));
            if spans.iter().any(overlaps) || is_repeated {
                continue;
            }
            if has_room && probability >= LEAST_PROBABILITY {
                whole *= probability;
                spans.push((span, probability));
            } else {
                // A second value for a field that takes one makes it a toss-up at worst.
                whole *= 1.0 - probability.min(0.5);
            }
        }
        spans.sort_by_key(|(span, _)| span.tokens.start);
        let likeness = self.likeness(reading, &spans);
        let spans = spans.into_iter().map(|(span, probability)| (span, Evidence { probability, likeness })).collect();
        Guess { spans, whole: Evidence { probability: whole, likeness } }
    }

    /// The share of known words. Values are expected to be new, so each counts as one word that is half known.
    fn likeness(&self, reading: &Reading<'_>, spans: &[(Span, f32)]) -> f32 {
        let mut is_in_a_value = vec![false; reading.tokens.len()];
        spans.iter().for_each(|(span, _)| is_in_a_value[span.tokens.clone()].fill(true));
        let others = reading.tokens.iter().zip(is_in_a_value).filter(|(_, is_in_a_value)| !is_in_a_value);
        let known = others.clone().filter(|(token, _)| self.vocabulary.number(clue_of_spelling(token)).is_some());
        (known.count() as f32 + 0.5 * spans.len() as f32) / (others.count() + spans.len()).max(1) as f32
    }
}

fn numbered(clues: &[Vec<Feature>], vocabulary: &Vocabulary) -> Sentence {
    clues.iter().map(|token| token.iter().filter_map(|feature| vocabulary.number(*feature)).collect()).collect()
}

#[derive(Serialize, Deserialize)]
pub(super) struct Finder {
    fitted: Fitted,
    of_spans: Calibration,
    of_the_whole: Calibration,
    /// Over the values of examples that it had not seen.
    pub f1: f64,
}

impl Finder {
    pub fn train(examples: &[Marked<'_>], are_lists: &[bool]) -> Self {
        let try_out = |fitted: &Fitted, example: &Marked<'_>| {
            let mut wanted: Vec<_> = example.spans.iter().map(|span| example.reading.value_of(span)).collect();
            wanted.sort();
            wanted.dedup();
            let guess = fitted.guess(&example.reading);
            let marked =
                |(span, evidence): &(Span, Evidence)| (*evidence, wanted.contains(&example.reading.value_of(span)));
            let spans: Vec<_> = guess.spans.iter().map(marked).collect();
            let is_all_right = spans.len() == wanted.len() && spans.iter().all(|(_, is_right)| *is_right);
            (spans, (guess.whole, is_all_right), wanted.len())
        };
        let (fitted, outcomes) = cross_validate(examples, |some| Fitted::train(some, are_lists), try_out);
        let spans: Vec<_> = outcomes.iter().flat_map(|(spans, ..)| spans).copied().collect();
        let wholes: Vec<_> = outcomes.iter().map(|(_, whole, _)| *whole).collect();
        let wanted: usize = outcomes.iter().map(|(.., wanted)| wanted).sum();
        let right = spans.iter().filter(|(_, is_right)| *is_right).count();
        Self {
            fitted,
            of_spans: Calibration::of(&spans),
            of_the_whole: Calibration::of(&wholes),
            f1: 2.0 * right as f64 / (spans.len() + wanted).max(1) as f64,
        }
    }

    /// The values in the order of the text, each with its confidence, and the confidence that nothing is wrong or missed.
    pub fn find(&self, reading: &Reading<'_>) -> (Vec<(Span, f64)>, f64) {
        let Guess { spans, whole } = self.fitted.guess(reading);
        let spans = spans.into_iter().map(|(span, evidence)| (span, self.of_spans.confidence(evidence)));
        (spans.collect(), self.of_the_whole.confidence(whole))
    }
}
