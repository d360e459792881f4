//! Adds the marks up to scores, comparisons and a verdict.

use serde::Serialize;

use super::samples::{Decision, Decisions, Layers};
use super::{Mark, stats};
use crate::Thought;
use crate::text::excerpt;

/// The failed rows and the disputed ones that are kept, and the length of their texts.
const MOST_LISTED: usize = 500;
const LONGEST_TEXT: usize = 2000;

/// What an evaluation found. As JSON, it is part of what `swarm eval --json` prints.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The rows that each contender was given.
    pub rows: u64,
    /// The brain first, and then those that it was set against.
    pub contenders: Vec<Contender>,
    /// Each pair of them.
    pub comparisons: Vec<Comparison>,
    /// One plain sentence.
    pub verdict: String,
    /// How many rows some contenders got right and others wrong.
    pub disputed: u64,
    /// The first 500 of those, with a mark for each contender.
    #[serde(skip)]
    pub disputes: Vec<Vec<Mark>>,
}

/// How one brain or model did.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Contender {
    /// Its name.
    pub name: String,
    /// For a bare model, the one message that it was sent, with `%%TASK%%` for the task.
    pub prompt: Option<String>,
    /// The rows that it got right.
    pub right: u64,
    /// Their share.
    pub score: f64,
    /// Wilson's 95% interval for that.
    pub interval: [f64; 2],
    /// What a row took on average, without a judge's calls.
    pub per_row: Effort,
    /// The rows that failed or could not be scored, which count as wrong.
    pub failed: u64,
    /// The first 500 of those.
    pub failures: Vec<Mark>,
    /// Its layers that decide. A judge is not asked about samples, so with one there are none.
    pub decisions: Vec<Decisions>,
}

/// What calls took.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Effort {
    /// Calls.
    pub calls: f64,
    /// Tokens read and written.
    pub tokens: f64,
    /// In the currency of the prices.
    pub cost: f64,
    /// The calls' times, added up.
    pub seconds: f64,
}

/// Two contenders on the same rows.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// Their names.
    pub between: [String; 2],
    /// The rows that only the first, and only the second, got right.
    pub only: [u64; 2],
    /// The exact McNemar test's p.
    pub p: f64,
    /// The better one, if p is below 0.05 after Holm's correction for the number of pairs.
    pub better: Option<String>,
}

pub(super) struct Board {
    scores: Scores,
    layers: Vec<Layers>,
    /// The marks of the row that is coming in.
    row: Vec<Mark>,
}

fn pairs(count: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..count).flat_map(move |first| (first + 1..count).map(move |second| [first, second]))
}

impl Board {
    /// Each contender's name and prompt.
    pub fn new(entrants: impl Iterator<Item = (String, Option<String>)>) -> Self {
        let contenders: Vec<_> =
            entrants.map(|(name, prompt)| Contender { name, prompt, ..Contender::default() }).collect();
        let comparison = |pair: [usize; 2]| Comparison {
            between: pair.map(|one| contenders[one].name.clone()),
            only: [0; 2],
            p: 1.0,
            better: None,
        };
        let comparisons = pairs(contenders.len()).map(comparison).collect();
        let layers = contenders.iter().map(|_| Layers::default()).collect();
        let scores =
            Scores { rows: 0, contenders, comparisons, verdict: String::new(), disputed: 0, disputes: Vec::new() };
        Self { scores, layers, row: Vec::new() }
    }

    /// Marks come in the order of the rows, and within a row in that of the contenders.
    pub fn add(&mut self, mut mark: Mark, decisions: Vec<Decision>, thought: &Thought) {
        for text in
            [&mut mark.task, &mut mark.result, &mut mark.expected].into_iter().filter(|text| text.len() > LONGEST_TEXT)
        {
            *text = excerpt(text, LONGEST_TEXT);
        }
        let scores = &mut self.scores;
        let index = self.row.len();
        decisions.into_iter().for_each(|decision| self.layers[index].add(decision));
        let contender = &mut scores.contenders[index];
        // A signal counts the calls that it replayed too, so a resumed or cached evaluation shows the same.
        for signal in &thought.signals {
            let effort = &mut contender.per_row;
            effort.calls += signal.usage.calls as f64;
            effort.tokens += signal.usage.tokens() as f64;
            effort.cost += signal.usage.cost;
            effort.seconds += signal.seconds.model;
        }
        contender.right += u64::from(mark.right);
        contender.failed += u64::from(mark.error.is_some());
        if mark.error.is_some() && contender.failures.len() < MOST_LISTED {
            contender.failures.push(mark.clone());
        }

        self.row.push(mark);
        if self.row.len() < scores.contenders.len() {
            return;
        }
        let row = std::mem::take(&mut self.row);
        scores.rows += 1;
        for (pair, comparison) in pairs(row.len()).zip(&mut scores.comparisons) {
            let [first, second] = pair.map(|one| row[one].right);
            comparison.only[usize::from(second)] += u64::from(first != second);
        }
        if row.iter().any(|mark| mark.right != row[0].right) {
            scores.disputed += 1;
            scores.disputes.extend((scores.disputes.len() < MOST_LISTED).then_some(row));
        }
    }

    pub fn finish(self) -> Scores {
        let mut scores = self.scores;
        let rows = scores.rows.max(1) as f64;
        for (contender, layers) in scores.contenders.iter_mut().zip(self.layers) {
            let Effort { calls, tokens, cost, seconds } = contender.per_row;
            contender.per_row =
                Effort { calls: calls / rows, tokens: tokens / rows, cost: cost / rows, seconds: seconds / rows };
            contender.score = contender.right as f64 / rows;
            contender.interval = stats::wilson(contender.right, scores.rows);
            contender.decisions = layers.report();
        }
        let values: Vec<_> = scores.comparisons.iter().map(|pair| stats::mcnemar(pair.only[0], pair.only[1])).collect();
        for ((pair, p), believed) in scores.comparisons.iter_mut().zip(&values).zip(stats::believed(&values)) {
            pair.p = *p;
            pair.better = believed.then(|| pair.between[usize::from(pair.only[1] > pair.only[0])].clone());
        }
        scores.verdict = verdict(&scores);
        scores
    }
}

fn verdict(scores: &Scores) -> String {
    let brain = &scores.contenders[0];
    let rows = scores.rows as f64;
    let clause = |pair: &Comparison| {
        let other = &pair.between[1];
        let [won, lost] = pair.only.map(|count| count as f64);
        let points = 100.0 * (won - lost).abs() / rows;
        match pair.better {
            Some(_) if won > lost => format!("it beats `{other}` by {points:.1} points"),
            Some(_) => format!("it loses to `{other}` by {points:.1} points"),
            None => {
                // The far end of the difference's 95% interval, after Bonett and Price.
                let most = (points + 100.0 * stats::Z * (won + lost + 2.0).sqrt() / rows).ceil();
                let bound =
                    if most <= 10.0 { format!(" (any gap is likely within {most} points)") } else { String::new() };
                format!("there are too few rows to tell it from `{other}`{bound}")
            }
        }
    };
    let mut clauses: Vec<_> = scores.comparisons.iter().take(scores.contenders.len() - 1).map(clause).collect();
    if clauses.is_empty() {
        let [low, high] = brain.interval.map(|end| 100.0 * end);
        clauses.push(format!("its true score is likely from {low:.0}% to {high:.0}%"));
        clauses.extend((high - low > 40.0).then(|| "there are too few rows to tell more".into()));
    }
    format!("`{}` got {} of {} right, and {}.", brain.name, brain.right, scores.rows, clauses.join("; "))
}
