//! Brings a brain's `Knowledge` up to date ahead of a run.

use super::Run;
use crate::engine::state::{Row, Session};
use crate::engine::steps::Embedder;
use crate::report::Spending;
use crate::{Learned, Problem};

impl Run {
    /// Brings each body of `Knowledge` in the brain, and in the brains inside it, up to date. A run does so by
    /// itself.
    ///
    /// # Errors
    /// If a body has no text at all, its examples cannot be read, or its texts cannot be embedded.
    pub async fn learn(mut self) -> Result<Vec<Learned>, Problem> {
        self.options.journal = None;
        let session = Session::begin(self.options, false).await;
        let row = Row::new(&session, 1, Spending::default());
        let mut learned = Vec::new();
        for brain in session.brain().family() {
            for body in &brain.0.world.knowledge {
                let embedder = Embedder::new(&row, body, None);
                learned.push(body.learn(&session.guard(&brain), &embedder).await?.learned);
            }
        }
        Ok(learned)
    }
}
