//! Puts the paragraphs and the cells of an RTF file together.

use crate::markdown::{Cell, Markdown};

/// In twentieths of a point. The edges of one column differ a little from row to row.
const NARROWEST_COLUMN: i32 = 100;

/// What the control words have said of a paragraph.
#[derive(Clone, Copy, Default)]
pub(super) struct ParagraphStyle {
    pub heading: Option<usize>,
    pub list_depth: usize,
    pub is_in_table: bool,
}

#[derive(Default)]
pub(super) struct Body {
    markdown: Markdown,
    /// The paragraph or the cell so far.
    pub text: String,
    /// Its bullet or number, if it is a list's item.
    pub marker: String,
    /// Where each cell of the current row ends, as a distance from the margin.
    pub cell_edges: Vec<i32>,
    row: Vec<String>,
    /// The table so far, with each cell's edge.
    rows: Vec<Vec<(String, i32)>>,
}

impl Body {
    pub fn end_paragraph(&mut self, style: ParagraphStyle) {
        let marker = std::mem::take(&mut self.marker);
        if style.is_in_table {
            return self.text.push('\n');
        }
        self.end_table();
        let text = std::mem::take(&mut self.text);
        let number = Some(marker.trim()).filter(|marker| marker.chars().count() > 1 || marker.parse::<u32>().is_ok());
        match style.heading {
            Some(level) => self.markdown.heading(level, &format!("{} {text}", number.unwrap_or_default())),
            None if marker.is_empty() => self.markdown.paragraph(&text),
            None => self.markdown.list_item(style.list_depth, number.unwrap_or("-"), &text),
        }
    }

    pub fn end_cell(&mut self) {
        self.marker.clear();
        self.row.push(std::mem::take(&mut self.text));
    }

    pub fn end_row(&mut self) {
        let edges = self.cell_edges.iter().copied().chain(std::iter::repeat(i32::MAX));
        self.rows.push(self.row.drain(..).zip(edges).collect());
    }

    /// A cell spans as many columns as it has edges of other rows' cells within it.
    fn end_table(&mut self) {
        let mut all_edges: Vec<i32> = self.rows.iter().flatten().map(|(_, edge)| *edge).collect();
        all_edges.sort_unstable();
        all_edges.dedup_by(|next, edge| next.saturating_sub(*edge) < NARROWEST_COLUMN);
        let with_spans = |row: Vec<(String, i32)>| {
            let mut columns_so_far = 0;
            let cell = |(text, edge)| {
                let columns = all_edges.partition_point(|other| *other <= edge).saturating_sub(columns_so_far).max(1);
                columns_so_far += columns;
                Cell { text, columns, rows: 1 }
            };
            row.into_iter().map(cell).collect()
        };
        self.markdown.table(self.rows.drain(..).map(with_spans).collect());
    }

    pub fn finish(mut self) -> String {
        self.end_row();
        self.end_paragraph(ParagraphStyle::default());
        self.markdown.finish()
    }
}
