//! PDF, which has no text but only letters at places.
//!
//! `marks` collects what a page draws, and `fields` what its forms hold. `fragments` joins letters into stretches of
//! text, `reading_order` sorts those into columns and lines, `grids` and `tables` find tables with and without lines,
//! and `layout` writes it all as Markdown. `damage` tells a spoilt page from an empty one.

mod damage;
mod fields;
mod fragments;
mod grids;
mod layout;
mod marks;
mod reading_order;
mod spelling;
mod swelling;
mod tables;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hayro::hayro_interpret::{InterpreterCache, InterpreterSettings};
use hayro::hayro_syntax::page::Page;
use hayro::hayro_syntax::{LoadPdfError, Pdf};
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};
use image::RgbImage;

use self::marks::Marks;
use crate::contained::contained;
use crate::error::{Error, Result};
use crate::{Document, Options, Picture, Place, Viewer, listed_pages};

/// A page's sizes are in points, of which an inch has 72. OCR reads best at 300 dots an inch.
const FINEST_SCALE: f32 = 300.0 / 72.0;

pub(crate) fn read(bytes: Vec<u8>, options: &Options) -> Result<Document> {
    let pdf = open(bytes, options)?;
    swelling::check_streams(&pdf, options.largest_unpacked())?;
    let cache = InterpreterCache::new();
    let mut document = Document::default();
    let mut damaged_pages = Vec::new();
    let mut partly_read_pages = Vec::new();
    let mut open_table = None;
    let mut room = options.largest;
    for (number, page) in (1..).zip(pdf.pages().iter()) {
        let Ok(Some((text, is_scan))) = catch_unwind(AssertUnwindSafe(|| read_page(page, &cache, &mut open_table)))
        else {
            damaged_pages.push(number);
            continue;
        };
        if damage::breaks_off(page) {
            if text.is_empty() { &mut damaged_pages } else { &mut partly_read_pages }.push(number);
        }
        room = room.checked_sub(text.len()).ok_or_else(Error::too_large)?;
        document.scanned_pages.extend(is_scan.then_some(number));
        document.add(Place::Page(number), text);
    }
    if !damaged_pages.is_empty() {
        document.warnings.push(format!("the damaged {} cannot be read", listed_pages(&damaged_pages)));
    }
    if !partly_read_pages.is_empty() {
        document.warnings.push(format!("the damaged {} can be read only in part", listed_pages(&partly_read_pages)));
    }
    Ok(document)
}

fn open(bytes: Vec<u8>, options: &Options) -> Result<Pdf> {
    swelling::check_directories(&bytes, options.largest_unpacked())?;
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(_) => Error::encrypted(),
        LoadPdfError::Invalid => Error::damaged("its pages cannot be found"),
    })?;
    if pdf.pages().is_empty() { Err(Error::damaged("its pages cannot be found")) } else { Ok(pdf) }
}

/// Its text, and whether it needs OCR. None if it is damaged.
fn read_page<'a>(
    page: &Page<'a>,
    cache: &InterpreterCache<'a>,
    open_table: &mut Option<tables::Table>,
) -> Option<(String, bool)> {
    let mut marks = Marks::of_content(page, cache, None);
    if marks.is_overfull() || marks.is_blank() && damage::has_unreadable_content(page) {
        return None;
    }
    let is_scan = marks.needs_ocr();
    if marks.is_gibberish() {
        return Some((String::new(), true));
    }
    fields::add_annotations(page, cache, &mut marks);
    Some((layout::to_markdown(marks, open_table), is_scan))
}

/// A PDF that is kept open, so that its pages can be drawn one by one. It is cheap to clone.
#[derive(Clone)]
pub struct PdfPages {
    pdf: Arc<Pdf>,
    options: Options,
}

impl PdfPages {
    /// Opens a file that [`read`](crate::read) has taken.
    ///
    /// # Errors
    /// If it is damaged or encrypted.
    pub fn open(bytes: Vec<u8>, options: &Options) -> Result<Self> {
        let options = *options;
        contained(move || Ok(Self { pdf: Arc::new(open(bytes, &options)?), options }))
    }

    /// Draws a page, which counts from 1.
    ///
    /// # Errors
    /// If there is no such page, or it is damaged, or a picture on it is too large.
    pub fn picture(&self, number: u32, viewer: Viewer) -> Result<Picture> {
        let Self { pdf, options } = self.clone();
        contained(move || {
            let page = pdf.pages().get((number as usize).wrapping_sub(1));
            let page = page.ok_or_else(|| Error::damaged(format_args!("it has no page {number}")))?;
            if Marks::of_content(page, &InterpreterCache::new(), Some(options.largest_unpacked())).is_overfull() {
                return Err(Error::too_large());
            }
            Picture::of_pixels(draw(page, viewer)?, viewer, false)
        })
    }
}

fn draw<'a>(page: &'a Page<'a>, viewer: Viewer) -> Result<RgbImage> {
    let (width, height) = page.render_dimensions();
    let scale = FINEST_SCALE.min(viewer.longest_side() as f32 / width.max(height));
    let has_failed = Arc::new(std::sync::atomic::AtomicBool::new(false));
    let flag = has_failed.clone();
    let settings = InterpreterSettings {
        warning_sink: Arc::new(move |warning| {
            if matches!(warning, hayro::hayro_interpret::InterpreterWarning::ImageDecodeFailure) {
                flag.store(true, std::sync::atomic::Ordering::Relaxed);
            }
        }),
        ..InterpreterSettings::default()
    };
    let size = PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE };
    let pixmap = hayro::render(page, &RenderCache::new(), &settings, &RenderSettings::default(), &size);
    if has_failed.load(std::sync::atomic::Ordering::Relaxed) {
        return Err(Error::damaged("a picture on the page cannot be decoded"));
    }
    let pixels = pixmap.data().iter().flat_map(|pixel| [pixel.r, pixel.g, pixel.b]).collect();
    RgbImage::from_raw(pixmap.width().into(), pixmap.height().into(), pixels)
        .ok_or_else(|| Error::damaged("the page has no size"))
}
