//! The log that `SWARM_LOG` turns on.

use swarm_standin::{Act, Standin};

use crate::support::*;

fn log_of_a_run(host: &Standin, asked: &str) -> String {
    Desk::with_brain(SPLIT_THEN_ASK, host, "").env("SWARM_LOG", asked).swarm(&["run", "b", "private task"]).err
}

#[test]
fn a_call_can_be_followed_through_the_scheduler() {
    let log = log_of_a_run(&Standin::echo(), "scheduler");
    let lines: Vec<_> = log.lines().filter(|line| line.contains("swarm::")).collect();
    assert_eq!(lines.len(), 3, "{log}");
    for (line, event) in lines.iter().zip(["a call joins the queue", "a call gets a slot", "a slot is free"]) {
        assert_has(line, &["swarm::scheduler", event]);
    }
}

#[test]
fn there_is_no_log_unless_it_is_asked_for() {
    for asked in ["", "off"] {
        assert!(!log_of_a_run(&Standin::echo(), asked).contains("swarm::"));
    }
}

#[test]
fn neither_a_key_nor_a_task_enters_the_log() {
    let host = Standin::start(|asked| Act::status(401, format!("wrong key {}", asked.header("authorization"))));
    let log = log_of_a_run(&host, "trace");
    assert_has(&log, &["a try failed", "swarm::effects"]);
    assert!(!log.contains("test-key") && !log.contains("private task"), "{log}");
}

#[test]
fn a_word_that_means_nothing_brings_a_warning() {
    assert_has(&log_of_a_run(&Standin::echo(), "hyper=trace"), &["warning: there is no log", "`hyper=trace`"]);
}
