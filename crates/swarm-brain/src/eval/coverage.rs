//! How well confidences tell right results from wrong ones.

use serde::Serialize;

use crate::Certainty;

const ACCURACIES: [f64; 4] = [0.9, 0.95, 0.98, 0.99];
const CALIBRATION_BINS: usize = 15;
const POINTS_OF_A_CURVE: f64 = 200.0;

/// The rows that could be taken unseen.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// At least this share of them is right.
    pub accuracy: f64,
    /// Their share of all rows.
    pub share: f64,
    /// The `Min` that takes them. None if no threshold reaches that accuracy.
    pub min: Option<f64>,
}

/// How a contender's confidences came out.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reliability {
    /// The rows that it was sure of, by its own `Min`.
    pub sure: u64,
    /// Those of them that are right.
    pub sure_and_right: u64,
    /// The expected calibration error: the mean gap between confidence and accuracy, over 15 bands of equal width.
    pub calibration_error: Option<f64>,
    /// The accuracy and the share at falling thresholds.
    #[serde(skip)]
    pub curve: Vec<Coverage>,
}

/// Each row has its certainty, if any, and whether it is right. None if no row has one.
pub(super) fn assess(rows: &[(Option<Certainty>, bool)]) -> Option<(Vec<Coverage>, Reliability)> {
    rows.iter().find_map(|(certainty, _)| *certainty)?;
    let sure = rows.iter().filter(|(certainty, _)| certainty.is_some_and(|certainty| !certainty.unsure));
    let rated = rows.iter().filter_map(|(certainty, is_right)| Some(((*certainty)?.confidence?, *is_right)));
    let mut rated: Vec<(f64, bool)> = rated.collect();
    rated.sort_by(|one, other| other.0.total_cmp(&one.0));

    let mut curve = Vec::new();
    let (mut taken, mut right) = (0, 0);
    // A threshold takes all rows of one confidence, or none.
    for equals in rated.chunk_by(|one, other| one.0 == other.0) {
        taken += equals.len();
        right += equals.iter().filter(|(_, is_right)| *is_right).count();
        let (accuracy, share) = (right as f64 / taken as f64, taken as f64 / rows.len() as f64);
        curve.push(Coverage { accuracy, share, min: Some(equals[0].0) });
    }
    let at = |accuracy: f64| match curve.iter().rfind(|point| point.accuracy >= accuracy - 1e-12) {
        Some(point) => Coverage { accuracy, ..*point },
        None => Coverage { accuracy, share: 0.0, min: None },
    };
    let coverage = ACCURACIES.map(at).into();

    curve.reverse();
    curve.dedup_by_key(|point| (point.share * POINTS_OF_A_CURVE) as u32);
    curve.reverse();
    let reliability = Reliability {
        sure: sure.clone().count() as u64,
        sure_and_right: sure.filter(|(_, is_right)| *is_right).count() as u64,
        calibration_error: calibration_error(&rated),
        curve,
    };
    Some((coverage, reliability))
}

fn calibration_error(rated: &[(f64, bool)]) -> Option<f64> {
    let mut gaps = [0.0; CALIBRATION_BINS];
    for (confidence, is_right) in rated {
        let bin = (confidence * CALIBRATION_BINS as f64) as usize;
        gaps[bin.min(CALIBRATION_BINS - 1)] += confidence - f64::from(*is_right);
    }
    rated.first().map(|_| gaps.iter().map(|gap| gap.abs()).sum::<f64>() / rated.len() as f64)
}
