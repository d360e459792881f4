//! Finds a model's quotation in a text, whatever its case and its white space.

use std::ops::Range;

use crate::text::is_spaced_letter;

/// In letters.
const SHORTEST_STEM: usize = 4;
const LONGEST_ENDING: usize = 3;

/// A text that is searched for quotations.
pub(crate) struct Quotable<'a> {
    text: &'a str,
    /// In lower case, and without white space.
    folded: String,
    /// For each byte of that, where its letter starts in the text.
    starts: Vec<usize>,
}

fn fold(letter: char) -> impl Iterator<Item = char> {
    // By way of the capital, so that `ß` meets `SS` and `ς` meets `Σ`.
    letter.to_uppercase().flat_map(char::to_lowercase).filter(|letter| !letter.is_whitespace())
}

impl<'a> Quotable<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut folded = String::new();
        let mut starts = Vec::new();
        for (start, letter) in text.char_indices() {
            folded.extend(fold(letter));
            starts.resize(folded.len(), start);
        }
        Self { text, folded, starts }
    }

    /// The quotation as the text spells it, and its characters there. Whole words are preferred to parts of words, and
    /// then the same spelling to another.
    pub fn find(&self, quotation: &str) -> Option<(&'a str, Range<usize>)> {
        let wanted: String = quotation.chars().flat_map(fold).collect();
        let last = wanted.len().checked_sub(1)?;
        let in_text = |(start, _)| self.starts[start]..self.text.ceil_char_boundary(self.starts[start + last] + 1);
        let flaws = |bytes: &Range<usize>| (self.is_cut_at(bytes.end), &self.text[bytes.clone()] != quotation.trim());
        let places = self.folded.match_indices(&wanted).map(in_text).filter(|bytes| self.is_a_quotation(bytes));
        let bytes = places.min_by_key(flaws)?;
        let start = self.text[..bytes.start].chars().count();
        let spelling = &self.text[bytes];
        Some((spelling, start..start + spelling.chars().count()))
    }

    /// `Ann` does not stand in `planning`, nor 250 in 1,250. A word may lose its ending, as `Berlin` in `Berliner` does.
    fn is_a_quotation(&self, bytes: &Range<usize>) -> bool {
        let stem = self.text[bytes.clone()].chars().rev().take_while(|letter| letter.is_alphabetic()).count();
        let ending = self.text[bytes.end..].chars().take_while(|letter| letter.is_alphabetic());
        let lacks_only_an_ending = stem >= SHORTEST_STEM && ending.take(LONGEST_ENDING + 1).count() <= LONGEST_ENDING;
        !self.is_cut_at(bytes.start) && (!self.is_cut_at(bytes.end) || lacks_only_an_ending)
    }

    /// Whether this place is within a word or a number.
    fn is_cut_at(&self, place: usize) -> bool {
        let (before, after) = self.text.split_at(place);
        let is_a_mark = |letter: char| ".,'".contains(letter);
        let has_digits =
            |before: &str, after: &str| before.ends_with(char::is_numeric) && after.starts_with(char::is_numeric);
        before.ends_with(is_spaced_letter) && after.starts_with(is_spaced_letter)
            || has_digits(before.strip_suffix(is_a_mark).unwrap_or(before), after)
            || has_digits(before, after.strip_prefix(is_a_mark).unwrap_or(after))
    }
}
