//! `resume`, `runs` and `show`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use swarm_standin::{Act, Standin};

use crate::support::*;

const SPLIT_THEN_ASK_TWICE: &str = r#"
Layers:
  - ResultToTasksFns: lines
  - Prompt: a
  - Prompt: b
"#;

#[test]
fn fifty_kills_lose_nothing_and_each_repeats_at_most_twice_the_slots() {
    const SLOTS: usize = 4;
    // Far past the next kill the host stalls, so that a busy machine cannot let the run end first.
    let stall_at = Arc::new(AtomicUsize::new(0));
    let limit = stall_at.clone();
    let host = Standin::start(move |asked| match asked.number < limit.load(Ordering::SeqCst) {
        true => Act::say(format!("<{}>", asked.prompt())),
        false => Act::Stall(String::new()),
    });
    let desk = Desk::with_brain(SPLIT_THEN_ASK_TWICE, &host, &format!("Concurrency: {SLOTS}"));
    let mut rng = fastrand::Rng::with_seed(1);
    let mut passes = Vec::new();
    for kill in 0..50 {
        let moment = host.count() + rng.usize(1..40);
        stall_at.store(moment + 15, Ordering::SeqCst);
        let running =
            if kill == 0 { desk.start(&["run", "b"], &numbers(1000)) } else { desk.start(&["resume", "last"], "") };
        host.wait_for(moment);
        assert_eq!(running.kill().code, None);
        passes.push(host.count());
    }
    stall_at.store(usize::MAX, Ordering::SeqCst);
    let expected: Vec<_> = (1..=1000).map(|task| format!("<b <a {task}>>\n")).collect();
    assert_eq!(desk.swarm(&["resume", "last"]).ends(0, &["2,000 calls"]).out, expected.join("\n"));

    // A call that is made again later was lost by the kill that ended its pass.
    let asked = host.asked();
    let mut lost = [0; 51];
    let mut later = std::collections::HashSet::new();
    for call in asked.iter().rev().filter(|call| !later.insert(call.prompt())) {
        lost[passes.partition_point(|end| *end <= call.number)] += 1;
    }
    println!("lost by each kill: {lost:?}");
    assert!(lost.iter().all(|calls| *calls <= 2 * SLOTS), "{lost:?}");
}

#[test]
fn an_edit_repeats_only_its_layer() {
    let host = Standin::echo();
    let desk = Desk::with_brain(SPLIT_THEN_ASK_TWICE, &host, "");
    desk.pipe(&["run", "b"], &numbers(5)).ok();
    let desk = desk.file("b/brain.yaml", SPLIT_THEN_ASK_TWICE.replace("Prompt: b", "Prompt: c"));
    desk.swarm(&["resume", "last"]).ok();
    assert_eq!(host.count(), 15);
    assert!(host.asked()[10..].iter().all(|asked| asked.prompt().starts_with("c <a")));
}

#[test]
fn a_new_address_repeats_nothing() {
    let old = Standin::echo();
    let new = Standin::echo();
    let desk = Desk::with_brain(SPLIT_THEN_ASK_TWICE, &old, "");
    desk.pipe(&["run", "b"], &numbers(5)).ok();
    // After an edit, the history has calls of two versions of the brain.
    let desk = desk.file("b/brain.yaml", SPLIT_THEN_ASK_TWICE.replace("Prompt: b", "Prompt: c"));
    let edited = desk.swarm(&["resume", "last"]).ok();
    old.kill();
    let desk = desk.file("b/models.yaml", entry("OpenAI", &new, "Host: another"));
    assert_eq!(desk.swarm(&["resume", "last"]).ok(), edited);
    assert_eq!(new.count(), 0);
}

#[test]
fn resume_uses_the_runs_own_folder_and_flags() {
    let host = Standin::echo();
    let yaml = r#"
Vars: {v: plain}
Layers:
  - Prompt: '%%v%%'
  - Prompt: '%%v%%'
"#;
    let desk = Desk::with_brain(yaml, &host, "");
    let id =
        desk.swarm(&["run", "b", "x", "--var", "v=set", "--limit", "calls=1", "--json"]).ends(4, &[]).json()["run"]
            .take();
    let mut elsewhere = desk.program(env!("CARGO_BIN_EXE_swarm"));
    elsewhere.current_dir("/").args(["resume", &id.as_str().unwrap()[..5], "--limit", "calls=2"]);
    assert_eq!(Running::start(&mut elsewhere, "").wait().json()["results"], json!(["<set <set x>>"]));
}

const SPLIT_THEN_CHECKPOINT: &str = r#"
Layers:
  - ResultToTasksFns: lines
  - NeuronModels: m
    Checkpoint: Send it?
"#;

#[test]
fn a_checkpoint_is_refused_without_a_history() {
    let host = Standin::echo();
    let desk = Desk::with_brain(SPLIT_THEN_CHECKPOINT, &host, "");
    desk.swarm(&["run", "b", "x", "--no-history"]).ends(2, &["checkpoint"]);
    assert_eq!(host.count(), 0);
}

#[test]
fn checkpoints_wait_with_exit_code_3_until_resume_rules_on_each() {
    let host =
        Standin::start(|asked| Act::say(if asked.prompt().contains("shorter") { "short" } else { asked.prompt() }));
    let desk = Desk::with_brain(SPLIT_THEN_CHECKPOINT, &host, "");
    desk.swarm(&["run", "b", "a\nb\nc\nd"]).ends(3, &["Send it?", "1.4", "--approve"]);
    desk.swarm(&["resume", "last", "--approve"]).ends(2, &["4 checkpoints", "--all-waiting"]);
    desk.swarm(&["resume", "last", "--reject", "--at", "9"]).ends(2, &["1.1, 1.2"]);
    desk.swarm(&["resume", "last", "--reject", "--at", "1.1"]).ends(3, &[]);
    desk.swarm(&["resume", "last", "--edit", "- B", "--at", "1.2"]).ends(3, &[]);
    desk.swarm(&["resume", "last", "--retry", "shorter", "--at", "1.3"]).ends(3, &["│ short"]);
    assert_eq!(desk.swarm(&["resume", "last", "--approve", "--all-waiting"]).ok(), "- B\n\nshort\n\nd\n");
    assert_eq!(host.count(), 5);
    desk.swarm(&["resume", "last", "--approve"]).ends(2, &["nothing in this run is waiting"]);
}

/// After a run of two tasks, whose replies have a terminal's escape code.
fn desk_with_a_run_to_show() -> Desk {
    let host = Standin::start(|_| Act::say("an \u{1b}[2Janswer"));
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "Host: attic");
    desk.swarm(&["run", "b", "first\nsecond"]).ok();
    desk
}

#[test]
fn show_has_the_tree_with_the_details_of_each_call() {
    let shown = desk_with_a_run_to_show().swarm(&["show", "last"]).ok();
    assert_has(&shown, &["\n  1.2 ask", "on attic", "10 tokens in, 5 out", "second", "answer"]);
}

#[test]
fn show_prints_no_escape_code_from_a_reply() {
    let shown = desk_with_a_run_to_show().swarm(&["show", "last"]).ok();
    assert_has(&shown, &["answer"]);
    assert!(!shown.contains('\u{1b}'));
}

#[test]
fn show_at_a_path_has_only_that_signal() {
    let record = desk_with_a_run_to_show().swarm(&["show", "last", "--json", "--at", "1.2"]).json();
    assert_eq!(record["status"], "done");
    assert_eq!(record["signals"].as_array().unwrap().len(), 1);
    assert_eq!(record["signals"][0]["effects"][0]["request"]["messages"][0]["content"], "second");
}

#[test]
fn a_run_without_history_makes_no_home_folder() {
    let host = Standin::echo();
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "");
    desk.swarm(&["run", "b", "x", "--no-history"]).ok();
    assert!(!desk.path("home").exists());
}

#[test]
fn a_deleted_run_leaves_no_trace() {
    let host = Standin::echo();
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "");
    desk.swarm(&["run", "b", "private words"]).ok();
    desk.swarm(&["run", "b", "private words", "--cache"]).ends(0, &["0 calls"]);
    assert_eq!(desk.swarm(&["runs"]).ok().matches("private words").count(), 2);
    desk.swarm(&["runs", "--delete", "last", "nope"]).ends(2, &["no run `nope`"]);
    desk.swarm(&["runs", "--delete", "all"]).ends(0, &["2 runs"]);
    assert_eq!(desk.swarm(&["runs", "--json"]).json(), json!([]));
    let stored =
        std::fs::read_dir(desk.path("home")).unwrap().filter_map(|file| std::fs::read(file.unwrap().path()).ok());
    assert!(!String::from_utf8_lossy(&stored.flatten().collect::<Vec<_>>()).contains("private words"));
    desk.swarm(&["run", "b", "private words", "--cache"]).ends(0, &["1 call,"]);
}
