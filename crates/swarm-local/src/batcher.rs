//! The thread that steps all calls in flight through a backend together.
//!
//! Sequences join and leave between steps. A prompt is read in pieces, so replies in progress keep
//! coming, and whatever start it shares with another sequence, present or past, is read only once.

use std::collections::{HashSet, VecDeque};
use std::sync::mpsc::{Receiver, Sender, channel};

use crate::backend::{Backend, Cache, common_length};
use crate::sequence::{Generation, LOG, Sequence};

/// The prompt tokens read in one step.
const PROMPT_TOKENS_PER_STEP: usize = 96;
/// How much memory the prefixes of finished sequences may keep.
const REMEMBERED_BYTES: usize = 512 << 20;
const REMEMBERED_SEQUENCES: usize = 32;
/// A sequence waits for another to read their common start only if that spares this many tokens.
const WORTH_WAITING: usize = 8;

/// The reply that memory is set aside for when a sequence joins, if its cap is not lower.
const EXPECTED_REPLY: usize = 512;

/// Work that has lasted this long is likely to last long enough to repay [`Backend::settle`].
const STEPS_BEFORE_SETTLING: u64 = 64;

fn expected_tokens(job: &Generation) -> usize {
    job.limit.min(job.tokens.len() + EXPECTED_REPLY)
}

struct Batcher<B: Backend> {
    backend: B,
    endings: Vec<u32>,
    /// The tokens that there is memory for. Jobs wait rather than go past it, unless they are alone.
    room: usize,
    waiting: VecDeque<Generation>,
    running: Vec<Sequence<B::Cache>>,
    /// The latest is at the front.
    remembered: VecDeque<B::Cache>,
}

/// Starts the thread, which ends when the sender is dropped.
pub(crate) fn start(backend: impl Backend, endings: Vec<u32>) -> std::io::Result<Sender<Generation>> {
    let (sender, jobs) = channel();
    let room = backend.room();
    let batcher =
        Batcher { backend, endings, room, waiting: VecDeque::new(), running: Vec::new(), remembered: VecDeque::new() };
    std::thread::Builder::new().name("swarm-local".into()).spawn(move || batcher.run(&jobs))?;
    Ok(sender)
}

impl<B: Backend> Batcher<B> {
    fn run(mut self, jobs: &Receiver<Generation>) {
        for steps in 0u64.. {
            if steps == STEPS_BEFORE_SETTLING {
                self.backend.settle();
            }
            if self.running.is_empty() && self.waiting.is_empty() {
                let Ok(job) = jobs.recv() else { return };
                self.waiting.push_back(job);
            }
            self.waiting.extend(jobs.try_iter());
            self.admit();
            self.step();
            let is_over = |sequence: &mut Sequence<_>| sequence.has_ended || sequence.job.output.is_closed();
            let over: Vec<_> = self.running.extract_if(.., is_over).collect();
            over.into_iter().for_each(|sequence| self.remember(sequence.cache));
        }
    }

    fn admit(&mut self) {
        self.waiting.retain(|job| !job.output.is_closed());
        let mut taken: usize = self.running.iter().map(|sequence| expected_tokens(&sequence.job)).sum();
        while let Some(job) = self.waiting.pop_front_if(|job| taken == 0 || taken + expected_tokens(job) <= self.room) {
            taken += expected_tokens(&job);
            tracing::debug!(target: LOG, prompt_tokens = job.tokens.len(), beside = self.running.len(), waiting = self.waiting.len(), "a call is admitted");
            self.running.push(Sequence::new(job, self.backend.new_cache()));
        }
    }

    fn step(&mut self) {
        if self.running.is_empty() {
            return;
        }
        self.plan();
        let mut pieces: Vec<_> = self.running.iter_mut().filter_map(Sequence::piece).collect();
        let shares = || pieces.iter().map(|piece| piece.tokens.len()).collect::<Vec<_>>();
        tracing::trace!(target: LOG, tokens_of_each_call = ?shares(), "a step");
        let mut logits = match self.backend.step(&mut pieces) {
            Ok(logits) => logits,
            // Their caches are half written, so nothing of them is remembered.
            Err(fault) => return self.running.drain(..).for_each(|mut sequence| sequence.end(Err(fault.clone()))),
        };
        let mut unused = &mut logits[..];
        for sequence in &mut self.running {
            if let Some(own) = unused.split_off_mut(..sequence.outputs * self.backend.vocabulary()) {
                sequence.advance(&self.backend, own, &self.endings);
            }
        }
    }

    /// Settles what each sequence reads in this step.
    fn plan(&mut self) {
        let mut budget = PROMPT_TOKENS_PER_STEP;
        let count = self.running.len();
        for index in 0..count {
            if self.running[index].unread() > 1 {
                self.adopt_prefix(index);
            }
            let unread = self.running[index].unread();
            let share = match unread {
                1 => 1,
                _ if self.follows_another(index) => 0,
                _ => {
                    let share = unread.min(budget);
                    budget -= share;
                    share
                }
            };
            self.running[index].plan_to_read(share);
            // Otherwise a draft would change the rounding, and with that perhaps the reply.
            if unread == 1 && self.backend.is_exact() {
                self.running[index].plan_a_draft(count);
            }
        }
    }

    /// Takes over the longest start of the prompt that any sequence has read.
    fn adopt_prefix(&mut self, index: usize) {
        let Sequence { job, cache, .. } = &self.running[index];
        // The last token is always read, since its logits are needed.
        let prompt = &job.tokens[..job.tokens.len() - 1];
        let donors = self.running.iter().map(|other| &other.cache).chain(&self.remembered);
        let best = donors.map(|donor| (common_length(donor.tokens(), prompt), donor)).max_by_key(|best| best.0);
        if let Some((length, donor)) = best.filter(|best| best.0 > cache.tokens().len()) {
            tracing::debug!(target: LOG, tokens = length, of = prompt.len() + 1, "a call takes over the start of its prompt");
            let mut start = donor.clone();
            start.truncate(length);
            self.running[index].cache = start;
        }
    }

    /// Whether an earlier sequence is about to read what this one needs next.
    fn follows_another(&self, index: usize) -> bool {
        let Sequence { job, cache, .. } = &self.running[index];
        let shared = |other: &Sequence<_>| common_length(&other.job.tokens, &job.tokens);
        self.running[..index].iter().any(|other| shared(other) >= cache.tokens().len() + WORTH_WAITING)
    }

    fn remember(&mut self, cache: B::Cache) {
        self.remembered.retain(|old| !cache.tokens().starts_with(old.tokens()));
        self.remembered.push_front(cache);
        let mut parts = HashSet::new();
        let mut bytes = 0;
        let fitting = self.remembered.iter().take(REMEMBERED_SEQUENCES).take_while(|cache| {
            bytes += cache.footprint().filter(|part| parts.insert(part.0)).map(|part| part.1).sum::<usize>();
            bytes <= REMEMBERED_BYTES
        });
        // The latest stays whatever its size: the next row of a batch is likely to start as it did.
        let kept = fitting.count().max(1);
        self.remembered.truncate(kept);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use swarm_models::{Fault, Settings};

    use super::*;
    use crate::backend::Piece;
    use crate::sampler::Sampler;
    use crate::sequence::Output;

    const VOCABULARY: usize = 100;

    /// After each token it writes the next higher one. It counts its steps.
    struct Counting(Arc<AtomicUsize>);

    impl Cache for Vec<u32> {
        fn tokens(&self) -> &[u32] {
            self
        }

        fn truncate(&mut self, length: usize) {
            Vec::truncate(self, length);
        }

        fn footprint(&self) -> impl Iterator<Item = (usize, usize)> {
            std::iter::empty()
        }
    }

    impl Backend for Counting {
        type Cache = Vec<u32>;

        fn vocabulary(&self) -> usize {
            VOCABULARY
        }

        fn new_cache(&self) -> Vec<u32> {
            Vec::new()
        }

        fn room(&self) -> usize {
            usize::MAX
        }

        fn is_exact(&self) -> bool {
            true
        }

        fn step(&self, pieces: &mut [Piece<'_, Vec<u32>>]) -> Result<Vec<f32>, Fault> {
            self.0.fetch_add(1, Ordering::Relaxed);
            let mut logits = Vec::new();
            for Piece { cache, tokens, outputs } in pieces {
                cache.extend(*tokens);
                for token in &tokens[tokens.len() - *outputs..] {
                    logits.extend((0..VOCABULARY as u32).map(|next| if next == token + 1 { 100.0 } else { 0.0 }));
                }
            }
            Ok(logits)
        }
    }

    #[test]
    fn a_reply_that_mostly_copies_its_prompt_takes_few_steps() {
        let write = |takes_drafts| {
            let steps = Arc::new(AtomicUsize::new(0));
            let (output, mut outputs) = tokio::sync::mpsc::unbounded_channel();
            let job = Generation {
                tokens: (0..80).filter(|token| *token != 40).chain([0]).collect(),
                limit: 150,
                sampler: Sampler::new(&Settings::default()),
                constraint: None,
                choices: None,
                wants_probabilities: false,
                takes_drafts,
                output,
            };
            start(Counting(steps.clone()), Vec::new()).unwrap().send(job).unwrap();
            let mut reply = Vec::new();
            while let Some(Output::Token(token, _)) = outputs.blocking_recv() {
                reply.push(token);
            }
            assert_eq!(reply, Vec::from_iter(1..=70));
            steps.load(Ordering::Relaxed)
        };
        assert_eq!(write(false), 70);
        assert!(write(true) < 20);
    }
}
