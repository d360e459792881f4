//! Takes a run from its start to its summary, with the progress, the questions and the traces around it.

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::sync::Arc;

use console::style;
use serde_json::{Map, json};
use swarm_brain::eval::{Evaluation, Scores};
use swarm_brain::{PreparedRun, Problem, ProblemKind, Question, Run, Status, Table, TableRow, Thought};
use tokio::runtime::Runtime;

use crate::args::View;
use crate::live::Live;
use crate::output::Output;
use crate::print::{self, aside, counted};
use crate::refusal::{Exit, Refusal, exit_code};
use crate::runtime::runtime;
use crate::traces::{Trace, Traces};
use crate::{advice, interrupt, review, temporal};

/// A summary names this many of the skipped or waiting tasks.
const LISTED: usize = 5;

pub struct Driver {
    pub runtime: ManuallyDrop<Runtime>,
    traces: Option<Traces>,
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.runtime.block_on(temporal::settle());
    }
}

/// What watches one run.
struct Watchers {
    live: Arc<Live>,
    trace: Option<Arc<Trace>>,
    stored: bool,
    /// Whether its calls are made by this process.
    local: bool,
}

impl Driver {
    pub fn new() -> Result<Self, Refusal> {
        let runtime = runtime()?;
        interrupt::listen(&runtime);
        Ok(Self { runtime, traces: Traces::from_env() })
    }

    /// One run, with its results and its summary printed.
    pub fn think(&self, prepared: &PreparedRun, run: Run, task: &str, view: View) -> Result<Thought, Refusal> {
        let (mut run, watchers) = self.watch(prepared, run, None);
        if view.all {
            run = run.keep_signals();
        }
        if io::stdin().is_terminal() && io::stderr().is_terminal() {
            let live = watchers.live.clone();
            run = run.reviewer(move |question| review::ask(live.clone(), question));
        }
        let thought = self.runtime.block_on(run.think(task));
        watchers.end(&thought);
        print::results(&thought, view)?;
        let mut leftovers = Leftovers::default();
        leftovers.add(&thought);
        if leftovers.unsure > 0 {
            aside(print::warning(if thought.results.len() > 1 {
                "some results are unsure"
            } else {
                "the result is unsure"
            }));
        }
        watchers.summarise(&thought, &leftovers, None);
        interrupt::set_current(None);
        Ok(thought)
    }

    pub fn batch(&self, prepared: &PreparedRun, run: Run, table: &Table, mut output: Output) -> Exit {
        let (run, watchers) = self.watch(prepared, run, Some(table.len()));
        let mut leftovers = Leftovers::default();
        let mut is_whole = true;
        let sink = |row: &TableRow, thought: &Thought| {
            leftovers.add(thought);
            watchers.trace.iter().for_each(|trace| trace.forget_row(row.number));
            let on_terminal = output.is_on_terminal();
            let write = || output.write(row, thought, &Map::new());
            watchers.live.row_ended(thought.status, on_terminal, write).inspect_err(|_| is_whole = false)
        };
        let thought = match &prepared.spec().workers {
            Some(workers) => {
                self.runtime.block_on(temporal::batch(&workers.address, prepared.brain(), run, table, sink))?
            }
            None => self.runtime.block_on(run.batch(table, sink)),
        };
        watchers.end(&thought);
        // An output that lacks rows must not replace the one before.
        if is_whole {
            output.finish()?;
        }
        if !watchers.local && thought.status == Status::Interrupted {
            aside("The workers go on with the rows that they were sent. Resume within the server's retention time.");
        }
        watchers.summarise(&thought, &leftovers, Some(table.len()));
        Ok(exit_code(thought.status))
    }

    pub fn evaluate(
        &self,
        prepared: &PreparedRun,
        run: Run,
        evaluation: &Evaluation,
        mut output: Option<Output>,
    ) -> io::Result<(Thought, Option<Scores>)> {
        let (run, watchers) = self.watch(prepared, run, Some(evaluation.runs()));
        let mut leftovers = Leftovers::default();
        let mut is_whole = true;
        let (thought, scores) = self.runtime.block_on(run.evaluate(evaluation, |row, mark, thought| {
            leftovers.add(thought);
            watchers.trace.iter().zip(mark.path.parse()).for_each(|(trace, number)| trace.forget_row(number));
            let added = [
                ("contender", json!(mark.contender)),
                ("right", json!(matches!(thought.status, Status::Done | Status::Failed).then_some(mark.right))),
                ("expected", json!(mark.expected)),
                ("score", json!(matches!(thought.status, Status::Done | Status::Failed).then_some(mark.score))),
            ];
            let added = added.into_iter().map(|(name, value)| (name.into(), value)).collect();
            let write = || output.iter_mut().try_for_each(|output| output.write(row, thought, &added));
            watchers.live.row_ended(thought.status, false, write).inspect_err(|_| is_whole = false)
        }));
        watchers.end(&thought);
        output.filter(|_| is_whole).map_or(Ok(()), Output::finish)?;
        watchers.summarise(&thought, &leftovers, None);
        Ok((thought, scores))
    }

    fn watch(&self, prepared: &PreparedRun, run: Run, rows: Option<usize>) -> (Run, Watchers) {
        let brain = prepared.brain();
        let trace = self.traces.as_ref().map(|traces| Arc::new(traces.tracer().begin(brain.name())));
        let watchers = Watchers {
            live: Live::start(brain, rows),
            trace,
            stored: run.id().is_some(),
            local: prepared.spec().workers.is_none(),
        };
        let live = watchers.live.clone();
        let trace = watchers.trace.clone();
        let run = run.on_event(move |event| {
            live.hear(event);
            trace.iter().for_each(|trace| trace.hear(event));
        });
        interrupt::set_current(Some(run.interrupter()));
        (run, watchers)
    }
}

/// What a run or the rows of a batch have left undone: how much, and the first few.
#[derive(Default)]
struct Leftovers {
    /// Those that are done.
    rows: usize,
    /// Those of them that have an unsure result.
    unsure: usize,
    skipped: (usize, Vec<String>),
    waiting: (usize, Vec<Question>),
}

impl Leftovers {
    fn add(&mut self, thought: &Thought) {
        self.rows += usize::from(thought.status == Status::Done);
        self.unsure += usize::from(thought.status == Status::Done && thought.certainty().is_some_and(|one| one.unsure));
        self.skipped.0 += thought.skipped.len();
        self.waiting.0 += thought.waiting.len();
        for skipped in thought.skipped.iter().take(LISTED - self.skipped.1.len()) {
            let fate = if skipped.kept { "kept the last attempt at" } else { "skipped" };
            self.skipped.1.push(format!("layer `{}` {fate} task {}: {}", skipped.layer, skipped.path, skipped.error));
        }
        self.waiting.1.extend(thought.waiting.iter().take(LISTED - self.waiting.1.len()).cloned());
    }
}

impl Watchers {
    fn end(&self, thought: &Thought) {
        self.live.stop();
        self.trace.iter().for_each(|trace| trace.end(thought));
    }

    fn summarise(&self, thought: &Thought, leftovers: &Leftovers, batch: Option<usize>) {
        let Leftovers { rows, unsure, skipped: (skipped, reasons), waiting: (waiting, questions) } = leftovers;
        reasons.iter().for_each(|reason| aside(print::warning(reason)));
        if *skipped > reasons.len() {
            aside(print::warning(&format!("and {} more", skipped - reasons.len())));
        }
        questions.iter().for_each(|question| aside(review::describe(question)));
        if *waiting > questions.len() {
            aside(format_args!("and {} more are waiting", waiting - questions.len()));
        }
        if let Some(problem) = &thought.error {
            print::error(&problem.to_string(), &advice::after(problem));
        }

        let resume = format!("swarm resume {}", thought.run);
        let which = if *waiting > 1 { ", with `--at PATH` or `--all-waiting`" } else { "" };
        print::next_step(&match thought.status {
            _ if !self.stored => String::new(),
            Status::Done if *skipped > 0 => format!("`{resume} --retry-failed` tries those tasks again"),
            Status::Done => String::new(),
            Status::Waiting if questions.iter().all(|question| !question.can_edit) => {
                format!("`{resume} --approve` or `--reject`{which}")
            }
            Status::Waiting => {
                format!("`{resume} --approve` (or `--reject`, `--edit TEXT`, `--retry FEEDBACK`){which}")
            }
            Status::Failed if batch.is_some() => {
                format!("`{resume} --retry-failed` goes on, and tries failed rows again")
            }
            Status::Limited if matches!(thought.error.as_ref().map(Problem::kind), Some(ProblemKind::Limit { .. })) => {
                format!("`{resume}` with that `--limit` goes on from here")
            }
            _ => format!("`{resume}` goes on from here"),
        });
        if let (true, earlier @ 1..) = (self.local, thought.usage.calls.saturating_sub(self.live.answered())) {
            let line = format!(
                "made {} now, and {} before",
                counted(self.live.answered(), "call"),
                indicatif::HumanCount(earlier)
            );
            aside(style(line).for_stderr().dim());
        }
        let doubts =
            if *unsure > 0 { format!(" ({} unsure)", indicatif::HumanCount(*unsure as u64)) } else { String::new() };
        let rows = match (batch, thought.certainty()) {
            (Some(all), _) => {
                format!("{} of {} done{doubts}, ", indicatif::HumanCount(*rows as u64), counted(all, "row"))
            }
            (None, Some(certainty)) => format!("{}, ", print::certainty(certainty)),
            (None, None) => String::new(),
        };
        let run = if self.stored { format!(" (run {})", thought.run) } else { String::new() };
        let line = format!(
            "{}: {rows}{}, {}{run}",
            thought.status,
            print::usage(&thought.usage),
            print::seconds(thought.seconds.wall)
        );
        aside(style(line).for_stderr().dim());
    }
}
