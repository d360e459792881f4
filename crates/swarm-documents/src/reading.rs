//! Hands a file to the reader of its format.

use encoding_rs::UTF_8;

use crate::contained::contained;
use crate::error::{Error, Result};
use crate::format::{Format, unknown};
use crate::prose::{epub, html, mail, odt, office, rtf};
use crate::{Document, Encoding, Options, pdf, workbook};

/// How deeply mails may be attached to mails.
const DEEPEST_ATTACHMENT: usize = 4;

/// Reads a file. Its format is told by its content, and for HTML and mail by the `ending` of its name.
///
/// # Errors
/// If it is a picture, or is damaged, encrypted, too large or of an unknown format.
pub fn read(bytes: Vec<u8>, ending: &str, options: &Options) -> Result<Document> {
    let ending = ending.to_lowercase();
    let options = *options;
    // Most files are plain text, which needs no thread of its own.
    if matches!(&*ending, "txt" | "md") && Format::of(&bytes, &ending, &options) == Ok(Format::Text) {
        return plain_text(Encoding::decode(options.encoding, &bytes)?);
    }
    contained(move || read_at_depth(bytes, &ending, &options, 0))
}

/// Reads what a web server sent under this `Content-Type`. As in a browser, a wrong byte spoils only its own letter.
///
/// # Errors
/// As for [`read`].
pub fn read_served(bytes: Vec<u8>, content_type: &str, options: &Options) -> Result<Document> {
    let content_type = content_type.to_lowercase();
    let options = *options;
    contained(move || {
        let ending = if content_type.starts_with("application/pdf") { "pdf" } else { "" };
        if Format::of(&bytes, ending, &options)? != Format::Text {
            return read_at_depth(bytes, ending, &options, 0);
        }
        let is_html = content_type.contains("html");
        let declared = html::charset_in(&content_type).or_else(|| html::declared_encoding(&bytes).filter(|_| is_html));
        let (text, ..) = declared.unwrap_or(UTF_8).decode(&bytes);
        if is_html { web_page(&text) } else { plain_text(text.into()) }
    })
}

fn read_at_depth(bytes: Vec<u8>, ending: &str, options: &Options, depth: usize) -> Result<Document> {
    let format = Format::of(&bytes, ending, options)?;
    let document = match format {
        Format::Text => return plain_text(Encoding::decode(options.encoding, &bytes)?),
        Format::Html => web_page(&html::decode(&bytes, options.encoding)?)?,
        Format::Pdf => pdf::read(bytes, options)?,
        Format::Docx => office::read_docx(bytes)?,
        Format::Pptx => office::read_pptx(bytes)?,
        Format::Odt => odt::read(&bytes)?,
        Format::Rtf => rtf::read(&bytes)?,
        Format::Epub => epub::read(&bytes, options)?,
        Format::Xlsx | Format::Xls | Format::Ods => workbook::read_as_document(&bytes, format, options)?,
        Format::Mail if depth > DEEPEST_ATTACHMENT => {
            return Err(Error::new("it is attached too deeply in other mails", "save it as a file of its own"));
        }
        Format::Mail => mail::read(&bytes, options, &|bytes, ending| read_at_depth(bytes, ending, options, depth + 1))?,
        Format::Picture => return Err(Error::new("it is a picture", "read it by OCR")),
    };
    if document.parts.iter().map(|part| part.text.len()).sum::<usize>() > options.largest {
        return Err(Error::too_large());
    }
    if document.parts.is_empty() && document.scanned_pages.is_empty() {
        let causes: String = document.warnings.iter().take(1).map(|warning| format!(": {warning}")).collect();
        return Err(Error::new(
            format!("it has no text{causes}"),
            "if its words are in pictures, save it as a PDF for OCR",
        ));
    }
    Ok(document)
}

fn plain_text(text: String) -> Result<Document> {
    refuse_binary(&text)?;
    Ok(Document::of_text(if text.contains('\r') { text.replace("\r\n", "\n") } else { text }))
}

fn web_page(source: &str) -> Result<Document> {
    refuse_binary(source)?;
    match html::to_markdown(source, html::Title::Kept) {
        text if text.is_empty() => {
            Err(Error::new("no text can be read from its HTML", "if scripts fill the page in, save it from a browser"))
        }
        text => Ok(Document::of_text(text)),
    }
}

fn refuse_binary(text: &str) -> Result<()> {
    if text.contains('\0') { Err(unknown("a binary file")) } else { Ok(()) }
}
