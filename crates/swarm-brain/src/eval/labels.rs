//! Precision, recall and confusions, where the expected cells are labels.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::counts::{Breakdown, Counts};
use super::resampling::Contribution;
use crate::text::excerpt;

const MOST_LABELS: usize = 1000;
const MOST_CONFUSIONS: usize = 20;
/// A longer result is no label, and only its start is kept.
const LONGEST_LABEL: usize = 200;

/// One label that was given for another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Confusion {
    /// The right label.
    pub expected: String,
    /// The result.
    pub given: String,
    /// How often.
    pub rows: u64,
}

/// The labels of the expected cells.
#[derive(Clone, Default)]
pub(super) struct Labels {
    /// As each is first spelt, with how often it stands.
    counted: Vec<(String, u64)>,
    numbers: HashMap<String, usize>,
}

/// What one row expected, and what a contender made of it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Labelling {
    pub expected: usize,
    pub given: Given,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Given {
    Label(usize),
    Other(String),
    Nothing,
}

impl Labels {
    /// Says whether there are still few enough of them.
    pub fn count(&mut self, cell: &str) -> bool {
        let number = *self.numbers.entry(cell.to_lowercase()).or_insert(self.counted.len());
        if number == self.counted.len() {
            self.counted.push((cell.into(), 0));
        }
        self.counted[number].1 += 1;
        self.counted.len() <= MOST_LABELS
    }

    /// Whether they stand twice on average. Otherwise they are likelier to be answers than labels.
    pub fn repeat(&self) -> bool {
        self.counted.iter().map(|(_, rows)| rows).sum::<u64>() >= 2 * self.counted.len() as u64
    }

    pub fn len(&self) -> usize {
        self.counted.len()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.counted.iter().map(|(name, _)| name.as_str())
    }

    pub fn name(&self, number: usize) -> &str {
        &self.counted[number].0
    }

    pub fn number(&self, label: &str) -> Option<usize> {
        self.numbers.get(&label.trim().to_lowercase()).copied()
    }

    pub fn commonest(&self) -> usize {
        (0..self.len()).rev().max_by_key(|number| self.counted[*number].1).unwrap_or(0)
    }

    /// What the scorer has found right is the expected label, however it is worded. `result` is None for a failed row.
    pub fn labelling(&self, expected: &str, result: Option<&str>, is_right: bool) -> Option<Labelling> {
        let expected = self.number(expected)?;
        let given = match result {
            _ if is_right => Given::Label(expected),
            Some(result) => match self.number(result).filter(|label| *label != expected) {
                Some(label) => Given::Label(label),
                None => Given::Other(excerpt(result.trim(), LONGEST_LABEL)),
            },
            None => Given::Nothing,
        };
        Some(Labelling { expected, given })
    }

    /// In the order of their names.
    pub fn breakdowns<'a>(&self, rows: impl Iterator<Item = &'a Labelling>) -> Vec<Breakdown> {
        let mut sums = vec![Counts::default(); self.len()];
        rows.flat_map(Labelling::contribution).for_each(|(label, counts)| sums[label] += counts);
        let mut breakdowns: Vec<_> =
            sums.into_iter().zip(self.names()).map(|(sum, name)| sum.breakdown(name)).collect();
        breakdowns.sort_by(|one, other| one.name.cmp(&other.name));
        breakdowns
    }

    /// The commonest first.
    pub fn confusions<'a>(&self, rows: impl Iterator<Item = &'a Labelling>) -> Vec<Confusion> {
        let mut counts = BTreeMap::<(&str, &str), u64>::new();
        for Labelling { expected, given } in rows {
            let given = match given {
                Given::Label(label) if label != expected => self.name(*label),
                Given::Other(result) => result,
                Given::Label(_) | Given::Nothing => continue,
            };
            *counts.entry((self.name(*expected), given)).or_default() += 1;
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|(_, rows)| std::cmp::Reverse(*rows));
        let confusion = |((expected, given), rows): ((&str, &str), u64)| Confusion {
            expected: expected.into(),
            given: given.into(),
            rows,
        };
        counts.into_iter().take(MOST_CONFUSIONS).map(confusion).collect()
    }
}

impl Labelling {
    /// With a group for each label.
    pub fn contribution(&self) -> Contribution {
        let missed = (self.expected, Counts { expected: 1.0, ..Counts::default() });
        match self.given {
            Given::Label(label) if label == self.expected => vec![(label, Counts::of_score(1.0))],
            Given::Label(label) => vec![missed, (label, Counts { given: 1.0, ..Counts::default() })],
            Given::Other(_) | Given::Nothing => vec![missed],
        }
    }
}
