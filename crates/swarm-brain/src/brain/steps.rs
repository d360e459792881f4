//! The settings of a layer's steps, apart from those that name a model.

use std::sync::Arc;
use std::time::Duration;

use crate::script::Function;
use crate::template::Template;
use crate::world::{Corpus, Knowledge, Server};

pub(crate) struct Reduce {
    pub per: Option<String>,
    pub join: Option<Function>,
    pub batch: Option<usize>,
}

/// The template of a target.
pub(crate) struct TargetTemplate {
    pub template: Template,
    /// As `swarm check` shows it, with no credential.
    pub shown: String,
}

pub(crate) enum Research {
    File(TargetTemplate),
    Page(TargetTemplate),
    Search { query: Template, engine: TargetTemplate, top: usize },
    Knowledge { body: Arc<Knowledge>, query: Template, sifting: Sifting },
    Function(Function),
}

/// Which of the pieces that a search of `Knowledge` finds are used.
pub(crate) struct Sifting {
    pub top: usize,
    /// Whether they are the first examples, whatever the task.
    pub is_fixed: bool,
    pub least_score: Option<f64>,
    pub reranker: Option<Arc<crate::models::PooledModel>>,
}

impl Research {
    pub fn reranker(&self) -> Option<&Arc<crate::models::PooledModel>> {
        if let Self::Knowledge { sifting, .. } = self { sifting.reranker.as_ref() } else { None }
    }

    pub fn is_of_examples(&self) -> bool {
        matches!(self, Self::Knowledge { body, .. } if matches!(body.corpus, Corpus::Examples { .. }))
    }
}

/// Which earlier exchanges a neuron is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Context {
    Chat,
    Lineage,
    Neuron,
    None,
}

/// A server, or some of its tools.
pub(crate) struct Toolbox {
    pub server: Arc<Server>,
    pub only: Option<Vec<String>>,
}

pub(crate) struct Command {
    pub words: Vec<String>,
    /// A hash of the brain's files that the words name, so that an edit to the checker voids its verdicts.
    pub version: String,
    pub timeout: Duration,
}

pub(crate) struct Repeat {
    pub until: Option<Function>,
    pub max: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnError {
    Fail,
    Skip,
    Keep,
}

pub(crate) struct Checkpoint {
    pub message: Template,
    pub when: Option<Function>,
    pub only_unsure: bool,
    pub teach: Option<Arc<Knowledge>>,
}

pub(crate) enum Publication {
    File { path: TargetTemplate, content: Template, append: bool },
    Email { to: Vec<TargetTemplate>, subject: Template, body: Template },
    Webhook { url: TargetTemplate, content: Template },
}

impl Publication {
    pub fn appends(&self) -> bool {
        matches!(self, Self::File { append: true, .. })
    }
}
