//! The thread that steps all calls in flight through the network together.
//!
//! Sequences join and leave between steps. A prompt is read in pieces, so replies in progress keep
//! coming, and whatever start it shares with another sequence, present or past, is read only once.

use std::collections::{HashSet, VecDeque};
use std::sync::mpsc::{Receiver, Sender, channel};

use swarm_models::{Fault, Finish};
use tokio::sync::mpsc::UnboundedSender;

use crate::choices::Choices;
use crate::error::failed;
use crate::grammar::Constraint;
use crate::kv::{Kv, common_length};
use crate::network::{Network, Piece};
use crate::sampler::{Sampler, log_sum};

/// The prompt tokens read in one step.
const PROMPT_TOKENS_PER_STEP: usize = 96;
/// How much memory the prefixes of finished sequences may keep.
const REMEMBERED_BYTES: usize = 512 << 20;
const REMEMBERED_SEQUENCES: usize = 32;
/// A sequence waits for another to read their common start only if that spares this many tokens.
const WORTH_WAITING: usize = 8;

/// The reply that memory is set aside for when a sequence joins, if its cap is not lower.
const EXPECTED_REPLY: usize = 512;

/// Work that has lasted this long is likely to last long enough to repay [`Network::settle`].
const STEPS_BEFORE_SETTLING: u64 = 64;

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

struct Sequence {
    job: Generation,
    kv: Kv,
    ended: bool,
}

impl Sequence {
    fn unread(&self) -> usize {
        self.job.tokens.len() - self.kv.tokens().len()
    }

    /// Picks its next token, and says if the reply ends with that.
    fn advance(&mut self, network: &Network, logits: &mut [f32], endings: &[u32]) -> Result<Option<Finish>, Fault> {
        let job = &mut self.job;
        if let Some(choices) = &job.choices {
            let shares = choices.shares(network, &self.kv, logits, endings).map_err(failed)?;
            drop(job.output.send(Output::Shares(shares)));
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

    fn end(&mut self, ending: Result<Finish, Fault>) {
        self.ended = true;
        tracing::debug!(target: LOG, tokens = self.job.tokens.len(), finish = ?ending.as_ref().map_err(|fault| fault.kind), "a call ends");
        drop(self.job.output.send(Output::End(ending)));
    }
}

impl Generation {
    fn expected_tokens(&self) -> usize {
        self.limit.min(self.tokens.len() + EXPECTED_REPLY)
    }
}

const LOG: &str = "swarm::batcher";

struct Batcher {
    network: Network,
    endings: Vec<u32>,
    /// The tokens that there is memory for. Jobs wait rather than go past it, unless they are alone.
    room: usize,
    waiting: VecDeque<Generation>,
    running: Vec<Sequence>,
    /// The latest is at the front.
    remembered: VecDeque<Kv>,
}

/// Starts the thread, which ends when the sender is dropped.
pub(crate) fn start(network: Network, endings: Vec<u32>) -> std::io::Result<Sender<Generation>> {
    let (sender, jobs) = channel();
    let room = crate::memory::available()
        .map_or(usize::MAX, |free| (free / 4 * 3) as usize / Kv::new(&network.config).bytes_a_token());
    let batcher =
        Batcher { network, endings, room, waiting: VecDeque::new(), running: Vec::new(), remembered: VecDeque::new() };
    std::thread::Builder::new().name("swarm-local".into()).spawn(move || batcher.run(&jobs))?;
    Ok(sender)
}

impl Batcher {
    fn run(mut self, jobs: &Receiver<Generation>) {
        for steps in 0u64.. {
            if steps == STEPS_BEFORE_SETTLING {
                self.network.settle();
            }
            if self.running.is_empty() && self.waiting.is_empty() {
                let Ok(job) = jobs.recv() else { return };
                self.waiting.push_back(job);
            }
            self.waiting.extend(jobs.try_iter());
            self.admit();
            self.step();
            let over: Vec<_> = self.running.extract_if(.., |s| s.ended || s.job.output.is_closed()).collect();
            over.into_iter().for_each(|sequence| self.remember(sequence.kv));
        }
    }

    fn admit(&mut self) {
        self.waiting.retain(|job| !job.output.is_closed());
        let mut taken: usize = self.running.iter().map(|sequence| sequence.job.expected_tokens()).sum();
        while let Some(job) = self.waiting.pop_front_if(|job| taken == 0 || taken + job.expected_tokens() <= self.room)
        {
            taken += job.expected_tokens();
            tracing::debug!(target: LOG, prompt_tokens = job.tokens.len(), beside = self.running.len(), waiting = self.waiting.len(), "a call is admitted");
            self.running.push(Sequence { job, kv: Kv::new(&self.network.config), ended: false });
        }
    }

    fn step(&mut self) {
        if self.running.is_empty() {
            return;
        }
        let shares = self.plan();
        tracing::trace!(target: LOG, tokens_of_each_call = ?shares, "a step");
        let mut pieces = Vec::new();
        for (sequence, &share) in self.running.iter_mut().zip(&shares).filter(|(_, share)| **share > 0) {
            let outputs = usize::from(share == sequence.unread());
            let tokens = &sequence.job.tokens[sequence.kv.tokens().len()..][..share];
            pieces.push(Piece { kv: &mut sequence.kv, tokens, outputs });
        }
        let mut logits = match self.network.step(&mut pieces) {
            Ok(logits) => logits,
            // Their caches are half written, so nothing of them is remembered.
            Err(error) => return self.running.drain(..).for_each(|mut sequence| sequence.end(Err(failed(&error)))),
        };
        let ready = self.running.iter_mut().filter(|sequence| sequence.unread() == 0);
        for (sequence, logits) in ready.zip(logits.chunks_exact_mut(self.network.config.vocab_size)) {
            if let Some(ending) = sequence.advance(&self.network, logits, &self.endings).transpose() {
                sequence.end(ending);
            }
        }
    }

    /// How many tokens each sequence reads in this step.
    fn plan(&mut self) -> Vec<usize> {
        let mut budget = PROMPT_TOKENS_PER_STEP;
        let count = self.running.len();
        let share = |index: usize| {
            if self.running[index].unread() > 1 {
                self.adopt_prefix(index);
            }
            match self.running[index].unread() {
                1 => 1,
                _ if self.follows_another(index) => 0,
                unread => {
                    let share = unread.min(budget);
                    budget -= share;
                    share
                }
            }
        };
        (0..count).map(share).collect()
    }

    /// Takes over the longest start of the prompt that any sequence has read.
    fn adopt_prefix(&mut self, index: usize) {
        let Sequence { job, kv, .. } = &self.running[index];
        // The last token is always read, since its logits are needed.
        let prompt = &job.tokens[..job.tokens.len() - 1];
        let donors = self.running.iter().map(|other| &other.kv).chain(&self.remembered);
        let best = donors.map(|donor| (common_length(donor.tokens(), prompt), donor)).max_by_key(|best| best.0);
        if let Some((length, donor)) = best.filter(|best| best.0 > kv.tokens().len()) {
            tracing::debug!(target: LOG, tokens = length, of = prompt.len() + 1, "a call takes over the start of its prompt");
            self.running[index].kv = donor.prefix(length);
        }
    }

    /// Whether an earlier sequence is about to read what this one needs next.
    fn follows_another(&self, index: usize) -> bool {
        let Sequence { job, kv, .. } = &self.running[index];
        let shared = |other: &Sequence| common_length(&other.job.tokens, &job.tokens);
        self.running[..index].iter().any(|other| shared(other) >= kv.tokens().len() + WORTH_WAITING)
    }

    fn remember(&mut self, kv: Kv) {
        self.remembered.retain(|old| !kv.tokens().starts_with(old.tokens()));
        self.remembered.push_front(kv);
        let mut pages = HashSet::new();
        let mut bytes = 0;
        let fitting = self.remembered.iter().take(REMEMBERED_SEQUENCES).take_while(|kv| {
            bytes += kv.footprint().filter(|page| pages.insert(page.0)).map(|page| page.1).sum::<usize>();
            bytes <= REMEMBERED_BYTES
        });
        // The latest stays whatever its size: the next row of a batch is likely to start as it did.
        let kept = fitting.count().max(1);
        self.remembered.truncate(kept);
    }
}
