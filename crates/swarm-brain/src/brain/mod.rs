//! A loaded brain: data that never changes. It knows nothing of runs.

mod definition;
mod edits;
mod facts;
mod form;
mod limits;
mod outline;
mod quote;
mod source;
mod steps;
mod touches;
mod variables;

pub use self::definition::Brain;
pub(crate) use self::definition::{
    Backend, By, Decide, Definition, Layer, ModelDirectory, Neuron, Panel, Qa, ResolvedModel, Stage,
};
pub(crate) use self::form::{Check, FormKind, FormRule};
pub(crate) use self::limits::Limits;
pub(crate) use self::quote::Quote;
pub use self::source::BrainSource;
pub(crate) use self::source::Change;
pub(crate) use self::steps::{
    Checkpoint, Command, Context, OnError, Publication, Reduce, Repeat, Research, Sifting, TargetTemplate, Toolbox,
};
pub use self::touches::Touch;
pub use self::variables::Variable;
pub(crate) use crate::template::{Meaning, Slot, Template};
