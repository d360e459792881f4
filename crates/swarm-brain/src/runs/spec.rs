//! All that is needed to set a run up, now or when it is resumed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::choices::Choices;
use super::evaluation::EvaluationSpec;
use crate::load::SetupError;
use crate::models::{default_local_model, first_local_model};
use crate::tune::{TuningSpec, frame_brain};
use crate::{Attachment, Brain, BrainSource, History, Loader, PastRun, Problem, ProblemKind, remote};

/// It is raised only for a field that an earlier release must not pass over. The first release stored none.
const VERSION: u32 = 2;
/// That of a spec which sets no field that the first release lacked.
const PLAIN_VERSION: u32 = 1;

/// All that is needed to set a run, a batch or an evaluation up. It is stored with the run, so that any program can
/// go on with a run that another began.
// Stored fields may be added, and never changed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RunSpec {
    version: u32,
    /// The folder from which its paths start. It must be the current one when the run is prepared.
    pub folder: PathBuf,
    /// A folder, a YAML file, or the name of a [built-in](Loader::built_in) brain.
    pub brain: PathBuf,
    /// What is changed in the brain.
    #[serde(flatten)]
    pub choices: Choices,
    /// Whether it reuses the replies to identical calls in earlier runs.
    pub cache: bool,
    /// Whether the brain may read the path or address that its task names. See [`Run::may_read`](crate::Run::may_read).
    #[serde(rename = "task_is_argument")]
    pub may_read_task: bool,
    /// The earlier inputs and results of a chat.
    pub chat: Vec<(String, String)>,
    /// The pictures and documents that go with its task.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// Values of `Vars` that came with a request. They are trusted no more than a task, like a batch's columns.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub asked_vars: Vec<(String, String)>,
    /// The id of the files that it was sent, which are deleted with it.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upload: Option<String>,
    /// Whether it has no task, and only brings the brain's `Knowledge` up to date.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_learns: bool,
    /// Whether its user wants every layer's results, so that the run keeps its signals.
    #[serde(rename = "all")]
    pub shows_all_layers: bool,
    /// Whether its user wants JSON. The library only remembers that.
    #[serde(rename = "json")]
    pub shows_json: bool,
    /// Its table, if it is a batch.
    pub batch: Option<BatchSpec>,
    /// Its table and its contenders, if it is an evaluation.
    #[serde(rename = "eval")]
    pub evaluation: Option<EvaluationSpec>,
    /// Its table and what may be tried, if it is a tuning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tuning: Option<TuningSpec>,
    /// Where its rows run, if it is a batch on workers.
    #[serde(rename = "temporal", skip_serializing_if = "Option::is_none")]
    pub workers: Option<WorkersSpec>,
}

/// A batch's table.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BatchSpec {
    /// The table's file or folder.
    pub file: PathBuf,
    /// Its sheet, if it is a workbook. The default is the first that is visible and has rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// The column that holds the tasks, or a template over columns.
    pub task: Option<String>,
    /// The file to which the program writes the rows. It then gets every row, even from a batch that stops early.
    pub output: Option<PathBuf>,
    /// The size of a sample, which is run in the place of all rows. Its rows keep their signals, for an
    /// [`Estimator`](crate::Estimator).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<usize>,
    /// Another number gives another sample.
    #[serde(default)]
    pub seed: u64,
    /// Whether it runs only what its output lacks, and how.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub update: Option<UpdateSpec>,
    /// Of the table as it was when the batch began. It is empty until then.
    pub(super) fingerprint: String,
}

/// How a batch updates its output.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UpdateSpec {
    /// The column of the rows' ids. The default is that of the update before. Without any, a row is known by all its
    /// cells.
    pub key: Option<String>,
    /// Whether the rows that were finished before an edit to the brain are run again.
    #[serde(skip)]
    pub redo: bool,
}

/// The workers of a batch.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorkersSpec {
    /// That of their Temporal server.
    pub address: String,
    /// Of the brain that they run. It is empty until the batch begins.
    pub(super) version: String,
}

impl RunSpec {
    /// One run of this brain, from the current folder.
    pub fn new(brain: impl Into<PathBuf>) -> Self {
        let folder = std::env::current_dir().unwrap_or_default();
        Self { version: PLAIN_VERSION, folder, brain: brain.into(), ..Self::default() }
    }

    /// How a stored run was set up.
    ///
    /// # Errors
    /// If the history cannot be read, or the run was stored with a program's own recipe or by a newer version.
    pub fn of(history: &History, run: &PastRun) -> Result<Self, SetupError> {
        let recipe = history.recipe(run)?;
        if recipe["version"].as_u64().is_some_and(|version| version > VERSION.into()) && recipe["brain"].is_string() {
            let message = format!("run {} was started by a newer version of swarm", run.id);
            return Err(Problem::new(message, "upgrade swarm").into());
        }
        let spec = serde_json::from_value::<Self>(recipe).ok().filter(|spec| !spec.brain.as_os_str().is_empty());
        let mut spec = spec.ok_or_else(|| {
            let message = format!("run {} was started by another program, which set it up in its own way", run.id);
            Problem::new(message, "resume it with the program that started it")
        })?;
        let began_with = spec.choices.local_model.unwrap_or_else(first_local_model);
        spec.choices.local_model = Some(began_with).filter(|model| *model != default_local_model());
        Ok(spec)
    }

    /// Adds the choices that a user makes on resuming, such as a higher limit.
    ///
    /// # Errors
    /// If there are any, and the rows run on workers.
    pub fn amend(&mut self, later: Choices) -> Result<(), Problem> {
        if self.workers.is_some() && later != Choices::default() {
            let hint = "resume it with no change to its models, its limits or what it is allowed";
            return Err(Problem::new("this batch runs as its workers were started", hint));
        }
        self.choices.add(later);
        Ok(())
    }

    /// Loads its brain, with its choices.
    ///
    /// # Errors
    /// If there is no such brain, if it has mistakes, or if it is for workers and cannot run on them.
    pub fn load(&self, loader: &Loader) -> Result<Brain, SetupError> {
        self.require_own_folder()?;
        let mut loader = self.choices.apply_to(loader);
        // The models of such a brain need no entry and no key here.
        loader.elsewhere = self.workers.is_some() || loader.is_for_tests;
        let source = self.source(&loader)?;
        if source.is_none() {
            loader = loader.without_replaced_models();
        }
        let brain = loader.load_source(&source.unwrap_or_else(frame_brain))?;
        if self.workers.is_some() {
            remote::admit(&brain)?;
        }
        Ok(brain)
    }

    /// None for a tuning from a table alone.
    pub(super) fn source(&self, loader: &Loader) -> Result<Option<BrainSource>, Problem> {
        if self.tuning.as_ref().is_some_and(|tuning| tuning.from_table_alone) {
            return Ok(None);
        }
        // Of one that is there but is no brain, loading says what it lacks.
        let source = loader.locate(&self.brain)?.or_else(|| self.brain.exists().then(|| BrainSource::at(&self.brain)));
        source.map(Some).ok_or_else(|| {
            let message = format!("there is no brain `{}`", self.brain.display());
            Problem::of_kind(ProblemKind::NoSuchBrain, message, "give a folder or a YAML file")
        })
    }

    /// Whether it passes one task through its brain.
    pub fn is_one_task(&self) -> bool {
        self.batch.is_none() && self.evaluation.is_none() && self.tuning.is_none() && !self.only_learns
    }

    /// These names are stored.
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self { tuning: Some(_), .. } => "tuning",
            Self { evaluation: Some(_), .. } => "evaluation",
            Self { batch: Some(BatchSpec { rows: Some(_), .. }), .. } => "sample",
            Self { batch: Some(_), .. } => "batch",
            Self { only_learns: true, .. } => "learning",
            _ => "run",
        }
    }

    pub(super) fn is_sample(&self) -> bool {
        self.batch.as_ref().is_some_and(|batch| batch.rows.is_some())
    }

    /// Itself, with the lowest version that knows all that it says.
    pub(super) fn as_stored(&self) -> Self {
        let is_plain = self.attachments.is_empty()
            && self.asked_vars.is_empty()
            && !self.only_learns
            && self.tuning.is_none()
            && self.choices.ocr.is_none()
            && self.choices.encoding.is_none()
            && self.batch.as_ref().is_none_or(|batch| batch.sheet.is_none() && batch.update.is_none())
            && !self.is_sample()
            && self.evaluation.as_ref().is_none_or(|evaluation| {
                evaluation.sheet.is_none() && evaluation.also_expect.is_empty() && evaluation.metric.is_none()
            });
        let mut stored = Self { version: if is_plain { self.version } else { VERSION }, ..self.clone() };
        stored.choices.local_model.get_or_insert_with(default_local_model);
        stored
    }

    /// From any other folder its paths could lead to other files.
    pub(super) fn require_own_folder(&self) -> Result<(), Problem> {
        let real = |folder: &Path| folder.canonicalize().ok();
        if self.folder.as_os_str().is_empty() || real(&self.folder) == real(Path::new(".")) {
            return Ok(());
        }
        let message = format!("the run's paths start from {}, which is not the current folder", self.folder.display());
        Err(Problem::wrong_choice("folder", message, "go on with it from there"))
    }
}
