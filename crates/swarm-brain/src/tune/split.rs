//! Parts the rows into those that are raced, those that are only ever examples, and those of the test.

use std::collections::{BTreeMap, HashSet};

use super::twins;
use crate::Problem;
use crate::stable::mix;

/// A row is scored with the rows of the other folds as its examples. The first fold is never raced.
pub(super) const FOLDS: usize = 5;
pub(super) const FEWEST_ROWS: usize = 40;
const TEST_SHARE: f64 = 0.2;
/// A threshold is certified on the test rows, which takes many.
const TEST_SHARE_TO_CERTIFY: f64 = 0.35;

/// A row with its answer.
#[derive(Clone)]
pub(super) struct Labelled {
    pub number: u32,
    pub task: String,
    pub answer: String,
}

/// Each part is in an order that the seed has chosen, so that its first rows are a sample of it.
pub(super) struct Split {
    pub folds: [Vec<Labelled>; FOLDS],
    pub test: Vec<Labelled>,
    /// The rows that were left out, since a held-out row has the same task.
    pub repeated_in_test: usize,
}

pub(super) struct Wanted {
    pub seed: u64,
    /// Whether the answers are labels, of which each part should have its share.
    pub has_labels: bool,
    pub certifies: bool,
}

impl Split {
    /// Without `given_test` the test is a part of the rows.
    pub fn new(mut rows: Vec<Labelled>, given_test: Option<Vec<Labelled>>, wanted: &Wanted) -> Result<Self, Problem> {
        let held_out: HashSet<String> = given_test.iter().flatten().map(|row| twins::plain(&row.task)).collect();
        let all = rows.len();
        rows.retain(|row| !held_out.contains(&twins::plain(&row.task)));
        let repeated_in_test = all - rows.len();
        let groups = twins::groups(&rows.iter().map(|row| &*row.task).collect::<Vec<_>>());
        let different = rows.iter().map(|row| twins::plain(&row.task)).collect::<HashSet<_>>().len();
        if different < FEWEST_ROWS {
            let apart = if repeated_in_test > 0 { " apart from those of the test" } else { "" };
            let message = format!("there are {different} different tasks with an answer{apart}, too few to part");
            return Err(Problem::new(message, format!("give at least {FEWEST_ROWS}; a few hundred tell far more")));
        }

        let test_share = match given_test {
            Some(_) => 0.0,
            None if wanted.certifies => TEST_SHARE_TO_CERTIFY,
            None => TEST_SHARE,
        };
        let in_a_fold = rows.len() as f64 * (1.0 - test_share) / FOLDS as f64;
        let mut split = Self { folds: Default::default(), test: given_test.unwrap_or_default(), repeated_in_test };
        let mut placed = 0;
        for (is_first_of_its_label, group) in in_order(groups, &rows, wanted) {
            let fold = (placed as f64 / in_a_fold) as usize;
            // A label that no example has could never be given.
            let fold = if is_first_of_its_label || test_share == 0.0 { fold.min(FOLDS - 1) } else { fold };
            placed += group.len();
            split.folds.get_mut(fold).unwrap_or(&mut split.test).extend(group.into_iter().map(|row| rows[row].clone()));
        }
        for part in split.folds.iter_mut().chain([&mut split.test]) {
            part.sort_by_cached_key(|row| mix(&("order", wanted.seed, row.number)));
        }
        if split.test.is_empty() || split.folds.iter().any(Vec::is_empty) {
            let message = "so many tasks are alike that the rows cannot be parted";
            return Err(Problem::new(message, "take out the repeated ones, or give more rows"));
        }
        show_each_label_first(&mut split.folds[0], wanted.has_labels);
        Ok(split)
    }

    /// The rows of the race in their order, each with its fold.
    pub fn raced(&self) -> impl Iterator<Item = (usize, &Labelled)> {
        self.folds.iter().enumerate().skip(1).flat_map(|(fold, rows)| rows.iter().map(move |row| (fold, row)))
    }

    /// Those for the rows of one fold, or for the test.
    pub fn examples(&self, scored_fold: Option<usize>) -> impl Iterator<Item = &Labelled> {
        self.folds.iter().enumerate().filter(move |(fold, _)| Some(*fold) != scored_fold).flat_map(|(_, rows)| rows)
    }
}

/// Spreads each label's groups evenly from the start to the end, and has its first before all others.
fn in_order(groups: Vec<Vec<usize>>, rows: &[Labelled], wanted: &Wanted) -> Vec<(bool, Vec<usize>)> {
    let mut by_label = BTreeMap::<String, Vec<Vec<usize>>>::new();
    for group in groups {
        let label = if wanted.has_labels { rows[group[0]].answer.to_lowercase() } else { String::new() };
        by_label.entry(label).or_default().push(group);
    }
    let mut placed = Vec::new();
    for (label, mut groups) in by_label {
        groups.sort_by_cached_key(|group| mix(&(wanted.seed, rows[group[0]].number)));
        let shift = mix(&(wanted.seed, &label)) as f64 / u64::MAX as f64;
        let count = groups.len() as f64;
        let place = |rank: usize| if rank == 0 { shift - 1.0 } else { (rank as f64 + shift) / count };
        placed.extend(groups.into_iter().enumerate().map(|(rank, group)| (place(rank), group)));
    }
    placed.sort_by(|one, other| one.0.total_cmp(&other.0));
    placed.into_iter().map(|(place, group)| (place < 0.0, group)).collect()
}

/// The first rows are the fixed examples, which should differ.
fn show_each_label_first(rows: &mut [Labelled], has_labels: bool) {
    let mut counts = BTreeMap::<String, usize>::new();
    rows.sort_by_cached_key(|row| {
        let count = counts.entry(row.answer.to_lowercase()).or_default();
        *count += usize::from(has_labels);
        *count
    });
}
