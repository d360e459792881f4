//! Finds lines whose cells stand under one another.

use super::grids::{grid_at, is_in_a_grid};
use super::marks::{Marks, Rule};
use super::reading_order::{Cell, Line};

/// In sizes of the font. Lines that are further apart belong to two tables.
const WIDEST_ROW_GAP: f64 = 4.0;
/// So many lines in a row may have one cell, as those of a cell that wraps do.
const MOST_LINES_OF_ONE_CELL: usize = 4;
const MOST_COLUMNS: usize = 100;

pub(super) struct Table {
    /// How many lines it was made of.
    pub lines: usize,
    pub rows: Vec<Vec<String>>,
    /// None where rules part the columns.
    columns: Option<Vec<Column>>,
}

impl Table {
    /// Goes on from the table at the foot of the page before, if it has no header of its own and fits under that one's.
    /// Otherwise a column that is empty on this page would vanish, and the later ones take its place.
    pub fn go_on_from(&mut self, before: &Self, lines: &[Line]) {
        let is_header = |row: &Vec<String>| !row.iter().any(|text| is_figure(text));
        let Some(header) =
            before.rows.first().filter(|row| is_header(row) && !self.rows.first().is_some_and(is_header))
        else {
            return;
        };
        if let (Some(columns), Some(own)) = (&before.columns, &self.columns) {
            let under = |own: &Column| {
                let mut touched =
                    (0..columns.len()).filter(|index| columns[*index].0 < own.1 && own.0 < columns[*index].1);
                touched.next().filter(|_| touched.next().is_none())
            };
            if !own
                .iter()
                .map(under)
                .collect::<Option<Vec<_>>>()
                .is_some_and(|places| places.is_sorted_by(|one, next| one < next))
            {
                return;
            }
            if own.len() < columns.len() {
                self.rows = lines[..self.lines].iter().map(|line| row_of(line, columns)).collect();
                self.columns = Some(columns.clone());
            }
        }
        if self.rows.first().is_some_and(|row| row.len() == header.len()) {
            self.rows.insert(0, header.clone());
        }
    }
}

/// From its left edge to its right one.
type Column = (f64, f64);

/// The table that starts with the first line, if one does.
pub(super) fn table_at(lines: &[Line], marks: &Marks) -> Option<Table> {
    let ruled = grid_at(lines, &marks.rules_down).map(|(rows, last_column)| (rows, last_column, None));
    let (rows, last_column, columns) = ruled.or_else(|| {
        let (rows, columns) = aligned_cells_at(lines, &marks.rules_down)?;
        Some((rows, columns.last().map(|column| column.0.midpoint(column.1))?, Some(columns)))
    })?;
    let lines = &lines[..rows.len()];
    Some(Table { lines: lines.len(), rows: join_wrapped_lines(rows, lines, last_column, &marks.rules_across), columns })
}

/// A row for each line, and the columns.
fn aligned_cells_at(lines: &[Line], rules_down: &[Rule]) -> Option<(Vec<Vec<String>>, Vec<Column>)> {
    let (count, mut columns) = extent(lines, rules_down)?;
    let mut rows: Vec<Vec<String>> = lines[..count].iter().map(|line| row_of(line, &columns)).collect();
    put_values_under_their_headings(&mut rows, &mut columns);
    Some((rows, columns))
}

fn extent(lines: &[Line], rules_down: &[Rule]) -> Option<(usize, Vec<Column>)> {
    let first = lines.first().filter(|first| (2..=MOST_COLUMNS).contains(&first.cells.len()))?;
    let mut columns: Vec<Column> = first.cells.iter().map(|cell| (cell.left, cell.right)).collect();
    let mut found = None;
    let mut last_full_line = 0;
    for (index, pair) in (1..).zip(lines.windows(2)) {
        let [above, line] = pair else { break };
        let step = (line.baseline - above.baseline) / line.size.min(above.size);
        let widened = widened(&columns, &line.cells).filter(|_| step < WIDEST_ROW_GAP);
        let Some(widened) = widened.filter(|_| index - last_full_line <= MOST_LINES_OF_ONE_CELL + 1) else { break };
        let is_like_the_row_above = (line.size - above.size).abs() < 0.1 * line.size && step < 2.2;
        let starts_a_grid = is_in_a_grid(line, rules_down) && !is_in_a_grid(above, rules_down);
        if starts_a_grid || line.cells.len() == 1 && !is_like_the_row_above {
            break;
        }
        columns = widened;
        // A line of one cell ends the table only if it plainly continues a cell, and is no text below the table.
        let continues_a_cell = found.is_some() && step < 1.35 && line.cells[0].left > columns[0].1;
        if line.cells.len() > 1 || continues_a_cell {
            found = Some((index + 1, columns.clone()));
            last_full_line = index;
        }
    }
    found
}

/// The columns with these cells in them. None if a cell would join two columns, or a column take two cells.
fn widened(columns: &[Column], cells: &[Cell]) -> Option<Vec<Column>> {
    let mut widened = columns.to_vec();
    let mut taken = None;
    for cell in cells {
        let first = columns.partition_point(|column| column.1 <= cell.left);
        match columns.partition_point(|column| column.0 < cell.right).saturating_sub(first) {
            0 => widened.push((cell.left, cell.right)),
            // A long heading or a wide space may leave two pieces in one column.
            1 if taken != Some(first) || cells.len() > 2 => {
                widened[first] = (widened[first].0.min(cell.left), widened[first].1.max(cell.right));
                taken = Some(first);
            }
            _ => return None,
        }
    }
    let new_columns = widened.len() - columns.len();
    let lines_up = new_columns < cells.len() || cells.len() == 1;
    widened.sort_by(|one, other| one.0.total_cmp(&other.0));
    (lines_up && widened.len() <= MOST_COLUMNS).then_some(widened)
}

fn row_of(line: &Line, columns: &[Column]) -> Vec<String> {
    let mut row = vec![String::new(); columns.len()];
    for cell in &line.cells {
        let index = columns.partition_point(|column| column.1 <= cell.left).min(columns.len() - 1);
        append(&mut row[index], &cell.text);
    }
    row
}

fn append(cell: &mut String, text: &str) {
    if !cell.is_empty() && !text.is_empty() {
        cell.push(' ');
    }
    *cell += text;
}

/// A heading that is centred or flush left may not overlap numbers that are flush right.
fn put_values_under_their_headings(rows: &mut [Vec<String>], columns: &mut Vec<Column>) {
    let mut index = 0;
    while index < columns.len() {
        let has_only_a_heading = |index: usize| rows[1..].iter().all(|row| row[index].is_empty());
        let neighbours = [index.checked_sub(1), Some(index + 1).filter(|next| *next < columns.len())];
        let distance = |other: &usize| (columns[*other].0 - columns[index].1).max(columns[index].0 - columns[*other].1);
        let without_heading = neighbours.into_iter().flatten().filter(|other| rows[0][*other].is_empty());
        let nearest = without_heading.min_by(|one, other| distance(one).total_cmp(&distance(other)));
        match nearest.filter(|_| has_only_a_heading(index)) {
            Some(values) => {
                rows[0].swap(index, values);
                rows.iter_mut().for_each(|row| drop(row.remove(index)));
                columns.remove(index);
            }
            None => index += 1,
        }
    }
}

/// Makes one row of the lines between two rules. Where rules do not part all rows, each line stays a row of its own,
/// since two rows that are joined would say something false.
fn join_wrapped_lines(rows: Vec<Vec<String>>, lines: &[Line], last_column: f64, rules: &[Rule]) -> Vec<Vec<String>> {
    let is_ruled_off = |pair: &[Line]| {
        let lies_between =
            |rule: &&Rule| (pair[0].baseline..pair[1].baseline - 0.5 * pair[1].size).contains(&rule.position);
        rules.iter().filter(lies_between).any(|rule| (rule.start..rule.end).contains(&last_column))
    };
    let starts_a_row: Vec<bool> = [true].into_iter().chain(lines.windows(2).map(is_ruled_off)).collect();
    let numbered: Vec<(bool, Vec<String>)> = starts_a_row.into_iter().zip(rows).collect();
    let bands: Vec<_> = numbered.chunk_by(|_, (starts_a_row, _)| !starts_a_row).collect();
    let mut joined = Vec::new();
    for band in &bands {
        let in_column =
            |column: usize| band.iter().map(move |(_, row)| row[column].as_str()).filter(|text| !text.is_empty());
        let columns = 0..band[0].1.len();
        let has_two_figures =
            columns.clone().any(|column| in_column(column).filter(|text| is_figure(text)).count() > 1);
        let has_a_single_line = columns.clone().any(|column| in_column(column).count() == 1);
        if bands.len() >= 3 && has_a_single_line && !has_two_figures {
            joined.push(columns.map(|column| in_column(column).collect::<Vec<_>>().join(" ")).collect());
        } else {
            joined.extend(band.iter().map(|(_, row)| row.clone()));
        }
    }
    joined
}

fn is_figure(text: &str) -> bool {
    text.chars().filter(char::is_ascii_digit).count() * 3 >= text.chars().count()
}
