//! Carries calls and rows between machines through Temporal.
//!
//! A call is a standalone activity, and a part of a batch is a workflow with an activity for each row. The engine
//! runs only in activities.
//!
//! This crate is a part of the `swarm` command, and may change in any version. Programs build on `swarm-brain`.

mod activities;
mod model;
mod server;
mod task_queue;
mod transport;
mod worker;
mod workflow;

pub use self::model::{Models, settle};
pub use self::transport::Workers;
pub use self::worker::work;
