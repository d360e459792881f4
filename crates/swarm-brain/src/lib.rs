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
//! adds events, checkpoints, batches and a [`Journal`], from which a run can be resumed. A [`RunSpec`] sets all
//! of that up from plain data that is stored with the run, so that the command and your program can each go on with
//! the other's runs.

mod batch;
mod brain;
mod engine;
pub mod eval;
mod home;
mod journal;
mod load;
mod models;
mod output;
mod paths;
// It serves `swarm-temporal`, and may change in any version.
#[doc(hidden)]
pub mod remote;
mod reply;
mod report;
mod runs;
mod script;
mod signal_path;
mod stable;
mod table;
mod template;
mod testing;
mod text;
mod threads;
pub mod tune;
// It serves `swarm-server` and the command, and may change in any version.
#[doc(hidden)]
pub mod workbench;
mod world;

pub use swarm_models::{
    BoxFuture, Fault, FaultKind, Finish, Form, Listener, Message, Model, Picture, Progress, Reply, Request, Role,
    Settings, TextKind, Think, Token, Tool, ToolCall, Vectors,
};

pub use self::batch::{Estimate, Estimator, Update, UpdateReport};
pub use self::brain::{Brain, BrainSource, Touch};
pub use self::engine::{Interrupt, Run};
pub use self::home::Home;
pub use self::journal::{History, HistoryError, Journal, PastRun, StoredEffect, StoredSignal};
pub use self::load::{Loader, SetupError, json_schemas};
pub use self::models::Host;
#[cfg(feature = "local")]
pub use self::models::KeptModel;
pub use self::output::{Output, Written};
pub use self::report::{
    Ballot, CallReport, Certainty, Detail, EmbeddingReport, Event, FailedTry, Fate, FieldDetail, LoadError, Mistake,
    Outline, Plan, Problem, ProblemKind, Question, Ruling, Seconds, Signal, Skipped, Status, Thought, Usage,
};
pub use self::runs::{
    Allowed, BatchSpec, Choices, EvaluationSpec, PreparedRun, Resumption, RunSpec, UpdateSpec, Work, WorkersSpec,
};
pub use self::table::{InputState, Table, TableRow};
pub use self::testing::{Tested, Tester};
pub use self::world::{Attachment, Learned, Training};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct LibraryManual;

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
