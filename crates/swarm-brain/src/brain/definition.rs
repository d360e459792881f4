//! A brain's layers and models.
//!
//! These types share a file because they hold each other: a layer's model may be a whole brain.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use swarm_models::{Queue, Settings};

use super::form::FormRule;
use super::limits::Limits;
use super::steps::{Checkpoint, Command, Context, OnError, Publication, Reduce, Repeat, Research, Toolbox};
use super::template::Template;
use crate::load::Roster;
use crate::models::ReasoningHabit;
use crate::script::{Function, Scripts};
use crate::text::Text;
use crate::world::World;
use crate::{Host, Mistake};

/// Layers of models and scripts that a task passes through. It never changes, and is cheap to clone.
#[derive(Clone)]
pub struct Brain(pub(crate) Arc<Definition>);

pub(crate) struct Definition {
    pub name: String,
    pub description: String,
    pub folder: PathBuf,
    /// A hash of its files.
    pub edition: i64,
    /// A hash of what it does, which is the same on any machine whatever its models.
    pub design: blake3::Hash,
    pub layers: Vec<Layer>,
    pub stages: Vec<Stage>,
    pub vars: Arc<BTreeMap<String, Text>>,
    /// The `Vars` that the user has set, whose paths are relative to the current folder.
    pub given_vars: Vec<String>,
    /// The files and folders that it is read from, or would be if they were there.
    pub sources: Vec<PathBuf>,
    /// The real paths that no task or script may touch.
    pub private: Vec<PathBuf>,
    /// The credentials that it has taken from variables, other than its models'.
    pub secrets: Vec<swarm_models::Secret>,
    /// What reading its files has found that is valid and surely not meant.
    pub warnings: Vec<Mistake>,
    /// What each run of it warns of at its start.
    pub notices: Vec<String>,
    pub world: World,
    pub limits: Limits,
    pub scripts: Scripts,
    pub roster: Roster,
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
    pub change_prompt: Vec<Function>,
    pub neurons: Vec<Neuron>,
    pub settings: Settings,
    pub form: Option<FormRule>,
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
}

/// A persona, a prompt and a model: it turns a task into a result.
pub(crate) struct Neuron {
    pub persona: Template,
    pub prompt: Template,
    pub model: Arc<Target>,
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
    Similar,
    Score(Function),
    Judge(Panel),
    Merge(Panel),
}

/// A prompt, and the models that take it in round robin.
pub(crate) struct Panel {
    pub prompt: Template,
    pub models: Vec<Arc<Target>>,
}

pub(crate) struct Target {
    pub name: Text,
    /// What the journal knows it by: all that shapes a reply, and not where the model runs.
    pub identity: String,
    /// What the first release knew it by, if that differs: it kept the keys of `Options` in their written order.
    pub former_identity: Option<String>,
    pub reasoning_habit: Mutex<ReasoningHabit>,
    /// The smallest known `ContextSize` of its replicas.
    pub window: Option<u32>,
    pub calls_tools: bool,
    pub reach: Reach,
}

pub(crate) enum Reach {
    Pool { queue: Queue, hosts: Vec<Host> },
    Brain(Brain),
}

impl Target {
    pub fn brain(&self) -> Option<&Brain> {
        if let Reach::Brain(brain) = &self.reach { Some(brain) } else { None }
    }
}
