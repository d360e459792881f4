//! The words of a search.

use regex::{Regex, RegexBuilder};

const MOST_WORDS: usize = 20;
const LONGEST_WORD: usize = 200;

/// Each must stand somewhere in what is found, in any case, and may be a part of a longer word.
pub(super) struct Words(Vec<Regex>);

impl Words {
    pub fn of(query: &str) -> Self {
        let pattern = |word: &str| {
            let word = &word[..word.floor_char_boundary(LONGEST_WORD)];
            RegexBuilder::new(&regex::escape(word)).case_insensitive(true).build().ok()
        };
        Self(query.split_whitespace().take(MOST_WORDS).filter_map(pattern).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn are_among(&self, texts: &[&str]) -> bool {
        self.0.iter().all(|word| texts.iter().any(|text| word.is_match(text)))
    }
}
