//! A department of ordinary language models: a *brain* is a folder of YAML and Lua whose layers split a task,
//! spread it over your machines, check, vote and combine.
//!
//! ```no_run
//! # async fn example() -> Result<(), swarm_brain::LoadError> {
//! let brain = swarm_brain::Brain::load("my-brain")?;
//! let thought = brain.think("Plan a village fair").await;
//! println!("{}: {}", thought.status, thought.text());
//! # Ok(())
//! # }
//! ```
//!
//! A [`Loader`] takes the choices that the `swarm` command offers as flags, and [`Model`]s of your own. A [`Run`]
//! adds events, checkpoints, batches and a [`Journal`], from which a run can be resumed.

mod batch;
mod definition;
mod engine;
pub mod eval;
mod home;
mod journal;
#[doc(hidden)]
pub mod remote;
mod reply;
mod report;
mod script;
#[cfg(feature = "local")]
mod shelf;
mod text;
mod world;

pub use swarm_models::{
    BoxFuture, Fault, FaultKind, Finish, Form, Listener, Message, Model, Progress, Reply, Request, Role, Settings,
    Think, Tool, ToolCall, Vectors,
};

pub use self::batch::{Table, TableRow};
pub use self::definition::{LoadError, Loader, Mistake};
pub use self::engine::{Brain, Host, Interrupt, Run, Touch};
pub use self::home::Home;
pub use self::journal::{History, HistoryError, Journal, PastRun, StoredEffect, StoredSignal};
pub use self::report::{
    Ballot, CallReport, Detail, EmbeddingReport, Event, Fate, Problem, Question, Ruling, Seconds, Signal, Skipped,
    Status, Thought, Usage,
};
// What is hidden serves the command and the server, and may change in any version.
#[doc(hidden)]
pub use self::{definition::json_schemas, report::Outline, report::Plan};

#[cfg(feature = "local")]
pub use self::shelf::KeptModel;
pub use self::world::Learned;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct LibraryManual;

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
