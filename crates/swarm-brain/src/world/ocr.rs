//! A brain's `OCR`, and the pages that it is given.

use std::sync::Arc;

use swarm_documents::{Options, PdfPages, Picture, Viewer};
use swarm_models::BoxFuture;
use tokio::sync::Semaphore;

use super::tesseract::Tesseract;
use crate::models::PooledModel;
use crate::threads::cores;
use crate::{Host, Problem};

pub(crate) enum OcrEngine {
    Tesseract(Tesseract),
    Model(Arc<PooledModel>),
}

pub(crate) struct Ocr {
    pub engine: OcrEngine,
    /// A page takes much memory from when it is drawn until it has been read.
    pub pages_in_hand: Semaphore,
}

impl OcrEngine {
    /// How many pages keep it busy. For a model, the next is drawn while the hosts read the others.
    pub fn pages_at_once(&self) -> usize {
        match self {
            Self::Tesseract(_) => cores(),
            Self::Model(model) => model.hosts.iter().map(Host::slots).sum::<usize>() + 1,
        }
    }
}

impl Ocr {
    pub fn new(engine: OcrEngine) -> Self {
        Self { pages_in_hand: Semaphore::new(engine.pages_at_once()), engine }
    }

    /// All that shapes the text which it gives. It goes into stored hashes.
    pub fn identity(&self) -> String {
        match &self.engine {
            OcrEngine::Tesseract(tesseract) => format!("tesseract {}", tesseract.language),
            OcrEngine::Model(model) => model.identity.clone(),
        }
    }
}

/// Why a file or a page gives no text.
#[derive(Clone)]
pub(crate) enum Unread {
    /// The fault is its own, so others may still be read.
    Spoilt(Problem),
    /// OCR cannot go on. Passing over the file would leave out what can be read later.
    OcrStopped(Problem),
}

impl Unread {
    pub fn problem(self) -> Problem {
        let (Self::Spoilt(problem) | Self::OcrStopped(problem)) = self;
        problem
    }

    pub fn about(self, subject: &str) -> Self {
        match self {
            Self::Spoilt(problem) => Self::Spoilt(problem.about(subject)),
            Self::OcrStopped(problem) => Self::OcrStopped(problem.about(subject)),
        }
    }
}

impl From<Problem> for Unread {
    fn from(problem: Problem) -> Self {
        Self::Spoilt(problem)
    }
}

/// Reads the words in pictures, by a brain's `OCR`.
pub(crate) trait Recognise: Sync {
    fn recognise(&self, scan: Scan) -> BoxFuture<'_, Result<String, Unread>>;

    fn pages_at_once(&self) -> usize;

    /// Hears how many of a file's pages have been read.
    fn progress(&self, done: usize, total: usize);
}

/// A picture, or one page of a PDF.
#[derive(Clone)]
pub(crate) struct Scan {
    /// Of the whole file.
    pub file_hash: blake3::Hash,
    /// From 1.
    pub page: u32,
    pub(super) pixels: Pixels,
}

#[derive(Clone)]
pub(super) enum Pixels {
    Picture(Arc<[u8]>, Options),
    Pdf(PdfPages),
}

impl Scan {
    /// It blocks.
    pub fn draw(&self, viewer: Viewer) -> Result<Picture, Problem> {
        Ok(match &self.pixels {
            Pixels::Picture(bytes, options) => Picture::prepare(bytes.to_vec(), viewer, options)?,
            Pixels::Pdf(pages) => pages.picture(self.page, viewer)?,
        })
    }
}
