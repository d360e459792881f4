//! The brains that are served, each in its last good version.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use parking_lot::RwLock;
use swarm_brain::{Brain, LoadError, Loader};
use tokio_util::sync::CancellationToken;
use walkdir::{DirEntry, WalkDir};

use crate::Owner;
use crate::fault::{Fault, excerpt};

/// Polling a few files also works on the network drives and container mounts that send no notice of a change.
const POLL: Duration = Duration::from_millis(250);
/// A broken brain may be mended in a file that the last good version never read, so it is tried again regardless.
const POLLS_BETWEEN_RETRIES: u32 = 8;

pub(crate) struct Catalog {
    loader: Loader,
    entries: Vec<Entry>,
}

struct Entry {
    path: PathBuf,
    current: RwLock<Served>,
}

#[derive(Clone)]
pub(crate) struct Served {
    pub name: Arc<str>,
    pub brain: Brain,
    pub loaded: SystemTime,
    /// What is wrong with its files as they are now.
    pub mistakes: Option<Arc<str>>,
    bare: Arc<OnceLock<Option<Brain>>>,
}

impl Served {
    fn new(name: Arc<str>, brain: Brain) -> Self {
        Self { name, brain, loaded: SystemTime::now(), mistakes: None, bare: Arc::default() }
    }

    /// Its first model alone, if it calls any. This may read files.
    pub fn bare_model(&self) -> Result<Option<Brain>, LoadError> {
        if let Some(known) = self.bare.get() {
            return Ok(known.clone());
        }
        self.brain.bare_model().map(|made| self.bare.get_or_init(|| made).clone())
    }
}

/// Each file with its length and the time of its last change.
type Stamps = Vec<(PathBuf, u64, Option<SystemTime>)>;

fn stamps(brain: &Brain) -> Stamps {
    let stamp = |entry: DirEntry| {
        let facts = entry.metadata().ok().filter(|facts| facts.is_file())?;
        Some((entry.into_path(), facts.len(), facts.modified().ok()))
    };
    let below = |source| WalkDir::new(source).follow_links(true).sort_by_file_name();
    brain.sources().into_iter().flat_map(below).flatten().filter_map(stamp).collect()
}

impl Catalog {
    pub fn load(loader: Loader, brains: Vec<(String, PathBuf)>) -> Result<Self, LoadError> {
        let entry = |(name, path): (String, PathBuf)| {
            Ok(Entry { current: RwLock::new(Served::new(name.into(), loader.load(&path)?)), path })
        };
        Ok(Self { entries: brains.into_iter().map(entry).collect::<Result<_, LoadError>>()?, loader })
    }

    pub fn all(&self) -> impl Iterator<Item = Served> {
        self.entries.iter().map(|entry| entry.current.read().clone())
    }

    /// Ollama's clients add `:latest` to a name.
    pub fn find(&self, name: &str) -> Result<Served, Fault> {
        let wanted = name.strip_suffix(":latest").unwrap_or(name).to_lowercase();
        self.all().find(|served| served.name.to_lowercase() == wanted).ok_or_else(|| {
            let names: Vec<_> = self.all().map(|served| served.name).collect();
            let hint = format!("name one of the served brains: {}", names.join(", "));
            Fault::not_found(format!("model `{}` not found", excerpt(name, 60)), hint).code("model_not_found")
        })
    }

    /// Loads each brain again when its files have changed and then rested.
    pub fn watch(&self, owner: &dyn Owner, closing: &CancellationToken) {
        let mut loaded: Vec<_> = self.all().map(|served| stamps(&served.brain)).collect();
        let mut before = loaded.clone();
        for poll in (0..POLLS_BETWEEN_RETRIES).cycle().take_while(|_| !closing.is_cancelled()) {
            std::thread::sleep(POLL);
            for (at, served) in self.all().enumerate() {
                let now = stamps(&served.brain);
                if now == before[at] && (now != loaded[at] || (poll == 0 && served.mistakes.is_some())) {
                    self.reload(&self.entries[at], served, owner);
                    loaded[at].clone_from(&now);
                }
                before[at] = now;
            }
        }
    }

    fn reload(&self, entry: &Entry, old: Served, owner: &dyn Owner) {
        match self.loader.load(&entry.path) {
            Ok(brain) => {
                *entry.current.write() = Served::new(old.name.clone(), brain);
                owner.reloaded(&old.name, None);
            }
            Err(error) => {
                let lines = error.mistakes().iter().map(|mistake| format!("{mistake}; {}", mistake.hint()));
                let mistakes = Some(lines.collect::<Vec<_>>().join("\n").into());
                if mistakes != old.mistakes {
                    entry.current.write().mistakes = mistakes;
                    owner.reloaded(&old.name, Some(&error));
                }
            }
        }
    }
}
