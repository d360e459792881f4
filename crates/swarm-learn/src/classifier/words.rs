//! A text as the weights of its words, pairs of words and runs of letters (TF-IDF).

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

impl Words {
    pub fn of<'a>(texts: impl ExactSizeIterator<Item = &'a Counted>, labels: usize) -> Self {
        let all = texts.len() as f32;
        let rarity = |texts_with_it: u32| 1.0 + ((1.0 + all) / (1.0 + texts_with_it as f32)).ln();
        let (vocabulary, counts) = Vocabulary::of(texts.flat_map(|text| &text.0).map(|(feature, _)| *feature), labels);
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
