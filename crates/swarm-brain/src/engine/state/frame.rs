//! One brain at work on one row.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use swarm_models::Message;

use super::row::Row;
use super::session::Session;
use crate::Brain;
use crate::brain::Context;
use crate::journal::EntryId;
use crate::text::Text;

pub(crate) struct Frame {
    pub row: Arc<Row>,
    pub brain: Brain,
    pub input: Text,
    pub vars: Arc<BTreeMap<String, Text>>,
    /// The `Vars` that a batch's row has filled, and that are trusted no more than its task.
    pub columns: Vec<String>,
    /// The conversation's earlier turns.
    pub chat: Vec<Message>,
    /// Whether trails must keep their exchanges.
    pub lineage: bool,
    pub outer: Option<Outer>,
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
    pub fn new(row: Arc<Row>, brain: Brain, input: Text, chat: Vec<Message>) -> Self {
        let lineage = brain.0.layers.iter().any(|layer| layer.context == Some(Context::Lineage));
        Self { row, vars: brain.0.vars.clone(), columns: Vec::new(), brain, input, chat, lineage, outer: None }
    }

    pub fn session(&self) -> &Session {
        &self.row.session
    }
}
