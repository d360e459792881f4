//! The calls that wait for one set of replicas, and which of them goes next.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::health::Mean;
use super::scheduler::Lease;

/// With no more unfinished chains than this for each slot, the end of the work is in sight.
const TAIL_PER_SLOT: usize = 6;

/// A call's place in the queue.
#[derive(Debug, Clone, Default)]
pub struct Rank {
    /// Calls with a smaller order go first.
    pub order: Arc<[u32]>,
    /// How many more calls are known to follow this one, each waiting for the one before.
    pub ahead: usize,
}

/// The order of a waiting call, made unique by its time of arrival.
pub(super) type Place = (Arc<[u32]>, u64);

pub(super) struct Waiter {
    /// Gets a slot, or nothing when the call should look at an outage.
    pub wake: oneshot::Sender<Option<Lease>>,
    pub since: Instant,
}

pub(super) struct Line {
    pub replicas: Vec<usize>,
    /// The size of a call here.
    pub size: Mean,
    /// Calls that will follow those in flight.
    pub following: usize,
    /// When a call last left it for a replica.
    pub moved: Instant,
    /// The waiting calls by their `ahead`.
    levels: Vec<BTreeMap<Place, Waiter>>,
}

impl Line {
    pub fn new(replicas: Vec<usize>) -> Self {
        Self { replicas, size: Mean::default(), following: 0, moved: Instant::now(), levels: Vec::new() }
    }

    pub fn join(&mut self, ahead: usize, place: Place, waiter: Waiter) {
        if self.levels.len() <= ahead {
            self.levels.resize_with(ahead + 1, BTreeMap::new);
        }
        self.levels[ahead].insert(place, waiter);
    }

    pub fn leave(&mut self, ahead: usize, place: &Place) -> Option<Waiter> {
        self.levels.get_mut(ahead)?.remove(place)
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Waiter> {
        self.levels.drain(..).flat_map(BTreeMap::into_values)
    }

    pub fn is_empty(&self) -> bool {
        self.levels.iter().all(BTreeMap::is_empty)
    }

    /// All the calls that are known to be still to start.
    pub fn backlog(&self) -> usize {
        self.following + self.levels.iter().enumerate().map(|(ahead, level)| (ahead + 1) * level.len()).sum::<usize>()
    }

    /// The call to start next, with its `ahead`.
    ///
    /// That is the earliest, so results come in order and little work is half done. Near the end it
    /// is the one with the longest chain behind it, which would otherwise finish long after the rest.
    pub fn next(&self, slots: usize) -> Option<(usize, &Place, &Waiter)> {
        let chains: usize = self.levels.iter().skip(1).map(BTreeMap::len).sum();
        let mut heads = self
            .levels
            .iter()
            .enumerate()
            .filter_map(|(ahead, level)| level.first_key_value().map(|(place, waiter)| (ahead, place, waiter)));
        if chains <= slots.saturating_mul(TAIL_PER_SLOT) { heads.next_back() } else { heads.min_by_key(|head| head.1) }
    }
}
