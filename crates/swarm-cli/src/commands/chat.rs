//! `swarm chat`. Each turn is a run of its own, which is given the turns before it.

use std::io::{self, IsTerminal};

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use swarm_brain::{RunSpec, Status};

use crate::args::{Store, View};
use crate::driver::Driver;
use crate::print::aside;
use crate::refusal::{Exit, INTERRUPTED, Refusal, exit_code};
use crate::{review, setup};

pub fn chat(mut spec: RunSpec, store: Store) -> Exit {
    let brain = setup::prepare(spec.clone(), store)?.brain().clone();
    let loader = setup::loader();
    let driver = Driver::new()?;
    let terminal = io::stdin().is_terminal();
    let unreadable =
        |error: ReadlineError| Refusal::usage(format!("the input cannot be read: {error}"), "give it as UTF-8 text");
    let mut editor = terminal.then(review::editor).transpose().map_err(unreadable)?;
    if terminal {
        aside(format_args!("{}. Type a task; /clear forgets the conversation, and /bye ends it.", brain.name()));
    }
    let mut worst = Status::Done;
    loop {
        let line = match next_line(editor.as_mut()) {
            Ok(line) => line,
            Err(ReadlineError::Eof) => break,
            Err(ReadlineError::Interrupted) => return Ok(INTERRUPTED),
            Err(error) => return Err(unreadable(error)),
        };
        match line.trim_start_matches('\u{feff}').trim() {
            "" => {}
            "/bye" => break,
            "/clear" => spec.chat.clear(),
            task => {
                let turn = spec.clone().prepare_with(brain.clone(), &loader)?;
                let thought = driver.think(&turn, setup::start(&turn, store, task)?, task, View::of(&spec))?;
                match thought.status {
                    Status::Interrupted => return Ok(INTERRUPTED),
                    Status::Done if !thought.results.is_empty() => spec.chat.push((task.into(), thought.text())),
                    status => worst = worst.max(status),
                }
            }
        }
    }
    // A person has seen each error, and a script has not.
    Ok(if terminal { 0 } else { exit_code(worst) })
}

fn next_line(editor: Option<&mut DefaultEditor>) -> rustyline::Result<String> {
    match editor {
        Some(editor) => editor.readline("> "),
        None => Ok(io::stdin().lines().next().ok_or(ReadlineError::Eof)??),
    }
}
