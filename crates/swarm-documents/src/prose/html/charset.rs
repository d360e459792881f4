//! The encoding that a page declares.

use encoding_rs::{Encoding, WINDOWS_1252};

use crate::encoding::decode_strictly;
use crate::error::Result;

/// A declaration belongs in the first kilobyte, and browsers heed one that comes after long comments and scripts too.
const LATEST_DECLARATION: usize = 64 << 10;

/// The text of a file, in the encoding that it declares, or else in the one that is given.
pub(crate) fn decode(bytes: &[u8], given: Option<crate::Encoding>) -> Result<String> {
    match declared_encoding(bytes) {
        Some(declared) => decode_strictly(declared, bytes),
        None => crate::Encoding::decode(given, bytes),
    }
}

pub(crate) fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let (start, _) = WINDOWS_1252.decode_without_bom_handling(&bytes[..bytes.len().min(LATEST_DECLARATION)]);
    let page = dom_query::Document::from(&*start);
    let in_meta = page.select("meta").nodes().iter().find_map(|meta| match meta.attr("charset") {
        Some(label) => Encoding::for_label_no_replacement(label.as_bytes()),
        None => charset_in(&meta.attr("content").filter(|_| meta.has_attr("http-equiv"))?.to_lowercase()),
    });
    let in_xml_declaration = || label_after(start.strip_prefix("<?xml")?.split_once("?>")?.0, "encoding=");
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    in_meta.or_else(in_xml_declaration).map(Encoding::output_encoding)
}

/// `content_type` is in lower case.
pub(crate) fn charset_in(content_type: &str) -> Option<&'static Encoding> {
    label_after(content_type, "charset=")
}

fn label_after(text: &str, key: &str) -> Option<&'static Encoding> {
    let label = text.split_once(key)?.1.split([';', '"', '\'', ' ']).find(|label| !label.is_empty())?;
    Encoding::for_label_no_replacement(label.as_bytes())
}
