//! Brains, run through the library on simulated models.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod batches;
mod checkpoints;
mod confidence;
mod decisions;
mod edits;
mod evaluations;
mod flow;
mod fuzz;
mod knowledge;
mod learned;
mod loading;
mod long_texts;
mod lua;
mod metrics;
mod numbers;
mod problems;
mod properties;
mod quality;
mod quotes;
mod random_brains;
mod reducers;
mod replies;
mod resume;
mod run_specs;
mod search;
mod sharing;
mod sources;
mod store;
mod streaming;
mod support;
mod tables;
mod tuning;
mod vars;
mod voting_theory;
mod warnings;
