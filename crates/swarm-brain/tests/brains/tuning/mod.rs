//! Tunings on simulated models whose best design is known.

mod leaks;
mod learned;
mod worked_examples;

use swarm_brain::tune::{Tuned, TuningSpec};
use swarm_brain::{RunSpec, SetupError, Thought, Work};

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
