//! Runs that the first release stored, resumed by this version. `make.py` beside the fixture says how they were made.
//!
//! A failure here means that users would pay for a call again, or publish twice. Mend the code, not the fixture.

use std::path::Path;

use serde_json::{Value, json};
use swarm_standin::Standin;

use crate::support::*;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/store/release-1");

const FINISHED_BATCH: &str = "\
task,quay,result,status,error,model,agreement
ferry,east,<Moor the ferry at the east quay>,done,,m,
yacht,,<Moor the yacht at the north quay>,done,,m,
trawler,south,<Moor the trawler at the south quay>,done,,m,
dinghy,,<Moor the dinghy at the north quay>,done,,m,
barge,west,<Moor the barge at the west quay>,done,,m,
tug,east,<Moor the tug at the east quay>,done,,m,
";

const PROMPTS_THAT_THE_BATCH_LACKS: [&str; 3] =
    ["Moor the barge at the west quay", "Moor the dinghy at the north quay", "Moor the tug at the east quay"];

/// Gives a desk with the fixture's history, its models on this host, and only these of its other files.
fn released_desk(host: &Standin, files: &[&str]) -> Desk {
    let contents = |name: &str| std::fs::read(Path::new(FIXTURE).join(name)).unwrap();
    let desk = Desk::new()
        .env("MODEL_URL", &host.url())
        .file("home/history.db", contents("history.db"))
        .file("models.yaml", contents("models.yaml"));
    files.iter().fold(desk, |desk, name| desk.file(name, contents(name)))
}

/// Gives the id of the one stored run of this brain, after checking its status and how many calls it has made.
#[track_caller]
fn stored_run(desk: &Desk, brain: &str, status: &str, calls: u64) -> String {
    let runs = desk.swarm(&["runs", "--json"]).json();
    let run = runs.as_array().unwrap().iter().find(|run| run["brain"] == brain).unwrap();
    assert_eq!(run["status"], status);
    assert_eq!(run["usage"]["calls"], calls);
    run["run"].as_str().unwrap().to_owned()
}

fn stored_signals(desk: &Desk, run: &str) -> Vec<Value> {
    desk.swarm(&["show", run, "--json"]).json()["signals"].as_array().unwrap().clone()
}

fn sorted_prompts(host: &Standin) -> Vec<String> {
    let mut prompts: Vec<String> = host.asked().iter().map(|asked| asked.prompt().to_owned()).collect();
    prompts.sort();
    prompts
}

/// No effect could be made again unseen: the researched files have changed, the command cannot be found, and
/// nothing serves the tools, the pages, the search engine or the webhook.
#[test]
fn a_released_run_with_every_kind_of_effect_goes_on_without_repeating_any() {
    let host = Standin::echo();
    let desk = released_desk(&host, &["effects.yaml"])
        .file("notes/ferry.txt", "The ferry has been cancelled.")
        .file("manual/rules.txt", "The ferry gives way to everyone.")
        .file("tickets.csv", "text,team,urgency\nThe ferry is early,nobody,none\n")
        .env("PATH", "no-programs");
    let run = stored_run(&desk, "effects", "waiting", 10);
    let signals = stored_signals(&desk, &run);
    let moment = signals.iter().find(|signal| signal["layer"] == "moment").unwrap();
    let random_number_and_time = moment["result"].as_str().unwrap();
    let gathered = [
        "<Describe the ferry>",
        "<Vote on the ferry>",
        "<Check the ferry>",
        "<Ask about the ferry>",
        "Booked: nine o'clock, seat 12",
        random_number_and_time,
        "The ferry leaves at nine.\n",
        "A crossing costs four pounds.",
        "The first ferry sailed in 1897.",
        "Everyone gives way to the ferry.",
        "<Route the ferry>",
        "Source: tickets.csv\nThe ferry is late\nResult: operations",
        "Source: tickets.csv\nThe ferry is late\nResult: high",
        "Published the ferry",
    ]
    .join("\n\n");

    let thought = desk.swarm(&["resume", &run, "--approve", "--json"]).ends(0, &[]).json();

    assert_eq!(thought["results"], json!([format!("<{gathered}>")]));
    assert_eq!(thought["usage"]["calls"], 11);
    assert_eq!(sorted_prompts(&host), [gathered]);
    assert!(!desk.path("out").exists(), "a file or a mail was published again");
}

/// The hash of each loop's second call covers the reasoning that was sent back in it.
#[test]
fn released_tool_loops_with_signed_thinking_and_reasoning_are_replayed() {
    let host = Standin::echo();
    let desk = released_desk(&host, &["thinking.yaml"]);
    let run = stored_run(&desk, "thinking", "waiting", 4);

    let thought = desk.swarm(&["resume", &run, "--approve", "--all-waiting", "--json"]).ends(0, &[]).json();

    assert_eq!(thought["results"], json!(["Booked: nine o'clock, seat 12", "Booked: nine o'clock, seat 12"]));
    assert_eq!(thought["usage"]["calls"], 4);
    assert_eq!(host.count(), 0);
    let signals = stored_signals(&desk, &run);
    assert_has(&signals[0].to_string(), &["A seat is needed.", "signed-by-the-host"]);
    assert_has(&signals[1].to_string(), &["The timetable comes first."]);
}

#[test]
fn a_released_batch_calls_only_for_the_rows_that_it_lacks() {
    let host = Standin::echo();
    let desk = released_desk(&host, &["batch.yaml", "boats.csv"]);
    let run = stored_run(&desk, "batch", "limited", 3);

    desk.swarm(&["resume", &run, "--limit", "tokens=1000"]).ends(0, &[]);

    assert_eq!(desk.read("out.csv"), FINISHED_BATCH);
    assert_eq!(sorted_prompts(&host), PROMPTS_THAT_THE_BATCH_LACKS);
    assert_eq!(stored_run(&desk, "batch", "done", 6), run);
}

#[test]
fn a_new_batch_takes_released_replies_from_the_cache() {
    let host = Standin::echo();
    let desk = released_desk(&host, &["batch.yaml", "boats.csv"]);

    desk.swarm(&["batch", "batch.yaml", "boats.csv", "--cache", "-o", "out.csv"]).ends(0, &[]);

    assert_eq!(desk.read("out.csv"), FINISHED_BATCH);
    assert_eq!(sorted_prompts(&host), PROMPTS_THAT_THE_BATCH_LACKS);
}

#[test]
fn a_released_evaluation_gives_its_scores_again_without_a_call() {
    let host = Standin::echo();
    let desk = released_desk(&host, &["sums.yaml", "sums.csv"]);
    let run = stored_run(&desk, "sums", "done", 16);

    // The evaluation was started with `--json`, and its recipe says so.
    let scores = desk.swarm(&["resume", &run]).ends(0, &[]).json();

    let summary = |contender: &Value| {
        json!([contender["name"], contender["right"], contender["failed"], contender["per_row"]["calls"]])
    };
    let contenders: Vec<Value> = scores["contenders"].as_array().unwrap().iter().map(summary).collect();
    assert_eq!(contenders, [json!(["sums", 4, 0, 3.0]), json!(["m", 2, 0, 1.0])]);
    assert_eq!(scores["rows"], 4);
    assert_eq!(scores["disputed"], 2);
    assert_eq!(scores["contenders"][0]["decisions"][0]["by_samples"], json!([1.0, 1.0, 1.0]));
    assert_eq!(scores["comparisons"][0]["only"], json!([2, 0]));
    assert_eq!(scores["comparisons"][0]["p"], 0.5);
    assert_eq!(scores["usage"]["calls"], 16);
    assert_eq!(host.count(), 0);
}
