//! Writes headings, paragraphs, lists and tables as Markdown, for all readers alike.
//!
//! Words are left as they are, with no emphasis and no escapes, so that a model can quote them and a search find them.

/// Spans could make a huge table of a tiny file, so a table is given no more empty or repeated cells than this.
const MOST_FILLED_CELLS: usize = 1 << 20;
/// A longer text in a cell that spans rows or columns is written once, and not in each of them.
const LONGEST_REPEATED_CELL: usize = 200;
const DEEPEST_INDENT: usize = 12;

#[derive(Default)]
pub(crate) struct Markdown {
    text: String,
    is_in_list: bool,
}

/// A cell as a document gives it. The places that it covers have no cell of their own.
pub(crate) struct Cell {
    pub text: String,
    pub columns: usize,
    pub rows: usize,
}

impl Cell {
    pub fn plain(text: String) -> Self {
        Self { text, columns: 1, rows: 1 }
    }
}

impl Markdown {
    pub fn heading(&mut self, level: usize, text: &str) {
        if !text.trim().is_empty() {
            self.block(&format!("{} {}", "#".repeat(level.clamp(1, 6)), on_one_line(text)));
        }
    }

    pub fn paragraph(&mut self, text: &str) {
        self.block(text.trim());
    }

    /// `depth` counts from 0, and `marker` is such as `-` or `3.`.
    pub fn list_item(&mut self, depth: usize, marker: &str, text: &str) {
        if text.trim().is_empty() {
            return;
        }
        let indent = "  ".repeat(depth.min(DEEPEST_INDENT));
        self.separate(if self.is_in_list { "\n" } else { "\n\n" });
        self.text += &format!("{indent}{marker} {}", text.trim().replace('\n', &format!("\n{indent}  ")));
        self.is_in_list = true;
    }

    pub fn code(&mut self, text: &str) {
        if !text.trim().is_empty() {
            let fence = if text.contains("```") { "~~~~" } else { "```" };
            self.block(&format!("{fence}\n{}\n{fence}", text.trim_matches('\n').trim_end()));
        }
    }

    /// The first row that is not empty is the header. A cell that spans rows or columns stands in each of them.
    pub fn table(&mut self, rows: Vec<Vec<Cell>>) {
        let mut room = MOST_FILLED_CELLS;
        let mut grid = place_cells(rows, &mut room);
        grid.retain(|row| row.iter().any(|cell| !cell.is_empty()));
        let width = grid.iter().map(Vec::len).max().unwrap_or(0);
        let mut lines = Vec::new();
        for mut row in grid {
            let missing = width - row.len();
            if let Some(left) = room.checked_sub(missing) {
                row.resize(width, String::new());
                room = left;
            }
            lines.push(format!("| {} |", row.join(" | ")));
            if lines.len() == 1 {
                lines.push(format!("|{}", " --- |".repeat(width)));
            }
        }
        self.block(&lines.join("\n"));
    }

    pub fn finish(self) -> String {
        self.text
    }

    fn block(&mut self, text: &str) {
        if !text.is_empty() {
            self.separate("\n\n");
            self.text += text;
            self.is_in_list = false;
        }
    }

    fn separate(&mut self, gap: &str) {
        if !self.text.is_empty() {
            self.text += gap;
        }
    }
}

/// Gives each row a text for each column, up to its last cell.
fn place_cells(rows: Vec<Vec<Cell>>, room: &mut usize) -> Vec<Vec<String>> {
    // For each column, the text that reaches into it from above, and for how many more rows.
    let mut from_above: Vec<(String, usize)> = Vec::new();
    let mut grid = Vec::new();
    for cells in rows {
        let mut row: Vec<String> = Vec::new();
        let is_a_title = cells.len() == 1;
        let mut cells = cells.into_iter().peekable();
        while cells.peek().is_some() || (row.len() < from_above.len() && *room > 0) {
            if let Some((text, rows_left @ 1..)) = from_above.get_mut(row.len()).filter(|_| *room > 0) {
                *rows_left -= 1;
                *room -= 1;
                row.push(text.clone());
                continue;
            }
            let cell = cells.next().unwrap_or_else(|| {
                *room -= 1;
                Cell::plain(String::new())
            });
            let covered = cell.columns.saturating_sub(1).min(*room);
            *room -= covered;
            let text = on_one_line(&without_inner_tables(&cell.text)).replace('|', "\\|");
            let beside = if is_a_title { String::new() } else { repeated(&text) };
            for text in std::iter::once(text).chain(std::iter::repeat_n(beside, covered)) {
                if cell.rows > 1 {
                    from_above.resize(from_above.len().max(row.len() + 1), Default::default());
                    from_above[row.len()] = (repeated(&text), cell.rows - 1);
                }
                row.push(text);
            }
        }
        grid.push(row);
    }
    grid
}

/// Markdown has no table within a cell, so each of its rows becomes a list in brackets.
fn without_inner_tables(text: &str) -> String {
    let as_list = |line: &str| match line.strip_prefix("| ").and_then(|row| row.strip_suffix(" |")) {
        Some(row) => format!("[{}]", row.replace(" | ", "; ")),
        None => line.into(),
    };
    text.lines().filter(|line| !line.starts_with("| --- |")).map(as_list).collect::<Vec<_>>().join("\n")
}

fn repeated(text: &str) -> String {
    if text.len() <= LONGEST_REPEATED_CELL { text.into() } else { String::new() }
}

/// Spaces that do not break, as in `1 250`, are kept.
pub(crate) fn on_one_line(text: &str) -> String {
    text.trim().split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}
