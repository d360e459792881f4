//! Tells a damaged page from an empty or a short one. The interpreter takes what it can get, and does not say.

use std::io;

use flate2::read::DeflateDecoder;
use hayro::hayro_syntax::Filter;
use hayro::hayro_syntax::object::{Array, Object, Stream};
use hayro::hayro_syntax::page::Page;

const CONTENTS: &[u8] = b"Contents";
const ZLIB_HEADER: usize = 2;

/// For a page that draws nothing.
pub(super) fn has_unreadable_content(page: &Page<'_>) -> bool {
    match page.page_stream() {
        Some(content) => content.iter().any(|byte| !byte.is_ascii()),
        None => page.raw().contains_key(CONTENTS) && !matches!(page.raw().get(CONTENTS), Some(Object::Null(_))),
    }
}

/// Whether a part of its content cannot be unpacked to its end.
pub(super) fn breaks_off(page: &Page<'_>) -> bool {
    match page.raw().get::<Array<'_>>(CONTENTS) {
        Some(parts) => parts.iter::<Stream<'_>>().any(|part| cannot_be_unpacked(&part)),
        None => page.raw().get(CONTENTS).is_some_and(|content| cannot_be_unpacked(&content)),
    }
}

/// The checksum is passed over, since some programs write a wrong one.
fn cannot_be_unpacked(stream: &Stream<'_>) -> bool {
    let packed = stream.raw_data();
    stream.filters().first() == Some(&Filter::FlateDecode)
        && packed.len() > ZLIB_HEADER
        && io::copy(&mut DeflateDecoder::new(&packed[ZLIB_HEADER..]), &mut io::sink()).is_err()
}
