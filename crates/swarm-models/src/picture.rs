//! A picture that goes with a turn of a conversation.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

/// A PNG or JPEG file that is upright, and small enough for any provider. It is cheap to clone.
///
/// Its JSON only names it, by a hash of the file that it was made from, and has none of its bytes.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    hash: Arc<str>,
    #[serde(skip)]
    file: Option<Arc<PictureFile>>,
}

/// A picture with its bytes, as it is stored or sent to a worker.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PictureFile {
    hash: Arc<str>,
    media_type: String,
    base64: String,
}

impl PictureFile {
    /// `hash` must tell it from all other pictures.
    pub fn new(hash: &str, media_type: &str, bytes: &[u8]) -> Self {
        Self { hash: hash.into(), media_type: media_type.into(), base64: BASE64_STANDARD.encode(bytes) }
    }

    /// The picture for a [`Message`](crate::Message).
    pub fn picture(self: &Arc<Self>) -> Picture {
        Picture { hash: self.hash.clone(), file: Some(self.clone()) }
    }

    /// None for a picture that has been read from JSON.
    pub fn of(picture: &Picture) -> Option<Arc<Self>> {
        picture.file.clone()
    }

    /// Gives its bytes back to a picture that has been read from JSON, if it is that picture's.
    pub fn restore(self: &Arc<Self>, picture: &mut Picture) {
        if picture.hash == self.hash {
            picture.file = Some(self.clone());
        }
    }
}

impl Picture {
    /// `image/png` or `image/jpeg`.
    pub fn media_type(&self) -> &str {
        self.file.as_ref().map_or("", |file| &file.media_type)
    }

    /// The file in Base64, as providers take it.
    pub fn base64(&self) -> &str {
        self.file.as_ref().map_or("", |file| &file.base64)
    }

    pub(crate) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type(), self.base64())
    }
}

impl std::fmt::Debug for Picture {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Picture").field(&self.hash).finish()
    }
}
