//! The `swarm` command: a thin face on `swarm-brain`.

mod args;
mod commands;
mod driver;
mod examples;
mod interrupt;
mod live;
mod output;
mod owner;
mod print;
mod recipe;
mod refusal;
mod review;
mod runtime;
mod scores;
#[cfg_attr(not(feature = "temporal"), path = "no_temporal.rs")]
mod temporal;
mod traces;

use std::process::ExitCode;

fn main() -> ExitCode {
    let command = args::parse();
    ExitCode::from(commands::execute(command).unwrap_or_else(|refusal| refusal.report()))
}
