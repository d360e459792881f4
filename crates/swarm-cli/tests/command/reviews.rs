//! Ruling on a batch's waiting rows in its output.

use serde_json::{Value, json};
use swarm_standin::{Act, Standin};

use crate::sheets::{CSV_AS_SHOWN, Sheet, put, python, save_with_libreoffice};
use crate::support::*;

const LABEL: &str = "Layers: [{Prompt: '%%TASK%%', Choices: [food, tools, 'toys, games'], Checkpoint: true}]";
const BATCH: [&str; 5] = ["batch", "b", "in.csv", "-o", "out.csv"];

/// A batch of four rows, in each of which `food` waits.
fn waiting(host: &Standin, command: &[&str]) -> Desk {
    let desk = Desk::with_brain(LABEL, host, "");
    put(&desk, "in.csv", "task\napple\nhammer\nnoise\nkite\n");
    desk.swarm(command).ends(3, &["--rulings"]);
    desk
}

fn food() -> Standin {
    Standin::start(|_| Act::say("food"))
}

fn out(desk: &Desk) -> Sheet {
    Sheet::read(desk, "out.csv")
}

fn rule(desk: &Desk, sheet: Sheet, more: &[&str]) -> Ran {
    sheet.save(desk, "copy.csv");
    desk.swarm(&[&["resume", "last", "--rulings", "copy.csv"], more].concat())
}

#[test]
fn rulings_are_read_from_a_copy_that_is_sorted_and_shortened() {
    let host = food();
    let desk = waiting(&host, &BATCH);
    assert_eq!(out(&desk).header[6..], ["proposed", "ruling", "swarm_id"]);
    let mut sheet = out(&desk).with(1, "ruling", " Approve").with(2, "proposed", "Tools").with(3, "ruling", "reject");
    sheet.rows.pop();
    rule(&desk, sheet.reversed(), &[]).ends(3, &["settled: 3 by a person"]);
    assert_eq!(out(&desk).column("result"), ["food", "tools", "", ""]);
    assert_eq!(out(&desk).column("status"), ["done", "done", "done", "waiting"]);
    assert_eq!(out(&desk).column("proposed"), ["", "", "", "food"]);
    assert_eq!(host.count(), 4);
}

#[test]
fn a_heading_that_is_respelt_is_not_taken_for_a_column_of_the_users() {
    let host = food();
    let desk = waiting(&host, &BATCH);
    let mut sheet = out(&desk).with(1, "ruling", "approve").with(1, "id", "7");
    sheet.header[8] = "Swarm Id".into();
    rule(&desk, sheet, &[]).ends(3, &["settled: 1 by a person"]);
}

#[test]
fn one_wrong_ruling_keeps_all_from_being_applied() {
    let host = food();
    let desk = waiting(&host, &BATCH);
    let sheet = out(&desk).with(1, "ruling", "approve");
    let cases = [
        ("proposed", "tols", "not among the `Choices` (did you mean `tools`?"),
        ("proposed", "", "`proposed` is empty"),
        ("result", "tools", "a correction goes under `proposed`"),
        ("ruling", "perhaps", "`perhaps` is no ruling"),
        ("swarm_id", "", "no row that waits"),
        ("swarm_id", "0123456789ab-2-q00000000000", "belongs to run 0123456789ab"),
    ];
    for (column, text, why) in cases {
        rule(&desk, sheet.clone().with(2, column, text), &[]).ends(2, &["no ruling of", "row 2", why]);
    }
    rule(&desk, out(&desk), &[]).ends(2, &["holds no ruling"]);
    desk.swarm(&["resume", "last", "--rulings", "in.csv"]).ends(2, &["no column `swarm_id`"]);
    desk.swarm(&["resume", "last"]).ends(3, &["0 of 4 rows done"]);
}

#[test]
fn a_row_that_no_longer_waits_is_refused() {
    let host = food();
    let desk = waiting(&host, &BATCH);
    let sheet = out(&desk).with(1, "ruling", "approve").with(2, "ruling", "reject");
    desk.swarm(&["resume", "last", "--at", "2", "--edit", "tools"]).ends(3, &[]);
    rule(&desk, sheet, &[]).ends(2, &["row 2", "no longer waits"]);
    assert_eq!(out(&desk).column("status")[0], "waiting");
}

#[test]
fn force_takes_an_edit_that_does_not_fit() {
    let host = food();
    let desk = waiting(&host, &BATCH);
    let sheet = out(&desk).with(3, "proposed", "sounds");
    rule(&desk, sheet.clone(), &[]).ends(2, &["--force"]);
    rule(&desk, sheet, &["--force"]).ends(3, &[]);
    assert_eq!(out(&desk).column("result")[2], "sounds");
}

#[test]
fn an_edit_on_the_command_line_that_is_not_taught_only_gets_a_warning() {
    let host = food();
    let desk = waiting(&host, &BATCH);
    desk.swarm(&["resume", "last", "--at", "3", "--edit", "sounds"]).ends(3, &["warning", "an edit is taken though"]);
    assert_eq!(out(&desk).column("result")[2], "sounds");
}

#[test]
fn an_edit_must_fit_the_schema() {
    let host = Standin::start(|_| Act::say(r#"{"count": 2}"#));
    let yaml =
        "Layers: [{Prompt: Ask, Schema: {type: object, properties: {count: {type: integer}}}, Checkpoint: true}]";
    let desk = Desk::with_brain(yaml, &host, "").file("in.csv", "task\na\n");
    desk.swarm(&BATCH).ends(3, &[]);
    rule(&desk, out(&desk).with(1, "proposed", r#"{"count": "two"}"#), &[]).ends(2, &["does not fit the `Schema`"]);
    rule(&desk, out(&desk).with(1, "proposed", "three"), &[]).ends(2, &["is not JSON"]);
    rule(&desk, out(&desk).with(1, "proposed", r#"{"count": 3}"#), &[]).ok();
    assert_eq!(out(&desk).column("count"), ["3"]);
}

#[test]
fn what_a_spreadsheet_does_by_itself_is_no_ruling() {
    let desk = Desk::new().file("b/brain.yaml", "Layers: [{ChangeTaskFns: trim, Checkpoint: true}]");
    let desk = desk.file("in.csv", "task\n=A1\ntrue\n\"two\nlines\"\n2026-03-04\n");
    desk.swarm(&BATCH).ends(3, &[]);
    let saved = out(&desk).with(2, "proposed", "TRUE").with(3, "proposed", "two\r\nlines");
    rule(&desk, saved.clone(), &[]).ends(2, &["holds no ruling"]);
    rule(&desk, saved.with(4, "proposed", "3/4/2026"), &[]).ends(2, &["`2026-03-04` has become `3/4/2026`"]);
}

#[test]
fn a_rows_number_names_its_question_if_it_has_only_one() {
    let yaml = "Layers: [{ResultToTasksFns: lines}, {ChangeTaskFns: trim, Checkpoint: true}]";
    let desk = Desk::new().file("b/brain.yaml", yaml).file("in.csv", "task\none\n\"two\nthree\"\n");
    desk.swarm(&BATCH).ends(3, &[]);
    assert_eq!(out(&desk).column("proposed"), ["one", "two", "three"]);
    desk.swarm(&["resume", "last", "--at", "2", "--approve"]).ends(2, &["2 checkpoints", "2.1, 2.2"]);
    desk.swarm(&["resume", "last", "--at", "1", "--edit", "uno"]).ends(3, &[]);
    rule(&desk, out(&desk).with(3, "proposed", "tres"), &[]).ends(3, &[]);
    assert_eq!(out(&desk).column("result"), ["uno", "tres", ""]);
}

#[test]
fn columns_of_the_input_with_our_names_are_not_taken_for_ours() {
    let host = food();
    let desk = Desk::with_brain(LABEL, &host, "").file("in.csv", "task,ruling,proposed,swarm_id\napple,reject,x,y\n");
    desk.swarm(&BATCH).ends(3, &[]);
    rule(&desk, out(&desk).with(1, "swarm_proposed", "tools"), &[]).ok();
    assert_eq!(out(&desk).column("result"), ["tools"]);
}

#[test]
fn a_review_that_is_under_way_outlasts_a_resume_and_an_update() {
    let host = food();
    let desk = waiting(&host, &BATCH);
    out(&desk).with(2, "proposed", "tools").with(1, "note", "sure").save(&desk, "out.csv");
    desk.swarm(&["resume", "last", "--at", "1", "--approve"]).ends(3, &[]);
    put(&desk, "in.csv", "task\nbread\n");
    desk.swarm(&[&BATCH[..], &["--update"]].concat()).ends(3, &["1 new", "Still waiting for a ruling: 3 rows"]);
    assert_eq!(out(&desk).column("proposed"), ["", "tools", "food", "food", "food"]);

    out(&desk).with(5, "ruling", "approve").save(&desk, "out.csv");
    desk.swarm(&["resume", "last", "--rulings", "out.csv"]).ends(3, &["Still waiting for a ruling: 2 rows"]);
    assert_eq!(out(&desk).column("result"), ["food", "tools", "", "", "food"]);
    assert_eq!(out(&desk).column("note")[0], "sure");
    assert_eq!(desk.swarm(&["runs", "--json"]).json()[0]["status"], "waiting");
    assert_eq!(host.count(), 5);
}

#[test]
fn a_file_that_has_left_its_folder_can_still_be_ruled_on() {
    let host = food();
    let desk = Desk::with_brain(LABEL, &host, "");
    put(&desk, "in/a.txt", "apple");
    desk.swarm(&["batch", "b", "in", "-o", "out.csv", "--update"]).ends(3, &[]);
    std::fs::remove_dir_all(desk.path("in")).unwrap();
    rule(&desk, out(&desk).with(1, "ruling", "approve"), &[]).ok();
    assert_eq!(out(&desk).column("result"), ["food"]);
    assert_eq!(host.count(), 1);
}

#[test]
fn a_ruling_on_a_task_that_has_changed_since_is_refused() {
    let host = food();
    let desk = Desk::with_brain(LABEL, &host, "");
    let update = [&BATCH[..], &["--update", "--key", "id"]].concat();
    put(&desk, "in.csv", "id,task\n1,apple\n");
    desk.swarm(&update).ends(3, &[]);
    let stale = out(&desk).with(1, "ruling", "approve");
    stale.save(&desk, "out.csv");
    put(&desk, "in.csv", "id,task\n1,hammer\n");
    desk.swarm(&update).ends(3, &[]);
    assert_eq!(out(&desk).column("ruling"), [""]);
    rule(&desk, stale, &[]).ends(2, &["no longer waits"]);
}

#[test]
fn a_ruling_outlasts_a_redo() {
    let host = food();
    let update = [&BATCH[..], &["--update"]].concat();
    let desk = waiting(&host, &update);
    rule(&desk, out(&desk).with(2, "proposed", "tools"), &[]).ends(3, &[]);
    let desk = desk.file("b/brain.yaml", LABEL.replace("%%TASK%%", "Label %%TASK%%"));
    desk.swarm(&[&update[..], &["--redo"]].concat()).ends(3, &["3 to go on with"]);
    assert_eq!(out(&desk).column("result"), ["", "tools", "", ""]);
}

#[test]
fn rulings_that_are_saved_in_the_output_outlast_the_history() {
    let host = food();
    let update = [&BATCH[..], &["--update"]].concat();
    let desk = waiting(&host, &update);
    desk.swarm(&["resume", "last", "--at", "4", "--approve"]).ends(3, &[]);
    out(&desk).with(2, "proposed", "tools").with(2, "ruling", "approve").save(&desk, "out.csv");
    desk.swarm(&["runs", "--delete", "all"]).ok();
    desk.swarm(&update).ends(3, &[]);
    desk.swarm(&["resume", "last", "--rulings", "out.csv"]).ends(3, &[]);
    assert_eq!(out(&desk).column("task"), ["kite", "apple", "hammer", "noise"]);
    assert_eq!(out(&desk).column("result"), ["food", "", "tools", ""]);
}

#[test]
fn json_lines_take_rulings_too() {
    let host = food();
    let desk = waiting(&host, &["batch", "b", "in.csv", "-o", "out.jsonl"]);
    put(&desk, "out.jsonl", &desk.read("out.jsonl").replace(r#""proposed":"food""#, r#""proposed":"tools""#));
    desk.swarm(&["resume", "last", "--rulings", "out.jsonl"]).ok();
    assert_eq!(desk.read("out.jsonl").matches(r#""results":["tools"]"#).count(), 4);
}

/// Has LibreOffice fill in `out.xlsx`, sort it by its first column, and save it as `saved/out.xlsx`.
const REVIEW_IN_LIBREOFFICE: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Module1" script:language="StarBasic">
Sub Review(folder)
    Dim hidden(0) As New com.sun.star.beans.PropertyValue
    hidden(0).Name = "Hidden" : hidden(0).Value = True
    book = StarDesktop.loadComponentFromURL(ConvertToURL(folder + "/out.xlsx"), "_blank", 0, hidden())
    sheet = book.Sheets(0)
    sheet.getCellRangeByName("H2").String = "approve"
    sheet.getCellRangeByName("G3").String = "tools"
    sheet.getCellRangeByName("H4").String = "reject"
    sheet.getCellRangeByName("G5").String = "toys, games"
    Dim fields(0) As New com.sun.star.table.TableSortField
    fields(0).Field = 0 : fields(0).IsAscending = False
    Dim order(1) As New com.sun.star.beans.PropertyValue
    order(0).Name = "SortFields" : order(0).Value = fields()
    order(1).Name = "ContainsHeader" : order(1).Value = True
    sheet.getCellRangeByName("A1:I5").sort(order())
    Dim kind(0) As New com.sun.star.beans.PropertyValue
    kind(0).Name = "FilterName" : kind(0).Value = "Calc MS Excel 2007 XML"
    book.storeToURL(ConvertToURL(folder + "/saved/out.xlsx"), kind())
    book.close(True)
End Sub
</script:module>"#;

fn review_with_libreoffice(desk: &Desk) {
    // Its first start makes the profile that holds the macro.
    save_with_libreoffice(desk, "out.xlsx", "ods");
    std::fs::write(desk.path(".config/libreoffice/4/user/basic/Standard/Module1.xba"), REVIEW_IN_LIBREOFFICE).unwrap();
    let call = format!("macro:///Standard.Module1.Review(\"{}\")", desk.path("").display());
    assert!(desk.program("soffice").env("HOME", desk.path("")).args(["--headless", &call]).status().unwrap().success());
}

#[test]
#[ignore = "needs the real LibreOffice and openpyxl"]
fn a_review_goes_round_through_libreoffice_as_a_workbook_and_as_csv() {
    const READ: &str = r#"
import json, openpyxl
sheet = openpyxl.load_workbook("out.xlsx").active
print(json.dumps([[cell.value or "" for cell in row[:3]] for row in sheet.iter_rows(min_row=2)]))"#;
    let host = food();
    for saved in ["saved/out.xlsx", "saved/out.csv"] {
        let desk = waiting(&host, &["batch", "b", "in.csv", "-o", "out.xlsx"]);
        review_with_libreoffice(&desk);
        save_with_libreoffice(&desk, "saved/out.xlsx", CSV_AS_SHOWN);
        assert_eq!(Sheet::read(&desk, "saved/out.csv").column("task"), ["noise", "kite", "hammer", "apple"]);
        desk.swarm(&["resume", "last", "--rulings", saved]).ok();
        let rows = json!([
            ["apple", "food", "done"],
            ["hammer", "tools", "done"],
            ["noise", "", "done"],
            ["kite", "toys, games", "done"]
        ]);
        assert_eq!(python(&desk, READ).parse::<Value>().unwrap(), rows, "{saved}");
    }
}

#[test]
#[ignore = "needs the real LibreOffice and openpyxl"]
fn a_workbook_marks_its_waiting_cells_and_offers_the_choices() {
    const READ: &str = r#"
import json, openpyxl
book = openpyxl.load_workbook("saved/out.xlsx")
def offered(cell):
    rule = next(rule for rule in book.active.data_validations.dataValidation if cell in rule.sqref)
    name, cells = rule.formula1.split("!")
    return [choice.value for choice in book[name][cells.replace("$", "")][0]]
print(json.dumps([offered("G3"), offered("H3"), [book.active[cell].fill.fill_type for cell in ["A3", "G3"]]]))"#;
    let host = food();
    let desk = waiting(&host, &["batch", "b", "in.csv", "-o", "out.xlsx", "--update"]);
    save_with_libreoffice(&desk, "out.xlsx", "xlsx");
    let seen = json!([["food", "tools", "toys, games"], ["approve", "reject"], [null, "solid"]]);
    assert_eq!(python(&desk, READ).parse::<Value>().unwrap(), seen);

    std::fs::rename(desk.path("saved/out.xlsx"), desk.path("out.xlsx")).unwrap();
    let update = ["batch", "b", "in.csv", "-o", "out.xlsx", "--update"];
    desk.swarm(&update).ends(0, &["Nothing is new"]);
    python(
        &desk,
        "import openpyxl\nbook = openpyxl.load_workbook('out.xlsx')\nbook.create_sheet('Totals')['A1'] = 4\nbook.save('out.xlsx')",
    );
    desk.swarm(&update).ends(2, &["the sheet `Totals`"]);
    python(
        &desk,
        "import openpyxl\nbook = openpyxl.load_workbook('out.xlsx')\ndel book['Totals']\nbook.active['J2'] = '=LEN(A2)'\nbook.save('out.xlsx')",
    );
    desk.swarm(&update).ends(2, &["a formula in J2"]);
}

#[test]
fn a_waiting_row_shows_its_confidence_in_columns_that_keep_their_places() {
    let brain = "
Knowledge: {past: {Examples: past.csv}}
Layers: [{NeuronModels: learned/past, Confidence: {Min: 1}, Checkpoint: {Unsure: true}}]";
    let examples = "task,result\nred apple,food\nripe pear,food\nbig hammer,tools\nsharp saw,tools\n";
    let desk = Desk::new().file("b/brain.yaml", brain).file("b/past.csv", examples);
    let update = |tasks: &str, code: i32| {
        put(&desk, "in.csv", tasks);
        desk.swarm(&[&BATCH[..], &["--update"]].concat()).ends(code, &[]);
        out(&desk)
    };
    update("task\nred apple\n", 0);
    let sheet = update("task\nred saw\n", 3);
    assert!(sheet.header.ends_with(&["proposed", "ruling", "swarm_id"].map(String::from)), "{sheet:?}");
    let confidence = sheet.column("confidence")[1];
    assert!((0.0..1.0).contains(&confidence.parse::<f64>().unwrap()), "{sheet:?}");
    assert_eq!(update("task\nbig hammer\n", 0).column("confidence")[1], confidence);
}
