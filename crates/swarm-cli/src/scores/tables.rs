//! The tables and sentences of an evaluation, for the terminal and the page alike.

use std::io::{self, Write};

use console::{Alignment, measure_text_width, pad_str, style};
use swarm_brain::eval::{Contender, Decisions, Scores};

use crate::print::{counted, tame};

/// A header and rows. The first `words` columns are text, and the others numbers.
pub struct Grid {
    pub lines: Vec<Vec<String>>,
    pub words: usize,
}

impl Grid {
    pub(super) fn new(header: &[&str], words: usize, rows: impl Iterator<Item = Vec<String>>) -> Self {
        Self { lines: [header.iter().copied().map(String::from).collect()].into_iter().chain(rows).collect(), words }
    }

    pub(super) fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let width = |column: usize| self.lines.iter().map(|line| measure_text_width(&line[column])).max().unwrap_or(0);
        for (index, line) in self.lines.iter().enumerate() {
            let side = |column| if column < self.words { Alignment::Left } else { Alignment::Right };
            let cells: Vec<_> = line
                .iter()
                .enumerate()
                .map(|(column, cell)| pad_str(cell, width(column), side(column), None))
                .collect();
            let line = style(tame(cells.join("  ").trim_end()).into_owned());
            writeln!(out, "{}", if index == 0 { line.bold() } else { line })?;
        }
        writeln!(out)
    }
}

pub(super) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// Three digits, or all of a larger whole number.
pub fn figure(number: f64) -> String {
    let decimals = if number > 0.0 { (2.0 - number.log10().floor()).clamp(0.0, 9.0) } else { 0.0 };
    let text = format!("{number:.*}", decimals as usize);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

pub fn standings(scores: &Scores) -> Grid {
    let line = |one: &Contender| {
        let effort = one.per_row;
        let [low, high] = one.interval.map(percent);
        let scored = [
            one.name.clone(),
            format!("{}/{}", one.right, scores.rows),
            percent(one.score),
            format!("{low} to {high}"),
            one.failed.to_string(),
        ];
        scored.into_iter().chain([effort.calls, effort.tokens, effort.cost, effort.seconds].map(figure)).collect()
    };
    let score = match scores.metric.as_str() {
        "accuracy" => "Score".into(),
        metric => format!("Score ({metric})"),
    };
    let header =
        ["Contender", "Right", &score, "95% interval", "Failed", "Calls/row", "Tokens/row", "Cost/row", "Model s/row"];
    Grid::new(&header, 1, scores.contenders.iter().map(line))
}

pub fn comparisons(scores: &Scores) -> Option<Grid> {
    let lines = scores.comparisons.iter().map(|pair| {
        let finding = match &pair.better {
            Some(better) if *better == pair.between[0] => "A is better",
            Some(_) => "B is better",
            None if pair.p < 0.05 => "may be chance, among so many pairs",
            None => "may be chance",
        };
        let p = if pair.p < 0.0001 { "<0.0001".into() } else { format!("{:.4}", pair.p) };
        pair.between
            .iter()
            .cloned()
            .chain(pair.only.map(|count| count.to_string()))
            .chain([p, finding.into()])
            .collect()
    });
    let test = if scores.metric == "accuracy" { "McNemar p" } else { "Permutation p" };
    (!scores.comparisons.is_empty())
        .then(|| Grid::new(&["A", "B", "Only A right", "Only B right", test, "Finding"], 2, lines))
}

pub fn commonest(scores: &Scores) -> Option<String> {
    let commonest = scores.commonest.as_ref()?;
    Some(format!("Always giving the commonest label, `{}`, would score {}.", commonest.label, percent(commonest.score)))
}

/// A sentence on what to change, and the tables that bear it out.
pub fn advice(contender: &Contender, layer: &Decisions) -> (String, Vec<Grid>) {
    let next = match (layer.any_right - layer.chosen_right, 1.0 - layer.any_right) {
        (lost, unreached) if (lost + unreached) * (layer.rows as f64) < 4.5 => "",
        (lost, unreached) if lost > unreached => {
            " Most misses had a right sample, so choose better: try a check, a `KeyFn` or a judge."
        }
        _ => " Most misses had no right sample, so sample better: try another prompt, a stronger model or `Escalate`.",
    };
    let sentence = format!(
        "Layer `{}` of `{}`, on {}: some sample was right on {}, and the chosen one on {}.{next}",
        layer.layer,
        contender.name,
        counted(layer.rows, "row"),
        percent(layer.any_right),
        percent(layer.chosen_right),
    );
    let most = layer.by_samples.len();
    let samples =
        (1usize..).zip(&layer.by_samples).filter(|(count, _)| *count < 10 || *count == most || count.is_power_of_two());
    let bands = layer.by_agreement.iter().map(|band| {
        let range = match (100.0 * band.from).round() {
            0.0 => "under 40%".into(),
            100.0 => "100%".into(),
            from => format!("{from}% to {}%", from + 19.0),
        };
        vec![range, band.rows.to_string(), percent(band.score)]
    });
    let grids = [
        Grid::new(
            &["Samples, at most", "Score"],
            1,
            samples.map(|(count, score)| vec![count.to_string(), percent(*score)]),
        ),
        Grid::new(&["Agreement", "Rows", "Score"], 1, bands),
    ];
    (sentence, grids.into_iter().filter(|grid| grid.lines.len() > 1).collect())
}

pub fn how_asked(contender: &Contender) -> String {
    format!("`{}` was sent this one message, with no persona and no settings beyond its entry's:", contender.name)
}
