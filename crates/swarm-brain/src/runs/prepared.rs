//! From a [`RunSpec`] to a [`Run`], new or resumed.

use std::path::Path;

use super::resumption::Resumption;
use super::spec::RunSpec;
use crate::eval::Evaluation;
use crate::load::SetupError;
use crate::text::same_name;
use crate::tune::Tuning;
use crate::{Brain, History, Journal, Loader, PastRun, Problem, ProblemKind, Run, Table, remote};

/// A tuning that is given none of these limits has this much time.
const BUDGETS: [&str; 4] = ["Time", "TotalCalls", "Tokens", "Cost"];
const TIME_FOR_A_TUNING: &str = "30m";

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
    /// [`Run::batch`], after [`PreparedRun::start_update`] or [`PreparedRun::resume_update`].
    Update,
    /// [`Run::tune`].
    Tuning(Box<Tuning>),
}

impl RunSpec {
    /// Refuses all that can be refused before a call is made. It blocks, and stores nothing.
    ///
    /// # Errors
    /// If a brain cannot be loaded or the table read, or if the run has begun and its table has changed since.
    pub fn prepare(mut self, loader: &Loader) -> Result<PreparedRun, SetupError> {
        let is_a_budget = |(name, _): &(String, String)| BUDGETS.iter().any(|budget| same_name(budget, name));
        if self.tuning.is_some() && !self.choices.limits.iter().any(is_a_budget) {
            self.choices.limits.push(("Time".into(), TIME_FOR_A_TUNING.into()));
        }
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
        self.asked_vars = brain.changed_vars(&self.asked_vars)?;
        if self.batch.is_some() || self.evaluation.is_some() || self.tuning.is_some() {
            self.require_own_folder()?;
        }
        if let Some(spec) = &self.tuning {
            let tuning = Tuning::prepare(spec, &brain, self.source(loader)?.as_ref(), &self.choices.apply_to(loader))?;
            self.tuning
                .iter_mut()
                .try_for_each(|spec| require_unchanged(&mut spec.fingerprint, tuning.fingerprint(), &spec.file))?;
            let work = Work::Tuning(tuning.into());
            self.check_outputs(&work)?;
            return Ok(PreparedRun { spec: self, brain, work });
        }
        let work = match (&mut self.batch, &mut self.evaluation) {
            (None, None) if self.only_learns => Work::Learning,
            (None, None) => Work::Task,
            (Some(batch), None) if batch.update.is_some() => {
                batch.updated_output(self.workers.is_some())?;
                Work::Update
            }
            (Some(batch), None) if batch.rows.is_some() && self.workers.is_some() => {
                return Err(Problem::wrong_choice("rows", "a sample cannot be handed to workers", "run it here").into());
            }
            (Some(batch), None) => {
                let dialect = brain.dialect(batch.sheet.as_deref());
                let mut table = Table::open_as(&batch.file, batch.task.as_deref(), dialect)?;
                require_unchanged(&mut batch.fingerprint, table.fingerprint(), &batch.file)?;
                batch.rows.into_iter().try_for_each(|rows| table.keep_sample(rows, batch.seed))?;
                Work::Batch(table)
            }
            (None, Some(spec)) => {
                let evaluation = spec.evaluation(&brain, loader)?;
                require_unchanged(&mut spec.fingerprint, evaluation.table().fingerprint(), &spec.file)?;
                Work::Evaluation(evaluation.into())
            }
            (Some(_), Some(_)) => {
                let message = "a run cannot be both a batch and an evaluation";
                return Err(Problem::wrong_choice("batch", message, "leave one of the two out").into());
            }
        };
        self.check_outputs(&work)?;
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

fn require_unchanged(fingerprint: &mut String, now: &str, file: &Path) -> Result<(), Problem> {
    if set_or_compare(fingerprint, now) {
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
            Work::Task | Work::Batch(_) | Work::Update => self.brain.has_checkpoints(),
            Work::Learning | Work::Tuning(_) => false,
        }
    }

    /// Starts a new run in the history, or without one a run that stores nothing. A batch or an evaluation is listed
    /// under its file's name, and takes no `task`.
    ///
    /// # Errors
    /// If the history cannot be written, or the output belongs to updates or to another process.
    pub fn start(&self, history: Option<&History>, task: &str) -> Result<Run, SetupError> {
        self.refuse_an_update()?;
        let Some(history) = history else { return Ok(self.run(task)) };
        let claim = self.claim_output(history)?;
        let recipe = serde_json::to_value(self.spec.as_stored()).map_err(|error| {
            Problem::of_kind(
                ProblemKind::HistoryUnusable,
                format!("the run cannot be stored: {error}"),
                "rename the folder or file",
            )
        })?;
        let batch_file = self.spec.batch.as_ref().map(|batch| &batch.file);
        let file = batch_file.or(self.spec.evaluation.as_ref().map(|evaluation| &evaluation.file));
        let file = file.or(self.spec.tuning.as_ref().map(|tuning| &tuning.file));
        let as_sent = |file: &'_ std::path::PathBuf| match (&self.spec.upload, self.work()) {
            (Some(_), Work::Batch(table)) if table.is_folder() => format!("{} files", table.rows_in_file()),
            (Some(_), _) => file.file_name().unwrap_or_default().to_string_lossy().into(),
            (None, _) => file.to_string_lossy().into(),
        };
        let file_name = file.map(as_sent);
        let mut journal = history.start(self.brain.name(), file_name.as_deref().unwrap_or(task), &recipe)?;
        if !self.spec.is_one_task() || self.spec.upload.is_some() {
            journal.describe(self.spec.kind(), self.spec.upload.as_deref())?;
        }
        self.keep_rows(&mut journal, claim)?;
        Ok(self.stored_run(journal, task))
    }

    /// Goes on with a stored run, whose journal [`History::resume`] gave. Any choices that were
    /// [added](RunSpec::amend) are stored too.
    ///
    /// # Errors
    /// If a question does not take its ruling, or the history cannot be written.
    pub fn resume(&self, mut journal: Journal, run: &PastRun, resumption: &Resumption) -> Result<Run, SetupError> {
        self.refuse_an_update()?;
        let is_unfinished = matches!(run.status.as_str(), "running" | "interrupted");
        if self.spec.workers.is_some() && resumption.retry_failed && is_unfinished {
            let hint = "let it end before its failed rows are tried again";
            return Err(Problem::wrong_choice("retry_failed", "this batch has not ended", hint).into());
        }
        let claim = self.claim_output(&journal.history())?;
        self.check_review_sheet(&run.id)?;
        self.apply(resumption, &journal)?;
        self.keep_rows(&mut journal, claim)?;
        Ok(self.stored_run(journal, &run.task))
    }

    /// Nothing is changed unless all of the rulings can be given.
    pub(super) fn apply(&self, resumption: &Resumption, journal: &Journal) -> Result<(), SetupError> {
        let rulings = resumption.rulings(journal)?;
        if !rulings.is_empty() {
            journal.answer_each(&rulings)?;
        }
        if resumption.retry_failed {
            journal.retry_failed()?;
        }
        Ok(journal.set_recipe(&self.spec.as_stored())?)
    }

    fn refuse_an_update(&self) -> Result<(), Problem> {
        match self.work {
            Work::Update => Err(Problem::new("this run updates an output", "start or resume it as an update")),
            _ => Ok(()),
        }
    }

    pub(crate) fn stored_run(&self, mut journal: Journal, task: &str) -> Run {
        if self.spec.cache {
            journal.use_cache();
        }
        self.run(task).journal(journal)
    }

    fn run(&self, task: &str) -> Run {
        let spec = &self.spec;
        let mut run = spec.chat.iter().fold(Run::new(&self.brain), |run, (input, result)| run.after(input, result));
        run = spec.attachments.iter().cloned().fold(run, Run::attach);
        run.options.asked_vars.clone_from(&spec.asked_vars);
        if spec.may_read_task {
            run = run.may_read(task);
        }
        if spec.shows_all_layers || spec.is_sample() {
            run = run.keep_signals();
        }
        let batch_has_output =
            spec.batch.as_ref().is_some_and(|batch| batch.output.is_some() && batch.update.is_none());
        if batch_has_output || spec.evaluation.as_ref().is_some_and(|evaluation| evaluation.output.is_some()) {
            run = run.report_every_row();
        }
        run
    }
}
