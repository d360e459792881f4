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
async fn reduce_joins_all_tasks_or_those_of_each_group() {
    assert_eq!(
        lab("[{ResultToTasksFns: lines}, {NeuronModels: m}, {Reduce: true}]").results("a\nb").await,
        ["<a>\n\n<b>"]
    );
    let layers =
        "[{Name: book, ResultToTasksFns: paragraphs}, {Name: chapter, ResultToTasksFns: lines}, {NeuronModels: m},
        {Reduce: {Per: chapter, Fn: plus}, Task: '%%TASK%%/%%book%%'}]";
    assert_eq!(lab(layers).results("a\nb\n\nc").await, ["<a>+<b>/a\nb", "<c>/c"]);
}

#[tokio::test(start_paused = true)]
async fn batches_are_reduced_until_one_is_left() {
    let lab = lab("[{ResultToTasksFns: lines}, {Reduce: {Batch: 2, Fn: plus}, NeuronModels: m, Repeat: {Max: 2}}]");
    assert_eq!(lab.results(&numbers(5)).await, ["<<<<1+2>+<3+4>>+<<5>>>>"]);
}

#[tokio::test(start_paused = true)]
async fn finished_branches_bypass_a_reducer_and_an_empty_group_yields_nothing() {
    let lab = lab("[{ResultToTasksFns: lines}, {ChangeTaskFns: early}, {Reduce: {Fn: plus}}, {NeuronModels: m}]");
    assert_eq!(lab.results("stop\na\ndrop\nstop\nb").await, ["STOPPED", "<a+b>", "STOPPED"]);
    assert_eq!((lab.results("drop").await.len(), lab.m().count()), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_reducer_never_runs_on_part_of_its_group() {
    let lab = lab("[{ResultToTasksFns: lines}, {NeuronModels: m}, {Reduce: true}]").limit("calls", "2");
    let thought = lab.think(&numbers(3)).await;
    assert_eq!((thought.status, thought.results.len()), (Status::Limited, 0));
}

#[tokio::test(start_paused = true)]
async fn parallel_members_each_get_the_task_and_when_makes_a_router() {
    let lab = lab(
        "[{ResultToTasksFns: lines}, {Parallel: [{Prompt: code, WhenFn: is_code}, {Prompt: prose, WhenFn: is_prose}, {Prompt: all}]}]",
    );
    assert_eq!(lab.results("fn\nhi").await, ["<code fn>", "<all fn>", "<prose hi>", "<all hi>"]);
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

#[tokio::test(start_paused = true)]
async fn a_brain_inside_a_brain_is_a_subtree_under_the_same_limits() {
    let lab = nesting(
        "Layers: [{Prompt: a, NeuronModels: team}]",
        "Layers: [{ResultToTasksFns: lines}, {Prompt: b}]",
        Sim::echo(),
    );
    let thought = lab.think("1\n2").await;
    assert_eq!(
        thought.signals.iter().map(|signal| &*signal.path).collect::<Vec<_>>(),
        ["1", "1.c1", "1.c1.1", "1.c1.2"]
    );
    assert_eq!((thought.usage.calls, done(thought)), (2, vec!["<b a 1>\n\n<b 2>".into()]));
    assert_eq!(lab.limit("calls", "1").think("1\n2").await.status, Status::Limited);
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
