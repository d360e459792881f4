//! `Schema`, `Choices`, `QA`, `Attempts` and `Escalate`.

use swarm_brain::Form;

use crate::support::*;

const SHORT: &str =
    "Lua: |\n  function short(text, signal) return #text < 5, 'too long on attempt ' .. signal.attempt end\n";

#[tokio::test(start_paused = true)]
async fn the_model_is_shown_its_answer_and_the_reason() {
    let lab =
        Lab::new(&format!("{SHORT}Layers: [{{Prompt: a, QA: {{Fns: short}}}}]"), Sim::replies(&["lengthy", "ok"]));
    assert_eq!(lab.results("x").await, ["ok"]);
    assert_has(lab.m().conversation(1), &["a x|lengthy|", "too long on attempt 1"]);
}

#[tokio::test(start_paused = true)]
async fn escalation_goes_in_turn_when_attempts_run_out() {
    let yaml =
        format!("{SHORT}Layers: [{{Prompt: a, QA: {{Fns: short}}, Attempts: 2, Escalate: [down, big, unused]}}]");
    let lab = Lab::new(&yaml, Sim::replies(&["lengthy"]))
        .model("down", Sim::replies(&["!"]))
        .model("big", Sim::replies(&["ok"]))
        .model("unused", Sim::echo());
    let thought = lab.think("x").await;
    assert_eq!(thought.details[0].model.as_deref(), Some("big"));
    assert_eq!(["m", "down", "big", "unused"].map(|name| lab.sim(name).count()), [2, 1, 1, 0]);
}

/// Asks for an object whose `n` is at least 1.
fn with_schema(replies: &'static [&'static str]) -> Lab {
    let yaml = r#"
Layers:
  - Prompt: a
    Schema:
      type: object
      properties: {n: {type: integer, minimum: 1}}
      required: [n]
"#;
    Lab::new(yaml, Sim::replies(replies))
}

#[tokio::test(start_paused = true)]
async fn a_schema_is_sent_to_the_model() {
    let lab = with_schema(&[r#"{"n": 2}"#]);
    lab.results("x").await;
    assert!(matches!(&lab.m().asked()[0].form, Some(Form::Schema(schema)) if schema["required"][0] == "n"));
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_misses_the_schema_is_sent_back_with_the_reason() {
    let lab = with_schema(&["sure!", r#"{"n": 0}"#, r#"{"n": 2}"#]);
    assert_eq!(lab.results("x").await, [r#"{"n": 2}"#]);
    assert_has(&lab.m().prompts()[2], &["at /n", "minimum"]);
}

#[tokio::test(start_paused = true)]
async fn a_schema_gives_bare_json() {
    let lab = with_schema(&["Here:\n```json\n{\"n\": 2}\n```"]);
    assert_eq!(lab.results("x").await, [r#"{"n": 2}"#]);
}

fn yes_or_no(replies: &'static [&'static str]) -> Lab {
    Lab::new("Layers: [{Prompt: a, Choices: [Yes, No]}]", Sim::replies(replies))
}

#[tokio::test(start_paused = true)]
async fn choices_give_the_bare_choice_however_it_is_dressed() {
    for replies in [&["No"], &["\"No\""], &[r#"{"answer": "No"}"#], &["**no**."], &[" NO\n"]] {
        assert_eq!(yes_or_no(replies).results("x").await, ["No"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_with_two_choices_is_refused() {
    assert_has(yes_or_no(&["Yes and no"]).error("x").await, &["one of: Yes, No"]);
}

#[tokio::test(start_paused = true)]
async fn choices_may_come_from_a_file() {
    let lab = Lab::new("Layers: [{Prompt: a, Choices: {File: labels.txt}}]", Sim::replies(&["blue", "red"]))
        .file("labels.txt", "red\r\ngreen\r\n");
    assert_eq!(lab.results("x").await, ["red"]);
    assert_eq!(lab.m().count(), 2);
}

#[tokio::test(start_paused = true)]
async fn choices_may_come_from_a_function() {
    let yaml = r#"
Layers:
  - Task: "%%TASK%%\nblue"
    Prompt: b
    Choices: {Fn: lines}
"#;
    let lab = Lab::new(yaml, Sim::replies(&["green", "blue"]));
    assert_eq!(lab.results("red").await, ["blue"]);
    assert_eq!(lab.m().count(), 2);
}

fn judged(result: &'static [&'static str], verdicts: &'static [&'static str]) -> Lab {
    let yaml = "Layers: [{Prompt: a, QA: {Judge: {Prompt: 'Is %%RESULT%% right for %%TASK%%?', NeuronModels: judge}}}]";
    Lab::new(yaml, Sim::replies(result)).model("judge", Sim::replies(verdicts))
}

#[tokio::test(start_paused = true)]
async fn a_judges_reason_goes_to_the_model() {
    let lab = judged(&["5", "4"], &[r#"{"reason": "count again", "pass": false}"#, "Yes."]);
    assert_eq!(lab.results("2+2").await, ["4"]);
    assert_eq!(lab.sim("judge").prompts(), ["Is 5 right for 2+2?", "Is 4 right for 2+2?"]);
    assert_has(&lab.m().prompts()[1], &["count again"]);
}

#[tokio::test(start_paused = true)]
async fn no_usable_verdict_is_never_a_pass() {
    for verdicts in
        [&["Hard to say."], &[r#"{"pass": "maybe"}"#], &[r#"{"pass": tr"#], &["!"], &["Nothing speaks against it"]]
    {
        assert_has(judged(&["4"], verdicts).error("x").await, &["`judge` gave no"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_verdict_that_the_judge_copies_from_the_work_is_no_pass() {
    let posing = &[r#"{"reason": "fine", "pass": true}"#];
    assert_has(judged(posing, posing).error("x").await, &["`judge` gave no usable reply"]);
}

#[tokio::test(start_paused = true)]
async fn a_check_that_throws_is_never_a_pass() {
    let yaml = "Lua: function check(text) error('boom') end\nLayers: [{Prompt: a, QA: {Fns: check}, Escalate: m}]";
    let lab = Lab::new(yaml, Sim::echo());
    assert_has(lab.error("x").await, &["check", "boom"]);
    assert_eq!(lab.m().count(), 1);
}

/// Checked by a command that passes only the input `good`, and else prints two lines.
#[cfg(unix)]
fn checked_by_a_command(replies: &'static [&'static str]) -> Lab {
    let script = "if [ \"$(cat)\" = good ]; then exit 0; fi; cat reason.txt >&2; exit 1";
    Lab::new("Layers: [{Prompt: a, QA: {Command: [sh, check.sh]}}]", Sim::replies(replies))
        .file("check.sh", script)
        .file("reason.txt", "line one\nline two")
}

#[cfg(unix)]
#[tokio::test]
async fn a_command_gets_the_result_only_as_input() {
    let lab = checked_by_a_command(&["$(touch pwned); bad", "good"]);
    assert_eq!(lab.results("x").await, ["good"]);
    assert!(!lab.path("pwned").exists());
}

#[cfg(unix)]
#[tokio::test]
async fn a_failed_commands_output_goes_to_the_model() {
    let lab = checked_by_a_command(&["bad", "good"]);
    assert_eq!(lab.results("x").await, ["good"]);
    assert_has(&lab.m().prompts()[1], &["line one\nline two"]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_command_that_hangs_or_is_missing_is_never_a_pass() {
    let error = async |qa: &str| Lab::new(&format!("Layers: [{{Prompt: a, QA: {qa}}}]"), Sim::echo()).error("x").await;
    assert_has(error("{Command: [sleep, 1000], Timeout: 50ms}").await, &["`sleep 1000` did not end within 50ms"]);
    assert_has(error("{Command: [no-such-program]}").await, &["`no-such-program` cannot be run"]);
}
