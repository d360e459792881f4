//! `run`, `chat`, `check` and `new`.

use serde_json::json;
use swarm_standin::{Act, Standin};

use crate::support::*;

#[test]
fn a_pipe_gets_only_the_results() {
    let host = Standin::echo();
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "");
    assert_eq!(desk.swarm(&["run", "b", "1\n2"]).ends(0, &["2 calls, 20 tokens in, 10 out"]).out, echoed(2));
    assert_eq!(desk.pipe(&["run", "b"], "\u{feff}1\r\n2\r\n").ok(), echoed(2));
    assert_eq!(desk.swarm(&["run", "b", "1", "--all"]).ok(), "[layer1]\n1\n\n[ask]\n<1>\n");
}

#[test]
fn the_json_record_has_the_documented_fields() {
    let host = Standin::echo();
    let mut record = Desk::with_brain(SPLIT_THEN_ASK, &host, "PromptCost: 100000, CompCost: 50000")
        .swarm(&["run", "b", "x", "--json"])
        .json();
    assert!(
        record["run"].take().is_string()
            && record["seconds"]["wall"].take().is_f64()
            && record["seconds"]["model"].take().is_f64()
    );
    let expected = json!({
        "run": null, "status": "done", "error": null, "skipped": [], "waiting": [], "results": ["<x>"],
        "details": [{"path": "1.1", "model": "m", "agreement": null}],
        "usage": {"calls": 1, "prompt_tokens": 10, "completion_tokens": 5, "cost": 1.25},
        "seconds": {"wall": null, "model": null},
    });
    assert_eq!(record, expected);
}

#[test]
fn wrong_usage_and_mistakes_exit_with_2_before_any_call() {
    let host = Standin::echo();
    let desk =
        Desk::with_brain(SPLIT_THEN_ASK, &host, "").file("bad.yaml", "Layers:\n- Promt: a\n- ChangeTaskFns: trimm");
    desk.swarm(&["run", "bad.yaml", "x"]).ends(2, &["bad.yaml:2", "`Prompt`", "bad.yaml:3", "`trim`"]);
    desk.pipe(&["run", "b"], " \n").ends(2, &["the task is empty"]);
    desk.pipe(&["run", "b", "--limit", "textsize=10"], "a task of more than ten bytes").ends(2, &["TextSize"]);
    desk.swarm(&["run", "nowhere", "x"]).ends(2, &["no brain `nowhere`", "task-breaker"]);
    for [flag, value, part] in [
        ["--var", "tone=dry", "tone"],
        ["--limit", "cals=1", "Calls"],
        ["--model", "z=m", "`z`"],
        ["--file", "a.txt", "--file"],
    ] {
        desk.swarm(&["run", "b", "x", flag, value]).ends(2, &[part]);
    }
    assert_eq!(host.count(), 0);
}

#[test]
fn flags_replace_vars_and_models() {
    let host = Standin::start(|asked| Act::say(format!("{}({})", asked.model(), asked.prompt())));
    let yaml =
        "Vars: {tone: plain}\nLayers: [{Prompt: '%%tone%%', NeuronModels: ollama/one}, {NeuronModels: ollama/two}]";
    let desk = Desk::new().file("b.yaml", yaml).env("OLLAMA_HOST", &host.url());
    assert_eq!(
        desk.swarm(&["run", "b.yaml", "x", "--var", "tone=a=b", "--model", "ollama/all"]).ok(),
        "all(all(a=b x))\n"
    );
    assert_eq!(desk.swarm(&["run", "b.yaml", "x", "--model", "two=ollama/2"]).ok(), "2(one(plain x))\n");
}

#[test]
fn ctrl_c_exits_with_130_and_the_run_can_be_resumed() {
    let host = Standin::start(|asked| if asked.number == 0 { Act::Stall("half".into()) } else { Act::say("whole") });
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "");
    let running = desk.start(&["run", "b", "x", "--json"], "");
    host.wait_for(1);
    assert_eq!(running.interrupt().ends(130, &["swarm resume"]).json()["status"], "interrupted");
    assert_eq!(desk.swarm(&["resume", "last"]).json()["results"], json!(["whole"]));
}

#[test]
fn a_chat_sends_its_earlier_turns() {
    let host = Standin::echo();
    assert_eq!(
        Desk::with_brain(SPLIT_THEN_ASK, &host, "").pipe(&["chat", "b"], "one\n\ntwo\n/bye\nthree\n").ok(),
        "<one>\n<two>\n"
    );
    let turns = json!([{"role": "user", "content": "one"}, {"role": "assistant", "content": "<one>"}, {"role": "user", "content": "two"}]);
    assert_eq!(host.asked()[1].body["messages"], turns);
}

#[test]
fn check_draws_the_layers_and_a_probe_says_what_is_wrong() {
    let (well, locked) =
        (Standin::echo(), Standin::start(|_| Act::status(401, json!({"error": {"message": "wrong key"}}))));
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &well, "");
    assert_has(&desk.swarm(&["check", "b"]).ok(), &["splits with lines", "calls m", &well.url()]);
    assert_eq!(well.count(), 0);
    let desk = desk.file("b/models.yaml", entry("Ollama", &well, "") + &entry("OpenAI", &locked, "Host: cloud"));
    assert_has(
        &desk.swarm(&["check", "b", "--probe"]).ends(1, &[]).out,
        &["answered in", "(cloud): ", "wrong key", "APIKey"],
    );
}

#[test]
fn a_new_brain_points_editors_to_its_schemas_and_overwrites_nothing() {
    let (desk, host) = (Desk::new(), Standin::start(|_| Act::say("1. a")));
    desk.swarm(&["new", "mine"]).ends(0, &["swarm run mine"]);
    for (folder, file) in [("mine", "brain.yaml"), ("mine", "models.yaml"), ("mine/layers", "steps.yaml")] {
        let text = desk.read(&format!("{folder}/{file}"));
        let schema = text.lines().next().unwrap().strip_prefix("# yaml-language-server: $schema=").unwrap();
        assert_has(&desk.read(&format!("{folder}/{schema}")), &["json-schema.org"]);
    }
    desk.swarm(&["new", "mine", "--from", "vote"]).ends(2, &["not an empty folder"]);
    assert_eq!(
        desk.file("home/models.yaml", entry("Ollama", &host, "")).swarm(&["run", "mine", "x"]).ok(),
        "a\n1. a\n"
    );
}

#[test]
fn completions_know_the_commands() {
    assert_has(&Desk::new().swarm(&["completions", "bash"]).ok(), &["resume", "--all-waiting"]);
}

#[test]
fn a_qa_command_sees_no_key() {
    let host = Standin::echo();
    let desk = Desk::new().file("b/brain.yaml", "Layers: [{Prompt: a, QA: {Command: [sh, -c, 'env > seen']}}]");
    let desk = desk.file("b/models.yaml", entry("OpenAI", &host, "").replace("test-key", "'${INNOCENT}'"));
    let desk = desk.env("INNOCENT", "hush-1").env("OPENAI_API_KEY", "hush-2").env("COLOUR", "green");
    desk.swarm(&["run", "b", "x"]).ok();
    assert!(desk.read("b/seen").contains("COLOUR=green") && !desk.read("b/seen").contains("hush"));
}

#[test]
#[cfg(not(feature = "temporal"))]
fn a_build_without_temporal_says_how_to_get_it() {
    let desk = Desk::new().file("b.yaml", "Layers: [{Prompt: x, NeuronModels: temporal/m}]").file("in.txt", "x");
    for line in ["run b.yaml x", "worker --temporal 127.0.0.1:1", "batch b.yaml in.txt --temporal 127.0.0.1:1"] {
        desk.swarm(&line.split(' ').collect::<Vec<_>>()).ends(2, &["no Temporal", "--features temporal"]);
    }
}

#[test]
fn warnings_do_not_change_the_exit_code_of_check() {
    let desk = Desk::with_brain("Layers: [{Prompt: 'Sum up {{task}}'}]", &Standin::echo(), "");
    let ran = desk.swarm(&["check", "b"]).ends(0, &["warning: b/brain.yaml:1: `{{task}}`", "next: write `%%TASK%%`"]);
    assert_has(&ran.out, &["It has no mistakes, and 1 warning."]);
}

#[test]
fn a_script_is_not_charged_for_the_time_that_its_process_stood_still() {
    let host = Standin::echo();
    let script = "function spin(text) swarm.ask('m', text) for _ = 1, 3e6 do end return 'spun' end";
    let desk = Desk::with_brain("Layers: [{ChangeTaskFns: spin}]", &host, "").file("b/lua/spin.lua", script);
    let running = desk.start(&["run", "b", "x", "--no-history", "--limit", "scripttime=3s"], "");
    host.wait_for(1);
    std::thread::sleep(std::time::Duration::from_millis(50));
    running.send("STOP");
    std::thread::sleep(std::time::Duration::from_millis(3100));
    running.send("CONT");
    assert_eq!(running.wait().ok(), "spun\n");
}
