//! `swarm tune`.

use swarm_brain::tune::{Tuning, TuningSpec};
use swarm_brain::{Output, PreparedRun, Run, RunSpec, Work};

use crate::args::{Store, TuneArgs, View};
use crate::driver::Driver;
use crate::print::aside;
use crate::refusal::{Exit, exit_code};
use crate::{scores, setup, summary};

pub fn tune(mut args: TuneArgs) -> Exit {
    let mut spec = RunSpec::new(&args.brain_and_file[0]);
    spec.choices = args.choices.into();
    spec.cache = args.cache;
    spec.shows_json = args.json;
    let tuning = spec.tuning.insert(TuningSpec::default());
    tuning.file = args.brain_and_file.pop().unwrap_or_default();
    tuning.from_table_alone = args.brain_and_file.is_empty();
    tuning.output = args.output;
    tuning.sheet = args.sheet;
    tuning.task = args.task;
    tuning.expect = args.expect;
    tuning.scorer = args.scorer;
    tuning.metric = args.metric;
    tuning.with = args.with;
    tuning.no_learned = args.no_learned;
    tuning.tries = args.tries;
    tuning.test = args.test;
    tuning.accuracy = args.accuracy;
    tuning.review = args.review;
    tuning.teacher = args.teacher;
    tuning.seed = args.seed;
    tuning.report = args.report;

    let prepared = setup::prepare(spec, Store::default())?;
    let Work::Tuning(tuning) = prepared.work() else { unreachable!("the spec is that of a tuning") };
    setup::warn_of_limit_for_each_row(prepared.spec());
    perform(&prepared, setup::start(&prepared, Store::default(), "")?, tuning, View::of(prepared.spec()))
}

pub fn perform(prepared: &PreparedRun, run: Run, tuning: &Tuning, view: View) -> Exit {
    let (thought, tuned) = Driver::new()?.tune(prepared, run, tuning);
    let report = prepared.spec().tuning.as_ref().and_then(|spec| spec.report.as_ref());
    if let Some(tuned) = &tuned {
        summary::wrote(&tuned.brain);
        if let Some(models) = &prepared.spec().choices.models_file {
            aside(format_args!("It has been tuned with `--models {}`, so run it with that too.", models.display()));
        }
    }
    if let (Some(path), Some(tuned)) = (report, &tuned) {
        Output::replace_file(path, scores::tuned::page(tuned).as_bytes())?;
        summary::wrote(path);
    }
    match (&tuned, view.json) {
        (_, true) => scores::json(&thought, tuned.as_ref())?,
        (Some(tuned), false) => scores::tuned::print(tuned)?,
        (None, false) => {}
    }
    Ok(exit_code(thought.status))
}
