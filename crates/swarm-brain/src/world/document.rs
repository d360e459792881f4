//! The text of a file or a page. It is first opened, which blocks, and then its scans are read.

use std::io::Read;
use std::path::Path;

use futures_util::{StreamExt, stream};
use swarm_documents::{Document, Options, Part, PdfPages, Place, is_picture, listed_pages};

use super::ocr::{Pixels, Recognise, Scan, Unread};
use super::piece::too_large;
use crate::{Problem, ProblemKind, home};

/// A file that has been read as far as it can be without OCR. Its problems do not name it.
#[derive(Clone)]
pub(crate) struct Opened {
    document: Document,
    scans: Vec<Scan>,
}

/// The bytes of a file that has at most `largest`.
pub(crate) fn bytes_of(path: &Path, largest: usize) -> Result<Vec<u8>, Problem> {
    let unreadable =
        |error: std::io::Error| Problem::new(error.to_string(), "check the file, its name and its permissions");
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(Problem::new("this is not a file", "name a file"));
    }
    if metadata.len() > largest as u64 {
        return Err(too_large(largest));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    let file = home::open_to_read(path).map_err(unreadable)?;
    file.take((largest as u64).saturating_add(1)).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() > largest { Err(too_large(largest)) } else { Ok(bytes) }
}

impl Opened {
    pub fn at(path: &Path, options: &Options) -> Result<Self, Problem> {
        Self::of_file(bytes_of(path, options.largest)?, path, options)
    }

    pub fn of_file(bytes: Vec<u8>, name: &Path, options: &Options) -> Result<Self, Problem> {
        let ending = name.extension().unwrap_or_default().to_string_lossy();
        Self::by(bytes, options, |bytes| swarm_documents::read(bytes, &ending, options))
    }

    pub fn of_page(bytes: Vec<u8>, content_type: &str, options: &Options) -> Result<Self, Problem> {
        Self::by(bytes, options, |bytes| swarm_documents::read_served(bytes, content_type, options))
    }

    fn by(
        bytes: Vec<u8>,
        options: &Options,
        read: impl FnOnce(Vec<u8>) -> Result<Document, swarm_documents::Error>,
    ) -> Result<Self, Problem> {
        if is_picture(&bytes) {
            let scan =
                Scan { file_hash: blake3::hash(&bytes), page: 1, pixels: Pixels::Picture(bytes.into(), *options) };
            return Ok(Self { document: Document::default(), scans: vec![scan] });
        }
        let document = read(bytes.clone())?;
        let mut scans = Vec::new();
        if !document.scanned_pages.is_empty() {
            let file_hash = blake3::hash(&bytes);
            let pixels = Pixels::Pdf(PdfPages::open(bytes, options)?);
            scans.extend(document.scanned_pages.iter().map(|&page| Scan { file_hash, page, pixels: pixels.clone() }));
        }
        Ok(Self { document, scans })
    }

    pub fn has_scans(&self) -> bool {
        !self.scans.is_empty()
    }

    /// Its text, with a warning that lists the scanned pages.
    pub fn without_ocr(self) -> Result<Document, Problem> {
        let Self { mut document, scans } = self;
        let needs_ocr = |message: &str| {
            Problem::of_kind(ProblemKind::NeedsOcr, message, "set `OCR` in the brain to `tesseract` or a vision model")
        };
        match scans.first().map(|scan| &scan.pixels) {
            None => {}
            Some(Pixels::Picture(..)) => return Err(needs_ocr("it is a picture, which has no text without OCR")),
            Some(Pixels::Pdf(_)) if document.parts.is_empty() => {
                return Err(needs_ocr("it is a scan, which has no text without OCR"));
            }
            Some(Pixels::Pdf(_)) => {
                let pages = listed_pages(&document.scanned_pages);
                document.warnings.push(format!("the scanned {pages} cannot be read without `OCR`"));
            }
        }
        Ok(document)
    }

    /// Its text, with that of its scans in their places.
    pub async fn read(self, ocr: Option<&dyn Recognise>) -> Result<Document, Unread> {
        let Some(ocr) = ocr.filter(|_| self.has_scans()) else { return Ok(self.without_ocr()?) };
        let Self { mut document, scans } = self;
        let total = scans.len();
        let mut readings = stream::iter(scans).map(|scan| read_scan(scan, ocr)).buffer_unordered(ocr.pages_at_once());
        let mut pages = Vec::new();
        let mut stop = None;
        // Pages in flight are paid for, so they are heard out.
        while let Some((place, reading)) = readings.next().await {
            match reading {
                Ok(text) => pages.push((place, Ok(text))),
                Err(Unread::Spoilt(problem)) => pages.push((place, Err(problem))),
                Err(stopped) => stop = stop.or(Some(stopped)),
            }
            ocr.progress(pages.len(), total);
        }
        stop.map_or(Ok(()), Err)?;
        pages.sort_by(|(place, _), (other, _)| place.cmp(other));
        let first_problem = pages.iter().find_map(|(_, reading)| reading.clone().err());
        merge(&mut document, pages);
        if document.parts.is_empty() {
            let blank = || Problem::new("OCR finds no text in it", "check that it is sharp and upright");
            return Err(first_problem.unwrap_or_else(blank).into());
        }
        Ok(document)
    }
}

async fn read_scan(scan: Scan, ocr: &dyn Recognise) -> (Place, Result<String, Unread>) {
    let place = if matches!(scan.pixels, Pixels::Pdf(_)) { Place::Page(scan.page) } else { Place::Whole };
    (place, ocr.recognise(scan).await)
}

/// OCR has seen any real text on a scanned page too, such as a stamp, so its reading takes the place of that.
fn merge(document: &mut Document, pages: Vec<(Place, Result<String, Problem>)>) {
    let mut read = Vec::new();
    let mut blank = Vec::new();
    for (place, reading) in pages {
        match (reading, &place) {
            (Ok(text), _) if !text.trim().is_empty() => read.push(Part { place, text }),
            (Ok(_), Place::Page(page)) => blank.push(*page),
            (Err(problem), Place::Page(page)) => {
                document.warnings.push(format!("OCR cannot read page {page}: {problem}"))
            }
            _ => {}
        }
    }
    if !blank.is_empty() {
        document.warnings.push(format!("OCR finds no text on {}", listed_pages(&blank)));
    }
    document.parts.splice(..0, read);
    document.parts.sort_by(|part, other| part.place.cmp(&other.place));
    document.parts.dedup_by(|later, first| later.place == first.place);
}
