//! `swarm eval`.

use std::io;
use std::path::Path;

use swarm_brain::eval::Evaluation;
use swarm_brain::{Brain, Journal};

use crate::args::EvalArgs;
use crate::driver::Driver;
use crate::output::{self, Output};
use crate::print::{aside, warning};
use crate::recipe::{Recipe, holds_brain, locate};
use crate::refusal::{Exit, Refusal, exit_code};
use crate::scores;

pub fn eval(mut recipe: Recipe, mut args: EvalArgs) -> Exit {
    let brain = recipe.load()?;
    let evaluation = prepare(&brain, &recipe, &args)?;
    args.fingerprint = evaluation.table().fingerprint().into();
    recipe.eval = Some(args.clone());
    recipe.warn_of_limit_for_each_row();
    let journal = recipe.start(&brain, &args.file.display().to_string())?;
    perform(&brain, &recipe, &args, &evaluation, journal, false)
}

/// Refuses all that can be refused before a call is made.
pub fn prepare(brain: &Brain, recipe: &Recipe, args: &EvalArgs) -> Result<Evaluation, Refusal> {
    let mut evaluation = Evaluation::new(brain, &args.file, args.task.as_deref(), &args.expect)?;
    if args.rows.is_some() || args.skip > 0 {
        evaluation.sample(args.rows.unwrap_or(usize::MAX), args.skip, args.seed)?;
    }
    evaluation.score_by(&args.scorer)?;
    let mut bare = false;
    for name in &args.against {
        // A folder that only happens to have a model's name does not hide it.
        match locate(Path::new(name))?.filter(|(path, _)| path.is_file() || holds_brain(path)) {
            Some((path, _scratch)) => evaluation.against_brain(path)?,
            None if name.ends_with(".yaml") || name.ends_with(".yml") => evaluation.against_brain(name)?,
            None => evaluation.against_model(name, args.against_prompt.as_deref()).map(|()| bare = true)?,
        }
    }
    if args.against_prompt.is_some() && !bare {
        return Err(Refusal::usage(
            "`--against-prompt` is for a bare model, and `--against` names only brains",
            "leave it out",
        ));
    }
    evaluation.brains().try_for_each(|brain| recipe.admit(brain))?;
    args.output.iter().try_for_each(|path| Output::check(path, &args.file))?;
    args.report.iter().try_for_each(|path| output::check_path(path, &args.file, "--report", &["html", "htm"]))?;
    for brain in evaluation.brains().filter(|brain| brain.acts()) {
        aside(warning(&format!("`{}` publishes or calls tools, and will do so for each row", brain.name())));
    }
    Ok(evaluation)
}

pub fn perform(
    brain: &Brain,
    recipe: &Recipe,
    args: &EvalArgs,
    evaluation: &Evaluation,
    journal: Option<Journal>,
    is_resumed: bool,
) -> Exit {
    let output = args
        .output
        .as_deref()
        .map(|path| Output::open(Some(path), evaluation.table(), &["contender", "right"], is_resumed))
        .transpose()?;
    let (thought, scores) = Driver::new()?.evaluate(brain, recipe, evaluation, output, journal)?;
    if let (Some(path), Some(scores)) = (&args.report, &scores) {
        output::replace(path, |mut file| io::Write::write_all(&mut file, scores::page(scores, args).as_bytes()))?;
    }
    match (&scores, recipe.view.json) {
        (_, true) => scores::json(&thought, scores.as_ref())?,
        (Some(scores), false) => scores::print(scores)?,
        (None, false) => {}
    }
    let Some(scores) = scores else { return Ok(exit_code(thought.status)) };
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
