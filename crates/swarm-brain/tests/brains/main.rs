//! Brains, run through the library on simulated models.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod batches;
mod checkpoints;
mod decisions;
mod evaluations;
mod flow;
mod fuzz;
mod knowledge;
mod loading;
mod lua;
mod properties;
mod quality;
mod reducers;
mod resume;
mod support;
mod tables;
mod voting_theory;
