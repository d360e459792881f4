//! Intervals and tests.

/// The standard normal distribution's 97.5th percentile.
pub(super) const Z: f64 = 1.959_963_984_540_054;
const LEVEL: f64 = 0.05;

/// Wilson's 95% interval.
pub(super) fn wilson(right: u64, rows: u64) -> [f64; 2] {
    let right = right as f64;
    let rows = rows.max(1) as f64;
    let spread = Z * (right * (rows - right) / rows + Z * Z / 4.0).sqrt();
    [-spread, spread].map(|spread| ((right + Z * Z / 2.0 + spread) / (rows + Z * Z)).clamp(0.0, 1.0))
}

/// The exact, two-sided McNemar test, on the rows that only one and only the other got right.
pub(super) fn mcnemar(one: u64, other: u64) -> f64 {
    let all = (one + other) as f64;
    // In logarithms, since the first terms are too small for a float.
    let mut term = -all * std::f64::consts::LN_2;
    let mut tail = 0.0;
    for count in 0..=one.min(other) {
        tail += term.exp();
        term += ((all - count as f64) / (count as f64 + 1.0)).ln();
    }
    (2.0 * tail).min(1.0)
}

/// Holm's rule: which of several tests to believe, so that all of them together err at most one time in twenty.
pub(super) fn believed(values: &[f64]) -> Vec<bool> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let passed = sorted.iter().enumerate().take_while(|(rank, p)| **p < LEVEL / (values.len() - rank) as f64);
    let largest = passed.last().map(|(_, p)| *p);
    values.iter().map(|p| Some(*p) <= largest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `tests/fixtures/make_scipy.py` records the grid.
    #[test]
    fn intervals_and_tests_agree_with_scipy() {
        let grid: Vec<(u64, u64, f64, f64, f64)> =
            serde_json::from_str(include_str!("../../tests/fixtures/scipy.json")).unwrap();
        assert!(grid.len() > 100);
        for (right, rows, low, high, p) in grid {
            let [our_low, our_high] = wilson(right, rows);
            let our_p = mcnemar(right, rows - right);
            assert!((our_low - low).abs() + (our_high - high).abs() < 1e-12, "{right} of {rows}");
            assert!((our_p - p).abs() <= 1e-7 * p + 1e-290, "{right} of {rows}: {our_p} for {p}");
        }
        assert_eq!(
            format!("{:.3?} {:.4} {}", wilson(80, 100), mcnemar(15, 5), mcnemar(0, 0)),
            "[0.711, 0.867] 0.0414 1"
        );
    }

    #[test]
    fn several_tests_share_one_chance_to_err() {
        assert_eq!(believed(&[0.04]), [true]);
        assert_eq!(believed(&[0.04, 0.5, 0.03]), [false; 3]);
        assert_eq!(believed(&[0.04, 0.01, 0.02]), [true; 3]);
        assert_eq!(believed(&[0.04, 0.01, 0.03]), [false, true, false]);
    }
}
