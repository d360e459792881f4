//! Keeps `Knowledge` fresh for a session, and searches it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::embedder::Embedder;
use crate::engine::Session;
use crate::engine::run::Run;
use crate::report::Spending;
use crate::world::{Gathered, Knowledge, Refreshed};
use crate::{Brain, Learned, Problem};

/// How many of the files that were passed over a run warns of.
const MOST_WARNINGS: usize = 5;

/// What a search of `Knowledge` found. This is stored.
#[derive(Serialize, Deserialize)]
pub(super) struct Searched {
    #[serde(flatten)]
    pub gathered: Gathered,
    /// What embedding the query took.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub embedding: Option<Spending>,
}

pub(crate) struct Search<'a> {
    pub brain: &'a Brain,
    pub body: &'a Arc<Knowledge>,
    pub query: &'a str,
    pub top: usize,
    /// The path of the signal that searches.
    pub path: &'a str,
}

impl Run {
    /// Brings each body of `Knowledge` in the brain, and in the brains inside it, up to date. A run does so by
    /// itself.
    ///
    /// # Errors
    /// If a body has no text at all, its examples cannot be read, or its texts cannot be embedded.
    pub async fn learn(mut self) -> Result<Vec<Learned>, Problem> {
        self.journal = None;
        let session = Session::begin(self, false).await;
        let mut learned = Vec::new();
        for brain in session.brain().family() {
            for body in &brain.0.world.knowledge {
                learned.push(body.learn(&session.guard(&brain), &Embedder::new(&session, body, None)).await?.learned);
            }
        }
        Ok(learned)
    }
}

impl Session {
    /// Gives all that was spent too, which for the first search of a body in a session includes its refresh.
    pub(super) async fn search(&self, search: Search<'_>) -> (Result<Searched, Problem>, Spending) {
        let Search { brain, body, query, top, path } = search;
        let embedder = Embedder::new(self, body, Some(path));
        let found = async {
            self.refresh(brain, body, &embedder).await?;
            // The refresh serves all searches, so it is no part of what this one took.
            embedder.take_last_spending();
            let gathered = body.search(query, top, &embedder).await?.into();
            Ok(Searched { gathered, embedding: embedder.take_last_spending() })
        };
        (found.await, embedder.spent())
    }

    /// The searches that wait for a refresh share how it ends. After a failure the next search tries again.
    async fn refresh(&self, brain: &Brain, body: &Arc<Knowledge>, embedder: &Embedder<'_>) -> Result<(), Problem> {
        let key = Arc::as_ptr(body).addr();
        let refresh = self.refreshes.lock().entry(key).or_default().clone();
        let learn = async || {
            let refreshed = body.learn(&self.guard(brain), embedder).await;
            // A worker's session lasts for days, in which documents change.
            if refreshed.is_err() || self.run.is_on_worker {
                self.refreshes.lock().remove(&key);
            }
            refreshed.map(|refreshed| self.warn_of_files_passed_over(&refreshed))
        };
        refresh.get_or_init(learn).await.clone()
    }

    fn warn_of_files_passed_over(&self, Refreshed { learned, newly_passed_over }: &Refreshed) {
        let name = &learned.name;
        for line in newly_passed_over.iter().take(MOST_WARNINGS) {
            self.warn(&format!("the knowledge `{name}` passes over {line}"));
        }
        if newly_passed_over.len() > MOST_WARNINGS {
            self.warn(&format!("`swarm learn` lists all {} that `{name}` passes over", learned.passed_over.len()));
        }
    }
}
