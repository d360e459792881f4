//! Marks any brain on any row, and scores and compares what comes of that. A tuning chooses its rows as it goes.

use std::sync::Arc;

use super::board::Marked;
use super::evaluation::{Entrant, Evaluation};
use super::labels::Labels;
use super::metric::{Graded, Metric};
use super::resampling::{self, Contribution};
use super::scores::Effort;
use super::stats;
use crate::engine::state::Session;
use crate::{Brain, TableRow, Thought};

pub(crate) struct Marker {
    evaluation: Evaluation,
    labels: Option<Labels>,
    metric: Option<Metric>,
}

/// How one brain did on one row.
pub(crate) struct Trial {
    pub row: u32,
    graded: Graded,
    effort: Effort,
    pub is_right: bool,
    pub confidence: Option<f64>,
    pub error: Option<String>,
}

impl Trial {
    pub fn mean_effort<'a>(trials: impl ExactSizeIterator<Item = &'a Self>) -> Effort {
        let rows = trials.len();
        trials.map(|trial| trial.effort).fold(Effort::default(), Effort::plus).for_each_of(rows)
    }

    /// About the standard error of the gap between two scores on the same rows. A few rows that would differ are added,
    /// since a short run with none tells little.
    pub fn noise(one: &[&Self], other: &[&Self]) -> f64 {
        const ADDED_ROWS: f64 = 4.0;
        let squares = one.iter().zip(other).map(|(one, other)| (one.graded.score - other.graded.score).powi(2));
        (squares.sum::<f64>() + ADDED_ROWS).sqrt() / one.len().max(1) as f64
    }
}

impl Marker {
    /// It blocks.
    pub fn new(evaluation: Evaluation) -> Self {
        let (labels, metric) = evaluation.labels_and_metric();
        Self { evaluation, labels, metric }
    }

    pub fn task_in(&self, row: &TableRow) -> String {
        self.evaluation.task_in(row)
    }

    pub fn expected_in(&self, row: &TableRow) -> String {
        self.evaluation.expected_in(row)
    }

    /// The row keeps its number in the run.
    pub async fn try_row(&self, session: &Arc<Session>, row: &TableRow, brain: Brain) -> (Trial, Thought) {
        let entrant = Entrant { name: String::new(), brain, prompt: None };
        let (Marked { mark, fields, .. }, thought) = self.evaluation.mark(session, row.number, row, &entrant).await;
        let result = mark.error.is_none().then_some(mark.result.as_str());
        let labelling = self.labels.as_ref().and_then(|labels| labels.labelling(&mark.expected, result, mark.right));
        let trial = Trial {
            row: row.number,
            graded: Graded {
                score: mark.score,
                values: fields.into_values().sum(),
                labelling,
                certainty: mark.certainty,
            },
            effort: Effort::of(&thought),
            is_right: mark.right,
            confidence: mark.certainty.and_then(|certainty| certainty.confidence),
            error: mark.error,
        };
        (trial, thought)
    }

    fn metric_for(&self, trials: &[&[&Trial]]) -> Metric {
        let has_parts = trials.iter().copied().flatten().any(|trial| trial.graded.score.fract() != 0.0);
        self.metric.unwrap_or(if has_parts { Metric::Mean } else { Metric::Accuracy })
    }

    pub fn metric_name(&self, trials: &[&Trial]) -> String {
        self.metric_for(&[trials]).names(self.labels.as_ref()).0
    }

    fn contributions(metric: Metric, trials: &[&Trial]) -> Vec<Contribution> {
        trials.iter().map(|trial| metric.contribution(&trial.graded)).collect()
    }

    pub fn score(&self, trials: &[&Trial]) -> f64 {
        let metric = self.metric_for(&[trials]);
        resampling::score(&Self::contributions(metric, trials), metric.groups(self.labels.as_ref()))
    }

    pub fn interval(&self, trials: &[&Trial]) -> [f64; 2] {
        let metric = self.metric_for(&[trials]);
        metric.interval(&Self::contributions(metric, trials), self.labels.as_ref())
    }

    /// The two have had the same rows, in the same order.
    pub fn p(&self, one: &[&Trial], other: &[&Trial]) -> f64 {
        let ahead = |one: &[&Trial], other: &[&Trial]| {
            one.iter().zip(other).filter(|(own, other)| own.is_right && !other.is_right).count() as u64
        };
        match self.metric_for(&[one, other]) {
            Metric::Accuracy => stats::mcnemar(ahead(one, other), ahead(other, one)),
            metric => {
                let [one, other] = [one, other].map(|trials| Self::contributions(metric, trials));
                resampling::permutation_test([&one, &other], metric.groups(self.labels.as_ref()))
            }
        }
    }
}
