//! A task on its way between layers, and what it remembers of the way so far.

use std::sync::Arc;

use swarm_models::Message;

use super::baton::Batons;
use crate::signal_path::SignalPath;
use crate::text::Text;

#[derive(Default)]
pub(crate) struct Task {
    pub text: Text,
    /// The path that its signal will have.
    pub path: SignalPath,
    /// Its place in the round robin.
    pub turn: usize,
    pub origin: Origin,
    pub trail: Trail,
    pub batons: Batons,
    /// Whether a script has made it a final result.
    pub finished: bool,
}

/// Where a task's text came from.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    pub signal: Option<SignalPath>,
    pub model: Option<Text>,
    pub agreement: Option<f64>,
    /// That of the least sure result on its way.
    pub certainty: Option<crate::Certainty>,
    pub fields: Option<Arc<crate::report::FieldDetails>>,
    /// Whether a token cap cut that model's reply.
    pub cut: bool,
}

/// What earlier layers did for a branch. Branches share the part that they have in common.
#[derive(Clone, Default)]
pub(crate) struct Trail(Option<Arc<Link>>);

struct Link {
    before: Trail,
    length: usize,
    mark: Mark,
}

pub(crate) enum Mark {
    /// What the layer with this index handed on.
    Handed(usize, Text),
    /// A prompt and its reply.
    Exchange(Box<[Message; 2]>),
}

impl Trail {
    pub fn then(&self, mark: Mark) -> Self {
        Self(Some(Arc::new(Link { before: self.clone(), length: self.length() + 1, mark })))
    }

    fn length(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.length)
    }

    /// The latest first.
    fn marks(&self) -> impl Iterator<Item = &Mark> {
        std::iter::successors(self.0.as_deref(), |link| link.before.0.as_deref()).map(|link| &link.mark)
    }

    /// What each layer handed to this branch, the latest first.
    pub fn handed(&self) -> impl Iterator<Item = (usize, &Text)> {
        self.marks().filter_map(|mark| if let Mark::Handed(layer, text) = mark { Some((*layer, text)) } else { None })
    }

    /// The exchanges that led here, the earliest first.
    pub fn lineage(&self) -> Vec<Message> {
        let exchanges: Vec<_> = self
            .marks()
            .filter_map(|mark| if let Mark::Exchange(exchange) = mark { Some(&**exchange) } else { None })
            .collect();
        exchanges.into_iter().rev().flatten().cloned().collect()
    }

    /// The part that both trails have.
    pub fn shared<'a>(&'a self, other: &'a Self) -> &'a Self {
        let mut ours = self;
        let mut theirs = other;
        loop {
            match (&ours.0, &theirs.0) {
                (None, _) => return ours,
                (_, None) => return theirs,
                (Some(one), Some(other)) if Arc::ptr_eq(one, other) => return ours,
                (Some(one), Some(other)) if one.length >= other.length => ours = &one.before,
                (_, Some(other)) => theirs = &other.before,
            }
        }
    }
}
