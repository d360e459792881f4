//! The text documents of LibreOffice.

use std::collections::HashMap;

use roxmltree::Node;

use crate::archive::{Archive, attribute, parse_xml};
use crate::error::Result;
use crate::markdown::{Cell, Markdown};
use crate::{Document, Place};

/// Comments, deleted text, and the patterns from which an index is made.
const NO_CONTENT: [&str; 6] =
    ["annotation", "tracked-changes", "table-of-content-source", "forms", "binary-data", "covered-table-cell"];
const MOST_REPEATS: usize = 1000;

pub(crate) fn read(bytes: &[u8]) -> Result<Document> {
    let mut archive = Archive::open(bytes)?;
    let content = archive.text("content.xml")?;
    let content = parse_xml(&content)?;
    let styles = archive.text("styles.xml").unwrap_or_else(|_| "<none/>".into());
    let styles = parse_xml(&styles)?;
    let all_nodes = || styles.descendants().chain(content.descendants());
    let by_name = |kind| {
        let styles = all_nodes().filter(|node| name(*node) == kind);
        styles.filter_map(|style| Some((attribute(style, "name")?, style))).collect()
    };
    let mut reader = Reader { styles: by_name("style"), list_styles: by_name("list-style"), ..Reader::default() };

    let mut markdown = Markdown::default();
    for part in ["header", "body", "footer"] {
        if let Some(part) = all_nodes().find(|node| name(*node) == part) {
            reader.write_blocks(part, &mut markdown);
        }
    }
    reader.notes.iter().for_each(|note| markdown.paragraph(note));
    let mut document = Document::default();
    document.add(Place::Whole, markdown.finish());
    Ok(document)
}

fn name<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

fn count(node: Node<'_, '_>, attribute_name: &str) -> Option<usize> {
    attribute(node, attribute_name)?.parse().ok()
}

fn children<'a, 'x>(node: Node<'a, 'x>) -> impl Iterator<Item = Node<'a, 'x>> {
    node.children().filter(|child| !NO_CONTENT.contains(&name(*child)))
}

#[derive(Default)]
struct Reader<'a> {
    styles: HashMap<&'a str, Node<'a, 'a>>,
    list_styles: HashMap<&'a str, Node<'a, 'a>>,
    /// The number that the next item would have in the latest list of each style and depth.
    next_numbers: HashMap<(&'a str, usize), usize>,
    notes: Vec<String>,
}

impl<'a> Reader<'a> {
    fn write_blocks(&mut self, parent: Node<'a, 'a>, markdown: &mut Markdown) {
        for node in children(parent) {
            self.write_block(node, markdown);
        }
    }

    fn write_block(&mut self, node: Node<'a, 'a>, markdown: &mut Markdown) {
        match name(node) {
            "h" => markdown.heading(count(node, "outline-level").unwrap_or(1), &self.text_of(node)),
            "p" => markdown.paragraph(&self.text_of(node)),
            "list" => self.write_list(node, "", 0, markdown),
            "table" => {
                let mut rows = Vec::new();
                self.collect_rows(node, &mut rows);
                markdown.table(rows);
            }
            _ => self.write_blocks(node, markdown),
        }
    }

    fn write_list(&mut self, list: Node<'a, 'a>, outer_style: &'a str, depth: usize, markdown: &mut Markdown) {
        let style = attribute(list, "style-name").unwrap_or(outer_style);
        let mut levels = self.list_styles.get(style).into_iter().flat_map(Node::children);
        let level = levels.find(|level| count(*level, "level") == Some(depth + 1));
        let numbering = level.filter(|level| attribute(*level, "num-format").is_some_and(|format| !format.is_empty()));
        let continues =
            attribute(list, "continue-numbering") == Some("true") || attribute(list, "continue-list").is_some();
        let earlier = self.next_numbers.get(&(style, depth)).copied().filter(|_| continues);
        let mut number = earlier.or_else(|| count(numbering?, "start-value")).unwrap_or(1);
        for item in list.children().filter(Node::is_element) {
            number = count(item, "start-value").unwrap_or(number);
            for (position, node) in children(item).filter(|node| matches!(name(*node), "p" | "h" | "list")).enumerate()
            {
                match name(node) {
                    "list" => self.write_list(node, style, depth + 1, markdown),
                    "h" => self.write_block(node, markdown),
                    _ if position > 0 => markdown.list_item(depth, " ", &self.text_of(node)),
                    _ => {
                        let marker = numbering.map_or("-".into(), |_| format!("{number}."));
                        markdown.list_item(depth, &marker, &self.text_of(node));
                        number = number.saturating_add(1);
                    }
                }
            }
        }
        self.next_numbers.insert((style, depth), number);
    }

    fn collect_rows(&mut self, parent: Node<'a, 'a>, rows: &mut Vec<Vec<Cell>>) {
        for node in parent.children() {
            if name(node) != "table-row" {
                self.collect_rows(node, rows);
                continue;
            }
            let mut row = Vec::new();
            for cell in node.children().filter(|cell| name(*cell) == "table-cell") {
                let span = |attribute| count(cell, attribute).unwrap_or(1).clamp(1, MOST_REPEATS);
                let columns = span("number-columns-spanned") * span("number-columns-repeated");
                row.push(Cell { text: self.blocks_of(cell), columns, rows: span("number-rows-spanned") });
            }
            rows.push(row);
        }
    }

    fn blocks_of(&mut self, parent: Node<'a, 'a>) -> String {
        let mut markdown = Markdown::default();
        self.write_blocks(parent, &mut markdown);
        markdown.finish()
    }

    fn text_of(&mut self, parent: Node<'a, 'a>) -> String {
        let mut text = String::new();
        for node in children(parent) {
            match name(node) {
                _ if node.is_text() => text += &node.text().unwrap_or_default().replace(['\n', '\t'], " "),
                "s" => text.push(' '),
                "tab" => text.push('\t'),
                "line-break" => text.push('\n'),
                "note" => text += &self.take_note(node),
                "text-box" => text += &format!("\n{}\n", self.blocks_of(node)),
                "p" | "title" | "desc" => text += &format!(" {} ", self.text_of(node)),
                _ => text += &self.marked_text_of(node),
            }
        }
        text
    }

    /// Without a mark, 10² would read as 102, and a struck price as a valid one.
    fn marked_text_of(&mut self, span: Node<'a, 'a>) -> String {
        let text = self.text_of(span);
        let style = attribute(span, "style-name").and_then(|name| self.styles.get(name));
        let property = |name| style?.children().find_map(|properties| attribute(properties, name));
        let is_raised =
            |position: &str| position.starts_with(|first| matches!(first, '1'..='9')) || position.starts_with("super");
        match text {
            _ if text.trim().is_empty() => text,
            _ if property("text-line-through-style").is_some_and(|line| line != "none") => format!("~~{text}~~"),
            _ if property("text-position").is_some_and(is_raised) => format!("^{text}"),
            _ => text,
        }
    }

    /// Keeps a footnote for the document's end, and gives the mark that refers to it.
    fn take_note(&mut self, note: Node<'a, 'a>) -> String {
        let text = self.blocks_of(note);
        let mark = format!("[^{}]", self.notes.len() + 1);
        self.notes.push(format!("{mark}: {text}"));
        mark
    }
}
