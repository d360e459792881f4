//! Writes the lines of a page as headings, paragraphs, lists and tables.

use std::collections::BTreeMap;

use super::fragments::fragments;
use super::marks::Marks;
use super::reading_order::{Line, flows};
use super::spelling::is_right_to_left;
use super::tables::{Table, table_at};
use crate::markdown::{Cell, Markdown};

const BULLETS: [char; 8] = ['•', '●', '◦', '○', '▪', '■', '‣', '⁃'];
/// How many times the size of the body's letters those of each level of heading are, at least.
const HEADING_SIZES: [f64; 3] = [1.7, 1.35, 1.15];
const LONGEST_HEADING: usize = 120;
/// In sizes of the font. A line that is further below the last starts a paragraph, unless it goes on with a sentence.
const WIDEST_LINE_STEP: f64 = 1.65;
/// That of double spacing.
const WIDEST_STEP_IN_A_SENTENCE: f64 = 2.6;
/// A line that was wrapped has this share of the widest beside it, and this many sizes of its font, at least.
const WRAPPED_SHARE: f64 = 0.8;
const NARROWEST_WRAPPED_LINE: f64 = 15.0;
const SENTENCE_ENDS: [char; 7] = ['.', '!', '?', ':', '。', '！', '？'];

/// How many lines, such as a running title or the page's number, may stand between two parts of one table.
const MOST_LINES_IN_A_MARGIN: usize = 3;

/// `open_table` is the one that reaches the foot of the page before, and then that of this page.
pub(super) fn to_markdown(mut marks: Marks, open_table: &mut Option<Table>) -> String {
    marks.rules_down.sort_by(|one, other| one.position.total_cmp(&other.position));
    let mut flows = flows(fragments(std::mem::take(&mut marks.glyphs), &marks.rules_down), &marks);
    flows.iter_mut().flatten().for_each(join_list_marker);
    let body_size = commonest_size(flows.iter().flatten());
    let mut markdown = Markdown::default();
    let mut of_the_page_before = open_table.take();
    for lines in &flows {
        *open_table =
            write_flow(lines, body_size, &marks, of_the_page_before.take(), &mut markdown).or(open_table.take());
    }
    markdown.finish()
}

fn commonest_size<'a>(lines: impl Iterator<Item = &'a Line>) -> f64 {
    let mut letters_by_tenths = BTreeMap::<u64, usize>::new();
    for line in lines {
        let letters: usize = line.cells.iter().map(|cell| cell.text.len()).sum();
        *letters_by_tenths.entry((line.size * 10.0).round() as u64).or_default() += letters;
    }
    letters_by_tenths.into_iter().max_by_key(|(_, letters)| *letters).map_or(0.0, |(tenths, _)| tenths as f64 / 10.0)
}

/// A bullet or a number that stands apart from its text makes no table.
fn join_list_marker(line: &mut Line) {
    let [marker, _] = &line.cells[..] else { return };
    let label = marker.text.trim_start_matches('(').strip_suffix(['.', ')']);
    let is_number =
        label.is_some_and(|label| label.len() <= 2 && label.chars().all(|letter| letter.is_ascii_alphanumeric()));
    if is_number || marker.text.trim_matches(BULLETS).is_empty() || ["-", "–", "*"].contains(&&*marker.text) {
        let marker = line.cells.remove(0);
        line.cells[0].text.insert_str(0, &format!("{} ", marker.text));
        line.cells[0].left = marker.left;
    }
}

/// Gives the table that reaches its end, if one does.
fn write_flow(
    mut lines: &[Line],
    body_size: f64,
    marks: &Marks,
    mut table_before: Option<Table>,
    markdown: &mut Markdown,
) -> Option<Table> {
    let all_lines = lines.len();
    let widest = lines.iter().filter_map(width_of_prose).fold(0.0, f64::max);
    let mut open_table = None;
    let mut paragraph: Vec<&Line> = Vec::new();
    while let Some((line, later)) = lines.split_first() {
        if let Some(mut table) = table_at(lines, marks) {
            write_paragraph(&std::mem::take(&mut paragraph), body_size, markdown);
            if let Some(before) = table_before.take().filter(|_| all_lines - lines.len() <= MOST_LINES_IN_A_MARGIN) {
                table.go_on_from(&before, lines);
            }
            let mut rows = table.rows.clone();
            if runs_leftwards(&rows.concat().concat()) {
                rows.iter_mut().for_each(|row| row.reverse());
            }
            markdown.table(rows.into_iter().map(|row| row.into_iter().map(Cell::plain).collect()).collect());
            lines = &lines[table.lines..];
            open_table = (lines.len() <= MOST_LINES_IN_A_MARGIN).then_some(table);
            continue;
        }
        if paragraph.last().is_some_and(|above| starts_a_paragraph(above, line, widest)) {
            write_paragraph(&std::mem::take(&mut paragraph), body_size, markdown);
        }
        paragraph.push(line);
        lines = later;
    }
    write_paragraph(&paragraph, body_size, markdown);
    open_table
}

fn starts_a_paragraph(above: &Line, line: &Line, widest: f64) -> bool {
    let changes_size = above.size.max(line.size) > 1.12 * above.size.min(line.size);
    let widest_step = if breaks_a_sentence(above, widest) { WIDEST_STEP_IN_A_SENTENCE } else { WIDEST_LINE_STEP };
    changes_size || line.baseline - above.baseline > widest_step * line.size || line.cells[0].text.starts_with(BULLETS)
}

fn breaks_a_sentence(line: &Line, widest: f64) -> bool {
    let least_width = f64::max(WRAPPED_SHARE * widest, NARROWEST_WRAPPED_LINE * line.size);
    let is_wrapped = width_of_prose(line).is_some_and(|width| width >= least_width);
    is_wrapped && !line.cells[0].text.trim_end_matches([' ', '"', '”', '’', ')']).ends_with(SENTENCE_ENDS)
}

/// A line with wide gaps has none.
fn width_of_prose(line: &Line) -> Option<f64> {
    let [cell] = &line.cells[..] else { return None };
    Some(cell.right - cell.left)
}

fn write_paragraph(lines: &[&Line], body_size: f64, markdown: &mut Markdown) {
    let Some(first) = lines.first() else { return };
    let text = lines.iter().map(|line| text_of(line)).collect::<Vec<_>>().join("\n");
    let level = HEADING_SIZES.iter().position(|least| first.size >= least * body_size);
    let could_be_a_heading = text.chars().count() <= LONGEST_HEADING && text.contains(char::is_alphabetic);
    match (text.strip_prefix(BULLETS), level.filter(|_| could_be_a_heading)) {
        (Some(item), _) => markdown.list_item(0, "-", item),
        (None, Some(level)) => markdown.heading(level + 1, &text),
        (None, None) => markdown.paragraph(&text),
    }
}

fn text_of(line: &Line) -> String {
    let mut texts: Vec<&str> = line.cells.iter().map(|cell| cell.text.as_str()).collect();
    if runs_leftwards(&texts.concat()) {
        texts.reverse();
    }
    texts.join(" ")
}

fn runs_leftwards(text: &str) -> bool {
    let letters = text.chars().filter(|letter| letter.is_alphabetic());
    !text.is_ascii() && letters.map(|letter| if is_right_to_left(letter) { 1 } else { -1 }).sum::<i64>() > 0
}
