//! All the terms of an index, in which a word's other forms and its compounds are looked up.

use memchr::memmem;

/// In letters. Shorter words lie inside too many others by chance.
const SHORTEST_PART: usize = 4;
/// What must stand before a word for the whole to be a compound.
const SHORTEST_FIRST_PART: usize = 3;
/// Forms of one word have this many first letters in common.
const COMMON_START: usize = 6;

/// A term, and how many passages have it.
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    pub text: &'a str,
    pub passages: usize,
}

pub(super) struct Vocabulary {
    /// A line for each term in the order of their bytes: the term, a space and its count.
    lines: String,
    starts: Vec<usize>,
    /// How many passages the index has.
    pub passages: usize,
}

impl Vocabulary {
    pub fn new(lines: String, passages: usize) -> Self {
        let mut starts: Vec<usize> =
            [0].into_iter().chain(memchr::memchr_iter(b'\n', lines.as_bytes()).map(|end| end + 1)).collect();
        starts.pop();
        Self { lines, starts, passages }
    }

    fn term_at(&self, start: usize) -> Term<'_> {
        let line = self.lines[start..].lines().next().unwrap_or_default();
        let (text, count) = line.split_once(' ').unwrap_or_default();
        Term { text, passages: count.parse().unwrap_or(0) }
    }

    fn starting_with(&self, start: &str) -> impl Iterator<Item = Term<'_>> {
        let first = self.starts.partition_point(|line| self.term_at(*line).text < start);
        self.starts[first..].iter().map(|line| self.term_at(*line)).take_while(move |term| term.text.starts_with(start))
    }

    pub fn find(&self, text: &str) -> Option<Term<'_>> {
        self.starting_with(text).next().filter(|term| term.text == text)
    }

    /// The word with other endings, and the compounds that hold it.
    pub fn relatives(&self, word: &str) -> Vec<Term<'_>> {
        let length = word.chars().count();
        if length < SHORTEST_PART || word.contains(char::is_numeric) {
            return Vec::new();
        }
        let common = (length - 1).clamp(SHORTEST_PART, COMMON_START);
        let start: String = word.chars().take(common).collect();
        let mut relatives: Vec<Term<'_>> = self.starting_with(&start).filter(|term| term.text != word).collect();
        for found in memmem::find_iter(self.lines.as_bytes(), word) {
            let line = self.starts[self.starts.partition_point(|line| *line <= found) - 1];
            let term = self.term_at(line);
            if self.lines[line..found].chars().count() >= SHORTEST_FIRST_PART && !term.text.starts_with(&start) {
                relatives.push(term);
            }
        }
        relatives
    }

    /// The longest term in which a word ends as a compound would.
    pub fn last_part(&self, word: &str) -> Option<Term<'_>> {
        let ends = word.char_indices().skip(SHORTEST_FIRST_PART).map(|(start, _)| &word[start..]);
        let is_word = |end: &&str| end.chars().count() >= SHORTEST_PART && !word.contains(char::is_numeric);
        ends.take_while(is_word).find_map(|end| self.find(end))
    }
}
