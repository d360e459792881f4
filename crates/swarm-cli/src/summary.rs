//! The lines that close a run or a batch.

use std::collections::BTreeMap;

use console::style;
use indicatif::HumanCount;
use swarm_brain::{Estimate, Problem, ProblemKind, Question, Status, Thought, Written};

use crate::print::{self, aside, counted, tame};
use crate::{advice, review};

/// A summary names this many of the skipped or waiting tasks.
const LISTED: usize = 5;
const PERSON: &str = "a person";

/// What has become of a run or of the rows of a batch: how much, and the first few that are left undone.
#[derive(Default)]
pub struct Tally {
    done: usize,
    /// Those of them that have an unsure result.
    pub unsure: usize,
    /// How many of them each model, or a person, has had the last word on.
    settlers: BTreeMap<String, usize>,
    skipped: usize,
    reasons: Vec<String>,
    waiting: usize,
    questions: Vec<Question>,
}

/// What a summary says beside the tally.
#[derive(Default)]
pub struct Circumstances<'a> {
    pub is_stored: bool,
    /// The calls that this process has had answered. None if others make them.
    pub calls_made_here: Option<u64>,
    /// How many rows it has, if it is a batch.
    pub rows: Option<usize>,
    /// The output in which a person can rule.
    pub review_sheet: Option<&'a std::path::Path>,
}

impl Tally {
    pub fn add(&mut self, thought: &Thought) {
        if thought.status == Status::Done {
            self.done += 1;
            self.unsure += usize::from(thought.certainty().is_some_and(|certainty| certainty.unsure));
            let model = thought.details.iter().rev().find_map(|detail| detail.model.as_deref());
            if let Some(settler) = if thought.reviewed { Some(PERSON) } else { model } {
                *self.settlers.entry(settler.into()).or_default() += 1;
            }
        }
        self.skipped += thought.skipped.len();
        for skipped in thought.skipped.iter().take(LISTED - self.reasons.len()) {
            let fate = if skipped.kept { "kept the last attempt at" } else { "skipped" };
            self.reasons.push(format!("layer `{}` {fate} task {}: {}", skipped.layer, skipped.path, skipped.error));
        }
        self.waiting += thought.waiting.len();
        self.questions.extend(thought.waiting.iter().take(LISTED - self.questions.len()).cloned());
    }

    pub fn print(&self, thought: &Thought, circumstances: &Circumstances<'_>) {
        self.print_what_is_undone();
        if let Some(problem) = &thought.error {
            print::error(&problem.to_string(), &advice::after(problem));
        }
        if circumstances.is_stored {
            print::next_step(&self.next_step(thought, circumstances));
        }
        if let Some(now) = circumstances.calls_made_here.filter(|now| thought.usage.calls > *now) {
            dim(format!("made {} now, and {} before", counted(now, "call"), HumanCount(thought.usage.calls - now)));
        }
        if circumstances.rows.is_some() {
            self.print_settlers();
        }
        let doubts =
            if self.unsure > 0 { format!(" ({} unsure)", HumanCount(self.unsure as u64)) } else { String::new() };
        let outcome = match (circumstances.rows, thought.certainty()) {
            (Some(all), _) => format!("{} of {} done{doubts}, ", HumanCount(self.done as u64), counted(all, "row")),
            (None, Some(certainty)) => format!("{}, ", print::certainty(certainty)),
            (None, None) => String::new(),
        };
        let run = if circumstances.is_stored { format!(" (run {})", thought.run) } else { String::new() };
        let usage = print::usage(&thought.usage);
        dim(format!("{}: {outcome}{usage}, {}{run}", thought.status, print::seconds(thought.seconds.wall)));
    }

    fn print_what_is_undone(&self) {
        self.reasons.iter().for_each(|reason| aside(print::warning(reason)));
        if self.skipped > self.reasons.len() {
            aside(print::warning(&format!("and {} more", self.skipped - self.reasons.len())));
        }
        self.questions.iter().for_each(|question| aside(review::describe(question)));
        if self.waiting > self.questions.len() {
            aside(format_args!("and {} more are waiting", self.waiting - self.questions.len()));
        }
    }

    /// One language model that has settled all rows is no news.
    fn print_settlers(&self) {
        let is_news = |name: &String| name == PERSON || name.starts_with("learned/");
        if self.settlers.len() < 2 && !self.settlers.keys().any(is_news) {
            return;
        }
        let mut settlers: Vec<_> = self.settlers.iter().collect();
        settlers.sort_by_key(|(name, _)| (*name == PERSON, !name.starts_with("learned/")));
        let share = |(name, rows): (&String, &usize)| format!("{} by {}", HumanCount(*rows as u64), tame(name));
        dim(format!("settled: {}", settlers.into_iter().map(share).collect::<Vec<_>>().join(", ")));
    }

    fn next_step(&self, thought: &Thought, circumstances: &Circumstances<'_>) -> String {
        let resume = format!("swarm resume {}", thought.run);
        let which = if self.waiting > 1 { ", with `--at PATH` or `--all-waiting`" } else { "" };
        match (thought.status, circumstances.review_sheet) {
            (Status::Done, _) if self.skipped > 0 => format!("`{resume} --retry-failed` tries those tasks again"),
            (Status::Done, _) => String::new(),
            (Status::Waiting, Some(sheet)) if self.waiting > 0 => format!(
                "in {0}, change `proposed` or write approve or reject under `ruling`; then `{resume} --rulings {0}`",
                print::shell_word(sheet)
            ),
            (Status::Waiting, _) if self.questions.iter().all(|question| !question.can_edit) => {
                format!("`{resume} --approve` or `--reject`{which}")
            }
            (Status::Waiting, _) => {
                format!("`{resume} --approve` (or `--reject`, `--edit TEXT`, `--retry FEEDBACK`){which}")
            }
            (Status::Failed, _) if circumstances.rows.is_some() => {
                format!("`{resume} --retry-failed` goes on, and tries failed rows again")
            }
            (Status::Limited, _)
                if matches!(thought.error.as_ref().map(Problem::kind), Some(ProblemKind::Limit { .. })) =>
            {
                format!("`{resume}` with that `--limit` goes on from here")
            }
            _ => format!("`{resume}` goes on from here"),
        }
    }
}

fn dim(line: String) {
    aside(style(line).for_stderr().dim());
}

pub fn wrote(path: &std::path::Path) {
    dim(format!("wrote {}", path.display()));
}

pub fn written(written: Written) {
    if written.cut_cells > 0 {
        let cells = counted(written.cut_cells, "cell");
        aside(print::warning(&format!(
            "a workbook takes 32,767 characters in a cell, so {cells} had to be cut; a .csv or .jsonl output keeps all"
        )));
    }
    if written.is_open_elsewhere {
        let path = written.path.display();
        aside(print::warning(&format!(
            "{path} seems to be open in a spreadsheet, which must load it again to show this"
        )));
    }
    wrote(&written.path);
}

pub fn estimate(estimate: Option<Estimate>, is_stored: bool) {
    let Some(estimate) = estimate else {
        return aside(print::warning("there is no estimate, since no row of the sample came to its end"));
    };
    aside(format_args!(
        "estimate for all {}, from {}: {}, {}",
        counted(estimate.rows, "row"),
        HumanCount(estimate.sampled as u64),
        print::usage(&estimate.usage),
        print::seconds(estimate.seconds)
    ));
    if is_stored {
        print::next_step("without `--rows` it runs them all, and with `--cache` it reuses the calls of this sample");
    }
}
