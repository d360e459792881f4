//! Trains a small model on labelled examples, in seconds, and tells how sure it is of each answer.
//!
//! Results that are labels make a classifier, and results that are JSON objects an extractor. Both are calibrated on
//! examples that they were not trained on. The same examples, in any order, give the same [`Specialist`].
//!
//! This crate knows no files and no brains. It is no stable interface: use `swarm-brain`.

mod calibration;
mod classifier;
mod example;
mod extractor;
mod features;
mod folds;
mod memory;
mod specialist;
mod tokens;
mod vectors;

pub use self::example::{Answer, Example, FieldAnswer, Query, Unlearnable};
pub use self::specialist::{Skill, Specialist, Training};
pub use self::tokens::plain;
