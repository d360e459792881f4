//! The `swarm` command: a thin face on `swarm-brain`.

mod advice;
mod args;
mod commands;
mod driver;
mod examples;
mod interrupt;
mod live;
mod log;
mod print;
mod refusal;
mod review;
mod runtime;
mod scores;
mod server_log;
mod setup;
mod summary;
#[cfg_attr(not(feature = "temporal"), path = "no_temporal.rs")]
mod temporal;
mod traces;

use std::process::ExitCode;

fn main() -> ExitCode {
    let command = args::parse();
    log::start_if_asked();
    ExitCode::from(commands::execute(command).unwrap_or_else(|refusal| refusal.report()))
}
