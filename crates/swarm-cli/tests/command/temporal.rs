//! Workers and batches, on the real Temporal server.

use std::io::Read;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use swarm_standin::{Act, Standin};

use crate::servers::{Server, eventually, free_address};
use crate::support::*;

const ASK: &str = "Layers: [{Prompt: '%%TASK%%', NeuronModels: m}]";

/// A server, and a client's desk whose brain `b` reaches the model `m` through it.
struct Site {
    server: Option<Server>,
    desk: Desk,
    address: String,
    yaml: String,
}

struct Worker {
    process: Running,
    _desk: Desk,
}

impl Site {
    fn new(yaml: &str) -> Self {
        let address = free_address();
        let entry = format!("- {{API: Temporal, Model: m, BaseURL: '{address}'}}");
        let desk = Desk::new().file("b/brain.yaml", yaml).file("b/models.yaml", entry);
        Self { server: Some(Server::temporal(&desk, &address)), desk, address, yaml: yaml.into() }
    }

    fn with_rows(self, rows: &str) -> Self {
        Self { desk: self.desk.file("in.txt", rows), ..self }
    }

    fn worker(&self, host: &Standin, more: &str) -> Worker {
        self.worker_at(Desk::with_brain(&self.yaml, host, more))
    }

    fn worker_at(&self, desk: Desk) -> Worker {
        let mut process = desk.start(&["worker", "--temporal", &self.address, "--models", "b/models.yaml", "b"], "");
        assert_has(&process.line(), &["Serving the model", "the brain b"]);
        Worker { process, _desk: desk }
    }

    fn batch(&self) -> Running {
        self.desk.start(&["batch", "b", "in.txt", "--temporal", &self.address, "-o", "out.jsonl"], "")
    }

    /// Some fields of each row of the output.
    fn rows(&self, fields: &[&str]) -> Vec<Value> {
        let pick = |row: Value| fields.iter().map(|field| row[field].clone()).collect();
        self.desk.read("out.jsonl").lines().map(|line| pick(serde_json::from_str(line).unwrap())).collect()
    }
}

fn echo_after(milliseconds: u64) -> Standin {
    Standin::start(move |asked| Act::say(format!("<{}>", asked.prompt())).after(milliseconds))
}

#[test]
#[ignore = "needs Temporal's server from .ci/peers"]
fn the_calls_of_a_worker_that_is_killed_or_stopped_move_to_another() {
    let site = Site::new(SPLIT_THEN_ASK);
    for signal in ["KILL", "TERM"] {
        let stuck = Standin::start(|_| Act::Stall(String::new()));
        let sound = echo_after(100);
        let lost = site.worker(&stuck, "Concurrency: 3");
        let _other = site.worker(&sound, "Concurrency: 2");
        let run = site.desk.start(&["run", "b"], &numbers(30));
        stuck.wait_for(3);
        let since = Instant::now();
        assert_eq!(lost.process.signal(signal).code, (signal == "TERM").then_some(0));
        assert_eq!(run.wait().ends(0, &["30 calls"]).out, echoed(30));
        // This is the promise that the heartbeat's timeout keeps, and no matter of speed.
        assert!(since.elapsed() < Duration::from_secs(15), "{:?} after SIG{signal}", since.elapsed());
        assert_eq!((stuck.count(), sound.count()), (3, 30));
    }
}

#[test]
#[ignore = "needs Temporal's server from .ci/peers"]
fn only_the_callers_pool_tries_again_and_no_key_reaches_the_server() {
    let site = Site::new("Layers: [{Prompt: '%%TASK%%', Attempts: 1}]");
    let host = Standin::start(|asked| match asked.prompt() {
        "huge" => Act::say("x".repeat(2 << 20)),
        "fine" => Act::say("a telltale reply"),
        _ => Act::status(503, r#"{"error": "too busy for test-key"}"#),
    });
    let _worker = site.worker(&host, "Retries: 9");
    site.desk.swarm(&["run", "b", "x"]).ends(1, &["too busy", "worker"]);
    assert_eq!(host.count(), 5);
    site.desk.swarm(&["run", "b", "huge"]).ends(1, &["the reply has", "1.0 MiB"]);
    site.desk.pipe(&["run", "b"], &"x".repeat(2 << 20)).ends(1, &["the request has", "1.0 MiB"]);
    assert_eq!(host.count(), 6);

    host.kill();
    site.desk.swarm(&["run", "b", "fine", "--limit", "waitforhosts=1s"]).ends(1, &["worker"]);
    host.revive();
    assert_eq!(site.desk.swarm(&["run", "b", "fine"]).ok(), "a telltale reply\n");

    let files = ["temporal.db", "temporal.db-wal"].map(|name| std::fs::read(site.desk.path(name)).unwrap_or_default());
    let stored = String::from_utf8_lossy(&files.concat()).into_owned();
    assert!(stored.contains("a telltale reply") && !stored.contains("test-key"));
}

#[test]
#[ignore = "needs Temporal's server from .ci/peers"]
fn a_picture_reaches_the_workers_host_in_a_call_or_in_a_row() {
    // The worker's own `OCR` must not make it think that the picture has been read.
    let site = Site::new(&format!("OCR: tesseract\n{ASK}"));
    let site = Site { desk: site.desk.file("in/p.png", receipt("bakery.png")), ..site };
    let host = picture_counter();
    let _worker = site.worker(&host, "");
    site.desk.swarm(&["run", "b", "What is this?", "--file", "in/p.png", "--ocr", "none"]).ok();
    site.desk.swarm(&["batch", "b", "in", "--temporal", &site.address, "--ocr", "none"]).ok();
    assert_eq!(host.asked().iter().map(pictures_in).collect::<Vec<_>>(), vec![[receipt("bakery.png")]; 2]);
}

#[test]
#[ignore = "needs Temporal's server from .ci/peers"]
fn an_interrupt_reaches_the_workers_host() {
    let site = Site::new(ASK);
    let host = TcpListener::bind("127.0.0.1:0").unwrap();
    let entry = format!("- {{API: OpenAI, Model: m, BaseURL: 'http://{}'}}", host.local_addr().unwrap());
    let _worker = site.worker_at(Desk::new().file("b/brain.yaml", ASK).file("b/models.yaml", entry));
    let run = site.desk.start(&["run", "b", "x"], "");
    let (mut call, _) = host.accept().unwrap();
    run.interrupt().ends(130, &[]);
    call.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    assert!(call.read_to_end(&mut Vec::new()).is_ok(), "the worker never hung up");
}

/// `SWARM_TEST_ROWS` makes it larger.
#[test]
#[ignore = "needs Temporal's server from .ci/peers"]
fn a_batch_survives_the_loss_of_a_worker_the_client_and_the_server() {
    let count = std::env::var("SWARM_TEST_ROWS").map_or(600, |rows| rows.parse().unwrap());
    let mut site = Site::new(ASK).with_rows(&numbers(count));
    let host = echo_after(100);
    let reach = |share: usize| (1..=count * share / 100).for_each(|calls| host.wait_for(calls));
    let lost = site.worker(&host, "");
    let _other = site.worker(&host, "");
    let client = site.batch();
    reach(20);
    lost.process.kill();
    reach(40);
    client.kill();
    reach(55);
    let client = site.desk.start(&["resume", "last"], "");
    reach(70);
    site.server = None;
    site.server = Some(Server::temporal(&site.desk, &site.address));
    client.wait().ends(0, &[]);

    let expected: Vec<_> = (1..=count).map(|row| json!([row, "done", [format!("<{row}>")]])).collect();
    assert!(site.rows(&["row", "status", "results"]) == expected);
    // Each worker holds 12 rows, and only those can be lost with it or with the server.
    assert!(host.count() <= count + 24, "{} calls", host.count());

    site.server = None;
    site.desk.swarm(&["resume", "last"]).ends(0, &[]);
    assert!(site.rows(&["row", "status", "results"]) == expected);
    assert_eq!(site.desk.swarm(&["runs", "--json"]).json()[0]["usage"]["calls"], count);
}

#[test]
#[ignore = "needs Temporal's server from .ci/peers"]
fn a_row_that_fails_or_is_too_large_fails_once_and_alone() {
    let yaml = "Vars: {tone: plain}\nLayers: [{Prompt: '%%tone%% %%TASK%%', Attempts: 1}]";
    let mended = Arc::new(AtomicBool::new(false));
    let flag = mended.clone();
    let host = Standin::start(move |asked| match asked.prompt() {
        "plain long" if !flag.load(Ordering::SeqCst) => Act::say("x".repeat(300 << 10)),
        prompt => Act::say(prompt),
    });
    let mut site = Site::new(yaml);
    // The client needs none of the workers' keys.
    let models = "- {API: Anthropic, Model: m, APIKey: '${NOT_SET_HERE}'}";
    let rows = format!("task,tone\na,warm\n{},\nlong,\nb,\n", "x".repeat(2 << 20));
    site.desk = site.desk.file("in.csv", rows).file("b/models.yaml", models);
    let _worker = site.worker(&host, "");
    let batch = ["batch", "b", "in.csv", "--temporal", &site.address, "-o", "out.jsonl"];
    site.desk.swarm(&batch).ends(1, &["2 of 4 rows failed"]);
    assert_eq!(json!(site.rows(&["results"])), json!([[["warm a"]], [[]], [[]], [["plain b"]]]));
    assert_has(&json!(site.rows(&["error"])).to_string(), &["the task has", "1.0 MiB", "the result has", "256.0 KiB"]);
    site.desk.swarm(&["resume", "last"]).ends(1, &["2 of 4 rows failed"]);
    assert_eq!(host.count(), 3);

    mended.store(true, Ordering::SeqCst);
    site.desk.swarm(&["resume", "last", "--retry-failed"]).ends(1, &["1 of 4 rows failed"]);
    assert_eq!((&site.rows(&["results"])[2], host.count()), (&json!([["plain long"]]), 4));
    site.desk.file("b/brain.yaml", ASK).swarm(&["resume", "last"]).ends(2, &["has changed"]);
}

#[test]
#[ignore = "needs Temporal's server from .ci/peers"]
fn what_no_worker_serves_is_named_in_a_warning_and_then_an_error() {
    let mut site = Site::new(ASK).with_rows("x");
    let host = Standin::echo();
    let _worker = site.worker_at(Desk::with_brain("Layers: [{Prompt: 'another %%TASK%%'}]", &host, ""));
    site.desk = site.desk.file("unknown.yaml", "Layers: [{Task: x}]").env("TEMPORAL_ADDRESS", &site.address);
    let model = site.desk.start(&["run", "b", "x", "--model", "temporal/nowhere"], "");
    let brain = site.desk.start(&["batch", "unknown.yaml", "in.txt", "--temporal", &site.address], "");
    site.batch().wait().ends(1, &["warning", "the brain `b`", "has another version"]);
    model.wait().ends(1, &["warning", "no worker serves the model `nowhere`", "swarm worker"]);
    brain.wait().ends(1, &["warning", "no worker serves the brain `unknown`"]);
    assert_eq!(host.count(), 0);

    let desk = Desk::with_brain(ASK, &host, "").env("TEMPORAL_NAMESPACE", "other");
    desk.swarm(&["worker", "--temporal", &site.address, "b"]).ends(1, &["other", "TEMPORAL_NAMESPACE"]);
}

#[test]
#[cfg(feature = "local")]
#[ignore = "needs Temporal's server from .ci/peers"]
fn a_vote_runs_across_two_workers_with_the_embedded_model() {
    let yaml = "Layers:
      - {Prompt: 'What is the capital of %%TASK%%?', Choices: [Paris, Rome], Temperature: 0.2, Decide: {Samples: 8}}";
    let site = Site::new(yaml);
    let worker = || {
        let entry = "- {API: Local, Model: HuggingFaceTB/SmolLM2-135M-Instruct, Aliases: [m], Concurrency: 1}";
        let desk = Desk::new().file("b/brain.yaml", yaml).file("b/models.yaml", entry);
        site.worker_at(desk.env("SWARM_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/home")))
    };
    let _workers = [worker(), worker()];
    assert_eq!(site.desk.swarm(&["run", "b", "France"]).ends(0, &["8 calls"]).out, "Paris\n");
    let temporal = |line: &[&str]| {
        let mut command = site.desk.program(&crate::servers::peer("SWARM_TEST_TEMPORAL"));
        command.env("HOME", site.desk.path("")).args(line).args(["-o", "json", "--address", &site.address]);
        Running::start(&mut command, "").wait().json()
    };
    let calls = || temporal(&["activity", "list", "--query", "ActivityType = 'swarm-call'"]);
    eventually("the list of calls", || calls().as_array().unwrap().len() == 8);
    let describe =
        |call: &Value| temporal(&["activity", "describe", "--activity-id", call["activityId"].as_str().unwrap()]);
    let workers: std::collections::HashSet<_> =
        calls().as_array().unwrap().iter().map(|call| describe(call)["lastWorkerIdentity"].to_string()).collect();
    assert_eq!(workers.len(), 2, "{workers:?}");
}

#[test]
fn a_server_that_is_not_there_is_named() {
    let address = free_address();
    let entry = format!("- {{API: Temporal, Model: m, BaseURL: '{address}', Retries: 0}}");
    let desk = Desk::new().file("b/brain.yaml", ASK).file("b/models.yaml", entry).file("in.txt", "x");
    for line in ["run b x", "worker --temporal @ b", "batch b in.txt --temporal @"] {
        desk.swarm(&line.replace('@', &address).split(' ').collect::<Vec<_>>())
            .ends(1, &[&address, "cannot be reached"]);
    }
}

#[test]
fn a_brain_whose_rows_cannot_move_is_refused_at_the_start() {
    let address = free_address();
    for (yaml, why) in [
        ("Layers: [{Task: x, Checkpoint: Good?}]", "checkpoint"),
        ("Layers: [{Task: x, Publish: {File: out.txt}}]", "Publish"),
        ("Limits: {Tokens: 100}\nLayers: [{Task: x}]", "Tokens"),
    ] {
        let desk = Desk::new().file("b.yaml", yaml).file("in.txt", "x");
        desk.swarm(&["batch", "b.yaml", "in.txt", "--temporal", &address]).ends(2, &[why, "API: Temporal"]);
        desk.swarm(&["worker", "--temporal", &address, "b.yaml"]).ends(2, &[why]);
    }
}

#[test]
#[ignore = "needs the Temporal server, which .ci/peers installs"]
fn a_long_call_sends_few_heartbeats_and_stays_with_its_worker() {
    let site = Site::new(ASK);
    let host = echo_after(20_000);
    let _worker = site.worker(&host, "");
    assert_eq!(site.desk.swarm(&["run", "b", "x"]).ok(), "<x>\n");
    assert_eq!(host.count(), 1);
    let temporal = |arguments: &[&str]| {
        let mut command = site.desk.program(&crate::servers::peer("SWARM_TEST_TEMPORAL"));
        let output = command
            .env("HOME", site.desk.path(""))
            .args(arguments)
            .args(["--address", &site.address, "-o", "json"])
            .output();
        serde_json::from_slice::<Value>(&output.unwrap().stdout).unwrap()
    };
    let calls = temporal(&["activity", "list", "--query", "ActivityType='swarm-call'"]);
    let call = temporal(&["activity", "describe", "--activity-id", calls[0]["activityId"].as_str().unwrap()]);
    // Each heartbeat changes the activity's state once, as do its scheduling, its start and its end.
    let changes: u64 = call["stateTransitionCount"].as_str().unwrap_or_else(|| panic!("{call}")).parse().unwrap();
    assert!(changes <= 7, "{call}");
}
