//! The choices with which brains are loaded.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use swarm_models::{HostMemory, Model, Pool};

use super::entry::Entry;
use crate::{BrainSource, Home, Mistake, Problem};

/// The next step for a build without the feature.
pub const HOW_TO_GET_TEMPORAL: &str = "install `swarm-cli` again with `--features temporal`";

/// Gives the model of this name behind the server at this address.
pub type Connect = Arc<dyn Fn(Option<&str>, &str) -> Arc<dyn Model> + Send + Sync>;

type FindBuiltIn = Arc<dyn Fn(&str) -> io::Result<Option<BrainSource>> + Send + Sync>;

/// Loads brains, with the choices that the command offers as flags.
///
/// The brains from one loader and its clones share their hosts' slots, rates and health, and their embedded models.
#[derive(Clone)]
#[must_use]
pub struct Loader {
    pub(super) home: Home,
    pub(super) models_file: Option<PathBuf>,
    /// The name to replace, or none for all, and the new name.
    pub(super) replacements: Vec<(Option<String>, String)>,
    pub(super) vars: Vec<(String, String)>,
    pub(super) limits: Vec<(String, String)>,
    pub(super) ocr: Option<String>,
    pub(super) encoding: Option<String>,
    /// What `local` stands for.
    pub(crate) default_local_model: String,
    /// The key of `Allow`, and what is added to it.
    pub(super) allowed: Vec<(&'static str, String)>,
    pub(super) custom: Vec<(String, Arc<dyn Model>)>,
    pub(super) find_built_in: Option<FindBuiltIn>,
    pub(crate) temporal: Option<Connect>,
    /// Whether the brains will run on other machines, so that no model has to be reachable from this one.
    pub(crate) elsewhere: bool,
    /// Whether the brains are to be tested, so that their `Knowledge` is searched and learned by its words alone.
    pub(crate) is_for_tests: bool,
    /// Where the indexes of `Knowledge` go, if not into the home.
    pub(crate) index_folder: Option<PathBuf>,
    pub(super) shared: Arc<Shared>,
}

#[derive(Default)]
pub(crate) struct Shared {
    pub pool: Pool,
    /// What each host has refused, by the identity of its replicas.
    pub host_memories: Mutex<std::collections::HashMap<String, HostMemory>>,
    pub web: Arc<crate::world::Web>,
    /// The names that a replacement has been used for.
    pub replaced: Mutex<std::collections::HashSet<String>>,
    #[cfg(feature = "local")]
    local_models: Mutex<std::collections::HashMap<String, swarm_local::LocalModel>>,
}

impl Loader {
    /// A loader that finds the user's own `models.yaml` in `home`, and keeps embedded models there.
    pub fn new(home: Home) -> Self {
        Self {
            home,
            models_file: None,
            replacements: Vec::new(),
            vars: Vec::new(),
            limits: Vec::new(),
            ocr: None,
            encoding: None,
            default_local_model: crate::models::default_local_model(),
            allowed: Vec::new(),
            custom: Vec::new(),
            find_built_in: None,
            temporal: None,
            elsewhere: false,
            is_for_tests: false,
            index_folder: None,
            shared: Arc::default(),
        }
    }

    /// Takes the model entries from this file alone, as `--models` does.
    pub fn models_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.models_file = Some(path.into());
        self
    }

    /// Uses the model `new` wherever the brain names `old`, or everywhere, as `--model` does.
    pub fn replace_model(mut self, old: Option<&str>, new: &str) -> Self {
        self.replacements.push((old.map(String::from), new.into()));
        self
    }

    /// Overrides one of the brain's `Vars`, as `--var` does.
    pub fn var(mut self, name: &str, value: &str) -> Self {
        self.vars.push((name.into(), value.into()));
        self
    }

    /// Overrides one of the brain's `Limits`, as `--limit` does.
    pub fn limit(mut self, name: &str, value: &str) -> Self {
        self.limits.push((name.into(), value.into()));
        self
    }

    /// Overrides the brain's `OCR`, as `--ocr` does: `tesseract`, `tesseract:LANGUAGE`, a model's name, or `none`.
    pub fn ocr(mut self, engine: &str) -> Self {
        self.ocr = Some(engine.into());
        self
    }

    /// Names the encoding of text files that have no byte order mark, as `--encoding` does.
    pub fn encoding(mut self, label: &str) -> Self {
        self.encoding = Some(label.into());
        self
    }

    /// Adds a file or a folder to `Allow.Read`, as `--allow-read` does.
    pub fn allow_read(mut self, path: &str) -> Self {
        self.allowed.push(("Read", path.into()));
        self
    }

    /// Adds a file or a folder to `Allow.Write`, as `--allow-write` does.
    pub fn allow_write(mut self, path: &str) -> Self {
        self.allowed.push(("Write", path.into()));
        self
    }

    /// Adds a rule to `Allow.Net`, as `--allow-net` does.
    pub fn allow_net(mut self, host: &str) -> Self {
        self.allowed.push(("Net", host.into()));
        self
    }

    /// Adds a model of the program's own, ahead of all entries in files.
    pub fn model(mut self, name: &str, model: Arc<dyn Model>) -> Self {
        self.custom.push((name.into(), model));
        self
    }

    /// Lets a [`RunSpec`](crate::RunSpec) name a brain that is built into the program. `find` is asked for each name
    /// that is not that of a brain's folder.
    pub fn built_in(mut self, find: impl Fn(&str) -> io::Result<Option<BrainSource>> + Send + Sync + 'static) -> Self {
        self.find_built_in = Some(Arc::new(find));
        self
    }

    pub(crate) fn state(&self) -> &Path {
        self.home.state()
    }

    pub(crate) fn pool(&self) -> &Pool {
        &self.shared.pool
    }

    pub(crate) fn replaces_models(&self) -> bool {
        !self.replacements.is_empty()
    }

    pub(crate) fn replacement_for_all(&self) -> Option<String> {
        self.replacements.iter().rfind(|(old, _)| old.is_none()).map(|(_, new)| new.clone())
    }

    pub(crate) fn without_replaced_models(self) -> Self {
        Self { replacements: Vec::new(), ..self }
    }

    /// One that overrides no variable and replaces no model.
    pub(crate) fn without_changes_to_the_brain(&self) -> Self {
        Self { vars: Vec::new(), replacements: Vec::new(), ..self.clone() }
    }

    /// The brain that a user means by a name, if there is one.
    pub(crate) fn locate(&self, name: &Path) -> Result<Option<BrainSource>, Problem> {
        // A folder that only happens to have a built-in brain's name, such as `vote`, does not hide it.
        let holds_brain = ["brain.yaml", "brain.yml"].iter().any(|file| name.join(file).exists());
        if let (false, Some(find), Some(name)) = (holds_brain, &self.find_built_in, name.to_str()) {
            let unavailable = |error| {
                Problem::new(format!("the built-in brain `{name}` cannot be unpacked: {error}"), "check SWARM_HOME")
            };
            if let Some(source) = find(name).map_err(unavailable)? {
                return Ok(Some(source));
            }
        }
        Ok((holds_brain || name.is_file()).then(|| BrainSource::at(name)))
    }

    #[cfg(feature = "local")]
    pub(super) fn local_model(&self, name: &str, entry: &Entry) -> Result<Arc<dyn Model>, Mistake> {
        use swarm_local::{LocalModel, Options};
        let mut options: Options = serde_json::from_value(entry.options.clone().into())
            .map_err(|error| entry.place.mistake(format!("`Options`: {error}"), "correct or remove it"))?;
        options.context_size = entry.context_size;
        let store = self.home.store();
        let mut models = self.shared.local_models.lock();
        let first = models.entry(name.into()).or_insert_with(|| {
            let news = crate::models::news_of_the_default(name, &store);
            LocalModel::new(store, name, options).with_warning(news)
        });
        Ok(Arc::new(first.with_options(options)))
    }

    #[cfg(not(feature = "local"))]
    pub(super) fn local_model(&self, _: &str, entry: &Entry) -> Result<Arc<dyn Model>, Mistake> {
        let hint = "build with the cargo feature `local`, or name another model";
        Err(entry.place.mistake("this build has no embedded model", hint))
    }
}
