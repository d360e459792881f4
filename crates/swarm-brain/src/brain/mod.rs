//! A loaded brain: data that never changes. It knows nothing of runs.

mod definition;
mod facts;
mod form;
mod limits;
mod outline;
mod steps;
mod template;
mod touches;

pub use self::definition::Brain;
pub(crate) use self::definition::{By, Decide, Definition, Layer, Neuron, Panel, Qa, Reach, Stage, Target};
pub(crate) use self::form::{Check, FormKind, FormRule};
pub(crate) use self::limits::Limits;
pub(crate) use self::steps::{
    Aim, Checkpoint, Command, Context, OnError, Publication, Reduce, Repeat, Research, Toolbox,
};
pub(crate) use self::template::{Meaning, Slot, Template};
pub use self::touches::Touch;
