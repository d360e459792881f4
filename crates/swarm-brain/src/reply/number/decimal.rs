//! An exact decimal number without its sign, and its one spelling.

use std::fmt;

/// Past this a number would be pages of zeros, and no float.
const LARGEST_EXPONENT: i64 = 400;

/// `digits` times ten to the `exponent`.
#[derive(Debug, Clone)]
pub(super) struct Decimal {
    digits: String,
    exponent: i64,
}

impl Decimal {
    /// Both parts are ASCII digits.
    pub fn new(whole: &str, fraction: &str) -> Self {
        Self { digits: [whole, fraction].concat(), exponent: -(fraction.len() as i64) }
    }

    pub fn from_float(value: f64) -> Option<Self> {
        let text = Some(value).filter(|value| value.is_finite())?.abs().to_string();
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        Some(Self::new(whole, fraction))
    }

    pub fn to_float(&self) -> f64 {
        format!("{}e{}", self.digits, self.exponent).parse().unwrap_or(f64::NAN)
    }

    pub fn times_ten_to(self, power: i64) -> Option<Self> {
        (-LARGEST_EXPONENT..=LARGEST_EXPONENT)
            .contains(&power)
            .then(|| Self { exponent: self.exponent + power, ..self })
    }

    pub fn is_zero(&self) -> bool {
        self.digits.bytes().all(|digit| digit == b'0')
    }

    pub fn is_whole(&self) -> bool {
        self.exponent >= 0
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = usize::try_from(-self.exponent).unwrap_or(0);
        let leading = "0".repeat(places.saturating_sub(self.digits.len()));
        let trailing = "0".repeat(usize::try_from(self.exponent).unwrap_or(0));
        let digits = [leading.as_str(), &self.digits, &trailing].concat();
        let (whole, fraction) = digits.split_at(digits.len() - places);
        out.write_str(Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0"))?;
        match fraction.trim_end_matches('0') {
            "" => Ok(()),
            fraction => write!(out, ".{fraction}"),
        }
    }
}
