//! Brings a brain's `Knowledge` up to date ahead of a run.

use std::sync::Arc;

use super::Run;
use crate::engine::inputs::Recogniser;
use crate::engine::state::{Row, Session};
use crate::engine::steps::Embedder;
use crate::report::Spending;
use crate::{BoxFuture, Learned, Problem, Thought};

impl Run {
    /// Brings each body of `Knowledge` in the brain, and in the brains inside it, up to date. A run does so by
    /// itself. A journal keeps the pages that `OCR` reads, for all later runs.
    ///
    /// # Errors
    /// If a body has no text at all, its examples cannot be read, or its texts cannot be embedded.
    pub async fn learn(self) -> Result<Vec<Learned>, Problem> {
        let session = Session::begin(self.options, false).await;
        let learned = session.watch(learn_all(&session)).await;
        let thought = match &learned {
            Err(_) if session.is_stopping() => session.not_started(),
            Err(problem) => session.failed(problem.clone()),
            Ok(_) => Thought::default(),
        };
        session.end(thought).await.error.map_or(learned, Err)
    }
}

fn learn_all(session: &Arc<Session>) -> BoxFuture<'_, Result<Vec<Learned>, Problem>> {
    Box::pin(learn_each_body(session))
}

async fn learn_each_body(session: &Arc<Session>) -> Result<Vec<Learned>, Problem> {
    let row = Row::new(session, 1, Spending::default());
    let mut learned = Vec::new();
    for brain in session.brain().family() {
        let recogniser = Recogniser::of(session, &brain);
        for body in &brain.0.world.knowledge {
            let embedder = Embedder::new(&row, body, None);
            let refreshed =
                body.learn(&session.guard(&brain), None, &embedder, Recogniser::as_dyn(recogniser.as_ref())).await?;
            learned.push(refreshed.learned);
        }
    }
    Ok(learned)
}
