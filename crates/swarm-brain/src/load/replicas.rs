//! Joins an entry's replicas to the pool, under keys that are the same for each brain that names the same host.

use std::sync::Arc;

use swarm_models::{Api, Endpoint, HttpModel, Membership, Replica};

use super::Loader;
use super::entry::{Entry, EntrySource};
use super::loader::HOW_TO_GET_TEMPORAL;
use crate::report::Mistakes;
use crate::{BoxFuture, Fault, FaultKind, Host, Listener, Model, Reply, Request};

const OLLAMA_SLOTS: usize = 2;

/// One replica of an entry, in the pool.
#[derive(Clone)]
pub(super) struct Enlisted {
    pub membership: Arc<Membership>,
    pub host: Host,
}

pub(super) fn enlist(loader: &Loader, entry: &Entry, mistakes: &Mistakes) -> Option<Vec<Enlisted>> {
    let one = |default_label: &str, address: &str, model: Arc<dyn Model>, may_cost: bool| {
        let label = entry.host.as_deref().unwrap_or(default_label);
        let mut replica = Replica::new(label, &entry.model, model);
        replica.identity = format!("{default_label} {address} {}", entry.model);
        replica.machine.clone_from(&replica.identity);
        replica.account.clone_from(&replica.identity);
        Some(vec![join(loader, entry, replica, address, may_cost)])
    };
    match entry.source.as_ref()? {
        EntrySource::Http(api, endpoints) => {
            let enlisted = |endpoint: &Endpoint| {
                let replica = over_http(loader, entry, *api, endpoint, endpoints.len() > 1);
                join(loader, entry, replica, &endpoint.address(), endpoint.key.is_some())
            };
            Some(endpoints.iter().map(enlisted).collect())
        }
        EntrySource::Local(name) => one("local", "", mistakes.keep(loader.local_model(name, entry))?, false),
        EntrySource::Temporal(address) => {
            let absent = || entry.place.mistake("this build has no Temporal", HOW_TO_GET_TEMPORAL);
            let connect = mistakes.keep(loader.temporal.as_ref().ok_or_else(absent))?;
            let model = connect(address.as_deref(), &entry.model);
            one("temporal", address.as_deref().unwrap_or("TEMPORAL_ADDRESS"), model, true)
        }
        EntrySource::Custom(model) => one(&entry.model, "", model.clone(), false),
        EntrySource::Brain(_) => {
            let hint = "give it a name and aliases that no other entry has";
            mistakes.keep(Err(entry.place.mistake("a brain cannot be a replica of another entry", hint)))
        }
    }
}

fn over_http(loader: &Loader, entry: &Entry, api: Api, endpoint: &Endpoint, is_one_of_several: bool) -> Replica {
    let address = endpoint.address();
    let authority = address.split('/').nth(2).unwrap_or(&address);
    let label = match &entry.host {
        Some(host) if is_one_of_several => format!("{host} ({authority})"),
        Some(host) => host.clone(),
        None => authority.into(),
    };
    let place = address.replace("//localhost:", "//127.0.0.1:");
    let name = if api == Api::Ollama { entry.model.trim_end_matches(":latest") } else { &entry.model };
    let account = format!("{place} {}", blake3::hash(endpoint.credentials().expose().as_bytes()));
    let identity = format!("{account} {api:?} {}", name.to_lowercase());
    let memory = loader.shared.host_memories.lock().entry(identity.clone()).or_default().clone();
    let mut replica = Replica::new(&label, name, Arc::new(HttpModel::with_memory(endpoint.clone(), memory)));
    replica.machine.clone_from(&identity);
    replica.identity = identity;
    replica.account = account;
    // All the models on one Ollama share its memory and its processors.
    if api == Api::Ollama {
        replica.machine = place;
        replica.slots = OLLAMA_SLOTS;
    }
    replica
}

/// `may_cost` says that the host may charge for its calls.
fn join(loader: &Loader, entry: &Entry, mut replica: Replica, address: &str, may_cost: bool) -> Enlisted {
    replica.slots = entry.concurrency.unwrap_or(replica.slots);
    replica.retries = entry.retries.unwrap_or(replica.retries);
    replica.priority = entry.priority;
    replica.spacing = entry.spacing;
    let host = Host {
        label: replica.host.as_str().into(),
        address: address.into(),
        model_name: entry.model.as_str().into(),
        provider: provider(entry),
        model: replica.model.clone(),
        slots: replica.slots,
        embeds: false,
        reranks: false,
        pool_name: Default::default(),
        prices: entry.prices.unwrap_or_default(),
        unpriced: (may_cost && entry.prices.is_none()).then(|| entry.place.clone()),
    };
    Enlisted { membership: Arc::new(loader.shared.pool.add(replica)), host }
}

/// The provider's name in OpenTelemetry's conventions.
fn provider(entry: &Entry) -> &'static str {
    match entry.source {
        Some(EntrySource::Http(Api::OpenAi, _)) => "openai",
        Some(EntrySource::Http(Api::Ollama, _)) => "ollama",
        Some(EntrySource::Http(Api::Anthropic, _)) => "anthropic",
        Some(EntrySource::Http(Api::Gemini, _)) => "gcp.gemini",
        Some(EntrySource::Http(Api::Mistral, _)) => "mistral_ai",
        Some(EntrySource::Temporal(_)) => "temporal",
        _ => "local",
    }
}

/// Stands for a model that only the workers reach.
pub(crate) struct Elsewhere;

impl Model for Elsewhere {
    fn call<'a>(&'a self, _: &'a Request, _: &'a Listener<'a>) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(async { Err(Fault::new(FaultKind::Rejected, "this brain was loaded for workers to run")) })
    }
}
