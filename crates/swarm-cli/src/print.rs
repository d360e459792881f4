//! Words for people: results on standard output, all else on standard error.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use console::style;
use indicatif::HumanCount;
use serde::Serialize;
use swarm_brain::{Mistake, Signal, Thought, Usage};

use crate::args::View;

/// Replies are not trusted with the terminal, so their control characters are shown and not sent.
pub fn tame(text: &str) -> Cow<'_, str> {
    let wild = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
    if text.contains(wild) { text.replace("\r\n", "\n").replace(wild, "\u{fffd}").into() } else { text.into() }
}

/// A text on one line of at most `width` columns.
pub fn one_line(text: &str, width: usize) -> String {
    let start = &text[..text.floor_char_boundary(width.saturating_mul(8))];
    let line = tame(start).split_whitespace().collect::<Vec<_>>().join(" ")
        + if start.len() < text.len() { "…" } else { "" };
    console::truncate_str(&line, width, "…").into()
}

/// Standard error may be closed, and that is no reason to stop.
pub fn aside(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

pub fn error(message: &str, hint: &str) {
    aside(format_args!("{} {}", style("error:").for_stderr().red().bold(), tame(message)));
    next_step(hint);
}

pub fn mistake(mistake: &Mistake) {
    error(&mistake.to_string(), "");
    line_and_next_step(mistake);
}

/// What follows the message of a mistake or a warning.
pub fn line_and_next_step(mistake: &Mistake) {
    for line in mistake.excerpt().unwrap_or_default().lines() {
        aside(format_args!("  {}", tame(line)));
    }
    next_step(mistake.hint());
}

pub fn next_step(hint: &str) {
    if !hint.is_empty() {
        aside(format_args!("  {} {}", style("next:").for_stderr().cyan(), tame(hint)));
    }
}

pub fn warning(message: &str) -> String {
    format!("{} {}", style("warning:").for_stderr().yellow().bold(), tame(message))
}

/// A path as it is typed in a command.
pub fn shell_word(path: &std::path::Path) -> String {
    let shown = path.display().to_string();
    if shown.contains(' ') { format!("\"{shown}\"") } else { shown }
}

pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

pub fn seconds(seconds: f64) -> String {
    match seconds {
        ..60.0 => format!("{seconds:.1} s"),
        _ => humantime::format_duration(Duration::from_secs(seconds as u64)).to_string(),
    }
}

pub fn usage(usage: &Usage) -> String {
    let cost = if usage.cost > 0.0 { format!(", cost {:.4}", usage.cost) } else { String::new() };
    format!(
        "{}, {} tokens in, {} out{cost}",
        counted(usage.calls, "call"),
        HumanCount(usage.prompt_tokens),
        HumanCount(usage.completion_tokens)
    )
}

pub fn json_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

#[derive(Serialize)]
struct LayerResults<'a> {
    layer: &'a str,
    results: Vec<&'a str>,
}

#[derive(Serialize)]
struct Record<'a> {
    #[serde(flatten)]
    thought: &'a Thought,
    #[serde(skip_serializing_if = "Option::is_none")]
    layers: Option<Vec<LayerResults<'a>>>,
}

pub fn results(thought: &Thought, view: View) -> io::Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    let terminal = io::stdout().is_terminal();
    let last: Vec<&str> = thought.results.iter().map(String::as_str).collect();
    let layers = view.all.then(|| by_layer(&thought.signals));
    if view.json {
        json_line(&mut out, &Record { thought, layers })?;
        return out.flush();
    }
    let mut parts = layers.unwrap_or_default();
    if parts.last().is_none_or(|layer| layer.results != last) && !last.is_empty() {
        parts.push(LayerResults { layer: "results", results: last });
    }
    let mut gap = "";
    for part in parts {
        if view.all {
            writeln!(out, "{}{}", std::mem::take(&mut gap), style(format_args!("[{}]", part.layer)).bold())?;
        }
        for result in part.results {
            let result = result.strip_suffix('\n').unwrap_or(result);
            writeln!(out, "{gap}{}", if terminal { tame(result) } else { result.into() })?;
            gap = "\n";
        }
    }
    out.flush()
}

fn by_layer(signals: &[Signal]) -> Vec<LayerResults<'_>> {
    let mut own: Vec<_> = signals.iter().filter(|signal| signal.brain.is_none() && signal.result.is_some()).collect();
    own.sort_by_key(|signal| signal.layer_index);
    let layers = own.chunk_by(|one, other| one.layer_index == other.layer_index);
    layers
        .map(|same| LayerResults {
            layer: &same[0].layer,
            results: same.iter().filter_map(|signal| signal.result.as_deref()).collect(),
        })
        .collect()
}

/// Such as `confidence 0.62 (unsure)`.
pub fn certainty(certainty: swarm_brain::Certainty) -> String {
    let confidence = certainty.confidence.map_or("no confidence".into(), |share| format!("confidence {share}"));
    if certainty.unsure { confidence + " (unsure)" } else { confidence }
}
