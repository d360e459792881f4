//! Shows an evaluation's scores. The terminal and the page draw the same tables.

mod coverage_plot;
mod details;
mod page;
mod plot;
mod tables;
pub mod tuned;

use std::io::{self, Write};

use console::style;
use serde::Serialize;
use swarm_brain::eval::Scores;
use swarm_brain::{Problem, Seconds, Status, Thought, Usage};

pub use self::page::page;
use self::tables::{advice, comparisons, how_asked, standings};
use crate::print::{counted, json_line, one_line, tame};

const FAILURES_PRINTED: usize = 5;
/// Of each table of details, and of each text in it. The report has more.
const LINES_PRINTED: usize = 10;
const TEXT_WIDTH: usize = 40;

pub fn print(scores: &Scores) -> io::Result<()> {
    let mut out = io::stdout().lock();
    [standings(scores)].into_iter().chain(comparisons(scores)).try_for_each(|grid| grid.print(&mut out))?;
    if let Some(sentence) = tables::commonest(scores) {
        writeln!(out, "{}\n", tame(&sentence))?;
    }
    for contender in &scores.contenders {
        if let Some(prompt) = &contender.prompt {
            writeln!(out, "{}\n  {}\n", tame(&how_asked(contender)), tame(prompt).replace('\n', "\n  "))?;
        }
        for (sentence, grids) in contender.decisions.iter().map(|layer| advice(contender, layer)) {
            writeln!(out, "{}\n", tame(&sentence))?;
            grids.iter().try_for_each(|grid| grid.print(&mut out))?;
        }
        for section in details::sections(contender, scores, LINES_PRINTED, TEXT_WIDTH) {
            writeln!(out, "{}\n", tame(&section.sentence))?;
            section.grid.print(&mut out)?;
        }
        if contender.failed > 0 {
            writeln!(
                out,
                "`{}` failed on {}, counted as wrong:",
                tame(&contender.name),
                counted(contender.failed, "row")
            )?;
            for mark in contender.failures.iter().take(FAILURES_PRINTED) {
                writeln!(out, "  row {}: {}", mark.row, one_line(mark.error.as_deref().unwrap_or_default(), 300))?;
            }
            writeln!(
                out,
                "{}",
                if contender.failures.len() > FAILURES_PRINTED { "  and more, which `--output` lists\n" } else { "" }
            )?;
        }
    }
    writeln!(out, "{}", style(tame(&scores.verdict)).bold())
}

#[derive(Serialize)]
struct Record<'a, T> {
    run: &'a str,
    status: Status,
    error: &'a Option<Problem>,
    usage: Usage,
    seconds: Seconds,
    #[serde(flatten)]
    scores: Option<&'a T>,
}

pub fn json(thought: &Thought, scores: Option<&impl Serialize>) -> io::Result<()> {
    let Thought { run, status, error, usage, seconds, .. } = thought;
    json_line(
        &mut io::stdout().lock(),
        &Record { run, status: *status, error, usage: *usage, seconds: *seconds, scores },
    )
}
