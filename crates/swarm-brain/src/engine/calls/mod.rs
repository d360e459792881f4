//! The calls that steps make: to a model, to a brain that stands for one, and to a script.

mod answer;
mod consult;
mod correction;
mod functions;
mod model;
mod nested;
mod observer;

pub(crate) use self::consult::{consult, counted_attempts};
pub(crate) use self::correction::Correction;
pub(crate) use self::functions::{call_function, change_text, holds_for, text_of};
pub(crate) use self::model::{Purpose, Replied, call_model, cue_of};
