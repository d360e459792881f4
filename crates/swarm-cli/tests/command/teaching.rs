//! `Teach`: rulings become examples.

use serde_json::{Value, json};
use swarm_standin::{Act, Standin};

use crate::sheets::{Sheet, put};
use crate::support::*;

const TRIAGE: &str = "
Knowledge: {past: {Examples: past.csv}}
Layers:
  - NeuronModels: learned/past
    Choices: [food, tools]
    Confidence: {Min: 0.999}
    Checkpoint: {Unsure: true, Teach: past}
";
const PAST: &str = "task,result\nred apple,food\nfresh bread,food\nclaw hammer,tools\nhand saw,tools\n";
const TAUGHT: &str = "b/past.csv.taught.jsonl";

fn desk() -> Desk {
    Desk::new().file("b/brain.yaml", TRIAGE).file("b/past.csv", PAST)
}

fn lessons(desk: &Desk) -> Vec<Value> {
    let gist = |line: &str| line.parse::<Value>().map(|lesson| json!([lesson["task"], lesson["result"]])).unwrap();
    desk.read(TAUGHT).lines().map(gist).collect()
}

#[test]
fn what_is_ruled_on_is_not_asked_again() {
    let desk = desk();
    let task = "=a \"mango\", ripe;\n{and} %%TASK%% sweet";
    desk.swarm(&["run", "b", task]).ends(3, &[]);
    desk.swarm(&["resume", "last", "--edit", "FOOD"]).ok();
    assert_eq!(lessons(&desk), [json!([task, "food"])]);
    assert_eq!(desk.swarm(&["run", "b", task]).ends(0, &["confidence 1"]).out, "food\n");
    assert_eq!(desk.read("b/past.csv"), PAST);
}

#[test]
fn after_a_function_has_changed_the_result_an_edit_is_taught_as_it_is_written() {
    let yaml = format!("{TRIAGE}    ChangeResultFns: loud\nLua: function loud(label) return label .. '!' end\n");
    let desk = desk().file("b/brain.yaml", yaml);
    desk.swarm(&["run", "b", "mango"]).ends(3, &[]);
    assert_eq!(desk.swarm(&["resume", "last", "--edit", "food!"]).ok(), "food!\n");
    assert_eq!(lessons(&desk), [json!(["mango", "food!"])]);
}

#[test]
fn a_rejection_teaches_nothing() {
    let desk = desk();
    desk.swarm(&["run", "b", "noise"]).ends(3, &[]);
    desk.swarm(&["resume", "last", "--reject"]).ok();
    assert!(!desk.path(TAUGHT).exists());
}

#[test]
fn the_latest_ruling_on_a_task_wins_in_searches_too() {
    let yaml = "
Knowledge: {past: {Examples: past.csv}}
Layers: [{Research: {Knowledge: past, Top: 9}, Prompt: '%%TASK%%', Checkpoint: {Teach: past}}]";
    let host = Standin::start(|_| Act::say("unknown"));
    let desk = Desk::with_brain(yaml, &host, "").file("b/past.csv", PAST);
    for ruling in ["fruit", "produce", "anything"] {
        desk.swarm(&["run", "b", "Red  apple"]).ends(3, &[]);
        desk.swarm(&["resume", "last", "--edit", ruling]).ok();
    }
    let shown = |asked: &swarm_standin::Asked| {
        let turns = asked.body["messages"].as_array().unwrap().iter().filter(|turn| turn["role"] == "assistant");
        turns.map(|turn| turn["content"].clone()).collect::<Value>()
    };
    assert_eq!(host.asked().iter().map(shown).collect::<Value>(), json!([["food"], ["fruit"], ["produce"]]));
}

#[test]
fn an_edit_that_would_be_taught_must_fit_unless_it_is_forced() {
    let desk = desk();
    desk.swarm(&["run", "b", "kite"]).ends(3, &[]);
    desk.swarm(&["resume", "last", "--edit", "toys"]).ends(2, &["would be taught", "--force"]);
    assert_eq!(desk.swarm(&["resume", "last", "--edit", "toys", "--force"]).ok(), "toys\n");
    assert_eq!(lessons(&desk), [json!(["kite", "toys"])]);
}

#[test]
fn a_lesson_is_not_repeated_when_its_entry_was_lost() {
    let desk = desk();
    desk.swarm(&["run", "b", "mango"]).ends(3, &[]);
    desk.swarm(&["resume", "last", "--edit", "food"]).ok();
    // This is what a kill between the file and the history leaves, and then one in the middle of a later line.
    let history = rusqlite::Connection::open(desk.path("home/history.db")).unwrap();
    assert_eq!(history.execute("DELETE FROM effects WHERE kind = 'lesson' AND row = 1", []).unwrap(), 1);
    let torn = desk.read(TAUGHT) + r#"{"task":"ha"#;
    let desk = desk.file(TAUGHT, torn);
    desk.swarm(&["run", "b", "mango"]).ok();
    let first = desk.swarm(&["runs", "--json"]).json()[1]["run"].as_str().unwrap().to_owned();
    desk.swarm(&["resume", &first]).ok();
    assert_eq!(lessons(&desk), [json!(["mango", "food"])]);
}

#[test]
fn a_run_goes_on_with_the_examples_that_it_began_with() {
    let yaml = "
Knowledge: {past: {Examples: past.csv}}
Layers:
  - {NeuronModels: learned/past, Task: '%%INPUT%%', Checkpoint: {Teach: past}}
  - {NeuronModels: learned/past, Task: '%%INPUT%%'}";
    let desk = desk().file("b/brain.yaml", yaml);
    desk.swarm(&["run", "b", "red apple"]).ends(3, &[]);
    assert_eq!(desk.swarm(&["resume", "last", "--edit", "fruit"]).ok(), "food\n");
    desk.swarm(&["run", "b", "red apple"]).ends(3, &[]);
    assert_eq!(desk.swarm(&["resume", "last", "--approve"]).ok(), "fruit\n");
}

#[test]
fn each_update_begins_with_what_has_been_taught() {
    let desk = desk();
    let update = ["batch", "b", "in.csv", "-o", "out.csv", "--update"];
    put(&desk, "in.csv", "id,task\n1,mango\n2,hand saw\n");
    desk.swarm(&update).ends(3, &["settled: 1 by learned/past"]);
    desk.swarm(&["resume", "last", "--at", "1", "--edit", "food"]).ends(0, &["settled: 1 by a person"]);
    put(&desk, "in.csv", "id,task\n3,mango\n");
    desk.swarm(&update).ends(0, &["settled: 1 by learned/past"]);
    assert_eq!(Sheet::read(&desk, "out.csv").column("result"), ["food", "tools", "food"]);
}

#[test]
fn the_summary_says_who_settled_how_many_rows() {
    let yaml = TRIAGE.replace("Checkpoint: {Unsure: true, Teach: past}", "Escalate: m");
    let host = Standin::start(|_| Act::say("food"));
    let desk = Desk::with_brain(&yaml, &host, "").file("b/past.csv", PAST).file("in.txt", "mango\nhand saw\nplum\n");
    desk.swarm(&["batch", "b", "in.txt"]).ends(0, &["settled: 1 by learned/past, 2 by m"]);
}

#[test]
fn runs_that_teach_at_once_lose_no_lesson() {
    let desk = desk();
    let mut runs = Vec::new();
    for batch in 0..4 {
        put(&desk, &format!("{batch}.txt"), &(0..25).map(|row| format!("thing {batch} {row}\n")).collect::<String>());
        let rows = desk.swarm(&["batch", "b", &format!("{batch}.txt")]).ends(3, &[]).json_lines();
        runs.push(rows[0]["run"].as_str().unwrap().to_owned());
    }
    let resumes: Vec<_> =
        runs.iter().map(|run| desk.start(&["resume", run, "--approve", "--all-waiting"], "")).collect();
    resumes.into_iter().for_each(|resume| drop(resume.wait().ok()));
    assert_eq!(lessons(&desk).len(), 100);
}

#[test]
fn a_file_of_lessons_as_they_were_first_written_or_as_people_type_them_is_read() {
    let typed = "\u{feff}{\"task\":\"kite\",\"result\":\"tools\",\"id\":\"0123456789ab-0123456789abcdef\"}\r\n\r\n\
                 { \"result\": \"food\", \"task\": \"mango\" }";
    let desk = desk().file(TAUGHT, typed);
    assert_eq!(desk.swarm(&["run", "b", "kite"]).ok(), "tools\n");
    assert_eq!(desk.swarm(&["run", "b", "mango"]).ok(), "food\n");
    desk.file(TAUGHT, "\nmango,food\n").swarm(&["run", "b", "mango"]).ends(1, &["line 2 of", "taught.jsonl"]);
}

#[test]
fn teach_needs_examples() {
    let desk = Desk::new().file("b.yaml", "Layers: [{ChangeTaskFns: trim, Checkpoint: {Teach: past}}]");
    desk.swarm(&["check", "b.yaml"]).ends(2, &["`Teach: past` needs `Knowledge`"]);
}
