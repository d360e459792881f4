//! The terms by which a text is found, in any script.

use std::ops::RangeInclusive;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{decompose_canonical, is_combining_mark};

/// A longer run of letters is data, and only its start is a term.
const LONGEST_TERM: usize = 64;
/// A word in which letters and digits take turns more often is data too.
const MOST_PARTS_OF_A_CODE: usize = 5;

/// Thai, Lao, Tibetan, Myanmar, Khmer and kana have no spaces between words, and Korean none before its particles.
const UNSPACED: [RangeInclusive<char>; 6] = [
    '\u{e00}'..='\u{109f}',
    '\u{1100}'..='\u{11ff}',
    '\u{1780}'..='\u{17ff}',
    '\u{3005}'..='\u{3007}',
    '\u{3040}'..='\u{31ff}',
    '\u{ac00}'..='\u{d7af}',
];
const IDEOGRAPHS: [RangeInclusive<char>; 3] =
    ['\u{3400}'..='\u{9fff}', '\u{f900}'..='\u{faff}', '\u{20000}'..='\u{3ffff}'];
/// What one writer sets and another leaves out: accents, the vowel signs of Hebrew and Arabic, and invisible marks.
const OPTIONAL: [RangeInclusive<char>; 9] = [
    '\u{ad}'..='\u{ad}',
    '\u{300}'..='\u{36f}',
    '\u{591}'..='\u{5bd}',
    '\u{5c1}'..='\u{5c2}',
    '\u{640}'..='\u{640}',
    '\u{64b}'..='\u{65f}',
    '\u{200b}'..='\u{200f}',
    '\u{2060}'..='\u{2060}',
    '\u{fe00}'..='\u{fe0f}',
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum TermKind {
    /// The stem of a word.
    Word,
    /// Two neighbours in a script without spaces, or one letter of it that stands alone.
    Pair,
    /// One ideograph or Korean syllable among others.
    Sign,
}

fn is_in(ranges: &[RangeInclusive<char>], letter: char) -> bool {
    !letter.is_ascii() && ranges.iter().any(|range| range.contains(&letter))
}

fn is_unspaced(letter: char) -> bool {
    is_letter(letter) && (is_in(&IDEOGRAPHS, letter) || is_in(&UNSPACED, letter))
}

fn is_letter(letter: char) -> bool {
    letter.is_alphanumeric() || !letter.is_ascii() && is_combining_mark(letter)
}

fn is_spaced(letter: char) -> bool {
    is_letter(letter) && !is_unspaced(letter)
}

/// One spelling for all cases, Unicode forms, ligatures and accents.
fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    let mut push = |letter: char| match letter {
        'ß' => folded.push_str("ss"),
        'æ' => folded.push_str("ae"),
        'œ' => folded.push_str("oe"),
        'ø' => folded.push('o'),
        'ł' => folded.push('l'),
        'đ' => folded.push('d'),
        'ı' => folded.push('i'),
        'ς' => folded.push('σ'),
        '\u{2010}' => folded.push('-'),
        _ if is_in(&OPTIONAL, letter) => {}
        _ => folded.push(letter),
    };
    for letter in text.replace("\u{ad}\n", "").nfkc().flat_map(char::to_lowercase) {
        if letter.is_ascii() || is_unspaced(letter) { push(letter) } else { decompose_canonical(letter, &mut push) }
    }
    folded
}

/// Gives `visit` each term of a text.
pub(super) fn terms(text: &str, mut visit: impl FnMut(&str, TermKind)) {
    let stemmer = Stemmer::create(Algorithm::English);
    let folded = folded(text);
    let mut rest = &*folded;
    while let Some(start) = rest.find(is_letter) {
        rest = &rest[start..];
        if rest.starts_with(is_unspaced) {
            rest = unspaced_terms(rest, &mut visit);
            continue;
        }
        let (word, after) = first_word(rest);
        visit(&stemmer.stem(word), TermKind::Word);
        for part in parts_of_a_code(word) {
            visit(&stemmer.stem(part), TermKind::Word);
        }
        // A hyphen at a line's end may part two words or break one, so it is taken in both ways.
        let next_line =
            after.strip_prefix('-').and_then(|after| after.trim_start_matches([' ', '\r']).strip_prefix('\n'));
        if let Some(next_line) = next_line.map(str::trim_start).filter(|line| line.starts_with(is_spaced)) {
            visit(&stemmer.stem(&format!("{word}{}", first_word(next_line).0)), TermKind::Word);
        }
        rest = after;
    }
}

/// The letters and the numbers of a word that has both, since `LM457` is also written `LM-457` and `LM 457`.
fn parts_of_a_code(word: &str) -> Vec<&str> {
    if !word.contains(|letter: char| letter.is_ascii_digit()) {
        return Vec::new();
    }
    let runs = word.as_bytes().chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit());
    let parts: Vec<&str> = runs.filter_map(|run| str::from_utf8(run).ok()).collect();
    if (2..=MOST_PARTS_OF_A_CODE).contains(&parts.len()) { parts } else { Vec::new() }
}

/// The word at a text's start, and what follows it.
fn first_word(text: &str) -> (&str, &str) {
    let (word, after) = text.split_at(text.find(|letter| !is_spaced(letter)).unwrap_or(text.len()));
    (&word[..word.floor_char_boundary(LONGEST_TERM)], after)
}

/// Visits the run of such letters at a text's start, which may go on in the next line. Gives what follows it.
fn unspaced_terms<'a>(text: &'a str, visit: &mut impl FnMut(&str, TermKind)) -> &'a str {
    let mut letters = Vec::new();
    let mut rest = text;
    while let Some(letter) = rest.chars().next().filter(|letter| is_unspaced(*letter)) {
        letters.push(letter);
        rest = &rest[letter.len_utf8()..];
        rest = rest.strip_prefix('\n').unwrap_or(rest);
    }
    for pair in letters.windows(letters.len().clamp(1, 2)) {
        visit(&String::from_iter(pair), TermKind::Pair);
    }
    let is_a_word_alone = |letter: char| is_in(&IDEOGRAPHS, letter) || letter >= '\u{ac00}';
    for letter in letters.iter().filter(|letter| letters.len() > 1 && is_a_word_alone(**letter)) {
        visit(letter.encode_utf8(&mut [0; 4]), TermKind::Sign);
    }
    rest
}

/// A text's terms with spaces between them, as the index takes them.
pub(super) fn spaced_terms(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    terms(text, |term, _| spaced.extend([term, " "]));
    spaced
}
