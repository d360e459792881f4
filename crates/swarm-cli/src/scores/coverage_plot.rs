//! Accuracy against the share of the rows that is taken, as SVG.

use swarm_brain::eval::{Contender, Coverage};

const LEFT: f64 = 55.0;
const RIGHT: f64 = 670.0;
const TOP: f64 = 15.0;
const BOTTOM: f64 = 295.0;

/// None if it has no confidences.
pub fn plot(contender: &Contender) -> Option<String> {
    let curve = &contender.reliability.as_ref()?.curve;
    let lowest = curve.iter().map(|point| point.accuracy).reduce(f64::min)?;
    // Five steps of a whole percentage each.
    let span = [0.05, 0.1, 0.25, 0.5].into_iter().find(|span| lowest >= 1.0 - span).unwrap_or(1.0);
    let x = |share: f64| LEFT + (RIGHT - LEFT) * share;
    let y = |accuracy: f64| TOP + (BOTTOM - TOP) * (1.0 - accuracy) / span;

    let mut parts = Vec::new();
    for step in (0..=5).map(|step| f64::from(step) / 5.0) {
        let accuracy = 1.0 - span * step;
        let (across, up) = (x(step), y(accuracy));
        parts.push(format!(r#"<line x1="{LEFT}" x2="{RIGHT}" y1="{up:.1}" y2="{up:.1}"/>"#));
        parts.push(format!(r#"<text x="48" y="{up:.1}" dy="4" text-anchor="end">{:.0}%</text>"#, 100.0 * accuracy));
        parts.push(format!(r#"<text x="{across:.1}" y="315" text-anchor="middle">{:.0}%</text>"#, 100.0 * step));
    }
    let place = |point: &Coverage| format!("{:.1},{:.1}", x(point.share), y(point.accuracy));
    parts.push(format!(r#"<polyline points="{}"/>"#, curve.iter().map(place).collect::<Vec<_>>().join(" ")));
    // A vote has only a few thresholds, and nothing lies between them.
    for point in curve.iter().filter(|_| curve.len() <= 20) {
        parts.push(format!(r#"<circle cx="{:.1}" cy="{:.1}" r="4"/>"#, x(point.share), y(point.accuracy)));
    }
    parts.push(r#"<text x="360" y="340" text-anchor="middle">Share of the rows taken, the surest first; upwards, how many of those are right</text>"#.into());
    Some(format!(
        "<div class=scroll><svg viewBox=\"0 0 700 350\" role=img aria-label=\"Accuracy against the share taken\">\n{}\n</svg></div>\n",
        parts.join("\n")
    ))
}
