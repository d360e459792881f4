//! A picture or a document that goes with a task.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use swarm_documents::{Options, Picture, Viewer, is_picture};
use swarm_models::PictureFile;

use super::document::{Opened, bytes_of};
use super::piece::too_large;
use crate::{Problem, ProblemKind};

/// A picture or a document that goes with a task, from [`Brain::attachment`](crate::Brain::attachment). It is cheap to
/// clone.
///
/// Its JSON only names it. A run's journal holds what was made of it, so a resumed run needs no file.
// Stored fields may be added, and never changed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Attachment {
    pub(crate) name: String,
    /// Of its bytes.
    pub(crate) hash: String,
    pub(crate) is_picture: bool,
    /// Where it can be read again.
    path: Option<PathBuf>,
    /// The earlier turn of a chat that it belongs to.
    pub(crate) turn: Option<usize>,
    #[serde(skip)]
    bytes: Option<Arc<[u8]>>,
    #[serde(skip)]
    picture: Option<Arc<PictureFile>>,
    #[serde(skip)]
    opened: Option<Arc<Opened>>,
}

impl Attachment {
    pub(crate) fn at(path: &Path, largest: usize) -> Result<Self, Problem> {
        let attachment = Self::of_bytes(&path.display().to_string(), bytes_of(path, largest)?, largest)?;
        Ok(Self { path: path.to_str().map(Into::into), ..attachment })
    }

    pub(crate) fn of_bytes(name: &str, bytes: Vec<u8>, largest: usize) -> Result<Self, Problem> {
        if bytes.len() > largest {
            return Err(too_large(largest));
        }
        Ok(Self {
            name: name.into(),
            hash: blake3::hash(&bytes).to_hex().as_str().into(),
            is_picture: is_picture(&bytes),
            path: None,
            turn: None,
            bytes: Some(bytes.into()),
            picture: None,
            opened: None,
        })
    }

    /// One whose file is gone or has changed, for a run whose journal has what was made of it.
    pub(crate) fn known_by_hash(name: &str, hash: &str, is_picture: bool) -> Self {
        Self {
            name: name.into(),
            hash: hash.into(),
            is_picture,
            path: None,
            turn: None,
            bytes: None,
            picture: None,
            opened: None,
        }
    }

    /// Reads it now, so that what is wrong with it is known before a run starts.
    pub(crate) fn checked(mut self, options: &Options, has_ocr: bool) -> Result<Self, Problem> {
        if self.is_picture {
            self.picture = Some(self.picture(options)?);
            // OCR reads it at its full size.
            self.bytes = self.bytes.filter(|_| has_ocr);
            return Ok(self);
        }
        let opened = self.open(options)?;
        if opened.has_scans() && !has_ocr {
            opened.clone().without_ocr()?;
        }
        Ok(Self { opened: Some(Arc::new(opened)), bytes: None, ..self })
    }

    /// Makes it a part of an earlier turn of the conversation. The first turn is 0.
    #[must_use]
    pub fn in_turn(self, turn: usize) -> Self {
        Self { turn: Some(turn), ..self }
    }

    /// Whether it is a PNG, JPEG, WebP or GIF file.
    pub fn is_picture(&self) -> bool {
        self.is_picture
    }

    /// Its text, if it is a document that can be read whole without OCR.
    pub fn whole_text(&self) -> Option<String> {
        let opened = self.opened.as_deref().filter(|opened| !opened.has_scans())?;
        let document = opened.clone().without_ocr().ok()?;
        document.warnings.is_empty().then(|| document.text())
    }

    /// It blocks.
    pub(crate) fn picture(&self, options: &Options) -> Result<Arc<PictureFile>, Problem> {
        if let Some(picture) = &self.picture {
            return Ok(picture.clone());
        }
        let picture = Picture::prepare(self.bytes(options)?, Viewer::Model, options)?;
        Ok(Arc::new(PictureFile::new(&self.hash, picture.media_type, &picture.bytes)))
    }

    /// It blocks.
    pub(crate) fn open(&self, options: &Options) -> Result<Opened, Problem> {
        match &self.opened {
            Some(opened) => Ok(Opened::clone(opened)),
            None => Opened::of_file(self.bytes(options)?, self.name.as_ref(), options),
        }
    }

    fn bytes(&self, options: &Options) -> Result<Vec<u8>, Problem> {
        if let Some(bytes) = &self.bytes {
            return Ok(bytes.to_vec());
        }
        let again = self.path.as_ref().and_then(|path| bytes_of(path, options.largest).ok());
        again.filter(|bytes| blake3::hash(bytes).to_hex().as_str() == self.hash).ok_or_else(|| {
            let message = "the run stopped before it had stored this file, which is gone or has changed";
            Problem::of_kind(ProblemKind::MustStartAnew, message, "put it back as it was, or start anew")
        })
    }
}

impl std::fmt::Debug for Attachment {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Attachment").field(&self.name).finish()
    }
}
