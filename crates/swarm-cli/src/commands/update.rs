//! `swarm batch --update` and `--watch`.

use std::time::Duration;

use indicatif::HumanCount;
use swarm_brain::{InputState, Loader, PreparedRun, ProblemKind, Run, RunSpec, Status, Thought, Update, UpdateReport};

use crate::driver::Driver;
use crate::print::{self, aside, counted, tame, warning};
use crate::refusal::{Exit, Refusal, exit_code};
use crate::setup;

/// How long a watch waits before it tries again what a host, a file or another process has held up.
const PAUSE_BEFORE_ANOTHER_TRY: Duration = Duration::from_secs(60);

pub fn once(spec: RunSpec) -> Exit {
    setup::warn_of_limit_for_each_row(&spec);
    Ok(exit_code(update(&Driver::new()?, spec, &setup::loader())?.status))
}

/// Each update loads the brain again, with one loader, so that an embedded model stays in memory.
pub fn watch(mut spec: RunSpec) -> Exit {
    setup::warn_of_limit_for_each_row(&spec);
    let driver = Driver::new()?;
    let loader = setup::loader();
    let input = spec.batch.as_ref().map(|batch| batch.file.clone()).unwrap_or_default();
    let mut is_first = true;
    loop {
        let state = InputState::of(&input);
        let is_held_up = match update(&driver, spec.clone(), &loader) {
            Ok(thought) if ends_the_watch(&thought) => return Ok(exit_code(thought.status)),
            Ok(thought) => thought.status > Status::Waiting,
            Err(refusal) if is_first => return Err(refusal),
            Err(refusal) => refusal.report() != 0,
        };
        if std::mem::take(&mut is_first) {
            aside(format_args!("Watching {}. Ctrl-C ends it.", input.display()));
            spec.batch.iter_mut().flat_map(|batch| &mut batch.update).for_each(|update| update.redo = false);
        }
        state.wait_for_change(is_held_up.then_some(PAUSE_BEFORE_ANOTHER_TRY));
    }
}

/// A limit holds for one update, so trying again and again would make nothing of it.
fn ends_the_watch(thought: &Thought) -> bool {
    let is_a_total = |key: &str| ["TotalCalls", "Tokens", "Cost", "Time"].contains(&key);
    let kind = thought.error.as_ref().map(|problem| problem.kind());
    thought.status == Status::Interrupted || matches!(kind, Some(ProblemKind::Limit { key }) if is_a_total(key))
}

fn update(driver: &Driver, spec: RunSpec, loader: &Loader) -> Result<Thought, Refusal> {
    let prepared = spec.prepare(loader)?;
    let (run, update) = prepared.start_update(&setup::history()?)?;
    perform(driver, &prepared, run, update)
}

pub fn perform(driver: &Driver, prepared: &PreparedRun, run: Run, update: Update) -> Result<Thought, Refusal> {
    let report = update.report().clone();
    let id = run.id().unwrap_or_default().to_owned();
    announce(&report, update.table().len(), &id);
    let thought = driver.update(prepared, run, update)?;
    mention_what_is_left(&report, &id);
    Ok(thought)
}

fn announce(report: &UpdateReport, rows_to_run: usize, run: &str) {
    if report.restores_output {
        aside(format_args!("The output is missing, so it gets the rows that run {run} has in the history."));
        print::next_step(&format!("to start anew instead, delete it again and `swarm runs --delete {run}`"));
    }
    if report.adopted > 0 {
        aside(format_args!("Taking over {} from the output as it stands.", counted(report.adopted, "row")));
    }
    for file in &report.growing {
        aside(warning(&format!("{} is still being written, and is left for the next update", tame(file))));
    }
    let others = rows_to_run.saturating_sub(report.new + report.changed);
    let kinds = [(report.new, "new"), (report.changed, "changed"), (others, "to go on with")];
    let kinds = kinds.iter().filter(|(count, _)| *count > 0);
    let kinds: Vec<String> = kinds.map(|(count, kind)| format!("{} {kind}", HumanCount(*count as u64))).collect();
    let found = if kinds.is_empty() { "Nothing is new".into() } else { kinds.join(", ") };
    aside(format_args!("{found}; the table has {}.", counted(report.rows, "row")));
}

fn mention_what_is_left(report: &UpdateReport, run: &str) {
    if report.outdated > 0 {
        aside(format_args!(
            "Left as the brain made them before it or its flags were edited: {}.",
            counted(report.outdated, "row")
        ));
        print::next_step("the same command with `--redo` runs them again, and makes only the calls that differ");
    }
    if report.failed > 0 {
        aside(format_args!("Failed in earlier updates: {}.", counted(report.failed, "row")));
        print::next_step(&format!("`swarm resume {run} --retry-failed` tries them again"));
    }
    if report.waiting > 0 {
        aside(format_args!("Still waiting for a ruling: {}.", counted(report.waiting, "row")));
        print::next_step(&format!("rule in the output, and give it to `swarm resume {run} --rulings`"));
    }
}
