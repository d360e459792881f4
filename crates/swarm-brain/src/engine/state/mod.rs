//! What the signals of a run share: the session, its rows, their budget, and the tasks on their way.

mod baton;
mod branch_yield;
mod budget;
mod frame;
mod options;
mod outcome;
mod overwrites;
mod rehearsal;
mod row;
mod session;
mod task;

pub(crate) use self::baton::{Baton, Batons, Memory, Order};
pub(crate) use self::branch_yield::Yield;
pub(crate) use self::frame::{Frame, Outer};
pub use self::options::Interrupt;
pub(crate) use self::options::RunOptions;
pub(crate) use self::outcome::{Break, Cause, Draft, Failure, Stepped};
pub(crate) use self::rehearsal::{Cue, Rehearsal, Script, ScriptedReply, Turns, Used};
pub(crate) use self::row::Row;
pub(crate) use self::session::Session;
pub(crate) use self::task::{Mark, Origin, Task, Trail};
