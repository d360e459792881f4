//! The pool on simulated hosts with a paused clock, and the providers on a stand-in.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod pool;
mod providers;
mod quirks;
mod tool_turns;
