//! Runs a brain.
//!
//! A [`Brain`] sends each task through its stages (`flow`). A [`Layer`] considers the task, and a
//! `Transmitter` runs the layer's steps around the call to a [`Neuron`]. All of that is deterministic:
//! whatever is not, such as a model's reply or a person's ruling, passes through `effect`, which writes it to
//! the journal or replays it from there.

mod aim;
mod answer;
mod attempts;
mod baton;
mod brain;
mod budget;
mod call;
mod call_observer;
mod checkpoint;
mod command;
mod decide;
mod effect;
mod embedder;
mod flow;
mod form;
mod functions;
mod judge;
mod knowledge;
mod layer;
mod nested;
mod neuron;
mod once;
mod outcome;
mod outline;
mod overwrites;
mod path;
mod publish;
mod reduce;
mod research;
mod row;
mod run;
mod session;
mod tally;
mod target;
mod task;
mod tools;
mod touches;
mod transmitter;

pub(crate) use self::aim::Aim;
pub(crate) use self::answer::ReasoningHabit;
pub(crate) use self::attempts::Qa;
pub use self::brain::Brain;
pub(crate) use self::brain::{Definition, Stage};
pub(crate) use self::checkpoint::Checkpoint;
pub(crate) use self::command::{Command, is_secret_name, program};
pub(crate) use self::decide::{By, Decide};
pub(crate) use self::effect::mix;
pub(crate) use self::form::{Check, FormKind, FormRule};
pub(crate) use self::judge::Panel;
pub(crate) use self::layer::{Layer, OnError, Repeat};
pub(crate) use self::neuron::{Context, Neuron};
pub(crate) use self::path::{MOST_SIBLINGS, position};
pub(crate) use self::publish::Publication;
pub(crate) use self::reduce::Reduce;
pub(crate) use self::research::Research;
pub(crate) use self::row::{Row, Start};
pub use self::run::{Interrupt, Run};
pub(crate) use self::session::Session;
pub(crate) use self::tally::{Tally, first_best};
pub use self::target::Host;
pub(crate) use self::target::{Prices, Reach, Target};
pub(crate) use self::tools::Toolbox;
pub use self::touches::Touch;
