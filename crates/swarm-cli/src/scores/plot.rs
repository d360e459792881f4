//! Score against cost, as SVG.

use html_escape::encode_text;
use swarm_brain::eval::{Contender, Effort, Scores};

use super::tables::figure;

const LEFT: f64 = 55.0;
const RIGHT: f64 = 670.0;
const TOP: f64 = 15.0;
const BOTTOM: f64 = 295.0;
const LINE_HEIGHT: f64 = 16.0;

/// The least of 1, 2 or 5 times a power of ten that is a fifth of `span` or more.
fn step(span: f64) -> f64 {
    let power = 10f64.powf((span / 5.0).log10().floor());
    [1.0, 2.0, 5.0].map(|factor| factor * power).into_iter().find(|step| step * 5.0 >= span).unwrap_or(10.0 * power)
}

/// One brain.
pub struct Point {
    pub name: String,
    pub score: f64,
    pub interval: [f64; 2],
    pub per_row: Effort,
}

/// What stands for the cost where no model has a price.
#[derive(Clone, Copy)]
pub enum Unpriced {
    Tokens,
    Seconds,
}

pub fn plot(scores: &Scores) -> String {
    let point = |one: &Contender| Point {
        name: one.name.clone(),
        score: one.score,
        interval: one.interval,
        per_row: one.per_row,
    };
    plot_points(&scores.contenders.iter().map(point).collect::<Vec<_>>(), Unpriced::Tokens)
}

pub fn plot_points(all: &[Point], unpriced: Unpriced) -> String {
    let priced = all.iter().any(|one| one.per_row.cost > 0.0);
    let (cost, axis): (fn(&Point) -> f64, _) = match unpriced {
        _ if priced => (|one| one.per_row.cost, "Cost a row"),
        Unpriced::Tokens => (|one| one.per_row.tokens, "Tokens a row (no model has a price)"),
        Unpriced::Seconds => (|one| one.per_row.seconds, "Seconds a row (no model has a price)"),
    };
    let dearest = Some(all.iter().map(cost).fold(0.0, f64::max)).filter(|cost| *cost > 0.0).unwrap_or(1.0);
    let across = step(dearest * 1.1);
    let columns = (dearest * 1.1 / step(dearest * 1.1)).ceil();
    let (low, high) =
        all.iter().fold((1.0, 0.0), |(low, high), one| (one.interval[0].min(low), one.interval[1].max(high)));
    let up = step(high - low);
    let first = (low / up).floor();
    let last = (high / up - 1e-9).ceil();
    // The first column is left free, so that a contender that costs nothing stands clear of the axis.
    let x = |cost: f64| LEFT + 15.0 + (RIGHT - LEFT - 15.0) * cost / (across * columns);
    let y = |score: f64| BOTTOM - (BOTTOM - TOP) * (score / up - first) / (last - first);

    let mut parts = Vec::new();
    for score in (first as u32..=last as u32).map(|tick| f64::from(tick) * up) {
        let y = y(score);
        let label = figure(100.0 * score);
        parts.push(format!(r#"<line x1="{LEFT}" x2="{RIGHT}" y1="{y:.1}" y2="{y:.1}"/><text x="48" y="{y:.1}" dy="4" text-anchor="end">{label}%</text>"#));
    }
    for cost in (0..=columns as u32).map(|tick| f64::from(tick) * across) {
        parts.push(format!(r#"<text x="{:.1}" y="315" text-anchor="middle">{}</text>"#, x(cost), figure(cost)));
    }
    let mut labels = Vec::<(f64, f64)>::new();
    // From the top down, so that a label which has to give way stays below that of a better one.
    let mut ranked: Vec<&Point> = all.iter().collect();
    ranked.sort_by(|one, other| other.score.total_cmp(&one.score));
    for one in ranked {
        let x = x(cost(one));
        let [low, high] = one.interval.map(y);
        let middle = y(one.score);
        let mut label = middle;
        let room = if one.name.len() > 2 { 200.0 } else { LINE_HEIGHT };
        for (_, other) in labels.iter().filter(|(other, _)| (other - x).abs() < room) {
            label = label.max(other + LINE_HEIGHT);
        }
        labels.push((x, label));
        let (side, shift) = if x > (LEFT + RIGHT) * 0.6 { ("end", -10) } else { ("start", 10) };
        parts.push(format!(
            r#"<g><line x1="{x:.1}" x2="{x:.1}" y1="{low:.1}" y2="{high:.1}"/><circle cx="{x:.1}" cy="{middle:.1}" r="5"/></g><text x="{x:.1}" y="{label:.1}" dx="{shift}" dy="4" text-anchor="{side}">{}</text>"#,
            encode_text(&one.name),
        ));
    }
    parts.push(format!(r#"<text x="360" y="340" text-anchor="middle">{axis}; the bars are 95% intervals</text>"#));
    format!(
        "<div class=scroll><svg viewBox=\"0 0 700 350\" role=img aria-label=\"Score against cost\">\n{}\n</svg></div>\n",
        parts.join("\n")
    )
}
