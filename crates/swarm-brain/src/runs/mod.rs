//! Starts any run, batch or evaluation from plain data, and goes on with any that is stored. Every face does it so.

mod choices;
mod error;
mod evaluation;
mod prepared;
mod spec;

pub use self::choices::{Allowed, Choices};
pub use self::error::SetupError;
pub use self::evaluation::EvaluationSpec;
pub use self::prepared::{PreparedRun, Resumption, Work};
pub use self::spec::{BatchSpec, RunSpec, WorkersSpec};
