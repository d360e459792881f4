//! Scores, and what is claimed from them.

use std::collections::BTreeSet;

use swarm_brain::eval::{Evaluation, Scores};

use crate::support::*;

const ASK: &str = "Layers: [{Prompt: '%%TASK%%'}]";

fn evaluation(lab: &Lab, brain: &swarm_brain::Brain) -> Evaluation {
    Evaluation::new(brain, lab.path("rows.csv"), None, "label").unwrap()
}

async fn scores(lab: &Lab, set_up: impl FnOnce(&mut Evaluation)) -> Scores {
    let brain = lab.brain();
    let mut evaluation = evaluation(lab, &brain);
    set_up(&mut evaluation);
    swarm_brain::Run::new(&brain).evaluate(&evaluation, |_, _, _| Ok(())).await.1.unwrap()
}

fn rows(count: usize) -> String {
    (1..=count).fold("task,label\n".into(), |rows, number| format!("{rows}{number},yes\n"))
}

fn right_when(holds: impl Fn(u64) -> bool + Send + Sync + 'static) -> Sim {
    Sim::new(move |task| if holds(task.parse().unwrap()) { " YES\n" } else { "no" }.into())
}

#[tokio::test(start_paused = true)]
async fn a_brain_and_a_model_are_compared_on_the_same_rows() {
    let lab = Lab::new(ASK, right_when(|row| row <= 80))
        .model("b", right_when(|row| (16..=85).contains(&row)))
        .file("rows.csv", rows(100));
    let scores = scores(&lab, |evaluation| evaluation.against_model("b", None).unwrap()).await;
    let brain = &scores.contenders[0];
    let pair = &scores.comparisons[0];
    assert_eq!(brain.score.to_string(), "0.8");
    assert_eq!(format!("{:.3?}", brain.interval), "[0.711, 0.867]");
    assert_eq!(format!("{:?}", pair.only), "[15, 5]");
    assert_eq!(format!("{:.4}", pair.p), "0.0414");
    assert_eq!(brain.per_row.calls, 1.0);
    assert_eq!(brain.per_row.tokens, 15.0);
    assert_eq!(scores.disputed, 20);
    assert_eq!(scores.disputes[0][1].row, 1);
    assert_eq!(scores.verdict, "`brain` got 80 of 100 right, and it beats `b` by 10.0 points.");
    assert_eq!(scores.contenders[1].prompt.as_deref(), Some("%%TASK%%"));
    assert_eq!(lab.sim("b").asked()[0].messages.len(), 1);
}

/// At a true rate of 5%, 400 comparisons would give 20 claims, and more than 33 once in 500 tries.
#[tokio::test(start_paused = true)]
async fn equally_good_models_are_told_apart_at_most_one_time_in_twenty() {
    let mut claims = 0;
    for seed in 0..400 {
        let model = |name: &'static str| right_when(move |row| hash((seed, name, row)) % 10 < 6);
        let lab = Lab::new(ASK, model("m")).model("b", model("b")).file("rows.csv", rows(60));
        let scores = scores(&lab, |evaluation| evaluation.against_model("b", None).unwrap()).await;
        assert_eq!(scores.verdict.contains("too few rows to tell"), scores.comparisons[0].better.is_none());
        claims += usize::from(scores.comparisons[0].better.is_some());
    }
    assert!((1..=20).contains(&claims), "{claims}");
}

/// The numbers of the rows in a sample of 20 out of 100.
async fn sampled_rows(skip: usize, seed: u64) -> BTreeSet<u32> {
    let lab = Lab::new(ASK, Sim::echo()).file("rows.csv", rows(100));
    scores(&lab, |evaluation| evaluation.sample(20, skip, seed).unwrap()).await;
    lab.m().prompts().iter().map(|task| task.parse::<u32>().unwrap()).collect()
}

#[tokio::test(start_paused = true)]
async fn the_seed_decides_which_rows_are_sampled() {
    let first = sampled_rows(0, 0).await;
    assert_eq!(sampled_rows(0, 0).await, first);
    assert_ne!(sampled_rows(0, 1).await, first);
}

#[tokio::test(start_paused = true)]
async fn a_sample_has_none_of_the_skipped_rows() {
    let skipped = sampled_rows(0, 0).await;
    assert!(sampled_rows(20, 0).await.is_disjoint(&skipped));
}

#[tokio::test(start_paused = true)]
async fn a_sample_is_spread_over_the_table() {
    for (skip, seed) in [(0, 0), (20, 0), (0, 1)] {
        let taken = sampled_rows(skip, seed).await;
        assert_eq!(taken.len(), 20, "skip {skip}, seed {seed}");
        assert!(taken.last() > Some(&50), "skip {skip}, seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn each_scorer_counts_only_what_is_right_and_names_what_it_cannot_score() {
    let rows = "task,label\n\"So $1,200.0.\",1200\n7,\nnone,5\n35,\"3,5\"\nit is Paris,paris\nboom,1\n";
    let script = "function same(result, expected, row) assert(result ~= 'boom', 'bang') return #result > 5 and row.label == expected end";
    let lab = Lab::new("Layers: [{Name: same}]", Sim::echo())
        .model("j", Sim::new(|question| if question.contains("reference:\n1200") { "yes" } else { "no" }.into()))
        .file("rows.csv", rows)
        .file("same.lua", script);
    let lua = lab.path("same.lua").display().to_string();
    let cases: [(&str, u64, &[&str]); 5] = [
        ("exact", 0, &["its expected cell is empty"]),
        ("contains", 2, &["empty"]),
        ("number", 1, &["empty", "no number in the result `none`", "`paris` is not a number", "`boom`"]),
        (&lua, 2, &["empty", "same.lua:1: bang"]),
        ("judge:j", 1, &["empty"]),
    ];
    for (scorer, right, errors) in cases {
        let brain = scores(&lab, |evaluation| evaluation.score_by(scorer).unwrap()).await.contenders.remove(0);
        assert_eq!(brain.right, right, "{scorer}: {:?}", brain.failures);
        assert_eq!(brain.failed as usize, errors.len(), "{scorer}: {:?}", brain.failures);
        assert_eq!(brain.per_row.calls, 0.0, "{scorer}");
        brain.failures.iter().zip(errors).for_each(|(mark, error)| assert_has(mark.error.as_ref().unwrap(), &[error]));
    }
}

/// The scores of four rows, on which three models vote. They get three, one and two of them right.
async fn scores_of_a_vote() -> Scores {
    let yaml = r#"
Layers:
  - Name: vote
    Prompt: '%%TASK%%'
    NeuronModels: [m, b, c]
    Decide: {Samples: 3}
"#;
    let lab = Lab::new(yaml, right_when(|row| row <= 3))
        .model("b", right_when(|row| row == 1))
        .model("c", right_when(|row| row <= 2))
        .file("rows.csv", rows(4));
    scores(&lab, |_| ()).await
}

#[tokio::test(start_paused = true)]
async fn a_vote_is_scored_for_each_number_of_samples() {
    let layer = scores_of_a_vote().await.contenders.remove(0).decisions.remove(0);
    assert_eq!(&*layer.layer, "vote");
    assert_eq!(layer.any_right, 0.75);
    assert_eq!(layer.chosen_right, 0.5);
    // A row's number is its first turn: rows 1 to 4 start with b, c, m and b.
    assert_eq!(layer.by_samples, [0.75, 0.75, 0.5]);
}

#[tokio::test(start_paused = true)]
async fn a_vote_is_scored_for_each_band_of_agreement() {
    let bands = scores_of_a_vote().await.contenders.remove(0).decisions.remove(0).by_agreement;
    assert_eq!(bands.iter().map(|band| band.from).collect::<Vec<_>>(), [0.6, 1.0]);
    assert_eq!(bands.iter().map(|band| band.rows).collect::<Vec<_>>(), [2, 2]);
    assert_eq!(bands.iter().map(|band| band.score).collect::<Vec<_>>(), [0.5, 0.5]);
}

#[tokio::test(start_paused = true)]
async fn the_label_column_sets_no_var() {
    let lab = Lab::new("Vars: {label: hidden}\nLayers: [{Task: '%%label%%'}]", Sim::echo()).file("rows.csv", rows(1));
    assert_eq!(scores(&lab, |_| ()).await.contenders[0].right, 0);
}

#[tokio::test(start_paused = true)]
async fn a_task_that_shows_the_label_is_refused() {
    let lab = Lab::new(ASK, Sim::echo()).file("rows.csv", rows(1));
    let refused = Evaluation::new(&lab.brain(), lab.path("rows.csv"), Some("%%task%% %%Label%%"), "label");
    assert_has(refused.err().unwrap().to_string(), &["expected result"]);
}

#[tokio::test(start_paused = true)]
async fn a_number_is_not_matched_by_the_end_of_another() {
    for scorer in ["contains", "number"] {
        assert_eq!(right_rows("task,label\nit is 15,5\n", scorer).await, 0, "{scorer}");
        assert_eq!(right_rows("task,label\n15 or 5.,5\n", scorer).await, 1, "{scorer}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_number_may_be_written_with_an_exponent() {
    for scorer in ["contains", "number"] {
        assert_eq!(right_rows("task,label\n1000,1E+03\n1e-7,0.0000001\n", scorer).await, 2, "{scorer}");
    }
}

#[tokio::test(start_paused = true)]
async fn samples_that_a_later_layer_changes_are_not_scored() {
    let lab =
        Lab::new("Layers: [{Prompt: p, Decide: {Samples: 2}}, {Task: 'yes'}]", Sim::echo()).file("rows.csv", rows(1));
    let brain = scores(&lab, |_| ()).await.contenders.remove(0);
    assert_eq!((brain.right, brain.decisions), (1, Vec::new()));
}

/// The rows that a brain which gives back its task gets right.
async fn right_rows(rows: &str, scorer: &str) -> u64 {
    let lab = Lab::new("Layers: [{Name: same}]", Sim::echo()).file("rows.csv", rows);
    scores(&lab, |evaluation| evaluation.score_by(scorer).unwrap()).await.contenders[0].right
}

#[tokio::test(start_paused = true)]
async fn contains_finds_no_number_inside_another() {
    let cases = [
        ("7.5", "7", false),
        ("0.7", "7", false),
        ("-7", "7", false),
        ("7/8", "7", false),
        ("at 7:30", "7", false),
        ("1,700", "700", false),
        ("1 700", "700", false),
        ("1.7 apples", "7 apples", false),
        ("agent 7", "007", false),
        ("It is 7.", "7", true),
        ("7.0", "7", true),
        ("3-7", "7", true),
        ("5,7,9", "7", true),
        ("$1,700", "1700", true),
        ("−7 degrees", "-7", true),
        ("on 2024-01-05", "2024-01-05", true),
    ];
    for (result, expected, is_right) in cases {
        let rows = format!("task,label\n\"{result}\",\"{expected}\"\n");
        assert_eq!(right_rows(&rows, "contains").await == 1, is_right, "`{expected}` in `{result}`");
    }
}

#[tokio::test(start_paused = true)]
async fn a_column_with_decimal_commas_is_read_by_them() {
    let rows = "task;label\n19.99;19,99\nEs sind 19,99 €.;19,99 €\n1234;1.234\n1.25;1,250\n7;7\n1234.5;1.234,50\n";
    assert_eq!(right_rows(rows, "number").await, 6);
    assert_eq!(right_rows("task;label\n19.99;19,99\n1250;1,250\n", "number").await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_column_with_decimal_points_is_read_by_them_whatever_parts_its_cells() {
    assert_eq!(right_rows("task;label\n1234;1,234\n1.5;1.500\n1.25;1.25\n", "number").await, 3);
}

#[test]
fn expected_digits_that_cannot_be_read_with_certainty_are_refused_before_any_call() {
    let cases = [
        ("task;label\na;7\nb;1,250\n", "row 2 expects `1,250`"),
        ("task,label\na,\"1,5\"\nb,2.5\nc,1.250\n", "row 3 expects `1.250`"),
        ("task,label\na,7\nb,3 or 4\n", "row 2 expects `3 or 4`"),
    ];
    for (rows, place) in cases {
        let lab = Lab::new(ASK, Sim::echo()).file("rows.csv", rows);
        let refusal = evaluation(&lab, &lab.brain()).score_by("number").unwrap_err();
        assert_has(refusal.to_string(), &["rows.csv", place]);
    }
}
