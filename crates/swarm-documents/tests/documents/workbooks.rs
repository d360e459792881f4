//! Workbooks in and out.

use swarm_documents::{Place, Sheet, Value, Workbook, WorkbookWriter};

use crate::support::*;

fn sheets(name: &str) -> Vec<Sheet> {
    Workbook::read(fixture(name), ending_of(name), &OPTIONS).unwrap().sheets
}

fn cells(sheet: &Sheet) -> Vec<Vec<&str>> {
    sheet.rows().map(|(_, cells)| cells).collect()
}

#[test]
fn cells_come_as_the_spreadsheet_shows_them() {
    for name in ["tickets.xlsx", "tickets.xls", "tickets.ods"] {
        let sheets = sheets(name);
        assert_eq!(
            cells(&sheets[2])[3..],
            [
                ["Lost key", "0007", "01067", "04.03.2026", "1,250.00", "12.5%", "2500"],
                ["Tür klemmt,\nzweimal", "0012", "", "31.03.2026", "-0.50", "100.0%", "-1"],
            ],
            "{name}"
        );
        assert!(sheets[2].merges().iter().any(|merge| merge.rows == (2..3) && merge.columns == (1..3)), "{name}");
    }
}

#[test]
fn a_loss_that_only_its_colour_shows_gets_a_minus() {
    for name in ["losses.xlsx", "losses.ods"] {
        assert_eq!(cells(&sheets(name)[0]), [["-1,234", "(1,234)", "1,234 CR", "-1,234"]], "{name}");
    }
}

#[test]
fn as_a_document_it_has_a_part_for_each_visible_sheet() {
    for name in ["tickets.xlsx", "tickets.xls", "tickets.ods"] {
        let read = document(name);
        let places: Vec<_> = read.parts.iter().map(|part| part.place.clone()).collect();
        assert_eq!(places, [Place::Sheet("Tickets".into()), Place::Sheet("Archive".into())], "{name}");
        assert_has(&read.text(), &["## Tickets\n\nTickets of March\n\n| task |", "| Lost key | 0007 |"]);
        assert_eq!(read.warnings, ["the hidden sheet `Lists` is left out"], "{name}");
    }
}

#[test]
fn a_formula_that_was_never_calculated_is_not_taken_for_an_empty_cell() {
    assert_has(&sheets("never-calculated.xlsx")[2].require_values().unwrap_err().message, &["G5"]);
    assert_eq!(sheets("tickets.xlsx")[2].require_values(), Ok(()));
}

fn written(rows: Vec<Vec<Value>>) -> (Sheet, usize) {
    let mut writer = WorkbookWriter::new("Results", &["first".into(), "second".into()]).unwrap();
    rows.into_iter().try_for_each(|row| writer.add_row(row)).unwrap();
    let mut bytes = Vec::new();
    let cut = writer.finish(&mut bytes).unwrap();
    (Workbook::read(bytes, "xlsx", &OPTIONS).unwrap().sheets.remove(0), cut)
}

#[test]
fn any_text_that_is_written_is_read_back_unchanged() {
    let bits = ["=1+1", "007", "1e5", " ", "\n", "\t", "<&>", "_x0041_", "\u{1}", "😀", "3/4", "TRUE", "'", "é"];
    let mut rng = fastrand::Rng::with_seed(17);
    let mut text = || (0..rng.usize(1..5)).map(|_| bits[rng.usize(..bits.len())]).collect::<String>();
    let texts: Vec<[String; 2]> = (0..300).map(|_| [format!("{}.", text()), format!(".{}", text())]).collect();
    let (sheet, _) = written(texts.iter().map(|row| row.iter().cloned().map(Value::Text).collect()).collect());
    for (read, wrote) in cells(&sheet)[1..].iter().zip(&texts) {
        assert_eq!(read, wrote);
    }
    assert_eq!(sheet.rows().count(), texts.len() + 1);
}

#[test]
fn a_text_too_long_for_a_cell_is_counted() {
    let (sheet, cut) = written(vec![vec![Value::Text("😀".repeat(20_000)), Value::Number(0.5)]]);
    assert_eq!(cut, 1);
    assert!(cells(&sheet)[1][0].encode_utf16().count() <= 32_767);
    assert_eq!(cells(&sheet)[1][1], "0.5");
}
