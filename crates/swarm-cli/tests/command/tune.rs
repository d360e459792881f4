//! `swarm tune`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use swarm_standin::{Act, Standin};

use crate::sheets::{Sheet, put};
use crate::support::*;

const BRAIN: &str = "\
# Doubles a number.
Vars:
  way: badly    # or well
Layers:
  - double
  - Publish: {File: published.txt}
    Checkpoint: true
";
const LAYER: &str = "Task: '%%way%% %%INPUT%%'\nPrompt: '%%TASK%%'  # plain\nTemperature: 0\n";
const TUNE: [&str; 9] = ["tune", "b", "sums.csv", "--expect", "double", "--try", "way=well", "-o", "better"];

/// It answers so many requests, and then stays silent. It doubles any number well, and one in three badly.
fn doubler(answers_left: Arc<AtomicUsize>) -> Standin {
    Standin::start(move |asked| {
        if answers_left.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1)).is_err() {
            return Act::Stall(String::new());
        }
        let (way, number) = asked.prompt().split_once(' ').unwrap();
        let number: u32 = number.parse().unwrap();
        Act::say(
            (if way == "well" && !number.is_multiple_of(10) || number.is_multiple_of(3) { number * 2 } else { 1 })
                .to_string(),
        )
    })
}

fn tireless() -> Standin {
    doubler(Arc::new(usize::MAX.into()))
}

fn desk(host: &Standin, rows: u32) -> Desk {
    let sums = (1..=rows).fold("number;double\n".to_owned(), |all, row| all + &format!("{row};{}\n", 2 * row));
    Desk::with_brain(BRAIN, host, "Concurrency: 1").file("b/layers/double.yaml", LAYER).file("sums.csv", sums)
}

#[test]
fn the_written_brain_has_the_users_text_and_the_reported_score() {
    let host = tireless();
    let desk = desk(&host, 150);
    let plan = ["taken to be numbers, and scored by `number`", "30 are held out", "Round 1: 2 candidates"];
    let tuned = desk.swarm(&[&TUNE[..], &["--json", "--report", "r.html"]].concat()).ends(0, &plan).json();
    assert_eq!(
        json!([tuned["brain"], tuned["winner"], tuned["test"]["rows"], tuned["sure"]]),
        json!(["better", "way=well", 30, null])
    );
    assert!(tuned["test"]["p"].as_f64().unwrap() < 0.05 && tuned["usage"]["calls"] == host.count(), "{tuned}");
    assert!(!desk.path("published.txt").exists());
    assert_has(&desk.swarm(&["show", "last"]).ok(), &[tuned["verdict"].as_str().unwrap()]);
    assert_has(&desk.read("r.html"), &["<svg", "way=well", "the original"]);

    let changed = BRAIN.replace("  way: badly", "  # Tuned: the best of the values tried.\n  way: well");
    assert_eq!(desk.read("better/brain.yaml").split_once('\n').unwrap().1, changed);
    assert_eq!(desk.read("better/layers/double.yaml"), LAYER);
    std::fs::remove_dir_all(desk.path("b")).unwrap();
    desk.swarm(&["eval", "better", "better/tuned-test.jsonl", "--expect", "double", "--scorer", "number"]).ends(3, &[]);
    let scores = desk.swarm(&["resume", "last", "--approve", "--all-waiting", "--json"]).json();
    assert_eq!(scores["contenders"][0]["score"], tuned["test"]["after"]);
}

#[test]
fn a_killed_tuning_resumes_to_the_same_winner() {
    let calm = tireless();
    let whole = desk(&calm, 150).swarm(&[&TUNE[..], &["--json"]].concat()).json();
    for answers in [2, 120, calm.count() - 5] {
        let answers_left = Arc::new(AtomicUsize::new(answers));
        let host = doubler(answers_left.clone());
        let desk = desk(&host, 150);
        let running = desk.start(&TUNE, "");
        host.wait_for(answers + 1);
        running.kill();
        assert!(!desk.path("better").exists());
        answers_left.store(usize::MAX, Ordering::SeqCst);
        for _ in 0..2 {
            let resumed = desk.swarm(&["resume", "last", "--json"]).ends(0, &[]).json();
            assert_eq!([&resumed["winner"], &resumed["test"]], [&whole["winner"], &whole["test"]]);
        }
        assert_eq!(host.count(), calm.count() + 1);
    }
}

#[test]
fn a_budget_that_is_too_small_says_what_would_be_enough() {
    let host = tireless();
    let desk = desk(&host, 150);
    let stopped =
        desk.swarm(&[&TUNE[..], &["--limit", "totalcalls=20"]].concat()).ends(4, &["too small for one round"]);
    let enough = stopped.err.split(' ').find(|word| word.starts_with("totalcalls=")).unwrap();
    desk.swarm(&["resume", "last", "--limit", enough]).ends(0, &["Round 1"]);
}

#[test]
fn what_cannot_be_tuned_is_refused_before_any_call() {
    let host = tireless();
    desk(&host, 39).swarm(&TUNE).ends(2, &["39 different tasks", "at least 40"]);
    desk(&host, 50).file("better/mine.txt", "").swarm(&TUNE).ends(2, &["not an empty folder", "--output"]);
    let desk = desk(&host, 50);
    let cases = [
        (["--try", "wy=well"], "no variable `wy`"),
        (["--with", "nobody"], "unknown model `nobody`"),
        (["--teacher", "nobody"], "unknown model `nobody`"),
        (["--accuracy", "1"], "--accuracy"),
        (["--test", "sums.csv"], "too few to part"),
    ];
    for (flags, why) in cases {
        desk.swarm(&[&TUNE[..], &flags].concat()).ends(2, &[why]);
    }
    desk.swarm(&["tune", "sums.csv", "--expect", "double", "--with", "none", "-o", "x"])
        .ends(2, &["only a language model"]);
    let ways = (1..50).fold("task,way,double\n".to_owned(), |all, row| all + &format!("{row},well,{}\n", 2 * row));
    let desk = desk.file("ways.csv", ways).file("test.csv", "task,double\n70,140\n");
    let with_ways = ["tune", "b", "ways.csv", "--expect", "double", "-o", "x"];
    desk.swarm(&[&with_ways[..], &["--try", "way=so"]].concat()).ends(2, &["column `way` would take the place"]);
    desk.swarm(&[&with_ways[..], &["--test", "test.csv"]].concat()).ends(2, &["no column `way`"]);
    let with_tools = "Vars: {way: x}\nTools: {files: {Command: [nothing]}}\nLayers: [{Prompt: Ask, Tools: files}]";
    desk.file("b/brain.yaml", with_tools).swarm(&TUNE).ends(2, &["calls tools"]);
    assert_eq!(host.count(), 0);
}

#[test]
fn a_model_that_fails_on_every_row_is_named_and_the_others_go_on() {
    let host = tireless();
    let broken = Standin::start(|_| Act::status(400, "out of order"));
    let models = entry("OpenAI", &host, "") + &entry("OpenAI", &broken, "").replace("Model: m", "Model: broken");
    let desk = desk(&host, 150).file("b/models.yaml", models);
    let printed = desk.swarm(&[&TUNE[..], &["--with", "m", "--with", "broken"]].concat()).ok();
    assert_has(&printed, &["`broken` could not take part", "out of order", "`way=well` is better"]);

    let desk = desk.file("b/models.yaml", entry("OpenAI", &broken, ""));
    desk.swarm(&[&TUNE[..7], &["-o", "other"]].concat()).ends(1, &["every candidate failed", "out of order"]);
    assert_eq!(desk.path("home/tunings").read_dir().unwrap().count(), 0);
}

#[test]
fn a_first_schema_has_its_fields_in_the_order_of_the_examples() {
    let host = Standin::start(|_| Act::say("{}"));
    let row = |number: usize| {
        let fields =
            [json!({"when": "noon"}), json!({"who": "Ada", "where": "Oslo"}), json!({"where": "Rome", "when": "ten"})];
        format!("{}\n", json!({"text": format!("booking{number}"), "fields": fields[number % 3]}))
    };
    let desk = Desk::new()
        .file("home/models.yaml", entry("OpenAI", &host, ""))
        .file("rows.jsonl", String::from_iter((0..60).map(row)));
    desk.swarm(&["tune", "rows.jsonl", "--expect", "fields", "--no-learned", "--with", "m", "-o", "reader"])
        .ends(0, &[]);
    let schema: serde_json::Value = serde_json::from_str(&desk.read("reader/schema.json")).unwrap();
    assert_eq!(Vec::from_iter(schema["properties"].as_object().unwrap().keys()), ["who", "where", "when"]);
}

#[test]
fn from_a_table_alone_it_says_what_the_answers_are_and_writes_a_brain() {
    let cities = ["Oslo", "Rome", "Lima", "Kyiv", "Doha"];
    let booking = |row: usize| {
        format!(
            "{} for {} guests in {},{},{}\n",
            ["A table", "Seats", "Book"][row % 3],
            row + 2,
            cities[row % 5],
            row + 2,
            cities[row % 5]
        )
    };
    let desk = Desk::new()
        .file("bookings.csv", (0..80).map(booking).fold("text,guests,city\n".to_owned(), |all, line| all + &line));
    let command = ["tune", "bookings.csv", "--expect", "guests", "--expect", "city", "--with", "none", "-o", "reader"];
    assert_has(&desk.swarm(&command).ends(0, &["2 fields (guests, city)"]).out, &["100.0% on 16 held-out rows"]);
    std::fs::remove_file(desk.path("bookings.csv")).unwrap();
    let read = desk.swarm(&["run", "reader", "Seats for 512 guests in Lima"]).json();
    assert_eq!(read, json!({"guests": "512", "city": "Lima"}));
    assert!(!desk.swarm(&["check", "reader"]).ends(0, &[]).err.contains("warning"));
}

fn held_out_rows(desk: &Desk, more: &[&str]) -> String {
    desk.swarm(&[&TUNE[..], more].concat()).ok();
    let rows = desk.read("better/tuned-test.jsonl");
    std::fs::remove_dir_all(desk.path("better")).unwrap();
    rows
}

#[test]
fn the_seed_chooses_the_held_out_rows() {
    let host = tireless();
    let desk = desk(&host, 60);
    let usual = held_out_rows(&desk, &[]);
    assert_eq!(held_out_rows(&desk, &["--seed", "0"]), usual);
    assert_ne!(held_out_rows(&desk, &["--seed", "1"]), usual);
}

#[test]
fn a_table_of_its_own_is_the_test_and_the_flags_are_written_into_the_brain() {
    let host = tireless();
    let held_out = (201..=230).fold("number,double\n".to_owned(), |all, row| all + &format!("{row},{}\n", 2 * row));
    let second_model = entry("OpenAI", &host, "") + &entry("OpenAI", &host, "").replace("Model: m", "Model: other");
    let desk = desk(&host, 60).file("test.csv", held_out).file("b/models.yaml", second_model);
    let flags = ["--test", "test.csv", "--task", "number", "--scorer", "exact", "--model", "other", "--json"];
    let tuned = desk.swarm(&[&TUNE[..], &flags].concat()).ends(0, &["60 rows are examples", "30 are held out"]).json();

    // Badly, it doubles the ten multiples of three. Well, it misses only 220 and 230.
    assert_eq!(tuned["test"]["before"].as_f64().map(|score| (30.0 * score).round()), Some(10.0));
    assert_eq!(tuned["test"]["after"].as_f64().map(|score| (30.0 * score).round()), Some(28.0));
    assert_eq!(tuned["scorer"], "exact");
    let names: Vec<_> = tuned["candidates"].as_array().unwrap().iter().map(|one| one["name"].to_string()).collect();
    assert_has(names.concat().as_str(), &["the original", "way=well"]);
    assert_has(&desk.read("better/layers/double.yaml"), &["NeuronModels: [other]"]);
}

#[test]
fn a_var_is_written_into_the_brain() {
    let host = tireless();
    let desk = desk(&host, 60);
    desk.swarm(&["tune", "b", "sums.csv", "--expect", "double", "--var", "way=well", "-o", "better"]).ok();
    assert_has(&desk.read("better/brain.yaml"), &["way: well"]);
}

#[test]
fn a_certified_threshold_is_in_the_json_and_in_the_brain() {
    let hub = Standin::start(|_| Act::status(404, ""));
    let desk = tickets_desk(&hub, 200);
    let flags = ["--with", "none", "--accuracy", "0.9", "--metric", "macro-f1", "-o", "tuned", "--json"];
    let tuned = desk.swarm(&[&["tune", "t.csv", "--expect", "team"], &flags[..]].concat()).ends(0, &[]).json();
    assert_eq!([&tuned["metric"], &tuned["sure"]["accuracy"]], [&json!("macro-f1"), &json!(1.0)]);
    assert!(tuned["sure"]["share"].as_f64().unwrap() > 0.4, "{tuned}");
    assert_has(&desk.read("tuned/brain.yaml"), &["Min: "]);
    assert!(tuned["sure"]["min"].is_number(), "{tuned}");
}

#[test]
fn the_budget_is_half_an_hour_unless_another_is_given() {
    let host = tireless();
    for (more, limit) in [(&[][..], r#"[["Time","30m"]]"#), (&["--limit", "tokens=90000"], r#"[["tokens","90000"]]"#)] {
        let desk = desk(&host, 60);
        desk.swarm(&[&TUNE[..], more].concat()).ok();
        let history = rusqlite::Connection::open(desk.path("home/history.db")).unwrap();
        let stored: String = history.query_row("SELECT recipe -> 'limit' FROM runs", [], |row| row.get(0)).unwrap();
        assert_eq!(stored, limit);
    }
}

#[test]
fn a_budget_of_money_is_planned_for() {
    let host = tireless();
    let desk = desk(&host, 1000).file("b/models.yaml", entry("OpenAI", &host, "PromptCost: 1000"));
    let tuned = desk.swarm(&[&TUNE[..], &["--limit", "cost=3", "--json"]].concat()).ends(0, &[]).json();
    assert_eq!(tuned["winner"], "way=well");
    assert!((1.0..=3.0).contains(&tuned["usage"]["cost"].as_f64().unwrap()), "{tuned}");
}

/// With no hub, only the model that learns from words is tried.
fn tickets_desk(hub: &Standin, rows: usize) -> Desk {
    let ticket = |row: usize| {
        let (word, team) = [("invoice", "billing"), ("password", "accounts")][row % 2];
        format!("case{row} {word} item{},{team}\n", row * 7)
    };
    let tickets = (0..rows).fold("text,team\n".to_owned(), |all, row| all + &ticket(row));
    Desk::new().file("t.csv", tickets).env("HF_ENDPOINT", &hub.url())
}

const TUNE_FOR_REVIEW: [&str; 11] =
    ["tune", "t.csv", "--expect", "team", "--with", "none", "--accuracy", "0.9", "--review", "-o", "tuned"];

#[test]
fn with_review_unsure_rows_wait_and_their_rulings_teach() {
    let hub = Standin::start(|_| Act::status(404, ""));
    let desk = tickets_desk(&hub, 200);
    desk.swarm(&TUNE_FOR_REVIEW).ends(0, &[]);
    put(&desk, "new.csv", "task\ncase2 invoice item14\nA zebra ate my card\n");
    desk.swarm(&["batch", "tuned", "new.csv", "-o", "out.csv"]).ends(3, &[]);
    let sheet = Sheet::read(&desk, "out.csv");
    assert_eq!(sheet.column("status"), ["done", "waiting"]);

    let other = if sheet.column("proposed")[1] == "billing" { "accounts" } else { "billing" };
    sheet.with(2, "proposed", other).save(&desk, "out.csv");
    desk.swarm(&["resume", "last", "--rulings", "out.csv"]).ends(0, &[]);
    assert_eq!(desk.swarm(&["run", "tuned", "A zebra ate my card"]).ok().trim(), other);
}

#[test]
fn with_review_and_no_threshold_all_that_is_not_certain_waits() {
    let hub = Standin::start(|_| Act::status(404, ""));
    let desk = tickets_desk(&hub, 50);
    assert_has(&desk.swarm(&TUNE_FOR_REVIEW).ok(), &["No threshold is certified", "will wait for a person"]);
    desk.swarm(&["run", "tuned", "A zebra ate my card"]).ends(3, &[]);
    desk.swarm(&["tune", "t.csv", "--expect", "team", "--review", "-o", "other"]).ends(2, &["--accuracy"]);
}

#[test]
fn one_odd_spelling_of_a_label_does_not_replace_the_usual_one() {
    let hub = Standin::start(|_| Act::status(404, ""));
    let desk = tickets_desk(&hub, 60);
    let tickets = desk.read("t.csv").replace(",billing", ",card lost") + "an invoice,card\u{a0}lost\n";
    let desk = desk.file("t.csv", tickets);
    desk.swarm(&["tune", "t.csv", "--expect", "team", "--with", "none", "-o", "tuned"]).ends(0, &["2 labels"]);
    assert_eq!(desk.swarm(&["run", "tuned", "my invoice"]).ok(), "card lost\n");
}

#[test]
fn a_missing_file_of_examples_is_named() {
    let host = tireless();
    let brain = format!("{BRAIN}Knowledge: {{past: {{Examples: gone.csv}}}}\n");
    desk(&host, 60).file("b/brain.yaml", brain).swarm(&TUNE).ends(2, &["gone.csv", "no such file"]);
}

#[test]
fn the_table_may_be_any_sheet_of_a_workbook() {
    let host = tireless();
    let desk = desk(&host, 60).file("copy.yaml", "Layers: [{ChangeTaskFns: trim}]");
    desk.swarm(&["batch", "copy.yaml", "sums.csv", "--task", "number", "-o", "sums.xlsx"]).ends(0, &[]);
    let tune = |sheet: &str| {
        let table = ["sums.xlsx", "--sheet", sheet, "--task", "number", "--expect", "double"];
        desk.swarm(&[&TUNE[..2], &table, &TUNE[5..]].concat())
    };
    tune("Other").ends(2, &["Other"]);
    tune("Results").ends(0, &["12 are held out"]);
}
