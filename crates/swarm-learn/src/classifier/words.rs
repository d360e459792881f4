//! A text as the weights of its words, pairs of words and runs of letters (TF-IDF).

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::features::{Feature, Vocabulary, feature};
use crate::tokens::tokens;

/// The rest of a longer text is not read.
const MOST_WORDS: usize = 1000;
const LETTERS_IN_A_RUN: [usize; 2] = [3, 4];
const MOST_LETTERS_OF_A_WORD: usize = 24;

/// Each feature of a text, once and in order, with how often it occurs.
pub(super) struct Counted(Vec<(Feature, u32)>);

/// Each known feature's number and weight. With the unknown ones, the length is 1.
pub(super) type Weighted = Vec<(usize, f32)>;

pub(super) fn count(text: &str) -> Counted {
    let words: Vec<String> =
        tokens(text).filter(|token| token.is_word()).take(MOST_WORDS).map(|token| token.folded).collect();
    let mut features: Vec<Feature> = words.windows(2).map(|pair| feature(b'p', &[&pair[0], &pair[1]])).collect();
    for word in &words {
        features.push(feature(b'w', &[word]));
        let framed = format!(" {word} ");
        let starts = framed.char_indices().map(|(start, _)| start).chain([framed.len()]);
        let starts: Vec<usize> = starts.take(MOST_LETTERS_OF_A_WORD).collect();
        for length in LETTERS_IN_A_RUN {
            features.extend(starts.windows(length + 1).map(|run| feature(b'r', &[&framed[run[0]..run[length]]])));
        }
    }
    features.sort_unstable();
    Counted(features.chunk_by(|one, other| one == other).map(|same| (same[0], same.len() as u32)).collect())
}

#[derive(Serialize, Deserialize)]
pub(super) struct Words {
    vocabulary: Vocabulary,
    rarities: Vec<f32>,
    rarity_of_the_unknown: f32,
}

/// For each feature, how many other texts of the same label have it too, on average over the texts that have it. A
/// feature that is merely common scores no better by this than a rare one that marks a label.
fn recurrence_within_labels(texts: &[(&Counted, usize)]) -> FxHashMap<Feature, f32> {
    let mut seen: Vec<(Feature, usize)> =
        texts.iter().flat_map(|(text, label)| text.0.iter().map(|(feature, _)| (*feature, *label))).collect();
    seen.sort_unstable();
    let recurrence = |of_a_feature: &[(Feature, usize)]| {
        let of_each_label = of_a_feature.chunk_by(|one, next| one == next);
        let pairs: usize = of_each_label.map(|texts| texts.len() * (texts.len() - 1)).sum();
        (of_a_feature[0].0, pairs as f32 / of_a_feature.len() as f32)
    };
    seen.chunk_by(|one, next| one.0 == next.0).map(recurrence).collect()
}

impl Words {
    /// Each text comes with its label.
    pub fn of(texts: &[(&Counted, usize)], labels: usize) -> Self {
        let all = texts.len() as f32;
        let rarity = |texts_with_it: u32| 1.0 + ((1.0 + all) / (1.0 + texts_with_it as f32)).ln();
        let seen = texts.iter().flat_map(|(text, _)| &text.0).map(|(feature, _)| *feature);
        let (vocabulary, counts) = Vocabulary::by_worth(seen, labels, || recurrence_within_labels(texts));
        Self { vocabulary, rarities: counts.into_iter().map(rarity).collect(), rarity_of_the_unknown: rarity(0) }
    }

    pub fn len(&self) -> usize {
        self.vocabulary.len()
    }

    pub fn weigh(&self, text: &Counted) -> Weighted {
        let mut weighted = Weighted::new();
        let mut squares = 0.0;
        for (feature, count) in &text.0 {
            let number = self.vocabulary.number(*feature);
            let rarity = number.map_or(self.rarity_of_the_unknown, |number| self.rarities[number]);
            let weight = rarity * (1.0 + (*count as f32).ln());
            squares += weight * weight;
            weighted.extend(number.map(|number| (number, weight)));
        }
        weighted.iter_mut().for_each(|(_, weight)| *weight /= squares.sqrt());
        weighted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn where_room_is_short_a_rare_mark_of_a_label_is_kept_before_common_noise() {
        let texts = ["a x", "a y", "b x", "b y", "c x", "c y"].map(count);
        let labelled: Vec<_> = texts.iter().zip([0, 0, 1, 1, 2, 2]).collect();
        let labels_that_leave_room_for_six = 2_500_000;
        let words = Words::of(&labelled, labels_that_leave_room_for_six);
        let is_kept = |word| words.vocabulary.number(feature(b'w', &[word])).is_some();
        assert_eq!(["a", "b", "c", "x", "y"].map(is_kept), [true, true, true, false, false]);
    }
}
