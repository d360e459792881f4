//! Takes a run from its start to its summary, with the progress, the questions and the traces around it.

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::sync::Arc;

use serde_json::{Map, json};
use swarm_brain::eval::{Evaluation, Scores};
use swarm_brain::tune::{Tuned, Tuning};
use swarm_brain::{Estimator, Output, PreparedRun, Run, Status, Table, TableRow, Thought, Update};
use tokio::runtime::Runtime;

use crate::args::View;
use crate::live::Live;
use crate::print::{self, aside};
use crate::refusal::Refusal;
use crate::runtime::runtime;
use crate::summary::{self, Circumstances, Tally};
use crate::traces::{Trace, Traces};
use crate::{interrupt, review, temporal};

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
struct Watchers<'a> {
    prepared: &'a PreparedRun,
    live: Arc<Live>,
    trace: Option<Arc<Trace>>,
    is_stored: bool,
    tally: Tally,
}

impl Driver {
    pub fn new() -> Result<Self, Refusal> {
        let runtime = runtime()?;
        interrupt::listen(&runtime);
        Ok(Self { runtime, traces: Traces::from_env() })
    }

    /// One run, with its results and its summary printed.
    pub fn think(&self, prepared: &PreparedRun, run: Run, task: &str, view: View) -> Result<Thought, Refusal> {
        let (mut run, mut watchers) = self.watch(prepared, run, None);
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
        watchers.tally.add(&thought);
        if watchers.tally.unsure > 0 {
            let doubt = if thought.results.len() > 1 { "some results are unsure" } else { "the result is unsure" };
            aside(print::warning(doubt));
        }
        watchers.summarise(&thought, None);
        interrupt::set_current(None);
        Ok(thought)
    }

    pub fn batch(
        &self,
        prepared: &PreparedRun,
        run: Run,
        table: &Table,
        mut output: Option<Output>,
    ) -> Result<Thought, Refusal> {
        let batch = prepared.spec().batch.as_ref();
        let is_on_terminal = batch.is_some_and(|batch| batch.output.is_none()) && io::stdout().is_terminal();
        let is_sample = batch.is_some_and(|batch| batch.rows.is_some());
        let mut estimator = is_sample.then(|| Estimator::new(prepared.brain(), table));
        let (run, mut watchers) = self.watch(prepared, run, Some(table.len()));
        let mut is_whole = true;
        let sink = |row: &TableRow, thought: &Thought| {
            estimator.iter_mut().for_each(|estimator| estimator.add(thought));
            let write = || output.iter_mut().try_for_each(|output| output.write(row, thought, &Map::new()));
            watchers.row_ended(row.number, thought, is_on_terminal, write).inspect_err(|_| is_whole = false)
        };
        let thought = match &prepared.spec().workers {
            Some(workers) => {
                self.runtime.block_on(temporal::batch(&workers.address, prepared.brain(), run, table, sink))?
            }
            None => self.runtime.block_on(run.batch(table, sink)),
        };
        watchers.end(&thought);
        finish(output, is_whole)?;
        if prepared.spec().workers.is_some() && thought.status == Status::Interrupted {
            aside("The workers go on with the rows that they were sent. Resume within the server's retention time.");
        }
        watchers.summarise(&thought, Some(table.len()));
        if let Some(estimator) = estimator {
            summary::estimate(estimator.finish(thought.seconds.wall), watchers.is_stored);
        }
        Ok(thought)
    }

    pub fn update(&self, prepared: &PreparedRun, run: Run, update: Update) -> Result<Thought, Refusal> {
        let rows = update.table().len();
        let (run, mut watchers) = self.watch(prepared, run, Some(rows));
        let sink = |row: &TableRow, thought: &Thought| watchers.row_ended(row.number, thought, false, || Ok(()));
        let thought = self.runtime.block_on(run.batch(update.table(), sink));
        watchers.end(&thought);
        let written = update.write();
        interrupt::set_current(None);
        written.map_err(Refusal::failed)?.into_iter().for_each(summary::written);
        if rows > 0 || thought.status != Status::Done {
            watchers.summarise(&thought, Some(rows));
        }
        Ok(thought)
    }

    pub fn evaluate(
        &self,
        prepared: &PreparedRun,
        run: Run,
        evaluation: &Evaluation,
    ) -> io::Result<(Thought, Option<Scores>)> {
        let mut output = prepared.output(&run, None)?;
        let (run, mut watchers) = self.watch(prepared, run, Some(evaluation.runs()));
        let mut is_whole = true;
        let (thought, scores) = self.runtime.block_on(run.evaluate(evaluation, |row, mark, thought| {
            let has_ended = matches!(thought.status, Status::Done | Status::Failed);
            let added = [
                ("contender", json!(mark.contender)),
                ("right", json!(has_ended.then_some(mark.right))),
                ("expected", json!(mark.expected)),
                ("score", json!(has_ended.then_some(mark.score))),
            ];
            let added = added.into_iter().map(|(name, value)| (name.into(), value)).collect();
            let write = || output.iter_mut().try_for_each(|output| output.write(row, thought, &added));
            let number = mark.path.parse().unwrap_or_default();
            watchers.row_ended(number, thought, false, write).inspect_err(|_| is_whole = false)
        }));
        watchers.end(&thought);
        finish(output, is_whole)?;
        watchers.summarise(&thought, None);
        Ok((thought, scores))
    }

    pub fn tune(&self, prepared: &PreparedRun, run: Run, tuning: &Tuning) -> (Thought, Option<Tuned>) {
        let (run, watchers) = self.watch(prepared, run, None);
        let live = watchers.live.clone();
        let tell = move |sentence: &str| live.cleared(|| aside(print::tame(sentence)));
        let (thought, tuned) = self.runtime.block_on(run.tune(tuning, tell));
        watchers.end(&thought);
        watchers.summarise(&thought, None);
        (thought, tuned)
    }

    fn watch<'a>(&self, prepared: &'a PreparedRun, run: Run, rows: Option<usize>) -> (Run, Watchers<'a>) {
        let brain = prepared.brain();
        let watchers = Watchers {
            prepared,
            live: Live::start(brain, rows),
            trace: self.traces.as_ref().map(|traces| Arc::new(traces.tracer().begin(brain.name()))),
            is_stored: run.id().is_some(),
            tally: Tally::default(),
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

/// An output that lacks rows must not replace the one before.
fn finish(output: Option<Output>, is_whole: bool) -> io::Result<()> {
    let written = output.filter(|_| is_whole).map(Output::finish).transpose()?;
    written.flatten().into_iter().for_each(summary::written);
    Ok(())
}

impl Watchers<'_> {
    fn row_ended(
        &mut self,
        number: u32,
        thought: &Thought,
        is_on_terminal: bool,
        write: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        self.tally.add(thought);
        self.trace.iter().for_each(|trace| trace.forget_row(number));
        self.live.row_ended(thought.status, is_on_terminal, write)
    }

    fn end(&self, thought: &Thought) {
        self.live.stop();
        self.trace.iter().for_each(|trace| trace.end(thought));
    }

    fn summarise(&self, thought: &Thought, rows: Option<usize>) {
        let spec = self.prepared.spec();
        let circumstances = Circumstances {
            is_stored: self.is_stored,
            calls_made_here: spec.workers.is_none().then(|| self.live.answered()),
            rows,
            review_sheet: spec.batch.as_ref().and_then(|batch| batch.output.as_deref()),
        };
        self.tally.print(thought, &circumstances);
    }
}
