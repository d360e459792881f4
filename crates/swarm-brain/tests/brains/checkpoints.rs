//! `Checkpoint`.

use std::time::Duration;

use swarm_brain::{Ruling, Status};

use crate::support::*;

const REVIEWED: &str = r#"
Layers:
  - ResultToTasksFns: lines
  - Name: draft
    NeuronModels: m
    Checkpoint: 'Send for %%TASK%%?'
  - Task: '%%TASK%%!'
"#;

/// Its model repeats the task, unless it is asked to be warmer.
fn drafting() -> Lab {
    Lab::new(REVIEWED, Sim::new(|prompt| if prompt.contains("warmer") { "warm".into() } else { prompt.into() }))
}

/// The results when a reviewer edits `b`, sends `c` back, rejects `d` and approves the rest.
async fn reviewed(lab: &Lab, task: &str) -> Vec<String> {
    let run = lab.run().reviewer(|question| async move {
        Some(match &*question.result {
            "b" => Ruling::Edit("B".into()),
            "c" => Ruling::Retry("warmer, please".into()),
            "d" => Ruling::Reject,
            _ => Ruling::Approve,
        })
    });
    done(run.think(task).await)
}

#[tokio::test(start_paused = true)]
async fn an_approved_result_goes_on() {
    assert_eq!(reviewed(&drafting(), "a").await, ["a!"]);
}

#[tokio::test(start_paused = true)]
async fn an_edit_replaces_the_result() {
    assert_eq!(reviewed(&drafting(), "a\nb").await, ["a!", "B!"]);
}

#[tokio::test(start_paused = true)]
async fn a_retry_shows_the_model_the_reviewers_feedback() {
    let lab = drafting();
    assert_eq!(reviewed(&lab, "a\nc").await, ["a!", "warm!"]);
    assert_has(lab.m().conversation(2), &["c|c|", "warmer, please"]);
}

#[tokio::test(start_paused = true)]
async fn a_rejection_drops_only_its_own_branch() {
    assert_eq!(reviewed(&drafting(), "a\nb\nc\nd").await, ["a!", "B!", "warm!"]);
}

#[tokio::test(start_paused = true)]
async fn each_waiting_branch_goes_on_once_its_own_question_is_answered() {
    let lab = Lab::new(REVIEWED, Sim::echo());
    let first = lab.stored().think("a\nb").await;
    assert_eq!(first.status, Status::Waiting);
    assert_eq!(first.waiting.len(), 2);
    assert_eq!(&*first.waiting[1].message, "Send for b?");

    let journal = lab.last_journal();
    assert_eq!(journal.waiting().unwrap().len(), 2);
    journal.answer(&first.waiting[1..], &Ruling::Approve).unwrap();
    let second = lab.run().journal(journal).think("a\nb").await;
    assert_eq!(second.status, Status::Waiting);
    assert_eq!(second.results, ["<b>!"]);
    assert_eq!(&second.waiting[..], &first.waiting[..1]);

    lab.last_journal().answer(&second.waiting, &Ruling::Edit("A".into())).unwrap();
    assert_eq!(done(lab.resumed().think("a\nb").await), ["A!", "<b>!"]);
    assert_eq!(lab.m().count(), 2);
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
async fn a_layer_without_a_model_takes_no_feedback() {
    let lab = Lab::new("Layers: [{Task: one, Checkpoint: true}]", Sim::echo());
    let waiting = lab.stored().think("x").await.waiting;
    assert!(
        lab.last_journal().answer(&waiting, &Ruling::Retry("again".into())).unwrap_err().kind()
            == &swarm_brain::ProblemKind::WrongRuling
    );
    // The question is still open.
    lab.last_journal().answer(&waiting, &Ruling::Approve).unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_approved_result_that_changes_is_asked_about_again() {
    let lab = Lab::new("Layers: [{Task: one, Checkpoint: true}]", Sim::echo());
    let waiting = lab.stored().think("x").await.waiting;
    lab.last_journal().answer(&waiting, &Ruling::Approve).unwrap();
    let lab = lab.file("brain.yaml", "Layers: [{Task: two, Checkpoint: true}]");
    assert_eq!(lab.resumed().think("x").await.waiting[0].result, "two");
}
