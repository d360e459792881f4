//! The one figure by which contenders are compared.

use super::counts::Counts;
use super::labels::{Labelling, Labels};
use super::resampling::{self, Contribution};
use super::stats;
use crate::text::{listing, suggest};
use crate::{Certainty, Problem};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Metric {
    /// The share of right rows.
    Accuracy,
    /// The mean of the rows' scores.
    Mean,
    /// Over all values of all fields.
    MicroF1,
    MacroF1,
    /// Of the label with this number.
    LabelF1(usize),
}

/// What is kept of one contender's row.
#[derive(Clone)]
pub(super) struct Graded {
    pub score: f64,
    /// Over all its fields.
    pub values: Counts,
    pub labelling: Option<Labelling>,
    pub certainty: Option<Certainty>,
}

impl Metric {
    pub fn named(name: &str, labels: Option<&Labels>) -> Result<Self, Problem> {
        let refuse = |message: String, hint: String| Problem::wrong_choice("metric", message, hint);
        let label = name.split_once(':').filter(|(kind, _)| kind.eq_ignore_ascii_case("f1")).map(|(_, label)| label);
        if name.eq_ignore_ascii_case("accuracy") {
            return Ok(Self::Accuracy);
        }
        if label.is_none() && !name.eq_ignore_ascii_case("macro-f1") {
            return Err(refuse(format!("there is no metric `{name}`"), "give accuracy, macro-f1 or f1:LABEL".into()));
        }
        let hint = "it needs one expected column with at most 1,000 labels, and a scorer that says right or wrong";
        let labels = labels.ok_or_else(|| refuse(format!("`{name}` is a metric of labels"), hint.into()))?;
        let Some(label) = label else { return Ok(Self::MacroF1) };
        let unknown = || {
            let message = format!("no row expects `{label}`; the labels are {}", listing(labels.names()));
            refuse(message, suggest(label, labels.names()))
        };
        labels.number(label).map(Self::LabelF1).ok_or_else(unknown)
    }

    /// As in JSON, and in words.
    pub fn names(self, labels: Option<&Labels>) -> (String, String) {
        let label = |number| labels.map_or("", |labels| labels.name(number));
        match self {
            Self::Accuracy => ("accuracy".into(), "an accuracy".into()),
            Self::Mean => ("mean".into(), "a mean score".into()),
            Self::MicroF1 => ("micro-f1".into(), "a micro F1".into()),
            Self::MacroF1 => ("macro-f1".into(), "a macro F1".into()),
            Self::LabelF1(number) => (format!("f1:{}", label(number)), format!("an F1 for `{}`", label(number))),
        }
    }

    pub fn groups(self, labels: Option<&Labels>) -> usize {
        labels.filter(|_| self == Self::MacroF1).map_or(1, Labels::len)
    }

    /// The 95% interval for the score of these rows.
    pub fn interval(self, rows: &[Contribution], labels: Option<&Labels>) -> [f64; 2] {
        let groups = self.groups(labels);
        let right = resampling::score(rows, groups) * rows.len() as f64;
        let as_a_share = stats::wilson(right.round() as u64, rows.len() as u64);
        // The bootstrap has nothing to go by where all rows score the same.
        let redrawn = (self != Self::Accuracy).then(|| resampling::interval(rows, groups));
        redrawn.filter(|[low, high]| high - low > 1e-9).unwrap_or(as_a_share)
    }

    pub fn contribution(self, row: &Graded) -> Contribution {
        let by_label = || row.labelling.iter().flat_map(Labelling::contribution);
        match self {
            Self::Accuracy => vec![(0, Counts::of_score(f64::from(row.score >= 1.0)))],
            Self::Mean => vec![(0, Counts::of_score(row.score))],
            Self::MicroF1 => vec![(0, row.values)],
            Self::MacroF1 => by_label().collect(),
            Self::LabelF1(wanted) => {
                by_label().filter(|(label, _)| *label == wanted).map(|(_, counts)| (0, counts)).collect()
            }
        }
    }
}
