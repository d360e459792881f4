//! Reads numbers as models and people write them.
//!
//! `digits` reads digits with their groups and their decimal mark, `scan` what may follow and precede them, and
//! `decimal` gives each value its one spelling.

mod decimal;
mod digits;
mod scan;

pub(crate) use self::digits::{DecimalMark, Shown};
pub(crate) use self::scan::{Number, numbers, only_number};

/// The last number in a text, in one spelling: `$1,200.50.` gives `1200.5`. One in `\boxed{}` is the answer wherever it
/// stands. None if there is none, or if the last is no one number, as with a time, a date or a root.
pub(crate) fn last_number(text: &str, mark: DecimalMark) -> Option<String> {
    let last_in = |text: &str| numbers(text, mark).max_by_key(|number| !number.is_in_a_name);
    boxed(text).and_then(last_in).or_else(|| last_in(text))?.value
}

/// What the last box holds.
fn boxed(text: &str) -> Option<&str> {
    let (_, inside) = text.rsplit_once("\\boxed{")?;
    scan::up_to_closing_brace(inside)
}
