//! `swarm test`.

use swarm_standin::{Act, Standin};

use crate::support::*;

const SHOP: &str = "
Layers:
  - {Name: order, Prompt: '%%TASK%%', Schema: {type: object, required: [item]}, NeuronModels: nowhere}
  - {Name: aisle, Prompt: '%%TASK%%', Choices: [food, hardware], Publish: {File: aisle.txt}, Checkpoint: true}
";

fn run_test(brain: &str, test: &str) -> Ran {
    let desk = Desk::new().file("b/brain.yaml", brain).file("b/tests/one.yaml", test);
    let ran = desk.swarm(&["test", "b"]);
    assert!(!desk.path("home/history.db").exists() && !desk.path("aisle.txt").exists());
    ran
}

#[test]
fn a_test_needs_no_model_and_leaves_nothing_behind() {
    let test = "Task: A shelf\nReplies: {order: {item: shelf}, Aisle: [garden, hardware]}\nExpect: [hardware]";
    assert_eq!(run_test(SHOP, test).ends(0, &["1 of 1 test passed"]).out, "ok     b/tests/one.yaml\n");
}

#[test]
fn a_failure_shows_the_difference() {
    let test = "Task: A shelf\nReplies: {order: {item: shelf}, aisle: food}\nExpect: hardware";
    assert_has(
        &run_test(SHOP, test).ends(1, &["0 of 1"]).out,
        &["FAILED b/tests/one.yaml", "- hardware\n", "+ food\n"],
    );
}

#[test]
fn a_missing_reply_fails_the_test_whatever_on_error_says() {
    let brain = "Layers: [{Name: ask, Prompt: Ask, Choices: [a], OnError: skip}]";
    assert_has(&run_test(brain, "Task: x\nExpect: []").ends(1, &[]).out, &["`ask` calls a model, and has no reply"]);
    assert_has(
        &run_test(brain, "Task: x\nReplies: {ask: [b]}\nExpect: []").ends(1, &[]).out,
        &["after the 1 in its list"],
    );
}

#[test]
fn a_list_is_used_in_the_order_of_the_tasks_and_their_samples() {
    let brain =
        "Layers: [{ResultToTasksFns: lines}, {Name: ask, Prompt: Ask, ChangeResultFns: trim, Decide: {Samples: 3}}]";
    let replies: Vec<String> = (1..=40).map(|task| format!("odd, {task}, {task}")).collect();
    let expected: Vec<String> = (1..=40).map(|task| task.to_string()).collect();
    let test = format!(
        "Task: {:?}\nReplies: {{ask: [{}]}}\nExpect: [{}]",
        numbers(40),
        replies.join(", "),
        expected.join(", ")
    );
    run_test(brain, &test).ok();
}

#[test]
fn confidences_and_rulings_can_be_scripted() {
    let brain = "Layers: [{Name: ask, Prompt: Ask, Confidence: {Min: 0.9}, Escalate: big, Checkpoint: {Unsure: true}}]";
    let unsure = "{Reply: perhaps, Confidence: 0.5}";
    run_test(
        brain,
        &format!("Task: x\nReplies: {{ask: [{unsure}, surely]}}\nRulings: {{ask: reject}}\nExpect: surely"),
    )
    .ok();
    run_test(brain, &format!("Task: x\nReplies: {{ask: {unsure}}}\nRulings: {{ask: {{Edit: mine}}}}\nExpect: mine"))
        .ok();
}

#[test]
fn a_page_comes_from_the_test_and_never_from_the_network() {
    let site = Standin::start(|_| Act::page("text/plain", "live"));
    let brain = format!("Layers: [{{Research: {{URL: '{}/a'}}, Prompt: Ask, Name: ask}}]", site.url());
    let test = "Task: x\nReplies: {ask: done}\nExpect: done";
    assert_has(&run_test(&brain, test).ends(1, &[]).out, &["a test has no network", "`Pages`"]);
    run_test(&brain, &format!("{test}\nPages: {{'{}/a': scripted}}", site.url())).ok();
    assert_eq!(site.count(), 0);
}

#[test]
fn a_mistake_in_a_test_is_shown_at_its_line() {
    run_test(SHOP, "Task: x\nReplies: {ordr: a}\nExpect: a").ends(2, &["one.yaml:2", "no layer `ordr`", "`order`"]);
    run_test(SHOP, "Task: x\nExpected: a").ends(2, &["unknown key `Expected`", "no `Expect`"]);
    Desk::new().file("b/brain.yaml", SHOP).swarm(&["test", "b"]).ends(2, &["has no tests", "--record"]);
}

#[test]
fn a_recorded_run_is_a_test_that_an_edit_breaks() {
    let awkward =
        ["null", "- a: b #c", "it's \"so\"", "two\n\n  lines", "tab\tand \u{7f}\u{85}", "{\"a\": 1}", "x\r\ny:"];
    let host = Standin::start(move |asked| {
        let task = asked.prompt().parse::<usize>().unwrap();
        Act::say(awkward[task - 1]).after(10 * (7 - task as u64))
    });
    let brain = "Layers: [{ResultToTasksFns: lines}, {Name: ask, Prompt: '%%TASK%%', Checkpoint: true}]";
    let desk = Desk::with_brain(brain, &host, "");
    desk.pipe(&["run", "b"], &numbers(7)).ends(3, &[]);
    desk.swarm(&["test", "b", "--record", "last"]).ends(2, &["is waiting"]);
    desk.swarm(&["resume", "last", "--at", "1.2", "--edit", "by\nhand"]).ends(3, &[]);
    desk.swarm(&["resume", "last", "--approve", "--all-waiting"]).ok();
    desk.swarm(&["test", "b", "--record", "last"]).ends(0, &["b/tests/1-2-3-4-5.yaml"]);
    desk.swarm(&["test", "b", "--record", "last"]).ends(0, &["1-2-3-4-5-2.yaml"]);
    desk.swarm(&["test", "b"]).ends(0, &["2 of 2"]);

    let desk = desk.file("b/brain.yaml", brain.replace("Checkpoint", "Repeat: {Max: 2}, Checkpoint"));
    desk.swarm(&["test", "b"]).ends(1, &["0 of 2"]);
    desk.swarm(&["test", "b", "--record", "last"]).ends(2, &["does not do what run"]);
    assert_eq!(host.count(), 7);
}

#[test]
fn a_recording_keeps_what_a_learned_model_was_unsure_of() {
    let brain = "
Knowledge: {past: {Examples: past.csv}}
Layers: [{NeuronModels: learned/past, Confidence: {Min: 0.999}, Escalate: m}]";
    let host = Standin::start(|_| Act::say("fruit"));
    let desk = Desk::with_brain(brain, &host, "").file("b/past.csv", "task,result\nbread,food\nsaw,tools\n");
    desk.swarm(&["run", "b", "mango"]).ok();
    desk.swarm(&["test", "b", "--record", "last"]).ok();
    assert_has(&desk.read("b/tests/mango.yaml"), &["Confidence: 0", "Reply: fruit"]);
    desk.swarm(&["test", "b"]).ok();
}

#[test]
fn every_new_brain_comes_with_a_test_that_passes() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/brains")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let desk = Desk::new();
        desk.swarm(&["new", "mine", "--from", &name]).ends(0, &["swarm test mine"]);
        for brain in ["mine", &name] {
            let ran = desk.swarm(&["test", brain]);
            assert_eq!(ran.code, Some(0), "{name}: {ran:?}");
        }
    }
}
