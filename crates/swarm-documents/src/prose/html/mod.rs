//! HTML, with all of its content. What a reader must click to see is content too.

mod charset;

use dom_query::{Document, NodeRef};

pub(crate) use self::charset::{charset_in, declared_encoding, decode};
use super::equations;
use super::numerals::numeral;
use crate::markdown::{Cell, Markdown, on_one_line};

/// What is surely no content. Ids and classes say nothing for sure, so they are not looked at.
const FURNITURE: [&str; 10] =
    ["head", "script", "style", "template", "nav", "svg", "iframe", "datalist", "rp", "annotation"];
const FURNITURE_ROLES: [&str; 2] = ["navigation", "menubar"];

const BLOCKS: [&str; 29] = [
    "address",
    "article",
    "aside",
    "blockquote",
    "body",
    "caption",
    "center",
    "dd",
    "details",
    "dialog",
    "div",
    "dl",
    "dt",
    "fieldset",
    "figcaption",
    "figure",
    "footer",
    "form",
    "header",
    "hr",
    "legend",
    "main",
    "p",
    "section",
    "summary",
    "table",
    "td",
    "th",
    "tr",
];
/// These stand apart on the screen even where no space is written between them.
const CONTROLS: [&str; 4] = ["button", "label", "select", "textarea"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Title {
    Kept,
    /// A book repeats its title in each chapter's file.
    LeftOut,
}

pub(crate) fn to_markdown(source: &str, title: Title) -> String {
    let page = Document::from(source);
    let mut writer = Writer::default();
    writer.write_children(page.root());
    let text = writer.finish();
    let title =
        if title == Title::Kept { on_one_line(&page.select_single("head title").text()) } else { String::new() };
    if text.is_empty() || text.trim_start_matches(['#', ' ']).starts_with(&title) {
        return text;
    }
    format!("{title}\n\n{text}")
}

struct Numbers {
    next: i64,
    step: i64,
    /// How 1 is written.
    style: String,
}

#[derive(Default)]
struct Writer {
    markdown: Markdown,
    /// The text since the last block began or ended.
    line: String,
    /// For each open list, its numbers if it has any.
    lists: Vec<Option<Numbers>>,
    /// That of a list's item whose first text is still to come.
    marker: Option<String>,
}

impl Writer {
    fn finish(mut self) -> String {
        self.end_block();
        self.markdown.finish()
    }

    fn write_children(&mut self, node: NodeRef<'_>) {
        for child in node.children_it(false) {
            if child.is_text() {
                self.write_text(&child.text());
            } else if let Some(name) = child.node_name().filter(|name| !is_furniture(child, name)) {
                // A style sheet may set neighbours apart, and their figures must not become one.
                let follows_a_figure = self.line.ends_with(|letter: char| letter.is_ascii_digit())
                    && child.prev_sibling().is_some_and(|before| before.is_element());
                if has_style(node, &["display:flex", "display:inline-flex", "display:grid"])
                    || follows_a_figure && starts_with_a_figure(child)
                {
                    self.write_text(" ");
                }
                self.write_element(child, &name);
            }
        }
    }

    fn write_element(&mut self, element: NodeRef<'_>, name: &str) {
        match name {
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                self.end_block();
                self.markdown.heading(name[1..].parse().unwrap_or(1), &text_of(element));
            }
            "ul" | "ol" | "menu" => self.write_list(element, name == "ol"),
            "li" => self.write_item(element),
            "table" if holds_data(element) => self.write_table(element),
            "pre" => {
                self.end_block();
                element.descendants().iter().filter(|node| node.has_name("br")).for_each(|node| node.set_text("\n"));
                self.markdown.code(&element.text());
            }
            "br" => {
                self.line.truncate(self.line.trim_end_matches(' ').len());
                self.line.push('\n');
            }
            "img" => self.write_apart(&element.attr_or("alt", "")),
            "input" => self.write_apart(&shown_value(element)),
            "option" if element.has_attr("selected") => self.write_apart(&element.text()),
            "option" => {}
            "rt" => self.write_text(&format!("({})", element.text())),
            // Without a mark, 10² would read as 102, and a struck price as a valid one.
            "sup" => self.write_marked(element, "^", ""),
            "del" | "s" | "strike" => self.write_marked(element, "~~", "~~"),
            "mfrac" | "msqrt" | "mroot" | "msup" | "msub" | "msubsup" => self.write_text(&equation(element, name)),
            "span" if has_style(element, &["line-through"]) => self.write_marked(element, "~~", "~~"),
            "span" if has_style(element, &["vertical-align:super"]) => self.write_marked(element, "^", ""),
            _ if CONTROLS.contains(&name) => self.write_marked(element, " ", " "),
            _ if BLOCKS.contains(&name) => {
                self.end_block();
                self.write_children(element);
                self.end_block();
            }
            _ => self.write_children(element),
        }
    }

    fn write_text(&mut self, text: &str) {
        for letter in text.chars().filter(|letter| *letter != '\u{ad}') {
            if !letter.is_ascii_whitespace() {
                self.line.push(letter);
            } else if !self.line.is_empty() && !self.line.ends_with([' ', '\n']) {
                self.line.push(' ');
            }
        }
    }

    fn write_apart(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.write_text(&format!(" {text} "));
        }
    }

    fn write_marked(&mut self, element: NodeRef<'_>, before: &str, after: &str) {
        self.write_text(before);
        self.write_children(element);
        self.write_text(after);
    }

    fn write_list(&mut self, list: NodeRef<'_>, has_numbers: bool) {
        self.end_block();
        let items = || list.children_it(false).filter(|child| child.has_name("li")).count() as i64;
        let (first, step) = if list.has_attr("reversed") { (items(), -1) } else { (1, 1) };
        let next = number(list, "start").unwrap_or(first);
        self.lists.push(has_numbers.then(|| Numbers { next, step, style: list.attr_or("type", "1").into() }));
        self.write_children(list);
        self.end_block();
        self.lists.pop();
    }

    fn write_item(&mut self, item: NodeRef<'_>) {
        self.end_block();
        self.marker = Some(match self.lists.last_mut() {
            Some(Some(Numbers { next, step, style })) => {
                let own = number(item, "value").unwrap_or(*next);
                *next = own.saturating_add(*step);
                usize::try_from(own).map_or(own.to_string(), |own| numeral(own, style)) + "."
            }
            _ => "-".into(),
        });
        self.write_children(item);
        self.end_block();
        self.marker = None;
    }

    fn write_table(&mut self, table: NodeRef<'_>) {
        self.end_block();
        for caption in table.children_it(false).filter(|child| child.has_name("caption")) {
            self.markdown.paragraph(&text_of(caption));
        }
        let span = |cell, name| number(cell, name).unwrap_or(1).clamp(1, 1000) as usize;
        let cell = |cell| Cell { text: text_of(cell), columns: span(cell, "colspan"), rows: span(cell, "rowspan") };
        self.markdown.table(rows(table).map(|row| cells(row).map(cell).collect()).collect());
    }

    fn end_block(&mut self) {
        let line = std::mem::take(&mut self.line);
        if line.trim().is_empty() {
            return;
        }
        let depth = self.lists.len().saturating_sub(1);
        match self.marker.take() {
            Some(marker) => self.markdown.list_item(depth, &marker, &line),
            None if self.lists.is_empty() => self.markdown.paragraph(&line),
            None => self.markdown.list_item(depth, " ", &line),
        }
    }
}

fn is_furniture(element: NodeRef<'_>, name: &str) -> bool {
    let is_marked_so =
        FURNITURE.contains(&name) || element.attr("role").is_some_and(|role| FURNITURE_ROLES.contains(&&*role));
    // A `nav` that was never closed has swallowed the page.
    is_marked_so && !element.descendants_it().any(|inner| inner.has_name("main") || inner.has_name("article"))
}

/// Whether its own `style` holds one of these, which are written without spaces.
fn has_style(element: NodeRef<'_>, declarations: &[&str]) -> bool {
    let style = element.attr("style").map(|style| style.to_lowercase().replace(' ', ""));
    style.is_some_and(|style| declarations.iter().any(|declaration| style.contains(declaration)))
}

fn starts_with_a_figure(element: NodeRef<'_>) -> bool {
    let first = element
        .descendants_it()
        .find(NodeRef::is_text)
        .filter(|_| !element.has_name("sup") && !element.has_name("sub"));
    first.is_some_and(|text| text.text().starts_with(|letter: char| letter.is_ascii_digit()))
}

/// One of MathML's elements.
fn equation(element: NodeRef<'_>, name: &str) -> String {
    let written = |part: NodeRef<'_>| {
        let mut writer = Writer::default();
        writer.write_element(part, &part.node_name().unwrap_or_default());
        writer.finish()
    };
    let parts: Vec<String> = element.children_it(false).filter(NodeRef::is_element).map(written).collect();
    match (name, &parts[..]) {
        ("mfrac", [above, below]) => equations::fraction(above, below),
        ("mroot", [radicand, degree]) => equations::root(degree, radicand),
        ("msup", [base, upper]) => equations::scripted(base, "", upper),
        ("msub", [base, lower]) => equations::scripted(base, lower, ""),
        ("msubsup", [base, lower, upper]) => equations::scripted(base, lower, upper),
        ("msqrt", _) => equations::root("", &parts.concat()),
        _ => parts.join(" "),
    }
}

fn text_of(element: NodeRef<'_>) -> String {
    let mut writer = Writer::default();
    writer.write_children(element);
    writer.finish()
}

fn number(element: NodeRef<'_>, attribute: &str) -> Option<i64> {
    element.attr(attribute)?.trim().parse().ok()
}

fn shown_value(input: NodeRef<'_>) -> String {
    match &*input.attr_or("type", "text").to_lowercase() {
        "checkbox" | "radio" => if input.has_attr("checked") { "[x]" } else { "[ ]" }.into(),
        "hidden" | "password" => String::new(),
        _ => input.attr_or("value", "").into(),
    }
}

fn rows(table: NodeRef<'_>) -> impl Iterator<Item = NodeRef<'_>> {
    let groups = |name| table.children_it(false).filter(move |group| group.has_name(name));
    let in_shown_order = groups("thead").chain(groups("tbody")).chain(groups("tfoot"));
    in_shown_order.flat_map(|group| group.children_it(false)).filter(|row| row.has_name("tr"))
}

fn cells(row: NodeRef<'_>) -> impl Iterator<Item = NodeRef<'_>> {
    row.children_it(false).filter(|cell| cell.has_name("td") || cell.has_name("th"))
}

/// Mails and old pages are laid out with tables, whose cells hold whole sections.
fn holds_data(table: NodeRef<'_>) -> bool {
    let has_headers = rows(table).flat_map(cells).any(|cell| cell.has_name("th"));
    let is_section = |node: NodeRef<'_>| ["table", "h1", "h2", "pre"].iter().any(|name| node.has_name(name));
    rows(table).any(|row| cells(row).count() > 1) && (has_headers || !table.descendants_it().any(is_section))
}
