//! Keeps `Knowledge` fresh for a session, and embeds its texts through the pool.

use std::sync::Arc;

use parking_lot::Mutex;
use swarm_models::{BoxFuture, Call, CallError, Caller, Notice, Progress, Rank};

use super::{Brain, Reach, Run, Session};
use crate::report::Spending;
use crate::world::{Embed, Gathered, Knowledge};
use crate::{Event, Learned, Problem};

/// How many of the files that were passed over a run warns of.
const MOST_WARNINGS: usize = 5;

struct Embedder<'a> {
    session: &'a Session,
    body: &'a Knowledge,
    spent: Mutex<Spending>,
}

impl Run {
    /// Brings each body of `Knowledge` in the brain, and in the brains inside it, up to date. A run does so by
    /// itself.
    ///
    /// # Errors
    /// If a body has no text at all, its examples cannot be read, or its texts cannot be embedded.
    pub async fn learn(mut self) -> Result<Vec<Learned>, Problem> {
        self.journal = None;
        let (session, mut learned) = (Session::begin(self, false).await, Vec::new());
        for brain in session.brain().family() {
            for body in &brain.0.world.knowledge {
                let embedder = Embedder { session: &session, body, spent: Mutex::default() };
                learned.push(body.learn(&session.guard(&brain), &embedder).await?);
            }
        }
        Ok(learned)
    }
}

impl Session {
    /// The first search of a body in a session refreshes it, and bears the cost of that.
    pub(super) async fn search(
        &self,
        brain: &Brain,
        body: &Arc<Knowledge>,
        query: &str,
        top: usize,
    ) -> (Result<Gathered, Problem>, Spending) {
        let embedder = Embedder { session: self, body, spent: Mutex::default() };
        let fresh = self.learned.lock().entry(Arc::as_ptr(body).addr()).or_default().clone();
        let learn = async || {
            let passed_over = body.learn(&self.guard(brain), &embedder).await?.passed_over;
            for line in passed_over.iter().take(MOST_WARNINGS) {
                self.warn(&format!("the knowledge `{}` passes over {line}", body.name));
            }
            if passed_over.len() > MOST_WARNINGS {
                self.warn(&format!("`swarm learn` lists all {} that `{}` passes over", passed_over.len(), body.name));
            }
            Ok(())
        };
        let found = match fresh.get_or_init(learn).await {
            Ok(()) => body.search(query, top, &embedder).await.map(Gathered::from),
            Err(problem) => Err(problem.clone()),
        };
        (found, embedder.spent.into_inner())
    }
}

impl Embedder<'_> {
    async fn vectors(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, Problem> {
        let Some((name, Reach::Pool { queue, hosts })) =
            self.body.model.as_ref().map(|model| (&model.name, &model.reach))
        else {
            return Err(Problem::new("its model makes no embeddings", "name an embedding model, or `local`"));
        };
        let suspend = |problem: Problem| {
            self.session.suspend(problem.clone());
            problem
        };
        let unwritten = self.spent.lock().usage;
        self.session.budget.reached_after(unwritten).map_or(Ok(()), |limit| Err(suspend(limit)))?;
        let limits = self.session.limits();
        let call = Call {
            request: &texts[..],
            rank: Rank::default(),
            caller: self,
            time_limit: limits.call_time,
            text_limit: limits.text_size,
            patience: limits.wait_for_hosts,
            answered_since: self.session.hosts_known_since,
        };
        let answer = queue.call(call).await.map_err(|error| {
            let away = matches!(error, CallError::HostsAway(_));
            let faults =
                if let CallError::Failed(faults) | CallError::HostsAway(faults) = error { faults } else { Vec::new() };
            let hint = faults.iter().find_map(|failed| failed.fault.hint.clone());
            let problem =
                Problem { message: format!("`{name}` gave no embeddings: {}", super::call::listed(&faults)), hint };
            if away { suspend(problem) } else { problem }
        })?;
        let mut spent = self.spent.lock();
        spent.usage.prompt_tokens += answer.reply.tokens;
        spent.usage.cost += hosts[answer.replica].cost(answer.reply.tokens, 0);
        spent.seconds += answer.time.as_secs_f64();

        let mut vectors = answer.reply.vectors;
        for vector in &mut vectors {
            let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            vector.iter_mut().for_each(|value| *value /= length);
        }
        Ok(vectors)
    }
}

impl Embed for Embedder<'_> {
    fn embed(&self, texts: Vec<String>) -> BoxFuture<'_, Result<Vec<Vec<f32>>, Problem>> {
        Box::pin(self.vectors(texts))
    }

    fn slots(&self) -> usize {
        match self.body.model.as_ref().map(|model| &model.reach) {
            Some(Reach::Pool { hosts, .. }) => hosts.iter().map(|host| host.slots).sum(),
            _ => 1,
        }
    }

    fn progress(&self, what: &str, done: usize, total: usize) {
        self.session.tell(Event::Learning { what, done: done as u64, total: total as u64 });
    }
}

impl Caller for Embedder<'_> {
    fn may_start(&self) -> bool {
        true
    }

    fn notice(&self, notice: Notice<'_>) {
        match notice {
            Notice::Progress(Progress::Loading { what, done, total }) => {
                self.session.tell(Event::Loading { what, done, total })
            }
            Notice::Progress(Progress::Warning(text)) => self.session.warn(text),
            Notice::Failed(failed) => self.session.warn(&failed.to_string()),
            Notice::Waiting(faults) => {
                self.session.warn(&format!("waiting for a host to embed with: {}", super::call::listed(faults)))
            }
            Notice::Started(_) | Notice::Progress(_) => {}
        }
    }
}
