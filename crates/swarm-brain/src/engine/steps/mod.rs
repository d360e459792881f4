//! The steps of a layer. Each is a function of the door, its own settings and its input.

mod attempts;
mod checkpoint;
mod command;
mod confidence;
mod decide;
mod embedder;
mod escalate;
mod field_vote;
mod form;
mod judge;
mod knowledge;
mod neuron;
mod prompt;
mod publish;
mod qa;
mod quote;
mod repeat;
mod rerank;
mod research;
mod specialist;
mod split;
mod tally;
mod task;
mod teach;
mod tools;

pub(crate) use self::attempts::result_without_model;
pub(crate) use self::checkpoint::review;
pub(crate) use self::embedder::Embedder;
pub(crate) use self::escalate::result_of_models;
pub(crate) use self::prompt::write_brief;
pub(crate) use self::publish::publish;
pub(crate) use self::repeat::needs_another_round;
pub(crate) use self::research::research;
pub(crate) use self::split::split_result;
pub(crate) use self::tally::{Tally, first_best};
pub(crate) use self::task::{change_task, join_tasks};
