//! `swarm run`.

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::HumanBytes;

use swarm_brain::RunSpec;

use crate::args::{Store, View};
use crate::driver::Driver;
use crate::print::aside;
use crate::refusal::{Exit, Refusal, exit_code};
use crate::setup;

pub fn run(mut spec: RunSpec, store: Store, task: Option<String>, file: Option<PathBuf>) -> Exit {
    spec.may_read_task = task.is_some();
    let prepared = setup::prepare(spec, store)?;
    let brain = prepared.brain();
    let task = match (task, file) {
        (Some(task), _) => task,
        (_, Some(file)) => brain.read_file(file)?.trim_end_matches('\n').into(),
        _ => read_task(brain.largest_task())?,
    };
    if task.trim().is_empty() {
        return Err(Refusal::usage(
            "the task is empty",
            "give it after the brain, in quotes, with `--file`, or on standard input",
        ));
    }
    let run = setup::start(&prepared, store, &task)?;
    Ok(exit_code(Driver::new()?.think(&prepared, run, &task, View::of(prepared.spec()))?.status))
}

fn read_task(most: usize) -> Result<String, Refusal> {
    if io::stdin().is_terminal() {
        aside("Type the task, and then Ctrl-D on a line of its own.");
    }
    let mut bytes = Vec::new();
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(io::stdin());
    let unreadable =
        |why: String| Refusal::usage(format!("standard input cannot be read: {why}"), "give the task as UTF-8 text");
    decoder
        .take((most as u64).saturating_add(1))
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(error.to_string()))?;
    if bytes.len() > most {
        let message = format!("the task is larger than `Limits.TextSize`, which is {}", HumanBytes(most as u64));
        return Err(Refusal::usage(message, "split it, or raise the limit with `--limit textsize=SIZE`"));
    }
    let task = String::from_utf8(bytes).map_err(|error| unreadable(error.to_string()))?;
    Ok(task.replace("\r\n", "\n").trim_end_matches('\n').into())
}
