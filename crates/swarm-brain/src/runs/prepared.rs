//! From a [`RunSpec`] to a [`Run`], new or resumed.

use std::path::Path;

use super::error::SetupError;
use super::spec::RunSpec;
use crate::eval::Evaluation;
use crate::{Brain, History, Journal, Loader, PastRun, Problem, ProblemKind, Question, Ruling, Run, Table, remote};

/// A [`RunSpec`] whose brains are loaded and whose table is checked.
pub struct PreparedRun {
    spec: RunSpec,
    brain: Brain,
    work: Work,
}

/// What a [`PreparedRun`] does, and so which method of its [`Run`] to call.
#[non_exhaustive]
pub enum Work {
    /// [`Run::think`].
    Task,
    /// [`Run::batch`].
    Batch(Table),
    /// [`Run::evaluate`].
    Evaluation(Box<Evaluation>),
    /// [`Run::learn`].
    Learning,
}

/// What is done to a stored run before it goes on.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Resumption {
    /// A ruling on some of the questions that [wait](History::waiting).
    pub ruling: Option<(Vec<Question>, Ruling)>,
    /// Whether the failures that the run went past get fresh attempts too.
    pub retry_failed: bool,
}

impl RunSpec {
    /// Refuses all that can be refused before a call is made. It blocks, and stores nothing.
    ///
    /// # Errors
    /// If a brain cannot be loaded or the table read, or if the run has begun and its table has changed since.
    pub fn prepare(self, loader: &Loader) -> Result<PreparedRun, SetupError> {
        let brain = self.load(loader)?;
        self.prepare_with(brain, loader)
    }

    /// As [`prepare`](Self::prepare), for a program that keeps the brain that [`load`](Self::load) gave it.
    ///
    /// # Errors
    /// The same.
    pub fn prepare_with(mut self, brain: Brain, loader: &Loader) -> Result<PreparedRun, SetupError> {
        if let Some(workers) = &mut self.workers
            && !set_or_compare(&mut workers.version, &remote::version(&brain))
        {
            let message = "the brain has changed since its rows were handed to the workers";
            return Err(Problem::new(message, "put it back as it was, or start a new batch").into());
        }
        if self.batch.is_some() || self.evaluation.is_some() {
            self.require_own_folder()?;
        }
        let work = match (&mut self.batch, &mut self.evaluation) {
            (None, None) if self.only_learns => Work::Learning,
            (None, None) => Work::Task,
            (Some(batch), None) => {
                let table = Table::open_as(&batch.file, batch.task.as_deref(), brain.dialect(batch.sheet.as_deref()))?;
                require_unchanged(&mut batch.fingerprint, &table, &batch.file)?;
                Work::Batch(table)
            }
            (None, Some(spec)) => {
                let evaluation = spec.evaluation(&brain, loader)?;
                require_unchanged(&mut spec.fingerprint, evaluation.table(), &spec.file)?;
                Work::Evaluation(evaluation.into())
            }
            (Some(_), Some(_)) => {
                let message = "a run cannot be both a batch and an evaluation";
                return Err(Problem::wrong_choice("batch", message, "leave one of the two out").into());
            }
        };
        Ok(PreparedRun { spec: self, brain, work })
    }
}

/// Notes `now` for a run that has not begun, and otherwise says whether it is still what was noted.
fn set_or_compare(noted: &mut String, now: &str) -> bool {
    if noted.is_empty() {
        *noted = now.into();
    }
    noted == now
}

fn require_unchanged(fingerprint: &mut String, table: &Table, file: &Path) -> Result<(), Problem> {
    if set_or_compare(fingerprint, table.fingerprint()) {
        return Ok(());
    }
    let message = format!("{} has changed since the run began", file.display());
    Err(Problem::of_kind(ProblemKind::MustStartAnew, message, "put it back as it was, or start anew"))
}

impl PreparedRun {
    /// What it was made from.
    pub fn spec(&self) -> &RunSpec {
        &self.spec
    }

    /// Its brain.
    pub fn brain(&self) -> &Brain {
        &self.brain
    }

    /// What it does.
    pub fn work(&self) -> &Work {
        &self.work
    }

    /// Whether one of its brains has a checkpoint, at which a run can wait only in a history.
    pub fn may_wait(&self) -> bool {
        match &self.work {
            Work::Evaluation(evaluation) => evaluation.brains().any(Brain::has_checkpoints),
            Work::Task | Work::Batch(_) => self.brain.has_checkpoints(),
            Work::Learning => false,
        }
    }

    /// Starts a new run in the history, or without one a run that stores nothing. A batch or an evaluation is listed
    /// under its file's name, and takes no `task`.
    ///
    /// # Errors
    /// If the history cannot be written.
    pub fn start(&self, history: Option<&History>, task: &str) -> Result<Run, SetupError> {
        let Some(history) = history else { return Ok(self.run(task)) };
        let recipe = serde_json::to_value(self.spec.as_stored()).map_err(|error| {
            Problem::of_kind(
                ProblemKind::HistoryUnusable,
                format!("the run cannot be stored: {error}"),
                "rename the folder or file",
            )
        })?;
        let batch_file = self.spec.batch.as_ref().map(|batch| &batch.file);
        let file = batch_file.or(self.spec.evaluation.as_ref().map(|evaluation| &evaluation.file));
        let file_name = file.map(|file| file.to_string_lossy());
        let journal = history.start(self.brain.name(), file_name.as_deref().unwrap_or(task), &recipe)?;
        Ok(self.stored_run(journal, task))
    }

    /// Goes on with a stored run, whose journal [`History::resume`] gave. Any choices that were
    /// [added](RunSpec::amend) are stored too.
    ///
    /// # Errors
    /// If a question does not take its ruling, or the history cannot be written.
    pub fn resume(&self, journal: Journal, run: &PastRun, resumption: &Resumption) -> Result<Run, SetupError> {
        let is_unfinished = matches!(run.status.as_str(), "running" | "interrupted");
        if self.spec.workers.is_some() && resumption.retry_failed && is_unfinished {
            let hint = "let it end before its failed rows are tried again";
            return Err(Problem::wrong_choice("retry_failed", "this batch has not ended", hint).into());
        }
        if let Some((questions, ruling)) = &resumption.ruling {
            journal.answer(questions, ruling)?;
        }
        if resumption.retry_failed {
            journal.retry_failed()?;
        }
        journal.set_recipe(&self.spec.as_stored())?;
        Ok(self.stored_run(journal, &run.task))
    }

    fn stored_run(&self, mut journal: Journal, task: &str) -> Run {
        if self.spec.cache {
            journal.use_cache();
        }
        self.run(task).journal(journal)
    }

    fn run(&self, task: &str) -> Run {
        let spec = &self.spec;
        let mut run = spec.chat.iter().fold(Run::new(&self.brain), |run, (input, result)| run.after(input, result));
        run = spec.attachments.iter().cloned().fold(run, Run::attach);
        if spec.may_read_task {
            run = run.may_read(task);
        }
        if spec.shows_all_layers {
            run = run.keep_signals();
        }
        let batch_has_output = spec.batch.as_ref().is_some_and(|batch| batch.output.is_some());
        if batch_has_output || spec.evaluation.as_ref().is_some_and(|evaluation| evaluation.output.is_some()) {
            run = run.report_every_row();
        }
        run
    }
}
