//! The zip archives that office files and books are.

use std::io::{self, Cursor, Read};

use zip::ZipArchive;
use zip::result::ZipError;

use crate::Options;
use crate::encoding::Encoding;
use crate::error::{Error, Result};

pub(crate) struct Archive<'a>(ZipArchive<Cursor<&'a [u8]>>);

impl<'a> Archive<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        ZipArchive::new(Cursor::new(bytes)).map(Self).map_err(|_| Error::damaged("its end is missing or spoiled"))
    }

    /// Refuses an archive that unpacks too far. The sizes that it declares may be false, so it is really unpacked.
    pub fn check_size(&mut self, options: &Options) -> Result<()> {
        let mut room = options.largest_unpacked() as u64;
        for index in 0..self.0.len() {
            let entry = self.0.by_index(index).map_err(unreadable)?;
            if entry.size() > room {
                return Err(Error::too_large());
            }
            // A spoiled picture does no harm, and a spoiled text is found when it is read.
            let mut limited = entry.take(room + 1);
            drop(io::copy(&mut limited, &mut io::sink()));
            room = limited.limit().checked_sub(1).ok_or_else(Error::too_large)?;
        }
        Ok(())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.index_for_name(name).is_some()
    }

    pub fn entry(&mut self, name: &str) -> Result<impl Read> {
        self.0.by_name(name).map_err(|error| match error {
            ZipError::FileNotFound => Error::damaged(format_args!("it has no {name}")),
            error => unreadable(error),
        })
    }

    pub fn bytes(&mut self, name: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.entry(name)?.read_to_end(&mut bytes).map_err(Error::damaged)?;
        Ok(bytes)
    }

    pub fn text(&mut self, name: &str) -> Result<String> {
        Encoding::decode(None, &self.bytes(name)?).map_err(|error| Error::damaged(format_args!("{name}: {error}")))
    }
}

fn unreadable(error: ZipError) -> Error {
    match error {
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => Error::encrypted(),
        error => Error::damaged(error),
    }
}

pub(crate) fn parse_xml(text: &str) -> Result<roxmltree::Document<'_>> {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    roxmltree::Document::parse_with_options(text, options).map_err(Error::damaged)
}

/// The value of an attribute, whatever its namespace.
pub(crate) fn attribute<'a>(node: roxmltree::Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}
