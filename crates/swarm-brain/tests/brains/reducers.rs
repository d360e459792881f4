//! `Reduce`, `Parallel`, and brains inside brains.

use swarm_brain::Status;

use crate::support::*;

const LUA: &str = "
Lua: |
  function plus(list) return table.concat(list, '+') end
  function is_code(task) return task:find('fn') ~= nil end
  function is_prose(task) return task:find('fn') == nil end
  function early(task)
    if task == 'stop' then swarm.finish('STOPPED') elseif task == 'drop' then swarm.drop() end
    return task
  end
";

fn lab(layers: &str) -> Lab {
    Lab::new(&format!("{LUA}Layers: {layers}"), Sim::echo().delay(|request| hash(prompt(request)) % 50))
}

#[tokio::test(start_paused = true)]
async fn reduce_joins_all_tasks() {
    let layers = r#"
  - ResultToTasksFns: lines
  - NeuronModels: m
  - Reduce: true
"#;
    assert_eq!(lab(layers).results("a\nb").await, ["<a>\n\n<b>"]);
}

#[tokio::test(start_paused = true)]
async fn reduce_per_layer_joins_the_tasks_of_each_group() {
    let layers = r#"
  - Name: book
    ResultToTasksFns: paragraphs
  - Name: chapter
    ResultToTasksFns: lines
  - NeuronModels: m
  - Reduce: {Per: chapter, Fn: plus}
    Task: '%%TASK%%/%%book%%'
"#;
    assert_eq!(lab(layers).results("a\nb\n\nc").await, ["<a>+<b>/a\nb", "<c>/c"]);
}

#[tokio::test(start_paused = true)]
async fn batches_are_reduced_until_one_is_left() {
    let lab = lab("[{ResultToTasksFns: lines}, {Reduce: {Batch: 2, Fn: plus}, NeuronModels: m, Repeat: {Max: 2}}]");
    assert_eq!(lab.results(&numbers(5)).await, ["<<<<1+2>+<3+4>>+<<5>>>>"]);
}

/// The task `stop` finishes before the reducer, and `drop` is dropped there.
const EARLY_THEN_REDUCE: &str = r#"
  - ResultToTasksFns: lines
  - ChangeTaskFns: early
  - Reduce: {Fn: plus}
  - NeuronModels: m
"#;

#[tokio::test(start_paused = true)]
async fn finished_branches_bypass_a_reducer() {
    let lab = lab(EARLY_THEN_REDUCE);
    assert_eq!(lab.results("stop\na\ndrop\nstop\nb").await, ["STOPPED", "<a+b>", "STOPPED"]);
    assert_eq!(lab.m().count(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_empty_group_yields_nothing() {
    let lab = lab(EARLY_THEN_REDUCE);
    assert_eq!(lab.results("drop").await.len(), 0);
    assert_eq!(lab.m().count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_reducer_never_runs_on_part_of_its_group() {
    let lab = lab("[{ResultToTasksFns: lines}, {NeuronModels: m}, {Reduce: true}]").limit("calls", "2");
    let thought = lab.think(&numbers(3)).await;
    assert_eq!((thought.status, thought.results.len()), (Status::Limited, 0));
}

#[tokio::test(start_paused = true)]
async fn a_task_goes_to_each_parallel_member_whose_when_holds() {
    let layers = r#"
  - ResultToTasksFns: lines
  - Parallel:
      - {Prompt: code, WhenFn: is_code}
      - {Prompt: prose, WhenFn: is_prose}
      - {Prompt: all}
"#;
    assert_eq!(lab(layers).results("fn\nhi").await, ["<code fn>", "<all fn>", "<prose hi>", "<all hi>"]);
}

#[tokio::test(start_paused = true)]
async fn outside_a_group_when_lets_the_task_pass_unchanged() {
    assert_eq!(lab("[{WhenFn: is_code, Prompt: a, ResultToTasksFns: lines}]").results("one\ntwo").await, ["one\ntwo"]);
}

fn nesting(outer: &str, inner: &str, model: Sim) -> Lab {
    Lab::new(outer, model.with_slots(1))
        .file("models.yaml", "- {API: Brain, Model: inner.yaml, Aliases: team}")
        .file("inner.yaml", inner)
}

/// The inner brain makes one call for each line of its task.
fn inner_brain_that_splits() -> Lab {
    let inner = r#"
Layers:
  - ResultToTasksFns: lines
  - Prompt: b
"#;
    nesting("Layers: [{Prompt: a, NeuronModels: team}]", inner, Sim::echo())
}

#[tokio::test(start_paused = true)]
async fn a_brain_inside_a_brain_is_a_subtree() {
    let thought = inner_brain_that_splits().think("1\n2").await;
    let paths: Vec<_> = thought.signals.iter().map(|signal| &*signal.path).collect();
    assert_eq!(paths, ["1", "1.c1", "1.c1.1", "1.c1.2"]);
    assert_eq!(thought.usage.calls, 2);
    assert_eq!(done(thought), ["<b a 1>\n\n<b 2>"]);
}

#[tokio::test(start_paused = true)]
async fn an_inner_brain_is_under_the_outer_brains_limits() {
    assert_eq!(inner_brain_that_splits().limit("calls", "1").think("1\n2").await.status, Status::Limited);
}

#[tokio::test(start_paused = true)]
async fn an_inner_failure_is_the_outer_layers_to_handle() {
    let lab = |policy| {
        nesting(
            &format!("Layers: [{{NeuronModels: team, OnError: {policy}}}]"),
            "Layers: [{Name: deep, Prompt: b}]",
            Sim::replies(&["!"]),
        )
    };
    assert_has(lab("fail").error("x").await, &["layer `deep`", "the host refused"]);
    assert_eq!(lab("skip").think("x").await.skipped.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn samples_of_a_seeded_inner_brain_differ() {
    let by_seed = Sim::with(|request| Ok(reply(&format!("{:?}", request.settings.seed))));
    let lab =
        nesting("Layers: [{NeuronModels: team, Decide: {Samples: 4}}]", "Layers: [{Prompt: b, Seed: 1}]", by_seed);
    assert_eq!(lab.think("x").await.details[0].agreement, Some(0.25));
}
