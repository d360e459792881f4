//! Runs that are started from a `RunSpec`, and that another program goes on with.

use serde_json::json;
use swarm_brain::{
    BatchSpec, Choices, EvaluationSpec, PreparedRun, ProblemKind, Resumption, Ruling, Run, RunSpec, SetupError, Status,
    Work,
};

use crate::support::*;

const ASK: &str = "{Vars: {tone: plain}, Layers: [{Prompt: '%%tone%%'}]}";

fn start(lab: &Lab, spec: RunSpec, task: &str) -> (PreparedRun, Run) {
    let prepared = spec.prepare(&lab.loader).unwrap();
    let run = prepared.start(Some(&lab.history()), task).unwrap();
    (prepared, run)
}

/// It knows nothing of the last run but what the history holds.
fn resume(lab: &Lab, later: Choices, resumption: &Resumption) -> Result<(PreparedRun, Run), SetupError> {
    let history = lab.history();
    let stored = history.find("last")?;
    let mut spec = RunSpec::of(&history, &stored)?;
    spec.amend(later)?;
    let prepared = spec.prepare(&lab.loader)?;
    let run = prepared.resume(history.resume(&stored)?, &stored, resumption)?;
    Ok((prepared, run))
}

fn limit(name: &str, value: &str) -> Choices {
    let mut choices = Choices::default();
    choices.limits.push((name.into(), value.into()));
    choices
}

fn batch_spec(lab: &Lab) -> RunSpec {
    let mut spec = RunSpec::new(lab.path(""));
    spec.batch.insert(BatchSpec::default()).file = lab.path("rows.txt");
    spec
}

async fn batch((prepared, run): (PreparedRun, Run)) -> Status {
    let Work::Batch(table) = prepared.work() else { panic!("it is no batch") };
    run.batch(table, |_, _| Ok(())).await.status
}

fn refusal(resumed: Result<(PreparedRun, Run), SetupError>) -> swarm_brain::Problem {
    match resumed {
        Err(SetupError::Refused(problem)) => problem,
        other => panic!("{:?}", other.err()),
    }
}

#[tokio::test]
async fn a_run_goes_on_with_its_choices_and_a_ruling() {
    let lab =
        Lab::new("{Vars: {tone: plain}, Layers: [{Prompt: a, Checkpoint: true}, {Prompt: '%%tone%%'}]}", Sim::echo());
    let mut spec = RunSpec::new(lab.path(""));
    spec.choices.vars.push(("tone".into(), "warm".into()));
    let waiting = start(&lab, spec, "x").1.think("x").await.waiting;
    let mut resumption = Resumption::default();
    resumption.ruling = Some((waiting, Ruling::Edit("y".into())));
    let (_, run) = resume(&lab, Choices::default(), &resumption).unwrap();
    assert_eq!(done(run.think("x").await), ["<warm y>"]);
    assert_eq!(lab.m().count(), 2);
}

#[tokio::test]
async fn a_batch_goes_on_under_a_raised_limit() {
    let lab = Lab::new(ASK, Sim::echo()).file("rows.txt", numbers(5));
    let mut spec = batch_spec(&lab);
    spec.choices = limit("TotalCalls", "2");
    assert_eq!(batch(start(&lab, spec, "")).await, Status::Limited);
    assert_eq!(batch(resume(&lab, limit("TotalCalls", "5"), &Resumption::default()).unwrap()).await, Status::Done);
    assert_eq!(lab.m().count(), 5);
}

#[tokio::test]
async fn an_evaluation_gives_its_scores_again() {
    let lab = Lab::new(ASK, Sim::new(|_| "yes".into())).file("rows.csv", "task,answer\na,yes\nb,no\n");
    let mut spec = RunSpec::new(lab.path(""));
    let evaluation = spec.evaluation.insert(EvaluationSpec::default());
    evaluation.file = lab.path("rows.csv");
    evaluation.expect = "answer".into();
    let score = async |(prepared, run): (PreparedRun, Run)| {
        let Work::Evaluation(evaluation) = prepared.work() else { panic!("it is no evaluation") };
        run.evaluate(evaluation, |_, _, _| Ok(())).await.1.unwrap().contenders[0].score
    };
    assert_eq!(score(start(&lab, spec, "")).await, 0.5);
    assert_eq!(score(resume(&lab, Choices::default(), &Resumption::default()).unwrap()).await, 0.5);
    assert_eq!(lab.m().count(), 2);
}

#[tokio::test]
async fn a_batch_whose_table_has_changed_is_refused() {
    let lab = Lab::new(ASK, Sim::echo()).file("rows.txt", numbers(2));
    batch(start(&lab, batch_spec(&lab), "")).await;
    let lab = lab.file("rows.txt", numbers(3));
    assert_eq!(*refusal(resume(&lab, Choices::default(), &Resumption::default())).kind(), ProblemKind::MustStartAnew);
}

#[test]
fn a_recipe_that_cannot_be_followed_is_refused() {
    let lab = Lab::new(ASK, Sim::echo());
    let cases = [
        (json!({"mine": 1}), "another program"),
        (json!({"version": 99, "brain": lab.path("")}), "newer version"),
        (json!({"folder": lab.path(""), "brain": "."}), "not the current folder"),
    ];
    for (recipe, why) in cases {
        drop(lab.history().start("test", "x", &recipe).unwrap());
        assert_has(refusal(resume(&lab, Choices::default(), &Resumption::default())).to_string(), &[why]);
    }
}
