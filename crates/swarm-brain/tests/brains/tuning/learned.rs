//! Learned models among the candidates: cascades, thresholds, reviews and teachers.

use std::collections::HashSet;

use swarm_brain::{BoxFuture, Fault, Listener, Model, Reply, Request, Role};

use super::*;

/// Gives a text the counts of its letters.
struct Letters;

impl Model for Letters {
    fn call<'a>(&'a self, _: &'a Request, _: &'a Listener<'a>) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(async { Err(refusal()) })
    }

    fn embed<'a>(&'a self, texts: &'a [String]) -> BoxFuture<'a, Result<swarm_brain::Vectors, Fault>> {
        let counts = |text: &String| ('a'..='z').map(|letter| text.matches(letter).count() as f32).collect();
        Box::pin(async move { Ok(swarm_brain::Vectors::new(texts.iter().map(counts).collect())) })
    }
}

/// Most tickets name their label. One in four has nothing to go by but its number, which only the language model reads.
fn tickets_csv(rows: u64) -> String {
    let ticket = |row: u64| {
        let clue =
            if lot((row, "plain")) < 0.75 { ["refund", "parcel", "login", "crash"][row as usize % 4] } else { "thing" };
        format!("{row}z my {clue} w{} w{},{}\n", hash(row) % 20, hash((row, 1)) % 20, label_of(row))
    };
    (0..rows).map(ticket).fold("task,answer\n".to_owned(), |all, line| all + &line)
}

pub(super) fn ticket_lab(rows: u64) -> Lab {
    // Its `Knowledge` only names the model that embeds.
    let yaml = "Knowledge: {notes: {Paths: notes.txt, Embed: letters}}\nLayers: [{Prompt: '%%TASK%%', Temperature: 0}]";
    let reader = Sim::new(|prompt| {
        let row: u64 = prompt.split('z').next().unwrap().parse().unwrap();
        label_of(row + u64::from(!prompt.contains("thing") && lot(row) < 0.2))
    });
    let mut lab =
        Lab::new(yaml, reader.delay(|_| 500)).file("rows.csv", tickets_csv(rows)).file("notes.txt", "A note.");
    lab.loader = lab.loader.model("letters", std::sync::Arc::new(Letters));
    lab
}

#[tokio::test(start_paused = true)]
async fn a_cascade_wins_where_each_model_knows_what_the_other_does_not() {
    let lab = ticket_lab(500);
    let tuned = tune(&lab, spec_in(&lab, |_| {}), false).await;
    assert!(tuned.winner.contains("only below a learned model's") && tuned.test.after > 0.93, "{tuned:?}");
    assert_has(written(&lab), &["NeuronModels: [learned/", "Escalate: [m]", "Confidence: {Min: "]);
}

#[tokio::test(start_paused = true)]
async fn learned_models_can_be_left_out() {
    let lab = ticket_lab(100);
    let tuned = tune(&lab, spec_in(&lab, |tuning| tuning.no_learned = true), false).await;
    let names: Vec<&str> = tuned.candidates.iter().map(|candidate| &*candidate.name).collect();
    assert!(names.contains(&"8 nearest examples") && !names.iter().any(|name| name.contains("learned")), "{names:?}");
}

#[tokio::test(start_paused = true)]
async fn an_accuracy_is_certified_or_said_to_be_out_of_reach() {
    let without_models = |accuracy: f64| {
        move |tuning: &mut TuningSpec| {
            tuning.with = vec!["none".into()];
            tuning.accuracy = Some(accuracy);
        }
    };
    let yaml = "Knowledge: {past: {Examples: rows.csv, Result: answer, Embed: letters}}\nLayers: [{NeuronModels: learned/past}]";
    let lab = ticket_lab(600).file("brain.yaml", yaml);
    let sure = tune(&lab, spec_in(&lab, without_models(0.9)), false).await.sure.unwrap();
    assert!(sure.accuracy >= 0.93 && (0.65..0.9).contains(&sure.share), "{sure:?}");
    assert_has(written(&lab), &[&format!("Confidence: {{Min: {}}}", sure.min), "at least 90% of the sure"]);

    let lab = ticket_lab(600).file("brain.yaml", yaml);
    let tuned = tune(&lab, spec_in(&lab, without_models(0.99)), false).await;
    assert_eq!(tuned.sure, None);
    assert_has(&tuned.verdict, &["No threshold is certified", "at least 299", "would do for 0.9"]);
    assert_eq!(lab.m().count(), 0);
}

#[tokio::test(start_paused = true)]
async fn with_none_the_brains_own_language_model_is_never_called() {
    let with_none = |tuning: &mut TuningSpec| tuning.with = vec!["none".into()];
    let lab = ticket_lab(200);
    let tuned = tune(&lab, spec_in(&lab, with_none), false).await;
    assert_has(written(&lab), &["NeuronModels: [learned/"]);
    assert_has(&tuned.verdict, &["the first brain"]);
    assert_eq!(lab.m().count(), 0);

    for layers in ["[{Prompt: one}, {Prompt: two}]", "[{Prompt: one, QA: {Judge: 'Is it right?'}}]"] {
        let lab = ticket_lab(200).file("brain.yaml", format!("Layers: {layers}"));
        let refusal = match try_tuning(&lab, spec_in(&lab, with_none), false).await {
            Ok((thought, _)) => thought.error.unwrap().to_string(),
            Err(error) => error.to_string(),
        };
        assert_has(refusal, &["no language model is allowed"]);
        assert_eq!(lab.m().count(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn with_none_a_teacher_gives_way_to_a_learned_model_that_agrees_less() {
    let teacher = Sim::new(|task| if task.contains("refund") || lot(task) < 0.2 { "money" } else { "other" }.into());
    let lab = ticket_lab(300).file("brain.yaml", "Layers: [{Prompt: '%%TASK%%'}]").model("m", teacher);
    let distilling = |tuning: &mut TuningSpec| {
        tuning.expect.clear();
        tuning.teacher = Some("m".into());
        tuning.with = vec!["none".into()];
    };
    let tuned = tune(&lab, spec_in(&lab, distilling), false).await;
    assert!(tuned.test.after < 1.0, "{tuned:?}");
    assert_has(written(&lab), &["NeuronModels: [learned/"]);
}

#[tokio::test(start_paused = true)]
async fn a_teacher_labels_the_rows_for_a_fast_brain() {
    let teacher = Sim::with(|request| match request.messages[0].role {
        Role::System => Ok(reply("Look at %%TASK%% closely.")),
        _ => Ok(reply(
            ["refund", "parcel", "login", "crash", "thing"]
                .iter()
                .find(|clue| prompt(request).contains(**clue))
                .unwrap(),
        )),
    });
    let unlabelled: String =
        tickets_csv(300).lines().map(|line| line.split(',').next().unwrap().to_owned() + "\n").collect();
    let lab = ticket_lab(0).file("rows.csv", unlabelled).model("big", teacher.delay(|_| 5000));
    let with_teacher = |tuning: &mut TuningSpec| {
        tuning.expect.clear();
        tuning.teacher = Some("big".into());
    };
    let tuned = tune(&lab, spec_in(&lab, with_teacher), false).await;
    assert!(tuned.winner.starts_with("learned from words") && tuned.test.after == 1.0, "{tuned:?}");
    assert_eq!(lab.sim("big").count(), 300 + 2);
    let personas: HashSet<_> = lab
        .m()
        .asked()
        .into_iter()
        .filter(|request| request.messages[0].role == Role::System)
        .map(|request| request.messages[0].content.clone())
        .collect();
    assert_eq!(personas, HashSet::from(["Look at %%TASK%% closely.".into()]));
}

#[tokio::test(start_paused = true)]
async fn rulings_teach_the_learned_model_that_has_won() {
    let yaml = "
Knowledge: {past: {Examples: rows.csv, Result: answer, Embed: letters}}
Layers: [{Prompt: '%%TASK%%', Research: {Knowledge: past}, Checkpoint: {Teach: past}}]
";
    let lab = ticket_lab(200).file("brain.yaml", yaml).model("m", Sim::echo());
    tune(&lab, spec_in(&lab, |_| {}), false).await;
    let written = written(&lab);
    let learned = written.split_once("[learned/").unwrap().1.split_once(']').unwrap().0;
    assert_has(&written, &[&format!("Teach: {learned}}}")]);
}
