//! What a model's name stands for.

use std::sync::Arc;
use std::time::Duration;

use swarm_models::{Listener, Message, Model, Queue, Request, Role, Work};
use tokio::time::Instant;

use super::Brain;
use crate::Problem;
use crate::definition::Place;
use crate::text::Text;

/// Enough for every provider to accept, and too little to cost anything.
const PROBE_TOKENS: u32 = 16;
const PROBE_BYTES: usize = 1 << 20;

pub(crate) struct Target {
    pub name: Text,
    /// What the journal knows it by: all that shapes a reply, and not where the model runs.
    pub identity: String,
    /// The smallest known `ContextSize` of its replicas.
    pub window: Option<u32>,
    pub calls_tools: bool,
    pub reach: Reach,
}

pub(crate) enum Reach {
    Pool { queue: Queue, hosts: Vec<Host> },
    Brain(Brain),
}

impl Target {
    pub fn brain(&self) -> Option<&Brain> {
        if let Reach::Brain(brain) = &self.reach { Some(brain) } else { None }
    }
}

/// One model at one address.
#[derive(Clone)]
pub struct Host {
    pub(crate) label: Text,
    pub(crate) address: Text,
    pub(crate) model_name: Text,
    pub(crate) provider: &'static str,
    pub(crate) model: Arc<dyn Model>,
    pub(crate) slots: usize,
    /// Whether the brain uses it for embeddings.
    pub(crate) embeds: bool,
    /// For a million prompt tokens, and for a million completion tokens.
    pub(crate) prices: (f64, f64),
    /// Its entry, if that has a key and no price.
    pub(crate) unpriced: Option<Place>,
}

impl Host {
    /// Its entry's `Host`.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Where it is reached, without credentials. Empty for a model in this process.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// The model's name at that address.
    pub fn model(&self) -> &str {
        &self.model_name
    }

    /// How many calls it takes at once.
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// Makes one short call, and gives the time that it took.
    ///
    /// # Errors
    /// With what is wrong with the host.
    pub async fn probe(&self) -> Result<Duration, Problem> {
        let mut request = Request::new(vec![Message::new(Role::User, "Say OK.")]);
        request.settings.max_tokens = Some(PROBE_TOKENS);
        let (began, listener) = (Instant::now(), Listener::new(&|_| {}, PROBE_BYTES));
        let called = async {
            self.model.prepare(&listener).await?;
            match self.embeds {
                true => ["OK".to_owned()].perform(&*self.model, &listener).await.map(drop),
                false => self.model.call(&request, &listener).await.map(drop),
            }
        };
        called.await.map(|_| began.elapsed()).map_err(Problem::from)
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        (&self.label, &self.address, &self.model_name) == (&other.label, &other.address, &other.model_name)
    }

    pub(super) fn cost(&self, read: u64, written: u64) -> f64 {
        (read as f64 * self.prices.0 + written as f64 * self.prices.1) / 1e6
    }
}
