//! The `swarm` command, run as a user runs it.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod allow;
mod basics;
mod batch;
mod brain_tests;
mod confidence;
mod documents;
#[cfg(feature = "local")]
mod embedded;
mod estimates;
mod eval;
mod examples;
mod go_brains;
mod history;
mod hosts;
mod log;
mod messages;
mod ocr;
mod peers;
mod pictures;
mod providers;
mod publish;
mod reference;
mod released;
mod research;
mod reviews;
mod serve;
mod served;
mod servers;
mod sheets;
mod store;
mod support;
mod teaching;
#[cfg(feature = "temporal")]
mod temporal;
mod tools;
mod tune;
mod update_properties;
mod updates;
mod workbench;
mod workbooks;
