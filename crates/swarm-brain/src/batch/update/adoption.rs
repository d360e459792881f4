//! Takes over the finished lines of an output that the history knows nothing of.

use std::path::Path;

use super::rows::Rows;
use crate::output::{Candidate, LineId, Merge, OldLines, Previous};
use crate::table::{FileFacts, RowInput, Stamp, stamp_of};

/// A line with no id tells nothing of its file's content, so then the times of change decide.
fn is_unchanged(file: &FileFacts, previous: &Previous, line: usize) -> bool {
    let by_id = LineId::parse(previous.id_of(line)).and_then(|id| id.is_of_file(file.hash.as_ref()?));
    let changed = |stamp: Option<Stamp>| stamp.and_then(|(_, changed)| changed);
    by_id.unwrap_or_else(|| changed(stamp_of(Path::new(&file.place))) <= changed(previous.stamp))
}

/// `free` are the lines that belong to no row, and `present` the rows that the input has now. Gives the number of rows
/// that it has added.
pub(super) fn adopt(
    rows: &mut Rows,
    merge: &mut Merge<'_>,
    mut free: Vec<usize>,
    present: &[RowInput],
    is_folder: bool,
) -> usize {
    let previous = merge.previous;
    free.retain(|line| previous.is_done(*line));
    if free.is_empty() {
        return 0;
    }
    let keys = rows.keys();
    // The input's own cells are taken where they can be found, since a spreadsheet may have respelt those of a line.
    let candidates: Vec<_> = present.iter().map(|input| Candidate { cells: &input.cells, line_count: None }).collect();
    let matched = previous.match_by_cells(&mut free, &candidates, &keys, None);
    let mut found: Vec<(Vec<usize>, RowInput)> = Vec::new();
    for (lines, input) in matched.into_iter().zip(present).filter(|(lines, _)| !lines.is_empty()) {
        let is_the_same = input.file.as_ref().is_none_or(|file| is_unchanged(file, previous, lines[0]));
        found.push((lines, RowInput { work: if is_the_same { input.work } else { 0 }, ..input.clone() }));
    }

    let row_of = |line: usize| LineId::parse(previous.id_of(line)).map(|id| (id.run, id.row));
    let are_of_one_row = |one: &usize, other: &usize| {
        row_of(*one) == row_of(*other)
            && !previous.has_a_line_for_each_row()
            && previous.input_cells(*one, &keys) == previous.input_cells(*other, &keys)
    };
    for lines in free.chunk_by(are_of_one_row) {
        let cells = previous.input_cells(lines[0], &keys);
        let file = cells.first().filter(|_| is_folder).map(|path| FileFacts::of_unread(path.as_ref()));
        found.push((lines.into(), RowInput { cells, work: 0, file }));
    }

    found.sort_by_key(|(lines, _)| lines[0]);
    let count = found.len();
    for (lines, input) in found {
        let row = rows.add(input);
        row.finish_with(previous.record_of(&lines));
        merge.lines_by_row.insert(row.number, OldLines { lines, are_current: true });
    }
    count
}
