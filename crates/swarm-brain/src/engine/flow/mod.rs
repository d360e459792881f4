//! Moves tasks from layer to layer.

mod fan_out;
mod layer;
mod reduce;
mod stages;

pub(crate) use self::fan_out::fan_out;
pub(crate) use self::layer::Part;
pub(crate) use self::stages::start_flow;
