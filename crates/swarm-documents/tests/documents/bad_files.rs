//! Files that are damaged, mislabelled or swollen.

use swarm_documents::{ErrorKind, Options, read};

use crate::support::*;

const FORMATS: [&str; 10] = [
    "guide.docx",
    "guide.odt",
    "guide.epub",
    "guide.rtf",
    "form.pdf",
    "slides.pptx",
    "tickets.xlsx",
    "tickets.xls",
    "tickets.ods",
    "mail.eml",
];

#[test]
fn half_a_file_is_never_taken_for_the_whole() {
    for name in FORMATS.into_iter().chain(["guide.pdf", "partly-scanned.pdf"]) {
        let whole = document(name);
        let mut bytes = fixture(name);
        bytes.truncate(bytes.len() / 2);
        match read(bytes, ending_of(name), &OPTIONS) {
            Ok(half) => assert!(half == whole || !half.warnings.is_empty(), "{name}: {half:?}"),
            Err(error) => assert!(!error.hint.is_empty(), "{name}"),
        }
    }
}

#[test]
fn a_text_under_a_documents_name_is_refused() {
    for ending in ["pdf", "docx", "pptx", "xlsx", "odt", "epub"] {
        assert_has(&refusal("Not found", ending).message, &["name"]);
    }
}

#[test]
fn a_binary_file_is_refused() {
    assert_has(&refusal(b"\x7fELF\x02\x01\x01\0\0\0", "txt").message, &["binary"]);
}

#[test]
fn an_archive_that_unpacks_far_past_the_limit_is_refused() {
    let options = Options { largest: 100_000, ..OPTIONS };
    for name in ["guide.docx", "guide.odt", "guide.epub", "slides.pptx", "tickets.xlsx", "tickets.ods"] {
        let swollen = rezipped(fixture(name), |entry, bytes| match entry {
            "[Content_Types].xml" | "content.xml" | "META-INF/container.xml" => [bytes, vec![b' '; 2 << 20]].concat(),
            _ => bytes,
        });
        assert!(swollen.len() < options.largest);
        assert_eq!(read(swollen, ending_of(name), &options).unwrap_err().kind, ErrorKind::TooLarge, "{name}");
    }
}

fn with_wrong_bytes(mut bytes: Vec<u8>, rng: &mut fastrand::Rng) -> Vec<u8> {
    for _ in 0..rng.usize(..4).min(bytes.len()) {
        let place = rng.usize(..bytes.len());
        bytes[place] = if rng.bool() { rng.u8(..) } else { rng.u8(b'0'..=b'9') };
    }
    bytes
}

#[test]
fn wrong_bytes_give_text_or_an_error_with_a_next_step() {
    for name in FORMATS {
        for seed in 0..20 {
            let bytes = fixture(name);
            let spoilt = if bytes.starts_with(b"PK") {
                rezipped(bytes, |_, entry| with_wrong_bytes(entry, &mut fastrand::Rng::with_seed(seed)))
            } else {
                with_wrong_bytes(bytes, &mut fastrand::Rng::with_seed(seed))
            };
            match read(spoilt, ending_of(name), &OPTIONS) {
                Ok(document) => assert!(!document.text().is_empty(), "{name}, seed {seed}"),
                Err(error) => assert!(!error.message.is_empty() && !error.hint.is_empty(), "{name}, seed {seed}"),
            }
        }
    }
}

#[test]
fn a_word_file_whose_xml_is_ill_formed_is_not_read_in_silence() {
    let spoilt = rezipped(fixture("guide.docx"), |entry, bytes| match entry {
        "word/document.xml" => String::from_utf8(bytes).unwrap().replacen("</w:pPr>", "<w:pPr>", 1).into(),
        _ => bytes,
    });
    match read(spoilt, "docx", &OPTIONS) {
        Ok(document) => assert_has(&document.warnings.concat(), &["damaged"]),
        Err(error) => assert_has(&error.message, &["damaged"]),
    }
}
