//! The history of runs, and one run's journal.

use std::error::Error;
use std::fmt::Debug;
use std::time::SystemTime;

use serde::Serialize;
use serde_json::Value;
use swarm_brain::{
    History, HistoryError, Home, Journal, PastRun, Question, Ruling, Seconds, Signal, StoredEffect, StoredSignal, Usage,
};

implements!(History: Clone);
implements!(HistoryError: Error, Clone);
implements!(Journal);
implements!(PastRun: Debug, Clone, Serialize);
implements!(StoredSignal: Debug, Clone, Serialize);
implements!(StoredEffect: Debug, Clone, Serialize);

fn methods_of_history() {
    let _: fn(&Home) -> Result<History, HistoryError> = History::open;
    let _: fn(&History, &PastRun) -> Result<Journal, HistoryError> = History::resume;
    let _: fn(&History, usize) -> Result<Vec<PastRun>, HistoryError> = History::runs;
    let _: fn(&History, &PastRun) -> Result<Value, HistoryError> = History::recipe;
    let _: fn(&History, &str) -> Result<PastRun, HistoryError> = History::find;
    let _: fn(&History, &PastRun) -> Result<Vec<Question>, HistoryError> = History::waiting;
    let _: fn(&History, &PastRun) -> Result<(), HistoryError> = History::delete;
    let _: fn(&HistoryError) -> &str = HistoryError::hint;
}

fn history_start(history: &History, brain: &str, task: &str, recipe: &impl Serialize) -> Result<Journal, HistoryError> {
    History::start(history, brain, task, recipe)
}

fn history_signals(
    history: &History,
    run: &PastRun,
    visit: impl FnMut(StoredSignal) -> bool,
) -> Result<(), HistoryError> {
    History::signals(history, run, visit)
}

fn methods_of_journal() {
    let _: fn(&Journal) -> &str = Journal::id;
    let _: fn(&mut Journal) = Journal::use_cache;
    let _: fn(&Journal) -> Result<(), HistoryError> = Journal::retry_failed;
    let _: fn(&Journal) -> Result<Vec<Question>, HistoryError> = Journal::waiting;
    let _: fn(&Journal, &[Question], &Ruling) -> Result<(), HistoryError> = Journal::answer;
}

fn fields_of_past_run(run: PastRun) {
    let _: String = run.id;
    let _: String = run.brain;
    let _: String = run.task;
    let _: SystemTime = run.started;
    let _: String = run.status;
    let _: Option<String> = run.error;
    let _: Usage = run.usage;
    let _: Seconds = run.seconds;
}

fn fields_of_stored_signal(stored: StoredSignal) {
    let _: Signal = stored.signal;
    let _: Vec<StoredEffect> = stored.effects;
}

fn fields_of_stored_effect(effect: StoredEffect) {
    let _: String = effect.kind;
    let _: Value = effect.request;
    let _: Value = effect.outcome;
    let _: f64 = effect.ended;
}
