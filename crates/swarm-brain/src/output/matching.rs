//! Finds the rows to which an output's lines belong, where those have no id.

use std::collections::{HashMap, VecDeque};

use super::heading::Role;
use super::previous::Previous;
use super::respelling::{may_be_respelt, number_in, plain};
use crate::table::ColumnKey;

/// A workbook cuts a long cell, so only its start is compared.
const COMPARED_BYTES: usize = 8000;

/// A row that may have lines in the output.
pub(crate) struct Candidate<'a> {
    pub cells: &'a [String],
    /// How many it was written with, if that is known.
    pub line_count: Option<usize>,
}

/// How alike a line and a row must be. Each is tried on what the ones before have left.
#[derive(Clone, Copy)]
enum Likeness {
    Cells,
    CellsAsNumbers,
    CellsButForDates,
    Key(usize),
}

impl Likeness {
    /// `cells` come after the indices of their columns.
    fn mark<'a>(self, cells: impl Iterator<Item = (usize, &'a String)>) -> Vec<String> {
        let mark = |(column, cell): (usize, &String)| {
            let cell = plain(&cell[..cell.floor_char_boundary(COMPARED_BYTES)]);
            match (self, number_in(&cell)) {
                (Self::Key(key), _) => (column == key).then_some(cell),
                (Self::Cells, _) => Some(cell),
                (_, Some(number)) => Some(number.to_string()),
                (Self::CellsButForDates, None) if may_be_respelt(&cell) => Some("#".into()),
                _ => Some(cell.to_lowercase()),
            }
        };
        cells.filter_map(mark).collect()
    }
}

impl Previous {
    /// Gives each candidate its lines, and takes those out of `free`. The cells of the candidates are in the order of
    /// `columns`, and `key` is the one that holds their ids.
    pub fn match_by_cells(
        &self,
        free: &mut Vec<usize>,
        candidates: &[Candidate<'_>],
        columns: &[ColumnKey],
        key: Option<usize>,
    ) -> Vec<Vec<usize>> {
        let place = |(index, key): (usize, &ColumnKey)| Some((index, self.place_of(&Role::Input(key.clone()))?));
        let shared: Vec<(usize, usize)> = columns.iter().enumerate().filter_map(place).collect();
        let mut matched = vec![Vec::new(); candidates.len()];
        let by_cells = [Likeness::Cells, Likeness::CellsAsNumbers, Likeness::CellsButForDates];
        for likeness in by_cells.into_iter().chain(key.map(Likeness::Key)) {
            if free.is_empty() {
                break;
            }
            let mut groups = HashMap::<Vec<String>, (VecDeque<usize>, Vec<usize>)>::new();
            for &line in &*free {
                let mark = likeness.mark(shared.iter().map(|(index, place)| (*index, &self.lines[line][*place])));
                groups.entry(mark).or_default().0.push_back(line);
            }
            for (at, candidate) in candidates.iter().enumerate().filter(|(at, _)| matched[*at].is_empty()) {
                let mark = likeness.mark(shared.iter().map(|(index, _)| (*index, &candidate.cells[*index])));
                groups.get_mut(&mark).filter(|_| !mark.is_empty()).into_iter().for_each(|(_, rows)| rows.push(at));
            }
            free.clear();
            for (mut lines, rows) in groups.into_values() {
                let is_one_row = || {
                    let cells = |line: &usize| self.input_cells(*line, columns);
                    rows.len() == 1 && lines.iter().all(|line| cells(line) == cells(&lines[0]))
                };
                if matches!(likeness, Likeness::Cells) || is_one_row() {
                    for (served, &at) in rows.iter().enumerate() {
                        let share = lines.len().div_ceil(rows.len() - served);
                        let count = candidates[at].line_count.unwrap_or(share).min(lines.len());
                        matched[at].extend(lines.drain(..count));
                    }
                }
                free.extend(lines);
            }
            free.sort_unstable();
        }
        matched
    }
}
