//! Precision, recall, F1 and coverage. `fixtures/make_metrics.py` records those of scikit-learn and SciPy.

use serde::Deserialize;
use serde_json::{Value, json};
use swarm_brain::eval::{Evaluation, Scores};
use swarm_brain::{Run, Token};

use crate::support::*;

#[derive(Deserialize)]
struct Case {
    expected: Vec<String>,
    given: [Vec<String>; 2],
    /// The first contender's precision, recall and F1 for each label or field.
    each: Vec<[f64; 3]>,
    score: f64,
    p: f64,
}

fn grid(kind: &str) -> Vec<Case> {
    serde_json::from_value(
        serde_json::from_str::<Value>(include_str!("../fixtures/metrics.json")).unwrap()[kind].take(),
    )
    .unwrap()
}

fn giving(results: &[impl ToString]) -> Sim {
    let results: Vec<String> = results.iter().map(ToString::to_string).collect();
    Sim::new(move |row| results[row.parse::<usize>().unwrap()].clone())
}

fn lab_of(layer: &str, expected: &[impl ToString], model: Sim) -> Lab {
    let line = |(row, label): (usize, &dyn ToString)| {
        format!("{}\n", json!({"task": row.to_string(), "label": label.to_string()}))
    };
    let rows: String = expected.iter().map(|label| label as &dyn ToString).enumerate().map(line).collect();
    Lab::new(&format!("Layers: [{{Prompt: '%%TASK%%', NeuronModels: m, {layer}}}]"), model).file("rows.jsonl", rows)
}

async fn scores(lab: &Lab, set_up: impl FnOnce(&mut Evaluation)) -> Scores {
    let brain = lab.brain();
    let mut evaluation = Evaluation::new(&brain, lab.path("rows.jsonl"), None, "label").unwrap();
    set_up(&mut evaluation);
    Run::new(&brain).evaluate(&evaluation, |_, _, _| Ok(())).await.1.unwrap()
}

async fn duel(expected: &[String], given: &[Vec<String>; 2], set_up: impl FnOnce(&mut Evaluation)) -> Scores {
    let lab = lab_of("", expected, giving(&given[0])).model("b", giving(&given[1]));
    scores(&lab, |evaluation| {
        evaluation.against_model("b", None).unwrap();
        set_up(evaluation);
    })
    .await
}

fn assert_agrees(scores: &Scores, case: &Case) {
    let ours = &scores.contenders[0];
    let each: Vec<_> = ours.labels.iter().chain(&ours.fields).map(|one| [one.precision, one.recall, one.f1]).collect();
    assert_eq!(format!("{each:.9?} {:.9}", ours.score), format!("{:.9?} {:.9}", case.each, case.score));
    let differing = case.given[0].iter().zip(&case.given[1]).filter(|(one, other)| one != other).count();
    // Beyond that, one side or both draw their swaps by chance.
    let tolerance = if differing <= 11 { 1e-9 } else { 0.04 };
    assert!((scores.comparisons[0].p - case.p).abs() < tolerance, "{:?} for {}", scores.comparisons, case.p);
}

#[tokio::test]
async fn the_metrics_of_labels_agree_with_scikit_learn_and_scipy() {
    for case in grid("labels") {
        assert_agrees(
            &duel(&case.expected, &case.given, |evaluation| evaluation.judge_by("macro-f1").unwrap()).await,
            &case,
        );
    }
}

#[tokio::test]
async fn the_metrics_of_fields_agree_with_scikit_learn_and_scipy() {
    for case in grid("fields") {
        assert_agrees(
            &duel(&case.expected, &case.given, |evaluation| evaluation.score_by("fields").unwrap()).await,
            &case,
        );
    }
}

#[tokio::test]
async fn a_matcher_beats_always_saying_no_by_the_f1_of_the_rare_label() {
    let label = |is_match: bool| if is_match { "yes" } else { "no" }.to_owned();
    let expected: Vec<_> = (0..400).map(|row| label(row < 30)).collect();
    let given = [(0..400).map(|row| label((3..80).contains(&row))).collect(), vec![label(false); 400]];

    let by_accuracy = duel(&expected, &given, |_| {}).await;
    assert_has(&by_accuracy.verdict, &["it loses to `b`", "always giving `no` scores 92.5%", "`macro-f1`"]);
    assert_eq!(json!(by_accuracy.contenders[0].confusions[0]), json!({"expected": "no", "given": "yes", "rows": 50}));
    assert_eq!(by_accuracy.contenders[0].wrong.len(), 53);

    let by_f1 = duel(&expected, &given, |evaluation| evaluation.judge_by("F1:Yes").unwrap()).await;
    assert_eq!(by_f1.verdict, "`brain` has an F1 for `yes` of 50.5% on 400 rows, and it beats `b` by 50.5 points.");
    let [low, high] = by_f1.contenders[0].interval;
    assert!((0.35..0.42).contains(&low) && (0.58..0.65).contains(&high), "{low} to {high}");
}

#[tokio::test]
async fn values_are_compared_without_case_or_as_numbers() {
    let expected =
        [r#"{"a": "Rome", "b": "1,250.00", "c": ["x", "y"], "d": ""}"#, "{}", r#"{"id": "12345678901234567890"}"#];
    let given = [
        "Here: {\"A\": \" rome\", \"b\": 1250, \"c\": [\"Y\", \"x\"], \"d\": null}",
        "{}",
        r#"{"id": "12345678901234567891"}"#,
    ];
    let scores =
        scores(&lab_of("", &expected, giving(&given)), |evaluation| evaluation.score_by("fields").unwrap()).await;
    assert_eq!((scores.contenders[0].right, scores.contenders[0].score), (2, 0.8));
}

#[tokio::test]
async fn the_overlap_of_words_or_a_script_gives_a_part_of_a_point() {
    let lab = lab_of("", &["the north pier", "图书馆"], giving(&["North pier, I think", "图书"]))
        .file("half.lua", "function half(result) return #result > 6 and 0.5 or true end")
        .file("much.lua", "function much() return 2 end");
    let by = async |scorer: &str| scores(&lab, |evaluation| evaluation.score_by(scorer).unwrap()).await;
    assert_eq!(format!("{:.4}", by("f1").await.contenders[0].score), format!("{:.4}", (4.0 / 7.0 + 0.8) / 2.0));
    let halves = by(lab.path("half.lua").to_str().unwrap()).await;
    assert_eq!((halves.metric.as_str(), halves.contenders[0].score), ("mean", 0.75));
    let too_much = by(lab.path("much.lua").to_str().unwrap()).await;
    assert_has(too_much.contenders[0].failures[0].error.as_ref().unwrap(), &["a number from 0 to 1"]);
}

#[tokio::test]
async fn coverage_takes_all_rows_of_one_confidence_or_none() {
    // 50 rows at 0.9 are right, 49 of the 50 at 0.8, and 50 of the 100 at 0.5.
    let model = Sim::with(|request| {
        let row: usize = prompt(request).parse().unwrap();
        let mut reply = reply(if row == 99 || row >= 150 { "no" } else { "ok" });
        reply.tokens = vec![Token::new(0..2, [0.9f32, 0.8, 0.5, 0.5][row / 50].ln())];
        Ok(reply)
    });
    let lab = lab_of("Confidence: {Min: 0.85}, Checkpoint: {Unsure: true}", &["ok"; 200], model);
    let contender = scores(&lab, |_| {}).await.contenders.remove(0);
    let coverage: Vec<_> = contender.coverage.iter().map(|one| (one.accuracy, one.share, one.min)).collect();
    assert_eq!(coverage, [0.9, 0.95, 0.98, 0.99].map(|accuracy| (accuracy, 0.5, Some(0.8))));
    let reliability = contender.reliability.unwrap();
    assert_eq!((reliability.sure, reliability.sure_and_right), (50, 50));
    assert_eq!(format!("{:.4}", reliability.calibration_error.unwrap()), "0.0700");
}

#[tokio::test]
async fn a_metric_that_cannot_be_had_is_refused() {
    let lab = lab_of("", &["a", "b"], Sim::echo());
    let mut evaluation = Evaluation::new(&lab.brain(), lab.path("rows.jsonl"), None, "label").unwrap();
    assert_has(evaluation.judge_by("f1:c").unwrap_err().to_string(), &["no row expects `c`"]);
    assert_has(evaluation.judge_by("auc").unwrap_err().to_string(), &["no metric `auc`"]);
    evaluation.score_by("f1").unwrap();
    assert_has(evaluation.judge_by("macro-f1").unwrap_err().to_string(), &["a metric of labels"]);
}
