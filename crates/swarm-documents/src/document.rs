//! A document's text, and where each part of it stands.

use crate::Encoding;

/// Archives and pictures often unpack to ten times their size. This many times the largest file is refused.
const MOST_SWELLING: usize = 16;

/// How a file is read.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// The most bytes that its text may have. On the way there it may unpack to 16 times as many.
    pub largest: usize,
    /// That of a text which has no byte order mark and declares none. The default is UTF-8.
    pub encoding: Option<Encoding>,
}

impl Options {
    pub(crate) fn largest_unpacked(&self) -> usize {
        self.largest.saturating_mul(MOST_SWELLING)
    }
}

/// The text of a file. That of a plain text file is as it was written, and any other is Markdown.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Document {
    /// In reading order.
    pub parts: Vec<Part>,
    /// The pages of a PDF whose words are only pictures, from 1. Such a page may still have a part, as for a stamp.
    pub scanned_pages: Vec<u32>,
    /// What else was left out, and why.
    pub warnings: Vec<String>,
}

/// A page, a slide, a sheet, or all of a document that has none of these.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    /// Where it stands.
    pub place: Place,
    /// Its text.
    pub text: String,
}

/// Where a [`Part`] stands in its document.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// The document has no fixed pages.
    #[default]
    Whole,
    /// A PDF's page or a slide, from 1.
    Page(u32),
    /// A workbook's sheet, by its name.
    Sheet(String),
}

impl Document {
    /// A document with no pages.
    pub fn of_text(text: String) -> Self {
        Self { parts: vec![Part { place: Place::Whole, text }], ..Self::default() }
    }

    /// All its parts as one text. Several sheets each have their name as a heading.
    pub fn text(&self) -> String {
        let text_of = |part: &Part| match &part.place {
            Place::Sheet(name) if self.parts.len() > 1 => format!("## {name}\n\n{}", part.text),
            _ => part.text.clone(),
        };
        self.parts.iter().map(text_of).collect::<Vec<_>>().join("\n\n")
    }

    /// Adds a part, unless it is blank.
    pub(crate) fn add(&mut self, place: Place, text: String) {
        if !text.trim().is_empty() {
            self.parts.push(Part { place, text });
        }
    }
}

/// Pages in rising order as a reader would write them, such as `pages 2-4, 7`.
pub fn listed_pages(pages: &[u32]) -> String {
    let range = |range: &[u32]| match range {
        [first, .., last] => format!("{first}-{last}"),
        _ => range.iter().map(u32::to_string).collect(),
    };
    let ranges: Vec<String> = pages.chunk_by(|page, next| page + 1 == *next).map(range).collect();
    format!("{} {}", if pages.len() == 1 { "page" } else { "pages" }, ranges.join(", "))
}
