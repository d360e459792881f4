//! All that is needed to set a run up, now or on `resume`.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use swarm_brain::{Brain, History, Home, Journal, Loader, remote};
use tempfile::TempDir;

use crate::args::{BrainArgs, Choices, EvalArgs, Store, View};
use crate::print::{aside, warning};
use crate::refusal::Refusal;
use crate::{examples, temporal};

/// This is stored with each run, so fields may be added and never changed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    /// The folder that the command was given in.
    pub folder: PathBuf,
    #[serde(flatten)]
    pub brain: BrainArgs,
    #[serde(flatten)]
    pub view: View,
    #[serde(flatten)]
    pub store: Store,
    /// Whether the task was given on the command line, so that the brain may read what it names.
    pub task_is_argument: bool,
    /// The earlier inputs and results of a chat.
    pub chat: Vec<(String, String)>,
    pub batch: Option<Batch>,
    pub eval: Option<EvalArgs>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temporal: Option<Temporal>,
}

/// Where a batch's workers are, and the version of the brain that they run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Temporal {
    pub address: String,
    pub version: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Batch {
    pub file: PathBuf,
    pub task: Option<String>,
    pub output: Option<PathBuf>,
    pub fingerprint: String,
}

impl Recipe {
    pub fn new(brain: BrainArgs, view: View, store: Store) -> Self {
        Self { folder: std::env::current_dir().unwrap_or_default(), brain, view, store, ..Self::default() }
    }

    /// Loads the brain, and refuses one that cannot run as asked.
    pub fn load(&self) -> Result<Brain, Refusal> {
        if self.temporal.is_some() {
            temporal::require()?;
            let (path, _scratch) = find(&self.brain.brain)?;
            let brain = remote::without_models(loader(&self.brain.choices)).load(path)?;
            return Ok(remote::admit(&brain).map(|()| brain)?);
        }
        let brain = load(&self.brain)?;
        self.admit(&brain).map(|()| brain)
    }

    pub fn admit(&self, brain: &Brain) -> Result<(), Refusal> {
        if self.store.no_history && brain.has_checkpoints() {
            return Err(Refusal::usage(
                "this brain has a checkpoint, and a run can wait at one only in the history",
                "leave out `--no-history`",
            ));
        }
        Ok(())
    }

    /// `--limit calls=N` reads like a cap on a whole batch, and is none.
    pub fn warn_of_limit_for_each_row(&self) {
        let given = |wanted: &str| {
            let mut limits = self.brain.choices.limit.iter();
            limits.rfind(|(name, _)| name.replace(['_', '-', ' '], "").eq_ignore_ascii_case(wanted))
        };
        if let (Some((_, most)), None, None) = (given("calls"), given("totalcalls"), &self.temporal) {
            aside(warning(&format!(
                "`--limit calls={most}` caps each row; `--limit totalcalls={most}` caps all of them together"
            )));
        }
    }

    /// Starts the journal of a new run, unless that is to store nothing.
    pub fn start(&self, brain: &Brain, task: &str) -> Result<Option<Journal>, Refusal> {
        if self.store.no_history {
            return Ok(None);
        }
        let recipe = serde_json::to_value(self).map_err(|error| {
            Refusal::usage(
                format!("the run cannot be stored: {error}"),
                "rename the folder or file, or use `--no-history`",
            )
        })?;
        Ok(Some(history()?.start(brain.name(), task, &recipe)?))
    }
}

pub fn history() -> Result<History, Refusal> {
    Ok(History::open(&Home::from_env())?)
}

pub fn loader(args: &Choices) -> Loader {
    let mut loader = temporal::equip(Loader::new(Home::from_env()));
    if let Some(file) = &args.models {
        loader = loader.models_file(file);
    }
    for model in &args.model {
        let (old, new) = model.split_once('=').map_or((None, model.as_str()), |(old, new)| (Some(old), new));
        loader = loader.replace_model(old, new);
    }
    loader = args.var.iter().fold(loader, |loader, (name, value)| loader.var(name, value));
    loader = args.limit.iter().fold(loader, |loader, (name, value)| loader.limit(name, value));

    loader = args.allow.read.iter().fold(loader, |loader, path| loader.allow_read(path));
    loader = args.allow.write.iter().fold(loader, |loader, path| loader.allow_write(path));
    args.allow.net.iter().fold(loader, |loader, host| loader.allow_net(host))
}

pub fn load(args: &BrainArgs) -> Result<Brain, Refusal> {
    let (path, _scratch) = find(&args.brain)?;
    Ok(loader(&args.choices).load(path)?)
}

/// As [`locate`], for a name that must be a brain.
pub fn find(name: &Path) -> Result<(PathBuf, Option<TempDir>), Refusal> {
    locate(name)?.ok_or_else(|| {
        Refusal::usage(
            format!("there is no brain `{}`", name.display()),
            format!("give a folder, a YAML file, or {}", examples::names()),
        )
    })
}

/// Where to load a brain from, if there is one of this name, and a folder that must last until then.
pub fn locate(path: &Path) -> Result<Option<(PathBuf, Option<TempDir>)>, Refusal> {
    // A folder that only happens to have an example's name, such as `vote` or `summary`, does not hide it.
    let Some(example) = path.to_str().and_then(examples::find).filter(|_| !holds_brain(path)) else {
        return Ok(path.exists().then(|| (path.into(), None)));
    };
    let (folder, scratch) = example.unpack(Home::from_env().state()).map_err(|error| {
        Refusal::failure(format!("a built-in brain cannot be unpacked: {error}"), "check TMPDIR and SWARM_HOME")
    })?;
    Ok(Some((folder, Some(scratch))))
}

pub fn holds_brain(folder: &Path) -> bool {
    ["brain.yaml", "brain.yml"].iter().any(|file| folder.join(file).exists())
}
