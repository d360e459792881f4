//! The command's side of a server: its runs are stored so that `swarm resume` can go on with them, and the reverse.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use swarm_brain::{Brain, Event, LoadError, Status, Thought};
use swarm_server::{Chat, Setup, Watcher};
use tempfile::TempDir;

use crate::args::{BrainArgs, ServedArgs, Store, View};
use crate::print::{self, aside, warning};
use crate::recipe::{Recipe, find};
use crate::refusal::Refusal;
use crate::traces::{Trace, Tracer, Traces};

/// Each run would repeat a warning about a host. So many are remembered, and then forgotten together.
const MOST_WARNINGS: usize = 1000;

pub struct Owner {
    brains: Vec<Served>,
    /// With no brain.
    recipe: Recipe,
    tracer: Option<Tracer>,
    warned: Arc<Mutex<HashSet<String>>>,
}

struct Served {
    name: String,
    /// As on the command line.
    given: PathBuf,
    real: PathBuf,
    path: PathBuf,
    _unpacked: Option<TempDir>,
}

/// The same for each way to write a brain's path. A built-in brain has only its name.
fn real(given: &Path) -> PathBuf {
    let path = std::fs::canonicalize(given).unwrap_or_else(|_| given.into());
    match (path.parent(), path.file_name().and_then(|name| name.to_str())) {
        (Some(folder), Some("brain.yaml" | "brain.yml")) => folder.into(),
        _ => path,
    }
}

/// The name under which a brain is served.
pub fn name_of(given: &Path) -> String {
    let path = real(given);
    let name = if path.is_file() { path.file_stem() } else { path.file_name() };
    name.unwrap_or("brain".as_ref()).display().to_string()
}

impl Owner {
    pub fn new(args: &ServedArgs, traces: Option<&Traces>) -> Result<Self, Refusal> {
        let mut brains = Vec::<Served>::new();
        for given in &args.brains {
            let (name, (path, unpacked)) = (name_of(given), find(given)?);
            if let Some(twin) = brains.iter().find(|other| other.name.to_lowercase() == name.to_lowercase()) {
                let message = format!("{} and {} would both be `{name}`", twin.given.display(), given.display());
                return Err(Refusal::usage(message, "rename one of them"));
            }
            brains.push(Served { name, given: given.clone(), real: real(given), path, _unpacked: unpacked });
        }
        let brain = BrainArgs { brain: PathBuf::new(), choices: args.choices.clone() };
        let recipe = Recipe::new(brain, View::default(), Store { cache: args.cache, no_history: false });
        Ok(Self { brains, recipe, tracer: traces.map(Traces::tracer), warned: Arc::default() })
    }

    pub fn paths(&self) -> Vec<(String, PathBuf)> {
        self.brains.iter().map(|served| (served.name.clone(), served.path.clone())).collect()
    }
}

impl swarm_server::Owner for Owner {
    fn prepare(&self, brain: &str, chat: Chat) -> (Setup, Value) {
        let mut recipe = Recipe { chat, ..self.recipe.clone() };
        let served = self.brains.iter().find(|served| served.name == brain);
        recipe.brain.brain = served.map(|served| served.given.clone()).unwrap_or_default();
        let stored = serde_json::to_value(&recipe).unwrap_or_default();
        (Setup { brain: brain.into(), chat: recipe.chat, may_read: false, cache: recipe.store.cache }, stored)
    }

    fn recognise(&self, recipe: &Value) -> Option<Setup> {
        let recipe =
            Recipe::deserialize(recipe).ok().filter(|recipe| recipe.batch.is_none() && recipe.eval.is_none())?;
        let same = recipe.folder == self.recipe.folder && recipe.brain.choices == self.recipe.brain.choices;
        let path = real(&recipe.brain.brain);
        let brain = self.brains.iter().find(|served| same && served.real == path)?.name.clone();
        Some(Setup { brain, chat: recipe.chat, may_read: recipe.task_is_argument, cache: recipe.store.cache })
    }

    fn watch(&self, brain: &Brain) -> Arc<dyn Watcher> {
        let trace = self.tracer.as_ref().map(|tracer| tracer.begin(brain.name()));
        Arc::new(Log { trace, warned: self.warned.clone() })
    }

    fn reloaded(&self, name: &str, mistakes: Option<&LoadError>) {
        let Some(error) = mistakes else { return aside(format_args!("Reloaded {name}.")) };
        error.mistakes().iter().for_each(|mistake| print::error(&mistake.to_string(), mistake.hint()));
        aside(warning(&format!("the last good version of `{name}` is still served")));
    }
}

/// Tells of warnings and of runs that stop short.
struct Log {
    trace: Option<Trace>,
    warned: Arc<Mutex<HashSet<String>>>,
}

impl Watcher for Log {
    fn hear(&self, event: Event<'_>) {
        self.trace.iter().for_each(|trace| trace.hear(event));
        if let Event::Warning(text) = event {
            let mut warned = self.warned.lock();
            if warned.len() == MOST_WARNINGS {
                warned.clear();
            }
            if warned.insert(text.into()) {
                aside(warning(text));
            }
        }
    }

    fn end(&self, thought: &Thought) {
        self.trace.iter().for_each(|trace| trace.end(thought));
        match &thought.error {
            Some(problem) => {
                print::error(&format!("run {}: {problem}", thought.run), problem.hint().unwrap_or_default())
            }
            None if thought.status == Status::Waiting => {
                aside(format_args!("Run {} waits at a checkpoint.", thought.run))
            }
            None => {}
        }
    }
}
