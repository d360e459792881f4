//! Finds each number in a text, with its sign, its fraction, its exponent and its word of scale.

use std::ops::Range;

use super::decimal::Decimal;
use super::digits::{self, DecimalMark, Shown, after_any, is_digit};

pub(super) const CURRENCIES: [&str; 12] =
    ["USD", "EUR", "GBP", "CHF", "JPY", "INR", "CNY", "CAD", "AUD", "Rs", "kr", "zł"];
const MINUS_SIGNS: [char; 9] = ['-', '−', '–', '—', '‐', '‑', '‒', '﹣', '－'];
const FRACTION_COMMANDS: [&str; 3] = ["\\frac", "\\dfrac", "\\tfrac"];
const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const SCALES: [(&str, i64); 4] = [("thousand", 3), ("million", 6), ("billion", 9), ("trillion", 12)];
const VULGAR_FRACTIONS: [(char, u8, u8); 15] = [
    ('½', 1, 2),
    ('⅓', 1, 3),
    ('⅔', 2, 3),
    ('¼', 1, 4),
    ('¾', 3, 4),
    ('⅕', 1, 5),
    ('⅖', 2, 5),
    ('⅗', 3, 5),
    ('⅘', 4, 5),
    ('⅙', 1, 6),
    ('⅚', 5, 6),
    ('⅛', 1, 8),
    ('⅜', 3, 8),
    ('⅝', 5, 8),
    ('⅞', 7, 8),
];
/// No numerator, denominator or exponent is longer. Without a bound, braces that never close would take quadratic time.
const LONGEST_ARGUMENT: usize = 200;

pub(crate) struct Number {
    /// With its sign.
    pub span: Range<usize>,
    /// In its one spelling. None if these digits are no one number, as in `3:30` or `\sqrt{2}`.
    pub value: Option<String>,
    pub shown: Shown,
    /// Whether it follows a letter at once, as in `CO2` or `m2`.
    pub is_in_a_name: bool,
}

/// The numbers of a text, in order. `mark` decides where a spelling leaves the decimal mark open.
pub(crate) fn numbers(text: &str, mark: DecimalMark) -> impl Iterator<Item = Number> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let mut starts = text[from..].char_indices().map(|(offset, _)| from + offset);
            let (before, rest) = text.split_at(starts.find(|&at| starts_a_number(&text[..at], &text[at..]))?);
            let mut cursor = Cursor { rest, mark, shown: Shown::Nothing, is_negative: false };
            let value = cursor.number(before);
            from = text.len() - cursor.rest.len();
            if is_raised_or_lowered(before) {
                continue;
            }
            let sign = sign_at_end(before);
            let is_negative = sign.is_some() != cursor.is_negative;
            let spelled = |value: Decimal| format!("{}{value}", if is_negative && !value.is_zero() { "-" } else { "" });
            let value = value.filter(|_| !is_part_of_a_formula(before, cursor.rest)).map(spelled);
            let span = sign.unwrap_or(before.len())..from;
            return Some(Number { span, value, shown: cursor.shown, is_in_a_name: ends_in_a_name(before) });
        }
    })
}

fn starts_a_number(before: &str, text: &str) -> bool {
    match text.chars().next() {
        Some('.') => {
            text[1..].starts_with(is_digit)
                && !before.ends_with(|last: char| last.is_alphanumeric() || ".)".contains(last))
        }
        Some('\\') => after_any(text, &FRACTION_COMMANDS).is_some(),
        Some(first) => is_digit(first) || VULGAR_FRACTIONS.iter().any(|(letter, ..)| *letter == first),
        None => false,
    }
}

/// A numerator and a denominator. None if either is no number.
type Fraction = Option<(f64, f64)>;

/// Each method takes what it reads off the start of `rest`, and leaves that alone if it finds nothing of its kind.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    rest: &'a str,
    mark: DecimalMark,
    shown: Shown,
    /// Whether a sign stood within it, as in `\frac{-3}{4}`.
    is_negative: bool,
}

impl Cursor<'_> {
    fn number(&mut self, before: &str) -> Option<Decimal> {
        let value = match self.written_fraction() {
            Some(fraction) => self.quotient(fraction),
            None => self.starting_with_digits(before),
        };
        let power = self.times_ten_to().or_else(|| self.scale());
        value?.times_ten_to(power.unwrap_or(0))
    }

    fn starting_with_digits(&mut self, before: &str) -> Option<Decimal> {
        let start = self.rest;
        let value = self.digits(before);
        if is_a_time_or_a_date(start, self.rest) {
            self.skip_joined_digits();
            return None;
        }
        let value = value?;
        if let Some(power) = self.attempt(Self::exponent_after_e) {
            return value.times_ten_to(power);
        }
        if let Some(power) = self.attempt(Self::power) {
            return match value.to_float() {
                10.0 => Decimal::new("1", "").times_ten_to(power?),
                base => Decimal::from_float(base.powi(i32::try_from(power?).ok()?)),
            };
        }
        if let Some(denominator) = self.attempt(Self::denominator) {
            return self.quotient(denominator.map(|denominator| (value.to_float(), denominator)));
        }
        match value.is_whole().then(|| self.attempt(Self::proper_fraction)).flatten() {
            Some((above, below)) => self.quotient(Some((value.to_float() * below + above, below))),
            None => Some(value),
        }
    }

    /// Goes on only if `read` finds something.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut trial = *self;
        read(&mut trial).inspect(|_| *self = trial)
    }

    fn take(&mut self, starts: &[&str]) -> Option<()> {
        after_any(self.rest, starts).map(|rest| self.rest = rest)
    }

    fn skip_a_space(&mut self) {
        self.take(&[" ", "\u{a0}", "\u{2009}", "\u{202f}", "\\,"]);
    }

    fn digits(&mut self, before: &str) -> Option<Decimal> {
        let read = digits::read(before, self.rest, self.mark);
        self.rest = read.rest;
        if read.shown != Shown::Nothing {
            self.shown = read.shown;
        }
        read.value
    }

    fn integer(&mut self) -> Option<i64> {
        let unsigned = self.rest.strip_prefix(MINUS_SIGNS);
        let (digits, rest) = digits::plain(unsigned.or(self.rest.strip_prefix('+')).unwrap_or(self.rest));
        self.rest = rest;
        let magnitude = Some(digits).filter(|digits| !digits.is_empty())?.parse().unwrap_or(i64::MAX);
        Some(if unsigned.is_some() { -magnitude } else { magnitude })
    }

    fn exponent_after_e(&mut self) -> Option<i64> {
        self.take(&["e", "E"])?;
        self.integer()
    }

    /// `^3`, `^{-3}` or `³`. The inner None is an exponent that is no whole number. Degrees are none at all.
    fn power(&mut self) -> Option<Option<i64>> {
        let unsigned = self.rest.strip_prefix('⁻');
        let raised = unsigned.unwrap_or(self.rest);
        let value_of = |letter| SUPERSCRIPTS.chars().position(|raised| raised == letter).map(|digit| digit as i64);
        if let Some(power) =
            raised.chars().map_while(value_of).reduce(|all, digit| all.saturating_mul(10).saturating_add(digit))
        {
            self.rest = raised.trim_start_matches(|letter| value_of(letter).is_some());
            return Some(Some(if unsigned.is_some() { -power } else { power }));
        }
        self.take(&["^"])?;
        if after_any(self.rest, &["\\circ", "{\\circ", "{\\text", "\\text"]).is_some() {
            return None;
        }
        let is_bracketed = self.take(&["{", "("]).is_some();
        let power = self.integer();
        let is_closed = !is_bracketed || self.take(&["}", ")"]).is_some();
        let has_more = self.rest.strip_prefix('.').is_some_and(|rest| rest.starts_with(is_digit));
        if has_more || !is_closed {
            self.skip_joined_digits();
        }
        Some(power.filter(|_| is_closed && !has_more))
    }

    fn times_ten_to(&mut self) -> Option<i64> {
        self.attempt(|cursor| {
            cursor.skip_a_space();
            cursor.take(&["×", "x", "*", "·", "⋅", "\\times", "\\cdot"])?;
            cursor.skip_a_space();
            cursor.take(&["10"])?;
            Some(cursor.power()?.unwrap_or(i64::MAX))
        })
    }

    fn scale(&mut self) -> Option<i64> {
        self.attempt(|cursor| {
            cursor.skip_a_space();
            let rest = cursor.rest.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
            let word = &cursor.rest[..cursor.rest.len() - rest.len()];
            cursor.rest = rest;
            SCALES.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, power)| *power)
        })
    }

    /// What follows a slash. The inner None is a second slash, as in a date.
    fn denominator(&mut self) -> Option<Option<f64>> {
        self.skip_a_space();
        self.take(&["/", "⁄", "∕"])?;
        self.skip_a_space();
        self.rest.starts_with(is_digit).then_some(())?;
        let below = self.digits("");
        let goes_on = self.rest.strip_prefix(['/', '^']).is_some_and(|rest| rest.starts_with(is_digit));
        if goes_on {
            self.skip_joined_digits();
        }
        Some(below.filter(|_| !goes_on).map(|below| below.to_float()))
    }

    /// `½` or `\frac{1}{2}`.
    fn written_fraction(&mut self) -> Option<Fraction> {
        if let Some((letter, above, below)) =
            VULGAR_FRACTIONS.iter().find(|(letter, ..)| self.rest.starts_with(*letter))
        {
            self.rest = &self.rest[letter.len_utf8()..];
            return Some(Some((f64::from(*above), f64::from(*below))));
        }
        self.take(&FRACTION_COMMANDS)?;
        let above = self.argument();
        Some(above.zip(self.argument()))
    }

    /// `{3}`, or one digit.
    fn argument(&mut self) -> Option<f64> {
        self.skip_a_space();
        let Some(inside) = self.rest.strip_prefix('{') else {
            let digit = self.rest.chars().next()?.to_digit(10)?;
            self.rest = &self.rest[1..];
            return Some(digit.into());
        };
        let argument = up_to_closing_brace(&inside[..inside.floor_char_boundary(LONGEST_ARGUMENT)])?;
        self.rest = &inside[argument.len() + 1..];
        only_number(argument, self.mark)?.value?.parse().ok()
    }

    /// The second part of `1 1/2`, `1½` or `1\frac{1}{2}`.
    fn proper_fraction(&mut self) -> Option<(f64, f64)> {
        self.skip_a_space();
        let (above, below) = match self.written_fraction() {
            Some(fraction) => fraction?,
            None => {
                let (above, rest) = digits::plain(self.rest);
                self.rest = Some(rest).filter(|rest| rest.starts_with(['/', '⁄']))?;
                (above.parse().ok()?, self.denominator()??)
            }
        };
        (0.0 < above && above < below).then_some((above, below))
    }

    fn quotient(&mut self, fraction: Fraction) -> Option<Decimal> {
        let (above, below) = fraction?;
        self.is_negative = (above < 0.0) != (below < 0.0);
        Decimal::from_float(above / below)
    }

    fn skip_joined_digits(&mut self) {
        while let Some(after) =
            self.rest.strip_prefix([':', '/', '-', '.', '^']).filter(|after| after.starts_with(is_digit))
        {
            self.rest = after.trim_start_matches(is_digit);
        }
    }
}

/// `text` follows an opening brace.
pub(super) fn up_to_closing_brace(text: &str) -> Option<&str> {
    let mut depth = 1;
    let closes = |letter| {
        depth += i64::from(letter == '{') - i64::from(letter == '}');
        depth == 0
    };
    text.find(closes).map(|end| &text[..end])
}

/// `start` is the text from a run of digits on, and `rest` what follows that run. A ratio looks like a time.
fn is_a_time_or_a_date(start: &str, rest: &str) -> bool {
    let has_shape = |shape: &str| {
        let fits = |(wanted, letter): (u8, u8)| if wanted == b'9' { letter.is_ascii_digit() } else { wanted == letter };
        start.len() >= shape.len() && shape.bytes().zip(start.bytes()).all(fits)
    };
    has_shape("9999-99-99")
        || has_shape("99-99-9999")
        || rest.strip_prefix(':').is_some_and(|rest| rest.starts_with(is_digit))
}

/// Whether a number here is the exponent of a unit or the index of a variable, as in `cm^2` or `x_1`.
fn is_raised_or_lowered(before: &str) -> bool {
    let before = before.strip_suffix(MINUS_SIGNS).unwrap_or(before);
    let before = before.strip_suffix(['{', '(']).unwrap_or(before);
    let is_an_index = before.strip_suffix('_').is_some_and(|before| before.ends_with(char::is_alphabetic));
    before.ends_with('^') || is_an_index
}

/// Whether a number is only a part of a value, as in `\sqrt{2}`, `2π` or `x/2`.
fn is_part_of_a_formula(before: &str, after: &str) -> bool {
    let before = before.strip_suffix(['{', '(']).unwrap_or(before);
    let after = after.strip_prefix(' ').unwrap_or(after);
    before.ends_with(['√', '/'])
        || before.ends_with("sqrt")
        || after_any(after, &["π", "\\pi", "\\sqrt", "√"]).is_some()
}

/// Scripts that write no spaces have no letter case either, and a number follows their words at once.
fn is_spaced_letter(letter: char) -> bool {
    letter.is_lowercase() || letter.is_uppercase()
}

fn ends_in_a_name(before: &str) -> bool {
    let before_word = before.trim_end_matches(is_spaced_letter);
    let word = &before[before_word.len()..];
    let is_an_operator = before_word.ends_with('\\') || word == "x" && before_word.ends_with(is_digit);
    !word.is_empty() && !is_an_operator && !CURRENCIES.contains(&word)
}

/// Where the sign starts, if the number that follows `before` has one. In `3-4` the dash is none.
fn sign_at_end(before: &str) -> Option<usize> {
    let amount = before.trim_end_matches(['$', '€', '£', '¥', '₹', '\\']);
    if let Some(rest) = amount.strip_suffix(MINUS_SIGNS) {
        let follows_a_value = rest.ends_with(|last| is_spaced_letter(last) || is_digit(last) || ")}%-".contains(last));
        return (!follows_a_value).then_some(rest.len());
    }
    if let Some(rest) = amount.strip_suffix(['负', '負']) {
        return Some(rest.len());
    }
    let spaced = amount.strip_suffix(' ')?;
    let without = |word: &str| {
        let (rest, last) = spaced.split_at_checked(spaced.len().checked_sub(word.len())?)?;
        (last.eq_ignore_ascii_case(word) && !rest.ends_with(|last| is_spaced_letter(last) || last == '-'))
            .then_some(rest)
    };
    // Elsewhere a dash with a space after it is a bullet, and "minus" subtracts.
    let follows_a_verb =
        |rest: &&str| rest.is_empty() || ["is ", "= ", ": ", "equals "].iter().any(|verb| rest.ends_with(verb));
    let dash = spaced.strip_suffix(['-', '−']).filter(|rest| rest.trim_end_matches(' ').ends_with(['=', '{']));
    dash.or_else(|| without("negative")).or_else(|| without("minus").filter(follows_a_verb)).map(str::len)
}

/// What may stand beside the number in a cell that is one number.
const SYMBOLS: &str = "+%$€£¥₹₽₩₺";

/// The number in a cell that holds nothing else but a currency or a percent sign.
pub(crate) fn only_number(cell: &str, mark: DecimalMark) -> Option<Number> {
    let number = numbers(cell, mark).next().filter(|number| number.value.is_some())?;
    let is_a_unit = |text: &str| {
        let text = text.trim_matches(|letter: char| letter.is_whitespace() || SYMBOLS.contains(letter));
        text.is_empty() || CURRENCIES.contains(&text)
    };
    // A number may end with its point, as in `12.`.
    let after = cell[number.span.end..].trim_start_matches('.');
    (is_a_unit(&cell[..number.span.start]) && is_a_unit(after)).then_some(number)
}
