//! `batch`: its outputs, and resuming it.

use serde_json::json;
use swarm_standin::{Act, Standin};

use crate::support::*;

fn parrot() -> Standin {
    Standin::start(|asked| {
        if asked.prompt() == "bad" { Act::status(400, r#"{"error": "refused"}"#) } else { Act::say(asked.prompt()) }
    })
}

/// With three rows in `in.csv`, of which `parrot` refuses the second. Their tasks are in the column `Text`.
fn desk_with_a_bad_row(host: &Standin) -> Desk {
    Desk::with_brain(SPLIT_THEN_ASK, host, "").file("in.csv", "id;Text\n7;a\n8;bad\n9;c\n")
}

#[test]
fn the_columns_are_listed_if_none_is_clearly_the_task() {
    let host = parrot();
    desk_with_a_bad_row(&host).swarm(&["batch", "b", "in.csv"]).ends(2, &["`id`, `Text`", "--task"]);
}

#[test]
fn a_failed_row_makes_the_exit_code_1() {
    let host = parrot();
    let desk = desk_with_a_bad_row(&host);
    desk.swarm(&["batch", "b", "in.csv", "--task", "text"]).ends(1, &["1 of 3 rows failed", "--retry-failed"]);
}

#[test]
fn json_lines_come_in_row_order() {
    let host = parrot();
    let rows = desk_with_a_bad_row(&host).swarm(&["batch", "b", "in.csv", "--task", "text"]).json_lines();
    let facts: Vec<_> =
        rows.iter().map(|row| json!([row["row"], row["status"], row["results"], row["details"][0]["path"]])).collect();
    assert_eq!(json!(facts), json!([[1, "done", ["a"], "1.1"], [2, "failed", [], null], [3, "done", ["c"], "3.1"]]));
}

#[test]
fn csv_has_a_line_for_each_result_with_fields_spread_and_formulas_kept_as_text() {
    let host = parrot();
    let rows = [
        json!({"task": "=1+1\n-2.5", "Status": "@old"}),
        json!({"task": r#"{"n": 1, "task": "+x"}"#}),
        json!({"task": r#"{"=k": [1]}"#}),
    ];
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "").file("in.json", json!(rows).to_string());
    assert_eq!(desk.swarm(&["batch", "b", "in.json", "--output", "out/labels.csv"]).ok(), "");
    let expected = r#"task,Status,result,swarm_status,error,model,agreement,n,swarm_task,'=k
"'=1+1
-2.5",'@old,'=1+1,done,,m,,,,
"'=1+1
-2.5",'@old,-2.5,done,,m,,,,
"{""n"": 1, ""task"": ""+x""}",,"{""n"": 1, ""task"": ""+x""}",done,,m,,1,'+x,
"{""=k"": [1]}",,"{""=k"": [1]}",done,,m,,,,[1]
"#;
    assert_eq!(desk.read("out/labels.csv"), expected);
}

#[test]
fn an_output_that_is_the_input_is_refused() {
    let host = parrot();
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "").file("in.csv", "task\na\n");
    std::os::unix::fs::symlink("in.csv", desk.path("link.jsonl")).unwrap();
    for output in ["in.csv", "b/../in.csv", "link.jsonl"] {
        desk.swarm(&["batch", "b", "in.csv", "--output", output]).ends(2, &["is the input"]);
    }
    assert_eq!(desk.read("in.csv"), "task\na\n");
    assert_eq!(host.count(), 0);
}

/// After a batch from `in.csv` to `out.tsv`, both of whose rows wait at a checkpoint.
fn desk_with_waiting_rows(host: &Standin) -> Desk {
    let desk = Desk::with_brain("Layers: [{NeuronModels: m, Checkpoint: true}]", host, "")
        .file("in.csv", "id,task\n1,a\n2,b\n");
    desk.swarm(&["batch", "b", "in.csv", "-o", "out.tsv"]).ends(3, &[]);
    desk
}

#[test]
fn waiting_rows_are_written() {
    let host = parrot();
    assert_eq!(desk_with_waiting_rows(&host).read("out.tsv").matches("\twaiting\t").count(), 2);
}

#[test]
fn resume_refuses_a_changed_input_until_it_has_the_same_rows_in_any_format() {
    let host = parrot();
    let desk = desk_with_waiting_rows(&host).file("in.csv", "id,task\n1,a\n2,c\n");
    desk.swarm(&["resume", "last", "--approve", "--at", "2"]).ends(2, &["in.csv has changed"]);
    let desk = desk.file("in.csv", "\u{feff}id;task\r\n1;a\r\n2;b\r\n");
    desk.swarm(&["resume", "last", "--approve", "--at", "2"]).ends(3, &[]);
    assert_has(&desk.read("out.tsv"), &["1\ta\t\twaiting", "2\tb\tb\tdone"]);
}

#[test]
fn an_interrupted_batch_resumes_into_a_whole_file() {
    let host = Standin::start(|asked| {
        if (50..52).contains(&asked.number) { Act::Stall(String::new()) } else { Act::say(asked.prompt()) }
    });
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "Concurrency: 2").file("in.txt", numbers(600));
    let running = desk.start(&["batch", "b", "in.txt", "-o", "out.csv"], "");
    host.wait_for(52);
    running.interrupt().ends(130, &[]);
    assert_eq!(desk.read("out.csv").matches(",done,").count(), 50);
    desk.swarm(&["resume", "last"]).ok();
    let lines: String = (1..=600).map(|row| format!("{row},{row},done,,m,\n")).collect();
    assert_eq!(desk.read("out.csv"), format!("task,result,status,error,model,agreement\n{lines}"));
    assert_eq!(host.count(), 602);
}

#[test]
fn an_interrupted_resume_leaves_every_row_in_the_output() {
    for output in ["out.csv", "out.jsonl"] {
        let host =
            Standin::start(
                |asked| if asked.prompt().starts_with("new") { Act::Stall(String::new()) } else { Act::say("ok") },
            );
        let desk = Desk::with_brain("Layers: [{Prompt: old}]", &host, "").file("in.txt", numbers(600));
        desk.swarm(&["batch", "b", "in.txt", "-o", output]).ok();
        let desk = desk.file("b/brain.yaml", "Layers: [{Prompt: new}]");
        let finished = desk.read(output);
        let killed = desk.start(&["resume", "last"], "");
        host.wait_for(608);
        killed.kill();
        assert_eq!(desk.read(output), finished);
        let interrupted = desk.start(&["resume", "last"], "");
        host.wait_for(609);
        interrupted.interrupt().ends(130, &[]);
        assert_eq!(desk.read(output).matches("interrupted").count(), 600, "{output}");
    }
}

/// The first column of the table that a batch writes for these tasks.
fn written_cells(tasks: &[&str]) -> Vec<String> {
    let desk = Desk::new().file("b/brain.yaml", "Layers: [{}]").file("in.txt", tasks.join("\n") + "\n");
    desk.swarm(&["batch", "b", "in.txt", "-o", "out.tsv"]).ok();
    let written = desk.read("out.tsv");
    written.lines().skip(1).map(|line| line.split('\t').next().unwrap().to_owned()).collect()
}

#[test]
fn a_signed_amount_is_written_unchanged() {
    let amounts = ["-1,200.00", "-5%", "-1.200,50 €", "-$5", "+49 30 1234", "-1e-3", "-"];
    assert_eq!(written_cells(&amounts), amounts);
}

#[test]
fn a_formula_is_written_as_text() {
    let formulas = ["-1+2", "-A1", "+SUM(1)", "-2+cmd|' /C calc'!A0", "=1", "-E1", "@a"];
    assert_eq!(written_cells(&formulas), formulas.map(|cell| format!("'{cell}")));
}

#[test]
fn a_limit_on_calls_says_that_it_caps_each_row() {
    let host = Standin::echo();
    let desk = Desk::with_brain("Layers: [{Prompt: p}]", &host, "").file("in.txt", numbers(5));
    desk.swarm(&["batch", "b", "in.txt", "--limit", "calls=2"]).ends(0, &["caps each row", "`--limit totalcalls=2`"]);
    desk.swarm(&["batch", "b", "in.txt", "--limit", "totalcalls=2"]).ends(4, &["TotalCalls: 2"]);
    assert_eq!(host.count(), 7);
}

#[test]
fn progress_without_a_terminal_counts_no_row_that_waits() {
    let host = Standin::start(|asked| if asked.prompt() == "p 3" { Act::Stall(String::new()) } else { Act::say("ok") });
    let yaml = r#"
Lua: function second(_, signal) return signal.task == '2' end
Layers:
  - Prompt: p
    Checkpoint: {WhenFn: second}
"#;
    let desk = Desk::with_brain(yaml, &host, "").file("in.txt", numbers(3));
    let line = desk.start(&["batch", "b", "in.txt"], "").error_line();
    assert!(line.starts_with("1 of 3 rows, 2 calls answered, after "), "{line}");
}

#[test]
fn a_row_that_would_change_a_number_fails_and_is_not_run_with_the_brains_own() {
    let host = parrot();
    let yaml = "Vars: {most: 50}\nLayers: [{Prompt: '%%TASK%%', MaxTokens: '%%most%%'}]";
    let desk = Desk::with_brain(yaml, &host, "").file("in.csv", "task,most,label\na,,a\nb,50,b\nc,9,c\n");
    let rows = desk.swarm(&["batch", "b", "in.csv"]).ends(1, &["row 3 sets `most`", "--var most="]).json_lines();
    assert_eq!(rows.iter().map(|row| &row["status"]).collect::<Vec<_>>(), ["done", "done", "failed"]);

    let scores = desk.swarm(&["eval", "b", "in.csv", "--expect", "label", "--json"]).json();
    assert_eq!(scores["contenders"][0]["failed"], 1, "{scores}");
}
