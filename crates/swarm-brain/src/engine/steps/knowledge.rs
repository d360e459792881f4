//! Keeps `Knowledge` fresh for a session, and searches it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::embedder::Embedder;
use super::rerank::{candidates_for, rerank};
use super::teach::lessons_known_to;
use crate::Problem;
use crate::brain::Sifting;
use crate::engine::inputs::{Recogniser, Scene};
use crate::engine::state::Session;
use crate::report::Spending;
use crate::world::{Edition, Gathered, Knowledge, Refreshed};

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

pub(super) async fn refresh_and_search(
    body: &Arc<Knowledge>,
    query: &str,
    sifting: &Sifting,
    scene: &Scene<'_>,
) -> Result<Searched, Problem> {
    let new_embedder = || Embedder::new(&scene.frame.row, body, Some(&scene.path));
    // The refresh serves all searches, so it is no part of what this one took.
    let edition = refresh(body, &new_embedder(), scene).await?;
    if sifting.is_fixed {
        return Ok(Searched { gathered: body.first(sifting.top, &edition).await?.into(), embedding: None });
    }
    let embedder = new_embedder();
    let looked_at = if sifting.reranker.is_some() { candidates_for(sifting.top) } else { sifting.top };
    let mut pieces = body.search(query, looked_at, &edition, &embedder).await?;
    if let Some(model) = &sifting.reranker {
        rerank(scene.session(), model, query, &mut pieces).await?;
    }
    pieces.truncate(sifting.top);
    pieces.retain(|piece| piece.score >= sifting.least_score);
    Ok(Searched { gathered: pieces.into(), embedding: embedder.spent() })
}

/// The searches that wait for a refresh share how it ends. After a failure the next search tries again.
pub(super) async fn refresh(
    body: &Arc<Knowledge>,
    embedder: &Embedder<'_>,
    scene: &Scene<'_>,
) -> Result<Edition, Problem> {
    let session = scene.session();
    let key = Arc::as_ptr(body).addr();
    let refresh = session.refreshes.lock().entry(key).or_default().clone();
    let lessons = lessons_known_to(&scene.frame.row.session, body).await?;
    let learn = async || {
        let recogniser = scene.recogniser();
        let refreshed = body.learn(&scene.guard(), lessons, embedder, Recogniser::as_dyn(recogniser.as_ref())).await;
        // A worker's session lasts for days, in which documents change.
        if refreshed.is_err() || session.options.is_on_worker {
            session.refreshes.lock().remove(&key);
        }
        refreshed.inspect(|refreshed| warn_of_files_passed_over(session, refreshed)).map(|refreshed| refreshed.edition)
    };
    refresh.get_or_init(learn).await.clone()
}

fn warn_of_files_passed_over(
    session: &Session,
    Refreshed { learned, newly_passed_over, is_newly_trained, .. }: &Refreshed,
) {
    let name = &learned.name;
    // A tuning trains on several parts of its table, whose rows have other numbers.
    let tells_of_training = *is_newly_trained && !session.options.is_tuned;
    for note in learned.training.iter().filter(|_| tells_of_training).flat_map(|training| &training.notes) {
        session.warn(&format!("in the examples of `learned/{name}`, {note}"));
    }
    for line in newly_passed_over.iter().take(MOST_WARNINGS) {
        session.warn(&format!("the knowledge `{name}` passes over {line}"));
    }
    if newly_passed_over.len() > MOST_WARNINGS {
        session.warn(&format!("`swarm learn` lists all {} that `{name}` passes over", learned.passed_over.len()));
    }
}
