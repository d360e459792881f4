//! `swarm eval`.

use serde_json::{Value, json};
use swarm_standin::{Act, Standin};

use crate::support::*;

const EVAL: [&str; 7] = ["eval", "b", "rows.csv", "--expect", "Label", "--against", "m"];

/// Right on all but every fifth row if it is asked politely, and else on every second. Row 7 fails.
fn host() -> Standin {
    Standin::start(|asked| {
        let polite = asked.prompt().starts_with("Please");
        let row = asked.prompt().rsplit(' ').next().unwrap().parse::<u64>().unwrap();
        let right = if polite { row % 5 != 0 } else { row % 2 == 0 };
        if row == 7 {
            Act::status(400, "no")
        } else {
            Act::say(if right { "yes" } else { "<script>no</script>" }).after(3)
        }
    })
}

fn desk(host: &Standin, rows: usize) -> Desk {
    let rows = (1..=rows)
        .fold("\u{feff}Our rows\n\ntext;label\n".to_owned(), |rows, row| format!("{rows}<b>&row {row};Yes\n"));
    Desk::with_brain("Layers: [{Prompt: Please}]", host, "Concurrency: 2, PromptCost: 100").file("rows.csv", rows)
}

#[test]
fn every_output_of_an_evaluation_has_the_same_scores() {
    let host = host();
    let desk = desk(&host, 100);
    let out = desk.swarm(&[&EVAL[..], &["-o", "out.csv", "--report", "r.html"]].concat()).ok();
    assert_has(
        &out,
        &["79/100  79.0%  70.0% to 85.8%", "50/100", "one message", "  %%TASK%%\n", "row 7: ", "HTTP 400"],
    );
    assert!(out.ends_with("`b` got 79 of 100 right, and it beats `m` by 29.0 points.\n"), "{out}");
    assert_has(
        &desk.read("out.csv"),
        &["text,label,contender,right,result,status", "<b>&row 1,Yes,b,true,yes,done", "<b>&row 1,Yes,m,false"],
    );
    let page = desk.read("r.html");
    assert_has(&page, &["<svg", "Cost a row", "&lt;b&gt;&amp;row 1<", "&lt;script&gt;", "70.0% to 85.8%"]);
    assert!(!page.contains("<script") && !page.contains("src=") && !page.contains("href="));

    let record = desk.swarm(&["resume", "last", "--json"]).json();
    assert_eq!(record["contenders"][0]["score"], json!(0.79));
    assert_eq!(record["comparisons"][0]["only"], json!([39, 10]));
    assert_eq!(host.count(), 200);
}

#[test]
fn min_score_sets_the_exit_code() {
    let host = host();
    let desk = desk(&host, 100);
    for (least, code) in [("79%", 0), ("0.8", 1), ("80", 2)] {
        desk.swarm(&[&EVAL[..5], &["--cache", "--min-score", least]].concat()).ends(code, &[]);
    }
}

#[test]
fn a_killed_or_limited_evaluation_resumes_to_the_same_scores() {
    let timeless = |mut record: Value| {
        record["contenders"].as_array_mut().unwrap().iter_mut().for_each(|one| drop(one["per_row"]["seconds"].take()));
        ["contenders", "comparisons", "verdict", "rows"].map(|key| record[key].take())
    };
    let host = host();
    let arguments = [&EVAL[..], &["--json", "--rows", "80", "--report", "r.html"]].concat();
    let desk = desk(&host, 100);
    let undisturbed = timeless(desk.swarm(&arguments).json());
    let mut running = desk.start(&arguments, "");
    for _ in 0..4 {
        host.wait_for(host.count() + 20);
        running.kill();
        running = desk.start(&["resume", "last", "--limit", "tokens=2000"], "");
    }
    assert!(running.wait().ends(4, &["Tokens"]).json().get("verdict").is_none());
    assert_eq!(timeless(desk.swarm(&["resume", "last", "--limit", "tokens=9999"]).json()), undisturbed);
    let page = desk.read("r.html");
    desk.swarm(&["resume", "last"]).ok();
    assert_eq!(desk.read("r.html"), page);
    desk.file("rows.csv", "text,label\na,b\n").swarm(&["resume", "last"]).ends(2, &["has changed"]);
}

#[test]
fn a_template_makes_the_task_from_columns() {
    let desk = Desk::new()
        .file("b.yaml", "Layers: [{Task: '%%TASK%%!'}]")
        .file("rows.json", r#"[{"One": "a", "Two": "%%One%%", "Sum": "a-%%One%%!"}]"#);
    let arguments = ["eval", "b.yaml", "rows.json", "--task", "%%one%%-%%Two%%", "--expect", "sum", "--json"];
    assert_eq!(desk.swarm(&arguments).json()["contenders"][0]["right"], 1);
}

/// The record of two brains on one row. Each appends a var to the task, and only the rival's makes it right.
fn record_of_two_brains_on_one_row() -> Value {
    let desk = Desk::new()
        .file("a.yaml", "Vars: {mine: x, ours: x}\nLayers: [{Task: '%%TASK%%%%mine%%'}]")
        .file("b.yaml", "Vars: {ours: x}\nLayers: [{Task: '%%TASK%%%%ours%%'}]")
        .file("rows.json", r#"[{"One": "a", "Sum": "a!"}]"#);
    let arguments =
        "eval a.yaml rows.json --task %%one%% --expect sum --against b.yaml --var mine=? --var ours=! --json";
    desk.swarm(&Vec::from_iter(arguments.split(' '))).json()
}

#[test]
fn a_rival_brain_takes_the_vars_that_it_has() {
    let record = record_of_two_brains_on_one_row();
    assert_eq!(record["contenders"][0]["right"], 0);
    assert_eq!(record["contenders"][1]["right"], 1);
}

#[test]
fn one_row_is_too_few_for_a_verdict() {
    let record = record_of_two_brains_on_one_row();
    assert_has(record["verdict"].as_str().unwrap(), &["too few rows to tell"]);
}

#[test]
fn wrong_usage_is_refused_before_any_call() {
    let host = host();
    let desk = desk(&host, 3).file("empty.csv", "text,label\n").file("bad.lua", "function bad(");
    let cases = [
        ("--task", "txet", "`text`"),
        ("--task", "%%txet%%", "the columns are"),
        ("--task", "label", "expected result"),
        ("--rows", "0", "none of the 3 rows"),
        ("--scorer", "fuzzy", "judge:MODEL"),
        ("--scorer", "bad.lua", "bad.lua:1"),
        ("--scorer", "judge:nobody", "unknown model `nobody`"),
        ("--against", "nobody", "unknown model `nobody`"),
        ("--against", "gone.yaml", "no brain"),
        ("--report", "r.pdf", ".html"),
        ("--output", "rows.csv", "is the input"),
    ];
    for (flag, value, cause) in cases {
        desk.swarm(&[&EVAL[..], &[flag, value]].concat()).ends(2, &[cause]);
    }
    desk.swarm(&["eval", "b", "rows.csv", "--expect", "answer"]).ends(2, &["no column `answer`", "--expect"]);
    desk.swarm(&["eval", "b", "empty.csv", "--expect", "label"]).ends(2, &["no rows"]);
    assert_eq!(host.count(), 0);
}

#[test]
fn an_evaluation_fails_if_every_row_does() {
    let refusing = Standin::start(|_| Act::status(401, ""));
    desk(&refusing, 3).swarm(&EVAL).ends(1, &["every row failed"]);
}

#[test]
fn total_calls_are_never_exceeded() {
    let host = host();
    desk(&host, 100).swarm(&[&EVAL[..], &["--limit", "totalcalls=5"]].concat()).ends(4, &["TotalCalls"]);
    assert_eq!(host.count(), 5);
}

#[test]
fn parts_of_points_are_compared_by_a_permutation_test() {
    // On each of six rows one brain has more of the words, which chance gives in 2 of 64 ways.
    let rows = (1..=6).fold("task,answer\n".to_owned(), |rows, row| format!("{rows}pier{row},north pier{row} gate\n"));
    let desk = Desk::new()
        .file("more.yaml", "Layers: [{Task: 'north %%TASK%%'}]")
        .file("fewer.yaml", "Layers: [{Task: '%%TASK%%'}]")
        .file("rows.csv", rows);
    let flags = ["--expect", "answer", "--scorer", "f1", "--against", "fewer.yaml", "--json"];
    let scores = desk.swarm(&[&["eval", "more.yaml", "rows.csv"], &flags[..]].concat()).json();
    assert!((scores["comparisons"][0]["p"].as_f64().unwrap() - 2.0 / 64.0).abs() < 0.005, "{scores}");
}
