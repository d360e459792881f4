//! Finds the model behind a name.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use swarm_models::Api;

use super::Loader;
use super::entry::{Entry, EntrySource};
use super::replicas::{Elsewhere, Enlisted, enlist};
use crate::brain::{Backend, ResolvedModel};
use crate::models::{PooledModel, ReasoningHabit};
use crate::report::{Mistakes, Place};
use crate::text::{Text, nearest};
use crate::{Brain, Mistake};

const DEFAULT_RERANKER: &str = "local/cross-encoder/ms-marco-MiniLM-L6-v2";
const DEFAULT_EMBEDDER: &str = "local/sentence-transformers/all-MiniLM-L6-v2";

/// What `--model` put in the place of other models. Nested brains inherit it.
#[derive(Clone, Default)]
pub(super) struct Replacements {
    pub all: Option<Arc<ResolvedModel>>,
    pub named: Vec<(String, Arc<ResolvedModel>)>,
}

/// Loads the brain at a path, which a roster's own brain names as a model at this place.
pub(super) type LoadNested = fn(&Roster, &Path, &Place, &Mistakes) -> Option<Brain>;

pub(crate) struct Roster {
    pub(super) loader: Loader,
    pub(super) load_nested: LoadNested,
    /// The entries of each source; a name in an earlier one hides the later ones'.
    pub(super) sources: Vec<Vec<Entry>>,
    pub(super) replacements: Replacements,
    /// The files of the brains that are being loaded, from the outermost to this one.
    pub(super) nesting: Vec<PathBuf>,
    pub(super) known: Mutex<Known>,
    /// Held while a script's name for a model is resolved.
    pub(super) resolving_for_script: Mutex<()>,
}

#[derive(Default)]
pub(super) struct Known {
    targets: BTreeMap<String, Arc<ResolvedModel>>,
    /// By source and position.
    replicas: HashMap<(usize, usize), Vec<Enlisted>>,
}

impl Roster {
    pub(super) fn new(loader: &Loader, sources: Vec<Vec<Entry>>, load_nested: LoadNested) -> Self {
        Self {
            load_nested,
            loader: loader.clone(),
            sources,
            replacements: Replacements::default(),
            nesting: Vec::new(),
            known: Mutex::default(),
            resolving_for_script: Mutex::default(),
        }
    }
    /// The name that a layer without `NeuronModels` uses.
    pub(super) fn default_name(&self) -> &str {
        self.sources.iter().flatten().next().map_or("local", |entry| &entry.model)
    }

    /// Whether a text is one of the entries' credentials.
    pub fn has_credential(&self, text: &str) -> bool {
        let has = |entry: &Entry| matches!(&entry.source, Some(EntrySource::Http(_, endpoints)) if endpoints.iter().any(|at| at.is_secret(text)));
        self.sources.iter().flatten().any(has)
    }

    fn implied_by(&self, name: &str, place: &Place) -> Option<Entry> {
        Entry::of_name(name, place, &self.loader.default_local_model)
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
    pub(super) fn resolve(&self, name: &str, place: &Place, mistakes: &Mistakes) -> Option<Arc<ResolvedModel>> {
        let name = name.trim();
        let entries = self.entries_for(name);
        let implied = self.implied_by(name, place).filter(|_| entries.is_empty());
        let entries = || entries.iter().map(|(_, entry)| *entry).chain(&implied);
        let means = |old: &str| old.eq_ignore_ascii_case(name) || entries().any(|entry| entry.answers_to(old));
        if let Some((old, new)) = self.replacements.named.iter().find(|(old, _)| means(old)) {
            self.loader.shared.replaced.lock().insert(old.clone());
            return Some(new.clone());
        }
        // A nested brain is not a chat model: it stays, and the models within it are replaced.
        let is_brain = entries().any(|entry| matches!(entry.source, Some(EntrySource::Brain(_))));
        self.replacements.all.clone().filter(|_| !is_brain).or_else(|| self.find(name, place, mistakes))
    }

    /// The same for `swarm.ask`, which must not be given a brain that has a mistake.
    pub fn resolve_without_mistakes(&self, name: &str, place: &Place) -> Result<Arc<ResolvedModel>, Mistake> {
        let _alone = self.resolving_for_script.lock();
        let mistakes = Mistakes::default();
        let target = self.resolve(name, place, &mistakes);
        let Some(mistake) = mistakes.into_vec().into_iter().next() else {
            return target
                .ok_or_else(|| place.mistake(format!("the model `{name}` cannot be used"), "check its entry"));
        };
        self.known.lock().targets.remove(&name.trim().to_lowercase());
        Err(mistake)
    }

    pub(super) fn names_a_brain(&self, name: &str) -> bool {
        let entries = self.entries_for(name.trim());
        let implied = self.implied_by(name.trim(), &Place::whole("")).filter(|_| entries.is_empty());
        let mut entries = entries.iter().map(|(_, entry)| *entry).chain(&implied);
        entries.any(|entry| matches!(entry.source, Some(EntrySource::Brain(_))))
    }

    /// The embedding model of this name. Only `--model OLD=NEW` replaces it, since it is no chat model.
    pub(super) fn embedder(&self, name: &str, place: &Place, mistakes: &Mistakes) -> Option<Arc<PooledModel>> {
        let name = name.trim();
        let is_the_default = name.eq_ignore_ascii_case("local") && self.entries_for(name).is_empty();
        let own_name = if is_the_default { DEFAULT_EMBEDDER } else { name };
        let model = self.replaced_by_name(name).or_else(|| self.find(own_name, place, mistakes))?;
        match &model.backend {
            Backend::Pool(pooled) if pooled.hosts.iter().all(|host| host.provider != "anthropic") => {
                Some(pooled.clone())
            }
            _ => {
                let hint = "name an embedding model, or `local`";
                mistakes.keep(Err(place.mistake(format!("`{name}` makes no embeddings"), hint)))
            }
        }
    }

    /// The cross-encoder of this name. Only the embedded engine runs those.
    pub(super) fn reranker(&self, name: &str, place: &Place, mistakes: &Mistakes) -> Option<Arc<PooledModel>> {
        let name = name.trim();
        let own_name = if name.eq_ignore_ascii_case("local") { DEFAULT_RERANKER } else { name };
        match &self.find(own_name, place, mistakes)?.backend {
            Backend::Pool(pooled) if pooled.hosts.iter().all(|host| host.provider == "local") => Some(pooled.clone()),
            _ => {
                let hint = "name `local`, or another cross-encoder as `local/OWNER/MODEL`";
                mistakes.keep(Err(place.mistake(format!("`{name}` is no model of the embedded engine"), hint)))
            }
        }
    }

    /// The `Knowledge` that a name such as `learned/past` means. An entry of that name comes first.
    pub(super) fn learned_from<'n>(&self, name: &'n str) -> Option<&'n str> {
        let (kind, body) = name.trim().split_once('/')?;
        (kind.eq_ignore_ascii_case("learned") && self.entries_for(name.trim()).is_empty()).then_some(body)
    }

    /// The vision model of this name. As with an embedding model, only `--model OLD=NEW` replaces it.
    pub(super) fn ocr_model(&self, name: &str, place: &Place, mistakes: &Mistakes) -> Option<Arc<PooledModel>> {
        let model = self
            .replaced_by_name(name)
            .or_else(|| self.find_on_this_machine(name, place))
            .or_else(|| self.find(name, place, mistakes))?;
        match &model.backend {
            Backend::Pool(pooled) => Some(pooled.clone()),
            Backend::Brain(_) | Backend::Learned(_) => {
                let hint = "name a vision model, or `tesseract`";
                mistakes.keep(Err(place.mistake(format!("`{name}` is a brain, which cannot do OCR"), hint)))
            }
        }
    }

    /// For a brain whose rows run elsewhere. The scans of a folder are still read where the folder is.
    fn find_on_this_machine(&self, name: &str, place: &Place) -> Option<Arc<ResolvedModel>> {
        let is_wanted = self.loader.elsewhere && !self.loader.is_for_tests;
        let loader = is_wanted.then(|| Loader { elsewhere: false, ..self.loader.clone() })?;
        Self::new(&loader, self.sources.clone(), self.load_nested).find(name, place, &Mistakes::default())
    }

    pub(super) fn replaced_by_name(&self, name: &str) -> Option<Arc<ResolvedModel>> {
        let (old, new) = self.replacements.named.iter().find(|(old, _)| old.eq_ignore_ascii_case(name))?;
        self.loader.shared.replaced.lock().insert(old.clone());
        Some(new.clone())
    }

    pub(super) fn find(&self, name: &str, place: &Place, mistakes: &Mistakes) -> Option<Arc<ResolvedModel>> {
        if let Some(target) = self.known.lock().targets.get(&name.to_lowercase()) {
            return Some(target.clone());
        }
        let mut implied = self.implied_by(name, place);
        let mut entries: Vec<_> = self.entries_for(name).into_iter().map(|(id, entry)| (Some(id), entry)).collect();
        let is_brain = |entry: &Entry| matches!(entry.source, Some(EntrySource::Brain(_)));
        if self.loader.elsewhere && !entries.iter().map(|(_, entry)| *entry).chain(&implied).any(is_brain) {
            entries.clear();
            implied = Some(Entry::new(place.clone(), name, Some(EntrySource::Custom(Arc::new(Elsewhere)))));
        }
        if entries.is_empty() {
            entries.extend(implied.iter().map(|entry| (None, entry)));
        }
        let Some((_, first)) = entries.first() else {
            // An entry whose name could not be read may be the one that is meant.
            mistakes
                .extend(self.sources.iter().flatten().filter(|e| e.model.is_empty()).flat_map(|e| e.unfilled.clone()));
            let hint = match nearest(name, self.sources.iter().flatten().flat_map(Entry::names).chain(["local"])) {
                _ if self.learned_from(name).is_some() => {
                    "a learned model can stand only under a layer's own `NeuronModels` or `Escalate`".into()
                }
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

        let own_name: Text = if implied.is_some() { name } else { &first.model }.into();
        let backend = match &first.source {
            Some(EntrySource::Brain(path)) if entries.len() == 1 => {
                Backend::Brain((self.load_nested)(self, path, &first.place, mistakes)?)
            }
            _ => Backend::Pool(Arc::new(self.pooled(own_name.clone(), &entries, mistakes)?)),
        };
        let lacks_tools = |entry: &Entry| matches!(entry.source, Some(EntrySource::Brain(_)));
        let model = Arc::new(ResolvedModel {
            name: own_name,
            window: entries.iter().filter_map(|(_, entry)| entry.context_size).min(),
            calls_tools: !entries.iter().any(|(_, entry)| lacks_tools(entry)),
            backend,
        });
        Some(self.known.lock().targets.entry(name.to_lowercase()).or_insert(model).clone())
    }

    /// Each entry comes with its source and position, unless a name only implies it.
    fn pooled(
        &self,
        name: Text,
        entries: &[(Option<(usize, usize)>, &Entry)],
        mistakes: &Mistakes,
    ) -> Option<PooledModel> {
        let mut replicas = Vec::new();
        for (id, entry) in entries {
            let known = id.and_then(|id| self.known.lock().replicas.get(&id).cloned());
            let own = known.or_else(|| enlist(&self.loader, entry, mistakes))?;
            self.known.lock().replicas.extend(id.map(|id| (id, own.clone())));
            replicas.extend(own);
        }
        if replicas.is_empty() {
            return None;
        }
        let mut identity = identity(entries.iter().map(|(_, entry)| *entry));
        let as_written = identity.to_string();
        identity.sort_all_objects();
        let identity = identity.to_string();
        let is_marked = entries.iter().all(|(_, entry)| sends_reasoning_apart(entry));
        Some(PooledModel {
            name,
            former_identity: (as_written != identity).then_some(as_written),
            identity,
            reasoning_habit: Mutex::new(if is_marked { ReasoningHabit::Marked } else { ReasoningHabit::Unknown }),
            queue: self.loader.shared.pool.queue(replicas.iter().map(|replica| &*replica.membership)),
            hosts: replicas.into_iter().map(|replica| replica.host).collect(),
        })
    }

    /// The models that have been named so far.
    pub fn targets(&self) -> Vec<Arc<ResolvedModel>> {
        let replacements = self.replacements.all.iter().chain(self.replacements.named.iter().map(|(_, new)| new));
        self.known.lock().targets.values().chain(replacements).cloned().collect()
    }
}

/// Only an open model's own chat template can leave reasoning unmarked in a reply.
fn sends_reasoning_apart(entry: &Entry) -> bool {
    match &entry.source {
        Some(EntrySource::Http(Api::Anthropic | Api::Gemini | Api::Mistral, _)) => true,
        Some(EntrySource::Http(Api::OpenAi, endpoints)) => endpoints.iter().all(|endpoint| endpoint.is_providers_own()),
        _ => false,
    }
}

/// What makes a reply what it is: the models and their options, but not where they run. A dead host
/// can then be replaced, and a replica added, without losing finished work.
fn identity<'a>(entries: impl Iterator<Item = &'a Entry>) -> serde_json::Value {
    let mut models = BTreeMap::new();
    for entry in entries {
        let mut options = entry.options.clone();
        options.shift_remove("keep_alive");
        models.entry(entry.model.to_lowercase()).or_insert(options);
    }
    serde_json::json!(models)
}
