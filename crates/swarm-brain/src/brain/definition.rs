//! A brain's layers and models.
//!
//! These types share a file because they hold each other: a layer's model may be a whole brain.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use swarm_models::Settings;

use super::form::FormRule;
use super::limits::Limits;
use super::source::BrainSource;
use super::steps::{Checkpoint, Command, Context, OnError, Publication, Reduce, Repeat, Research, Toolbox};
use crate::models::PooledModel;
use crate::report::{Place, SourceTexts};
use crate::script::{Function, Scripts};
use crate::template::Template;
use crate::text::Text;
use crate::world::World;
use crate::{LoadError, Mistake};

/// Layers of models and scripts that a task passes through. It never changes, and is cheap to clone.
#[derive(Clone)]
pub struct Brain(pub(crate) Arc<Definition>);

pub(crate) struct Definition {
    pub name: String,
    pub description: String,
    /// A hash of its files.
    pub files_hash: i64,
    /// A hash of what it does, which is the same on any machine whatever its models.
    pub portable_hash: blake3::Hash,
    pub layers: Vec<Layer>,
    pub stages: Vec<Stage>,
    pub vars: Arc<BTreeMap<String, Text>>,
    /// The `Vars` that the user has set, whose paths are relative to the current folder.
    pub given_vars: Vec<String>,
    /// Those that filled a number or a model's name when the brain loaded.
    pub fixed_vars: BTreeSet<String>,
    /// The files and folders that it is read from, or would be if they were there.
    pub sources: Vec<PathBuf>,
    /// The real paths that no task or script may touch.
    pub private: Vec<PathBuf>,
    /// The credentials that it has taken from variables, other than its models'.
    pub secrets: Vec<swarm_models::Secret>,
    /// What reading its files has found that is valid and surely not meant.
    pub warnings: Vec<Mistake>,
    /// The texts of its files, from which warnings show their lines.
    pub texts: SourceTexts,
    /// The `models.yaml` that it was given as text, which the brains beside it need too.
    pub models_text: Option<String>,
    /// Where its paths start. That is the current folder if it is only text.
    pub folder: PathBuf,
    pub is_only_text: bool,
    /// What each run of it warns of at its start.
    pub notices: Vec<String>,
    pub world: World,
    pub limits: Limits,
    pub scripts: Scripts,
    pub models: Box<dyn ModelDirectory>,
}

/// The models that a brain knows by name. Some are named only once it runs, so this outlasts its loading.
pub(crate) trait ModelDirectory: Send + Sync {
    /// Those that have been named so far.
    fn named(&self) -> Vec<Arc<ResolvedModel>>;

    /// For `swarm.ask`.
    fn resolve_for_script(&self, name: &str, place: &Place) -> Result<Arc<ResolvedModel>, Mistake>;

    /// Whether a text is one of their credentials.
    fn is_secret(&self, text: &str) -> bool;

    /// How many calls all hosts of the pool can hold at once.
    fn slots(&self) -> usize;

    /// Loads a brain that is to run in the same session as `first`, whose directory this is. It takes those of the
    /// first one's overridden `Vars` that it has, and no replaced model.
    fn load_beside(&self, first: &Brain, source: &BrainSource, place: &Place) -> Result<Brain, LoadError>;
}

/// What a task meets next.
pub(crate) enum Stage {
    Layer(usize),
    Parallel(Range<usize>),
    /// All that comes of the task in this many next stages is one group for the layer after them.
    Gather(usize),
}

impl Stage {
    pub fn layers(&self) -> Range<usize> {
        match self {
            Self::Layer(index) => *index..index + 1,
            Self::Parallel(members) => members.clone(),
            Self::Gather(_) => 0..0,
        }
    }
}

impl std::fmt::Debug for Brain {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Brain").field(&self.0.name).finish()
    }
}

/// Its fields are in the order of its steps.
pub(crate) struct Layer {
    pub index: usize,
    pub name: Text,
    pub reduce: Option<Reduce>,
    pub when: Option<Function>,
    pub task: Option<Template>,
    pub change_task: Vec<Function>,
    pub research: Vec<Research>,
    pub context: Option<Context>,
    /// Whether its models are shown the run's pictures, if the brain says so.
    pub attachments: Option<bool>,
    pub change_prompt: Vec<Function>,
    pub neurons: Vec<Neuron>,
    pub settings: Settings,
    pub form: Option<FormRule>,
    pub quote: Option<super::quote::Quote>,
    /// Under `Confidence`, what a result needs to be sure.
    pub least_confidence: Option<f64>,
    pub tools: Vec<Toolbox>,
    pub change_result: Vec<Function>,
    pub qa: Qa,
    pub attempts: u32,
    pub escalate: Vec<Neuron>,
    pub decide: Option<Decide>,
    pub repeat: Option<Repeat>,
    pub checkpoint: Option<Checkpoint>,
    pub publish: Vec<Publication>,
    pub result_to_tasks: Vec<Function>,
    pub on_error: OnError,
    /// Whether each task needs what the layer remembers of the one before.
    pub in_order: bool,
    /// The later stages that call a model.
    pub calls_ahead: usize,
    /// Whether it calls a model, and no earlier stage does.
    pub is_first_to_call: bool,
}

/// A persona, a prompt and a model: it turns a task into a result.
pub(crate) struct Neuron {
    pub persona: Template,
    pub prompt: Template,
    pub model: Arc<ResolvedModel>,
}

#[derive(Default)]
pub(crate) struct Qa {
    pub functions: Vec<Function>,
    pub command: Option<Command>,
    pub judge: Option<Panel>,
}

pub(crate) struct Decide {
    pub samples: usize,
    pub by: By,
}

pub(crate) enum By {
    Vote { key: Option<Function>, lead: Option<usize> },
    Fields,
    Similar,
    Score(Function),
    Judge(Panel),
    Merge(Panel),
}

/// A prompt, and the models that take it in round robin.
pub(crate) struct Panel {
    pub prompt: Template,
    pub models: Vec<Arc<ResolvedModel>>,
}

/// What a model's name stands for.
pub(crate) struct ResolvedModel {
    pub name: Text,
    /// The smallest known `ContextSize` of its replicas.
    pub window: Option<u32>,
    pub calls_tools: bool,
    pub backend: Backend,
}

pub(crate) enum Backend {
    Pool(Arc<PooledModel>),
    Brain(Brain),
    /// Trained on these examples.
    Learned(Arc<crate::world::Knowledge>),
}

impl ResolvedModel {
    pub fn brain(&self) -> Option<&Brain> {
        if let Backend::Brain(brain) = &self.backend { Some(brain) } else { None }
    }

    /// The examples of a learned model.
    pub fn specialty(&self) -> Option<&Arc<crate::world::Knowledge>> {
        if let Backend::Learned(body) = &self.backend { Some(body) } else { None }
    }
}

impl Layer {
    /// Its own, and those under `Escalate`.
    pub fn models(&self) -> impl Iterator<Item = &Arc<ResolvedModel>> {
        self.neurons.iter().chain(&self.escalate).map(|neuron| &neuron.model)
    }

    pub fn calls(&self) -> bool {
        !self.neurons.is_empty()
    }

    /// Whether its models see the pictures that came with the input. Once OCR has read them, they must be asked for.
    pub fn shows_pictures(&self, have_been_read: bool) -> bool {
        self.attachments.unwrap_or(self.is_first_to_call && !have_been_read)
    }

    /// Whether its result is its task, as in a layer that only checks or publishes.
    pub fn keeps_its_task(&self) -> bool {
        let changes =
            self.change_task.len() + self.research.len() + self.change_result.len() + self.result_to_tasks.len();
        changes == 0 && !self.calls() && self.task.is_none() && self.reduce.is_none()
    }
}
