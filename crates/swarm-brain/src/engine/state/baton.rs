//! How a layer takes its tasks in order, without knowing beforehand how many there will be.
//!
//! Each task carries a baton for each such layer ahead of it: the end of a channel from the task before it,
//! and the start of one to the task after. A task that splits divides its batons among its children.

use swarm_models::Message;
use tokio::sync::oneshot::{self, Receiver, Sender};

use crate::text::Text;

/// What a layer remembers from one task to the next.
#[derive(Default)]
pub(crate) struct Memory {
    pub previous: Text,
    /// One for each neuron.
    pub conversations: Vec<Vec<Message>>,
}

/// What a task waits with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    /// All its steps.
    Whole,
    /// Only its appends to files.
    Appends,
}

/// One that is dropped holds up all later tasks in its layer: they are suspended.
pub(crate) struct Baton {
    layer: usize,
    order: Order,
    from: Option<Receiver<Memory>>,
    to: Option<Sender<Memory>>,
}

impl Baton {
    /// Waits for the tasks before this one. None if one of them is suspended.
    pub async fn receive(&mut self) -> Option<Memory> {
        match self.from.take() {
            Some(from) => from.await.ok(),
            None => Some(Memory::default()),
        }
    }

    pub fn pass(self, memory: Memory) {
        // No one listens if the next task has been suspended.
        self.to.map(|to| to.send(memory));
    }

    /// Passes it on as soon as it comes.
    pub fn forward(mut self) {
        if self.to.is_some() {
            tokio::spawn(async move { self.receive().await.map(|memory| self.pass(memory)) });
        }
    }
}

#[derive(Default)]
pub(crate) struct Batons(Vec<Baton>);

impl Batons {
    pub fn new(layers: impl Iterator<Item = (usize, Order)>) -> Self {
        Self(layers.map(|(layer, order)| Baton { layer, order, from: None, to: None }).collect())
    }

    pub fn take(&mut self, layer: usize, order: Order) -> Option<Baton> {
        self.0.extract_if(.., |baton| (baton.layer, baton.order) == (layer, order)).next()
    }

    pub fn take_if(&mut self, wanted: impl Fn(usize) -> bool) -> Self {
        Self(self.0.extract_if(.., |baton| wanted(baton.layer)).collect())
    }

    /// The batons of the next child. Those that remain are for the children after it.
    pub fn share(&mut self, last: bool) -> Self {
        if last {
            return std::mem::take(self);
        }
        let share = |baton: &mut Baton| {
            let (to, from) = oneshot::channel();
            Baton { layer: baton.layer, order: baton.order, from: baton.from.replace(from), to: Some(to) }
        };
        Self(self.0.iter_mut().map(share).collect())
    }

    /// Gives up these turns, for a task that will not reach their layers.
    pub fn forward(self) {
        self.0.into_iter().for_each(Baton::forward);
    }
}
