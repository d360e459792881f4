//! `swarm eval`.

use swarm_brain::eval::Evaluation;
use swarm_brain::{EvaluationSpec, Output, PreparedRun, Run, RunSpec, Work};

use crate::args::{EvalArgs, Store, View};
use crate::driver::Driver;
use crate::print::{aside, warning};
use crate::refusal::{Exit, Refusal, exit_code};
use crate::{scores, setup, summary};

pub fn eval(mut spec: RunSpec, store: Store, args: EvalArgs) -> Exit {
    let args = EvaluationSpec::from(args);
    spec.evaluation = Some(args.clone());
    let prepared = setup::prepare(spec, store)?;
    let Work::Evaluation(evaluation) = prepared.work() else { unreachable!("the spec is that of an evaluation") };
    warn_of_actions(evaluation);
    setup::warn_of_limit_for_each_row(prepared.spec());
    let run = setup::start(&prepared, store, "")?;
    perform(&prepared, run, &args, evaluation, View::of(prepared.spec()))
}

pub fn warn_of_actions(evaluation: &Evaluation) {
    for brain in evaluation.brains().filter(|brain| brain.acts()) {
        aside(warning(&format!("`{}` publishes or calls tools, and will do so for each row", brain.name())));
    }
}

pub fn perform(prepared: &PreparedRun, run: Run, args: &EvaluationSpec, evaluation: &Evaluation, view: View) -> Exit {
    let scorer = args.scorer.to_lowercase();
    let (thought, scores) = Driver::new()?.evaluate(prepared, run, evaluation)?;
    if let (Some(path), Some(scores)) = (&args.report, &scores) {
        Output::replace_file(path, scores::page(scores, args).as_bytes())?;
        summary::wrote(path);
    }
    match (&scores, view.json) {
        (_, true) => scores::json(&thought, scores.as_ref())?,
        (Some(scores), false) => scores::print(scores)?,
        (None, false) => {}
    }
    let Some(scores) = scores else { return Ok(exit_code(thought.status)) };
    let is_an_object = |text: &str| serde_json::from_str::<serde_json::Map<_, _>>(text).is_ok();
    if scorer == "exact" && scores.contenders[0].wrong.iter().any(|mark| is_an_object(&mark.expected)) {
        aside(warning("the expected cells hold JSON, which `exact` compares letter by letter; try `--scorer fields`"));
    }
    let retry =
        "see its errors above; if a host was at fault, `swarm resume` with `--retry-failed` tries the rows again";
    match (scores.contenders.iter().find(|contender| contender.failed == scores.rows), args.min_score) {
        (Some(contender), _) => Err(Refusal::failure(format!("every row failed for `{}`", contender.name), retry)),
        (_, Some(least)) if scores.contenders[0].score < least - 1e-12 => Err(Refusal::failure(
            format!("the score {:.4} is below `--min-score` {least}", scores.contenders[0].score),
            "`--output` writes each row's result",
        )),
        _ => Ok(0),
    }
}
