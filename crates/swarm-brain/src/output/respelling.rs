//! Tells what a person has changed in a cell from what a spreadsheet does to it by opening and saving it.

use serde_json::Value;

use super::delimited::without_apostrophe;

/// Ends a text that was too long for a workbook's cell.
const CUT_MARK: &str = " […]";

/// Excel shows a number of twelve digits or more with only six, and saves it so.
const ROUNDED_FROM: f64 = 1e11;
const ROUNDED_BY: f64 = 1e-5;

/// The text with none of the differences that come of the kind of file.
pub(super) fn plain(text: &str) -> String {
    without_apostrophe(text).replace("\r\n", "\n").replace('\r', "\n").trim().to_owned()
}

/// What a cell holds now, if that says something else than what we wrote.
pub(crate) fn edited_text(written: &str, now: &str) -> Option<String> {
    if written == now {
        return None;
    }
    let written = plain(written);
    let now = plain(now);
    let as_json = |text: &str| serde_json::from_str::<Value>(text).ok();
    let is_truth = |truth: &&str| written.eq_ignore_ascii_case(truth) && now.eq_ignore_ascii_case(truth);
    let is_the_same = written == now
        || now.strip_suffix(CUT_MARK).is_some_and(|start| written.starts_with(start))
        || as_json(&now).is_some_and(|value| Some(value) == as_json(&written))
        || ["true", "false"].iter().any(is_truth);
    (!is_the_same).then_some(now)
}

pub(crate) fn is_cut(text: &str) -> bool {
    text.ends_with(CUT_MARK)
}

/// The value of a cell that is nothing but a number, with a point or a comma as its decimal mark.
pub(super) fn number_in(text: &str) -> Option<f64> {
    let has_digits = text.contains(|letter: char| letter.is_ascii_digit());
    text.trim().replace(',', ".").parse().ok().filter(|_| has_digits)
}

/// Whether `now` is the number or the date that was `written`, in a spreadsheet's spelling.
pub(super) fn is_the_same_figure(written: &str, now: &str) -> bool {
    let shape = |text: &str| text.replace(|letter: char| letter.is_ascii_digit(), "0");
    // A person who corrects a figure keeps to its spelling.
    if !may_be_respelt(written) || !may_be_respelt(now) || shape(written) == shape(now) {
        return false;
    }
    if let (Some(written), Some(now)) = (number_in(written), number_in(now)) {
        let is_rounded = |exact: f64| exact.abs() >= ROUNDED_FROM && (now / exact - 1.0).abs() < ROUNDED_BY;
        return written == now || is_rounded(written) || (now / written - 1.0).abs() < 1e-14;
    }
    // A year may lose its century, and a time its zeros.
    let parts = |text: &str| {
        let numbers = text.split(|letter: char| !letter.is_ascii_digit()).filter_map(|part| part.parse::<u64>().ok());
        let without_century = |number: u64| if (1900..2100).contains(&number) { number % 100 } else { number };
        let mut parts: Vec<u64> = numbers.map(without_century).filter(|number| *number != 0).collect();
        parts.sort_unstable();
        parts
    };
    parts(written) == parts(now)
}

/// A spreadsheet takes such a cell of a CSV file for a number, a date or a time, and saves it in its own spelling.
pub(crate) fn may_be_respelt(text: &str) -> bool {
    let words = text.split(|letter: char| !letter.is_alphabetic());
    let is_part_of_a_figure = |word: &str| ["", "e", "t", "z", "am", "pm"].contains(&word.to_lowercase().as_str());
    text.contains(|letter: char| letter.is_ascii_digit()) && words.into_iter().all(is_part_of_a_figure)
}
