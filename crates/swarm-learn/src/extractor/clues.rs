//! The features of a token: its spelling, its shape and its neighbours.

use crate::features::{Feature, feature};
use crate::tokens::Token;

/// Such as `Xx` for a name, `X` for an abbreviation and `0` for a number.
fn shape(token: &Token<'_>) -> String {
    let class = |letter: char| match letter {
        _ if letter.is_uppercase() => 'X',
        _ if letter.is_alphabetic() => 'x',
        _ if letter.is_numeric() => '0',
        mark => mark,
    };
    let mut classes: Vec<char> = token.text.chars().map(class).collect();
    classes.dedup();
    classes.into_iter().collect()
}

pub(super) fn clue_of_spelling(token: &Token<'_>) -> Feature {
    feature(0, &[&token.folded])
}

pub(super) fn clues(text: &str, tokens: &[Token<'_>]) -> Vec<Vec<Feature>> {
    let shapes: Vec<String> = tokens.iter().map(shape).collect();
    let mut word_before_the_name = "";
    let mut first_of_its_line = "";
    let mut all = Vec::new();
    for (position, token) in tokens.iter().enumerate() {
        let near = |offset: isize| position.checked_add_signed(offset).filter(|near| *near < tokens.len());
        let word_at = |offset| near(offset).map_or("", |near| tokens[near].folded.as_str());
        let shape_at = |offset| near(offset).map_or("", |near| shapes[near].as_str());
        let gap = &text[near(-1).map_or(0, |before| tokens[before].bytes.end)..token.bytes.start];
        let gap = if gap.contains('\n') { "\n" } else { &gap[..gap.ceil_char_boundary(gap.len().min(1))] };
        if position == 0 || gap == "\n" {
            first_of_its_line = word_at(0);
        }
        if !shape_at(-1).starts_with(['X', '0']) {
            word_before_the_name = word_at(-1);
        }
        let (word, shape) = (word_at(0), shape_at(0));
        let letters: Vec<usize> = word.char_indices().map(|(start, _)| start).collect();
        let start = |length: usize| &word[..letters.get(length).copied().unwrap_or(word.len())];
        let end = |length: usize| &word[letters.get(letters.len().saturating_sub(length)).copied().unwrap_or(0)..];
        let length = letters.len().min(6).to_string();
        let kinds: &[&[&str]] = &[
            &[],
            // A second time, since it weighs most.
            &[word],
            &[shape],
            &[shape, &length],
            &[shape, gap],
            &[start(2)],
            &[start(3)],
            &[start(4)],
            &[end(1), shape],
            &[end(2)],
            &[end(3)],
            &[end(4)],
            &[word_at(-1)],
            &[word_at(1)],
            &[word_at(-2)],
            &[word_at(2)],
            &[word_at(-1), word],
            &[word, word_at(1)],
            &[word_at(-2), word_at(-1)],
            &[word_at(-1), shape],
            &[shape, word_at(1)],
            &[shape_at(-1), shape],
            &[shape, shape_at(1)],
            &[shape_at(-1), shape, shape_at(1)],
            &[shape, shape_at(1), shape_at(2)],
            &[word_before_the_name, shape],
            &[first_of_its_line, shape],
        ];
        all.push((1..).zip(kinds).map(|(kind, words)| feature(kind, words)).chain([clue_of_spelling(token)]).collect());
    }
    all
}
