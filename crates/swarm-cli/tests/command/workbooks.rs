//! Workbooks as the input and the output of a batch.

use serde_json::{Value, json};
use swarm_standin::{Act, Standin};

use crate::sheets::{CSV_AS_SHOWN, python, save_with_libreoffice};
use crate::support::*;

const PASS_ON: &str = "Layers: [{ChangeTaskFns: trim}]";

fn desk() -> Desk {
    let names = ["tickets.xlsx", "tickets.xls", "tickets.ods", "tickets.csv", "never-calculated.xlsx"];
    names.into_iter().fold(Desk::new().file("b.yaml", PASS_ON), |desk, name| desk.file(name, document(name)))
}

fn results(desk: &Desk, arguments: &[&str]) -> Vec<Value> {
    let rows = desk.swarm(&[&["batch", "b.yaml"], arguments].concat()).ends(0, &[]).json_lines();
    rows.iter().map(|row| row["results"][0].clone()).collect()
}

#[test]
fn a_title_and_a_header_of_two_rows_give_plain_columns() {
    let desk = desk();
    for name in ["tickets.xlsx", "tickets.xls", "tickets.ods"] {
        assert_eq!(
            results(&desk, &[name, "--task", "%%task%%|%%number%%|%%postcode%%|%%opened%%|%%paid%%"]),
            ["Lost key|0007|01067|04.03.2026|1,250.00", "Tür klemmt,\nzweimal|0012||31.03.2026|-0.50"],
            "{name}"
        );
    }
}

#[test]
fn a_sheet_is_chosen_by_its_name_in_any_case() {
    let desk = desk();
    assert_eq!(results(&desk, &["tickets.xlsx", "--sheet", "archive"]), ["Old matter"]);
    desk.swarm(&["batch", "b.yaml", "tickets.ods", "--sheet", "Archiv"]).ends(2, &["no sheet `Archiv`", "Archive"]);
    desk.swarm(&["batch", "b.yaml", "tickets.xls", "--task", "text"]).ends(2, &["sheet `Tickets`", "`Archive`"]);
    desk.swarm(&["batch", "b.yaml", "tickets.csv", "--sheet", "Archive"]).ends(2, &["sheet"]);
}

#[test]
fn a_batch_names_the_sheets_that_it_leaves_unread_unless_one_was_chosen() {
    let desk = desk().file("plain.csv", "task\nLost key\n");
    let notice = "Only the sheet `Tickets` is read. `--sheet` chooses another: `Archive`.";
    desk.swarm(&["batch", "b.yaml", "tickets.xlsx"]).ends(0, &[notice]);
    for chosen in [&["tickets.xlsx", "--sheet", "Tickets"][..], &["plain.csv"]] {
        let ran = desk.swarm(&[&["batch", "b.yaml"], chosen].concat()).ends(0, &[]);
        assert!(!ran.err.contains("Only the sheet"), "{}", ran.err);
    }
}

#[test]
fn an_evaluation_a_tuning_and_examples_take_a_sheet_too() {
    let examples = "Knowledge: {k: {Examples: tickets.xlsx, Sheet: Archive, Task: task, Result: task}}
Layers: [{Research: {Knowledge: k}}]";
    let desk = desk().file("examples.yaml", examples);
    assert_has(&desk.swarm(&["run", "examples.yaml", "an old matter"]).ok(), &["Old matter"]);
    for command in [&["eval", "b.yaml"][..], &["tune", "-o", "tuned"]] {
        let flags = ["tickets.xlsx", "--sheet", "archive", "--expect", "paid"];
        desk.swarm(&[command, &flags].concat()).ends(2, &["sheet `Archive`", "`paid`"]);
    }
}

#[test]
fn a_formula_without_a_value_stops_the_batch() {
    desk().swarm(&["batch", "b.yaml", "never-calculated.xlsx"]).ends(2, &["G5"]);
}

#[test]
fn a_resumed_batch_stays_on_its_sheet() {
    let desk = desk().file("b.yaml", "Layers: [{ChangeTaskFns: trim, Checkpoint: true}]");
    desk.swarm(&["batch", "b.yaml", "tickets.xlsx", "--sheet", "Archive", "-o", "out.csv"]).ends(3, &[]);
    desk.swarm(&["resume", "last", "--approve"]).ok();
    assert_has(&desk.read("out.csv"), &["Old matter,Old matter"]);
}

#[test]
#[ignore = "needs the real LibreOffice and openpyxl"]
fn a_workbook_that_libreoffice_saved_gives_the_rows_of_its_csv() {
    let make = r##"
import datetime, openpyxl
book = openpyxl.Workbook()
book.active.append(["Orders of the week"])
book.active.append([])
book.active.append(["task", "value"])
noon = datetime.datetime(2026, 3, 4, 12, 5, 9)
for value, form in [
    (7, "00000"), (0.1 + 0.2, "General"), (1234567.891, "#,##0.00"), (0.256, "0%"), (True, "General"),
    (-5, "0.00;(0.00)"), (9.5, '#,##0.00 "EUR"'), (12345.678, "0.00E+00"), (0.75, "# ?/?"), ("007", "@"),
    (noon, "yyyy-mm-dd hh:mm"), (noon, "d mmm yyyy"), (noon, "h:mm AM/PM"), (1.5, "[h]:mm"), (2.675, "0.00"),
    ("=1/0", "General"), ('="a"&"b"', "General"), (123456789012, "0"), ("one\ntwo, \"three\"", "General"),
]:
    book.active.append([f"as {form}", value])
    book.active.cell(book.active.max_row, 2).number_format = form
book.save("orders.xlsx")"##;
    let desk = desk();
    python(&desk, make);
    let rows_of = |format: &str| {
        save_with_libreoffice(&desk, "orders.xlsx", format);
        let name = format!("saved/orders.{}", format.split(':').next().unwrap());
        results(&desk, &[&name, "--task", "%%task%% = %%value%%"])
    };
    let expected = rows_of(CSV_AS_SHOWN);
    assert_eq!(expected.len(), 19);
    for format in ["xlsx", "xls", "ods"] {
        assert_eq!(rows_of(format), expected, "{format}");
    }
}

#[test]
#[ignore = "needs the real LibreOffice and openpyxl"]
fn other_programs_read_our_workbook_back_unchanged() {
    let texts = ["=1+1", "007", "1e5", "3/4", "TRUE", "+49 30", "Grüße 😀", "two\nlines", "_x0041_ <b>&amp;"];
    let host = Standin::start(|asked| Act::say(json!({"said": asked.prompt(), "count": 2.5}).to_string()));
    let yaml = "Layers: [{Prompt: '%%TASK%%', Schema: {type: object, properties: {said: {type: string}, count: {type: number}}}}]";
    let input: String = texts.iter().map(|text| format!("{}\n", json!({"task": text}))).collect();
    let desk = Desk::with_brain(yaml, &host, "").file("in.jsonl", input).file("b.yaml", PASS_ON);
    desk.swarm(&["batch", "b", "in.jsonl", "-o", "out.xlsx"]).ok();

    let read = r#"
import json, openpyxl
from openpyxl.utils.escape import unescape
sheet = openpyxl.load_workbook("out.xlsx").active
value = lambda cell: unescape(cell.value) if cell.data_type == "s" else cell.value
columns = {column[0].value: [value(cell) for cell in column[1:]] for column in sheet.columns}
kinds = sorted({cell.data_type for row in sheet.rows for cell in row})
print(json.dumps({**columns, "kinds": kinds, "frozen": sheet.freeze_panes, "filter": sheet.auto_filter.ref == sheet.dimensions}))"#;
    let seen: Value = serde_json::from_str(&python(&desk, read)).unwrap();
    assert_eq!([&seen["task"], &seen["said"]], [&json!(texts); 2], "{seen}");
    assert_eq!(seen["count"], json!(vec![2.5; texts.len()]));
    assert_eq!(json!([seen["kinds"], seen["frozen"], seen["filter"]]), json!([["n", "s"], "A2", true]));

    save_with_libreoffice(&desk, "out.xlsx", CSV_AS_SHOWN);
    assert_eq!(results(&desk, &["saved/out.csv", "--task", "said"]), texts);
}
