//! Starts any run, batch or evaluation from plain data, and goes on with any that is stored. Every face does it so.

mod choices;
mod evaluation;
mod outputs;
mod prepared;
mod resumption;
mod spec;

pub use self::choices::{Allowed, Choices};
pub use self::evaluation::EvaluationSpec;
pub use self::prepared::{PreparedRun, Work};
pub use self::resumption::Resumption;
pub use self::spec::{BatchSpec, RunSpec, UpdateSpec, WorkersSpec};
