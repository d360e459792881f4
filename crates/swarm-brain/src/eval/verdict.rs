//! Says in one sentence what an evaluation found.

use super::scores::{Comparison, Scores};
use super::stats;

/// `metric_in_words` is None where the score is the share of right rows.
pub(super) fn verdict(scores: &Scores, metric_in_words: Option<&str>) -> String {
    let brain = &scores.contenders[0];
    let with_the_brain = scores.comparisons.iter().zip(&scores.contenders[1..]);
    let clause = |(pair, other): (&Comparison, &super::scores::Contender)| {
        let points = 100.0 * (brain.score - other.score).abs();
        let name = &other.name;
        match &pair.better {
            Some(better) if *better == brain.name => format!("it beats `{name}` by {points:.1} points"),
            Some(_) => format!("it loses to `{name}` by {points:.1} points"),
            None if metric_in_words.is_some() => format!("there are too few rows to tell it from `{name}`"),
            None => format!("there are too few rows to tell it from `{name}`{}", bound(pair, points, scores.rows)),
        }
    };
    let mut clauses: Vec<_> = with_the_brain.map(clause).collect();
    if clauses.is_empty() {
        let [low, high] = brain.interval.map(|end| 100.0 * end);
        clauses.push(format!("its true score is likely from {low:.0}% to {high:.0}%"));
        clauses.extend((high - low > 40.0).then(|| "there are too few rows to tell more".into()));
    }
    clauses.extend(against_the_commonest(scores, metric_in_words.is_none()));
    let standing = match metric_in_words {
        Some(metric) => format!("has {metric} of {:.1}% on {} rows", 100.0 * brain.score, scores.rows),
        None => format!("got {} of {} right", brain.right, scores.rows),
    };
    format!("`{}` {standing}, and {}.", brain.name, clauses.join("; "))
}

/// The far end of the difference's 95% interval, after Bonett and Price, if it is near enough to tell anything.
fn bound(pair: &Comparison, points: f64, rows: u64) -> String {
    let disputed = (pair.only[0] + pair.only[1]) as f64;
    let most = (points + 100.0 * stats::Z * (disputed + 2.0).sqrt() / rows as f64).ceil();
    if most <= 10.0 { format!(" (any gap is likely within {most} points)") } else { String::new() }
}

/// Where one label fills most rows, accuracy rewards a brain that never gives another.
fn against_the_commonest(scores: &Scores, is_accuracy: bool) -> Option<String> {
    let brain = &scores.contenders[0];
    let commonest =
        scores.commonest.as_ref().filter(|commonest| commonest.score >= brain.score && brain.labels.len() > 1)?;
    let advice =
        if is_accuracy && commonest.accuracy > 0.6 { ", so the metric `macro-f1` tells more here" } else { "" };
    Some(format!("always giving `{}` scores {:.1}%{advice}", commonest.label, 100.0 * commonest.score))
}
