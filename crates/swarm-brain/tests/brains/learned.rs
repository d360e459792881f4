//! `learned/NAME` in a brain.

use swarm_brain::{Ruling, Status};

use crate::support::*;

fn tickets(first_label: &str) -> String {
    let rows = ["lost", "late", "broken", "wrong", "new", "old", "missing", "stolen", "second", "last"]
        .map(|word| format!("my card is {word},{first_label}\nmy parcel is {word},post\n"));
    format!("task,result\n{}", rows.concat())
}

fn lab(more: &str) -> Lab {
    let yaml = format!("Knowledge: {{past: {{Examples: rows.csv}}}}\nLayers: [{{NeuronModels: learned/past, {more}}}]");
    Lab::new(&yaml, Sim::replies(&["from m"])).file("rows.csv", tickets("bank"))
}

const CASCADE: &str = "Confidence: {Min: 0.7}, Escalate: m, Prompt: 'Which team? %%TASK%%'";

#[tokio::test]
async fn it_reads_the_task_and_counts_as_no_call() {
    let thought = lab("Prompt: 'parcel parcel parcel %%TASK%%'").think("card is lost").await;
    assert_eq!((thought.text().as_str(), thought.usage.calls), ("bank", 0));
    assert_eq!(thought.details[0].model.as_deref(), Some("learned/past"));
}

#[tokio::test]
async fn only_what_it_is_unsure_of_reaches_a_language_model() {
    let lab = lab(CASCADE);
    assert_eq!(lab.results("my parcel is late, is lost").await, ["post"]);
    assert_eq!(lab.results("Quantum gravity").await, ["from m"]);
    assert_eq!(lab.m().prompts(), ["Which team? Quantum gravity"]);
}

#[tokio::test]
async fn a_persons_feedback_goes_to_a_model_that_can_read_it() {
    let lab = lab(&format!("{CASCADE}, Checkpoint: true"));
    let run = lab.run().reviewer(|question| async move {
        Some(if &*question.result == "post" { Ruling::Retry("think again".into()) } else { Ruling::Approve })
    });
    assert_eq!(done(run.think("my parcel is late").await), ["from m"]);
}

#[tokio::test]
async fn it_is_trained_again_when_the_examples_change_while_a_stored_run_keeps_its_answer() {
    let lab = lab("");
    assert_eq!(done(lab.stored().think("card is lost").await), ["bank"]);
    let lab = lab.file("rows.csv", tickets("finance"));
    assert_eq!(done(lab.resumed().think("card is lost").await), ["bank"]);
    assert_eq!(lab.results("card is lost").await, ["finance"]);
}

#[tokio::test]
async fn odd_examples_are_warned_of_only_when_it_is_trained() {
    let lab = lab("").file("rows.csv", tickets("bank") + "\nthe card,BANK\n");
    for _ in 0..2 {
        lab.results("card").await;
    }
    let [warning] = &lab.warnings.lock().clone()[..] else { panic!("{:?}", lab.warnings) };
    assert_has(warning, &["learned/past", "`BANK` in row 21"]);
}

#[tokio::test]
async fn a_damaged_model_file_is_replaced() {
    let lab = lab("");
    lab.results("card").await;
    let files = std::fs::read_dir(lab.path("../home/knowledge")).unwrap().map(|entry| entry.unwrap().path());
    let file = files.into_iter().find(|file| file.extension().is_some_and(|ending| ending == "learned")).unwrap();
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[40..].reverse();
    std::fs::write(file, bytes).unwrap();
    assert_eq!(lab.results("card").await, ["bank"]);
}

#[tokio::test]
async fn many_runs_at_once_share_one_training() {
    let lab = lab("").file("rows.csv", tickets("bank") + "the card,BANK\n");
    let all = futures_util::future::join_all((0..8).map(|_| lab.think("card"))).await;
    assert!(all.iter().all(|thought| thought.results == ["bank"]));
    assert_eq!(lab.warnings.lock().len(), 1);
}

#[tokio::test]
async fn learning_tells_its_score() {
    let training = lab("").run().learn().await.unwrap().remove(0).training.unwrap();
    assert_eq!((training.examples, training.labels, training.fields), (20, Some(2), None));
    assert!(training.score() > 0.8);
}

#[tokio::test]
async fn what_it_cannot_answer_fails_with_the_cause() {
    assert_has(lab("Choices: [a, b]").error("card").await, &["1 attempt", "none of its labels"]);
    let one_label = lab("").file("rows.csv", tickets("post")).think("card").await;
    assert_eq!(one_label.status, Status::Failed);
    assert_has(one_label.error.unwrap().to_string(), &["the knowledge `past`", "all examples have the label `post`"]);
}

#[test]
fn it_needs_examples_and_cannot_judge() {
    assert_has(lab("Escalate: learned/pest").mistakes().concat(), &["`learned/pest` needs `Knowledge`", "`past`"]);
    assert_has(lab("QA: {Judge: true}").mistakes().concat(), &["reads no prompt", "`Judge`"]);
}

#[tokio::test]
async fn pieces_below_the_least_score_are_left_out() {
    let found = async |least: &str| {
        let yaml = format!(
            "Knowledge: {{k: {{Paths: docs}}}}\nLua: 'function count(_, signal) return `{{#signal.research}}` end'
Layers: [{{Research: {{Knowledge: k, {least}}}, ChangeResultFns: count}}]"
        );
        let lab = Lab::new(&yaml, Sim::echo()).file("docs/a", "harbour gate code").file("docs/b", "garden gate");
        lab.file("docs/c", "other words").results("harbour gate code").await.remove(0)
    };
    assert_eq!([found("").await, found("MinScore: 0.4").await, found("MinScore: 1").await], ["2", "1", "0"]);
}
