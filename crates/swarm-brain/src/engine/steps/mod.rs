//! The steps of a layer. Each is a function of the door, its own settings and its input.

mod aim;
mod answer;
mod attempts;
mod call;
mod call_observer;
mod checkpoint;
mod command;
mod decide;
mod embedder;
mod form;
mod functions;
mod judge;
mod knowledge;
mod nested;
mod neuron;
mod publish;
mod research;
mod tally;
mod tools;

pub(crate) use self::attempts::{Brief, Correction};
pub(crate) use self::checkpoint::Reviewed;
pub(crate) use self::functions::text_of;
pub(crate) use self::research::Material;
pub(crate) use self::tally::{Tally, first_best};
