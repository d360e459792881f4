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
fn clauses_have_the_labels_by_which_the_text_refers_to_them() {
    for name in ["contract.docx", "contract.odt", "contract.rtf"] {
        let text = document(name).text().split_whitespace().collect::<Vec<_>>().join(" ");
        let clauses = "Article I Rent I.1 Due monthly (a) by transfer (b) in cash Between the clauses. \
            I.2 Late fee Article II Term II.1 One year";
        assert!(text.starts_with(clauses), "{name}: {text}");
    }
}

#[test]
fn signs_and_answers_come_as_they_are_shown() {
    for name in ["contract.docx", "contract.odt", "contract.rtf"] {
        let text = document(name).text();
        assert_has(&text, &["Take 5 μg of 10^2"]);
        // LibreOffice writes no tick into RTF.
        assert!(text.contains("☒ pets") || name == "contract.rtf", "{name}: {text}");
        assert!(!text.contains("SECRET") && !text.contains("FORMCHECKBOX"), "{name}: {text}");
    }
}

#[test]
fn an_rtf_form_keeps_its_answers() {
    let field = |inner: &str| format!(r"{{\field{{\*\fldinst FORM {{\*\formfield{{{inner}}}}}}}{{\fldrslt}}}} ");
    let fields = [r"\fftype1\ffres25\ffdefres1", r"\fftype1\ffres0", r"\fftype2\ffres1{\*\ffl Low}{\*\ffl High}"];
    let form = format!(r"{{\rtf1 {}\par}}", fields.map(field).concat());
    assert_eq!(read(form.into(), "rtf", &OPTIONS).unwrap().text(), "☒ ☐ High");
}

#[test]
fn an_equation_is_kept_or_warned_of() {
    assert_has(&document("contract.odt").text(), &["((a+1)/2)"]);
    assert_has(&document("contract.rtf").warnings.concat(), &["equations"]);
}

#[test]
fn a_word_file_keeps_its_equations_without_its_deleted_rows() {
    let text = document("contract.docx").text();
    assert!(text.ends_with("((a+1)/2)\n\n| Kept row |\n| --- |"), "{text}");
}

#[test]
fn an_attached_text_is_read_in_its_own_charset_or_the_named_one_and_never_garbled() {
    let read_mail = |kind: &str, encoding: Option<&str>| {
        let head = "Subject: List\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nHello\n--b\n";
        let part = "Content-Disposition: attachment; filename=a.csv\nContent-Transfer-Encoding: quoted-printable";
        let mail = format!("{head}Content-Type: {kind}\n{part}\n\nM=FCller\n--b--\n");
        read(mail.into(), "eml", &Options { encoding: encoding.and_then(Encoding::named), ..OPTIONS }).unwrap()
    };
    assert_has(&read_mail("text/csv; charset=latin1", Some("shift_jis")).text(), &["Müller"]);
    assert_has(&read_mail("text/csv", Some("latin1")).text(), &["Müller"]);
    assert_has(&read_mail("text/csv", None).warnings.concat(), &["a.csv is left out", "UTF-8"]);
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
