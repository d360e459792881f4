//! One brain at work on one row.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use swarm_models::{BoxFuture, Message, Picture};

use super::branch_yield::Yield;
use super::row::Row;
use super::session::Session;
use super::task::Task;
use crate::Brain;
use crate::brain::{Context, Layer};
use crate::journal::EntryId;
use crate::text::Text;

/// Takes a task through all of a frame's brain. A step needs that to call a brain, and the flow lies above the steps.
pub(crate) type RunInnerBrain = fn(Arc<Frame>, Task) -> BoxFuture<'static, Yield>;

pub(crate) struct Frame {
    pub row: Arc<Row>,
    pub brain: Brain,
    pub input: Text,
    /// Those that came with the input.
    pub pictures: Vec<Picture>,
    /// Whether OCR has put their text into the input. A brain inside another is given its pictures as a model is.
    pub are_pictures_read: bool,
    pub vars: Arc<BTreeMap<String, Text>>,
    /// The `Vars` that a batch's row or a request has filled, and that are trusted no more than its task.
    pub columns: Vec<String>,
    /// The conversation's earlier turns.
    pub chat: Vec<Message>,
    /// Whether trails must keep their exchanges.
    pub lineage: bool,
    pub outer: Option<Outer>,
    pub run_inner_brain: RunInnerBrain,
}

/// What a brain inside another knows of the call that it answers.
pub(crate) struct Outer {
    /// Tells this call from the other samples and attempts of the same prompt.
    pub salt: u64,
    pub depth: usize,
    pub calls_ahead: usize,
    /// The entries of all replies within, which the outer layer may yet refuse.
    pub replies: Mutex<Vec<EntryId>>,
}

impl Frame {
    pub fn new(row: Arc<Row>, brain: Brain, input: Text, chat: Vec<Message>, run_inner_brain: RunInnerBrain) -> Self {
        let lineage = brain.0.layers.iter().any(|layer| layer.context == Some(Context::Lineage));
        Self {
            row,
            vars: brain.0.vars.clone(),
            columns: Vec::new(),
            brain,
            input,
            pictures: Vec::new(),
            are_pictures_read: false,
            chat,
            lineage,
            outer: None,
            run_inner_brain,
        }
    }

    /// How many calls are known to follow one of this layer's, here and in the brains around this one.
    pub fn calls_ahead_of(&self, layer: &Layer) -> usize {
        layer.calls_ahead + self.outer.as_ref().map_or(0, |outer| outer.calls_ahead)
    }

    pub fn session(&self) -> &Session {
        &self.row.session
    }
}
