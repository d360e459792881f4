//! The entries of `models.yaml`, and those that an `API/MODEL` name stands for.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};
use swarm_models::{Api, Endpoint, Model, Secret};

use super::keys;
use super::reader::{Fields, Item};
use crate::Mistake;
use crate::models::Prices;
use crate::report::{Mistakes, Place};
use crate::text::same_name;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Http(Api),
    Local,
    Brain,
    Temporal,
}

const KINDS: [(&str, Kind); 9] = [
    ("OpenAI", Kind::Http(Api::OpenAi)),
    ("Ollama", Kind::Http(Api::Ollama)),
    ("Anthropic", Kind::Http(Api::Anthropic)),
    ("Gemini", Kind::Http(Api::Gemini)),
    ("Google", Kind::Http(Api::Gemini)),
    ("Mistral", Kind::Http(Api::Mistral)),
    ("Local", Kind::Local),
    ("Brain", Kind::Brain),
    ("Temporal", Kind::Temporal),
];

/// What answers an entry's calls.
#[derive(Clone)]
pub(super) enum EntrySource {
    Http(Api, Vec<Endpoint>),
    /// A hub name or a path.
    Local(String),
    Brain(PathBuf),
    /// The server's address, unless the environment gives it.
    Temporal(Option<String>),
    /// A model that the embedding program supplied.
    Custom(Arc<dyn Model>),
}

#[derive(Clone)]
pub(super) struct Entry {
    pub place: Place,
    pub host: Option<String>,
    pub model: String,
    pub aliases: Vec<String>,
    pub source: Option<EntrySource>,
    pub concurrency: Option<usize>,
    pub prices: Option<Prices>,
    pub retries: Option<u32>,
    pub spacing: Duration,
    pub priority: i64,
    pub context_size: Option<u32>,
    pub options: Map<String, Value>,
    /// What is still to be filled in, which matters only if the entry is used.
    pub unfilled: Vec<Mistake>,
}

impl Entry {
    pub fn new(place: Place, model: &str, source: Option<EntrySource>) -> Self {
        Self {
            place,
            host: None,
            model: model.into(),
            aliases: Vec::new(),
            source,
            concurrency: None,
            prices: None,
            retries: None,
            spacing: Duration::ZERO,
            priority: 0,
            context_size: None,
            options: Map::new(),
            unfilled: Vec::new(),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        std::iter::once(&self.model).chain(&self.aliases).map(String::as_str)
    }

    pub fn answers_to(&self, name: &str) -> bool {
        let ollama = matches!(self.source, Some(EntrySource::Http(Api::Ollama, _)));
        let plain = |name: &str| {
            let name = name.to_lowercase();
            name.strip_suffix(":latest").filter(|_| ollama).map_or_else(|| name.clone(), String::from)
        };
        self.names().any(|own| plain(own) == plain(name))
    }

    /// Reads one entry of a file in `folder`.
    pub fn read(item: Item<'_>, folder: &Path, default_local_model: &str) -> Self {
        let unfilled = Mistakes::default();
        let fields = item.expanding().fields(keys::MODEL);
        // A value that holds a variable or a placeholder is judged only when the entry is used.
        let get = |name: &str| {
            let field = fields.get(name)?;
            let open = field.written().is_none_or(|text| text.contains("${") || placeholder(text).is_some());
            Some(if open { field.noting_in(&unfilled) } else { field })
        };
        let need =
            |name: &str, hint: &str| get(name).or_else(|| item.refuse(format!("this entry has no `{name}`"), hint));

        let kind = need("API", "add one, such as `API: Ollama` or `API: OpenAI`").and_then(|api| api.choice(&KINDS));
        let model = match get("Model") {
            None if kind == Some(Kind::Local) => Some(default_local_model.into()),
            _ => need("Model", "add the model's name").and_then(filled),
        };
        let mut entry = Self::new(item.place.clone(), &model.unwrap_or_default(), None);
        entry.host = get("Host").and_then(Item::text);
        entry.aliases = get("Aliases").map(Item::texts).unwrap_or_default();
        entry.concurrency = get("Concurrency").and_then(|field| field.number(1..=10_000));
        entry.retries = get("Retries").and_then(|field| field.number(0..=1000));
        entry.priority = get("Priority").and_then(|field| field.number(-1_000_000..=1_000_000)).unwrap_or(0);
        entry.context_size = get("ContextSize").and_then(|field| field.number(16..=100_000_000));
        let rate = get("RequestsPerMinute").and_then(|field| field.number(0.001..=1e9));
        entry.spacing = rate.map_or(Duration::ZERO, |rate: f64| Duration::from_secs_f64(60.0 / rate));
        let price = |name: &str| get(name).and_then(|field| field.number(0.0..=1e9));
        entry.prices = prices(kind, price);
        for idle in ["CacheReadCost", "CacheWriteCost"].into_iter().filter_map(get).filter(|_| entry.prices.is_none()) {
            idle.complain(
                format!("`{}` has no effect without the other prices", idle.name),
                "add `PromptCost` and `CompCost`",
            );
        }
        let pairs = |name| get(name).map(Item::pairs).unwrap_or_default().into_iter();
        entry.options = pairs("Options").map(|option| (option.name.into(), option.json())).collect();

        entry.source = match kind {
            Some(Kind::Http(api)) => {
                let key = get("APIKey").and_then(filled).filter(|key| !key.is_empty()).map(|key| Secret::new(&key));
                let headers: Vec<_> =
                    pairs("Headers").filter_map(|h| Some((h.name.to_owned(), Secret::new(&filled(h)?)))).collect();
                let timeout = get("Timeout").and_then(Item::duration);
                let mut endpoints = match get("BaseURL").map(Item::list).unwrap_or_default() {
                    none if none.is_empty() => {
                        Vec::from_iter(unfilled.keep(default_endpoint(api, &entry.model, item.place)))
                    }
                    listed => addresses(listed, api, &entry.model),
                };
                for endpoint in &mut endpoints {
                    endpoint.key = key.clone();
                    endpoint.headers = headers.clone();
                    endpoint.options = entry.options.clone();
                    endpoint.context_size = entry.context_size;
                    endpoint.timeout = timeout.unwrap_or(endpoint.timeout);
                    if get("APIKey").is_none() || key.is_none() && unfilled.is_empty() {
                        unfilled.keep(use_usual_key(endpoint, api, item.place));
                    }
                }
                Some(EntrySource::Http(api, endpoints))
            }
            Some(Kind::Local) => {
                refuse_keys(&fields, "Local", |name| ["BaseURL", "APIKey", "Headers", "Timeout"].contains(&name));
                let path = folder.join(&entry.model);
                Some(EntrySource::Local(if path.exists() { path.display().to_string() } else { entry.model.clone() }))
            }
            Some(Kind::Brain) => {
                refuse_keys(&fields, "Brain", |name| !["Host", "API", "Model", "Aliases"].contains(&name));
                Some(EntrySource::Brain(folder.join(&entry.model)))
            }
            Some(Kind::Temporal) => {
                refuse_keys(&fields, "Temporal", |name| ["APIKey", "Headers", "Timeout", "Options"].contains(&name));
                Some(EntrySource::Temporal(get("BaseURL").and_then(filled)))
            }
            None => None,
        };
        entry.unfilled = unfilled.into_vec();
        entry
    }

    /// The entry that `local` or `API/MODEL` stands for.
    pub fn of_name(name: &str, place: &Place, default_local_model: &str) -> Option<Self> {
        let (api, model) = match name.split_once('/') {
            None if name.eq_ignore_ascii_case("local") => (name, default_local_model.to_owned()),
            split => split.filter(|(_, model)| !model.is_empty()).map(|(api, model)| (api, model.to_owned()))?,
        };
        let mut entry = Self::new(place.clone(), &model, None);
        let unfilled = Mistakes::default();
        entry.source = match KINDS.iter().find(|(known, _)| same_name(known, api))?.1 {
            Kind::Http(api) => {
                let endpoint = default_endpoint(api, &model, place);
                let endpoint =
                    endpoint.and_then(|mut endpoint| use_usual_key(&mut endpoint, api, place).map(|()| endpoint));
                unfilled.keep(endpoint).map(|endpoint| EntrySource::Http(api, vec![endpoint]))
            }
            Kind::Local => Some(EntrySource::Local(model)),
            Kind::Brain => Some(EntrySource::Brain(model.into())),
            Kind::Temporal => Some(EntrySource::Temporal(None)),
        };
        entry.unfilled = unfilled.into_vec();
        Some(entry)
    }
}

/// Where a cached token's price is not given, it is the highest that the provider is known to ask.
fn prices(kind: Option<Kind>, price: impl Fn(&str) -> Option<f64>) -> Option<Prices> {
    let prompt = price("PromptCost");
    let completion = price("CompCost");
    prompt.or(completion)?;
    let prompt = prompt.unwrap_or(0.0);
    let read_share = if kind == Some(Kind::Http(Api::Anthropic)) { 0.1 } else { 1.0 };
    Some(Prices {
        prompt,
        completion: completion.unwrap_or(0.0),
        cache_read: price("CacheReadCost").unwrap_or(prompt * read_share),
        cache_write: price("CacheWriteCost").unwrap_or(prompt * 1.25),
    })
}

fn placeholder(text: &str) -> Option<&str> {
    Some(text.split_once('<')?.1.split_once('>')?.0)
}

/// The text, unless it still holds a placeholder in angle brackets.
fn filled(item: Item<'_>) -> Option<String> {
    match item.written().and_then(placeholder) {
        // The brackets may well hold a real key, so what is in them is never shown.
        Some(_) if item.name != "BaseURL" && item.name != "Model" => item.refuse(
            format!("`{}` is still a placeholder in angle brackets", item.name),
            "fill in the key without the brackets, or better ${A_VARIABLE} that holds it",
        ),
        Some(inner) => item.refuse(
            format!("`{}` still holds `<{inner}>`", item.name),
            format!("fill in the {inner}, without the brackets"),
        ),
        None => item.text().map(|text| text.trim().into()),
    }
}

/// The provider's own address, or for Ollama the one that its own command would use.
fn default_endpoint(api: Api, model: &str, place: &Place) -> Result<Endpoint, Mistake> {
    let ollama_host = std::env::var("OLLAMA_HOST").ok().filter(|host| api == Api::Ollama && !host.trim().is_empty());
    let address = ollama_host.map_or_else(|| api.default_url().into(), |host| with_scheme(api, host.trim()));
    Endpoint::new(api, &address, model)
        .map_err(|why| place.mistake(format!("OLLAMA_HOST is not an address: {why}"), "set it to HOST:PORT"))
}

fn addresses(listed: Vec<Item<'_>>, api: Api, model: &str) -> Vec<Endpoint> {
    let endpoint = |item: Item<'_>| match Endpoint::new(api, &with_scheme(api, &filled(item)?), model) {
        Ok(endpoint) => Some(endpoint),
        Err(why) => {
            item.refuse(format!("`BaseURL` is not an address: {why}"), format!("write it like {}", api.default_url()))
        }
    };
    listed.into_iter().filter_map(endpoint).collect()
}

/// Ollama's users write `HOST` or `HOST:PORT`, as its own command takes them.
fn with_scheme(api: Api, address: &str) -> String {
    if api != Api::Ollama || address.contains("://") {
        return address.into();
    }
    let (authority, path) = address.split_at(address.find('/').unwrap_or(address.len()));
    let (host, port) =
        authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((authority, "11434"));
    format!("http://{}:{port}{path}", if matches!(host, "" | "0.0.0.0") { "127.0.0.1" } else { host })
}

/// The provider's usual variable is sent to the provider alone.
fn use_usual_key(endpoint: &mut Endpoint, api: Api, place: &Place) -> Result<(), Mistake> {
    if !endpoint.is_providers_own() {
        return Ok(());
    }
    let (host, variables) = api.usual_key();
    let key = variables.iter().find_map(|name| std::env::var(name).ok().filter(|key| !key.trim().is_empty()));
    endpoint.key = key.map(|key| Secret::new(&key));
    if endpoint.key.is_none() && endpoint.headers.is_empty() {
        let hint = format!("set {} in the environment, or `APIKey` in models.yaml", variables[0]);
        return Err(place.mistake(format!("{host} needs a key"), hint));
    }
    Ok(())
}

fn refuse_keys(fields: &Fields<'_>, api: &str, refused: impl Fn(&str) -> bool) {
    for field in fields.all().filter(|field| refused(field.name)) {
        field.complain(format!("`{}` has no meaning with `API: {api}`", field.name), "remove it");
    }
}
