//! Intervals and tests for scores that are no share of right rows.
//!
//! Each such score is the mean F1 of some groups, to which the rows add their counts. Most scores have one group, and
//! macro F1 has one for each label. All draws are seeded, so the same rows always give the same figures.

use super::counts::Counts;

const BOOTSTRAP_ROUNDS: usize = 2000;
/// Up to so many rows that differ, every way to swap them is tried. With more, as many ways are drawn.
const MOST_FOR_ALL_SWAPS: usize = 13;

/// What one row adds, and to which groups.
pub(super) type Contribution = Vec<(usize, Counts)>;

#[derive(Clone)]
struct Groups(Vec<Counts>);

impl Groups {
    fn of<'a>(rows: impl Iterator<Item = &'a Contribution>, groups: usize) -> Self {
        let mut sums = Self(vec![Counts::default(); groups]);
        rows.flatten().for_each(|(group, counts)| sums.0[*group] += *counts);
        sums
    }

    fn exchange(&mut self, old: &Contribution, new: &Contribution) {
        old.iter().for_each(|(group, counts)| self.0[*group] -= *counts);
        new.iter().for_each(|(group, counts)| self.0[*group] += *counts);
    }

    /// A draw may lack a rare label, which then has no say.
    fn score(&self) -> f64 {
        let present = self.0.iter().filter(|counts| counts.expected > 0.0);
        present.clone().map(|counts| counts.f1()).sum::<f64>() / present.count().max(1) as f64
    }
}

pub(super) fn score(rows: &[Contribution], groups: usize) -> f64 {
    Groups::of(rows.iter(), groups).score()
}

/// The bootstrap's 95% interval, by percentiles.
pub(super) fn interval(rows: &[Contribution], groups: usize) -> [f64; 2] {
    let mut random = fastrand::Rng::with_seed(0);
    let redrawn = |_| Groups::of(rows.iter().map(|_| &rows[random.usize(..rows.len())]), groups).score();
    let mut scores: Vec<f64> = (0..BOOTSTRAP_ROUNDS).map(redrawn).collect();
    scores.sort_by(f64::total_cmp);
    [scores[BOOTSTRAP_ROUNDS / 40], scores[BOOTSTRAP_ROUNDS - 1 - BOOTSTRAP_ROUNDS / 40]]
}

/// The two-sided p of a paired permutation test: how often the gap is as wide when rows change sides by chance.
pub(super) fn permutation_test(sides: [&[Contribution]; 2], groups: usize) -> f64 {
    let totals = sides.map(|rows| Groups::of(rows.iter(), groups));
    let gap = |[one, other]: &[Groups; 2]| (one.score() - other.score()).abs();
    let least_as_wide = gap(&totals) - 1e-12;
    let differing: Vec<_> = sides[0].iter().zip(sides[1]).filter(|(one, other)| one != other).collect();
    let mut random = fastrand::Rng::with_seed(0);
    let tries_all = differing.len() <= MOST_FOR_ALL_SWAPS;
    let rounds = 1usize << differing.len().min(MOST_FOR_ALL_SWAPS);
    // The first round swaps nothing, so that a drawn p is never too low.
    let is_as_wide = |round: &usize| {
        let mut swapped = totals.clone();
        for (position, (one, other)) in differing.iter().enumerate() {
            if if tries_all { round >> position & 1 == 1 } else { *round > 0 && random.bool() } {
                swapped[0].exchange(one, other);
                swapped[1].exchange(other, one);
            }
        }
        gap(&swapped) >= least_as_wide
    };
    (0..rounds).filter(is_as_wide).count() as f64 / rounds as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equally_good_contenders_are_told_apart_at_most_one_time_in_twenty() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut is_told_apart = |groups: usize| {
            let expected: Vec<usize> = (0..10).map(|_| random.usize(..groups)).collect();
            let mut row = |group: &usize| vec![(*group, Counts::of_score(f64::from(random.u8(..5)) / 4.0))];
            let [one, other] = [(); 2].map(|()| expected.iter().map(&mut row).collect::<Vec<_>>());
            permutation_test([&one, &other], groups) < 0.05
        };
        for groups in [1, 3] {
            let alarms = (0..1000).filter(|_| is_told_apart(groups)).count();
            assert!((1..=50).contains(&alarms), "{alarms} in 1,000");
        }
    }
}
