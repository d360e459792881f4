//! PDFs from a browser, a word processor and a library.

use swarm_documents::{PdfPages, Viewer};

use crate::support::*;

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn words_come_whole_without_ligatures() {
    for name in ["printed.pdf", "guide.pdf"] {
        assert_has(&document(name).text(), &["Guest house", "The café opens at seven. Grüße from the official staff."]);
    }
}

#[test]
fn each_cell_stands_under_its_heading() {
    for name in ["printed.pdf", "guide.pdf"] {
        let rows = ["| Room | Day | Night |", "| Loft |  | 40 |", "| Cellar | 1,250.00 |  |"];
        assert_has(&document(name).text(), &rows);
    }
}

#[test]
fn a_table_keeps_its_header_and_its_empty_columns_on_the_next_page() {
    let second_page = "| Text | Debit | Credit |\n| --- | --- | --- |\n| Refund |  | 12.50 |\n| Interest |  | 0.75 |";
    assert_eq!(pages(&document("statement.pdf"))[1], (2, second_page));
}

#[test]
fn columns_are_read_one_after_the_other() {
    assert_eq!(
        on_one_line(&document("columns.pdf").text()),
        "The ferry leaves the north pier at six and calls at both islands before it turns for home. \
         Tickets are sold on board, and bicycles travel free of charge outside the summer months. \
         Walkers should keep to the marked paths, since the cliffs are soft after rain and the tide \
         covers the causeway twice a day. Dogs stay on a lead wherever sheep are grazing nearby."
    );
}

#[test]
fn cells_of_several_lines_are_no_columns() {
    assert_has(
        &document("wrapped-cells.pdf").text(),
        &["| Ferry | The ferry leaves", "summer months. | Walkers should keep", "grazing nearby. |\n| Bus | None |"],
    );
}

#[test]
fn right_to_left_text_is_in_reading_order() {
    let lines = ["הספרייה נפתחת בשעה 10 בבוקר", "المكتبة مغلقة يوم الجمعة"];
    assert_has(&document("right-to-left.pdf").text(), &lines);
}

#[test]
fn a_forms_values_stand_beside_their_labels() {
    assert_has(&document("form.pdf").text(), &["| Boat: | Kittiwake |", "| Berth: | C14 |"]);
}

#[test]
fn a_bad_page_costs_that_page_with_a_warning() {
    let read = document("bad-page.pdf");
    assert_eq!(pages(&read)[..2], [(1, "First page"), (3, "Third page")]);
    assert_has(pages(&read)[2].1, &["Line 0"]);
    assert_eq!(read.warnings, ["the damaged page 2 cannot be read", "the damaged page 4 can be read only in part"]);
}

#[test]
fn scanned_pages_are_listed() {
    let read = document("partly-scanned.pdf");
    assert_eq!(pages(&read), [(1, "Notes for the house sitter")]);
    assert_eq!(read.scanned_pages, [2, 3, 4]);
    assert_eq!(swarm_documents::listed_pages(&[2, 3, 4, 7]), "pages 2-4, 7");
}

#[test]
fn a_scanned_page_is_drawn_for_ocr() {
    let pages = PdfPages::open(fixture("partly-scanned.pdf"), &OPTIONS).unwrap();
    let drawn = image::load_from_memory(&pages.picture(2, Viewer::Model).unwrap().bytes).unwrap().into_luma8();
    let has_ink = |rows: std::ops::Range<u32>| {
        drawn.enumerate_pixels().any(|(_, row, pixel)| rows.contains(&row) && pixel.0[0] < 100)
    };
    assert!((1990..=2000).contains(&drawn.height()));
    assert!(has_ink(0..500));
    assert!(!has_ink(500..2000));
}
