//! One model at one address.

use std::sync::Arc;
use std::time::Duration;

use swarm_models::{Embedding, Listener, Message, Model, Reply, Request, Role, TextKind, perform_alone};
use tokio::time::Instant;

use crate::Problem;
use crate::report::Place;
use crate::text::Text;

/// Enough for every provider to accept, and too little to cost anything.
const PROBE_TOKENS: u32 = 16;

const PROBE_BYTES: usize = 1 << 20;

/// Each is for a million tokens.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Prices {
    pub prompt: f64,
    pub completion: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

impl Prices {
    pub fn of_reply(self, reply: &Reply) -> f64 {
        let fresh = reply.prompt_tokens.saturating_sub(reply.cached_tokens).saturating_sub(reply.cache_write_tokens);
        let items = [
            (fresh, self.prompt),
            (reply.cached_tokens, self.cache_read),
            (reply.cache_write_tokens, self.cache_write),
            (reply.completion_tokens, self.completion),
        ];
        items.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6
    }

    pub fn of_embedding(self, tokens: u64) -> f64 {
        tokens as f64 * self.prompt / 1e6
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
    pub(crate) reranks: bool,
    /// The name under which a brain calls it, and its replicas with it.
    pub(crate) pool_name: crate::text::Text,
    pub(crate) prices: Prices,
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
        let began = Instant::now();
        let listener = Listener::new(&|_| {}, PROBE_BYTES);
        let called = async {
            self.model.prepare(&listener).await?;
            let embedding = Embedding { texts: &["OK".to_owned()], kind: TextKind::Query };
            let ranking = swarm_models::Ranking { query: "OK", texts: embedding.texts };
            match self.embeds {
                _ if self.reranks => perform_alone(&ranking, &*self.model, &listener).await.map(drop),
                true => perform_alone(&embedding, &*self.model, &listener).await.map(drop),
                false => perform_alone(&request, &*self.model, &listener).await.map(drop),
            }
        };
        called.await.map(|_| began.elapsed()).map_err(Problem::from)
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        (&self.label, &self.address, &self.model_name) == (&other.label, &other.address, &other.model_name)
    }
}
