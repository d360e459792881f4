//! No row is scored whose answer the brain has seen, and the brain keeps what it needs.

use swarm_brain::{Request, Role};

use super::learned::ticket_lab;
use super::*;

/// The tasks of a request's examples, and its own.
fn asked_about(request: &Request) -> Vec<&str> {
    request.messages.iter().filter(|message| message.role == Role::User).map(|message| &*message.content).collect()
}

/// A sentence of made-up words. Rows `2n` and `2n + 1` differ only in their last word.
fn sentence(row: u64) -> String {
    let words = (0..14).map(|place| format!("w{}", hash((row / 2, place)) % 300));
    words.chain([format!("end{row}")]).collect::<Vec<_>>().join(" ")
}

#[tokio::test(start_paused = true)]
async fn no_row_sees_itself_or_its_twin_among_its_examples() {
    let table = (0..200).fold("task,answer\n".to_owned(), |all, row| all + &format!("{},text {row}\n", sentence(row)));
    let brains = [
        "Layers: [{Prompt: '%%TASK%%'}]",
        "Knowledge: {past: {Examples: rows.csv, Result: answer}}\nLayers: [{Research: {Knowledge: past}, Prompt: '%%TASK%%'}]",
    ];
    for yaml in brains {
        let lab = Lab::new(yaml, Sim::new(|_| "text".into())).file("rows.csv", &table);
        tune(&lab, spec_in(&lab, |_| {}), false).await;
        let start = |task: &str| task.rsplit_once(' ').unwrap().0.to_owned();
        let requests = lab.m().asked();
        assert!(requests.iter().filter(|request| asked_about(request).len() > 1).count() > 100);
        for request in &requests {
            let tasks = asked_about(request);
            let (own, examples) = tasks.split_last().unwrap();
            assert!(examples.iter().all(|example| start(example) != start(own)), "{tasks:?}");
        }
    }
}

#[tokio::test]
async fn a_brain_that_has_the_rows_in_another_file_is_refused() {
    let yaml = "Knowledge: {past: {Examples: copy.csv, Result: answer}}\nLayers: [{NeuronModels: learned/past}]";
    let lab = Lab::new(yaml, Sim::echo()).file("rows.csv", rows_csv(60)).file("copy.csv", rows_csv(30));
    let refusal = try_tuning(&lab, spec_in(&lab, |_| {}), false).await.unwrap_err();
    assert_has(refusal.to_string(), &["30 of the rows are among the examples of `past`"]);

    let lab = lab
        .file("rows.csv", rows_csv(200))
        .file("copy.csv", "task,answer\n900,a\n")
        .file("test.csv", "task,answer\n900,a\n");
    let spec = spec_in(&lab, |tuning| tuning.test = Some(lab.path("test.csv")));
    assert_has(try_tuning(&lab, spec, false).await.unwrap_err().to_string(), &["1 of the rows are among"]);
}

#[tokio::test(start_paused = true)]
async fn a_few_rows_that_the_brain_knows_are_not_scored() {
    let yaml = "Knowledge: {past: {Examples: copy.csv, Result: answer}}\nLayers: [{Research: {Knowledge: past}, Prompt: '%%TASK%%'}]";
    let lab = Lab::new(yaml, Sim::echo()).file("rows.csv", rows_csv(70)).file("copy.csv", rows_csv(20));
    tune(&lab, spec_in(&lab, |tuning| tuning.no_learned = true), false).await;
    let least_asked = lab.m().asked().iter().map(|request| prompt(request).parse::<u64>().unwrap()).min();
    assert!(least_asked >= Some(20), "{least_asked:?}");
}

#[tokio::test]
async fn a_brain_that_reads_the_table_as_a_document_is_refused() {
    let brains = [
        "Knowledge: {all: {Paths: '*.csv'}}\nLayers: [{Research: {Knowledge: all}, Prompt: '%%TASK%%'}]",
        "Layers: [{Research: {File: rows.csv}, Prompt: '%%TASK%%'}]",
    ];
    for yaml in brains {
        let lab = Lab::new(yaml, Sim::echo()).file("rows.csv", rows_csv(60));
        let refusal = try_tuning(&lab, spec_in(&lab, |_| {}), false).await.unwrap_err();
        assert_has(refusal.to_string(), &["rows.csv as a document"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_files_that_a_layer_reads_go_with_the_brain() {
    let yaml = "Layers: [{Research: [{File: note.txt}, {File: 'more/*.txt'}], Prompt: '%%TASK%%', Temperature: 0}]";
    let lab = Lab::new(yaml, Sim::echo()).file("note.txt", "First.").file("more/note.txt", "Second.");
    let lab = lab.file("rows.csv", sums_csv(50));
    tune(&lab, spec_in(&lab, |_| {}), false).await;
    std::fs::remove_file(lab.path("note.txt")).unwrap();
    let brain = lab.loader.load(lab.path("tuned")).unwrap();
    assert_has(brain.think("Third.").await.text(), &["First.", "Second."]);
}

#[tokio::test(start_paused = true)]
async fn tasks_that_differ_only_in_a_sign_are_different() {
    let sums = (1..=15).flat_map(|number| {
        [("+", number + 2), ("-", number - 2), ("*", number * 2)]
            .map(|(sign, result)| format!("{number}{sign}2,{result}\n"))
    });
    let lab = Lab::new(STYLED, Sim::echo()).file("rows.csv", "task,answer\n".to_owned() + &sums.collect::<String>());
    assert_eq!(tune(&lab, spec_in(&lab, |_| {}), false).await.test.rows, 9);
}

#[tokio::test(start_paused = true)]
async fn a_second_tuning_keeps_the_examples_of_the_first_and_drops_its_claims() {
    let yaml = "
Knowledge: {past: {Examples: tuned-examples.jsonl, Embed: letters}}
Layers:
  - NeuronModels: learned/past
    # Tuned: with 95% certainty, at least 90% of the sure results are right.
    Confidence: {Min: 0.5}
    Checkpoint: {Unsure: true, Teach: past}
";
    let lab = ticket_lab(100).file("brain.yaml", format!("# Written by `swarm tune`. It scored 1%.{yaml}"));
    let lab = lab.file("tuned-examples.jsonl", r#"{"task": "an old one", "result": "rare"}"#);
    let lab = lab.file("tuned-examples.jsonl.taught.jsonl", r#"{"task": "a taught one", "result": "rarer"}"#);
    tune(&lab, spec_in(&lab, |tuning| tuning.with = vec!["none".into()]), false).await;
    assert_has(
        std::fs::read_to_string(lab.path("tuned/tuned-examples.jsonl")).unwrap(),
        &["an old one", "a taught one", "my refund"],
    );
    let written = written(&lab);
    assert!(written.matches("Written by").count() == 1 && !written.contains("certainty"), "{written}");
}
