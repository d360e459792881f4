//! One file for each command.

mod batch;
mod chat;
mod check;
mod eval;
mod learn;
#[cfg(feature = "local")]
mod models;
mod new;
mod resume;
mod run;
mod runs;
mod serve;
mod show;
mod test;
mod tune;
mod update;

use std::io::Write;

use clap::CommandFactory;

use crate::args::{Cli, Command, View};

use crate::refusal::Exit;

pub fn execute(command: Command) -> Exit {
    match command {
        Command::Run { brain, task, file, view, store } => {
            run::run(view.add_to(brain.into_spec(store)), store, task, &file)
        }
        Command::Learn { brain } => learn::learn(brain),
        Command::Chat { brain, view, store } => chat::chat(view.add_to(brain.into_spec(store)), store),
        Command::Batch { brain, batch, store } => batch::batch(brain.into_spec(store), store, batch),
        Command::Eval { brain, eval, json, store } => {
            eval::eval(View { json, all: false }.add_to(brain.into_spec(store)), store, *eval)
        }
        Command::Tune(args) => tune::tune(*args),
        Command::Resume(args) => resume::resume(args),
        Command::Check { brain, probe } => check::check(brain, probe),
        Command::Test { brain, record: None } => test::test(&brain),
        Command::Test { brain, record: Some(run) } => test::record(&brain, &run),
        Command::New { dir, from } => new::new(&dir, &from),
        Command::Runs { search, json, last, delete } if delete.is_empty() => runs::list(&search.into(), json, last),
        Command::Runs { delete, .. } => runs::delete(&delete),
        Command::Serve { brains, listen } => serve::serve(brains, listen),
        Command::Worker { temporal, brains, choices } => crate::temporal::worker(&temporal, &brains, &choices),
        Command::Mcp { brains } => serve::mcp(brains),
        Command::Show { run, html: true, .. } => show::html(&run),
        Command::Show { run, json, full, at, .. } => show::show(&run, json, full, at.as_deref()),
        #[cfg(feature = "local")]
        Command::Models { action, json } => models::models(action.unwrap_or(crate::args::Models::List { json })),
        Command::Man { dir } => Ok(clap_mangen::generate_to(Cli::command(), dir).map(|()| 0)?),
        Command::Completions { shell } => {
            // The generator panics on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "swarm", &mut script);
            std::io::stdout().write_all(&script)?;
            Ok(0)
        }
    }
}
