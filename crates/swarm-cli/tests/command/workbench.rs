//! The routes behind the page: uploads, variables, rulings on batches, and searches. The page is in `tests/web`.

use reqwest::Method;
use serde_json::{Value, json};
use swarm_standin::Standin;

use crate::served::*;
use crate::servers::eventually;
use crate::support::*;

const GATED: &str = "Layers: [{Prompt: '%%TASK%%', Checkpoint: 'Right?'}]";

fn send(served: &Served, query: &str, bytes: &str) -> (u16, Value) {
    read(served.post(&format!("/swarm/uploads?brain=b&{query}"), bytes))
}

/// Gives the run's route.
fn start_batch(served: &Served, table: &str) -> String {
    let (_, sent) = send(served, "name=rows.csv&table=true", table);
    let (_, started) = read(served.post("/swarm/batches", json!({"brain": "b", "upload": sent["upload"]})));
    format!("/swarm/runs/{}", started["run"].as_str().unwrap_or_else(|| panic!("{started}")))
}

/// The route for a ruling on a run's first open question.
fn first_question(served: &Served, run: &str) -> String {
    format!("{run}/checkpoints/{}", served.get(run)["waiting"][0]["id"].as_str().unwrap())
}

fn rows_as_csv(served: &Served, run: &str) -> String {
    served.request(Method::GET, &format!("{run}/output?format=csv")).send().unwrap().text().unwrap()
}

fn files_below(folder: &std::path::Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let files = |entry: std::fs::DirEntry| match entry.path().is_dir() {
        true => files_below(&entry.path()),
        false => vec![entry.file_name().to_string_lossy().into()],
    };
    let mut names: Vec<String> = entries.flat_map(files).collect();
    names.sort();
    names
}

#[test]
fn an_uploads_name_chooses_no_path_and_its_run_takes_it_along() {
    let host = Standin::echo();
    let desk = Desk::with_brain(ASK, &host, "");
    let served = Served::start(&desk, &[]);
    let (_, first) = send(&served, "name=../../../x.txt", "one");
    let upload = first["upload"].as_str().unwrap();
    for name in ["..%5C..%5Cx.txt", "models.yaml", ".hidden.txt", "CON.txt", ".."] {
        assert_eq!(send(&served, &format!("name={name}&upload={upload}"), "more").0, 201, "{name}");
    }
    let (_, started) = read(served.post("/swarm/batches", json!({"brain": "b", "upload": upload})));
    let run = format!("/swarm/runs/{}", started["run"].as_str().unwrap());
    assert_eq!(served.until(&run, "done")["rows"], 6);
    let uploads = desk.path("home/uploads");
    assert_eq!(files_below(&uploads), ["_", "_CON.txt", "_models.yaml", "hidden.txt", "x (2).txt", "x.txt"]);

    desk.swarm(&["runs", "--delete", "last"]).ok();
    assert_eq!(files_below(&uploads), [""; 0]);
}

#[test]
fn an_upload_that_will_not_do_is_refused_with_its_cause() {
    let host = Standin::echo();
    let desk = Desk::with_brain(ASK, &host, "");
    let served = Served::start(&desk, &["--limit", "filesize=1000"]);
    for (query, bytes, status, cause) in [
        ("name=big.txt", &*"x".repeat(1001), 413, "1000 bytes"),
        ("name=bad.pdf", "%PDF-1.4", 400, "bad.pdf"),
        ("name=bad.xlsx&table=true", "PK", 400, "bad.xlsx"),
        ("name=empty.csv&table=true", "", 400, "no rows"),
        ("name=a.txt&upload=../../b", "x", 404, "no upload"),
    ] {
        let (got, refusal) = send(&served, query, bytes);
        let message = refusal["error"]["message"].as_str().unwrap_or_default();
        assert!(got == status && message.contains(cause) && !message.contains("staged"), "{query}: {got} {message}");
    }
    assert_eq!(files_below(&desk.path("home/uploads")), [""; 0]);
}

#[test]
fn a_variable_in_a_request_opens_no_path() {
    let brain = r#"
Vars: {file: notes.txt, examples: notes.txt}
Knowledge: {notes: {Paths: ["%%examples%%"]}}
Layers: [{Research: [{File: "%%file%%"}, {Knowledge: notes}], Prompt: "%%RESEARCH%%"}]
"#;
    let host = Standin::echo();
    let desk = Desk::with_brain(brain, &host, "").file("b/notes.txt", "open").file("private.txt", "closed");
    let served = Served::start(&desk, &[]);
    let start = |vars: Value| read(served.post("/swarm/runs", json!({"brain": "b", "task": "open", "vars": vars})));
    let route = |(_, started): (u16, Value)| format!("/swarm/runs/{}", started["run"].as_str().unwrap());

    let run = route(start(json!({"file": "private.txt"})));
    assert_has(served.until(&run, "failed")["error"].as_str().unwrap(), &["Allow.Read"]);
    desk.swarm(&["resume", "last"]).ends(1, &["Allow.Read"]);
    assert_eq!(host.count(), 0);
    assert_eq!(start(json!({"examples": "private.txt"})).0, 400);
    assert_eq!(start(json!({"flie": "x"})).0, 400);
    served.until(&route(start(json!({"file": "notes.txt"}))), "done");
}

#[test]
fn a_ruling_runs_its_own_row_alone() {
    let host = Standin::echo();
    let desk = Desk::with_brain(&format!("Limits: {{TotalCalls: 1}}\n{GATED}"), &host, "");
    let served = Served::start(&desk, &[]);
    let run = start_batch(&served, "task\na\nb\n");
    served.until(&run, "limited");
    assert_eq!(served.post(&first_question(&served, &run), json!({"ruling": "edit", "text": "mine"})).status(), 202);
    assert_has(&rows_as_csv(&served, &run), &["mine,done", ",limited"]);
    assert_eq!(served.until(&run, "limited")["limit"], "TotalCalls");

    assert_eq!(served.post(&format!("{run}/resume?limit=filesize=9GB"), "").status(), 400);
    assert_eq!(served.post(&format!("{run}/resume?limit=totalcalls=5"), "").status(), 202);
    served.until(&run, "waiting");
    assert_eq!(host.count(), 2);
}

#[test]
fn of_many_people_who_rule_on_one_row_one_is_heard() {
    let host = Standin::echo();
    let desk = Desk::with_brain(GATED, &host, "");
    let served = Served::start(&desk, &[]);
    let run = start_batch(&served, "task\na\n");
    served.until(&run, "waiting");
    let question = first_question(&served, &run);
    let rule =
        |person: usize| read(served.post(&question, json!({"ruling": "edit", "text": format!("person {person}")})));
    let answers: Vec<_> = std::thread::scope(|scope| {
        let people: Vec<_> = (0..8).map(|person| scope.spawn(move || rule(person))).collect();
        people.into_iter().map(|person| person.join().unwrap()).collect()
    });
    let winner = format!("person {}", answers.iter().position(|(status, _)| *status == 202).unwrap());
    let told = answers.iter().filter(|(_, answer)| answer["error"]["message"].to_string().contains(&winner));
    assert_eq!(told.count(), 7);
    assert_has(&rows_as_csv(&served, &run), &[&winner]);
}

#[test]
fn an_undone_ruling_teaches_nothing() {
    let brain = r#"
Knowledge: {past: {Examples: past.csv}}
Layers: [{NeuronModels: [learned/past], Checkpoint: {Teach: past}}]
"#;
    let host = Standin::echo();
    let desk = Desk::with_brain(brain, &host, "").file("b/past.csv", "task,result\nred,warm\nblue,cold\npink,warm\n");
    let served = Served::start(&desk, &[]);
    let proposal = || served.until(&served.run("red"), "waiting")["waiting"][0]["result"].clone();
    let run = start_batch(&served, "task\nred\n");
    served.until(&run, "waiting");
    let question = first_question(&served, &run);
    for _ in 0..2 {
        served.post(&question, json!({"ruling": "edit", "text": "cold"}));
        eventually("a lesson", || served.get(&run)["rulings"]["taught"] == 1);
        assert_eq!(proposal(), "cold");
        assert_eq!(served.post(&format!("{question}/undo"), "").status(), 202);
        assert_eq!(served.until(&run, "waiting")["rulings"], json!({"waiting": 1, "ruled": 0, "taught": 0}));
        assert_eq!(proposal(), "warm");
    }
    assert_eq!(served.get(&format!("{run}/rows"))["states"], json!({"waiting": 1}));
}

#[test]
fn a_run_from_another_folder_goes_on_in_that_folder() {
    let brain = "Layers: [{Prompt: '%%TASK%%', Checkpoint: 'Right?', Publish: {File: said.txt}}]";
    let host = Standin::echo();
    let desk = Desk::with_brain(brain, &host, "").file("elsewhere/keep", "");
    let mut command = desk.program(env!("CARGO_BIN_EXE_swarm"));
    Running::start(command.args(["run", "../b", "hello"]).current_dir(desk.path("elsewhere")), "").wait().ends(3, &[]);
    let served = Served::start(&desk, &[]);
    let run = format!("/swarm/runs/{}", served.get("/swarm/runs")["runs"][0]["run"].as_str().unwrap());
    assert_eq!(served.post(&first_question(&served, &run), json!({"ruling": "approve"})).status(), 202);
    served.until(&run, "done");
    assert_has(&desk.read("elsewhere/said.txt"), &["hello"]);
}

#[test]
fn the_command_searches_the_history() {
    let host = Standin::echo();
    let desk = Desk::with_brain(ASK, &host, "").file("rows.csv", "task\na\n");
    desk.swarm(&["run", "b", &format!("{} Éclair", "long ".repeat(500))]).ok();
    desk.swarm(&["run", "b", "plain bread"]).ok();
    desk.swarm(&["batch", "b", "rows.csv"]).ok();
    let found = |search: &[&str]| desk.swarm(&[&["runs", "--json"], search].concat()).json().as_array().unwrap().len();
    assert_eq!(found(&["éclair", "LONG"]), 1);
    assert_eq!(found(&["éclair", "bread"]), 0);
    assert_eq!(found(&["--kind", "run", "--status", "done", "--brain", "B"]), 2);
    assert_eq!(found(&["--kind", "batch"]), 1);
    assert_eq!(found(&["--status", "failed"]), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn the_page_is_opened_in_the_browser() {
    let host = Standin::echo();
    let desk = Desk::with_brain(ASK, &host, "").file("browser.sh", "echo \"$1\" > part; mv part opened");
    let desk = desk.env("BROWSER", "sh browser.sh %s");
    let served = Served::start(&desk, &["--open"]);
    eventually("the browser", || desk.path("opened").exists());
    assert_has(&desk.read("opened"), &[&served.url]);
}
