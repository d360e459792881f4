//! Refuses a PDF that unpacks too far. The interpreter would unpack it all into memory.

use std::io::{self, Read};

use flate2::read::{DeflateDecoder, ZlibDecoder};
use hayro::hayro_syntax::object::{Name, Object, Stream};
use hayro::hayro_syntax::{Filter, Pdf};
use memchr::memmem;

use crate::error::{Error, Result};

/// Checks the streams that list the objects, which are unpacked when the file is opened.
pub(super) fn check_directories(bytes: &[u8], most: usize) -> Result<()> {
    let mut room = most;
    let mut end_of_last = 0;
    for start in memmem::find_iter(bytes, b"stream") {
        let before = &bytes[std::mem::replace(&mut end_of_last, start)..start];
        if memmem::find(before, b"/ObjStm").or_else(|| memmem::find(before, b"/XRef")).is_some() {
            let layers = memmem::find_iter(before, b"/Fl").count();
            let size = inflated_size(bytes[start + b"stream".len()..].trim_ascii_start(), layers, room);
            room = room.checked_sub(size).ok_or_else(Error::too_large)?;
        }
    }
    Ok(())
}

/// Checks all that reading the text may unpack.
pub(super) fn check_streams(pdf: &Pdf, most: usize) -> Result<()> {
    let mut room = most;
    for stream in pdf.objects().into_iter().filter_map(Object::into_stream) {
        let is = |key: &[u8], name: &[u8]| stream.dict().get::<Name<'_>>(key).is_some_and(|value| *value == *name);
        if !is(b"Subtype", b"Image") && !is(b"Type", b"EmbeddedFile") {
            room = room.checked_sub(unpacked_size(&stream, room)).ok_or_else(Error::too_large)?;
        }
    }
    Ok(())
}

/// It counts no further than just past `most`.
pub(super) fn unpacked_size(stream: &Stream<'_>, most: usize) -> usize {
    let packed = stream.raw_data();
    let filters = stream.filters();
    let layers = filters.iter().take_while(|filter| **filter == Filter::FlateDecode).count();
    let size = inflated_size(&packed, layers, most);
    let at_worst = filters[layers..].iter().fold(size, |size, filter| size.saturating_mul(greatest_ratio(*filter)));
    if at_worst == size || at_worst / 4 > most {
        return at_worst;
    }
    stream.decoded().map_or(0, |unpacked| unpacked.len())
}

/// The formats of pictures count as 1, since the size of a picture is told by its pixels.
fn greatest_ratio(filter: Filter) -> usize {
    match filter {
        Filter::FlateDecode => 1032,
        Filter::LzwDecode => 1365,
        Filter::RunLengthDecode => 64,
        _ => 1,
    }
}

fn inflated_size(packed: &[u8], layers: usize, most: usize) -> usize {
    let size_through = |inflate: for<'a> fn(Box<dyn Read + 'a>) -> Box<dyn Read + 'a>| {
        let unpacked = (0..layers.min(8)).fold(Box::new(packed) as Box<dyn Read>, |inner, _| inflate(inner));
        let limit = most as u64 + 1;
        let mut limited = unpacked.take(limit);
        // What comes before an error is used too.
        drop(io::copy(&mut limited, &mut io::sink()));
        (limit - limited.limit()) as usize
    };
    match size_through(|inner| Box::new(ZlibDecoder::new(inner))) {
        0 => size_through(|inner| Box::new(DeflateDecoder::new(inner))),
        size => size,
    }
}
