//! `batch --rows`.

use swarm_standin::Standin;

use crate::support::*;

const TWO_CALLS: &str = "Layers: [{Prompt: '%%TASK%%'}, {Prompt: '%%TASK%%'}]";

fn sampled_rows(desk: &Desk, more: &[&str]) -> Vec<u64> {
    let rows = desk.swarm(&[&["batch", "b", "in.txt", "--rows", "5"], more].concat()).ends(0, &[]).json_lines();
    assert!(rows.iter().all(|row| row["input"]["task"].as_str() == Some(&row["row"].to_string())), "{rows:?}");
    rows.iter().map(|row| row["row"].as_u64().unwrap()).collect()
}

#[test]
fn a_sample_gives_the_usage_of_all_rows() {
    let host = Standin::echo();
    let desk = Desk::with_brain(TWO_CALLS, &host, "PromptCost: 1000, CompCost: 2000").file("in.txt", numbers(100));
    let estimate = "estimate for all 100 rows, from 5: 200 calls, 2,000 tokens in, 1,000 out, cost 4.0000";
    desk.swarm(&["batch", "b", "in.txt", "--rows", "5"]).ends(0, &[estimate, "--cache"]);
    assert_eq!(host.count(), 10);
    desk.swarm(&["resume", "last"]).ends(0, &[estimate]);
    desk.swarm(&["batch", "b", "in.txt", "--cache"]).ends(0, &["190 calls"]);
}

#[test]
fn an_update_reuses_the_calls_of_a_later_sample() {
    let host = Standin::echo();
    let desk = Desk::with_brain(TWO_CALLS, &host, "").file("in.txt", "first\n");
    let update = ["batch", "b", "in.txt", "-o", "out.csv", "--update", "--cache"];
    desk.swarm(&update).ok();
    let desk = desk.file("in.txt", numbers(10));
    sampled_rows(&desk, &[]);
    desk.swarm(&update).ok();
    assert_eq!(host.count(), 2 + 20);
}

#[test]
fn the_seed_chooses_the_rows() {
    let host = Standin::echo();
    let desk = Desk::with_brain(TWO_CALLS, &host, "").file("in.txt", numbers(100));
    assert_eq!(sampled_rows(&desk, &[]), sampled_rows(&desk, &["--seed", "0"]));
    assert_ne!(sampled_rows(&desk, &[]), sampled_rows(&desk, &["--seed", "1"]));
}

#[test]
fn a_sample_has_its_share_of_the_long_rows() {
    let host = Standin::echo();
    let rows: String = (1..=100).map(|row| format!("{row}{}\n", " long".repeat(usize::from(row % 5 == 0)))).collect();
    let desk = Desk::with_brain(TWO_CALLS, &host, "").file("in.txt", rows);
    for seed in ["0", "1", "2"] {
        let printed = desk.swarm(&["batch", "b", "in.txt", "--rows", "10", "--seed", seed]).ok();
        assert_eq!(printed.lines().filter(|line| line.contains("long")).count(), 2);
    }
}

#[test]
fn a_sample_that_shows_nothing_gives_no_estimate() {
    let host = Standin::start(|_| swarm_standin::Act::status(400, "no"));
    let desk = Desk::with_brain(TWO_CALLS, &host, "").file("in.txt", numbers(9));
    desk.swarm(&["batch", "b", "in.txt", "--rows", "0"]).ends(2, &["--rows"]);
    desk.swarm(&["batch", "b", "in.txt", "--rows", "99"]).ends(1, &["there is no estimate"]);
}
