//! Says which row each line of the output belongs to.

use std::collections::HashSet;

use super::rows::Rows;
use crate::Status;
use crate::output::{Candidate, Merge, OldLines};

/// Gives the lines that have no row yet to the rows that have no lines, where their cells agree. `key` is the column
/// of the rows' ids. Gives the lines that are left.
pub(super) fn match_the_rest(merge: &mut Merge<'_>, rows: &Rows, key: Option<usize>) -> Vec<usize> {
    let numbers: HashSet<u32> = rows.all.iter().map(|row| row.number).collect();
    merge.lines_by_row.retain(|number, _| numbers.contains(number));
    let mut free = merge.strays();
    if free.is_empty() {
        return free;
    }
    let unmatched: Vec<_> = rows.all.iter().filter(|row| !merge.lines_by_row.contains_key(&row.number)).collect();
    let candidates: Vec<_> = unmatched
        .iter()
        .map(|row| Candidate {
            cells: &row.shown_input().cells,
            line_count: Some(if merge.previous.has_a_line_for_each_row() { 1 } else { row.line_count() }),
        })
        .collect();
    let matched = merge.previous.match_by_cells(&mut free, &candidates, &rows.keys(), key);
    for (row, lines) in unmatched.into_iter().zip(matched).filter(|(_, lines)| !lines.is_empty()) {
        let has_had_one_result = row.earlier.is_none() && row.status() == Some(Status::Done);
        let are_current = has_had_one_result
            && lines.len() == row.line_count()
            && lines.iter().all(|line| merge.previous.is_done(*line));
        merge.lines_by_row.insert(row.number, OldLines { lines, are_current });
    }
    free
}
