//! A body of documents or labelled examples, and the search for what is nearest to a query.
//!
//! Its index is a cache, in a file that is named after all that shapes it. `index` holds the SQL, `learn` brings
//! the index up to date, and `watch` says when that is needed. `scan` reads a file into `passages` or `examples`, and
//! `words` makes their terms. `by_words` scores those, and `rank` joins that with the scores of vectors.
//! `specialist` keeps the model that is trained on the examples, and `taught` those that rulings add.

mod by_words;
mod examples;
mod index;
mod learn;
mod passages;
mod rank;
mod scan;
mod specialist;
mod taught;
mod training;
mod vocabulary;
mod watch;
mod words;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use swarm_documents::Encoding;
use swarm_models::{BoxFuture, TextKind, marks_stored_texts};

pub(crate) use self::examples::{ExampleColumns, ResultColumns};
pub(crate) use self::taught::Lesson;
pub use self::training::Training;

use self::index::Index;
use self::watch::Watch;
use super::{Located, Piece};
use crate::Problem;
use crate::models::PooledModel;
use crate::paths::real;
use crate::report::Place;
use crate::stable::mix;
use crate::threads::off_thread;

/// A part of each index's name. Another number would leave the users' vectors unused.
const FORMAT: u32 = 1;
/// A query is embedded by its start, which every embedding model can take.
const LONGEST_QUERY: usize = 2000;

const MOST_LABELS: usize = 1000;
/// Listing this many files takes a few milliseconds, and unlike a watch it never lags.
const MOST_FILES_TO_LIST: usize = 200;

pub(crate) enum Corpus {
    Documents(Vec<Located>),
    Examples { file: Located, columns: ExampleColumns },
}

/// How a body's files are read. What is not set is left out of its hashes, which are stored.
#[derive(Default)]
pub(crate) struct Treatment {
    /// The characters in a passage.
    pub size: Option<usize>,
    pub encoding: Option<Encoding>,
    /// The identity of the brain's `OCR`.
    pub ocr: Option<String>,
}

struct TextKinds {
    stored: TextKind,
    query: TextKind,
}

impl Corpus {
    fn text_kinds(&self) -> TextKinds {
        match self {
            Self::Documents(_) => TextKinds { stored: TextKind::Passage, query: TextKind::Query },
            Self::Examples { .. } => TextKinds { stored: TextKind::Task, query: TextKind::Task },
        }
    }

    /// What shapes its passages beside its files and columns.
    pub fn settings(&self, treatment: &Treatment) -> Map<String, Value> {
        let (sheet, ocr) = match self {
            Self::Documents(_) => (None, treatment.ocr.as_ref()),
            Self::Examples { columns, .. } => (columns.sheet.as_ref(), None),
        };
        let settings = [
            ("size", json!(treatment.size)),
            ("encoding", json!(treatment.encoding.map(Encoding::name))),
            ("ocr", json!(ocr)),
            ("sheet", json!(sheet)),
        ];
        settings.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.into(), value)).collect()
    }

    fn targets(&self) -> &[Located] {
        match self {
            Self::Documents(targets) => targets,
            Self::Examples { file, .. } => std::slice::from_ref(file),
        }
    }
}

/// Turns texts into vectors, with the model of `Embed`.
pub(crate) trait Embed: Sync {
    fn embed(&self, texts: Vec<String>, kind: TextKind) -> BoxFuture<'_, Result<Vec<Vec<f32>>, Problem>>;

    fn slots(&self) -> usize;

    /// Hears how far learning has got.
    fn progress(&self, what: &str, done: usize, total: usize);
}

pub(crate) struct Knowledge {
    pub name: String,
    pub declared_at: Place,
    pub corpus: Corpus,
    pub treatment: Treatment,
    pub model: Option<Arc<PooledModel>>,
    file: PathBuf,
    index: Mutex<Option<Index>>,
    last_refresh: tokio::sync::Mutex<LastRefresh>,
    /// Whether a layer names `learned/NAME`. It is settled once the brain has loaded.
    wants_specialist: AtomicBool,
    /// The one that was trained last.
    specialist: Mutex<Option<training::Trained>>,
    known_lessons: Mutex<taught::KnownLessons>,
}

/// A body as one run sees it, whatever is taught meanwhile.
#[derive(Clone, Default)]
pub(crate) struct Edition {
    /// How many lines of the taught examples count. None stands for all.
    lessons: Option<u32>,
    specialist: Option<Arc<swarm_learn::Specialist>>,
}

#[derive(Default)]
struct LastRefresh {
    learned: Learned,
    edition: Edition,
    /// Begun before that refresh listed the files.
    watch: Option<Watch>,
}

/// What a refresh did, and which of the files that it passed over had not been passed over before.
pub(crate) struct Refreshed {
    pub learned: Learned,
    pub edition: Edition,
    pub newly_passed_over: Vec<String>,
    pub is_newly_trained: bool,
}

/// What a refresh of one body of `Knowledge` did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Learned {
    /// Its name in the brain.
    pub name: String,
    /// The files whose text it has now.
    pub files: usize,
    /// The passages or examples that it has now.
    pub passages: usize,
    /// Those of them that were new or had changed.
    pub read: usize,
    /// The files that are gone.
    pub removed: usize,
    /// The passages that were given a vector.
    pub embedded: usize,
    /// What was left out, and why.
    pub passed_over: Vec<String>,
    /// Of `learned/NAME`, if a layer names that.
    pub training: Option<Training>,
}

impl Knowledge {
    pub fn new(
        name: &str,
        declared_at: &Place,
        corpus: Corpus,
        treatment: Treatment,
        model: Option<Arc<PooledModel>>,
        state: &Path,
    ) -> Self {
        let place = |target: &Located| (real(&target.path()).display().to_string(), target.text.clone());
        let (places, columns): (Vec<_>, _) = match &corpus {
            Corpus::Documents(targets) => (targets.iter().map(place).collect(), None),
            Corpus::Examples { file, columns } => (vec![place(file)], Some((&columns.task, &columns.result))),
        };
        let mut settings = corpus.settings(&treatment);
        // The first release did not tell these models what their texts were for, so its vectors do not fit.
        let is_told = |host: &crate::Host| host.provider == "gcp.gemini" || marks_stored_texts(&host.model_name);
        if model.iter().flat_map(|model| &model.hosts).any(is_told) {
            settings.insert("kinds".into(), true.into());
        }
        let file_for = |identity: Option<&String>| {
            let plain = mix(&(FORMAT, &places, columns, identity));
            let name = if settings.is_empty() { plain } else { mix(&(plain, &settings)) };
            state.join("knowledge").join(format!("{name:016x}.db"))
        };
        // Its vectors may have cost money, so an index under the first release's name stays in use.
        let former = model.as_ref().and_then(|model| model.former_identity.as_ref()).map(Some).map(file_for);
        let file = former
            .filter(|file| file.exists())
            .unwrap_or_else(|| file_for(model.as_ref().map(|model| &model.identity)));
        Self {
            name: name.into(),
            declared_at: declared_at.clone(),
            corpus,
            treatment,
            model,
            file,
            index: Mutex::default(),
            last_refresh: Default::default(),
            wants_specialist: AtomicBool::new(false),
            specialist: Mutex::default(),
            known_lessons: Mutex::default(),
        }
    }

    /// Has each refresh train `learned/NAME` too.
    pub fn want_specialist(&self) {
        self.wants_specialist.store(true, Ordering::Relaxed);
    }

    /// Where rulings are added to its examples. None unless those are one table.
    pub fn taught_file(&self) -> Option<PathBuf> {
        let Corpus::Examples { file, .. } = &self.corpus else { return None };
        file.is_single().then(|| taught::beside(&file.path()))
    }

    /// It blocks.
    pub fn taught_lines(&self) -> Result<u32, Problem> {
        self.taught_file().map_or(Ok(0), |file| taught::line_count(&file))
    }

    pub async fn teach(self: &Arc<Self>, lesson: Lesson) -> Result<(), Problem> {
        let file =
            self.taught_file().ok_or_else(|| format!("the examples of `{}` are no longer one file", self.name))?;
        let this = self.clone();
        off_thread(move || this.add_lesson(&file, &lesson)).await
    }

    /// Takes the lesson with this id back, if it has been taught here. It blocks.
    pub fn withdraw(&self, id: &str) -> Result<(), Problem> {
        let Some(file) = self.taught_file().filter(|file| file.exists()) else { return Ok(()) };
        let withdraws = Some(id.into());
        self.add_lesson(&file, &Lesson { task: String::new(), result: "".into(), id: format!("not-{id}"), withdraws })
    }

    fn add_lesson(&self, file: &std::path::Path, lesson: &Lesson) -> Result<(), Problem> {
        self.known_lessons.lock().add(file, lesson).map_err(|error| {
            Problem::new(format!("{} cannot be written: {error}", file.display()), "make its folder writable")
        })
    }

    /// Those of its table and then its lessons, without what cannot be read, which a refresh reports. It blocks.
    pub fn all_examples(&self, largest: usize) -> Vec<Piece> {
        let Corpus::Examples { file, columns } = &self.corpus else { return Vec::new() };
        let options = swarm_documents::Options { largest, encoding: self.treatment.encoding };
        let (mut examples, _) = columns.read(&file.path(), &options).unwrap_or_default();
        examples.extend(self.taught_file().and_then(|file| taught::examples_in(&file).ok()).unwrap_or_default());
        examples
    }

    /// Its first examples. The last of them comes first, as the nearest does in a search.
    pub async fn first(self: &Arc<Self>, count: usize, edition: &Edition) -> Result<Vec<Piece>, Problem> {
        let lessons = edition.lessons;
        self.with_index(move |index| index.reading(|index| index.first(count, lessons))).await
    }

    /// The results of its examples, as far as its index has them.
    pub async fn labels(self: &Arc<Self>) -> Result<Vec<String>, Problem> {
        self.with_index(|index| index.results(MOST_LABELS)).await
    }

    /// What its examples are read from, and how. It goes into stored hashes.
    pub fn identity(&self) -> Value {
        let columns = if let Corpus::Examples { columns, .. } = &self.corpus {
            Some((&columns.task, &columns.result))
        } else {
            None
        };
        let embed = self.model.as_ref().map(|model| &model.name);
        json!([self.paths(), columns, embed, self.corpus.settings(&self.treatment)])
    }

    /// Its paths, as they were written.
    pub fn paths(&self) -> Vec<&str> {
        self.corpus.targets().iter().map(|target| &*target.text).collect()
    }

    /// The `top` nearest passages or examples, the best first.
    pub async fn search(
        self: &Arc<Self>,
        query: &str,
        top: usize,
        edition: &Edition,
        embed: &dyn Embed,
    ) -> Result<Vec<Piece>, Problem> {
        let query = query.trim().to_owned();
        let vector = self.vector_of(&query, embed).await?;
        let among = match self.corpus {
            Corpus::Documents(_) => rank::Among::Documents,
            Corpus::Examples { .. } => rank::Among::Examples { lessons: edition.lessons },
        };
        let found = self.with_index(move |index| rank::nearest(index, &query, vector, top, among)).await?;
        found.ok_or_else(|| self.has_other_vectors())
    }

    async fn vector_of(&self, query: &str, embed: &dyn Embed) -> Result<Option<Vec<f32>>, Problem> {
        if self.model.is_none() || query.is_empty() {
            return Ok(None);
        }
        let start = query[..query.floor_char_boundary(LONGEST_QUERY)].into();
        Ok(embed.embed(vec![start], self.corpus.text_kinds().query).await?.pop())
    }

    fn has_other_vectors(&self) -> Problem {
        let message = format!("the model of the knowledge `{}` now gives vectors of another length", self.name);
        Problem::new(message, format!("delete {}, and it is learnt again", self.file.display()))
    }

    async fn with_index<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Index) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let this = self.clone();
        off_thread(move || {
            let mut open = this.index.lock();
            let index = match &mut *open {
                Some(index) => index,
                None => open.insert(Index::open(&this.file).map_err(|error| this.unusable(&error))?),
            };
            work(index).map_err(|error| this.unusable(&error))
        })
        .await
    }

    fn unusable(&self, error: &dyn std::fmt::Display) -> Problem {
        Problem::new(
            format!("the index {} cannot be used: {error}", self.file.display()),
            "check the space on that disk; if the file is damaged, delete it, and it is learnt again",
        )
    }
}
