use std::io::{Cursor, Write};

use swarm_documents::{Document, Error, Options, Place};

pub const OPTIONS: Options = Options { largest: 10 << 20, encoding: None };

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn ending_of(name: &str) -> &str {
    name.rsplit_once('.').unwrap().1
}

pub fn document(name: &str) -> Document {
    swarm_documents::read(fixture(name), ending_of(name), &OPTIONS).unwrap()
}

pub fn refusal(bytes: impl Into<Vec<u8>>, ending: &str) -> Error {
    swarm_documents::read(bytes.into(), ending, &OPTIONS).unwrap_err()
}

pub fn pages(document: &Document) -> Vec<(u32, &str)> {
    let page = |place: &Place| if let Place::Page(number) = place { *number } else { 0 };
    document.parts.iter().map(|part| (page(&part.place), part.text.as_str())).collect()
}

/// A copy of an archive, in which `change` has had its way with each entry.
pub fn rezipped(archive: Vec<u8>, change: impl Fn(&str, Vec<u8>) -> Vec<u8>) -> Vec<u8> {
    let mut old = zip::ZipArchive::new(Cursor::new(archive)).unwrap();
    let mut new = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..old.len() {
        let mut entry = old.by_index(index).unwrap();
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let mut bytes = Vec::new();
        std::io::copy(&mut entry, &mut bytes).unwrap();
        new.start_file(&name, zip::write::SimpleFileOptions::default()).unwrap();
        new.write_all(&change(&name, bytes)).unwrap();
    }
    new.finish().unwrap().into_inner()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
