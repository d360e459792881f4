//! The text of a PDF.

use lopdf::{DecompressError, Document, Error, LoadOptions, Object};
use pdf_extract::PlainTextOutput;

use super::piece::too_large;
use crate::Problem;

/// It may panic, or never end.
pub(super) fn text(bytes: &[u8], largest: usize) -> Result<String, Problem> {
    let document = pdf_extract::Document::load_mem(&unpacked(bytes, largest)?).map_err(|_| damaged())?;
    let mut text = String::new();
    pdf_extract::output_doc(&document, &mut PlainTextOutput::new(&mut text)).map_err(|_| damaged())?;
    match text.replace('\0', "").trim() {
        "" => Err(Problem::new("the PDF has no text; it may be a scan", "run it through OCR first")),
        text if text.len() > largest => Err(too_large(largest)),
        text => Ok(text.into()),
    }
}

pub(super) fn damaged() -> Problem {
    Problem::new("the PDF is damaged, or of a kind that cannot be read", "print it to a new PDF, or save it as text")
}

/// The same PDF without compression, pictures or attachments. The extractor's own, older `lopdf` would decompress
/// without a limit, and the extractor takes a picture's pixels for drawing commands.
fn unpacked(bytes: &[u8], largest: usize) -> Result<Vec<u8>, Problem> {
    let swells = |error: &Error| matches!(error, Error::Decompress(DecompressError::MemoryLimitExceeded { .. }));
    let oversize = || too_large(largest).about("once decompressed");
    let options = LoadOptions { max_decompressed_size: Some(largest), ..LoadOptions::default() };
    let mut document = Document::load_mem_with_options(bytes, options)
        .map_err(|error| if swells(&error) { oversize() } else { damaged() })?;
    // One that opens without a password has been decrypted by now.
    if document.is_encrypted() {
        return Err(Problem::new("the PDF is encrypted", "save a copy without its password"));
    }
    let mut room = largest;
    for stream in document.objects.values_mut().filter_map(|object| object.as_stream_mut().ok()) {
        let is_picture = stream.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|name| name == b"Image");
        let content = if is_picture || stream.dict.has_type(b"EmbeddedFile") {
            Vec::new()
        } else {
            match stream.get_plain_content_with_limit(room) {
                Err(error) if swells(&error) => return Err(oversize()),
                content => content.unwrap_or_default(),
            }
        };
        room = room.saturating_sub(content.len());
        stream.set_plain_content(content);
    }
    let mut plain = Vec::new();
    document.save_to(&mut plain).map_err(|_| damaged())?;
    Ok(plain)
}
