//! The brains that are served, each in its last good version.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use parking_lot::RwLock;
use swarm_brain::{Brain, LoadError, Loader, PreparedRun, RunSpec, SetupError, workbench};
use tokio_util::sync::CancellationToken;
use walkdir::{DirEntry, WalkDir};

use crate::fault::{Fault, excerpt};
use crate::observer::Observer;

/// Polling a few files also works on the network drives and container mounts that send no notice of a change.
const POLL: Duration = Duration::from_millis(250);
/// A broken brain may be mended in a file that the last good version never read, so it is tried again regardless.
const POLLS_BETWEEN_RETRIES: u32 = 8;

pub(crate) struct Catalog {
    loader: Loader,
    entries: Vec<Entry>,
}

struct Entry {
    /// The same for each way to name its brain.
    real_path: PathBuf,
    current: RwLock<Served>,
}

#[derive(Clone)]
pub(crate) struct Served {
    pub name: Arc<str>,
    pub brain: Brain,
    /// How its runs are set up.
    pub spec: Arc<RunSpec>,
    pub loaded: SystemTime,
    /// What is wrong with its files as they are now.
    pub mistakes: Option<Arc<str>>,
    bare: Arc<OnceLock<Option<Brain>>>,
}

impl Served {
    fn new(name: Arc<str>, brain: Brain, spec: Arc<RunSpec>) -> Self {
        Self { name, brain, spec, loaded: SystemTime::now(), mistakes: None, bare: Arc::default() }
    }

    /// For a run that does not go as the brain's files now say.
    pub fn warning(&self) -> Option<String> {
        self.mistakes.is_some().then(|| "the brain's last edit is broken, so the version before it was used".into())
    }

    /// Its first model alone, if it calls any. This may read files.
    pub fn bare_model(&self) -> Result<Option<Brain>, LoadError> {
        if let Some(known) = self.bare.get() {
            return Ok(known.clone());
        }
        self.brain.bare_model().map(|made| self.bare.get_or_init(|| made).clone())
    }
}

/// A built-in brain has only its name.
fn real_path(given: &Path) -> PathBuf {
    let path = std::fs::canonicalize(given).unwrap_or_else(|_| given.into());
    match (path.parent(), path.file_name().and_then(|name| name.to_str())) {
        (Some(folder), Some("brain.yaml" | "brain.yml")) => folder.into(),
        _ => path,
    }
}

/// The name under which a brain is served: that of its folder or its file.
pub fn served_name(given: &Path) -> String {
    let path = real_path(given);
    let name = if path.is_file() { path.file_stem() } else { path.file_name() };
    name.unwrap_or("brain".as_ref()).display().to_string()
}

fn describe(error: &SetupError) -> String {
    let SetupError::Brain(error) = error else { return error.to_string() };
    let lines: Vec<_> = error.mistakes().iter().map(|mistake| format!("{mistake}; {}", mistake.hint())).collect();
    lines.join("\n")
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
    pub fn load(loader: Loader, specs: Vec<RunSpec>) -> Result<Self, SetupError> {
        let entry = |spec: RunSpec| {
            let real_path = real_path(&spec.brain);
            let served = Served::new(served_name(&spec.brain).into(), spec.load(&loader)?, spec.into());
            Ok(Entry { real_path, current: RwLock::new(served) })
        };
        Ok(Self { entries: specs.into_iter().map(entry).collect::<Result<_, SetupError>>()?, loader })
    }

    /// The served brain that a stored run belongs to. Any stands for a tuning that began here with none.
    pub fn serving(&self, spec: &RunSpec) -> Option<Served> {
        if spec.tuning.as_ref().is_some_and(|tuning| tuning.from_table_alone) {
            return self.first().ok().filter(|_| spec.upload.is_some());
        }
        let from_its_folder = spec.folder.join(&spec.brain);
        let path = if from_its_folder.exists() { real_path(&from_its_folder) } else { spec.brain.clone() };
        Some(self.entries.iter().find(|entry| entry.real_path == path)?.current.read().clone())
    }

    /// A run with choices of its own gets the brain loaded again, which blocks.
    pub fn prepare(&self, served: &Served, spec: RunSpec) -> Result<PreparedRun, SetupError> {
        match spec.choices == served.spec.choices && spec.tuning.is_none() {
            true => spec.prepare_with(served.brain.clone(), &self.loader),
            false => spec.prepare(&self.loader),
        }
    }

    /// The brain as a stored run has it, with the files that it teaches. It blocks.
    pub fn brain_that_teaches(&self, served: &Served, spec: &RunSpec) -> Result<Brain, Fault> {
        let is_anywhere_the_same = spec.choices.vars.is_empty() || spec.folder == served.spec.folder;
        match spec.choices.vars == served.spec.choices.vars && is_anywhere_the_same {
            true => Ok(served.brain.clone()),
            false => spec.load(&self.loader).map_err(Fault::of_request),
        }
    }

    pub fn readings(&self) -> Vec<workbench::HostReading> {
        workbench::hosts(&self.loader)
    }

    pub fn first(&self) -> Result<Served, Fault> {
        self.all().next().ok_or_else(|| Fault::not_found("no brain is served", "serve one"))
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
    pub fn watch(&self, observer: &dyn Observer, closing: &CancellationToken) {
        let mut loaded: Vec<_> = self.all().map(|served| stamps(&served.brain)).collect();
        let mut before = loaded.clone();
        for poll in (0..POLLS_BETWEEN_RETRIES).cycle().take_while(|_| !closing.is_cancelled()) {
            std::thread::sleep(POLL);
            for (at, served) in self.all().enumerate() {
                let now = stamps(&served.brain);
                if now == before[at] && (now != loaded[at] || (poll == 0 && served.mistakes.is_some())) {
                    self.reload(&self.entries[at], served, observer);
                    loaded[at].clone_from(&now);
                }
                before[at] = now;
            }
        }
    }

    fn reload(&self, entry: &Entry, old: Served, observer: &dyn Observer) {
        match old.spec.load(&self.loader) {
            Ok(brain) => {
                *entry.current.write() = Served::new(old.name.clone(), brain, old.spec.clone());
                observer.reloaded(&old.name, None);
            }
            Err(error) => {
                let mistakes = Some(describe(&error).into());
                if mistakes != old.mistakes {
                    entry.current.write().mistakes = mistakes;
                    observer.reloaded(&old.name, Some(&error));
                }
            }
        }
    }
}
