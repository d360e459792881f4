//! `swarm resume`: sets a run up again as it was stored, and lets the journal replay what is done.

use std::path::{Path, PathBuf};

use swarm_brain::{Journal, Question, Resumption, RunSpec, Status, Work};

use super::{batch, eval, learn, tune, update};
use crate::args::{Choices, Resume, Store, View};
use crate::driver::Driver;
use crate::refusal::{Exit, Refusal, exit_code};
use crate::setup;

pub fn resume(args: Resume) -> Exit {
    let history = setup::history()?;
    let stored = history.find(&args.run)?;
    let journal = history.resume(&stored)?;
    let mut spec = RunSpec::of(&history, &stored)?;
    spec.amend(
        Choices {
            models: args.models,
            limit: args.limit,
            allow: args.allow,
            reading: args.reading,
            ..Choices::default()
        }
        .into(),
    )?;
    let rulings_file = args.ruling.rulings.as_deref().map(path_from_here).transpose()?;
    std::env::set_current_dir(&spec.folder).map_err(|error| {
        let message = format!("the run's folder {} cannot be entered: {error}", spec.folder.display());
        Refusal::usage(message, "put it back where it was")
    })?;
    let can_be_updated = spec.workers.is_none()
        && spec.batch.as_ref().is_some_and(|batch| batch.output.is_some() && batch.rows.is_none());
    let prepared = setup::prepare(spec, Store::default()).map_err(|refusal| match can_be_updated {
        true => refusal.or_in_place_of_starting_anew("give the batch's command `--update`, which keeps its work"),
        false => refusal,
    })?;
    let spec = prepared.spec();
    check_view(spec, args.view)?;
    if let Work::Evaluation(evaluation) = prepared.work() {
        eval::warn_of_actions(evaluation);
    }

    let mut resumption = Resumption::default();
    resumption.retry_failed = args.retry_failed;
    resumption.force = args.force;
    resumption.rulings_file = rulings_file;
    if let Some(ruling) = args.ruling.ruling() {
        resumption.ruling = Some((choose_questions(&journal, args.at.as_deref(), args.all_waiting)?, ruling));
    }
    // Nothing is changed until all that could be refused has been looked at.
    if let Work::Update = prepared.work() {
        let (run, update) = prepared.resume_update(journal, &stored, &resumption)?;
        let of_other_rows = if update.report().waiting > 0 { Status::Waiting } else { Status::Done };
        let thought = update::perform(&Driver::new()?, &prepared, run, update)?;
        return Ok(exit_code(thought.status.max(of_other_rows)));
    }
    let run = prepared.resume(journal, &stored, &resumption)?;

    let view = View { all: spec.shows_all_layers || args.view.all, json: spec.shows_json || args.view.json };
    match (prepared.work(), &spec.evaluation) {
        (Work::Evaluation(evaluation), Some(spec)) => eval::perform(&prepared, run, spec, evaluation, view),
        (Work::Tuning(tuning), _) => tune::perform(&prepared, run, tuning, view),
        (Work::Learning, _) => learn::perform(run),
        (Work::Batch(table), _) => batch::perform(&prepared, run, table),
        _ => Ok(exit_code(Driver::new()?.think(&prepared, run, &stored.task, view)?.status)),
    }
}

/// The run goes on in its own folder, and the user means this one.
fn path_from_here(path: &Path) -> Result<PathBuf, Refusal> {
    std::path::absolute(path).map_err(|error| Refusal::usage(format!("{}: {error}", path.display()), "name a file"))
}

fn check_view(spec: &RunSpec, view: View) -> Result<(), Refusal> {
    if (spec.evaluation.is_some() || spec.tuning.is_some()) && view.all {
        let message = "an evaluation prints scores, and no layer's results";
        return Err(Refusal::usage(message, "leave out `--all`; `swarm show` has them"));
    }
    if spec.batch.as_ref().is_some_and(|batch| view.all || (view.json && batch.output.is_some())) {
        let message = "a batch writes its rows as it was first told to";
        return Err(Refusal::usage(message, "leave out `--all` and `--json`; `swarm show` has both"));
    }
    Ok(())
}

fn choose_questions(journal: &Journal, at: Option<&str>, all: bool) -> Result<Vec<Question>, Refusal> {
    let waiting = journal.waiting()?;
    let is_meant = |question: &&Question| at.is_none_or(|at| question.path == at || question.id == at);
    let mut chosen: Vec<Question> = waiting.iter().filter(is_meant).cloned().collect();
    if chosen.is_empty() {
        let is_in_that_row = |question: &&Question| question.path.split('.').next() == at;
        chosen = waiting.iter().filter(is_in_that_row).cloned().collect();
    }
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
        many @ 2.. if at.is_some() => Err(Refusal::usage(
            format!("{many} checkpoints are waiting at {}", at.unwrap_or_default()),
            format!("give `--at` one of {}", names(&chosen)),
        )),
        many @ 2.. if !all => Err(Refusal::usage(
            format!("{many} checkpoints are waiting"),
            format!("add `--all-waiting`, or `--at` with one of {}", names(&chosen)),
        )),
        _ => Ok(chosen),
    }
}
