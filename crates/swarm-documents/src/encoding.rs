//! Turns bytes into text, in an encoding that someone has named. Nothing is guessed.

use encoding_rs::{DecoderResult, UTF_8};

use crate::error::{Error, ErrorKind, Result};

/// One of the encodings that browsers know.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Encoding(pub(crate) &'static encoding_rs::Encoding);

impl Encoding {
    /// The encoding with a label such as `windows-1252`, `latin1` or `shift_jis`.
    pub fn named(label: &str) -> Option<Self> {
        encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).map(Self)
    }

    /// Its standard name.
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    /// The text of a file in the encoding of its byte order mark, or else the one that is given, or else UTF-8.
    ///
    /// # Errors
    /// If the bytes are no text in that encoding.
    pub fn decode(given: Option<Self>, bytes: &[u8]) -> Result<String> {
        let Some(Self(given)) = given.filter(|given| given.0 != UTF_8) else { return decode_strictly(UTF_8, bytes) };
        // Most encodings take any bytes, so this slip would otherwise garble each accent in silence.
        let has_mark = encoding_rs::Encoding::for_bom(bytes).is_some();
        if !has_mark && !bytes.is_ascii() && given.is_ascii_compatible() && str::from_utf8(bytes).is_ok() {
            return Err(wrong_encoding(format!("it is UTF-8 text, and not {}", given.name())));
        }
        decode_strictly(given, bytes)
    }
}

pub(crate) fn decode_strictly(encoding: &'static encoding_rs::Encoding, bytes: &[u8]) -> Result<String> {
    let mut decoder = encoding.new_decoder();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    if result != DecoderResult::InputEmpty {
        let line = 1 + text.matches('\n').count();
        return Err(wrong_encoding(format!("line {line} is not {} text", decoder.encoding().name())));
    }
    text.shrink_to_fit();
    Ok(text)
}

fn wrong_encoding(message: String) -> Error {
    Error { kind: ErrorKind::WrongEncoding, ..Error::new(message, "save it as UTF-8, or name its encoding") }
}
