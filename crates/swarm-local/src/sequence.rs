//! One call in flight: its tokens, and how the next are picked.

use swarm_models::{Fault, Finish};
use tokio::sync::mpsc::UnboundedSender;

use crate::backend::{Backend, Cache, Piece, common_length};
use crate::choices::Choices;
use crate::drafts::{self, CHEAP_TOKENS_IN_A_STEP};
use crate::error::failed;
use crate::grammar::Constraint;
use crate::sampler::{Sampler, log_sum};

pub(crate) const LOG: &str = "swarm::batcher";

pub(crate) struct Generation {
    /// The prompt, and then the reply so far.
    pub tokens: Vec<u32>,
    /// The length at which the reply is cut.
    pub limit: usize,
    pub sampler: Sampler,
    pub constraint: Option<Constraint>,
    /// If there are any, they are scored and nothing is written.
    pub choices: Option<Choices>,
    pub wants_probabilities: bool,
    pub takes_drafts: bool,
    /// Dropping the other end cancels the job.
    pub output: UnboundedSender<Output>,
}

pub(crate) enum Output {
    /// With the logarithm of its share among the tokens that were allowed, if that is wanted.
    Token(u32, Option<f32>),
    /// Of each choice.
    Shares(Vec<f32>),
    End(Result<Finish, Fault>),
}

pub(crate) struct Sequence<C> {
    pub job: Generation,
    pub cache: C,
    pub has_ended: bool,
    /// What it reads in this step: some of its tokens, and after the last perhaps a draft.
    reading: Vec<u32>,
    /// For how many of those it wants logits.
    pub outputs: usize,
}

impl<C: Cache> Sequence<C> {
    pub fn new(job: Generation, cache: C) -> Self {
        Self { job, cache, has_ended: false, reading: Vec::new(), outputs: 0 }
    }

    pub fn unread(&self) -> usize {
        self.job.tokens.len() - self.cache.tokens().len()
    }

    /// Has it read so many of its tokens in the next step.
    pub fn plan_to_read(&mut self, count: usize) {
        self.reading = self.job.tokens[self.cache.tokens().len()..][..count].into();
        self.outputs = usize::from(count == self.unread());
    }

    /// Adds a guess at the tokens after its last. `replies` share the step.
    pub fn plan_a_draft(&mut self, replies: usize) {
        let job = &self.job;
        if !job.takes_drafts || job.choices.is_some() {
            return;
        }
        let forced = job.constraint.as_ref().map(Constraint::forced_tokens).unwrap_or_default();
        let draft = if forced.is_empty() { drafts::look_up(&job.tokens, replies) } else { &forced };
        let room = job.limit.saturating_sub(job.tokens.len() + 1).min(CHEAP_TOKENS_IN_A_STEP);
        self.reading.extend(draft.iter().take(room));
        self.outputs += draft.len().min(room);
    }

    pub fn piece(&mut self) -> Option<Piece<'_, C>> {
        let Self { cache, reading, outputs, .. } = self;
        (!reading.is_empty()).then_some(Piece { cache, tokens: reading, outputs: *outputs })
    }

    /// Picks a token from each row of `logits`, for as long as the draft has foreseen the one before.
    pub fn advance<B: Backend<Cache = C>>(&mut self, backend: &B, logits: &mut [f32], endings: &[u32]) {
        for logits in logits.chunks_exact_mut(backend.vocabulary()) {
            if let Some(ending) = self.pick(backend, logits, endings).transpose() {
                self.end(ending);
                break;
            }
            if self.cache.tokens().get(self.job.tokens.len() - 1) != self.job.tokens.last() {
                break;
            }
        }
        self.cache.truncate(common_length(self.cache.tokens(), &self.job.tokens));
    }

    /// Says if the reply ends with this token.
    fn pick<B: Backend<Cache = C>>(
        &mut self,
        backend: &B,
        logits: &mut [f32],
        endings: &[u32],
    ) -> Result<Option<Finish>, Fault> {
        let job = &mut self.job;
        if let Some(choices) = &job.choices {
            drop(job.output.send(Output::Shares(choices.shares(backend, &self.cache, logits, endings)?)));
            return Ok(Some(Finish::Stop));
        }
        job.constraint.iter_mut().try_for_each(|constraint| constraint.mask(logits, endings))?;
        let token =
            job.sampler.pick(logits).ok_or_else(|| failed("its output is not a number; its files may be damaged"))?;
        if endings.contains(&token) {
            return Ok(Some(Finish::Stop));
        }
        job.tokens.push(token);
        let log_probability = job.wants_probabilities.then(|| logits[token as usize] - log_sum(logits));
        drop(job.output.send(Output::Token(token, log_probability)));
        let whole = job.constraint.as_mut().map_or(Ok(false), |constraint| constraint.advance(token))?;
        Ok(whole.then_some(Finish::Stop).or((job.tokens.len() >= job.limit).then_some(Finish::Length)))
    }

    pub fn end(&mut self, ending: Result<Finish, Fault>) {
        self.has_ended = true;
        let finish = ending.as_ref().map_err(|fault| fault.kind);
        tracing::debug!(target: LOG, tokens = self.job.tokens.len(), ?finish, "a call ends");
        drop(self.job.output.send(Output::End(ending)));
    }
}
