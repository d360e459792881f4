//! `Checkpoint`.

use std::time::Duration;

use swarm_brain::{Ruling, Status};

use crate::support::*;

const REVIEWED: &str = "Layers: [{ResultToTasksFns: lines}, {Name: draft, NeuronModels: m, Checkpoint: 'Send for %%TASK%%?'}, {Task: '%%TASK%%!'}]";

#[tokio::test(start_paused = true)]
async fn a_reviewer_approves_edits_retries_and_rejects() {
    let lab =
        Lab::new(REVIEWED, Sim::new(|prompt| if prompt.contains("warmer") { "warm".into() } else { prompt.into() }));
    let run = lab.run().reviewer(|question| async move {
        Some(match &*question.result {
            "b" => Ruling::Edit("B".into()),
            "c" => Ruling::Retry("warmer, please".into()),
            "d" => Ruling::Reject,
            _ => Ruling::Approve,
        })
    });
    assert_eq!(done(run.think("a\nb\nc\nd").await), ["a!", "B!", "warm!"]);
    assert_has(lab.m().conversation(4), &["c|c|", "warmer, please"]);
}

#[tokio::test(start_paused = true)]
async fn a_run_waits_in_its_journal_and_other_branches_go_on() {
    let lab = Lab::new(REVIEWED, Sim::echo());
    let first = lab.stored().think("a\nb").await;
    assert_eq!((first.status, first.waiting.len(), &*first.waiting[1].message), (Status::Waiting, 2, "Send for b?"));

    let journal = lab.last_journal();
    assert_eq!(journal.waiting().unwrap().len(), 2);
    journal.answer(&first.waiting[1..], &Ruling::Approve).unwrap();
    let second = lab.run().journal(journal).think("a\nb").await;
    assert_eq!(
        (second.status, second.results, &second.waiting[..]),
        (Status::Waiting, vec!["<b>!".into()], &first.waiting[..1])
    );

    lab.last_journal().answer(&second.waiting, &Ruling::Edit("A".into())).unwrap();
    assert_eq!((done(lab.resumed().think("a\nb").await), lab.m().count()), (vec!["A!".into(), "<b>!".into()], 2));
}

#[tokio::test(start_paused = true)]
async fn a_waiting_task_holds_those_that_need_its_result_or_its_place() {
    for next in ["{Reduce: true, Prompt: r}", "{Prompt: '%%PREVIOUS%%'}"] {
        let yaml = format!(
            "Lua: function first(text) return text == 'a' end\nLayers: [{{ResultToTasksFns: lines}}, {{Checkpoint: {{WhenFn: first}}}}, {next}]"
        );
        let lab = Lab::new(&yaml, Sim::echo());
        let thought = lab.think("a\nb").await;
        assert_eq!((thought.status, thought.waiting.len(), lab.m().count()), (Status::Waiting, 1, 0), "{next}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_checkpoint_in_an_inner_brain_holds_the_outer_branch() {
    let lab = Lab::new("Layers: [{NeuronModels: team, OnError: skip}]", Sim::echo());
    let lab = lab.file("inner.yaml", "Layers: [{Prompt: b, Checkpoint: true}]");
    let lab = lab.file("models.yaml", "- {API: Brain, Model: inner.yaml, Aliases: team}");
    assert!(lab.brain().has_checkpoints());
    let waiting = lab.stored().think("x").await.waiting;
    assert_eq!(waiting[0].path, "1.c1");
    lab.last_journal().answer(&waiting, &Ruling::Approve).unwrap();
    assert_eq!(done(lab.resumed().think("x").await), ["<b x>"]);
}

#[tokio::test(start_paused = true)]
async fn a_persons_time_is_not_the_runs() {
    let lab = Lab::new("Layers: [{Checkpoint: true}, {Prompt: a}]", Sim::echo()).limit("time", "10s");
    let run = lab.run().reviewer(|_| async {
        tokio::time::sleep(Duration::from_secs(60)).await;
        Some(Ruling::Approve)
    });
    assert_eq!(done(run.think("x").await), ["<a x>"]);
}

#[tokio::test(start_paused = true)]
async fn feedback_needs_a_model_and_a_ruling_is_void_once_the_result_changes() {
    let lab = Lab::new("Layers: [{Task: one, Checkpoint: true}]", Sim::echo());
    let waiting = lab.stored().think("x").await.waiting;
    assert!(lab.last_journal().answer(&waiting, &Ruling::Retry("again".into())).unwrap_err().is_misuse());
    lab.last_journal().answer(&waiting, &Ruling::Approve).unwrap();
    let lab = lab.file("brain.yaml", "Layers: [{Task: two, Checkpoint: true}]");
    assert_eq!(lab.resumed().think("x").await.waiting[0].result, "two");
}
