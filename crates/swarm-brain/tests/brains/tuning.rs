//! Tunings on simulated models whose best design is known.

use std::collections::HashSet;

use swarm_brain::tune::{Tuned, TuningSpec};
use swarm_brain::{BoxFuture, Fault, Listener, Model, Reply, Request, Role, RunSpec, SetupError, Thought, Work};

use crate::support::*;

/// Its `Task` keeps examples and learned models out, so the values of `style` are all that there is to try.
const STYLED: &str = "
Vars: {style: '0'}   # mine
Layers: [{Task: '%%style%% %%INPUT%%', Prompt: '%%TASK%%', Temperature: 0}]
";

fn label_of(row: u64) -> String {
    format!("label{}", row % 4)
}

fn rows_csv(rows: u64) -> String {
    (0..rows).fold("task,answer\n".to_owned(), |all, row| all + &format!("{row},{}\n", label_of(row)))
}

/// From 0 to 1.
fn lot(of: impl std::hash::Hash) -> f64 {
    hash(of) as f64 / u64::MAX as f64
}

/// It is right with the chance that it has for each style. Half of the rows are as hard in one style as in another.
fn stylist(accuracies: Vec<f64>, seed: u64) -> Sim {
    Sim::new(move |prompt| {
        let (style, row) = prompt.split_once(' ').unwrap();
        let row: u64 = row.parse().unwrap();
        let draw = if lot((seed, row, "shared")) < 0.5 { lot((seed, row)) } else { lot((seed, row, style)) };
        label_of(row + u64::from(draw >= accuracies[style.parse::<usize>().unwrap()]))
    })
}

fn spec_in(lab: &Lab, choose: impl FnOnce(&mut TuningSpec)) -> RunSpec {
    let mut spec = RunSpec::new(lab.path("brain.yaml"));
    let tuning = spec.tuning.insert(TuningSpec::default());
    tuning.file = lab.path("rows.csv");
    tuning.expect = vec!["answer".into()];
    tuning.output = lab.path("tuned");
    choose(tuning);
    spec
}

fn trying_styles(count: usize, seed: u64) -> impl FnOnce(&mut TuningSpec) {
    move |tuning| {
        tuning.tries = (1..count).map(|style| ("style".into(), style.to_string())).collect();
        tuning.seed = seed;
    }
}

async fn try_tuning(lab: &Lab, spec: RunSpec, is_stored: bool) -> Result<(Thought, Option<Tuned>), SetupError> {
    let prepared = spec.prepare(&lab.loader)?;
    let Work::Tuning(tuning) = prepared.work() else { panic!("it is no tuning") };
    Ok(prepared.start(is_stored.then(|| lab.history()).as_ref(), "")?.tune(tuning, |_| {}).await)
}

async fn tune(lab: &Lab, spec: RunSpec, is_stored: bool) -> Tuned {
    let (thought, tuned) = try_tuning(lab, spec, is_stored).await.unwrap();
    tuned.unwrap_or_else(|| panic!("{thought:?}"))
}

fn written(lab: &Lab) -> String {
    std::fs::read_to_string(lab.path("tuned/brain.yaml")).unwrap()
}

#[tokio::test(start_paused = true)]
async fn it_finds_the_best_of_sixteen_for_a_third_of_the_calls() {
    const ROWS: u64 = 1000;
    // Each style on the 512 rows of the race, and two on the test's.
    const FULL_SEARCH: usize = 16 * 512 + 2 * 200;
    let mut found = 0;
    for seed in 0..10 {
        let mut accuracies: Vec<f64> = (1..15).map(|rank| 0.81 - 0.02 * f64::from(rank)).chain([0.85]).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut accuracies);
        accuracies.insert(0, 0.6);
        let lab = Lab::new(STYLED, stylist(accuracies.clone(), seed)).file("rows.csv", rows_csv(ROWS));
        let tuned = tune(&lab, spec_in(&lab, trying_styles(16, seed)), false).await;
        let style: usize = tuned.winner.strip_prefix("style=").map_or(0, |style| style.parse().unwrap());
        found += usize::from(accuracies[style] >= 0.85 - 0.02);
        assert!(lab.m().count() * 3 <= FULL_SEARCH, "{} calls", lab.m().count());
        assert_eq!(tuned.candidates.len(), 16);
    }
    assert!(found >= 9, "{found} of 10");
}

#[tokio::test(start_paused = true)]
async fn among_equals_it_claims_a_gain_at_most_one_time_in_twenty() {
    let mut claims = 0;
    let mut challenges = 0;
    for seed in 0..100 {
        let lab = Lab::new(STYLED, stylist(vec![0.7; 4], seed)).file("rows.csv", rows_csv(150));
        let tuned = tune(&lab, spec_in(&lab, trying_styles(4, seed)), false).await;
        challenges += usize::from(tuned.verdict.contains("won the race"));
        claims += usize::from(tuned.winner != "the original");
        assert_eq!(written(&lab).ends_with(STYLED), tuned.winner == "the original");
    }
    assert!(claims <= 5 && challenges >= 50, "{claims} claims after {challenges} challenges");
}

#[tokio::test(start_paused = true)]
async fn of_two_that_are_as_good_the_cheaper_wins() {
    let lab =
        Lab::new(STYLED, stylist(vec![0.8], 1).delay(|_| 2000)).model("quick", stylist(vec![0.8], 1).delay(|_| 100));
    let lab = lab.file("rows.csv", rows_csv(200));
    let tuned = tune(&lab, spec_in(&lab, |tuning| tuning.with = vec!["m".into(), "quick".into()]), false).await;
    assert_has(&tuned.verdict, &["`quick` is cheaper"]);
    assert_has(written(&lab), &["NeuronModels: [quick]", "# Tuned: this model", "# mine"]);
}

#[tokio::test(start_paused = true)]
async fn it_plans_for_its_budget() {
    // Eight slots make 480 calls in a minute.
    for (limit, amount, most_calls) in [("totalcalls", "400", 400), ("time", "60s", 480)] {
        let lab =
            Lab::new(STYLED, stylist(vec![0.3, 0.5, 0.5, 0.9], 1).delay(|_| 1000)).file("rows.csv", rows_csv(1000));
        let mut spec = spec_in(&lab, trying_styles(4, 0));
        spec.choices.limits = vec![(limit.into(), amount.into())];
        assert_eq!(tune(&lab, spec, false).await.winner, "style=3", "{limit}");
        assert!((200..=most_calls).contains(&lab.m().count()), "{limit}: {} calls", lab.m().count());
    }
}

/// The answer to a sum is its first number. Each sample has it three times in five.
fn guesser() -> Sim {
    Sim::with(|request| {
        let sum: u64 = prompt(request).split(' ').next().unwrap().parse().unwrap();
        let draw = lot((sum, request.settings.seed));
        Ok(reply(&format!("So it is {}.", if draw < 0.6 { sum } else { sum + (draw * 1000.0) as u64 })))
    })
}

fn sums_csv(rows: u64) -> String {
    (1..=rows).fold("task,answer\n".to_owned(), |all, row| all + &format!("{row} and nothing,{row}\n"))
}

#[tokio::test]
async fn lesser_votes_are_replayed_from_the_samples_of_the_largest() {
    let lab = Lab::new("Layers: [{Task: '%%INPUT%%', Prompt: '%%TASK%%'}]", guesser().delay(|_| 0))
        .file("rows.csv", sums_csv(400));
    let tuned = tune(&lab, spec_in(&lab, |_| {}), true).await;
    let votes: Vec<_> = tuned.candidates.iter().filter(|candidate| candidate.name.contains("vote")).collect();
    assert_eq!(votes.len(), 3);
    assert!(tuned.winner.contains("vote") && tuned.test.after > 0.75, "{tuned:?}");
    let raced = votes[0].rows;
    let sampled = lab.m().asked().iter().filter(|request| request.settings.temperature != Some(0.0)).count();
    assert!(sampled <= raced * (1 + 5) + tuned.test.rows * (1 + 5), "{sampled} calls");
    assert_has(written(&lab), &["KeyFn: last_number", "Temperature: 0.5"]);
}

#[tokio::test(start_paused = true)]
async fn sampling_is_turned_off_unless_that_is_worse() {
    for is_better_without in [true, false] {
        let model = Sim::with(move |request| {
            let sum: u64 = prompt(request).split(' ').next().unwrap().parse().unwrap();
            let is_at_its_best = (request.settings.temperature == Some(0.0)) == is_better_without;
            Ok(reply(&if is_at_its_best || sum.is_multiple_of(2) { sum } else { 0 }.to_string()))
        });
        let lab = Lab::new("Layers: [{Task: '%%INPUT%%', Prompt: '%%TASK%%'}]", model).file("rows.csv", sums_csv(200));
        let tuned = tune(&lab, spec_in(&lab, |_| {}), false).await;
        assert_eq!(tuned.test.after, 1.0, "{tuned:?}");
        assert_eq!(written(&lab).contains("Temperature: 0}"), is_better_without, "{}", written(&lab));
    }
}

/// The tasks of a request's examples, and its own.
fn asked_about(request: &Request) -> Vec<&str> {
    request.messages.iter().filter(|message| message.role == Role::User).map(|message| &*message.content).collect()
}

#[tokio::test(start_paused = true)]
async fn replies_that_came_out_right_become_worked_examples() {
    let learner = Sim::with(|request| {
        let sum: u64 = prompt(request).split(' ').next().unwrap().parse().unwrap();
        let has_seen_work = request.messages.iter().any(|message| message.content.starts_with("Step by step"));
        Ok(reply(&format!("Step by step, {}.", if has_seen_work || sum.is_multiple_of(3) { sum } else { 0 })))
    });
    let lab =
        Lab::new("Layers:\n  - Prompt: '%%TASK%%'\n    Temperature: 0\n", learner).file("rows.csv", sums_csv(300));
    let tuned = tune(&lab, spec_in(&lab, |_| {}), false).await;
    assert!(tuned.winner.ends_with("worked examples") && tuned.test.after == 1.0, "{tuned:?}");
    let brain = lab.loader.load(lab.path("tuned")).unwrap();
    assert_eq!(done(brain.think("1000 and nothing").await), ["Step by step, 1000."]);
    for line in worked_examples(&lab).lines() {
        let example: serde_json::Value = line.parse().unwrap();
        let sum = example["task"].as_str().unwrap().split(' ').next().unwrap();
        assert_eq!(example["result"], format!("Step by step, {sum}."));
    }
}

fn worked_examples(lab: &Lab) -> String {
    let brain = written(lab);
    let name = brain.split([' ', '"', '}', '\n']).find(|word| word.starts_with("tuned-worked-1")).unwrap();
    std::fs::read_to_string(lab.path("tuned").join(name)).unwrap()
}

#[tokio::test(start_paused = true)]
async fn resumed_with_a_larger_budget_it_tests_the_worked_examples_that_it_writes() {
    let learner = Sim::with(|request| {
        let sum: u64 = prompt(request).split(' ').next().unwrap().parse().unwrap();
        let is_right = request.messages.len() > 1 || sum.is_multiple_of(2);
        Ok(reply(&format!("Well, hm{}, {}", "m".repeat(hash(sum) as usize % 30), if is_right { sum } else { 0 })))
    });
    let lab =
        Lab::new("Layers:\n  - Prompt: '%%TASK%%'\n    Temperature: 0\n", learner).file("rows.csv", sums_csv(400));
    let mut spec = spec_in(&lab, |_| {});
    spec.choices.limits = vec![("totalcalls".into(), "200".into())];
    tune(&lab, spec.clone(), true).await;
    let first_examples = worked_examples(&lab);
    std::fs::remove_dir_all(lab.path("tuned")).unwrap();

    let history = lab.history();
    let stored = history.find("last").unwrap();
    spec.choices.limits = vec![("totalcalls".into(), "2000".into())];
    let prepared = spec.prepare(&lab.loader).unwrap();
    let Work::Tuning(tuning) = prepared.work() else { panic!("it is no tuning") };
    let resumed = prepared.resume(history.resume(&stored).unwrap(), &stored, &Default::default()).unwrap();
    resumed.tune(tuning, |_| {}).await.1.unwrap();

    let examples = worked_examples(&lab);
    assert_ne!(examples, first_examples);
    let asked = lab.m().asked();
    for line in std::fs::read_to_string(lab.path("tuned/tuned-test.jsonl")).unwrap().lines() {
        let row: serde_json::Value = line.parse().unwrap();
        let last = asked.iter().rfind(|request| row["task"] == prompt(request) && request.messages.len() > 1).unwrap();
        let mut shown = last.messages.iter().filter(|message| message.role == Role::Assistant);
        assert!(shown.all(|message| examples.contains(&*message.content)), "{line}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_worked_examples_are_the_briefest_that_show_their_work() {
    let learner = Sim::with(|request| {
        let sum: u64 = prompt(request).split(' ').next().unwrap().parse().unwrap();
        let work = ["", "Step by step, ", "Let me think about it at length, ", "Let me think about it again, "];
        let is_right = request.messages.len() > 1 || !sum.is_multiple_of(3);
        Ok(reply(&format!("{}{}", work[hash(sum) as usize % 4], if is_right { sum } else { 0 })))
    });
    let lab =
        Lab::new("Layers:\n  - Prompt: '%%TASK%%'\n    Temperature: 0\n", learner).file("rows.csv", sums_csv(500));
    tune(&lab, spec_in(&lab, |_| {}), false).await;
    let examples = worked_examples(&lab);
    assert!(examples.lines().take(3).all(|line| line.contains("Step by step")), "{examples}");
    assert!(examples.lines().all(|line| line.contains(", ")), "{examples}");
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

fn ticket_lab(rows: u64) -> Lab {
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
