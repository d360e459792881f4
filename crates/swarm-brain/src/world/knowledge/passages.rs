//! Cuts documents and tables into passages.

use std::ops::Range;

use swarm_documents::{Document, Place};

use super::index::Passage;
use crate::table::Grid;
use crate::text::pieces;
use crate::world::Piece;

/// In characters. It fits the window of the small embedding models, and four of them a small model's prompt.
pub(super) const DEFAULT_SIZE: usize = 1000;
const OVERLAP_PERCENT: usize = 15;

/// No passage reaches over a page's end, so each has one page.
pub(super) fn of_document(document: &Document, size: usize) -> Vec<Passage> {
    document.parts.iter().flat_map(|part| of_text(&part.text, &part.place, size)).collect()
}

/// A passage for each row, in which each cell follows the name of its column, and one for what stands above them.
pub(super) fn of_grid(grid: &Grid, size: usize) -> Vec<Passage> {
    let place = grid.sheet.clone().map(Place::Sheet).unwrap_or_default();
    let line = |(name, cell): (&String, &String)| match (name.trim(), cell.trim()) {
        (_, "") => None,
        ("", cell) => Some(cell.to_owned()),
        (name, cell) => Some(format!("{name}: {cell}")),
    };
    let rows =
        grid.rows.iter().map(|cells| grid.columns.iter().zip(cells).filter_map(line).collect::<Vec<_>>().join("\n"));
    let lone_header = grid.rows.is_empty().then(|| grid.columns.join(", "));
    let texts = [grid.titles.join("\n")].into_iter().chain(lone_header).chain(rows);
    texts.flat_map(|text| of_text(&text, &place, size)).collect()
}

/// A passage that starts in the middle of a Markdown table gets that table's headings, unless they would crowd it.
fn of_text(text: &str, place: &Place, size: usize) -> Vec<Passage> {
    let tables = tables_in(text);
    let passage = |piece: &str| {
        let start = piece.as_ptr().addr() - text.as_ptr().addr();
        let table = tables.get(tables.partition_point(|table| table.rows.end <= start));
        let table = table.filter(|table| table.rows.contains(&start) && table.headings.len() <= size / 2);
        let headings = table.map_or("", |table| &text[table.headings.clone()]);
        Passage::from(Piece::new("", format!("{headings}{piece}")).at(place.clone()))
    };
    pieces(text, size, size * OVERLAP_PERCENT / 100).into_iter().map(passage).collect()
}

/// Where the parts of a Markdown table stand in a text.
struct TableSpan {
    headings: Range<usize>,
    rows: Range<usize>,
}

fn tables_in(text: &str) -> Vec<TableSpan> {
    let mut tables = Vec::<TableSpan>::new();
    let mut previous_start = 0;
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let end = start + line.len();
        let is_rule = || line.contains('-') && line.chars().all(|letter| "|-: \n".contains(letter));
        match tables.last_mut().filter(|table| table.rows.end == start) {
            _ if !line.starts_with('|') => {}
            Some(table) => table.rows.end = end,
            None if is_rule() => tables.push(TableSpan { headings: previous_start..end, rows: end..end }),
            None => {}
        }
        previous_start = start;
        start = end;
    }
    tables
}
