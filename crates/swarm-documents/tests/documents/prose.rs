//! Office documents, books, mail and plain text.

use swarm_documents::{Encoding, ErrorKind, Options, read};

use crate::support::*;

const GUIDE: &str = "\
# Guest house

The café opens at seven. Grüße from the official staff.

## Rules

- Leave your boots outside.
- Return the key by noon.

## Prices

| Room | Day | Night |
| --- | --- | --- |
| Loft |  | 40 |
| Cellar | 1,250.00 |  |";

#[test]
fn a_word_processors_formats_all_give_the_same_markdown() {
    for name in ["guide.docx", "guide.odt", "guide.rtf"] {
        assert_eq!(document(name).text(), GUIDE, "{name}");
    }
}

#[test]
fn a_book_keeps_its_text_with_each_cell_under_its_heading() {
    let parts = ["Grüße from the official staff.", "Return the key by noon.", "| Loft |  | 40 |"];
    assert_has(&document("guide.epub").text(), &parts);
}

#[test]
fn a_format_is_told_by_the_content_whatever_the_name() {
    for name in ["guide.docx", "guide.odt", "guide.rtf", "guide.pdf", "slides.pptx", "tickets.xls"] {
        for ending in ["txt", "DOCX", ""] {
            assert_eq!(read(fixture(name), ending, &OPTIONS).unwrap(), document(name), "{name} as {ending}");
        }
    }
}

#[test]
fn slides_keep_their_numbers_past_an_empty_one() {
    let slides = document("slides.pptx");
    let [(1, first), (3, third)] = pages(&slides)[..] else { panic!("{slides:?}") };
    assert_has(first, &["# Spring plan", "Paint the hull"]);
    assert_has(third, &["# Budget", "Rope costs 80", "Ask for a discount."]);
}

#[test]
fn a_mail_has_the_text_of_its_attachments() {
    let parts = ["Grüße und Preise", "desk@example.com", "café included", "form.pdf", "Kittiwake"];
    assert_has(&document("mail.eml").text(), &parts);
}

fn text_in(label: Option<&str>, bytes: &[u8]) -> Result<String, ErrorKind> {
    let options = Options { encoding: label.map(|label| Encoding::named(label).unwrap()), ..OPTIONS };
    read(bytes.into(), "txt", &options).map(|document| document.text()).map_err(|error| error.kind)
}

#[test]
fn a_text_is_read_in_the_encoding_that_is_named() {
    assert_eq!(text_in(Some("Windows-1252"), b"caf\xe9\r\n\x80 5"), Ok("café\n€ 5".into()));
    assert_eq!(text_in(Some("shift_jis"), b"\x93\xfa\x96\x7b"), Ok("日本".into()));
    assert!(Encoding::named("klingon").is_none());
}

#[test]
fn a_byte_order_mark_comes_before_the_named_encoding() {
    assert_eq!(text_in(Some("latin1"), b"\xff\xfec\0a\0f\0\xe9\0"), Ok("café".into()));
    assert_eq!(text_in(Some("latin1"), "\u{feff}café".as_bytes()), Ok("café".into()));
}

#[test]
fn an_encoding_is_never_guessed() {
    assert_eq!(text_in(None, b"caf\xe9"), Err(ErrorKind::WrongEncoding));
    assert_eq!(text_in(Some("shift_jis"), b"caf\xe9"), Err(ErrorKind::WrongEncoding));
    assert_eq!(text_in(Some("latin1"), "café".as_bytes()), Err(ErrorKind::WrongEncoding));
}
