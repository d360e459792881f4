//! Shows the line on which a mistake stands, with its place marked.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::place::{PartOfLine, Place};

/// A line that holds one of these, or is indented below one that does, may hold a credential and is never shown.
const SIGNS_OF_CREDENTIALS: [&str; 7] = ["://", "tools:", "mail:", "webhook:", "apikey", "password", "secret"];

/// The characters of a long line that are shown before the place, and in all.
const SHOWN_BEFORE: usize = 60;
const SHOWN: usize = 110;

/// The texts of a brain's files, by the names that their places have.
#[derive(Clone, Default)]
pub(crate) struct SourceTexts(HashMap<Arc<str>, Arc<str>>);

impl SourceTexts {
    pub fn add(&mut self, file: Arc<str>, text: &str) {
        self.0.insert(file, text.into());
    }

    /// None for a place that has no line, or whose line may hold a credential.
    pub fn excerpt(&self, place: &Place) -> Option<String> {
        let line = harmless_line(self.0.get(&place.file)?, place.line)?;
        let (shown, marked) = window(line, marked_bytes(line, &place.part));
        let snippet = Snippet::source(shown).line_start(place.line).annotation(AnnotationKind::Primary.span(marked));
        let rendered = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        let is_empty_margin = |line: &&str| line.trim() == "|";
        Some(rendered.lines().filter(|line| !is_empty_margin(line)).collect::<Vec<_>>().join("\n"))
    }
}

fn harmless_line(text: &str, number: usize) -> Option<&str> {
    let lines: Vec<&str> = text.lines().take(number).collect();
    let own = *lines.get(number.checked_sub(1)?).filter(|line| !line.trim().is_empty())?;
    let mut indentation = usize::MAX;
    for line in lines.iter().rev().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#')) {
        // A list's items may stand as far left as its key, and the lines of a `{...}` anywhere.
        let own_indentation = line.len() - line.trim_start_matches([' ', '\t', '-']).len();
        if own_indentation < indentation || line.contains(['{', '[']) && leaves_bracket_open(line) {
            indentation = indentation.min(own_indentation);
            if may_hold_credential(line) {
                return None;
            }
        }
    }
    Some(own).filter(|own| !may_hold_credential(own))
}

fn leaves_bracket_open(line: &str) -> bool {
    line.matches(['{', '[']).count() > line.matches(['}', ']']).count()
}

fn may_hold_credential(line: &str) -> bool {
    let plain = line.to_lowercase().replace([' ', '_', '-', '"', '\''], "");
    SIGNS_OF_CREDENTIALS.iter().any(|sign| plain.contains(sign))
}

fn marked_bytes(line: &str, part: &PartOfLine) -> Range<usize> {
    let whole = line.len() - line.trim_start().len()..line.trim_end().len();
    let marked = match part {
        PartOfLine::Whole => return whole,
        PartOfLine::Columns { start, end } => byte_of(line, *start)..byte_of(line, *end).min(whole.end),
        PartOfLine::Text(text) => line.find(&**text).map_or(0..0, |start| start..start + text.len()),
    };
    if marked.is_empty() { whole } else { marked }
}

fn byte_of(text: &str, characters: usize) -> usize {
    text.char_indices().nth(characters).map_or(text.len(), |(byte, _)| byte)
}

/// The part of a line around the marked bytes, and where they are in that.
fn window(line: &str, marked: Range<usize>) -> (String, Range<usize>) {
    let fits = byte_of(line, SHOWN) == line.len();
    let left_out = if fits { 0 } else { line[..marked.start].chars().count().saturating_sub(SHOWN_BEFORE) };
    let start = byte_of(line, left_out);
    let end = start + byte_of(&line[start..], SHOWN);
    let before = if start > 0 { "…" } else { "" };
    let after = if end < line.len() { "…" } else { "" };
    let shifted = |byte: usize| before.len() + byte.min(end) - start;
    (format!("{before}{}{after}", &line[start..end]), shifted(marked.start)..shifted(marked.end))
}
