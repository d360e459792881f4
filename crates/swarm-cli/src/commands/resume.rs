//! `swarm resume`: sets a run up again from its recipe, and lets the journal replay what is done.

use std::path::Path;

use swarm_brain::{Journal, Question, Ruling, Table, remote};

use super::eval;
use crate::args::{Allowed, Resume};
use crate::driver::Driver;
use crate::output::Output;
use crate::recipe::{Batch, Recipe, history};
use crate::refusal::{Exit, Refusal, exit_code};

pub fn resume(args: Resume) -> Exit {
    let history = history()?;
    let run = history.find(&args.run)?;
    let journal = history.resume(&run)?;
    let recipe = serde_json::from_value::<Recipe>(history.recipe(&run)?)
        .ok()
        .filter(|recipe| !recipe.brain.brain.as_os_str().is_empty());
    let mut recipe = recipe.ok_or_else(|| {
        Refusal::usage(
            format!("run {} was not started by this command", run.id),
            "resume it with the program that started it",
        )
    })?;

    let changes = args.models.is_some() || !args.limit.is_empty() || args.allow != Allowed::default();
    if recipe.temporal.is_some() && changes {
        let hint = "leave out `--models`, `--limit` and `--allow-*`";
        return Err(Refusal::usage("this batch runs as its workers were started", hint));
    }
    if recipe.temporal.is_some() && args.retry_failed && matches!(run.status.as_str(), "running" | "interrupted") {
        return Err(Refusal::usage("this batch has not ended", "resume it without `--retry-failed` first"));
    }
    if let Some(models) = args.models {
        recipe.brain.choices.models = Some(std::path::absolute(&models).unwrap_or(models));
    }
    recipe.brain.choices.limit.extend(args.limit);
    let absolute = |path: String| std::path::absolute(&path).map_or(path, |path| path.display().to_string());
    recipe.brain.choices.allow.read.extend(args.allow.read.into_iter().map(absolute));
    recipe.brain.choices.allow.write.extend(args.allow.write.into_iter().map(absolute));
    recipe.brain.choices.allow.net.extend(args.allow.net);
    std::env::set_current_dir(&recipe.folder).map_err(|error| {
        Refusal::usage(
            format!("the run's folder {} cannot be entered: {error}", recipe.folder.display()),
            "put it back where it was",
        )
    })?;
    let brain = recipe.load()?;
    if recipe.temporal.as_ref().is_some_and(|temporal| temporal.version != remote::version(&brain)) {
        let message = "the brain has changed since its rows were handed to the workers";
        return Err(Refusal::usage(message, "put it back as it was, or start a new batch"));
    }
    let table = recipe.batch.as_ref().map(unchanged_table).transpose()?;
    let evaluation = recipe.eval.as_ref().map(|args| {
        let evaluation = eval::prepare(&brain, &recipe, args)?;
        unchanged(evaluation.table(), &args.file, &args.fingerprint).map(|()| evaluation)
    });
    let evaluation = evaluation.transpose()?;
    if evaluation.is_some() && args.view.all {
        return Err(Refusal::usage(
            "an evaluation prints scores, and no layer's results",
            "leave out `--all`; `swarm show` has them",
        ));
    }
    if recipe.batch.as_ref().is_some_and(|batch| args.view.all || (args.view.json && batch.output.is_some())) {
        return Err(Refusal::usage(
            "a batch writes its rows as it was first told to",
            "leave out `--all` and `--json`; `swarm show` has both",
        ));
    }

    // Nothing is changed until all that could be refused has been looked at.
    if let Some(ruling) = args.ruling.ruling() {
        rule(&journal, &ruling, args.at.as_deref(), args.all_waiting)?;
    }
    if args.retry_failed {
        journal.retry_failed()?;
    }
    journal.set_recipe(&recipe)?;
    recipe.view.all |= args.view.all;
    recipe.view.json |= args.view.json;

    if let Some((args, evaluation)) = recipe.eval.as_ref().zip(evaluation) {
        return eval::perform(&brain, &recipe, args, &evaluation, Some(journal), true);
    }
    let driver = Driver::new()?;
    match recipe.batch.as_ref().zip(table) {
        Some((batch, table)) => driver.batch(
            &brain,
            &recipe,
            &table,
            Output::open(batch.output.as_deref(), &table, &[], true)?,
            Some(journal),
        ),
        None => Ok(exit_code(driver.think(&brain, &recipe, &run.task, Some(journal))?.status)),
    }
}

fn unchanged_table(batch: &Batch) -> Result<Table, Refusal> {
    let table = Table::open(&batch.file, batch.task.as_deref())?;
    unchanged(&table, &batch.file, &batch.fingerprint)?;
    batch.output.iter().try_for_each(|output| Output::check(output, &batch.file))?;
    Ok(table)
}

fn unchanged(table: &Table, file: &Path, fingerprint: &str) -> Result<(), Refusal> {
    if table.fingerprint() == fingerprint {
        return Ok(());
    }
    let hint = "put it back as it was, or start anew with `--cache`, which reuses the replies so far";
    Err(Refusal::usage(format!("{} has changed since the run began", file.display()), hint))
}

fn rule(journal: &Journal, ruling: &Ruling, at: Option<&str>, all: bool) -> Result<(), Refusal> {
    let waiting = journal.waiting()?;
    let is_meant = |question: &&Question| at.is_none_or(|at| question.path == at || question.id == at);
    let chosen: Vec<Question> = waiting.iter().filter(is_meant).cloned().collect();
    let name = |question: &Question| {
        let shares_its_path = waiting.iter().any(|other| other.path == question.path && other.id != question.id);
        if shares_its_path { question.id.clone() } else { question.path.clone() }
    };
    let names = |questions: &[Question]| questions.iter().take(10).map(name).collect::<Vec<_>>().join(", ");
    match chosen.len() {
        _ if waiting.is_empty() => Err(Refusal::usage(
            "nothing in this run is waiting",
            format!("`swarm resume {}` goes on with it", journal.id()),
        )),
        0 => Err(Refusal::usage(
            format!("nothing is waiting at {}", at.unwrap_or_default()),
            format!("give `--at` one of {}", names(&waiting)),
        )),
        many @ 2.. if !all => Err(Refusal::usage(
            format!("{many} checkpoints are waiting"),
            format!("add `--all-waiting`, or `--at` with one of {}", names(&chosen)),
        )),
        _ => Ok(journal.answer(&chosen, ruling)?),
    }
}
