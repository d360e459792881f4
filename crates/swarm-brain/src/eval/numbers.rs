//! Compares a result with an expected cell that is, or holds, a number.

use crate::Table;
use crate::reply::number::{DecimalMark, Number, Shown, last_number, numbers, only_number};
use crate::text::excerpt;

const TOLERANCE: f64 = 1e-12;

/// The decimal mark of a table's expected cells, as those show it that can be read in only one way.
///
/// Gives a message and a hint if one of the rows that `is_wanted` has digits that cannot be read with certainty.
pub(super) fn decimal_mark(table: &Table, is_wanted: impl Fn(u32) -> bool) -> Result<DecimalMark, (String, String)> {
    let mut marks = Vec::new();
    let mut first_open = None;
    let mut first_unreadable = None;
    let read = table.read(|row| {
        let cell = row.cells[table.task_index()].trim();
        let place = || is_wanted(row.number).then(|| format!("row {} expects `{}`", row.number, excerpt(cell, 40)));
        match only_number(cell, DecimalMark::Point).map(|number| number.shown) {
            Some(Shown::Mark(mark)) if !marks.contains(&mark) => marks.push(mark),
            Some(Shown::Either) if first_open.is_none() => first_open = place(),
            None if first_unreadable.is_none() && cell.contains(|letter: char| letter.is_ascii_digit()) => {
                first_unreadable = place();
            }
            _ => {}
        }
        true
    });
    read.map_err(|problem| (problem.to_string(), problem.hint().unwrap_or_default().into()))?;
    if let Some(place) = first_unreadable {
        let hint = "write it like 1234.5, or choose another `--scorer`";
        return Err((format!("{place}, which is not one number"), hint.into()));
    }
    match (&marks[..], first_open) {
        ([only], _) => Ok(*only),
        ([], _) if !table.may_have_decimal_commas() => Ok(DecimalMark::Point),
        (_, None) => Ok(DecimalMark::Point),
        (_, Some(place)) => Err((
            format!("{place}, and nothing in that column settles whether this is a decimal or thousands"),
            "write it like 1250 or 1.25".into(),
        )),
    }
}

fn value(text: Option<String>) -> Option<f64> {
    text?.parse().ok().filter(|value: &f64| value.is_finite())
}

fn is_same(given: f64, wanted: f64) -> bool {
    (given - wanted).abs() <= TOLERANCE * wanted.abs()
}

pub(super) fn expected_number(cell: &str, mark: DecimalMark) -> Option<f64> {
    value(only_number(cell, mark)?.value)
}

/// Whether a result's last number is the expected one. None if it has none.
///
/// Beside a table with decimal commas a model may write either way, so `1,250` is right for both of its values.
pub(super) fn ends_with_number(result: &str, wanted: f64, mark: DecimalMark) -> Option<bool> {
    let given = [value(last_number(result, DecimalMark::Point))?, value(last_number(result, mark))?];
    Some(given.into_iter().any(|given| is_same(given, wanted)))
}

/// Whether `part` stands in `text` other than within a longer word or number. Both are in lower case.
pub(super) fn contains(text: &str, part: &str) -> bool {
    let in_text: Vec<Number> = numbers(text, DecimalMark::Point).collect();
    let is_within_a_number = |at: usize| {
        let first_to_end_later = in_text.partition_point(|number| number.span.end <= at);
        in_text.get(first_to_end_later).is_some_and(|number| number.span.start < at)
    };
    // Scripts that write no spaces have no letter case either.
    let in_word = |letter: char| letter.is_numeric() || letter.is_lowercase();
    let stands_whole = |start: usize, end: usize| {
        let is_within_a_word = text[..start].ends_with(in_word) && text[start..].starts_with(in_word)
            || text[end..].starts_with(in_word) && text[..end].ends_with(in_word);
        !is_within_a_word && !is_within_a_number(start) && !is_within_a_number(end)
    };
    // A bare number may be spelt in another way, unless it is a code with a zero in front.
    let is_code = part.starts_with('0') && part[1..].starts_with(|letter: char| letter.is_ascii_digit());
    let bare = only_number(part, DecimalMark::Point).filter(|number| number.span.len() == part.len() && !is_code);
    let is_respelt = |number: &Number| {
        bare.as_ref().is_some_and(|bare| bare.value == number.value) && stands_whole(number.span.start, number.span.end)
    };
    text.match_indices(part).any(|(at, _)| stands_whole(at, at + part.len())) || in_text.iter().any(is_respelt)
}
