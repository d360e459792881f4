//! A body of documents or labelled examples, and the search for what is nearest to a query.
//!
//! Its index is a cache, in a file that is named after all that shapes it. `index` holds the SQL, `learn` brings
//! the index up to date, and `rank` joins the scores of words and of vectors.

mod index;
mod learn;
mod rank;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use swarm_models::BoxFuture;

use self::index::Index;
use super::{Guard, Located, Piece, off_thread, real};
use crate::Problem;
use crate::engine::{Target, mix};

/// Raised when the tables, the passages or the words change. Older indexes are then built again.
const FORMAT: u32 = 1;
/// A query is embedded by its start, which every embedding model can take.
const LONGEST_QUERY: usize = 2000;

pub(crate) enum Corpus {
    Documents(Vec<Located>),
    Examples { file: Located, task: String, result: String },
}

/// Turns texts into vectors, with the model of `Embed`.
pub(crate) trait Embed: Sync {
    fn embed(&self, texts: Vec<String>) -> BoxFuture<'_, Result<Vec<Vec<f32>>, Problem>>;

    fn slots(&self) -> usize;

    /// Hears how far learning has got.
    fn progress(&self, what: &str, done: usize, total: usize);
}

pub(crate) struct Knowledge {
    pub name: String,
    pub corpus: Corpus,
    pub model: Option<Arc<Target>>,
    file: PathBuf,
    index: Mutex<Option<Index>>,
}

/// What a refresh of one body of `Knowledge` did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Learned {
    /// Its name in the brain.
    pub name: String,
    /// The files that it has now.
    pub files: usize,
    /// The passages or examples that it has now.
    pub passages: usize,
    /// The files that were new or had changed.
    pub read: usize,
    /// The files that are gone.
    pub removed: usize,
    /// The passages that were given a vector.
    pub embedded: usize,
    /// What was left out, and why.
    pub passed_over: Vec<String>,
}

impl Knowledge {
    pub fn new(name: &str, corpus: Corpus, model: Option<Arc<Target>>, state: &Path) -> Self {
        let place = |target: &Located| (real(&target.path()).display().to_string(), target.text.clone());
        let (places, columns) = match &corpus {
            Corpus::Documents(targets) => (targets.iter().map(place).collect(), None),
            Corpus::Examples { file, task, result } => (vec![place(file)], Some((task, result))),
        };
        let key = mix(&(FORMAT, places, columns, model.as_ref().map(|model| &model.identity)));
        let file = state.join("knowledge").join(format!("{key:016x}.db"));
        Self { name: name.into(), corpus, model, file, index: Mutex::default() }
    }

    /// Its paths, as they were written.
    pub fn paths(&self) -> Vec<&str> {
        match &self.corpus {
            Corpus::Documents(targets) => targets.iter().map(|target| &*target.text).collect(),
            Corpus::Examples { file, .. } => vec![&file.text],
        }
    }

    /// Takes in what was added, changed or deleted. What it has done when it is stopped is kept.
    pub async fn learn(self: &Arc<Self>, guard: &Guard, embed: &dyn Embed) -> Result<Learned, Problem> {
        learn::refresh(self, guard, embed)
            .await
            .map_err(|problem| problem.about(format_args!("the knowledge `{}`", self.name)))
    }

    /// The `top` nearest passages or examples, the best first.
    pub async fn search(self: &Arc<Self>, query: &str, top: usize, embed: &dyn Embed) -> Result<Vec<Piece>, Problem> {
        let (query, mut vector) = (query.trim().to_owned(), None);
        if self.model.is_some() && !query.is_empty() {
            vector = embed.embed(vec![query[..query.floor_char_boundary(LONGEST_QUERY)].into()]).await?.pop();
        }
        let examples = matches!(self.corpus, Corpus::Examples { .. });
        let found = self.with_index(move |index| rank::nearest(index, &query, vector, top, examples)).await?;
        found.ok_or_else(|| {
            let message = format!("the model of the knowledge `{}` now gives vectors of another length", self.name);
            Problem::new(message, format!("delete {}, and it is learnt again", self.file.display()))
        })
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
