//! What can be asked of a loaded brain.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use swarm_documents::Options;

use super::Backend;
use super::definition::Brain;
use super::source::BrainSource;
use crate::report::Place;
use crate::table::Dialect;
use crate::world::document::Opened;
use crate::{Attachment, Host, LoadError, Problem};

impl Brain {
    /// Its `Brain` key, or else the name of its folder or file.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its `Description`.
    pub fn description(&self) -> &str {
        &self.0.description
    }

    /// The bytes that a task may have: its `Limits.TextSize`.
    pub fn largest_task(&self) -> usize {
        self.0.limits.text_size
    }

    /// The bytes that a file may have: its `Limits.FileSize`.
    pub fn largest_file(&self) -> usize {
        self.0.limits.file_size
    }

    /// The text of a document, to give as a task. It blocks, and `Allow` has no say in it. It leaves out pages that are
    /// scanned or damaged, which an [`attachment`](Self::attachment) reads or warns of.
    ///
    /// # Errors
    /// If the file has no text that can be read, or is larger than `Limits.FileSize`.
    pub fn read_file(&self, path: impl AsRef<Path>) -> Result<String, Problem> {
        let document = Opened::at(path.as_ref(), &self.reading_options()).and_then(Opened::without_ocr);
        document.map(|document| document.text()).map_err(|problem| problem.about(path.as_ref().display()))
    }

    /// A picture or a document for [`Run::attach`](crate::Run::attach). It blocks, and `Allow` has no say in it.
    ///
    /// # Errors
    /// If the file cannot be read, is larger than `Limits.FileSize`, or is all scans while the brain has no `OCR`.
    pub fn attachment(&self, path: impl AsRef<Path>) -> Result<Attachment, Problem> {
        let path = path.as_ref();
        self.checked(Attachment::at(path, self.largest_file())).map_err(|problem| problem.about(path.display()))
    }

    /// The same for a file in memory. The name is its source, and its ending helps to tell its format.
    ///
    /// # Errors
    /// The same.
    pub fn attachment_of(&self, name: &str, bytes: Vec<u8>) -> Result<Attachment, Problem> {
        self.checked(Attachment::of_bytes(name, bytes, self.largest_file())).map_err(|problem| problem.about(name))
    }

    fn checked(&self, attachment: Result<Attachment, Problem>) -> Result<Attachment, Problem> {
        attachment?.checked(&self.reading_options(), self.0.world.ocr.is_some())
    }

    /// Whether its `Knowledge`, or that of a brain inside it, is read with `OCR`.
    pub fn learns_with_ocr(&self) -> bool {
        self.family().iter().flat_map(|brain| &brain.0.world.knowledge).any(|body| body.treatment.ocr.is_some())
    }

    pub(crate) fn reading_options(&self) -> Options {
        Options { largest: self.largest_file(), encoding: self.0.world.encoding }
    }

    pub(crate) fn dialect<'a>(&self, sheet: Option<&'a str>) -> Dialect<'a> {
        Dialect { sheet, encoding: self.0.world.encoding, largest: self.largest_file(), takes_any_column: false }
    }

    /// Whether it, or a brain inside it, may wait for a person.
    pub(crate) fn has_checkpoints(&self) -> bool {
        self.family().iter().flat_map(|brain| &brain.0.layers).any(|layer| layer.checkpoint.is_some())
    }

    /// Whether it, or a brain inside it, has a layer with `Confidence`.
    pub fn has_confidence(&self) -> bool {
        self.family().iter().flat_map(|brain| &brain.0.layers).any(|layer| layer.least_confidence.is_some())
    }

    /// Whether it, or a brain inside it, publishes or calls tools.
    pub fn acts(&self) -> bool {
        self.family()
            .iter()
            .flat_map(|brain| &brain.0.layers)
            .any(|layer| !layer.publish.is_empty() || !layer.tools.is_empty())
    }

    /// Whether it, or a brain inside it, appends to a file, which the rows of a batch do in their order.
    pub(crate) fn appends(&self) -> bool {
        let family = self.family();
        let mut publications = family.iter().flat_map(|brain| &brain.0.layers).flat_map(|layer| &layer.publish);
        publications.any(super::steps::Publication::appends)
    }

    /// The files and folders in which a change may change it, whether they exist yet or not.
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
    pub fn bare_model(&self) -> Result<Option<Self>, LoadError> {
        let first = |brain: &Self| {
            let model = &brain
                .0
                .layers
                .iter()
                .flat_map(|layer| layer.neurons.iter().chain(&layer.escalate))
                .find(|neuron| matches!(neuron.model.backend, Backend::Pool(_)))?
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
        let research = family.iter().flat_map(|brain| &brain.0.layers).flat_map(|layer| &layer.research);
        let rerankers: Vec<_> = research.filter_map(super::steps::Research::reranker).collect();
        for target in family.iter().flat_map(|brain| brain.0.models.named()) {
            let Backend::Pool(pooled) = &target.backend else { continue };
            let embeds = embedders.iter().any(|embedder| Arc::ptr_eq(embedder, pooled));
            let reranks = rerankers.iter().any(|reranker| Arc::ptr_eq(reranker, pooled));
            for host in &pooled.hosts {
                if !hosts.iter().any(|other| other.is_same(host)) {
                    hosts.push(Host { embeds, reranks, pool_name: pooled.name.clone(), ..host.clone() });
                }
            }
        }
        hosts
    }

    /// A brain of one layer, which knows this one's models. `purpose` is where its mistakes are said to stand.
    pub(crate) fn one_layer(&self, name: &str, layer: serde_json::Value, purpose: &str) -> Result<Self, LoadError> {
        let yaml = serde_json::json!({"Brain": name, "Layers": [layer]}).to_string();
        let folder = if self.0.is_only_text { Path::new("") } else { &self.0.folder };
        let mut source = BrainSource::at(folder).file("brain.yaml", yaml);
        source.purpose = Some(purpose.into());
        source.files.extend(self.0.models_text.clone().map(|text| ("models.yaml".into(), text)));
        self.0.models.load_beside(self, &source, &Place::whole(purpose))
    }

    /// This brain and all those inside it, each once.
    pub(crate) fn family(&self) -> Vec<Self> {
        let mut family = vec![self.clone()];
        let mut seen = HashSet::new();
        let mut at = 0;
        while let Some(brain) = family.get(at) {
            let targets = brain.0.models.named();
            let inner = targets.iter().filter_map(|target| target.brain());
            family.extend(inner.filter(|inner| seen.insert(Arc::as_ptr(&inner.0))).cloned());
            at += 1;
        }
        family
    }
}
