//! Finds the model behind a name, and joins its replicas to the pool.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use swarm_models::{Api, HttpModel, Model, Replica, ReplicaId};

use super::Loader;
use super::entry::{Entry, Source};
use super::mistake::{Mistakes, Place};
use crate::engine::{Host, Reach, Target};
use crate::remote::Elsewhere;
use crate::text::nearest;

const DEFAULT_EMBEDDER: &str = "local/sentence-transformers/all-MiniLM-L6-v2";

/// What `--model` put in the place of other models. Nested brains inherit it.
#[derive(Clone, Default)]
pub(super) struct Replacements {
    pub all: Option<Arc<Target>>,
    pub named: Vec<(String, Arc<Target>)>,
}

pub(crate) struct Roster {
    pub(super) loader: Loader,
    /// The entries of each source; a name in an earlier one hides the later ones'.
    pub(super) sources: Vec<Vec<Entry>>,
    pub(super) replacements: Replacements,
    /// The files of the brains that are being loaded, from the outermost to this one.
    pub(super) nesting: Vec<PathBuf>,
    pub(super) known: Mutex<Known>,
}

#[derive(Default)]
pub(super) struct Known {
    targets: BTreeMap<String, Arc<Target>>,
    /// By source and position, so that an entry's names all share its health and its rate.
    replicas: HashMap<(usize, usize), Vec<(ReplicaId, Host)>>,
}

impl Roster {
    /// The name that a layer without `NeuronModels` uses.
    pub(super) fn default_name(&self) -> &str {
        self.sources.iter().flatten().next().map_or("local", |entry| &entry.model)
    }

    /// Whether a text is one of the entries' credentials.
    pub fn is_secret(&self, text: &str) -> bool {
        let has = |entry: &Entry| matches!(&entry.source, Some(Source::Http(_, endpoints)) if endpoints.iter().any(|at| at.is_secret(text)));
        self.sources.iter().flatten().any(has)
    }

    fn entries_for(&self, name: &str) -> Vec<((usize, usize), &Entry)> {
        let in_source = |(source, entries): (usize, &'_ Vec<Entry>)| {
            let found = entries.iter().enumerate().filter(|(_, entry)| entry.answers_to(name));
            Some(found.map(|(index, _)| (source, index)).collect::<Vec<_>>()).filter(|found| !found.is_empty())
        };
        let found = self.sources.iter().enumerate().find_map(in_source).unwrap_or_default();
        found.into_iter().map(|id| (id, &self.sources[id.0][id.1])).collect()
    }

    /// The model that answers to a name in this brain, after `--model` has had its say.
    pub fn resolve(&self, name: &str, place: &Place, mistakes: &Mistakes) -> Option<Arc<Target>> {
        let name = name.trim();
        let entries = self.entries_for(name);
        let implied = Entry::of_name(name, place).filter(|_| entries.is_empty());
        let entries = || entries.iter().map(|(_, entry)| *entry).chain(&implied);
        let means = |old: &str| old.eq_ignore_ascii_case(name) || entries().any(|entry| entry.answers_to(old));
        if let Some((old, new)) = self.replacements.named.iter().find(|(old, _)| means(old)) {
            self.loader.shared.replaced.lock().insert(old.clone());
            return Some(new.clone());
        }
        // A nested brain is not a chat model: it stays, and the models within it are replaced.
        let is_brain = entries().any(|entry| matches!(entry.source, Some(Source::Brain(_))));
        self.replacements.all.clone().filter(|_| !is_brain).or_else(|| self.find(name, place, mistakes))
    }

    /// The embedding model of this name. Only `--model OLD=NEW` replaces it, since it is no chat model.
    pub(super) fn embedder(&self, name: &str, place: &Place, mistakes: &Mistakes) -> Option<Arc<Target>> {
        let name = name.trim();
        if let Some((old, new)) = self.replacements.named.iter().find(|(old, _)| old.eq_ignore_ascii_case(name)) {
            self.loader.shared.replaced.lock().insert(old.clone());
            return Some(new.clone());
        }
        let default = name.eq_ignore_ascii_case("local") && self.entries_for(name).is_empty();
        let target = self.find(if default { DEFAULT_EMBEDDER } else { name }, place, mistakes)?;
        match &target.reach {
            Reach::Pool { hosts, .. } if hosts.iter().all(|host| host.provider != "anthropic") => Some(target),
            _ => mistakes.keep(Err(
                place.mistake(format!("`{name}` makes no embeddings"), "name an embedding model, or `local`")
            )),
        }
    }

    pub(super) fn find(&self, name: &str, place: &Place, mistakes: &Mistakes) -> Option<Arc<Target>> {
        if let Some(target) = self.known.lock().targets.get(&name.to_lowercase()) {
            return Some(target.clone());
        }
        let mut implied = Entry::of_name(name, place);
        let mut entries: Vec<_> = self.entries_for(name).into_iter().map(|(id, entry)| (Some(id), entry)).collect();
        let is_brain = |entry: &Entry| matches!(entry.source, Some(Source::Brain(_)));
        if self.loader.elsewhere && !entries.iter().map(|(_, entry)| *entry).chain(&implied).any(is_brain) {
            entries.clear();
            implied = Some(Entry::new(place.clone(), name, Some(Source::Custom(Arc::new(Elsewhere)))));
        }
        if entries.is_empty() {
            entries.extend(implied.iter().map(|entry| (None, entry)));
        }
        let Some((_, first)) = entries.first() else {
            // An entry whose name could not be read may be the one that is meant.
            mistakes
                .extend(self.sources.iter().flatten().filter(|e| e.model.is_empty()).flat_map(|e| e.unfilled.clone()));
            let hint = match nearest(name, self.sources.iter().flatten().flat_map(Entry::names).chain(["local"])) {
                Some(nearest) => {
                    format!("did you mean `{nearest}`? If so, use that name, or add `{name}` to its `Aliases`")
                }
                None => format!("add it to models.yaml, or say where it runs, as in `ollama/{name}`"),
            };
            return mistakes.keep(Err(place.mistake(format!("unknown model `{name}`"), hint)));
        };
        entries.iter().for_each(|(_, entry)| mistakes.extend(entry.unfilled.clone()));
        if entries.iter().any(|(_, entry)| !entry.unfilled.is_empty()) {
            return None;
        }

        let reach = match &first.source {
            Some(Source::Brain(path)) if entries.len() == 1 => {
                Reach::Brain(super::brain::nested(self, path, &first.place, mistakes)?)
            }
            _ => {
                let mut replicas = Vec::new();
                for (id, entry) in &entries {
                    let known = id.and_then(|id| self.known.lock().replicas.get(&id).cloned());
                    let own = known.or_else(|| self.enlist(entry, mistakes))?;
                    self.known.lock().replicas.extend(id.map(|id| (id, own.clone())));
                    replicas.extend(own);
                }
                let (ids, hosts): (Vec<_>, Vec<_>) = replicas.into_iter().unzip();
                (!ids.is_empty()).then(|| Reach::Pool { queue: self.loader.shared.pool.queue(&ids), hosts })?
            }
        };
        let target = Arc::new(Target {
            name: if implied.is_some() { name } else { &first.model }.into(),
            identity: identity(entries.iter().map(|(_, entry)| *entry)),
            window: entries.iter().filter_map(|(_, entry)| entry.context_size).min(),
            calls_tools: !entries
                .iter()
                .any(|(_, entry)| matches!(entry.source, Some(Source::Local(_) | Source::Brain(_)))),
            reach,
        });
        Some(self.known.lock().targets.entry(name.to_lowercase()).or_insert(target).clone())
    }

    /// Adds an entry's replicas to the pool.
    fn enlist(&self, entry: &Entry, mistakes: &Mistakes) -> Option<Vec<(ReplicaId, Host)>> {
        let join = |label: &str, address: &str, model: Arc<dyn Model>, keyed: bool, adjust: &dyn Fn(&mut Replica)| {
            let mut replica = Replica::new(label, &entry.model, model.clone());
            replica.machine += address;
            adjust(&mut replica);
            replica.slots = entry.concurrency.unwrap_or(replica.slots);
            replica.retries = entry.retries.unwrap_or(replica.retries);
            (replica.priority, replica.spacing) = (entry.priority, entry.spacing);
            let host = Host {
                label: label.into(),
                address: address.into(),
                model_name: entry.model.as_str().into(),
                provider: provider(entry),
                model,
                slots: replica.slots,
                embeds: false,
                prices: entry.prices.unwrap_or_default(),
                unpriced: (keyed && entry.prices.is_none()).then(|| entry.place.clone()),
            };
            (self.loader.shared.pool.add(replica), host)
        };
        let label = |default: &str| entry.host.clone().unwrap_or_else(|| default.into());
        match entry.source.as_ref()? {
            Source::Http(api, endpoints) => Some(Vec::from_iter(endpoints.iter().map(|endpoint| {
                let address = endpoint.address();
                let short = address.split('/').nth(2).unwrap_or(&address);
                let label = match &entry.host {
                    Some(host) if endpoints.len() > 1 => format!("{host} ({short})"),
                    _ => label(short),
                };
                join(&label, &address, Arc::new(HttpModel::new(endpoint.clone())), endpoint.key.is_some(), &|replica| {
                    let key = endpoint.key.as_ref().map(|key| blake3::hash(key.expose().as_bytes()));
                    replica.account = format!("{address} {key:?}");
                    if *api == Api::Ollama {
                        (replica.machine, replica.slots) = (address.replace("//localhost:", "//127.0.0.1:"), 2);
                        replica.name = replica.name.trim_end_matches(":latest").into();
                    }
                })
            }))),
            Source::Local(name) => {
                let model = mistakes.keep(self.loader.local_model(name, entry))?;
                Some(vec![join(&label("local"), "", model, false, &|_| ())])
            }
            Source::Temporal(address) => {
                let absent = || entry.place.mistake("this build has no Temporal", crate::remote::HOW_TO_GET_TEMPORAL);
                let connect = mistakes.keep(self.loader.temporal.as_ref().ok_or_else(absent))?;
                let model = connect(address.as_deref(), &entry.model);
                Some(vec![join(
                    &label("temporal"),
                    address.as_deref().unwrap_or("TEMPORAL_ADDRESS"),
                    model,
                    true,
                    &|_| (),
                )])
            }
            Source::Custom(model) => Some(vec![join(&label(&entry.model), "", model.clone(), false, &|_| ())]),
            Source::Brain(_) => {
                let hint = "give it a name and aliases that no other entry has";
                mistakes.keep(Err(entry.place.mistake("a brain cannot be a replica of another entry", hint)))
            }
        }
    }

    /// The models that have been named so far.
    pub fn targets(&self) -> Vec<Arc<Target>> {
        let replacements = self.replacements.all.iter().chain(self.replacements.named.iter().map(|(_, new)| new));
        self.known.lock().targets.values().chain(replacements).cloned().collect()
    }

    pub fn slots(&self) -> usize {
        self.loader.shared.pool.slots()
    }
}

/// The provider's name in OpenTelemetry's conventions.
fn provider(entry: &Entry) -> &'static str {
    match entry.source {
        Some(Source::Http(Api::OpenAi, _)) => "openai",
        Some(Source::Http(Api::Ollama, _)) => "ollama",
        Some(Source::Http(Api::Anthropic, _)) => "anthropic",
        Some(Source::Http(Api::Gemini, _)) => "gcp.gemini",
        Some(Source::Http(Api::Mistral, _)) => "mistral_ai",
        Some(Source::Temporal(_)) => "temporal",
        _ => "local",
    }
}

/// What makes a reply what it is: the models and their options, but not where they run. A dead host
/// can then be replaced, and a replica added, without losing finished work.
fn identity<'a>(entries: impl Iterator<Item = &'a Entry>) -> String {
    let mut models = BTreeMap::new();
    for entry in entries {
        let mut options = entry.options.clone();
        options.shift_remove("keep_alive");
        models.entry(entry.model.to_lowercase()).or_insert(options);
    }
    serde_json::json!(models).to_string()
}
