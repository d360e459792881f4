//! What a layer's `Research` has found.

use swarm_models::Message;

use crate::world::Piece;

/// What step 4 has found.
#[derive(Default)]
pub(crate) struct Material {
    pub pieces: Vec<Piece>,
    /// `%%RESEARCH%%`.
    pub text: String,
    /// The labelled examples as turns of a conversation, the nearest last.
    pub examples: Vec<Message>,
}

impl Material {
    /// The result of a layer that calls no model.
    pub fn as_result(&self) -> String {
        as_one_text(&self.pieces)
    }
}

/// One file needs no source.
pub(super) fn as_one_text(pieces: &[Piece]) -> String {
    match pieces {
        [only] if only.result.is_none() => only.text.clone(),
        pieces => Piece::as_one_document(pieces).unwrap_or_else(|| with_sources(pieces)),
    }
}

pub(crate) fn with_sources<'a>(pieces: impl IntoIterator<Item = &'a Piece>) -> String {
    let entry = |piece: &Piece| match &piece.result {
        Some(result) => format!("Source: {}\n{}\nResult: {result}", piece.source, piece.text),
        None => format!("Source: {}\n{}", piece.citation(), piece.text.trim_end()),
    };
    pieces.into_iter().map(entry).collect::<Vec<_>>().join("\n\n")
}
