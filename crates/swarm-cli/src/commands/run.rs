//! `swarm run`.

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use indicatif::HumanBytes;

use swarm_brain::RunSpec;
use swarm_documents::Encoding;

use crate::args::{Store, View};
use crate::driver::Driver;
use crate::print::aside;
use crate::refusal::{Exit, Refusal, exit_code};
use crate::setup;

pub fn run(mut spec: RunSpec, store: Store, task: Option<String>, files: &[PathBuf]) -> Exit {
    spec.may_read_task = task.is_some();
    let loader = setup::loader();
    let brain = spec.load(&loader)?;
    spec.attachments = files.iter().map(|file| brain.attachment(file)).collect::<Result<_, _>>()?;
    let task = match (task, &spec.attachments[..]) {
        (Some(task), _) => task,
        (None, []) => read_task(brain.largest_task(), spec.choices.encoding.as_deref())?,
        // A document that stands alone is the task, and the history lists it so.
        (None, [only]) if let Some(text) = only.whole_text() => {
            spec.attachments.clear();
            text.trim_end_matches('\n').into()
        }
        (None, _) => String::new(),
    };
    let prepared = setup::fit_for(spec.prepare_with(brain, &loader)?, store)?;
    if task.trim().is_empty() && prepared.spec().attachments.is_empty() {
        return Err(Refusal::usage(
            "the task is empty",
            "give it after the brain, in quotes, with `--file`, or on standard input",
        ));
    }
    let run = setup::start(&prepared, store, &task)?;
    Ok(exit_code(Driver::new()?.think(&prepared, run, &task, View::of(prepared.spec()))?.status))
}

fn read_task(most: usize, encoding: Option<&str>) -> Result<String, Refusal> {
    if io::stdin().is_terminal() {
        let end_of_input = if cfg!(windows) { "Ctrl-Z" } else { "Ctrl-D" };
        aside(format_args!("Type the task, and then {end_of_input} on a line of its own."));
    }
    let mut bytes = Vec::new();
    let unreadable = |why: String| {
        let hint = "give the task as UTF-8 text, name its encoding with `--encoding`, or give a document with `--file`";
        Refusal::usage(format!("standard input cannot be read: {why}"), hint)
    };
    io::stdin()
        .take((most as u64).saturating_add(1))
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(error.to_string()))?;
    if bytes.len() > most {
        let message = format!("the task is larger than `Limits.TextSize`, which is {}", HumanBytes(most as u64));
        return Err(Refusal::usage(message, "split it, or raise the limit with `--limit textsize=SIZE`"));
    }
    let task =
        Encoding::decode(encoding.and_then(Encoding::named), &bytes).map_err(|error| unreadable(error.message))?;
    Ok(task.replace("\r\n", "\n").trim_end_matches('\n').into())
}
