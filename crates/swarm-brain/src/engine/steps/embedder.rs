//! Embeds the texts of one body of `Knowledge` through the pool.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use swarm_models::{BoxFuture, Call, CallError, Caller, FaultKind, Notice, Progress, Queue, Rank};

use super::call_observer::listed;
use crate::brain::Reach;
use crate::engine::Session;
use crate::report::Spending;
use crate::world::{Embed, Knowledge};
use crate::{EmbeddingReport, Event, Host, Problem, Usage};

pub(super) struct Embedder<'a> {
    session: &'a Session,
    body: &'a Knowledge,
    /// That of the signal for which it works.
    path: Option<&'a str>,
    spent: Mutex<Spending>,
    spent_on_last_request: Mutex<Option<Spending>>,
    /// The most texts in one request. It is halved whenever the host refuses that many.
    most_texts: AtomicUsize,
}

impl<'a> Embedder<'a> {
    pub fn new(session: &'a Session, body: &'a Knowledge, path: Option<&'a str>) -> Self {
        Self {
            session,
            body,
            path,
            spent: Mutex::default(),
            spent_on_last_request: Mutex::default(),
            most_texts: AtomicUsize::new(usize::MAX),
        }
    }

    pub fn spent(&self) -> Spending {
        *self.spent.lock()
    }

    pub fn take_last_spending(&self) -> Option<Spending> {
        self.spent_on_last_request.lock().take()
    }

    /// Each has the length 1.
    async fn vectors(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, Problem> {
        let model = self.body.model.as_ref().map(|model| (&model.name, &model.reach));
        let Some((name, Reach::Pool { queue, hosts })) = model else {
            return Err(Problem::new("its model makes no embeddings", "name an embedding model, or `local`"));
        };
        let mut vectors = Vec::new();
        while vectors.len() < texts.len() {
            if let Some(limit) = self.session.budget.reached_after(self.spent().usage) {
                return Err(self.suspend(limit));
            }
            let left = &texts[vectors.len()..];
            let some = &left[..left.len().min(self.most_texts.load(Ordering::Relaxed))];
            match self.request(queue, hosts, some).await {
                Ok(some) => vectors.extend(some.into_iter().map(normalised)),
                Err(error) if some.len() > 1 && may_be_too_many(&error) => {
                    self.most_texts.fetch_min(some.len().div_ceil(2), Ordering::Relaxed);
                }
                Err(error) => return Err(self.problem(name, error)),
            }
        }
        Ok(vectors)
    }

    async fn request(&self, queue: &Queue, hosts: &[Host], texts: &[String]) -> Result<Vec<Vec<f32>>, CallError> {
        let limits = self.session.limits();
        let call = Call {
            request: texts,
            rank: Rank { caller: self.session.caller, ..Rank::default() },
            caller: self,
            time_limit: limits.call_time,
            text_limit: limits.text_size,
            patience: limits.wait_for_hosts,
            answered_since: self.session.hosts_known_since,
        };
        let answer = queue.call(call).await.inspect_err(|error| {
            if let CallError::Failed(faults) = error
                && let Some(host) =
                    hosts.iter().find(|host| faults.first().is_some_and(|last| *host.label == last.host))
            {
                self.report(host, Some(&listed(faults)), Usage::default(), Duration::ZERO);
            }
        })?;
        let host = &hosts[answer.replica];
        let tokens = answer.reply.tokens;
        let usage = Usage { prompt_tokens: tokens, cost: host.prices.of_embedding(tokens), ..Usage::default() };
        let spending = Spending { usage, seconds: answer.time.as_secs_f64() };
        *self.spent.lock() += spending;
        *self.spent_on_last_request.lock() = Some(spending);
        self.report(host, None, usage, answer.time);
        Ok(answer.reply.vectors)
    }

    fn report(&self, host: &Host, error: Option<&str>, usage: Usage, time: Duration) {
        self.session.tell(Event::Embedded(&EmbeddingReport {
            path: self.path,
            provider: host.provider,
            model: &host.model_name,
            host: &host.label,
            error,
            usage,
            time,
        }));
    }

    fn problem(&self, model: &str, error: CallError) -> Problem {
        let are_hosts_away = matches!(error, CallError::HostsAway(_));
        let faults =
            if let CallError::Failed(faults) | CallError::HostsAway(faults) = error { faults } else { Vec::new() };
        let hint = faults.iter().find_map(|failed| failed.fault.hint.clone());
        let problem = Problem { message: format!("`{model}` gave no embeddings: {}", listed(&faults)), hint };
        if are_hosts_away { self.suspend(problem) } else { problem }
    }

    fn suspend(&self, problem: Problem) -> Problem {
        self.session.suspend(problem.clone());
        problem
    }
}

/// Hosts word their limit on a batch in too many ways to tell it from other refusals, which fail at one text too.
fn may_be_too_many(error: &CallError) -> bool {
    let is_refusal = |kind| matches!(kind, FaultKind::Oversize | FaultKind::Rejected);
    matches!(error, CallError::Failed(faults) if faults.iter().any(|failed| is_refusal(failed.fault.kind)))
}

fn normalised(mut vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
    vector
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
                self.session.warn(&format!("waiting for a host to embed with: {}", listed(faults)))
            }
            Notice::Started(_) | Notice::Progress(_) => {}
        }
    }
}
