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
fn a_brains_mistakes_are_reported_together_with_exit_code_2() {
    let host = Standin::echo();
    let desk =
        Desk::with_brain(SPLIT_THEN_ASK, &host, "").file("bad.yaml", "Layers:\n- Promt: a\n- ChangeTaskFns: trimm");
    desk.swarm(&["run", "bad.yaml", "x"]).ends(2, &["bad.yaml:2", "`Prompt`", "bad.yaml:3", "`trim`"]);
    assert_eq!(host.count(), 0);
}

#[test]
fn an_empty_or_oversized_task_exits_with_2_before_any_call() {
    let host = Standin::echo();
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "");
    desk.pipe(&["run", "b"], " \n").ends(2, &["the task is empty"]);
    desk.pipe(&["run", "b", "--limit", "textsize=10"], "a task of more than ten bytes").ends(2, &["TextSize"]);
    assert_eq!(host.count(), 0);
}

#[test]
fn an_unknown_brain_is_answered_with_the_built_in_ones() {
    Desk::new().swarm(&["run", "nowhere", "x"]).ends(2, &["no brain `nowhere`", "task-breaker"]);
}

#[test]
fn a_wrong_flag_exits_with_2_before_any_call() {
    let host = Standin::echo();
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "");
    for [flag, value, part] in [
        ["--var", "tone=dry", "tone"],
        ["--limit", "cals=1", "Calls"],
        ["--model", "z=m", "`z`"],
        ["--file", "absent.txt", "absent.txt"],
    ] {
        desk.swarm(&["run", "b", "x", flag, value]).ends(2, &[part]);
    }
    assert_eq!(host.count(), 0);
}

/// Runs a brain with a var and two models on the task `x`. Each reply has the form `model(prompt)`.
fn run_two_models(flags: &[&str]) -> String {
    let host = Standin::start(|asked| Act::say(format!("{}({})", asked.model(), asked.prompt())));
    let yaml = r#"
Vars: {tone: plain}
Layers:
  - Prompt: '%%tone%%'
    NeuronModels: ollama/one
  - NeuronModels: ollama/two
"#;
    let desk = Desk::new().file("b.yaml", yaml).env("OLLAMA_HOST", &host.url());
    let mut arguments = vec!["run", "b.yaml", "x"];
    arguments.extend_from_slice(flags);
    desk.swarm(&arguments).ok()
}

#[test]
fn the_var_flag_replaces_a_var() {
    assert_eq!(run_two_models(&["--var", "tone=a=b"]), "two(one(a=b x))\n");
}

#[test]
fn the_model_flag_replaces_every_model() {
    assert_eq!(run_two_models(&["--model", "ollama/all"]), "all(all(plain x))\n");
}

#[test]
fn the_model_flag_with_a_name_replaces_only_that_model() {
    assert_eq!(run_two_models(&["--model", "two=ollama/2"]), "2(one(plain x))\n");
}

#[test]
fn ctrl_c_exits_with_130_leaving_a_run_to_resume() {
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
fn check_draws_the_layers_without_a_call() {
    let host = Standin::echo();
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "");
    assert_has(&desk.swarm(&["check", "b"]).ok(), &["splits with lines", "calls m", &host.url()]);
    assert_eq!(host.count(), 0);
}

#[test]
fn a_probe_says_what_is_wrong_with_a_host() {
    let well = Standin::echo();
    let locked = Standin::start(|_| Act::status(401, json!({"error": {"message": "wrong key"}})));
    let models = entry("Ollama", &well, "") + &entry("OpenAI", &locked, "Host: cloud");
    let desk = Desk::new().file("b/brain.yaml", SPLIT_THEN_ASK).file("b/models.yaml", models);
    assert_has(
        &desk.swarm(&["check", "b", "--probe"]).ends(1, &[]).out,
        &["answered in", "(cloud): ", "wrong key", "APIKey"],
    );
}

/// With the brain that `swarm new mine` makes.
fn desk_with_new_brain() -> Desk {
    let desk = Desk::new();
    desk.swarm(&["new", "shop", "--from", "receipts"]).ends(0, &["swarm batch shop shop/samples"]);
    desk.swarm(&["new", "mine"]).ends(0, &["swarm run mine"]);
    desk
}

#[test]
fn a_new_brain_points_editors_to_its_schemas() {
    let desk = desk_with_new_brain();
    for (folder, file) in [("mine", "brain.yaml"), ("mine", "models.yaml"), ("mine/layers", "steps.yaml")] {
        let text = desk.read(&format!("{folder}/{file}"));
        let schema = text.lines().next().unwrap().strip_prefix("# yaml-language-server: $schema=").unwrap();
        assert_has(&desk.read(&format!("{folder}/{schema}")), &["json-schema.org"]);
    }
}

#[test]
fn a_new_brain_overwrites_nothing() {
    let desk = desk_with_new_brain();
    let before = desk.read("mine/brain.yaml");
    desk.swarm(&["new", "mine", "--from", "vote"]).ends(2, &["not an empty folder"]);
    assert_eq!(desk.read("mine/brain.yaml"), before);
}

#[test]
fn a_new_brain_runs_on_the_users_model() {
    let host = Standin::start(|_| Act::say("1. a"));
    let desk = desk_with_new_brain().file("home/models.yaml", entry("Ollama", &host, ""));
    assert_eq!(desk.swarm(&["run", "mine", "x"]).ok(), "a\n1. a\n");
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
