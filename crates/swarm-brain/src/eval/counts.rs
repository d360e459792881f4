//! What precision, recall and F1 are made of.

use std::ops::{AddAssign, SubAssign};

use serde::Serialize;

/// Of one label or one field, in one row or in many.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Counts {
    pub right: f64,
    pub given: f64,
    pub expected: f64,
}

/// How one label or one field came out.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Breakdown {
    /// The label, or the field's name.
    pub name: String,
    /// How often it was expected.
    pub expected: u64,
    /// How often it was given.
    pub given: u64,
    /// The share of what was given that is right. It is 0 if nothing was.
    pub precision: f64,
    /// The share of what was expected that was given.
    pub recall: f64,
    /// The harmonic mean of the two.
    pub f1: f64,
}

fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

impl Counts {
    /// For a score that is averaged over the rows. The F1 of the sum of these is that mean.
    pub fn of_score(score: f64) -> Self {
        Self { right: score, given: 1.0, expected: 1.0 }
    }

    /// Each thing that is given can be right for only one that is expected.
    pub fn of_overlap(given: &[String], expected: &[String]) -> Self {
        let mut open = std::collections::HashMap::<&str, usize>::new();
        expected.iter().for_each(|one| *open.entry(one).or_default() += 1);
        let claims =
            |one: &&String| open.get_mut(one.as_str()).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
        Self {
            right: given.iter().filter(claims).count() as f64,
            given: given.len() as f64,
            expected: expected.len() as f64,
        }
    }

    pub fn f1(self) -> f64 {
        share(2.0 * self.right, self.given + self.expected)
    }

    pub fn breakdown(self, name: &str) -> Breakdown {
        Breakdown {
            name: name.into(),
            expected: self.expected as u64,
            given: self.given as u64,
            precision: share(self.right, self.given),
            recall: share(self.right, self.expected),
            f1: self.f1(),
        }
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.right += other.right;
        self.given += other.given;
        self.expected += other.expected;
    }
}

impl SubAssign for Counts {
    fn sub_assign(&mut self, other: Self) {
        self.right -= other.right;
        self.given -= other.given;
        self.expected -= other.expected;
    }
}

impl std::iter::Sum for Counts {
    fn sum<All: Iterator<Item = Self>>(all: All) -> Self {
        let mut sum = Self::default();
        all.for_each(|counts| sum += counts);
        sum
    }
}
