//! Carries over what a person has done to an output, when it is written again.

use std::collections::{HashMap, HashSet};

use super::cell::Cell;
use super::delimited::without_apostrophe;
use super::heading::{Heading, ID, Names, PROPOSED, RULING, Role};
use super::line_id::LineId;
use super::matching::Candidate;
use super::previous::Previous;
use super::respelling::{edited_text, is_the_same_figure};
use super::sheet::Line;
use crate::Table;
use crate::table::ColumnKey;

/// An output, and the rows that its lines belong to.
pub(crate) struct Merge<'a> {
    pub previous: &'a Previous,
    pub lines_by_row: HashMap<u32, OldLines>,
}

/// The lines that one row had.
#[derive(Clone, Default)]
pub(crate) struct OldLines {
    pub lines: Vec<usize>,
    /// Whether they are known to show the row's present results, though they lack its ids.
    pub are_current: bool,
}

/// The columns of the output that is being written: the old ones in their order, and then any new ones.
pub(super) struct Layout {
    columns: Vec<MergedColumn>,
}

struct MergedColumn {
    name: String,
    /// Its index among our own headings, and its role. None if a person has added it.
    ours: Option<(usize, Role)>,
    /// Its index in the old lines.
    old: Option<usize>,
}

/// How a new line and an old one of the same row belong together.
#[derive(Clone, Copy, PartialEq)]
enum Kinship {
    Same,
    /// Both wait. The old one has a ruling, which with its `proposed` says what a person wants, whatever is asked now.
    RuledInALostRun,
    SameResult,
}

impl Kinship {
    fn holds(self, id: &str, previous: &Previous, line: usize) -> bool {
        let Some((new, old)) = LineId::parse(id).zip(LineId::parse(previous.id_of(line))) else { return false };
        match self {
            Self::Same => new.tag == old.tag,
            Self::RuledInALostRun => {
                let has_a_ruling = !previous.own_cell(line, RULING).trim().is_empty();
                new.run != old.run && new.question().and(old.question()).is_some() && has_a_ruling
            }
            Self::SameResult => new.result().is_some() && new.result() == old.result(),
        }
    }
}

impl Layout {
    pub fn new(headings: &[Heading], previous: &Previous) -> Self {
        let index_of: HashMap<&Role, usize> = headings.iter().map(|heading| &heading.role).zip(0..).collect();
        let mut columns = Vec::new();
        for (old, column) in previous.columns.iter().enumerate() {
            let ours = column.role.as_ref().and_then(|role| Some((*index_of.get(role)?, role.clone())));
            if ours.is_some() || column.role.is_none() {
                columns.push(MergedColumn { name: column.name.clone(), ours, old: Some(old) });
            }
        }
        let mut names = Names::beside(previous.columns.iter().map(|column| &column.name));
        let mut layout = Self { columns };
        for (index, heading) in headings.iter().enumerate() {
            if previous.place_of(&heading.role).is_none() {
                // These two come and go with the waiting rows, and must return to the same place.
                let is_of_a_review = [PROPOSED, RULING].map(Role::own).contains(&heading.role);
                let place = layout.place_of(&Role::own(ID)).filter(|_| is_of_a_review).unwrap_or(layout.columns.len());
                let ours = Some((index, heading.role.clone()));
                layout.columns.insert(place, MergedColumn { name: names.free(&heading.name), ours, old: None });
            }
        }
        layout
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    /// Without the columns that a person has added.
    pub fn headings(&self) -> Vec<Heading> {
        let heading = |column: &MergedColumn| Some(Heading { name: column.name.clone(), role: column.ours.clone()?.1 });
        self.columns.iter().filter_map(heading).collect()
    }

    pub fn place_of(&self, role: &Role) -> Option<usize> {
        self.columns.iter().position(|column| column.ours.as_ref().is_some_and(|(_, own)| own == role))
    }
}

impl<'a> Merge<'a> {
    pub fn by_ids(previous: &'a Previous, run: &str) -> Self {
        let lines = previous.lines_by_id(run).into_iter();
        Self {
            previous,
            lines_by_row: lines.map(|(row, lines)| (row, OldLines { lines, are_current: false })).collect(),
        }
    }

    /// For a batch that is resumed. None unless a person may have worked in the file since this run wrote it.
    pub(super) fn of_resumed(previous: &'a Previous, run: &str, table: &Table) -> Option<Self> {
        let mut merge = Self::by_ids(previous, run);
        if merge.lines_by_row.is_empty() && previous.has_added_columns() {
            let mut rows = Vec::new();
            let keep = |row| {
                rows.push(row);
                true
            };
            table.read(keep).ok()?;
            let candidates: Vec<_> = rows.iter().map(|row| Candidate { cells: &row.cells, line_count: None }).collect();
            let columns = ColumnKey::of_all(table.columns());
            let matched = previous.match_by_cells(&mut merge.strays(), &candidates, &columns, None);
            let old = |lines| OldLines { lines, are_current: false };
            merge.lines_by_row = rows.iter().map(|row| row.number).zip(matched.into_iter().map(old)).collect();
            merge.lines_by_row.retain(|_, old| !old.lines.is_empty());
            // Other rows show that another batch has written it since.
            if merge.strays().into_iter().any(|line| previous.is_a_row(line)) {
                return None;
            }
        }
        Some(merge).filter(|merge| !merge.lines_by_row.is_empty())
    }

    /// The old lines whose added cells go to each of a row's new lines, and whether the first of them shows the same
    /// result. No old line is left out.
    pub(super) fn forerunners(&self, row: u32, ids: &[&str]) -> Vec<(Vec<usize>, bool)> {
        let OldLines { mut lines, are_current } = self.lines_by_row.get(&row).cloned().unwrap_or_default();
        let mut forerunners = vec![(Vec::new(), false); ids.len()];
        for kinship in [Kinship::Same, Kinship::RuledInALostRun, Kinship::SameResult] {
            for (id, forerunner) in ids.iter().zip(&mut forerunners).filter(|(_, (own, _))| own.is_empty()) {
                if let Some(at) = lines.iter().position(|line| kinship.holds(id, self.previous, *line)) {
                    *forerunner = (vec![lines.remove(at)], kinship != Kinship::SameResult);
                }
            }
        }
        let mut others = lines.into_iter();
        for (own, is_current) in forerunners.iter_mut().filter(|(own, _)| own.is_empty()) {
            own.extend(others.next());
            *is_current = are_current && !own.is_empty();
        }
        forerunners.last_mut().into_iter().for_each(|(own, _)| own.extend(others.by_ref()));
        forerunners
    }

    /// Puts the lines of one row into the layout.
    pub(super) fn row(&self, layout: &Layout, lines: Vec<Line>) -> Vec<Line> {
        let Some(row) = lines.first().map(|line| line.row) else { return lines };
        let forerunners = self.forerunners(row, &lines.iter().map(|line| line.id.as_str()).collect::<Vec<_>>());
        let merge = |(mut line, (old, is_current)): (Line, (Vec<usize>, bool))| {
            let mut cells = std::mem::take(&mut line.cells);
            let old_cells = |column: &MergedColumn| {
                let cells = column.old.into_iter().flat_map(|at| old.iter().map(move |line| (*line, at)));
                cells.map(|(line, at)| self.previous.lines[line][at].as_str()).collect::<Vec<_>>()
            };
            let cell = |column: &MergedColumn| {
                let Some((index, role)) = &column.ours else { return joined(old_cells(column)) };
                let ours = std::mem::replace(&mut cells[*index], Cell::EMPTY);
                match is_current && role.takes_edits() {
                    true => old_cells(column).first().and_then(|theirs| edit_of(&ours, theirs, role)).unwrap_or(ours),
                    false => ours,
                }
            };
            Line { cells: layout.columns.iter().map(cell).collect(), ..line }
        };
        lines.into_iter().zip(forerunners).map(merge).collect()
    }

    /// The old lines that belong to no row, such as one with a person's totals.
    pub fn strays(&self) -> Vec<usize> {
        let owned: HashSet<usize> = self.lines_by_row.values().flat_map(|old| &old.lines).copied().collect();
        (0..self.previous.lines.len()).filter(|line| !owned.contains(line)).collect()
    }

    /// A stray line stays as it is, but nothing waits in it.
    pub(super) fn stray_line(&self, layout: &Layout, line: usize) -> Line {
        let of_a_review = [PROPOSED, RULING, ID].map(Role::own);
        let cell = |column: &MergedColumn| match (&column.ours, column.old) {
            (Some((_, role)), _) if of_a_review.contains(role) => Cell::EMPTY,
            (_, Some(at)) => Cell::typed(without_apostrophe(&self.previous.lines[line][at])),
            (_, None) => Cell::EMPTY,
        };
        Line { cells: layout.columns.iter().map(cell).collect(), ..Line::default() }
    }
}

/// The different texts, a line each.
fn joined(mut texts: Vec<&str>) -> Cell {
    texts.retain(|text| !text.is_empty());
    texts.dedup();
    Cell::typed(&texts.into_iter().map(without_apostrophe).collect::<Vec<_>>().join("\n"))
}

fn edit_of(ours: &Cell, theirs: &str, role: &Role) -> Option<Cell> {
    let text = edited_text(ours.text(), theirs)?;
    // Which number was meant under `proposed` is asked when the rulings are read.
    if is_the_same_figure(ours.text(), &text) && *role != Role::own(PROPOSED) {
        return None;
    }
    Some(if matches!(ours, Cell::Figure { .. }) { Cell::typed(&text) } else { Cell::Text(text) })
}
