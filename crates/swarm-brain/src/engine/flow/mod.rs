//! Moves tasks from layer to layer.

mod fan_out;
mod layer;
mod reduce;
mod stages;

pub(crate) use self::stages::{run_inner_brain, start_flow};
