//! Where a brain's text comes from, and what is changed in it as it is loaded.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

/// A brain for [`Loader::load_source`](crate::Loader::load_source): files on disk, text in memory or both, with any
/// keys changed. Loading it writes no file.
///
/// ```
/// # use swarm_brain::{BrainSource, Home, Loader};
/// # let loader = Loader::new(Home::at("home"));
/// let source = BrainSource::text("Layers: [{Name: split, ResultToTasksFns: lines}]")
///     .set("Description", "Splits a text into its words")
///     .set_in_layer("split", "ResultToTasksFns", "words")
///     .file("lua/words.lua", "function words(text) return string.split(text, ' ') end");
/// let brain = loader.load_source(&source)?;
/// assert_eq!(brain.description(), "Splits a text into its words");
/// # Ok::<(), swarm_brain::LoadError>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct BrainSource {
    /// A folder or a YAML file. It is empty for a brain that is only text.
    pub(crate) path: PathBuf,
    /// By their paths within the brain's folder.
    pub(crate) files: BTreeMap<PathBuf, String>,
    pub(crate) changes: Vec<Change>,
    pub(crate) vars: Vec<(String, String)>,
    /// What the mistakes of its `brain.yaml` are said to stand in, if that is our own text.
    pub(crate) purpose: Option<String>,
}

/// A key's new value.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Change {
    /// None for a key of `brain.yaml` itself.
    pub layer: Option<String>,
    pub key: String,
    pub value: Value,
}

impl BrainSource {
    /// The brain in a folder or a YAML file.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// A brain whose `brain.yaml` is this text. It has no folder, so the paths in it start from the current one.
    pub fn text(yaml: impl Into<String>) -> Self {
        Self::default().file("brain.yaml", yaml)
    }

    /// Adds one of the files that are read when a brain is loaded, such as `layers/ask.yaml`, `lua/check.lua` or
    /// `models.yaml`. It takes the place of a file of that name in the brain's folder.
    pub fn file(mut self, name: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        self.files.insert(name.into(), text.into());
        self
    }

    /// Changes a key of `brain.yaml`. Dots lead into maps, as in `Limits.Calls`, and null removes the key.
    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.changes.push(Change { layer: None, key: key.into(), value: value.into() });
        self
    }

    /// As [`set`](Self::set), in each layer of this name, whether it is written in place or has a file.
    pub fn set_in_layer(mut self, layer: &str, key: &str, value: impl Into<Value>) -> Self {
        self.changes.push(Change { layer: Some(layer.into()), key: key.into(), value: value.into() });
        self
    }

    /// Overrides one of the brain's `Vars`, after those that the loader overrides.
    pub fn var(mut self, name: &str, value: &str) -> Self {
        self.vars.push((name.into(), value.into()));
        self
    }
}
