//! Starts a batch, an evaluation or a tuning on an upload.

use std::sync::Arc;

use swarm_brain::tune::TuningSpec;
use swarm_brain::{BatchSpec, EvaluationSpec, RunSpec};

use super::live::{Audience, Job};
use super::state::RunManager;
use super::threads::off_thread;
use crate::catalog::Served;
use crate::fault::Fault;
use crate::uploads::Upload;

/// Where in its upload's folder a tuning writes the winner.
const TUNED_BRAIN: &str = "tuned";

pub(crate) struct TableJob {
    pub upload: String,
    pub sheet: Option<String>,
    /// A column, or a template over columns.
    pub task: Option<String>,
    pub vars: Vec<(String, String)>,
    pub work: TableWork,
}

/// Each has only the fields that a request may set. The file, the sheet and the task are filled in here.
pub(crate) enum TableWork {
    Batch { sample: Option<usize>, cache: bool },
    Evaluation(EvaluationSpec),
    Tuning { spec: TuningSpec, minutes: Option<u32> },
}

impl TableJob {
    fn into_spec(self, served: &Served, kept: &Upload) -> Result<RunSpec, Fault> {
        let mut spec = RunSpec::clone(&served.spec);
        spec.upload = Some(kept.id.clone());
        spec.asked_vars = self.vars;
        let table =
            || kept.table().ok_or_else(|| Fault::conflict("the upload is no table", "send a workbook or a CSV file"));
        match self.work {
            TableWork::Batch { sample, cache } => {
                spec.cache |= cache;
                let batch = spec.batch.insert(BatchSpec::default());
                batch.file = kept.table().unwrap_or_else(|| kept.folder_of_files());
                batch.sheet = self.sheet;
                batch.task = self.task;
                batch.rows = sample;
            }
            TableWork::Evaluation(evaluation) => {
                let evaluation = spec.evaluation.insert(evaluation);
                evaluation.file = table()?;
                evaluation.sheet = self.sheet;
                evaluation.task = self.task;
            }
            TableWork::Tuning { spec: tuning, minutes } => {
                if tuning.from_table_alone {
                    spec.brain = table()?;
                    spec.choices.vars.clear();
                }
                // Of two limits with one name the later holds, and that is the server's.
                spec.choices.limits.splice(..0, minutes.map(|minutes| ("Time".into(), format!("{minutes}m"))));
                let tuning = spec.tuning.insert(tuning);
                tuning.file = table()?;
                tuning.output = kept.folder.join(TUNED_BRAIN);
                tuning.sheet = self.sheet;
                tuning.task = self.task;
            }
        }
        Ok(spec)
    }
}

impl RunManager {
    /// Gives the run's id. The staged upload is used up, unless this is only a sample of it.
    pub async fn start_on_table(self: Arc<Self>, served: Served, asked: TableJob) -> Result<String, Fault> {
        let place = self.place()?;
        let staged = self.uploads.staged(&asked.upload)?;
        let is_sample = matches!(asked.work, TableWork::Batch { sample: Some(_), .. });
        let manager = self.clone();
        let sent = staged.clone();
        let prepare = move || {
            let kept = manager.uploads.keep(&sent)?;
            let prepared = asked.into_spec(&served, &kept);
            let prepared = prepared.and_then(|spec| manager.catalog.prepare(&served, spec).map_err(Fault::of_request));
            let prepared = prepared.map_err(|fault| kept.as_sent(fault)).inspect_err(|_| kept.delete())?;
            let audience = Audience::default();
            Ok((Job { warning: served.warning(), name: served.name, prepared, task: String::new(), audience }, kept))
        };
        let (job, kept) = self.with_files(prepare).await?;
        let started = self.begin(job, place).await.inspect_err(|_| kept.delete())?;
        if !is_sample {
            off_thread(move || staged.delete()).await?;
        }
        Ok(started.id)
    }
}
