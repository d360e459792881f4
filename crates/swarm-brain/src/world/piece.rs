//! What research finds.

use serde::{Deserialize, Serialize};

use swarm_documents::{Document, Part, Place};

use crate::Problem;
use crate::text::size;

/// One piece of material for a prompt. This is stored.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Piece {
    pub source: String,
    pub text: String,
    /// The task of a labelled example.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    /// A PDF's page or a slide, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// How near it is to the query that found it, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// An example's row in its table, on its way into an index.
    #[serde(skip)]
    pub row: Option<u32>,
    /// Whether that is a line of the taught examples instead.
    #[serde(skip)]
    pub is_taught: bool,
}

impl Piece {
    pub fn new(source: impl Into<String>, text: impl Into<String>) -> Self {
        Self { source: source.into(), text: text.into(), ..Self::default() }
    }

    pub fn at(self, place: Place) -> Self {
        match place {
            Place::Whole => self,
            Place::Page(page) => Self { page: Some(page), ..self },
            Place::Sheet(sheet) => Self { sheet: Some(sheet), ..self },
        }
    }

    pub fn place(&self) -> Place {
        self.page.map(Place::Page).or_else(|| self.sheet.clone().map(Place::Sheet)).unwrap_or_default()
    }

    /// Its source with its place, such as `manual.pdf, page 3`.
    pub fn citation(&self) -> String {
        match self.place() {
            Place::Whole => self.source.clone(),
            Place::Page(page) => format!("{}, page {page}", self.source),
            Place::Sheet(sheet) => format!("{}, sheet {sheet}", self.source),
        }
    }

    /// The text of these pieces, if they are the pages or sheets of one file that has been read whole.
    pub fn as_one_document(pieces: &[Self]) -> Option<String> {
        let source = &pieces.first()?.source;
        let is_part = |piece: &Self| piece.source == *source && piece.score.is_none() && piece.place() != Place::Whole;
        let part = |piece: &Self| Part { place: piece.place(), text: piece.text.clone() };
        let document = || Document { parts: pieces.iter().map(part).collect(), ..Document::default() };
        pieces.iter().all(is_part).then(|| document().text())
    }
}

/// Pieces, and a line for each source that was passed over.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Gathered {
    pub pieces: Vec<Piece>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed_over: Vec<String>,
}

impl Gathered {
    /// A piece for each page or sheet.
    pub fn of_document(name: &str, document: Document) -> Self {
        Self {
            pieces: document.parts.into_iter().map(|part| Piece::new(name, part.text).at(part.place)).collect(),
            passed_over: document.warnings.iter().map(|warning| format!("a part of {name}: {warning}")).collect(),
        }
    }

    pub fn append(&mut self, mut later: Self) {
        self.pieces.append(&mut later.pieces);
        self.passed_over.append(&mut later.passed_over);
    }
}

impl From<Vec<Piece>> for Gathered {
    fn from(pieces: Vec<Piece>) -> Self {
        Self { pieces, passed_over: Vec::new() }
    }
}

pub(super) fn too_large(largest: usize) -> Problem {
    Problem::past_limit("FileSize", format!("it is larger than `Limits.FileSize` ({})", size(largest)))
}
