//! From the glyphs of a line, as they stand from left to right, to its text as it is typed.

use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};
use unicode_normalization::UnicodeNormalization;

/// The letters of PDFDocEncoding from 0x80 on, where it differs from Latin-1.
const DOCUMENT_LETTERS: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{FFFD}€";

/// TeX draws an accent as a glyph of its own, over or under the letter.
const ACCENTS: [(&str, char); 12] = [
    ("`", '\u{300}'),
    ("´", '\u{301}'),
    ("ˆ", '\u{302}'),
    ("˜", '\u{303}'),
    ("¯", '\u{304}'),
    ("˘", '\u{306}'),
    ("˙", '\u{307}'),
    ("¨", '\u{308}'),
    ("˚", '\u{30A}'),
    ("˝", '\u{30B}'),
    ("ˇ", '\u{30C}'),
    ("¸", '\u{327}'),
];

/// A string that is not drawn, such as a field's value.
pub(super) fn text_string(bytes: &[u8]) -> String {
    if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(bytes) {
        return encoding.decode(bytes).0.replace('\0', "");
    }
    let special = |byte: u8| DOCUMENT_LETTERS.chars().nth(byte.checked_sub(0x80)?.into());
    bytes.iter().filter(|byte| **byte != 0).map(|byte| special(*byte).unwrap_or(char::from(*byte))).collect()
}

/// The combining form of an accent that stands alone.
pub(super) fn accent(text: &str) -> Option<char> {
    ACCENTS.iter().find(|(alone, _)| *alone == text).map(|(_, combining)| *combining)
}

pub(super) fn is_right_to_left(letter: char) -> bool {
    !letter.is_ascii() && matches!(bidi_class(letter), BidiClass::R | BidiClass::AL)
}

/// `pieces` are the texts of glyphs and of the spaces between them.
pub(super) fn as_typed(pieces: &[&str]) -> String {
    let mut text = pieces.concat();
    if text.contains(is_right_to_left) {
        text = in_reading_order(pieces, &text);
    }
    if !text.is_ascii() {
        text = with_plain_letters(&text);
    }
    text.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}

/// The algorithm that turns typed text for the screen also turns it back. A ligature's own letters stay in their order.
fn in_reading_order(pieces: &[&str], text: &str) -> String {
    let letters_from_the_right = text.chars().filter(|letter| is_right_to_left(*letter)).count();
    let all_letters = text.chars().filter(|letter| letter.is_alphabetic()).count();
    let base = if letters_from_the_right * 2 >= all_letters { Level::rtl() } else { Level::ltr() };
    let stand_in =
        |piece: &&str| piece.chars().find(|letter| is_right_to_left(*letter)).or(piece.chars().next()).unwrap_or(' ');
    let stand_ins: String = pieces.iter().map(stand_in).collect();
    let levels = ParagraphBidiInfo::new(&stand_ins, Some(base)).reordered_levels_per_char(0..stand_ins.len());
    let typed: String = ParagraphBidiInfo::reorder_visual(&levels).into_iter().map(|index| pieces[index]).collect();
    // Some programs name a bracket by its shape, which is mirrored here, and others by its meaning.
    let closes_first = |open: char, close: char| typed.find(close).zip(typed.find(open)).is_some_and(|(c, o)| c < o);
    let mirrored = |letter| match letter {
        '(' => ')',
        ')' => '(',
        other => other,
    };
    if closes_first('(', ')') { typed.chars().map(mirrored).collect() } else { typed }
}

/// Spells out ligatures and the shapes of Arabic letters, and leaves `²` and `½` as they are.
fn with_plain_letters(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '\u{FB00}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}' | '\u{2F00}'..='\u{2FDF}' => plain.extend(letter.nfkc()),
            '\u{AD}' => plain.push('-'),
            // The bullets of the fonts Symbol and Wingdings.
            '\u{F0B7}' | '\u{F0A7}' => plain.push('•'),
            '\u{200B}' | '\u{FEFF}' => {}
            _ => plain.push(letter),
        }
    }
    plain.nfc().collect()
}
