//! The file that a prepared run writes its rows to, and the updates of that file.

use std::io::{self, Write};
use std::path::Path;

use super::prepared::{PreparedRun, Work};
use super::resumption::Resumption;
use super::spec::{BatchSpec, RunSpec, UpdateSpec};
use crate::batch::{Setting, Wishes};
use crate::journal::OutputClaim;
use crate::load::SetupError;
use crate::output::{Columns, Ids, Previous, check_output, check_path};
use crate::{Brain, History, Journal, Output, PastRun, Problem, Run, Table, Update};

impl RunSpec {
    fn output_path(&self) -> Option<&Path> {
        let of_batch = self.batch.as_ref().and_then(|batch| batch.output.as_deref());
        of_batch.or_else(|| self.evaluation.as_ref()?.output.as_deref())
    }

    /// Refuses the files that cannot be written.
    pub(super) fn check_outputs(&self, work: &Work) -> Result<(), Problem> {
        if let Some(tuning) = &self.tuning {
            return tuning.report.iter().try_for_each(|report| match report.starts_with(&tuning.output) {
                true => Err(Problem::wrong_choice(
                    "report",
                    "the report would lie in the winner's folder",
                    "give a name outside it",
                )),
                false => check_path(report, &tuning.file, "report", &["html", "htm"]),
            });
        }
        let (input, rows) = match (work, &self.batch, &self.evaluation) {
            (Work::Batch(table), Some(batch), _) => (&batch.file, table.len()),
            (Work::Update, Some(batch), _) => (&batch.file, 0),
            (Work::Evaluation(evaluation), _, Some(spec)) => (&spec.file, evaluation.runs()),
            _ => return Ok(()),
        };
        self.output_path().into_iter().try_for_each(|output| check_output(output, input, rows))?;
        let report = self.evaluation.as_ref().and_then(|spec| spec.report.as_ref());
        report.into_iter().try_for_each(|report| check_path(report, input, "report", &["html", "htm"]))
    }
}

impl BatchSpec {
    /// Its output, if that is one that can be updated.
    pub(super) fn updated_output(&self, has_workers: bool) -> Result<&Path, Problem> {
        match &self.output {
            _ if has_workers => Err(Problem::wrong_choice("update", "workers cannot update an output", "run it here")),
            _ if self.rows.is_some() => Err(Problem::wrong_choice("rows", "an update takes no sample", "leave it out")),
            None => Err(Problem::wrong_choice("output", "an update needs an output", "name the file")),
            Some(output) => Ok(output),
        }
    }
}

impl PreparedRun {
    /// Where the rows of its batch or evaluation go: to the spec's `output`, or else as JSON Lines to `stream`. None if
    /// there is neither. An [`Update`] writes its own.
    ///
    /// # Errors
    /// If no file can be made.
    pub fn output(&self, run: &Run, stream: Option<Box<dyn Write + Send>>) -> io::Result<Option<Output>> {
        let (table, columns) = match (self.work(), &self.spec().evaluation) {
            (Work::Batch(table), _) => {
                let ids = run.id().map_or(Ids::Never, |run| Ids::WhereRowsWait(run.into()));
                (table, Columns { has_confidence: self.brain().has_confidence(), ids, ..Columns::default() })
            }
            (Work::Evaluation(evaluation), Some(spec)) => {
                let scorer = spec.scorer.to_lowercase();
                let columns = Columns {
                    added: &["contender", "right"],
                    has_score: scorer == "fields" || scorer == "f1" || scorer.ends_with(".lua"),
                    has_confidence: evaluation.brains().any(Brain::has_confidence),
                    ids: Ids::Never,
                };
                (evaluation.table(), columns)
            }
            _ => return Ok(None),
        };
        let Some(path) = self.spec().output_path() else {
            return Ok(stream.map(|stream| Output::to_stream(stream, table, columns)));
        };
        let output = Output::to_file(path, table, columns)?;
        Ok(Some(if run.options.journal.as_ref().is_some_and(Journal::is_resumed) { output.resumed() } else { output }))
    }

    /// Refuses to replace an output that is being written, or that updates have built up.
    pub(super) fn claim_output(&self, history: &History) -> Result<Option<OutputClaim>, SetupError> {
        let Some(path) = self.spec().output_path() else { return Ok(None) };
        let claim = history.claim_output(path)?;
        let owner = history.owner_of(&claim)?.filter(|_| path.exists());
        if owner.is_some() && self.spec().is_sample() {
            let message = format!("{} holds a whole batch, and this sample would replace it", path.display());
            return Err(Problem::wrong_choice("output", message, "give the sample another name").into());
        }
        if owner.is_some_and(|owner| owner.is_updated) {
            let message = format!("{} has been built up by updates, and this would replace it", path.display());
            return Err(Problem::wrong_choice("update", message, "delete it to start anew, or update it").into());
        }
        Ok(Some(claim))
    }

    /// Has a batch note its rows, for the page and for a later update.
    pub(super) fn keep_rows(&self, journal: &mut Journal, claim: Option<OutputClaim>) -> Result<(), SetupError> {
        let (Work::Batch(table), None) = (self.work(), &self.spec().workers) else { return Ok(()) };
        match claim.filter(|_| !self.spec().is_sample()) {
            Some(claim) => journal.keep_rows(&claim, table.columns())?,
            None => journal.keep_rows_of_no_output(table.columns())?,
        };
        Ok(())
    }

    /// A review sheet is written again with what people have added to it, so it may hold nothing that cannot be kept.
    pub(super) fn check_review_sheet(&self, run: &str) -> Result<(), Problem> {
        let (Work::Batch(table), Some(path), true) = (self.work(), self.spec().output_path(), self.may_wait()) else {
            return Ok(());
        };
        let previous = Previous::read(path, table.columns(), None).ok().flatten();
        let of_this_run = previous.filter(|previous| !previous.lines_by_id(run).is_empty());
        of_this_run.iter().try_for_each(Previous::require_nothing_but_a_table)
    }

    fn update_spec(&self) -> Result<(&BatchSpec, &UpdateSpec, &Path), Problem> {
        let batch = self.spec().batch.as_ref().and_then(|batch| Some((batch, batch.update.as_ref()?)));
        let (batch, update) = batch.ok_or_else(|| Problem::wrong_choice("update", "this is no update", "set it"))?;
        Ok((batch, update, batch.updated_output(false)?))
    }

    /// Begins a [`Work::Update`], in the run that last wrote the output or else in a new one. It blocks, for a second
    /// if the input has only just changed.
    ///
    /// # Errors
    /// If the input or the output cannot be read, a key is repeated, or another process works on the output. No
    /// result is lost then.
    pub fn start_update(&self, history: &History) -> Result<(Run, Update), SetupError> {
        let (batch, update, output) = self.update_spec()?;
        let brain = self.brain();
        let claim = history.claim_output(output)?;
        let (table, growing) =
            Table::open_when_still(&batch.file, batch.task.as_deref(), brain.dialect(batch.sheet.as_deref()))?;
        let task = batch.task.clone().or_else(|| (!table.columns().is_empty()).then(|| table.task_column().into()));
        let owner = history.owner_of(&claim)?;
        let earlier = owner.as_ref().and_then(|owner| RunSpec::of(history, &owner.run).ok()?.batch).unwrap_or_default();
        let task = task.or(earlier.task).unwrap_or_default();
        // Without its key, each row that has been edited would come a second time.
        let key = update.key.clone().or(earlier.update.and_then(|update| update.key));
        let setting = Setting { brain: brain.clone(), output: output.into(), task, key, claim };
        let source = setting.source(table, growing)?;

        let mut spec = self.spec().as_stored();
        if let Some(batch) = &mut spec.batch {
            batch.task = Some(setting.task.clone()).filter(|task| !task.is_empty());
            batch.update = Some(UpdateSpec { key: setting.key.clone(), redo: false });
        }
        let input = batch.file.to_string_lossy();
        let (mut journal, ledger, previous) = match owner {
            Some(owner) => {
                let mut journal = history.resume(&owner.run)?;
                let ledger = journal.keep_rows(&setting.claim, source.columns())?;
                let previous = setting.read_output(Some(&ledger), source.columns())?;
                (journal, ledger, previous)
            }
            None => {
                let previous = setting.read_output(None, source.columns())?;
                let mut journal = history.start(brain.name(), &input, &spec)?;
                journal.describe(spec.kind(), None)?;
                let ledger = journal.keep_rows(&setting.claim, source.columns())?;
                (journal, ledger, previous)
            }
        };
        source.require_to_suit(&ledger)?;
        journal.set_recipe(&spec)?;
        ledger.begin_update(brain.name(), &input)?;
        let wishes = Wishes { redoes_outdated: update.redo, retries_failed: false };
        let update = Update::plan(setting, (&mut journal, ledger), previous, Some(source), wishes)?;
        Ok((self.stored_run(journal, ""), update))
    }

    /// As [`resume`](Self::resume), for a [`Work::Update`]. It goes on with the rows that are unfinished or have been
    /// ruled on, and does not read the input.
    ///
    /// # Errors
    /// The same, and those of [`start_update`](Self::start_update).
    pub fn resume_update(
        &self,
        mut journal: Journal,
        run: &PastRun,
        resumption: &Resumption,
    ) -> Result<(Run, Update), SetupError> {
        let (batch, update, output) = self.update_spec()?;
        let history = journal.history();
        let claim = history.claim_output(output)?;
        if let Some(later) = history.owner_of(&claim)?.filter(|owner| owner.run.id != run.id) {
            let message = format!("{} has since been written by run {}", output.display(), later.run.id);
            return Err(Problem::new(message, "go on with that run").into());
        }
        let ledger = journal.keep_rows(&claim, &[])?;
        let task = batch.task.clone().unwrap_or_default();
        let setting =
            Setting { brain: self.brain().clone(), output: output.into(), task, key: update.key.clone(), claim };
        let previous = setting.read_output(Some(&ledger), &[])?;
        self.apply(resumption, &journal)?;
        let wishes = Wishes { redoes_outdated: false, retries_failed: resumption.retry_failed };
        let update = Update::plan(setting, (&mut journal, ledger), previous, None, wishes)?;
        Ok((self.stored_run(journal, ""), update))
    }
}
