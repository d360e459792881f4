//! A loaded brain.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Reach;
use super::definition::Brain;
use crate::world::document;
use crate::{Home, Host, LoadError, Loader, Problem, Run, Thought};

impl Brain {
    /// Loads a brain from its folder or its YAML file, with the user's own models. A [`Loader`] has more options.
    ///
    /// # Errors
    /// With all the mistakes in its files.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        Loader::new(Home::from_env()).load(path.as_ref())
    }

    /// Passes a task through the layers, and stores nothing. A [`Run`] has more options.
    pub async fn think(&self, task: &str) -> Thought {
        Run::new(self).think(task).await
    }

    /// Its `Brain` key, or else the name of its folder or file.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its `Description`.
    pub fn description(&self) -> &str {
        &self.0.description
    }

    /// The bytes that a task may have: its `Limits.TextSize`.
    #[doc(hidden)]
    pub fn largest_task(&self) -> usize {
        self.0.limits.text_size
    }

    /// The text of a text, HTML or PDF file, to give as a task. It blocks, and `Allow` has no say in it.
    ///
    /// # Errors
    /// If the file has no text that can be read, or is larger than `Limits.FileSize`.
    pub fn read_file(&self, path: impl AsRef<Path>) -> Result<String, Problem> {
        document::read(path.as_ref(), self.0.limits.file_size).map_err(|problem| problem.about(path.as_ref().display()))
    }

    /// Whether it, or a brain inside it, may wait for a person.
    #[doc(hidden)]
    pub fn has_checkpoints(&self) -> bool {
        self.family().iter().flat_map(|brain| &brain.0.layers).any(|layer| layer.checkpoint.is_some())
    }

    /// Whether it, or a brain inside it, publishes or calls tools.
    #[doc(hidden)]
    pub fn acts(&self) -> bool {
        self.family()
            .iter()
            .flat_map(|brain| &brain.0.layers)
            .any(|layer| !layer.publish.is_empty() || !layer.tools.is_empty())
    }

    /// The files and folders in which a change may change it, whether they exist yet or not.
    #[doc(hidden)]
    pub fn sources(&self) -> Vec<PathBuf> {
        let mut sources: Vec<_> = self.family().iter().flat_map(|brain| brain.0.sources.clone()).collect();
        sources.sort();
        sources.dedup();
        sources
    }

    /// A brain that gives its task, as it is, to the first model that this one calls. None if it calls none.
    ///
    /// # Errors
    /// If the files that name the model have been spoiled since this brain was loaded.
    #[doc(hidden)]
    pub fn bare_model(&self) -> Result<Option<Self>, LoadError> {
        let first = |brain: &Self| {
            let model = &brain
                .0
                .layers
                .iter()
                .flat_map(|layer| &layer.neurons)
                .find(|neuron| neuron.model.brain().is_none())?
                .model;
            let layer = serde_json::json!({"Name": "call", "NeuronModels": [model.name], "Attempts": 1});
            Some(brain.one_layer(&model.name, layer, "the first model"))
        };
        self.family().iter().find_map(first).transpose()
    }

    /// The hosts that it and the brains inside it call, each once.
    pub fn hosts(&self) -> Vec<Host> {
        let mut hosts = Vec::<Host>::new();
        let family = self.family();
        let embedders: Vec<_> =
            family.iter().flat_map(|brain| &brain.0.world.knowledge).flat_map(|body| &body.model).collect();
        for target in family.iter().flat_map(|brain| brain.0.roster.targets()) {
            let embeds = embedders.iter().any(|embedder| Arc::ptr_eq(embedder, &target));
            let Reach::Pool { hosts: replicas, .. } = &target.reach else { continue };
            for host in replicas {
                if !hosts.iter().any(|other| other.is_same(host)) {
                    hosts.push(Host { embeds, ..host.clone() });
                }
            }
        }
        hosts
    }

    /// This brain and all those inside it, each once.
    pub(crate) fn family(&self) -> Vec<Self> {
        let (mut family, mut seen, mut at) = (vec![self.clone()], HashSet::new(), 0);
        while let Some(brain) = family.get(at) {
            let targets = brain.0.roster.targets();
            let inner = targets.iter().filter_map(|target| target.brain());
            family.extend(inner.filter(|inner| seen.insert(Arc::as_ptr(&inner.0))).cloned());
            at += 1;
        }
        family
    }
}
