//! The journal: resuming after errors, limits and edits, and the cache.

use swarm_brain::Status;

use crate::support::*;

const TWO_CALLS_EACH: &str = r#"
Layers:
  - ResultToTasksFns: lines
  - Prompt: a
  - Prompt: b
"#;

#[tokio::test(start_paused = true)]
async fn each_call_counts_once_over_all_resumes() {
    let lab = Lab::new(TWO_CALLS_EACH, Sim::echo()).limit("calls", "7");
    assert_eq!(lab.stored().think(&numbers(10)).await.status, Status::Limited);
    assert_eq!(lab.resumed().think(&numbers(10)).await.status, Status::Limited);
    assert_eq!(lab.m().count(), 7);

    let lab = lab.limit("calls", "20");
    let thought = lab.resumed().think(&numbers(10)).await;
    assert_eq!(thought.usage.calls, 20);
    assert_eq!(thought.usage.prompt_tokens, 200);
    assert_eq!(lab.m().count(), 20);
    assert_eq!(done(thought).len(), 10);
}

#[tokio::test(start_paused = true)]
async fn after_an_edit_only_the_calls_that_changed_are_made_again() {
    let lab = Lab::new(TWO_CALLS_EACH, Sim::echo());
    done(lab.stored().think("1\n2").await);
    let lab = lab.file("brain.yaml", TWO_CALLS_EACH.replace("Prompt: b", "Prompt: c"));
    assert_eq!(done(lab.resumed().think("1\n2").await), ["<c <a 1>>", "<c <a 2>>"]);
    assert_eq!(lab.m().count(), 6);
    assert!(lab.m().prompts()[4..].iter().all(|prompt| prompt.starts_with('c')));

    // A new layer shifts every path, and changes no call.
    let lab = lab.file("brain.yaml", TWO_CALLS_EACH.replace("Layers:", "Layers:\n  - ChangeTaskFns: trim"));
    assert_eq!(done(lab.resumed().think("1\n2").await)[1], "<b <a 2>>");
    assert_eq!(lab.m().count(), 6);
}

#[tokio::test(start_paused = true)]
async fn the_failure_that_stopped_a_run_gets_fresh_attempts_with_fresh_seeds() {
    let lab = Lab::new(
        "Layers: [{Prompt: a}, {Prompt: b, Choices: ok, Attempts: 2, Seed: 1}]",
        Sim::replies(&["A", "no", "no", "!", "ok"]),
    );
    assert_eq!(lab.stored().think("x").await.status, Status::Failed);
    assert_eq!(lab.resumed().think("x").await.status, Status::Failed);
    assert_eq!((done(lab.resumed().think("x").await), lab.m().count()), (vec!["ok".into()], 5));
    assert_ne!(lab.m().asked()[1].settings.seed, lab.m().asked()[3].settings.seed);
}

#[tokio::test(start_paused = true)]
async fn a_refused_inner_brain_gets_fresh_attempts_too() {
    let lab = Lab::new("Layers: [{NeuronModels: team, Choices: ok, Attempts: 1}]", Sim::replies(&["no", "ok"]));
    let lab = lab
        .file("models.yaml", "- {API: Brain, Model: inner.yaml, Aliases: team}")
        .file("inner.yaml", "Layers: [{Prompt: b}]");
    assert_eq!(lab.stored().think("x").await.status, Status::Failed);
    assert_eq!(done(lab.resumed().think("x").await), ["ok"]);
}

#[tokio::test(start_paused = true)]
async fn a_mended_script_costs_no_call() {
    let lab = Lab::new("Layers: [{Prompt: a, ChangeResultFns: tidy}]", Sim::echo())
        .file("lua/tidy.lua", "function tidy(text) return text.x.y end");
    assert_eq!(lab.stored().think("x").await.status, Status::Failed);
    let lab = lab.file("lua/tidy.lua", "function tidy(text) return text:upper() end");
    assert_eq!((done(lab.resumed().think("x").await), lab.m().count()), (vec!["<A X>".into()], 1));
}

#[tokio::test(start_paused = true)]
async fn failures_that_the_run_went_past_stand_unless_retried() {
    for layer in ["{Prompt: a, OnError: skip}", "{Prompt: a, Decide: {Samples: 2}}"] {
        let lab = Lab::new(&format!("Layers: [{layer}]"), Sim::replies(&["!", "ok"]));
        let first = lab.stored().think("x").await;
        let calls = lab.m().count();
        let again = lab.resumed().think("x").await;
        assert_eq!((again.details, again.skipped, lab.m().count()), (first.details, first.skipped, calls));
        lab.last_journal().retry_failed().unwrap();
        assert_eq!((done(lab.resumed().think("x").await), lab.m().count()), (vec!["ok".into()], calls + 1));
    }
}

/// Makes a call for each line, with a random number and the time as its task.
const DICE: &str = r#"
Lua: |
  function dice(task)
    return math.random(1e9) .. ' ' .. os.time() .. ' ' .. os.clock()
  end
Layers:
  - ResultToTasksFns: lines
  - ChangeTaskFns: dice
    Prompt: a
"#;

#[tokio::test(start_paused = true)]
async fn equal_tasks_draw_different_random_numbers() {
    let lab = Lab::new(DICE, Sim::echo());
    let results = done(lab.stored().think("x\nx").await);
    assert_ne!(results[0], results[1]);
}

#[tokio::test(start_paused = true)]
async fn a_replayed_script_sees_the_same_random_numbers_and_time() {
    let lab = Lab::new(DICE, Sim::echo());
    let first = done(lab.stored().think("x\nx").await);
    assert_eq!(done(lab.resumed().think("x\nx").await), first);
    assert_eq!(lab.m().count(), 2);
}

#[tokio::test(start_paused = true)]
async fn identical_calls_in_one_run_each_keep_their_own_reply() {
    let lab = Lab::new("Layers: [{ResultToTasksFns: lines}, {Prompt: a}]", Sim::replies(&["1", "2", "3"]))
        .limit("calls", "2");
    lab.stored().think("x\nx\nx").await;
    let mut results = done(lab.limit("calls", "3").resumed().think("x\nx\nx").await);
    results.sort();
    assert_eq!(results, ["1", "2", "3"]);
}

#[tokio::test(start_paused = true)]
async fn the_cache_reuses_earlier_runs_calls_until_those_runs_are_deleted() {
    let lab = Lab::new("Layers: [{Prompt: a, Decide: {Samples: 3}}]", Sim::replies(&["1", "2", "2", "9"]));
    let cached = async || {
        let mut journal = lab.history().start("test", "", &()).unwrap();
        journal.use_cache();
        lab.run().journal(journal).think("x").await
    };
    let first = lab.stored().think("x").await;
    let second = cached().await;
    assert_eq!((second.usage.calls, second.details, second.results), (0, first.details, first.results));
    let history = lab.history();
    history.runs(10).unwrap().iter().for_each(|run| history.delete(run).unwrap());
    assert_eq!(done(cached().await), ["9"]);
}

#[tokio::test(start_paused = true)]
async fn a_history_that_cannot_be_written_stops_the_run_whatever_on_error_says() {
    let lab = Lab::new("Layers: [{ResultToTasksFns: lines}, {Prompt: a, OnError: skip}]", Sim::echo().with_slots(1));
    let run = lab.stored();
    let full = "CREATE TRIGGER full BEFORE INSERT ON effects WHEN (SELECT count(*) FROM effects) = 2 BEGIN SELECT raise(ABORT, 'no room'); END";
    lab.database().execute_batch(full).unwrap();
    let thought = run.think(&numbers(5)).await;
    assert_eq!((thought.status, thought.skipped.len()), (Status::Failed, 0));
    let made = lab.m().count();
    lab.database().execute_batch("DROP TRIGGER full").unwrap();
    assert_eq!((done(lab.resumed().think(&numbers(5)).await).len(), lab.m().count() - made), (5, 3));
}
