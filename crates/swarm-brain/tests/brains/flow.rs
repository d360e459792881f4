//! Tasks through layers: order, round robin, context, errors and limits.

use swarm_brain::{Finish, Status};
use tokio::time::Instant;

use crate::support::*;

const SPLIT_THEN_ASK: &str = r#"
Layers:
  - ResultToTasksFns: lines
  - Name: ask
    Prompt: '%%TASK%%'
"#;

fn later_tasks_first() -> Sim {
    Sim::echo()
        .delay(|request| 100 - 10 * prompt(request).chars().find_map(|digit| digit.to_digit(10)).unwrap_or(0) as u64)
}

#[tokio::test(start_paused = true)]
async fn a_third_layer_gets_the_second_layers_results() {
    let lab = Lab::new("Layers: [{Prompt: a}, {Prompt: b}, {Prompt: c}]", Sim::echo());
    assert_eq!(lab.results("x").await, ["<c <b <a x>>>"]);
}

#[tokio::test(start_paused = true)]
async fn results_keep_the_order_of_their_tasks() {
    let thought = Lab::new(SPLIT_THEN_ASK, later_tasks_first()).think("1\n2\n3").await;
    assert_eq!(thought.details.iter().map(|detail| &*detail.path).collect::<Vec<_>>(), ["1.1", "1.2", "1.3"]);
    assert_eq!(done(thought), ["<1>", "<2>", "<3>"]);
}

#[tokio::test(start_paused = true)]
async fn usage_adds_up_over_the_tasks() {
    let thought = Lab::new(SPLIT_THEN_ASK, later_tasks_first()).think("1\n2\n3").await;
    assert_eq!(thought.usage.calls, 3);
    assert_eq!(thought.usage.prompt_tokens, 30);
    assert_eq!(thought.usage.completion_tokens, 15);
}

#[tokio::test(start_paused = true)]
async fn a_task_goes_on_without_waiting_for_its_siblings() {
    let slow_first = Sim::echo().delay(|request| if prompt(request) == "a 1" { 1000 } else { 1 });
    let lab = Lab::new("Layers: [{ResultToTasksFns: lines}, {Prompt: a}, {Prompt: b}]", slow_first);
    lab.results("1\n2").await;
    assert_eq!(lab.m().prompts()[2..], ["b <a 2>", "b <a 1>"]);
}

#[tokio::test(start_paused = true)]
async fn calls_fill_the_slots_and_no_more() {
    let lab = Lab::new(SPLIT_THEN_ASK, Sim::echo().with_slots(5).delay(|_| 1000));
    let began = Instant::now();
    assert_eq!(lab.results(&numbers(1000)).await.len(), 1000);
    assert_eq!(lab.m().peak(), 5);
    assert_eq!(began.elapsed().as_secs(), 200);
}

#[tokio::test(start_paused = true)]
async fn round_robin_counts_on_from_the_parents_position() {
    let yaml = r#"
Layers:
  - ResultToTasksFns: paragraphs
  - ResultToTasksFns: lines
  - NeuronModels: [m, b, c]
"#;
    let lab = Lab::new(yaml, later_tasks_first()).model("b", Sim::echo()).model("c", Sim::echo());
    let models: Vec<_> =
        lab.think("1\n2\n\n3\n4\n5").await.details.into_iter().map(|detail| detail.model.unwrap()).collect();
    assert_eq!(models, ["m", "b", "b", "c", "m"]);
}

#[tokio::test(start_paused = true)]
async fn a_neuron_is_sent_its_own_conversation_in_the_order_of_the_tasks() {
    let yaml = "Layers: [{ResultToTasksFns: lines}, {NeuronModels: slow}, {Persona: P, NeuronModels: [m, b], Context: neuron}]";
    let lab = Lab::new(yaml, Sim::echo()).model("b", Sim::echo()).model("slow", later_tasks_first());
    lab.results("1\n2\n3\n4\n5").await;
    assert_eq!(lab.m().conversation(2), "P|<1>|<<1>>|<3>|<<3>>|<5>");
    assert_eq!(lab.sim("b").conversation(1), "P|<2>|<<2>>|<4>");
}

/// Runs three calling layers after one turn of a chat. The last of them has `Context: lineage`.
async fn three_calls_after_a_chat() -> Lab {
    let yaml = r#"
Layers:
  - ChangeTaskFns: trim
  - Prompt: a
  - Prompt: b
  - Prompt: c
    Context: lineage
"#;
    let lab = Lab::new(yaml, Sim::replies(&["A", "B", "C"]));
    done(lab.run().after("hi", "hello").think("x").await);
    lab
}

#[tokio::test(start_paused = true)]
async fn only_the_first_calling_layer_sees_the_chat() {
    let lab = three_calls_after_a_chat().await;
    assert_eq!(lab.m().conversation(0), "hi|hello|a x");
    assert_eq!(lab.m().conversation(1), "b A");
}

#[tokio::test(start_paused = true)]
async fn lineage_sends_the_earlier_calls_of_the_branch() {
    let lab = three_calls_after_a_chat().await;
    assert_eq!(lab.m().conversation(2), "a x|A|b A|B|c B");
}

#[tokio::test(start_paused = true)]
async fn previous_is_the_nearest_earlier_result_past_dropped_tasks() {
    let yaml = "
Lua: function not_two(task) if task == '2' then swarm.drop() end return task end
Layers: [{ResultToTasksFns: lines}, {ChangeTaskFns: not_two}, {Prompt: '%%PREVIOUS%%+%%TASK%%'}]";
    assert_eq!(Lab::new(yaml, later_tasks_first()).results("1\n2\n3").await, ["<+1>", "<<+1>+3>"]);
}

#[tokio::test(start_paused = true)]
async fn inserted_text_is_never_expanded() {
    let yaml = "
Vars: {tone: '%%TASK%%'}
Layers: [{Name: first, Task: 'x%%TASK%%'}, {Prompt: '%%tone%% 5% %%%% %%first%% %%INPUT%% %%PATH%% %%TASK%%'}]";
    assert_eq!(
        Lab::new(yaml, Sim::echo()).results("%%tone%%").await,
        ["<%%TASK%% 5% %% x%%tone%% %%tone%% 1.1 x%%tone%%>"]
    );
}

#[tokio::test(start_paused = true)]
async fn reasoning_is_never_passed_on() {
    let lab = Lab::new("Layers: [{Prompt: a}]", Sim::replies(&["<think>hm</think>\n\nanswer"]));
    assert_eq!(lab.results("x").await, ["answer"]);
}

#[tokio::test(start_paused = true)]
async fn a_reply_without_an_answer_is_asked_for_afresh() {
    let lab = Lab::new("Layers: [{Prompt: a}]", Sim::replies(&["<think>unclosed", " ", "answer"]));
    assert_eq!(lab.results("x").await, ["answer"]);
    assert_eq!(lab.m().conversation(2), "a x");
}

fn always_cut() -> Sim {
    Sim::with(|_| {
        let mut reply = reply("half");
        reply.finish = Finish::Length;
        Ok(reply)
    })
}

#[tokio::test(start_paused = true)]
async fn a_cut_reply_fails_if_the_layer_set_no_cap() {
    let lab = Lab::new("Layers: [{Prompt: a}]", always_cut());
    assert_has(lab.error("x").await, &["3 attempts", "token cap"]);
}

#[tokio::test(start_paused = true)]
async fn a_cut_reply_passes_with_a_warning_if_the_layer_set_the_cap() {
    let lab = Lab::new("Layers: [{Prompt: a, MaxTokens: 5}]", always_cut());
    assert_eq!(lab.results("x").await, ["half"]);
    assert_eq!(lab.m().count(), 1);
    assert_has(&lab.warnings.lock()[0], &["MaxTokens"]);
}

#[tokio::test(start_paused = true)]
async fn a_cut_reply_has_no_vote() {
    let lab = Lab::new("Layers: [{Prompt: a, MaxTokens: 5, Decide: {Samples: 2}}]", always_cut());
    assert_has(lab.error("x").await, &["valid ballot"]);
}

/// A brain with this `OnError`. The task `ok` passes, the host refuses `down`, and any other fails the check.
fn on_error(policy: &str) -> Lab {
    let yaml = format!(
        r#"
Layers:
  - ResultToTasksFns: lines
  - Name: ask
    NeuronModels: m
    Choices: [ok]
    OnError: {policy}
"#
    );
    let model = Sim::with(|request| match &*request.messages[0].content {
        "down" => Err(refusal()),
        task => Ok(reply(task)),
    });
    Lab::new(&yaml, model)
}

#[tokio::test(start_paused = true)]
async fn on_error_fail_names_the_task_that_failed() {
    assert_has(on_error("fail").error("ok\ndown").await, &["layer `ask`", "1.2", "the host refused"]);
}

#[tokio::test(start_paused = true)]
async fn on_error_skip_leaves_out_the_tasks_that_failed() {
    let thought = on_error("skip").think("bad\nok\ndown").await;
    assert_eq!(thought.skipped.iter().map(|task| &*task.path).collect::<Vec<_>>(), ["1.1", "1.3"]);
    assert_eq!(thought.skipped.iter().map(|task| task.kept).collect::<Vec<_>>(), [false, false]);
    assert_eq!(done(thought), ["ok"]);
}

#[tokio::test(start_paused = true)]
async fn on_error_keep_passes_on_a_reply_that_failed_its_check() {
    let thought = on_error("keep").think("bad\nok\ndown").await;
    assert_eq!(thought.skipped.iter().map(|task| task.kept).collect::<Vec<_>>(), [true, false]);
    assert_eq!(done(thought), ["bad", "ok"]);
}

#[tokio::test(start_paused = true)]
async fn the_calls_limit_stops_the_run_whatever_handles_its_errors() {
    for layer in ["{Prompt: a, OnError: skip}", "{Prompt: a, Decide: {Samples: 3}}", "{ChangeTaskFns: stubborn}"] {
        let yaml = format!(
            r#"
Lua: |
  function stubborn(task)
    pcall(swarm.ask, 'm', task)
    return task
  end
Layers:
  - ResultToTasksFns: lines
  - {layer}
"#
        );
        let lab = Lab::new(&yaml, Sim::echo()).limit("calls", "13");
        let thought = lab.think(&numbers(50)).await;
        assert_eq!(thought.status, Status::Limited, "{layer}");
        assert_eq!(thought.usage.calls, 13, "{layer}");
        assert_eq!(lab.m().count(), 13, "{layer}");
        assert_eq!(thought.skipped.len(), 0, "{layer}");
        assert_has(thought.error.unwrap().hint().unwrap(), &["`Limits.Calls`"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_may_make_exactly_as_many_calls_as_its_limit() {
    assert_eq!(Lab::new(SPLIT_THEN_ASK, Sim::echo()).limit("calls", "3").results("1\n2\n3").await.len(), 3);
}

#[tokio::test(start_paused = true)]
async fn no_call_starts_past_a_limit_on_tokens_or_time() {
    for (name, value) in [("tokens", "40"), ("time", "2500ms")] {
        let lab = Lab::new(SPLIT_THEN_ASK, Sim::echo().with_slots(1).delay(|_| 1000)).limit(name, value);
        let thought = lab.think(&numbers(10)).await;
        assert_eq!(thought.status, Status::Limited, "{name}");
        assert_eq!(thought.results.len(), 3, "{name}");
        assert_eq!(lab.m().count(), 3, "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_has_started_may_end_past_the_time_limit() {
    let lab = Lab::new("Layers: [{Prompt: a}]", Sim::echo().delay(|_| 5000)).limit("time", "1s");
    assert_eq!(lab.results("x").await, ["<a x>"]);
}

#[tokio::test(start_paused = true)]
async fn a_text_that_grows_too_long_is_an_error_that_names_the_limit() {
    let doubling = "Layers: [{Task: '%%TASK%%%%TASK%%', Repeat: {Max: 100}}]";
    assert_has(Lab::new(doubling, Sim::echo()).error("x").await, &["TextSize"]);
}

#[tokio::test(start_paused = true)]
async fn a_split_past_the_signals_limit_fails_before_any_call() {
    let lab = Lab::new(SPLIT_THEN_ASK, Sim::echo()).limit("signals", "10");
    assert_has(lab.error(&numbers(10)).await, &["Signals"]);
    assert_eq!(lab.m().count(), 0);
    assert_eq!(lab.results(&numbers(9)).await.len(), 9);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_takes_too_long_is_an_error_that_names_the_limit() {
    assert_has(Lab::new("Layers: [{Prompt: a}]", Sim::echo().delay(|_| 3_600_000)).error("x").await, &["CallTime"]);
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_ends_the_run_without_waiting_for_its_calls() {
    let lab = Lab::new(SPLIT_THEN_ASK, Sim::echo().delay(|_| 60_000));
    let began = Instant::now();
    let run = lab.run();
    let task = numbers(1000);
    let interrupt = run.interrupter();
    let (thought, ()) = tokio::join!(run.think(&task), async {
        tokio::time::sleep(std::time::Duration::from_secs(61)).await;
        interrupt.interrupt();
    });
    assert_eq!((thought.status, thought.usage.calls, began.elapsed().as_secs()), (Status::Interrupted, 8, 61));
}

/// Adds a `+` to the task until it has five characters, at most three times.
fn lengthening() -> Lab {
    let yaml = r#"
Lua: |
  function long(text) return #text >= 5 end
Layers:
  - NeuronModels: m
    Repeat: {UntilFn: long, Max: 3}
"#;
    Lab::new(yaml, Sim::new(|prompt| format!("{prompt}+")))
}

#[tokio::test(start_paused = true)]
async fn repeat_feeds_the_result_back_until_told_to_stop() {
    let lab = lengthening();
    assert_eq!(lab.results("abc").await, ["abc++"]);
    assert_eq!(lab.warnings.lock().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn repeat_stops_at_max_with_a_warning() {
    let lab = lengthening();
    assert_eq!(lab.results("a").await, ["a+++"]);
    assert_eq!(lab.warnings.lock().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_oldest_history_goes_when_the_host_says_that_the_prompt_is_too_long() {
    let small = Sim::with(|request| match request.messages.len() {
        ..=3 => Ok(reply("fits")),
        _ => Err(swarm_brain::Fault::new(swarm_brain::FaultKind::Oversize, "too long")),
    });
    let lab = Lab::new("Layers: [{NeuronModels: m}]", small);
    done(lab.run().after("1", "a").after("2", "b").after("3", "c").think("x").await);
    assert_eq!(lab.m().conversation(lab.m().count() - 1), "3|c|x");
}
