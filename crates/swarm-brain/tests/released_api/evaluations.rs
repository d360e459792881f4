//! The module `eval`.

use std::fmt::Debug;
use std::io;
use std::path::Path;

use serde::Serialize;
use swarm_brain::eval::{Band, Comparison, Contender, Decisions, Effort, Evaluation, Mark, Scores};
use swarm_brain::{Brain, LoadError, Problem, Run, Table, TableRow, Thought};

implements!(Evaluation: Clone);
implements!(Mark: Debug, Clone, PartialEq, Serialize);
implements!(Scores: Debug, Clone, PartialEq, Serialize);
implements!(Contender: Debug, Clone, Default, PartialEq, Serialize);
implements!(Effort: Debug, Copy, Default, PartialEq, Serialize);
implements!(Comparison: Debug, Clone, PartialEq, Serialize);
implements!(Decisions: Debug, Clone, Default, PartialEq, Serialize);
implements!(Band: Debug, Clone, PartialEq, Serialize);

fn evaluation_new(
    brain: &Brain,
    file: impl AsRef<Path>,
    task: Option<&str>,
    expect: &str,
) -> Result<Evaluation, Problem> {
    Evaluation::new(brain, file, task, expect)
}

fn methods_of_evaluation() {
    let _: fn(&mut Evaluation, usize, usize, u64) -> Result<(), Problem> = Evaluation::sample;
    let _: fn(&mut Evaluation, &str) -> Result<(), LoadError> = Evaluation::score_by;
    let _: fn(&mut Evaluation, &str, Option<&str>) -> Result<(), LoadError> = Evaluation::against_model;
    let _: fn(&Evaluation) -> &Table = Evaluation::table;
}

fn evaluation_against_brain(evaluation: &mut Evaluation, path: impl AsRef<Path>) -> Result<(), LoadError> {
    Evaluation::against_brain(evaluation, path)
}

/// The sink may borrow, and need not be `Send`.
fn run_evaluate(
    run: Run,
    evaluation: &Evaluation,
    sink: impl FnMut(&TableRow, &Mark, &Thought) -> io::Result<()>,
) -> impl Future<Output = (Thought, Option<Scores>)> {
    Run::evaluate(run, evaluation, sink)
}

fn run_evaluate_on_any_thread(
    run: Run,
    evaluation: &Evaluation,
    sink: impl FnMut(&TableRow, &Mark, &Thought) -> io::Result<()> + Send,
) -> impl Future<Output = (Thought, Option<Scores>)> + Send {
    Run::evaluate(run, evaluation, sink)
}

fn fields_of_mark(mark: Mark) {
    let _: u32 = mark.row;
    let _: String = mark.contender;
    let _: String = mark.path;
    let _: String = mark.task;
    let _: String = mark.expected;
    let _: String = mark.result;
    let _: bool = mark.right;
    let _: Option<String> = mark.error;
}

fn fields_of_scores(scores: Scores) {
    let _: u64 = scores.rows;
    let _: Vec<Contender> = scores.contenders;
    let _: Vec<Comparison> = scores.comparisons;
    let _: String = scores.verdict;
    let _: u64 = scores.disputed;
    let _: Vec<Vec<Mark>> = scores.disputes;
}

fn fields_of_contender(contender: Contender) {
    let _: String = contender.name;
    let _: Option<String> = contender.prompt;
    let _: u64 = contender.right;
    let _: f64 = contender.score;
    let _: [f64; 2] = contender.interval;
    let _: Effort = contender.per_row;
    let _: u64 = contender.failed;
    let _: Vec<Mark> = contender.failures;
    let _: Vec<Decisions> = contender.decisions;
}

fn fields_of_effort(effort: Effort) {
    let _: f64 = effort.calls;
    let _: f64 = effort.tokens;
    let _: f64 = effort.cost;
    let _: f64 = effort.seconds;
}

fn fields_of_comparison(comparison: Comparison) {
    let _: [String; 2] = comparison.between;
    let _: [u64; 2] = comparison.only;
    let _: f64 = comparison.p;
    let _: Option<String> = comparison.better;
}

fn fields_of_decisions(decisions: Decisions) {
    let _: String = decisions.layer;
    let _: u64 = decisions.rows;
    let _: f64 = decisions.any_right;
    let _: f64 = decisions.chosen_right;
    let _: Vec<f64> = decisions.by_samples;
    let _: Vec<Band> = decisions.by_agreement;
}

fn fields_of_band(band: Band) {
    let _: f64 = band.from;
    let _: u64 = band.rows;
    let _: f64 = band.score;
}
