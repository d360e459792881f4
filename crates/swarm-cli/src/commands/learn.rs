//! `swarm learn`.

use std::io::{self, Write};

use swarm_brain::Run;

use crate::args::BrainArgs;
use crate::driver::Driver;
use crate::live::Live;
use crate::print::{aside, counted, tame, warning};
use crate::refusal::{Exit, Refusal};
use crate::setup;

pub fn learn(args: BrainArgs) -> Exit {
    let brain = setup::load(args)?;
    let driver = Driver::new()?;
    let live = Live::without_board();
    let watcher = live.clone();
    let learned = driver.runtime.block_on(Run::new(&brain).on_event(move |event| watcher.hear(event)).learn());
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
    }
    Ok(0)
}
