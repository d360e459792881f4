//! The text documents of LibreOffice.

use std::collections::HashMap;

use roxmltree::Node;

use super::html;
use super::numerals::{Counters, numeral};
use super::symbol_fonts::as_shown;
use crate::archive::{Archive, attribute, parse_xml};
use crate::error::Result;
use crate::markdown::{Cell, Markdown};
use crate::{Document, Place};

/// Comments, deleted text, and the patterns from which an index is made.
const NO_CONTENT: [&str; 6] =
    ["annotation", "tracked-changes", "table-of-content-source", "forms", "binary-data", "covered-table-cell"];
const MOST_REPEATS: usize = 1000;
const DEEPEST_LEVEL: usize = 10;
/// Stands among the names of list styles for the numbering of headings.
const OUTLINE: &str = "<outline>";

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

    let objects =
        content.descendants().filter(|node| name(*node) == "object").filter_map(|node| attribute(node, "href"));
    reader.equations = objects.filter_map(|folder| Some((folder, equation_in(&mut archive, folder)?))).collect();
    reader.list_styles.extend(all_nodes().find(|node| name(*node) == "outline-style").map(|style| (OUTLINE, style)));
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

/// An equation is a file of MathML, which is a part of HTML too. None for any other object, such as a chart.
fn equation_in(archive: &mut Archive<'_>, folder: &str) -> Option<String> {
    let source = archive.text(&format!("{}/content.xml", folder.trim_start_matches("./"))).ok()?;
    source.contains("<math ").then(|| html::to_markdown(&source, html::Title::LeftOut))
}

/// That of a form's tick box or list.
fn answer_in<'a>(field: Node<'a, '_>) -> &'a str {
    let values = |name| {
        let named = field.children().filter(move |parameter| attribute(*parameter, "name") == Some(name));
        named.filter_map(|parameter| attribute(parameter, "value"))
    };
    if attribute(field, "type").is_some_and(|kind| kind.ends_with("FORMCHECKBOX")) {
        return if values("Checkbox_Checked").any(|value| value == "true") { "☒" } else { "☐" };
    }
    let selected = values("Dropdown_Selected").next().and_then(|position| position.parse().ok());
    selected.and_then(|position| values("Dropdown_ListEntry").nth(position)).unwrap_or_default()
}

#[derive(Default)]
struct Reader<'a> {
    styles: HashMap<&'a str, Node<'a, 'a>>,
    list_styles: HashMap<&'a str, Node<'a, 'a>>,
    /// Of the latest list of each style.
    counters: HashMap<&'a str, Counters>,
    /// By the folder that holds each.
    equations: HashMap<&'a str, String>,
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
            "h" if attribute(node, "is-list-header") == Some("true") => self.write_heading(node, None, markdown),
            "h" => {
                let label = self.next_label(OUTLINE, count(node, "outline-level").unwrap_or(1).saturating_sub(1), None);
                self.write_heading(node, label, markdown);
            }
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
        let continues =
            attribute(list, "continue-numbering") == Some("true") || attribute(list, "continue-list").is_some();
        if depth == 0 && !continues {
            self.counters.remove(style);
        }
        for item in list.children().filter(Node::is_element) {
            for (position, node) in children(item).filter(|node| matches!(name(*node), "p" | "h" | "list")).enumerate()
            {
                if name(node) == "list" {
                    self.write_list(node, style, depth + 1, markdown);
                    continue;
                }
                let is_counted = position == 0 && name(item) != "list-header";
                let label = is_counted.then(|| self.next_label(style, depth, count(item, "start-value"))).flatten();
                match name(node) {
                    "h" => self.write_heading(node, label, markdown),
                    _ if !is_counted => markdown.list_item(depth, " ", &self.text_of(node)),
                    _ => markdown.list_item(depth, label.as_deref().unwrap_or("-"), &self.text_of(node)),
                }
            }
        }
    }

    fn write_heading(&mut self, heading: Node<'a, 'a>, label: Option<String>, markdown: &mut Markdown) {
        let text = format!("{} {}", label.unwrap_or_default(), self.text_of(heading));
        markdown.heading(count(heading, "outline-level").unwrap_or(1), &text);
    }

    /// Counts an item, and gives its label, such as `1.2` or `(b)`. None if it has no number.
    fn next_label(&mut self, style: &'a str, depth: usize, restart: Option<usize>) -> Option<String> {
        let levels = *self.list_styles.get(style)?;
        let level = |depth: usize| levels.children().find(|level| count(*level, "level") == Some(depth + 1));
        let own = level(depth).filter(|_| depth < DEEPEST_LEVEL)?;
        let counters = self.counters.entry(style).or_default();
        match restart {
            Some(number) => counters.set(depth, number),
            None => counters.advance(depth, count(own, "start-value").unwrap_or(1)),
        }
        attribute(own, "num-format").filter(|format| !format.is_empty())?;
        let written = |depth| {
            let format = level(depth).and_then(|level| attribute(level, "num-format"));
            numeral(counters.at(depth).unwrap_or(1), format.unwrap_or_default())
        };
        let shown = (depth + 1).saturating_sub(count(own, "display-levels").unwrap_or(1))..=depth;
        let [before, after] = ["num-prefix", "num-suffix"].map(|name| attribute(own, name).unwrap_or_default());
        Some(format!("{before}{}{after}", shown.map(written).collect::<Vec<_>>().join(".")))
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
                "object" => text.extend(attribute(node, "href").and_then(|folder| self.equations.remove(folder))),
                "fieldmark" => text += answer_in(node),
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
        let text = as_shown(&text, property("font-name").unwrap_or_default());
        match text {
            _ if property("display") == Some("none") => String::new(),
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
