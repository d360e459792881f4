//! `batch --update` and `--watch`: one table that grows over days.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use swarm_standin::{Act, Standin};

use crate::sheets::{Sheet, put};
use crate::support::*;

const ASK: &str = "Layers: [{Prompt: '%%TASK%%'}]";
const PLAIN: [&str; 5] = ["batch", "b", "in.csv", "-o", "out.csv"];

fn desk(host: &Standin, input: &str) -> Desk {
    let desk = Desk::with_brain(ASK, host, "");
    put(&desk, "in.csv", input);
    desk
}

fn update(desk: &Desk, more: &[&str]) -> Ran {
    desk.swarm(&[&PLAIN[..], &["--update"], more].concat())
}

fn update_folder(desk: &Desk, folder: &str) -> Ran {
    desk.swarm(&["batch", "b", folder, "-o", "out.csv", "--update"])
}

fn out(desk: &Desk) -> Sheet {
    Sheet::read(desk, "out.csv")
}

fn prompts(host: &Standin) -> Vec<String> {
    let mut prompts: Vec<String> = host.asked().iter().map(|asked| asked.prompt().into()).collect();
    prompts.sort();
    prompts
}

/// It echoes, and refuses every request while the flag is set.
fn host_with_a_switch() -> (Standin, Arc<AtomicBool>) {
    let is_broken = Arc::new(AtomicBool::new(false));
    let flag = is_broken.clone();
    let host = Standin::start(move |asked| match flag.load(Ordering::SeqCst) {
        true => Act::status(400, "out of order"),
        false => Act::say(format!("<{}>", asked.prompt())),
    });
    (host, is_broken)
}

#[test]
fn only_new_rows_are_run_after_a_plain_batch() {
    let host = Standin::echo();
    let desk = desk(&host, "task\na\nb\n");
    desk.swarm(&PLAIN).ok();
    put(&desk, "in.csv", "task\nc\nb\n");
    update(&desk, &[]).ends(0, &["1 new; the table has 3 rows"]);
    assert_eq!(out(&desk).column("result"), ["<a>", "<b>", "<c>"]);
    assert_eq!(prompts(&host), ["a", "b", "c"]);
}

#[test]
fn nothing_new_leaves_the_file_alone() {
    let host = Standin::echo();
    let desk = desk(&host, "task\na\nb\n");
    update(&desk, &[]).ok();
    out(&desk).reversed().save(&desk, "out.csv");
    let sorted = desk.read("out.csv");
    for input in ["task\nb\na\n", "task\n", ""] {
        put(&desk, "in.csv", input);
        update(&desk, &[]).ends(0, &["Nothing is new"]);
        assert_eq!(desk.read("out.csv"), sorted, "{input:?}");
    }
    assert_eq!(host.count(), 2);
}

#[test]
fn rows_that_are_alike_each_have_their_line() {
    let host = Standin::echo();
    let desk = desk(&host, "task\na\na\n");
    desk.swarm(&PLAIN).ok();
    put(&desk, "in.csv", "task\na\na\na\n");
    update(&desk, &[]).ends(0, &["1 new"]);
    assert_eq!(out(&desk).column("result"), ["<a>"; 3]);
}

#[test]
fn a_key_lets_a_changed_row_keep_its_place() {
    let host = Standin::echo();
    let desk = desk(&host, "id,task,owner\n1,a,x\n2,b,x\n");
    update(&desk, &["--key", "id"]).ok();
    put(&desk, "in.csv", "owner,id,task\ny,2,b\nx,1,changed\n");
    // The key of the update before still holds.
    update(&desk, &[]).ends(0, &["1 changed"]);
    assert_eq!(out(&desk).column("result"), ["<changed>", "<b>"]);
    assert_eq!(out(&desk).column("owner"), ["x", "y"]);
    assert_eq!(prompts(&host), ["a", "b", "changed"]);
}

#[test]
fn a_key_that_is_repeated_or_missing_is_refused_with_its_rows() {
    let host = Standin::echo();
    let desk = desk(&host, "id,task\n1,a\n2,b\n1,c\n");
    update(&desk, &["--key", "id"]).ends(2, &["rows 1 and 3 both have the `id` 1", "--key"]);
    put(&desk, "in.csv", "id,task\n1,a\n,b\n");
    update(&desk, &["--key", "id"]).ends(2, &["row 2 has no `id`"]);
    update(&desk, &["--key", "number"]).ends(2, &["no column `number`", "--key"]);
    assert_eq!(host.count(), 0);
}

#[test]
fn a_column_that_the_input_gains_makes_no_row_new() {
    let host = Standin::echo();
    let desk = desk(&host, "id,task\n1,a\n2,b\n");
    update(&desk, &[]).ok();
    put(&desk, "in.csv", "status,id,task\nopen,1,a\nclosed,2,b\n");
    update(&desk, &[]).ends(0, &["Nothing is new"]);
    assert_eq!(out(&desk).column("status"), ["done", "done"]);
    assert_eq!(out(&desk).column("swarm_status"), ["open", "closed"]);
}

#[test]
fn a_failure_never_replaces_a_finished_result() {
    let (host, is_broken) = host_with_a_switch();
    let desk = desk(&host, "id,task\n1,a\n");
    update(&desk, &["--key", "id"]).ok();
    is_broken.store(true, Ordering::SeqCst);
    put(&desk, "in.csv", "id,task\n1,changed\n2,b\n");
    update(&desk, &["--key", "id"]).ends(1, &["2 of 2 rows failed"]);
    assert_eq!(out(&desk).column("task"), ["a", "b"]);
    assert_eq!(out(&desk).column("result"), ["<a>", ""]);
    assert_has(out(&desk).column("error")[0], &["earlier result", "out of order"]);

    is_broken.store(false, Ordering::SeqCst);
    update(&desk, &["--key", "id"]).ends(0, &["2 to go on with"]);
    assert_eq!(out(&desk).column("result"), ["<changed>", "<b>"]);
    assert_eq!(out(&desk).column("error"), ["", ""]);
}

#[test]
fn a_row_whose_replies_were_refused_is_tried_again_only_on_request() {
    let host = Standin::start(|asked| Act::say(if asked.number == 0 { "maybe" } else { "yes" }));
    let desk =
        desk(&host, "task\na\n").file("b/brain.yaml", "Layers: [{Prompt: Ask, Choices: [yes, no], Attempts: 1}]");
    update(&desk, &[]).ends(1, &[]);
    update(&desk, &[]).ends(0, &["Nothing is new", "Failed in earlier updates: 1 row", "--retry-failed"]);
    assert_eq!(host.count(), 1);
    desk.swarm(&["resume", "last", "--retry-failed"]).ok();
    assert_eq!(out(&desk).column("result"), ["yes"]);
}

#[test]
fn what_a_person_has_added_follows_its_row() {
    for first in [&PLAIN[..], &[&PLAIN[..], &["--update"]].concat()] {
        let host = Standin::echo();
        let desk = desk(&host, "id,task\n007,a\n008,b\n");
        desk.swarm(first).ok();
        let mut sheet = out(&desk).with(1, "note", "one, \"two\"\nthree").with(2, "result", "by hand").reversed();
        // A spreadsheet has dropped the zeros.
        sheet = sheet.with(1, "id", "8").with(2, "id", "7");
        sheet.rows.push(vec![String::new(); sheet.header.len()]);
        sheet.with(3, "note", "2 in all").save(&desk, "out.csv");

        put(&desk, "in.csv", "id,task\n007,changed\n008,b\n009,c\n");
        update(&desk, &["--key", "id"]).ok();
        assert_eq!(out(&desk).column("id"), ["007", "008", "009", ""]);
        assert_eq!(out(&desk).column("result"), ["<changed>", "by hand", "<c>", ""]);
        assert_eq!(out(&desk).column("note"), ["one, \"two\"\nthree", "", "", "2 in all"]);
    }
}

#[test]
fn a_note_stays_with_its_result_when_the_row_gains_others() {
    let desk = Desk::new().file("b/brain.yaml", "Layers: [{ResultToTasksFns: lines}]");
    put(&desk, "in.csv", "id,task\n1,\"x\ny\"\n");
    update(&desk, &["--key", "id"]).ok();
    out(&desk).with(1, "note", "on x").with(2, "note", "on y").save(&desk, "out.csv");
    put(&desk, "in.csv", "id,task\n1,\"w\nx\ny\"\n");
    update(&desk, &["--key", "id"]).ok();
    assert_eq!(out(&desk).column("note"), ["", "on x", "on y"]);
}

#[test]
fn a_figure_that_a_spreadsheet_has_respelt_is_put_back_and_a_corrected_one_is_not() {
    let desk = Desk::new().file("b/brain.yaml", "Layers: [{ChangeTaskFns: trim}]");
    let cases = [
        ("12345678901234567890", "1.23456789012346E+019", false),
        ("4006381333931", "4.00638E+12", false),
        ("007", "7", false),
        ("2026-03-04", "3/4/26", false),
        ("2026-03-04", "2026-04-03", true),
        ("4006381333931", "4006381333932", true),
        ("12.50", "13.5", true),
    ];
    let input = cases.iter().fold("task\n".to_owned(), |all, (written, ..)| all + written + "\n");
    put(&desk, "in.csv", &input);
    update(&desk, &[]).ok();
    (1..).zip(cases).fold(out(&desk), |sheet, (row, case)| sheet.with(row, "result", case.1)).save(&desk, "out.csv");
    put(&desk, "in.csv", "task\nnew\n");
    update(&desk, &[]).ok();
    let expected = cases.map(|(written, saved, is_corrected)| if is_corrected { saved } else { written });
    assert_eq!(out(&desk).column("result")[..cases.len()], expected);
}

#[test]
fn a_plain_batch_that_is_resumed_keeps_added_columns_too() {
    let (host, is_broken) = host_with_a_switch();
    is_broken.store(true, Ordering::SeqCst);
    let desk = desk(&host, "task\na\nb\n");
    desk.swarm(&PLAIN).ends(1, &[]);
    out(&desk).with(1, "note", "mine").reversed().save(&desk, "out.csv");
    is_broken.store(false, Ordering::SeqCst);
    desk.swarm(&["resume", "last", "--retry-failed"]).ok();
    assert_eq!(out(&desk).rows, [["a", "<a>", "done", "", "m", "", "mine"], ["b", "<b>", "done", "", "m", "", ""]]);
    put(&desk, "in.csv", "task\nc\n");
    desk.swarm(&["resume", "last"]).ends(2, &["has changed", "`--update`"]);
}

#[test]
fn a_sample_does_not_replace_a_whole_batch() {
    let host = Standin::echo();
    let desk = desk(&host, "task\na\nb\n");
    let sample = [&PLAIN[..], &["--rows", "1"]].concat();
    (0..2).for_each(|_| drop(desk.swarm(&sample).ok()));
    desk.swarm(&PLAIN).ok();
    desk.swarm(&sample).ends(2, &["holds a whole batch"]);
}

#[test]
fn an_output_that_is_a_link_stays_one() {
    let host = Standin::echo();
    let desk = desk(&host, "task\na\n").file("shared/table.csv", "");
    std::os::unix::fs::symlink("shared/table.csv", desk.path("out.csv")).unwrap();
    update(&desk, &[]).ok();
    assert_has(&desk.read("shared/table.csv"), &["<a>"]);
}

#[test]
fn a_file_that_has_changed_is_noticed_without_the_history() {
    let host = Standin::echo();
    let desk = desk(&host, "");
    put(&desk, "in/a.txt", "one");
    put(&desk, "in/b.txt", "two");
    update_folder(&desk, "in").ok();
    put(&desk, "in/a.txt", "uno");
    std::fs::remove_dir_all(desk.path("home")).unwrap();
    update_folder(&desk, "in").ends(0, &["1 changed"]);
    assert_eq!(out(&desk).column("result"), ["<uno>", "<two>"]);
}

#[test]
fn json_lines_keep_the_keys_that_a_person_has_added() {
    let host = Standin::echo();
    let desk = desk(&host, "task\na\n");
    let command = ["batch", "b", "in.csv", "-o", "out.jsonl"];
    desk.swarm(&command).ok();
    let mut row: Value = serde_json::from_str(&desk.read("out.jsonl")).unwrap();
    row["seen"] = json!({"by": 2});
    put(&desk, "out.jsonl", &row.to_string());
    put(&desk, "in.csv", "task\nb\n");
    desk.swarm(&[&command[..], &["--update"]].concat()).ok();
    let rows: Vec<Value> = desk.read("out.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    let gist = |row: &Value| json!([row["input"], row["results"], row["seen"]]);
    assert_eq!(
        rows.iter().map(gist).collect::<Vec<_>>(),
        [json!([{"task": "a"}, ["<a>"], {"by": 2}]), json!([{"task": "b"}, ["<b>"], null])]
    );
}

#[test]
fn an_edited_brain_leaves_finished_rows_until_they_are_redone() {
    let host = Standin::echo();
    let desk = desk(&host, "task\na\n");
    update(&desk, &[]).ok();
    out(&desk).with(1, "note", "kept").save(&desk, "out.csv");
    let desk = desk.file("b/brain.yaml", "Layers: [{Prompt: '%%TASK%%!'}]");
    put(&desk, "in.csv", "task\na\nb\n");
    update(&desk, &[]).ends(0, &["were edited: 1 row", "--redo"]);
    assert_eq!(out(&desk).column("result"), ["<a>", "<b!>"]);
    assert!(!update(&desk, &["--redo"]).ends(0, &[]).err.contains("edited"));
    assert_eq!(out(&desk).column("result"), ["<a!>", "<b!>"]);
    assert_eq!(out(&desk).column("note"), ["kept", ""]);
    assert_eq!(prompts(&host), ["a", "a!", "b!"]);
}

#[test]
fn a_file_is_known_by_its_path_and_its_content() {
    let host = Standin::echo();
    let desk = desk(&host, "");
    put(&desk, "in/a.txt", "one");
    put(&desk, "in/b.txt", "two");
    desk.swarm(&["batch", "b", "in", "-o", "out.csv"]).ok();
    put(&desk, "in/a.txt", "uno");
    std::fs::remove_file(desk.path("in/b.txt")).unwrap();
    update_folder(&desk, "in").ends(0, &["1 changed; the table has 2 rows"]);
    assert_eq!(out(&desk).column("result"), ["<uno>", "<two>"]);
    update_folder(&desk, &desk.path("in").display().to_string()).ends(0, &["Nothing is new"]);
    update(&desk, &[]).ends(2, &["made from a folder"]);
}

#[test]
fn a_changed_file_is_read_again_by_the_research_of_its_row() {
    let yaml =
        "Vars: {file: ''}\nAllow: {Read: ../in}\nLayers: [{Research: {File: '%%file%%'}, Prompt: '%%RESEARCH%%'}]";
    let host = Standin::echo();
    let desk = Desk::with_brain(yaml, &host, "");
    for text in ["first", "second"] {
        put(&desk, "in/a.txt", text);
        update_folder(&desk, "in").ok();
        assert_has(out(&desk).column("result")[0], &[text]);
    }
}

#[test]
fn a_file_that_is_still_being_copied_is_left_for_later() {
    let host = Standin::echo();
    let desk = desk(&host, "");
    put(&desk, "in/whole.txt", "whole");
    let is_copying = AtomicBool::new(true);
    std::thread::scope(|scope| {
        let mut file = std::fs::File::create(desk.path("in/growing.txt")).unwrap();
        let is_copying = &is_copying;
        scope.spawn(move || {
            while is_copying.load(Ordering::SeqCst) {
                std::io::Write::write_all(&mut file, b"x").unwrap();
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
        });
        let ran = update_folder(&desk, "in");
        is_copying.store(false, Ordering::SeqCst);
        ran.ends(0, &["growing.txt is still being written"]);
    });
    assert_eq!(out(&desk).column("file"), ["in/whole.txt"]);
    update_folder(&desk, "in").ends(0, &["1 new"]);
}

#[test]
fn a_deleted_output_is_written_again_with_no_call() {
    let host = Standin::echo();
    let desk = desk(&host, "task\na\n");
    update(&desk, &[]).ok();
    let before = desk.read("out.csv");
    std::fs::remove_file(desk.path("out.csv")).unwrap();
    update(&desk, &[]).ends(0, &["The output is missing"]);
    assert_eq!(desk.read("out.csv"), before);
    assert_eq!(host.count(), 1);
}

#[test]
fn an_output_whose_history_is_gone_gives_its_own_rows() {
    let host = Standin::start(|asked| Act::say(json!({"said": asked.prompt()}).to_string()));
    for output in ["out.csv", "out.xlsx", "out.jsonl"] {
        let desk = desk(&host, "task\na\n=b\n");
        let command = ["batch", "b", "in.csv", "-o", output, "--update"];
        desk.swarm(&command).ok();
        desk.swarm(&["runs", "--delete", "all"]).ok();
        put(&desk, "in.csv", "task\n=b\nc\n");
        let before = host.count();
        desk.swarm(&command).ends(0, &["Taking over 2 rows", "1 new; the table has 3 rows"]);
        desk.swarm(&command).ends(0, &["Nothing is new; the table has 3 rows"]);
        assert_eq!(host.count(), before + 1, "{output}");
        if output == "out.csv" {
            assert_eq!(
                out(&desk).header,
                ["task", "result", "status", "error", "model", "agreement", "said", "swarm_id"]
            );
            assert_eq!(out(&desk).column("said"), ["a", "'=b", "c"]);
        }
    }
}

#[test]
fn a_file_that_holds_more_than_our_table_is_not_replaced() {
    let host = Standin::echo();
    let desk = desk(&host, "task\na\n");
    put(&desk, "out.csv", "month,rent\nMay,900\n");
    update(&desk, &[]).ends(2, &["not known as the output of a batch"]);
    put(&desk, "out.csv", "Our week\ntask,result,status\na,x,done\nb,y,done\n");
    update(&desk, &[]).ends(2, &["lines above its header"]);
    assert_eq!(host.count(), 0);
}

#[test]
fn a_plain_batch_does_not_replace_what_updates_have_built() {
    let host = Standin::echo();
    let desk = desk(&host, "task\na\n");
    update(&desk, &[]).ok();
    desk.swarm(&PLAIN).ends(2, &["built up by updates", "--update"]);
    std::fs::remove_file(desk.path("out.csv")).unwrap();
    desk.swarm(&PLAIN).ok();
}

#[test]
fn an_older_copy_that_a_spreadsheet_saves_over_the_output_loses_no_row() {
    let host = Standin::echo();
    let desk = desk(&host, "task\na\n");
    update(&desk, &[]).ok();
    let open = out(&desk);
    put(&desk, ".~lock.out.csv#", "");
    put(&desk, "in.csv", "task\nb\n");
    update(&desk, &[]).ends(0, &["open in a spreadsheet"]);
    open.with(1, "note", "late").save(&desk, "out.csv");
    update(&desk, &[]).ends(0, &["Nothing is new"]);
    assert_eq!(out(&desk).column("result"), ["<a>", "<b>"]);
    assert_eq!(out(&desk).column("note"), ["late", ""]);
}

#[test]
fn what_a_person_saves_while_an_update_runs_is_kept() {
    let host =
        Standin::start(|asked| if asked.prompt() == "slow" { Act::Stall(String::new()) } else { Act::say("ok") });
    let desk = desk(&host, "task\na\n");
    update(&desk, &[]).ok();
    put(&desk, "in.csv", "task\nslow\n");
    let running = desk.start(&[&PLAIN[..], &["--update"]].concat(), "");
    host.wait_for(2);
    out(&desk).with(1, "note", "meanwhile").save(&desk, "out.csv");
    update(&desk, &[]).ends(1, &["another process is working on out.csv"]);
    running.interrupt().ends(130, &[]);
    assert_eq!(out(&desk).column("note"), ["meanwhile", ""]);
    assert_eq!(out(&desk).column("status"), ["done", "interrupted"]);
}

#[test]
fn a_killed_batch_leaves_the_earlier_json_lines() {
    let host = Standin::start(|_| Act::Stall(String::new()));
    let desk = desk(&host, "task\na\n").file("out.jsonl", "{}\n");
    let running = desk.start(&["batch", "b", "in.csv", "-o", "out.jsonl"], "");
    host.wait_for(1);
    running.kill();
    assert_eq!(desk.read("out.jsonl"), "{}\n");
}

#[test]
fn limits_count_afresh_for_each_update_but_not_for_a_resume() {
    let host = Standin::echo();
    let desk = desk(&host, "task\na\nb\nc\nd\ne\n");
    let limit = ["--limit", "totalcalls=2"];
    update(&desk, &limit).ends(4, &["TotalCalls"]);
    desk.swarm(&["resume", "last"]).ends(4, &["TotalCalls"]);
    assert_eq!(host.count(), 2);
    update(&desk, &limit).ends(4, &[]);
    update(&desk, &limit).ends(0, &["1 call"]);
    assert_eq!(prompts(&host), ["a", "b", "c", "d", "e"]);
}

#[test]
fn a_rows_own_limit_counts_afresh_for_each_of_its_tasks() {
    let host = Standin::echo();
    let desk = desk(&host, "").file("b/brain.yaml", format!("Limits: {{Calls: 1}}\n{ASK}"));
    for task in ["a", "b"] {
        put(&desk, "in.csv", &format!("id,task\n1,{task}\n"));
        update(&desk, &["--key", "id"]).ok();
    }
    assert_eq!(out(&desk).column("result"), ["<b>"]);
}

#[test]
fn each_new_row_appends_once_and_in_its_order() {
    let host = Standin::echo();
    let desk = desk(&host, "task\na\nb\n");
    let desk = desk.file("b/brain.yaml", "Layers: [{Prompt: '%%TASK%%', Publish: {File: log.txt, Append: true}}]");
    update(&desk, &[]).ok();
    put(&desk, "in.csv", "task\nc\na\nd\n");
    update(&desk, &[]).ok();
    assert_eq!(desk.read("log.txt"), "<a>\n<b>\n<c>\n<d>\n");
}

#[test]
fn the_last_run_is_the_one_that_was_updated_last() {
    let host = Standin::echo();
    let desk = desk(&host, "task\na\n");
    update(&desk, &[]).ok();
    desk.swarm(&["run", "b", "between"]).ok();
    put(&desk, "in.csv", "task\nb\n");
    update(&desk, &[]).ok();
    let shown = desk.swarm(&["show", "last", "--json"]).json();
    assert_eq!(
        shown["signals"].as_array().unwrap().iter().map(|signal| &signal["task"]).collect::<Vec<_>>(),
        ["a", "b"]
    );
}

#[test]
fn a_watch_takes_each_file_that_arrives() {
    let host = Standin::echo();
    let desk = desk(&host, "");
    std::fs::create_dir(desk.path("in")).unwrap();
    let mut watch = desk.start(&["batch", "b", "in", "-o", "out.csv", "--watch"], "");
    let mut wait_for = |words: &str| assert!((0..20).any(|_| watch.error_line().contains(words)), "{words}");
    wait_for("Watching in");
    for name in ["a", "b"] {
        put(&desk, &format!("in/{name}.txt"), name);
        wait_for("1 of 1 row done");
    }
    watch.interrupt().ends(130, &[]);
    assert_eq!(out(&desk).column("result"), ["<a>", "<b>"]);
}

#[test]
fn a_limit_ends_a_watch() {
    let host = Standin::echo();
    let desk = desk(&host, "task\na\nb\n");
    desk.swarm(&[&PLAIN[..], &["--watch", "--limit", "totalcalls=1"]].concat()).ends(4, &["TotalCalls"]);
}

#[test]
fn flags_that_an_update_cannot_heed_are_refused() {
    let host = Standin::echo();
    let desk = desk(&host, "task\na\n");
    desk.swarm(&["batch", "b", "in.csv", "--update"]).ends(2, &["--output"]);
    for flags in [&["--update", "--no-history"][..], &["--watch", "--rows", "1"], &["--key", "task"], &["--redo"]] {
        desk.swarm(&[&PLAIN[..], flags].concat()).ends(2, &[flags[0]]);
    }
}
