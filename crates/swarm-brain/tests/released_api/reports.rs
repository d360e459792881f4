//! The record of a run, and all that it holds.

use std::error::Error;
use std::fmt::{Debug, Display};
use std::ops::AddAssign;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use swarm_brain::{
    Ballot, Detail, Fate, Fault, HistoryError, Problem, Question, Ruling, Seconds, Signal, Skipped, Status, Thought,
    Usage,
};

implements!(Thought: Debug, Clone, Default, Serialize, DeserializeOwned);
implements!(Status: Debug, Display, Copy, Default, Ord, Serialize, DeserializeOwned);
implements!(Problem: Error, Clone, Eq, Serialize, DeserializeOwned);
implements!(Problem: From<String>, From<Fault>, From<HistoryError>);
implements!(String: From<Problem>);
implements!(Detail: Debug, Clone, PartialEq, Serialize, DeserializeOwned);
implements!(Skipped: Debug, Clone, Eq, Serialize, DeserializeOwned);
implements!(Question: Debug, Clone, Eq, Serialize, DeserializeOwned);
implements!(Ruling: Debug, Clone, Eq, Serialize, DeserializeOwned);
implements!(Usage: Debug, Copy, Default, PartialEq, AddAssign, Serialize, DeserializeOwned);
implements!(Seconds: Debug, Copy, Default, PartialEq, Serialize, DeserializeOwned);
implements!(Signal: Debug, Clone, Default, Serialize, DeserializeOwned);
implements!(Fate: Debug, Copy, Default, Eq, Serialize, DeserializeOwned);
implements!(Ballot: Debug, Clone, Default, PartialEq, Serialize, DeserializeOwned);

fn methods() {
    let _: fn(&Thought) -> String = Thought::text;
    let _: fn(Status) -> &'static str = Status::as_str;
    let _: fn(&Problem) -> Option<&str> = Problem::hint;
    let _: fn(&Usage) -> u64 = Usage::tokens;
}

fn fields_of_thought(thought: Thought) {
    let _: String = thought.run;
    let _: Status = thought.status;
    let _: Option<Problem> = thought.error;
    let _: Vec<Skipped> = thought.skipped;
    let _: Vec<Question> = thought.waiting;
    let _: Vec<String> = thought.results;
    let _: Vec<Detail> = thought.details;
    let _: Usage = thought.usage;
    let _: Seconds = thought.seconds;
    let _: Vec<Signal> = thought.signals;
}

fn variants_of_status() {
    let _: Status = Status::Done;
    let _: Status = Status::Waiting;
    let _: Status = Status::Limited;
    let _: Status = Status::Failed;
    let _: Status = Status::Interrupted;
}

fn fields_of_detail(detail: Detail) {
    let _: String = detail.path;
    let _: Option<String> = detail.model;
    let _: Option<f64> = detail.agreement;
}

fn fields_of_skipped(skipped: Skipped) {
    let _: String = skipped.path;
    let _: String = skipped.layer;
    let _: String = skipped.error;
    let _: bool = skipped.kept;
}

fn fields_of_question(question: Question) {
    let _: String = question.path;
    let _: String = question.layer;
    let _: String = question.message;
    let _: String = question.result;
    let _: bool = question.can_retry;
    let _: bool = question.can_edit;
}

fn variants_of_ruling() {
    let _: Ruling = Ruling::Approve;
    let _: Ruling = Ruling::Reject;
    let _: fn(String) -> Ruling = Ruling::Edit;
    let _: fn(String) -> Ruling = Ruling::Retry;
}

fn fields_of_usage(usage: Usage) {
    let _: u64 = usage.calls;
    let _: u64 = usage.prompt_tokens;
    let _: u64 = usage.completion_tokens;
    let _: f64 = usage.cost;
}

fn fields_of_seconds(seconds: Seconds) {
    let _: f64 = seconds.wall;
    let _: f64 = seconds.model;
}

fn fields_of_signal(signal: Signal) {
    let _: String = signal.path;
    let _: Option<String> = signal.parent;
    let _: String = signal.layer;
    let _: usize = signal.layer_index;
    let _: Option<String> = signal.brain;
    let _: Arc<str> = signal.task;
    let _: Option<Arc<str>> = signal.result;
    let _: Fate = signal.fate;
    let _: Option<String> = signal.error;
    let _: Option<Arc<str>> = signal.model;
    let _: Option<f64> = signal.agreement;
    let _: Vec<Ballot> = signal.ballots;
    let _: Vec<String> = signal.notes;
    let _: Usage = signal.usage;
    let _: Seconds = signal.seconds;
}

fn variants_of_fate() {
    let _: Fate = Fate::Done;
    let _: Fate = Fate::Passed;
    let _: Fate = Fate::Dropped;
    let _: Fate = Fate::Finished;
    let _: Fate = Fate::Skipped;
    let _: Fate = Fate::Kept;
    let _: Fate = Fate::Failed;
    let _: Fate = Fate::Waiting;
    let _: Fate = Fate::Suspended;
}

fn fields_of_ballot(ballot: Ballot) {
    let _: Option<Arc<str>> = ballot.result;
    let _: Option<String> = ballot.key;
    let _: Option<f64> = ballot.score;
}
