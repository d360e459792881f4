//! Runs a brain.
//!
//! A [`Brain`] sends each task through its stages (`flow`). A [`Layer`] considers the task, and a
//! `Transmitter` runs the layer's steps around the call to a [`Neuron`]. All of that is deterministic:
//! whatever is not, such as a model's reply or a person's ruling, passes through `effect`, which writes it to
//! the journal or replays it from there.

mod effects;
mod flow;
mod run;
pub(crate) mod signal;
pub(crate) mod state;
pub(crate) mod steps;

pub use self::run::{Interrupt, Run};
pub(crate) use self::state::{Row, Session, Start};
pub(crate) use self::steps::{Tally, first_best};
