//! Finds a threshold of confidence above which a stated share of the results is right, with 95% certainty.
//!
//! Thresholds are tested from strict to loose, and the first that fails ends the search. So the chance of any false claim
//! is that of one test, however many are made.

use super::outcome::Sure;

const CHANCE_OF_A_FALSE_CLAIM: f64 = 0.05;
/// Each threshold takes so many times as many rows as the one before. Small steps give more chances to stop early.
const GROWTH: f64 = 1.05;

/// A result's confidence, and whether it is right.
pub(super) type Rated = (f64, bool);

/// With fewer sure rows than this, nothing can be certified even if all are right.
pub(super) fn fewest_rows(accuracy: f64) -> usize {
    (CHANCE_OF_A_FALSE_CLAIM.ln() / accuracy.ln()).ceil() as usize
}

/// The chance of so few wrong rows if no more than `accuracy` were right.
fn chance_of(wrong: usize, rows: usize, accuracy: f64) -> f64 {
    // In logarithms, since the first terms are too small for a float.
    let mut term = rows as f64 * accuracy.ln();
    let mut tail = 0.0;
    for count in 0..=wrong {
        tail += term.exp();
        term += ((rows - count) as f64 / (count + 1) as f64 * (1.0 - accuracy) / accuracy).ln();
    }
    tail
}

fn surest_first(rated: &[Rated]) -> Vec<Rated> {
    let mut sorted = rated.to_vec();
    sorted.sort_by(|one, other| other.0.total_cmp(&one.0));
    sorted
}

/// The share of `rows` at which the first test is likeliest to pass, to judge by the rows of the race.
fn first_count(raced: &[Rated], rows: usize, accuracy: f64) -> usize {
    let mut wrong = 0;
    let mut best = (f64::MIN, 0);
    for (count, (_, is_right)) in (1..).zip(surest_first(raced)) {
        wrong += usize::from(!is_right);
        // The one that is added keeps a short run of right rows from looking perfect.
        let margin = 1.0 - (wrong + 1) as f64 / count as f64 - accuracy;
        let taken = count * rows / raced.len();
        let promise = margin * (taken as f64).sqrt();
        best = if promise > best.0 { (promise, taken) } else { best };
    }
    // The race is a sample too, so a somewhat stricter start is the safer one.
    (best.1 * 3 / 4).max(fewest_rows(accuracy))
}

/// `held_out` are the rated ones among `all_rows` that took no part in the race. `raced` only say where to begin.
pub(super) fn certify(held_out: &[Rated], all_rows: usize, raced: &[Rated], accuracy: f64) -> Option<Sure> {
    let sorted = surest_first(held_out);
    let mut count = first_count(raced, sorted.len(), accuracy);
    let mut certified = None;
    while let Some((min, _)) = sorted.get(count - 1) {
        let sure = sorted.partition_point(|(confidence, _)| confidence >= min);
        let wrong = sorted[..sure].iter().filter(|(_, is_right)| !is_right).count();
        if chance_of(wrong, sure, accuracy) > CHANCE_OF_A_FALSE_CLAIM {
            break;
        }
        certified =
            Some(Sure { min: *min, share: sure as f64 / all_rows as f64, accuracy: 1.0 - wrong as f64 / sure as f64 });
        count = ((sure as f64 * GROWTH).ceil() as usize).min(sorted.len()).max(sure + 1);
    }
    certified
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fewest_rows_are_those_that_pass_if_all_are_right() {
        assert_eq!([0.9, 0.95, 0.99].map(fewest_rows), [29, 59, 299]);
        assert!(chance_of(0, 59, 0.95) <= 0.05 && chance_of(0, 58, 0.95) > 0.05);
        // The sum of the binomial terms up to 10 of 400, at 5%.
        assert!((chance_of(10, 400, 0.95) - 0.009398598442).abs() < 1e-9);
    }

    /// Confidences are uniform, and a result is right with the chance `floor + (ceiling - floor) * confidence`.
    #[test]
    fn a_certified_accuracy_is_truly_missed_at_most_one_time_in_twenty() {
        let mut random = fastrand::Rng::with_seed(7);
        for (floor, ceiling, certifies_at_least) in [(0.6, 1.0, 500), (0.8, 0.95, 0), (0.895, 0.895, 0)] {
            let mut draw = |rows: usize| -> Vec<Rated> {
                let rated = |_| {
                    let confidence = random.f64();
                    (confidence, random.f64() < floor + (ceiling - floor) * confidence)
                };
                (0..rows).map(rated).collect()
            };
            let mut certified = 0;
            let mut missed = 0;
            for _ in 0..1000 {
                let Some(sure) = certify(&draw(600), 600, &draw(400), 0.9) else { continue };
                certified += 1;
                missed += usize::from(floor + (ceiling - floor) * (1.0 + sure.min) / 2.0 < 0.9);
            }
            assert!(missed <= 50 && certified >= certifies_at_least, "{floor}: {missed} missed of {certified}");
        }
    }
}
