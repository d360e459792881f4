//! Shows a value of an Excel file as its cell's format says.

use calamine::Data;
use ssfmt::{DateSystem, FormatOptions};

/// A spreadsheet shows its own short date as the reader's country writes it. This is read alike in all countries.
const DATE: &str = "yyyy-mm-dd";
const DATE_AND_TIME: &str = "yyyy-mm-dd hh:mm";
/// All that a spreadsheet keeps. Any further digits are the noise of binary fractions.
const SIGNIFICANT_DIGITS: usize = 15;

/// None is the format `General`.
#[derive(Default)]
pub(super) struct NumberFormat(Option<ssfmt::NumberFormat>);

impl NumberFormat {
    /// `code` is the one that the file spells out for this id, if it does.
    pub fn new(id: u32, code: Option<&str>) -> Self {
        let code = match (id, code) {
            (14, _) => Some(DATE),
            (22, _) => Some(DATE_AND_TIME),
            (_, Some(code)) if code.starts_with("[$-F800]") || code.starts_with("[$-x-sysdate]") => Some(DATE),
            (_, Some(code)) if !code.eq_ignore_ascii_case("general") => Some(code),
            // The built-in formats of East Asian versions.
            (32..=35 | 55 | 56, _) => Some("h:mm:ss"),
            (27..=31 | 36 | 50..=58, _) => Some(DATE),
            (1.., _) => ssfmt::format_code_from_id(id),
            (0, _) => None,
        };
        let format = code.and_then(|code| ssfmt::NumberFormat::parse(code).ok());
        Self(format.filter(|format| !format.sections().iter().all(ssfmt::Section::has_text_placeholder)))
    }

    pub fn show(&self, value: Data, counts_from_1904: bool) -> String {
        match value {
            Data::Empty => String::new(),
            Data::Int(number) => self.show_number(number as f64, counts_from_1904),
            Data::Float(number) => self.show_number(number, counts_from_1904),
            // A date whose format is not understood must not turn into a count of days.
            Data::DateTime(time) if self.0.is_none() => {
                let format = Self::new(if time.as_f64().fract() == 0.0 { 14 } else { 22 }, None);
                format.show_number(time.as_f64(), counts_from_1904)
            }
            Data::DateTime(time) => self.show_number(time.as_f64(), counts_from_1904),
            Data::Bool(truth) => if truth { "TRUE" } else { "FALSE" }.into(),
            Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => text,
            Data::Error(error) => error.to_string(),
        }
    }

    fn show_number(&self, number: f64, counts_from_1904: bool) -> String {
        let date_system = if counts_from_1904 { DateSystem::Date1904 } else { DateSystem::Date1900 };
        let options = FormatOptions { date_system, ..FormatOptions::default() };
        // A spreadsheet rounds 1.005 up, though the nearest binary fraction is a little less.
        let is_rounded = |format: &ssfmt::NumberFormat| !format.is_date_format() && !format.has_condition();
        let nudged = if number.abs() < 1e12 && self.0.as_ref().is_some_and(is_rounded) {
            number * (1.0 + 2.0 * f64::EPSILON)
        } else {
            number
        };
        let show = |number: f64| self.0.as_ref().and_then(|format| format.try_format(number, &options).ok());
        // Some formats tell a loss from a gain by its colour alone.
        let lacks_its_sign = |shown: &String| {
            number < 0.0 && shown.contains(|digit| matches!(digit, '1'..='9')) && show(-nudged).as_ref() == Some(shown)
        };
        match show(nudged) {
            Some(shown) if lacks_its_sign(&shown) => format!("-{}", shown.trim()),
            // Formats pad their numbers, so that columns line up.
            Some(shown) if !shown.trim().is_empty() || number == 0.0 => shown.trim().into(),
            _ => in_general_format(number),
        }
    }
}

fn in_general_format(number: f64) -> String {
    if number.fract() == 0.0 && number.abs() < 1e18 {
        return (number as i64).to_string();
    }
    let rounded: f64 = format!("{number:.*e}", SIGNIFICANT_DIGITS - 1).parse().unwrap_or(number);
    if (1e-9..1e18).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:E}") }
}
