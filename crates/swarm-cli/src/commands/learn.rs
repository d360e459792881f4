//! `swarm learn`.

use std::io::{self, Write};

use swarm_brain::{Run, Training};

use crate::args::{BrainArgs, Store};
use crate::driver::Driver;
use crate::live::Live;
use crate::print::{aside, counted, tame, warning};
use crate::refusal::{Exit, Refusal};
use crate::setup;

pub fn learn(args: BrainArgs) -> Exit {
    let mut spec = args.into_spec(Store::default());
    spec.only_learns = true;
    let prepared = setup::prepare(spec, Store::default())?;
    // The history keeps each page that OCR has read. The index keeps all else.
    let store = Store { no_history: !prepared.brain().learns_with_ocr(), ..Store::default() };
    perform(setup::start(&prepared, store, "(learning)")?)
}

pub fn perform(run: Run) -> Exit {
    let driver = Driver::new()?;
    let live = Live::without_board();
    let watcher = live.clone();
    let learned = driver.runtime.block_on(run.on_event(move |event| watcher.hear(event)).learn());
    live.stop();
    let learned = learned.map_err(Refusal::failed)?;
    if learned.is_empty() {
        return Err(Refusal::usage(
            "this brain has no `Knowledge`",
            "add some, as in `Knowledge: {manual: {Paths: [docs]}}`",
        ));
    }
    for body in learned {
        body.passed_over.iter().for_each(|line| aside(warning(&format!("passed over {line}"))));
        let work =
            [(body.read, "file", "read"), (body.removed, "file", "removed"), (body.embedded, "passage", "embedded")];
        let work: Vec<_> = work
            .iter()
            .filter(|(count, ..)| *count > 0)
            .map(|(count, noun, verb)| format!("{} {verb}", counted(*count, noun)))
            .collect();
        let work = if work.is_empty() { "up to date".into() } else { work.join(", ") };
        writeln!(
            io::stdout(),
            "{}: {} in {}; {work}",
            tame(&body.name),
            counted(body.passages, "passage"),
            counted(body.files, "file")
        )?;
        body.training.iter().try_for_each(|training| print_training(&body.name, training))?;
    }
    Ok(0)
}

fn print_training(name: &str, training: &Training) -> io::Result<()> {
    let name = format!("learned/{}", tame(name));
    training.notes.iter().for_each(|note| aside(warning(&format!("in the examples of `{name}`, {note}"))));
    let score = 100.0 * training.score();
    let (skill, score) = match training.labels {
        Some(labels) => (counted(labels, "label"), format!("{score:.1}% right")),
        None => (counted(training.fields.unwrap_or(0), "field"), format!("an F1 of {score:.1}%")),
    };
    writeln!(
        io::stdout(),
        "{name}: {skill} from {}; {score} in cross-validation",
        counted(training.examples, "example")
    )
}
