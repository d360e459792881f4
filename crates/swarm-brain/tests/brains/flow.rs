//! Tasks through layers: order, round robin, context, errors and limits.

use swarm_brain::{Finish, Status};
use tokio::time::Instant;

use crate::support::*;

const SPLIT_THEN_ASK: &str = "Layers: [{ResultToTasksFns: lines}, {Name: ask, Prompt: '%%TASK%%'}]";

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
    assert_eq!((thought.usage.calls, thought.usage.prompt_tokens, thought.usage.completion_tokens), (3, 30, 15));
    assert_eq!(done(thought), ["<1>", "<2>", "<3>"]);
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
    let (lab, began) = (Lab::new(SPLIT_THEN_ASK, Sim::echo().with_slots(5).delay(|_| 1000)), Instant::now());
    assert_eq!(lab.results(&numbers(1000)).await.len(), 1000);
    assert_eq!((lab.m().peak(), began.elapsed().as_secs()), (5, 200));
}

#[tokio::test(start_paused = true)]
async fn round_robin_goes_by_position_and_carries_on_from_the_parent() {
    let yaml = "Layers: [{ResultToTasksFns: paragraphs}, {ResultToTasksFns: lines}, {NeuronModels: [m, b, c]}]";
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

#[tokio::test(start_paused = true)]
async fn only_the_first_calling_layer_sees_the_chat_and_lineage_follows_the_branch() {
    let lab = Lab::new(
        "Layers: [{ChangeTaskFns: trim}, {Prompt: a}, {Prompt: b}, {Prompt: c, Context: lineage}]",
        Sim::replies(&["A", "B", "C"]),
    );
    done(lab.run().after("hi", "hello").think("x").await);
    assert_eq!([0, 1, 2].map(|call| lab.m().conversation(call)), ["hi|hello|a x", "b A", "a x|A|b A|B|c B"]);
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
async fn reasoning_is_never_passed_on_and_an_empty_reply_spends_an_attempt() {
    let lab = Lab::new("Layers: [{Prompt: a}]", Sim::replies(&["<think>unclosed", " ", "<think>hm</think>\n\nanswer"]));
    assert_eq!(lab.results("x").await, ["answer"]);
    assert_eq!(lab.m().conversation(2), "a x");
}

#[tokio::test(start_paused = true)]
async fn a_cut_reply_passes_only_if_the_layer_set_the_cap() {
    let cut = || {
        Sim::with(|_| {
            let mut reply = reply("half");
            reply.finish = Finish::Length;
            Ok(reply)
        })
    };
    let lab = Lab::new("Layers: [{Prompt: a}]", cut());
    assert_has(lab.error("x").await, &["3 attempts", "token cap"]);
    let lab = Lab::new("Layers: [{Prompt: a, MaxTokens: 5}]", cut());
    assert_eq!((lab.results("x").await, lab.m().count()), (vec!["half".into()], 1));
    assert_has(&lab.warnings.lock()[0], &["MaxTokens"]);
    assert_has(
        Lab::new("Layers: [{Prompt: a, MaxTokens: 5, Decide: {Samples: 2}}]", cut()).error("x").await,
        &["valid ballot"],
    );
}

#[tokio::test(start_paused = true)]
async fn on_error_fails_skips_or_keeps() {
    let lab = |policy: &str| {
        let yaml = format!(
            "Layers: [{{ResultToTasksFns: lines}}, {{Name: ask, NeuronModels: m, Choices: [ok], OnError: {policy}}}]"
        );
        Lab::new(
            &yaml,
            Sim::with(|request| {
                if &*request.messages[0].content == "down" {
                    Err(refusal())
                } else {
                    Ok(reply(&request.messages[0].content))
                }
            }),
        )
    };
    assert_has(lab("fail").error("ok\ndown").await, &["layer `ask`", "1.2", "the host refused"]);
    let skipped = lab("skip").think("bad\nok\ndown").await;
    assert_eq!(
        skipped.skipped.iter().map(|task| (&*task.path, task.kept)).collect::<Vec<_>>(),
        [("1.1", false), ("1.3", false)]
    );
    assert_eq!(done(skipped), ["ok"]);
    let kept = lab("keep").think("bad\nok\ndown").await;
    assert_eq!(kept.skipped.iter().map(|task| task.kept).collect::<Vec<_>>(), [true, false]);
    assert_eq!(done(kept), ["bad", "ok"]);
}

#[tokio::test(start_paused = true)]
async fn the_calls_limit_is_exact_and_nothing_swallows_it() {
    for layer in ["{Prompt: a, OnError: skip}", "{Prompt: a, Decide: {Samples: 3}}", "{ChangeTaskFns: stubborn}"] {
        let yaml = format!(
            "Lua: function stubborn(task) pcall(swarm.ask, 'm', task) return task end\nLayers: [{{ResultToTasksFns: lines}}, {layer}]"
        );
        let lab = Lab::new(&yaml, Sim::echo()).limit("calls", "13");
        let thought = lab.think(&numbers(50)).await;
        assert_eq!(
            (thought.status, thought.usage.calls, lab.m().count(), thought.skipped.len()),
            (Status::Limited, 13, 13, 0),
            "{layer}"
        );
        assert_has(thought.error.unwrap().hint().unwrap(), &["--limit calls="]);
    }
    assert_eq!(Lab::new(SPLIT_THEN_ASK, Sim::echo()).limit("calls", "3").results("1\n2\n3").await.len(), 3);
}

#[tokio::test(start_paused = true)]
async fn no_call_starts_past_a_limit_on_tokens_or_time() {
    for (name, value) in [("tokens", "40"), ("time", "2500ms")] {
        let lab = Lab::new(SPLIT_THEN_ASK, Sim::echo().with_slots(1).delay(|_| 1000)).limit(name, value);
        let thought = lab.think(&numbers(10)).await;
        assert_eq!((thought.status, thought.results.len(), lab.m().count()), (Status::Limited, 3, 3), "{name}");
    }
    let last_call_overshoots = Lab::new("Layers: [{Prompt: a}]", Sim::echo().delay(|_| 5000)).limit("time", "1s");
    assert_eq!(last_call_overshoots.results("x").await, ["<a x>"]);
}

#[tokio::test(start_paused = true)]
async fn going_past_a_size_is_an_error_that_names_it() {
    let doubling = "Layers: [{Task: '%%TASK%%%%TASK%%', Repeat: {Max: 100}}]";
    assert_has(Lab::new(doubling, Sim::echo()).error("x").await, &["TextSize"]);
    let lab = Lab::new(SPLIT_THEN_ASK, Sim::echo()).limit("signals", "10");
    assert_has(lab.error(&numbers(10)).await, &["Signals"]);
    assert_eq!((lab.m().count(), lab.results(&numbers(9)).await.len()), (0, 9));
    assert_has(Lab::new("Layers: [{Prompt: a}]", Sim::echo().delay(|_| 3_600_000)).error("x").await, &["CallTime"]);
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_ends_the_run_without_waiting_for_its_calls() {
    let (lab, began) = (Lab::new(SPLIT_THEN_ASK, Sim::echo().delay(|_| 60_000)), Instant::now());
    let (run, task) = (lab.run(), numbers(1000));
    let interrupt = run.interrupter();
    let (thought, ()) = tokio::join!(run.think(&task), async {
        tokio::time::sleep(std::time::Duration::from_secs(61)).await;
        interrupt.interrupt();
    });
    assert_eq!((thought.status, thought.usage.calls, began.elapsed().as_secs()), (Status::Interrupted, 8, 61));
}

#[tokio::test(start_paused = true)]
async fn repeat_feeds_the_result_back_until_told_to_stop_or_warns_at_max() {
    let yaml = "Lua: |\n  function long(text) return #text >= 5 end\nLayers: [{NeuronModels: m, Repeat: {UntilFn: long, Max: 3}}]";
    let lab = Lab::new(yaml, Sim::new(|prompt| format!("{prompt}+")));
    assert_eq!((lab.results("abc").await, lab.warnings.lock().len()), (vec!["abc++".into()], 0));
    assert_eq!((lab.results("a").await, lab.warnings.lock().len()), (vec!["a+++".into()], 1));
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
