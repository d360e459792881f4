//! Adds the marks up to scores and comparisons.

use std::collections::BTreeMap;

use super::counts::Counts;
use super::labels::{Given, Labelling, Labels};
use super::mark::Mark;
use super::metric::{Graded, Metric};
use super::resampling::{self, Contribution};
use super::samples::{Decision, Layers};
use super::scores::{Commonest, Comparison, Contender, Effort, Scores};
use super::verdict::verdict;
use super::{coverage, stats};
use crate::Thought;
use crate::text::excerpt;

/// The failed, wrong and disputed rows that are kept, and the length of their texts.
const MOST_LISTED: usize = 500;
const LONGEST_TEXT: usize = 2000;
/// A model may make up the names of fields without end. Further ones count only towards the whole.
const MOST_FIELDS: usize = 500;

/// A mark, with what else its row adds to the board.
pub(super) struct Marked {
    pub mark: Mark,
    pub fields: BTreeMap<String, Counts>,
    pub decisions: Vec<Decision>,
}

/// One contender's rows so far.
#[derive(Default)]
struct Sheet {
    contender: Contender,
    layers: Layers,
    fields: BTreeMap<String, Counts>,
    rows: Vec<Graded>,
}

pub(super) struct Board {
    sheets: Vec<Sheet>,
    labels: Option<Labels>,
    /// The marks of the row that is coming in.
    row: Vec<Mark>,
    disputed: u64,
    disputes: Vec<Vec<Mark>>,
}

fn pairs(count: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..count).flat_map(move |first| (first + 1..count).map(move |second| [first, second]))
}

impl Board {
    /// Each contender's name and prompt.
    pub fn new(entrants: impl Iterator<Item = (String, Option<String>)>, labels: Option<Labels>) -> Self {
        let sheet = |(name, prompt)| Sheet {
            contender: Contender { name, prompt, ..Contender::default() },
            ..Sheet::default()
        };
        Self { sheets: entrants.map(sheet).collect(), labels, row: Vec::new(), disputed: 0, disputes: Vec::new() }
    }

    /// Marks come in the order of the rows, and within a row in that of the contenders.
    pub fn add(&mut self, mut marked: Marked, thought: &Thought) {
        let mark = &mut marked.mark;
        let result = mark.error.is_none().then_some(mark.result.as_str());
        let labelling = self.labels.as_ref().and_then(|labels| labels.labelling(&mark.expected, result, mark.right));
        for text in [&mut mark.task, &mut mark.result, &mut mark.expected] {
            if text.len() > LONGEST_TEXT {
                *text = excerpt(text, LONGEST_TEXT);
            }
        }
        self.row.push(mark.clone());
        self.sheets[self.row.len() - 1].add(marked, labelling, thought);
        if self.row.len() == self.sheets.len() {
            let row = std::mem::take(&mut self.row);
            if row.iter().any(|mark| mark.right != row[0].right) {
                self.disputed += 1;
                self.disputes.extend((self.disputes.len() < MOST_LISTED).then_some(row));
            }
        }
    }

    /// Without a metric, it is the share of right rows, unless a scorer has given parts of a point. It blocks.
    pub fn finish(self, metric: Option<Metric>) -> Scores {
        let has_parts = self.sheets.iter().flat_map(|sheet| &sheet.rows).any(|row| row.score.fract() != 0.0);
        let metric = metric.unwrap_or(if has_parts { Metric::Mean } else { Metric::Accuracy });
        let labels = self.labels.as_ref();
        let groups = metric.groups(labels);
        let contributions: Vec<Vec<Contribution>> =
            self.sheets.iter().map(|sheet| sheet.rows.iter().map(|row| metric.contribution(row)).collect()).collect();

        let compare = |pair: [usize; 2]| {
            let [one, other] = pair.map(|index| &self.sheets[index]);
            let only = [one.rows_ahead_of(other), other.rows_ahead_of(one)];
            let p = match metric {
                Metric::Accuracy => stats::mcnemar(only[0], only[1]),
                _ => resampling::permutation_test(pair.map(|index| &contributions[index][..]), groups),
            };
            Comparison { between: [one, other].map(|sheet| sheet.contender.name.clone()), only, p, better: None }
        };
        let mut comparisons: Vec<_> = pairs(self.sheets.len()).map(compare).collect();
        let commonest = labels.map(|labels| commonest(labels, &self.sheets[0].rows, metric));
        let rows = self.sheets[0].rows.len() as u64;
        let finish = |(sheet, rows): (Sheet, &Vec<Contribution>)| sheet.finish(rows, metric, labels);
        let contenders: Vec<_> = self.sheets.into_iter().zip(&contributions).map(finish).collect();
        name_the_better(&mut comparisons, &contenders);

        let (name, in_words) = metric.names(labels);
        let mut scores = Scores {
            rows,
            contenders,
            comparisons,
            metric: name,
            commonest,
            verdict: String::new(),
            disputed: self.disputed,
            disputes: self.disputes,
        };
        scores.verdict = verdict(&scores, (metric != Metric::Accuracy).then_some(&in_words));
        scores
    }
}

fn name_the_better(comparisons: &mut [Comparison], contenders: &[Contender]) {
    let believed = stats::believed(&comparisons.iter().map(|pair| pair.p).collect::<Vec<_>>());
    for ((comparison, pair), is_believed) in comparisons.iter_mut().zip(pairs(contenders.len())).zip(believed) {
        let [one, other] = pair.map(|index| &contenders[index]);
        comparison.better = is_believed.then(|| if one.score >= other.score { one } else { other }.name.clone());
    }
}

fn commonest(labels: &Labels, rows: &[Graded], metric: Metric) -> Commonest {
    let label = labels.commonest();
    let always = |row: &Graded| {
        let labelling =
            row.labelling.as_ref().map(|own| Labelling { expected: own.expected, given: Given::Label(label) });
        let score = f64::from(labelling.as_ref().is_some_and(|own| own.expected == label));
        Graded { score, labelling, ..row.clone() }
    };
    let score_by = |metric: Metric| {
        let contributions: Vec<_> = rows.iter().map(|row| metric.contribution(&always(row))).collect();
        resampling::score(&contributions, metric.groups(Some(labels)))
    };
    Commonest { label: labels.name(label).into(), accuracy: score_by(Metric::Accuracy), score: score_by(metric) }
}

impl Sheet {
    fn add(&mut self, Marked { mark, fields, decisions }: Marked, labelling: Option<Labelling>, thought: &Thought) {
        decisions.into_iter().for_each(|decision| self.layers.add(decision));
        let values = fields.values().copied().sum();
        self.rows.push(Graded { score: mark.score, values, labelling, certainty: mark.certainty });
        for (name, counts) in fields {
            if self.fields.len() < MOST_FIELDS || self.fields.contains_key(&name) {
                *self.fields.entry(name).or_default() += counts;
            }
        }
        let contender = &mut self.contender;
        contender.per_row = contender.per_row.plus(Effort::of(thought));
        contender.right += u64::from(mark.right);
        contender.failed += u64::from(mark.error.is_some());
        let list = if mark.error.is_some() { &mut contender.failures } else { &mut contender.wrong };
        if !mark.right && list.len() < MOST_LISTED {
            list.push(mark);
        }
    }

    /// The rows that it got right, and the other did not.
    fn rows_ahead_of(&self, other: &Self) -> u64 {
        self.rows.iter().zip(&other.rows).filter(|(own, other)| own.score >= 1.0 && other.score < 1.0).count() as u64
    }

    fn finish(self, contributions: &[Contribution], metric: Metric, labels: Option<&Labels>) -> Contender {
        let Self { mut contender, layers, fields, rows } = self;
        contender.per_row = contender.per_row.for_each_of(rows.len());
        contender.decisions = layers.report();

        contender.score = resampling::score(contributions, metric.groups(labels));
        contender.interval = metric.interval(contributions, labels);

        contender.fields = fields.iter().map(|(name, counts)| counts.breakdown(name)).collect();
        if let Some(labels) = labels {
            contender.labels = labels.breakdowns(rows.iter().flat_map(|row| &row.labelling));
            contender.confusions = labels.confusions(rows.iter().flat_map(|row| &row.labelling));
        }
        let certainties: Vec<_> = rows.iter().map(|row| (row.certainty, row.score >= 1.0)).collect();
        if let Some((coverage, reliability)) = coverage::assess(&certainties) {
            contender.coverage = coverage;
            contender.reliability = Some(reliability);
        }
        contender
    }
}
