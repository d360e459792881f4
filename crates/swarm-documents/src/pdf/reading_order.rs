//! Sorts the fragments of a page into lines, in the order in which they are read.
//!
//! Neither the order of drawing nor the place will do alone. A form draws all its labels and then all its values, which
//! belong on the same lines. A newspaper does the same with two columns, which do not. So fragments are sorted by their
//! place, except that the drawing starts a new *flow* when it goes up to a place beside running text.

use super::fragments::{Fragment, GREATEST_SHIFT};
use super::marks::{Marks, Rule};

/// Running text wraps at least this often, at the end of a line of at least this many letters.
const FEWEST_WRAPS_OF_PROSE: usize = 4;
const FEWEST_LETTERS_ON_A_FULL_LINE: usize = 14;
/// How many of a flow's latest fragments are searched for the column beside a new one.
const LOOKED_BACK: usize = 400;

/// What stands on one baseline.
pub(super) struct Line {
    /// From left to right, with wide gaps between them.
    pub cells: Vec<Cell>,
    pub baseline: f64,
    pub size: f64,
}

pub(super) struct Cell {
    pub text: String,
    pub left: f64,
    pub right: f64,
}

/// Each flow's lines from top to bottom. Text that is turned comes after that in the page's main direction.
pub(super) fn flows(mut fragments: Vec<Fragment>, marks: &Marks) -> Vec<Vec<Line>> {
    let mut letters_by_angle = [0; 360];
    for fragment in &fragments {
        letters_by_angle[fragment.angle as usize] += fragment.letters();
    }
    fragments.sort_by_key(|fragment| (std::cmp::Reverse(letters_by_angle[fragment.angle as usize]), fragment.angle));

    let goes_on_down =
        |one: &Fragment, next: &Fragment| next.angle == one.angle && next.baseline > one.baseline - 0.8 * one.size;
    let mut flow_lengths = Vec::new();
    let mut flow_start = 0;
    let mut position = 0;
    for stretch in fragments.chunk_by(goes_on_down) {
        if starts_a_flow(&fragments[flow_start..position], stretch, marks) {
            flow_lengths.push(position - flow_start);
            flow_start = position;
        }
        position += stretch.len();
    }
    flow_lengths.push(position - flow_start);
    let mut fragments = fragments.into_iter();
    flow_lengths.into_iter().map(|length| lines(fragments.by_ref().take(length).collect(), &marks.rules_down)).collect()
}

fn starts_a_flow(flow: &[Fragment], stretch: &[Fragment], marks: &Marks) -> bool {
    let (Some(last), Some(first)) = (flow.last(), stretch.first()) else { return false };
    if last.angle != first.angle {
        return true;
    }
    let is_beside = |other: &&Fragment| {
        other.baseline > first.baseline - first.size && (other.right <= first.left || other.left >= first.right)
    };
    let beside: Vec<&Fragment> = flow[flow.len().saturating_sub(LOOKED_BACK)..].iter().filter(is_beside).collect();
    let bottom = beside.iter().map(|fragment| fragment.baseline).fold(f64::NEG_INFINITY, f64::max);
    let new: Vec<&Fragment> = stretch.iter().filter(|fragment| fragment.baseline < bottom + first.size).collect();
    let wraps = [wraps_in(&beside), wraps_in(&new)];
    let one_is_long = wraps.iter().any(|count| *count >= FEWEST_WRAPS_OF_PROSE);
    let both_wrap = wraps.iter().all(|count| *count >= FEWEST_WRAPS_OF_PROSE / 2);
    (one_is_long || both_wrap) && !lies_in_a_ruled_table(first, marks)
}

/// A frame round a newspaper's columns has as many lines down as a table, but fewer across.
fn lies_in_a_ruled_table(fragment: &Fragment, marks: &Marks) -> bool {
    let passing =
        |rules: &[Rule], place: f64| rules.iter().filter(|rule| (rule.start..rule.end).contains(&place)).count();
    passing(&marks.rules_down, fragment.baseline) >= 3 && passing(&marks.rules_across, fragment.left) >= 4
}

/// How many lines are closely followed by one that is about as wide. It is 0 if they hold few of the letters.
fn wraps_in(fragments: &[&Fragment]) -> usize {
    let width = |fragment: &Fragment| fragment.right - fragment.left;
    let wraps = |pair: &&[&Fragment]| {
        let step = (pair[1].baseline - pair[0].baseline) / pair[0].size;
        let overlap = pair[0].right.min(pair[1].right) - pair[0].left.max(pair[1].left);
        let is_full =
            pair[0].letters() >= FEWEST_LETTERS_ON_A_FULL_LINE && overlap > 0.8 * width(pair[0]).max(width(pair[1]));
        (0.8..1.7).contains(&step) && is_full
    };
    let wrapped: Vec<usize> = fragments.windows(2).filter(wraps).map(|pair| pair[0].letters()).collect();
    let all_letters: usize = fragments.iter().map(|fragment| fragment.letters()).sum();
    if wrapped.iter().sum::<usize>() * 3 > all_letters { wrapped.len() } else { 0 }
}

fn lines(mut fragments: Vec<Fragment>, rules_down: &[Rule]) -> Vec<Line> {
    fragments.sort_by(|one, other| one.baseline.total_cmp(&other.baseline));
    let mut rows: Vec<Vec<Fragment>> = Vec::new();
    for fragment in fragments {
        let is_on = |row: &&mut Vec<Fragment>| {
            fragment.baseline - row[0].baseline < GREATEST_SHIFT * row[0].size.midpoint(fragment.size)
        };
        match rows.last_mut().filter(is_on) {
            Some(row) => row.push(fragment),
            None => rows.push(vec![fragment]),
        }
    }
    rows.into_iter().filter_map(|row| line(row, rules_down)).collect()
}

fn line(mut row: Vec<Fragment>, rules_down: &[Rule]) -> Option<Line> {
    let longest = row.iter().max_by_key(|fragment| fragment.letters())?;
    let baseline = longest.baseline;
    let size = longest.size;
    row.sort_by(|one, other| one.left.total_cmp(&other.left));
    let mut joined: Vec<Fragment> = Vec::new();
    for fragment in row {
        match joined.last_mut().filter(|last| !last.is_parted_from(fragment.left, fragment.size, rules_down)) {
            Some(last) => last.absorb(fragment),
            None => joined.push(fragment),
        }
    }
    let cells =
        joined.iter().map(|fragment| Cell { text: fragment.text(), left: fragment.left, right: fragment.right });
    let cells: Vec<Cell> = cells.filter(|cell| !cell.text.is_empty()).collect();
    (!cells.is_empty()).then_some(Line { cells, baseline, size })
}
