//! Cuts a text into words, numbers and marks, in any script.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

pub(crate) struct Token<'a> {
    pub text: &'a str,
    pub folded: String,
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Letter,
    Digit,
    /// A mark, or a letter of a script that has no spaces.
    Single,
}

fn kind_of(letter: char) -> Kind {
    match letter {
        '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{9fff}' | '\u{20000}'.. => Kind::Single,
        _ if letter.is_numeric() => Kind::Digit,
        _ if letter.is_alphabetic() => Kind::Letter,
        _ => Kind::Single,
    }
}

/// One spelling for all cases and Unicode forms.
fn folded(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.nfkc().flat_map(char::to_lowercase).collect() }
}

/// One spelling for all cases, Unicode forms and white space. Tasks or labels that agree in this are the same.
pub fn plain(text: &str) -> String {
    folded(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(crate) fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut letters = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, first) = letters.find(|(_, letter)| !letter.is_whitespace())?;
        let kind = kind_of(first);
        let belongs = |letter: char| kind != Kind::Single && kind_of(letter) == kind || is_combining_mark(letter);
        while letters.next_if(|(_, letter)| belongs(*letter)).is_some() {}
        let bytes = start..letters.peek().map_or(text.len(), |(end, _)| *end);
        Some(Token { text: &text[bytes.clone()], folded: folded(&text[bytes.clone()]), bytes })
    })
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        self.text.starts_with(char::is_alphanumeric)
    }
}
