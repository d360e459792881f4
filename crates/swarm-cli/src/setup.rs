//! The command's loader and history, and the start of a new run in them.

use swarm_brain::{Brain, History, Home, Loader, PreparedRun, Run, RunSpec};

use crate::args::{BrainArgs, Store};
use crate::print::{aside, warning};
use crate::refusal::Refusal;
use crate::{examples, temporal};

pub fn history() -> Result<History, Refusal> {
    Ok(History::open(&Home::from_env())?)
}

pub fn loader() -> Loader {
    temporal::equip(examples::loader())
}

pub fn load(args: BrainArgs) -> Result<Brain, Refusal> {
    Ok(args.into_spec(Store::default()).load(&loader())?)
}

/// Refuses a run that cannot go as asked.
pub fn prepare(spec: RunSpec, store: Store) -> Result<PreparedRun, Refusal> {
    if spec.workers.is_some() {
        temporal::require()?;
    }
    fit_for(spec.prepare(&loader())?, store)
}

pub fn fit_for(prepared: PreparedRun, store: Store) -> Result<PreparedRun, Refusal> {
    if store.no_history && prepared.may_wait() {
        let message = "this brain has a checkpoint, and a run can wait at one only in the history";
        return Err(Refusal::usage(message, "leave out `--no-history`"));
    }
    Ok(prepared)
}

pub fn start(prepared: &PreparedRun, store: Store, task: &str) -> Result<Run, Refusal> {
    let history = (!store.no_history).then(history).transpose()?;
    Ok(prepared.start(history.as_ref(), task)?)
}

/// `--limit calls=N` reads like a cap on a whole batch, and is none.
pub fn warn_of_limit_for_each_row(spec: &RunSpec) {
    let given = |wanted: &str| {
        spec.choices.limits.iter().rfind(|(name, _)| name.replace(['_', '-', ' '], "").eq_ignore_ascii_case(wanted))
    };
    if let (Some((_, most)), None, None) = (given("calls"), given("totalcalls"), &spec.workers) {
        aside(warning(&format!(
            "`--limit calls={most}` caps each row; `--limit totalcalls={most}` caps all of them together"
        )));
    }
}
