//! Tells what a person has changed in a cell from what a spreadsheet does to it by opening and saving it.

use serde_json::Value;

use super::delimited::without_apostrophe;

/// Ends a text that was too long for a workbook's cell.
const CUT_MARK: &str = " […]";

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

/// A spreadsheet takes such a cell of a CSV file for a number, a date or a time, and saves it in its own spelling.
pub(crate) fn may_be_respelt(text: &str) -> bool {
    let words = text.split(|letter: char| !letter.is_alphabetic());
    let is_part_of_a_figure = |word: &str| ["", "e", "t", "z", "am", "pm"].contains(&word.to_lowercase().as_str());
    text.contains(|letter: char| letter.is_ascii_digit()) && words.into_iter().all(is_part_of_a_figure)
}
