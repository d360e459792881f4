//! Tells a file's format by its content, and by its ending only where the content cannot tell.

use std::io::{Cursor, Read};

use image::ImageFormat;

use crate::Options;
use crate::archive::Archive;
use crate::error::{Error, Result};

const ZIP: &[u8] = b"PK\x03\x04";
/// The container of Office 97 to 2003, and of later files that have a password.
const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1";
/// Readers of PDF allow this many bytes before its signature.
const LATEST_PDF_START: usize = 1024;

/// A file with one of these endings always has a signature.
const SIGNED_ENDINGS: [&str; 17] = [
    "pdf", "docx", "doc", "pptx", "ppt", "xlsx", "xlsm", "xls", "ods", "odt", "rtf", "epub", "png", "jpg", "jpeg",
    "webp", "gif",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Text,
    Html,
    Mail,
    Pdf,
    Docx,
    Pptx,
    Odt,
    Rtf,
    Epub,
    Xlsx,
    Xls,
    Ods,
    Picture,
}

/// Whether the bytes start as those of a PNG, JPEG, WebP or GIF file do.
pub fn is_picture(bytes: &[u8]) -> bool {
    use ImageFormat::{Gif, Jpeg, Png, WebP};
    matches!(image::guess_format(bytes), Ok(Png | Jpeg | WebP | Gif))
}

impl Format {
    /// `ending` is in lower case. An archive that unpacks too far is refused here.
    pub fn of(bytes: &[u8], ending: &str, options: &Options) -> Result<Self> {
        let start = &bytes[..bytes.len().min(LATEST_PDF_START)];
        let is_late_pdf = ending == "pdf" && memchr::memmem::find(start, b"%PDF-").is_some();
        if bytes.starts_with(b"%PDF-") || is_late_pdf {
            return Ok(Self::Pdf);
        }
        if bytes.starts_with(ZIP) {
            return Self::of_archive(bytes, options);
        }
        if bytes.starts_with(COMPOUND_FILE) {
            return Self::of_compound_file(bytes);
        }
        if bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes).trim_ascii_start().starts_with(b"{\\rtf") {
            return Ok(Self::Rtf);
        }
        if is_picture(bytes) {
            return Ok(Self::Picture);
        }
        match ending {
            "html" | "htm" | "xhtml" => Ok(Self::Html),
            "eml" => Ok(Self::Mail),
            "heic" | "heif" | "avif" | "tif" | "tiff" | "bmp" => Err(Error::new(
                format!("pictures in the format {} cannot be read", ending.to_uppercase()),
                "save it as PNG, JPEG or PDF",
            )),
            _ if SIGNED_ENDINGS.contains(&ending) => Err(mislabelled(bytes, ending)),
            _ => Ok(Self::Text),
        }
    }

    fn of_archive(bytes: &[u8], options: &Options) -> Result<Self> {
        let mut archive = Archive::open(bytes)?;
        let mut kind = String::new();
        if let Ok(entry) = archive.entry("mimetype") {
            drop(entry.take(100).read_to_string(&mut kind));
        }
        let format = match kind.trim() {
            kind if kind.contains("opendocument.text") => Self::Odt,
            kind if kind.contains("opendocument.spreadsheet") => Self::Ods,
            _ if archive.has("META-INF/container.xml") => Self::Epub,
            _ if archive.has("xl/workbook.xml") => Self::Xlsx,
            _ if archive.has("ppt/presentation.xml") => Self::Pptx,
            _ if archive.has("word/document.xml") || archive.has("word/document2.xml") => Self::Docx,
            _ => return Err(unknown("an archive")),
        };
        archive.check_size(options)?;
        let is_open_document = matches!(format, Self::Odt | Self::Ods);
        if is_open_document && archive.text("META-INF/manifest.xml").is_ok_and(|list| list.contains("encryption-data"))
        {
            return Err(Error::encrypted());
        }
        Ok(format)
    }

    fn of_compound_file(bytes: &[u8]) -> Result<Self> {
        let file = cfb::CompoundFile::open(Cursor::new(bytes)).map_err(Error::damaged)?;
        match () {
            () if file.is_stream("EncryptedPackage") => Err(Error::encrypted()),
            () if file.is_stream("WordDocument") => Err(too_old("Word", "docx")),
            () if file.is_stream("PowerPoint Document") => Err(too_old("PowerPoint", "pptx")),
            () if file.is_stream("Workbook") || file.is_stream("Book") => Ok(Self::Xls),
            () => Err(unknown("an Office file")),
        }
    }
}

pub(crate) fn unknown(what: &str) -> Error {
    Error::new(format!("it is {what} of a kind that cannot be read"), "save it as PDF, docx, xlsx or text")
}

fn too_old(program: &str, ending: &str) -> Error {
    Error::new(format!("it is in the format of {program} 2003, which cannot be read"), format!("save it as {ending}"))
}

fn mislabelled(bytes: &[u8], ending: &str) -> Error {
    match bytes.trim_ascii_start().first() {
        None => Error::new("it is empty", "save or download it again"),
        Some(b'<') => Error::new(
            format!("it is named .{ending}, and holds HTML or XML"),
            format!("give it the ending .html, or open it and save it as {ending}"),
        ),
        Some(_) => Error::new(
            format!("it is named .{ending}, and is damaged or of another format"),
            "give it the ending of what it is, or save it again",
        ),
    }
}
