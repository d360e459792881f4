//! Runs a brain.
//!
//! `run` starts a task, `flow` takes it from layer to layer, and in each a `signal` goes through the `steps`. All of
//! that is deterministic. Whatever is not, such as a model's reply or a person's ruling, passes through the door in
//! `effects`, which writes it to the journal or replays it from there.

mod calls;
pub(crate) mod effects;
mod flow;
pub(crate) mod inputs;
pub(crate) mod run;
mod signal;
pub(crate) mod state;
pub(crate) mod steps;

pub use self::run::Run;
pub use self::state::Interrupt;
