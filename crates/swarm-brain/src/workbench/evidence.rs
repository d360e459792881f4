//! What a result rests on: its row, its pictures and its sources.

use serde::Serialize;
use swarm_documents::{Options, Picture, Viewer};
use swarm_models::PictureFile;

use crate::table::RowInput;
use crate::text::DEFAULT_FILE_SIZE;
use crate::world::{Piece, document::bytes_of};
use crate::{History, HistoryError, Thought};

const MOST_PICTURES: usize = 10;
const MOST_SOURCES: usize = 100;
/// In bytes.
const LONGEST_PASSAGE: usize = 8000;

/// A passage that research found.
#[derive(Debug, PartialEq, Serialize)]
pub struct Source {
    /// Its file or its address, with its page or its sheet.
    pub citation: String,
    pub text: String,
}

pub struct RowPicture {
    pub media_type: String,
    pub base64: String,
}

/// The passages that a row has been shown, without its labelled examples. A run of one task is row 1.
pub fn sources(history: &History, run: &str, row: u32) -> Result<Vec<Source>, HistoryError> {
    let mut sources = Vec::new();
    for (_, mut outcome) in history.entries_of_kind(run, row, "research", MOST_SOURCES)? {
        let pieces = outcome.pointer_mut("/done/pieces").map(serde_json::Value::take).unwrap_or_default();
        let pieces: Vec<Piece> = serde_json::from_value(pieces).unwrap_or_default();
        for piece in pieces.iter().filter(|piece| piece.result.is_none()) {
            let end = piece.text.floor_char_boundary(LONGEST_PASSAGE);
            let rest = if end < piece.text.len() { "…" } else { "" };
            let source = Source { citation: piece.citation(), text: format!("{}{rest}", &piece.text[..end]) };
            if sources.len() < MOST_SOURCES && !sources.contains(&source) {
                sources.push(source);
            }
        }
    }
    Ok(sources)
}

/// A row's columns and cells, and its record once it has one.
pub type KeptRow = (Vec<(String, String)>, Option<Thought>);

/// None if the history has not kept the row.
pub fn row(history: &History, run: &str, number: u32) -> Result<Option<KeptRow>, HistoryError> {
    let Some(ledger) = history.ledger_of(run)? else { return Ok(None) };
    let Some((input, record)) = ledger.row(number)? else { return Ok(None) };
    let input: RowInput = serde_json::from_str(&input).unwrap_or_default();
    let cells = ledger.head()?.columns.into_iter().zip(input.cells).collect();
    Ok(Some((cells, record.and_then(|record| serde_json::from_str(&record).ok()))))
}

/// Those that a row's models were sent, or else the one that OCR has read, while its file is as it was. It blocks.
pub fn pictures(history: &History, run: &str, number: u32) -> Result<Vec<RowPicture>, HistoryError> {
    let stored = history.entries_of_kind(run, number, "attachment", 100)?.into_iter();
    let stored = stored.filter_map(|(_, mut outcome)| serde_json::from_value(outcome.get_mut("done")?.take()).ok());
    let mut files: Vec<PictureFile> = stored.take(MOST_PICTURES).collect();
    if files.is_empty() {
        let kept = history.ledger_of(run)?.map(|ledger| ledger.row(number)).transpose()?.flatten();
        files.extend(kept.and_then(|(input, _)| picture_in_its_file(&input)));
    }
    let shown = |file: PictureFile| {
        let picture = std::sync::Arc::new(file).picture();
        RowPicture { media_type: picture.media_type().into(), base64: picture.base64().into() }
    };
    Ok(files.into_iter().map(shown).collect())
}

fn picture_in_its_file(input: &str) -> Option<PictureFile> {
    let file = serde_json::from_str::<RowInput>(input).ok()?.file.filter(|file| file.is_picture)?;
    let bytes = bytes_of(file.place.as_ref(), DEFAULT_FILE_SIZE).ok()?;
    let hash = file.hash.filter(|hash| blake3::hash(&bytes).to_hex().as_str() == hash)?;
    let picture =
        Picture::prepare(bytes, Viewer::Model, &Options { largest: DEFAULT_FILE_SIZE, encoding: None }).ok()?;
    Some(PictureFile::new(&hash, picture.media_type, &picture.bytes))
}
