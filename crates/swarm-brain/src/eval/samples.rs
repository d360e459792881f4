//! What the samples of a layer that decides would have scored.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::Signal;
use crate::engine::steps::{Tally, first_best};

/// The lower ends of the bands of agreement.
const BANDS: [f64; 5] = [0.0, 0.4, 0.6, 0.8, 1.0];

/// How one layer's `Decide` fared, on the rows that passed it exactly once. No later layer changes its results.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Decisions {
    /// The layer's name.
    pub layer: String,
    /// The rows counted.
    pub rows: u64,
    /// The share of them on which some sample was right.
    pub any_right: f64,
    /// The share on which the layer's result was.
    pub chosen_right: f64,
    /// The score with at most 1, 2, 3… samples. It is empty unless the layer votes or scores.
    pub by_samples: Vec<f64>,
    /// The score by how far the samples agreed, if it votes.
    pub by_agreement: Vec<Band>,
}

/// The rows on which a vote's agreement was in one range.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Band {
    /// The least agreement. The next band starts a fifth higher, and the first reaches to 0.4.
    pub from: f64,
    /// How many rows.
    pub rows: u64,
    /// The share of them that were right.
    pub score: f64,
}

/// One signal's part in that.
pub(super) struct Decision {
    layer: (usize, String),
    any: bool,
    chosen: bool,
    by_samples: Vec<bool>,
    agreement: Option<f64>,
}

impl Decision {
    /// `right` has an entry for each ballot. `replayable` says that fewer samples would have been chosen among alike.
    pub fn new(signal: &Signal, right: &[bool], chosen: bool, replayable: bool) -> Self {
        let mut tally = Tally::default();
        let mut scores = Vec::new();
        let mut by_samples = Vec::new();
        for (sample, ballot) in signal.ballots.iter().enumerate().filter(|_| replayable) {
            ballot.key.iter().for_each(|key| tally.count(key, sample));
            scores.push(ballot.score.unwrap_or(f64::NEG_INFINITY));
            let best = scores.iter().any(|score| score.is_finite()).then(|| first_best(&scores));
            by_samples.push(tally.leader().map(|leader| leader.sample).or(best).is_some_and(|sample| right[sample]));
        }
        Self {
            layer: (signal.layer_index, signal.layer.clone()),
            any: right.contains(&true),
            chosen,
            by_samples,
            agreement: signal.agreement,
        }
    }
}

#[derive(Default)]
struct Counts {
    rows: u64,
    any: u64,
    chosen: u64,
    /// How many more rows each further sample makes right. A vote that has stopped stays as it is.
    gains: Vec<i64>,
    /// Rows, and right ones.
    bands: [(u64, u64); BANDS.len()],
}

#[derive(Default)]
pub(super) struct Layers(BTreeMap<(usize, String), Counts>);

impl Layers {
    pub fn add(&mut self, decision: Decision) {
        let counts = self.0.entry(decision.layer).or_default();
        counts.rows += 1;
        counts.any += u64::from(decision.any);
        counts.chosen += u64::from(decision.chosen);
        counts.gains.resize(counts.gains.len().max(decision.by_samples.len()), 0);
        let mut before = 0;
        for (gain, right) in counts.gains.iter_mut().zip(decision.by_samples) {
            *gain += i64::from(right) - std::mem::replace(&mut before, right.into());
        }
        if let Some(band) = decision.agreement.and_then(|share| BANDS.iter().rposition(|from| share >= *from)) {
            counts.bands[band].0 += 1;
            counts.bands[band].1 += u64::from(decision.chosen);
        }
    }

    pub fn report(self) -> Vec<Decisions> {
        let report = |((_, layer), counts): (_, Counts)| {
            let rows = counts.rows as f64;
            let totals = counts.gains.iter().scan(0, |total, gain| {
                *total += gain;
                Some(*total as f64 / rows)
            });
            let bands = BANDS.into_iter().zip(counts.bands).filter(|(_, (rows, _))| *rows > 0);
            Decisions {
                layer,
                rows: counts.rows,
                any_right: counts.any as f64 / rows,
                chosen_right: counts.chosen as f64 / rows,
                by_samples: totals.collect(),
                by_agreement: bands
                    .map(|(from, (rows, right))| Band { from, rows, score: right as f64 / rows as f64 })
                    .collect(),
            }
        };
        self.0.into_iter().map(report).collect()
    }
}
