//! Reads a run of digits with its groups and its decimal mark, such as `1,234.5`, `1.234,5` or `1 234`.

use super::decimal::Decimal;

/// The zeros of the scripts whose digits are read: ASCII, Arabic, Persian, Devanagari, Bengali, Thai and full width.
const ZEROS: [char; 7] = ['0', '\u{660}', '\u{6f0}', '\u{966}', '\u{9e6}', '\u{e50}', '\u{ff10}'];
/// What only ever parts groups of three.
const GROUP_MARKS: [&str; 12] =
    [" ", "\u{a0}", "\u{2009}", "\u{202f}", "'", "’", "_", "\\,", "\\ ", "\\;", "\\thinspace ", "\u{66c}"];
const COMMAS: [&str; 3] = ["{,}", ",\\!", ","];
const POINTS: [&str; 3] = [".", "\u{66b}", "\u{ff0e}"];

/// What parts a number's whole from its fraction. The other mark then groups its thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

/// What a number's spelling shows of its writer's decimal mark.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shown {
    Nothing,
    Mark(DecimalMark),
    /// Its value depends on that, as with `1,234`.
    Either,
}

pub(super) struct Digits<'a> {
    /// None for a version or a date, such as `1.2.3`.
    pub value: Option<Decimal>,
    pub shown: Shown,
    pub rest: &'a str,
}

/// A comma or a point, the digits after it, and the text after those.
struct Part<'a> {
    mark: DecimalMark,
    digits: String,
    rest: &'a str,
}

pub(super) fn digit(letter: char) -> Option<char> {
    ZEROS.iter().find_map(|zero| char::from_digit(u32::from(letter).checked_sub(u32::from(*zero))?, 10))
}

pub(super) fn is_digit(letter: char) -> bool {
    digit(letter).is_some()
}

/// The digits that a text starts with, in ASCII, and the rest.
pub(super) fn plain(text: &str) -> (String, &str) {
    let rest = text.trim_start_matches(is_digit);
    (text[..text.len() - rest.len()].chars().filter_map(digit).collect(), rest)
}

pub(super) fn after_any<'a>(text: &'a str, starts: &[&str]) -> Option<&'a str> {
    starts.iter().find_map(|start| text.strip_prefix(start))
}

/// `text` starts with a digit, or with a point and a digit. `usual` decides where the spelling does not.
/// `before` tells whether the number is an item of a list, in which commas are no part of it.
pub(super) fn read<'a>(before: &str, text: &'a str, usual: DecimalMark) -> Digits<'a> {
    let (mut whole, mut rest) = plain(text);
    let mut may_be_grouped = (1..=3).contains(&whole.len()) && !whole.starts_with('0');
    let first_length = whole.len();
    while let Some((group, after)) = after_any(rest, &GROUP_MARKS).map(plain)
        && may_be_grouped
        && group.len() == 3
    {
        whole += &group;
        rest = after;
    }
    may_be_grouped &= whole.len() == first_length;
    let is_in_a_list = before.strip_suffix(',').is_some_and(|before| before.ends_with(is_digit));
    let mut parts = parts(rest, is_in_a_list);
    let is_a_pair = |part: &Part<'_>| before.ends_with(['(', '[']) && part.rest.starts_with([')', ']']);
    let reading = match &parts[..] {
        [only] if only.mark == DecimalMark::Comma && only.digits.len() != 3 && is_a_pair(only) => None,
        parts => interpret(&whole, may_be_grouped, parts, usual),
    };
    // Commas that neither group nor mark decimals part the items of a list.
    let reading = reading.or_else(|| {
        parts.truncate(parts.iter().position(|part| part.mark == DecimalMark::Comma)?);
        interpret(&whole, may_be_grouped, &parts, usual)
    });
    let (value, shown) = reading.unzip();
    Digits { value, shown: shown.unwrap_or(Shown::Nothing), rest: parts.last().map_or(rest, |part| part.rest) }
}

fn parts(mut text: &str, is_in_a_list: bool) -> Vec<Part<'_>> {
    let next = || {
        let after_comma = after_any(text, &COMMAS).filter(|_| !is_in_a_list).map(|after| (DecimalMark::Comma, after));
        let (mark, after) = after_comma.or_else(|| Some((DecimalMark::Point, after_any(text, &POINTS)?)))?;
        let (digits, rest) = plain(after);
        text = rest;
        (!digits.is_empty()).then_some(Part { mark, digits, rest })
    };
    std::iter::from_fn(next).collect()
}

fn interpret(whole: &str, may_be_grouped: bool, parts: &[Part<'_>], usual: DecimalMark) -> Option<(Decimal, Shown)> {
    let joined = |groups: &[Part<'_>]| groups.iter().fold(whole.to_owned(), |all, group| all + &group.digits);
    match parts {
        [] => Some((Decimal::new(whole, ""), Shown::Nothing)),
        [only] if may_be_grouped && only.digits.len() == 3 => {
            let value =
                if only.mark == usual { Decimal::new(whole, &only.digits) } else { Decimal::new(&joined(parts), "") };
            Some((value, Shown::Either))
        }
        [only] => Some((Decimal::new(whole, &only.digits), Shown::Mark(only.mark))),
        [first, ..] if may_be_grouped && are_groups(parts) => {
            Some((Decimal::new(&joined(parts), ""), Shown::Mark(first.mark.other())))
        }
        [groups @ .., last] if may_be_grouped && are_groups(groups) && last.mark != groups[0].mark => {
            Some((Decimal::new(&joined(groups), &last.digits), Shown::Mark(last.mark)))
        }
        _ => None,
    }
}

/// Groups of three, or in the Indian way groups of two before a last one of three.
fn are_groups(parts: &[Part<'_>]) -> bool {
    let Some((last, earlier)) = parts.split_last() else { return false };
    let all_have = |length| earlier.iter().all(|part| part.mark == last.mark && part.digits.len() == length);
    last.digits.len() == 3 && (all_have(3) || last.mark == DecimalMark::Comma && all_have(2))
}
