//! Finds tables whose columns are parted by lines. Those tell where a cell ends, also if it spans several columns.

use super::marks::Rule;
use super::reading_order::Line;

/// In points. Lines that are nearer to each other are one border.
const BORDER_WIDTH: f64 = 3.0;
const MOST_BORDERS: usize = 100;

/// The rows of the grid that starts with the first line, one for each line, and the middle of its last column.
pub(super) fn grid_at(lines: &[Line], rules_down: &[Rule]) -> Option<(Vec<Vec<String>>, f64)> {
    let first = borders_of(lines.first()?, rules_down).filter(|borders| borders.len() > 2)?;
    let (&left, &right) = first.first().zip(first.last())?;
    let has_the_same_frame = |borders: &Vec<f64>| {
        (borders[0] - left).abs() < BORDER_WIDTH && (borders[borders.len() - 1] - right).abs() < BORDER_WIDTH
    };
    let ruled: Vec<Vec<f64>> =
        lines.iter().map_while(|line| borders_of(line, rules_down).filter(has_the_same_frame)).collect();
    let mut all_borders = ruled.concat();
    all_borders.sort_by(f64::total_cmp);
    all_borders.dedup_by(|next, border| *next - *border < BORDER_WIDTH);
    let [.., last_but_one, last] = all_borders[..] else { return None };
    if ruled.len() < 2 || all_borders.len() > MOST_BORDERS {
        return None;
    }
    let row = |(line, borders): (&Line, &Vec<f64>)| {
        let text_between = |column: &[f64]| {
            let place = place_among(borders, column[0].midpoint(column[1]));
            let cell = line.cells.iter().find(|cell| place_among(borders, cell.left.midpoint(cell.right)) == place);
            // A title across the whole table is written once.
            let is_repeated_title = borders.len() == 2 && column[0] != all_borders[0];
            cell.filter(|_| !is_repeated_title).map(|cell| cell.text.clone()).unwrap_or_default()
        };
        all_borders.windows(2).map(text_between).collect()
    };
    Some((lines.iter().zip(&ruled).map(row).collect(), last_but_one.midpoint(last)))
}

pub(super) fn is_in_a_grid(line: &Line, rules_down: &[Rule]) -> bool {
    borders_of(line, rules_down).is_some_and(|borders| borders.len() > 2)
}

fn place_among(borders: &[f64], position: f64) -> usize {
    borders.partition_point(|border| *border < position)
}

/// The rules that cross a line, if each of its cells lies alone between two of them. `rules_down` are sorted.
fn borders_of(line: &Line, rules_down: &[Rule]) -> Option<Vec<f64>> {
    let middle = line.baseline - 0.3 * line.size;
    let crossing = rules_down.iter().filter(|rule| (rule.start..rule.end).contains(&middle));
    let mut borders: Vec<f64> = crossing.map(|rule| rule.position).collect();
    borders.dedup_by(|next, border| *next - *border < BORDER_WIDTH);
    let mut last_place = 0;
    for cell in &line.cells {
        let place = place_among(&borders, cell.left + 1.0);
        if place <= last_place || place == borders.len() || place != place_among(&borders, cell.right - 1.0) {
            return None;
        }
        last_place = place;
    }
    Some(borders)
}
