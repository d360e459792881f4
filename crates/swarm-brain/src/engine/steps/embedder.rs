//! Embeds the texts of one body of `Knowledge` through the pool.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use swarm_models::{
    Answer, BoxFuture, CallError, Caller, Embedding, FaultKind, Notice, Progress, Rank, TextKind, Vectors,
};

use crate::engine::effects::{Door, Kind, Occasion, Outcome};
use crate::engine::state::{Row, Session};
use crate::models::{PooledModel, listed};
use crate::report::Spending;
use crate::stable::to_json;
use crate::text::Text;
use crate::world::{Embed, Knowledge};
use crate::{EmbeddingReport, Event, Host, Problem, Usage};

pub(crate) struct Embedder<'a> {
    /// Its own, so that the many requests of a refresh are not listed with the signal that set it off.
    door: Door<'a>,
    session: &'a Session,
    body: &'a Knowledge,
    /// That of the signal for which it works.
    path: Option<&'a str>,
    spent: Mutex<Option<Spending>>,
    /// The most texts in one request. It is halved whenever the host refuses that many.
    most_texts: AtomicUsize,
}

/// The outcome of a request for embeddings. The index keeps the vectors and so answers for them on a resume, and the
/// journal keeps what they cost.
#[derive(Serialize, Deserialize)]
struct Embedded {
    host: Text,
}

impl Outcome for Embedded {}

impl<'a> Embedder<'a> {
    pub fn new(row: &'a Row, body: &'a Knowledge, path: Option<&'a str>) -> Self {
        Self {
            door: Door::of_row(row, path.unwrap_or_default()),
            session: &row.session,
            body,
            path,
            spent: Mutex::default(),
            most_texts: AtomicUsize::new(usize::MAX),
        }
    }

    /// None if it has made no request.
    pub fn spent(&self) -> Option<Spending> {
        *self.spent.lock()
    }

    /// As [`vectors`](Self::vectors), but each text is embedded once in a session. It is priced as if it were not.
    async fn shared_vectors(&self, texts: Vec<String>, kind: TextKind) -> Result<Vec<Vec<f32>>, Problem> {
        let model = self.body.model.as_ref().map(|model| &model.identity);
        let key_of = |text: &String| blake3::hash(to_json(&(model, kind, text)).as_bytes());
        let is_missing = |text: &&String| !self.session.vectors.lock().contains_key(&key_of(text));
        let missing: Vec<String> = texts.iter().filter(is_missing).cloned().collect();
        let mut all_spent = self.spent.lock().take().unwrap_or_default();
        let vectors = self.vectors(missing.clone(), kind).await?;
        let each = self.spent().unwrap_or_default().share_of(missing.len());

        let mut known = self.session.vectors.lock();
        known.extend(missing.iter().zip(vectors).map(|(text, vector)| (key_of(text), (vector, each))));
        let found = texts.iter().filter_map(|text| known.get(&key_of(text)));
        let vectors = found.inspect(|(_, spent)| all_spent += *spent).map(|(vector, _)| vector.clone()).collect();
        *self.spent.lock() = Some(all_spent);
        Ok(vectors)
    }

    /// Each has the length 1.
    async fn vectors(&self, texts: Vec<String>, kind: TextKind) -> Result<Vec<Vec<f32>>, Problem> {
        let Some(model) = &self.body.model else { return Ok(Vec::new()) };
        let mut vectors = Vec::new();
        while vectors.len() < texts.len() {
            if let Some(limit) = self.session.budget.reached() {
                return Err(self.suspend(limit));
            }
            let left = &texts[vectors.len()..];
            let some = &left[..left.len().min(self.most_texts.load(Ordering::Relaxed))];
            match self.request(model, &Embedding { texts: some, kind }).await {
                Ok(answer) => {
                    self.write(model, &answer).await?;
                    vectors.extend(answer.reply.vectors.into_iter().map(normalised));
                }
                Err(error) if some.len() > 1 && may_be_too_many(&error) => {
                    self.most_texts.fetch_min(some.len().div_ceil(2), Ordering::Relaxed);
                }
                Err(error) => return Err(self.problem(&model.name, error)),
            }
        }
        Ok(vectors)
    }

    async fn request(&self, model: &PooledModel, texts: &Embedding<'_>) -> Result<Answer<Vectors>, CallError> {
        let rank = Rank { caller: self.session.caller, ..Rank::default() };
        model.queue.call(self.session.call(texts, rank, self)).await.inspect_err(|error| {
            if let CallError::Failed(faults) = error
                && let Some(host) = model.host_that_failed_last(faults)
            {
                self.report(host, Some(&listed(faults)), Usage::default(), Duration::ZERO);
            }
        })
    }

    async fn write(&self, model: &PooledModel, answer: &Answer<Vectors>) -> Result<(), Problem> {
        let host = &model.hosts[answer.replica];
        let tokens = answer.reply.tokens;
        let usage = Usage { prompt_tokens: tokens, cost: host.prices.of_embedding(tokens), ..Usage::default() };
        let spending = Spending { usage, seconds: answer.time.as_secs_f64() };
        *self.spent.lock().get_or_insert_default() += spending;
        self.report(host, None, usage, answer.time);

        let request = json!({"model": model.name, "texts": answer.reply.vectors.len()});
        let ticket = self.door.ticket(Kind::Embedding, Occasion::default(), &request);
        let written = self.door.write(ticket, &request, &Embedded { host: host.label.clone() }, spending).await;
        // The session has the history's own error.
        written.map(drop).map_err(|_| "the run has stopped".to_owned().into())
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
        let problem = Problem {
            kind: crate::ProblemKind::NoReply,
            message: format!("`{model}` gave no embeddings: {}", listed(&faults)),
            hint,
        };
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
    fn embed(&self, texts: Vec<String>, kind: TextKind) -> BoxFuture<'_, Result<Vec<Vec<f32>>, Problem>> {
        match self.session.options.is_tuned {
            true => Box::pin(self.shared_vectors(texts, kind)),
            false => Box::pin(self.vectors(texts, kind)),
        }
    }

    fn slots(&self) -> usize {
        self.body.model.as_ref().map_or(1, |model| model.hosts.iter().map(Host::slots).sum())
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
