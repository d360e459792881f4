//! The calls that wait for one set of replicas, and which of them goes next.
//!
//! Callers take turns, one call each, so that no run waits for the whole of another. A caller's own calls go in the
//! order of their ranks.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::health::Mean;

/// With no more unfinished chains than this for each slot, the end of the work is in sight.
const TAIL_PER_SLOT: usize = 6;

/// Stands for one run or batch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct CallerId(u64);

impl CallerId {
    /// One that no other caller in this process has.
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A call's place in the queue.
#[derive(Debug, Clone, Default)]
pub struct Rank {
    /// Whose turn it uses.
    pub caller: CallerId,
    /// Among that caller's calls, those with a smaller order go first.
    pub order: Arc<[u32]>,
    /// How many more calls are known to follow this one, each waiting for the one before.
    pub ahead: usize,
}

/// Where a call waits: its rank, made unique by the time of its arrival.
#[derive(Clone)]
pub(super) struct Place {
    pub caller: CallerId,
    pub ahead: usize,
    pub order: Order,
}

pub(super) type Order = (Arc<[u32]>, u64);

pub(super) struct Waiter<Slot> {
    /// Gets a slot, or nothing when the call should look at an outage.
    pub wake: oneshot::Sender<Option<Slot>>,
    pub since: Instant,
}

/// The call whose turn it is.
pub(super) struct Head {
    pub place: Place,
    /// When its caller began to wait for this turn, on the scheduler's count.
    pub ticket: u64,
    pub since: Instant,
}

/// One caller's waiting calls.
struct Backlog<Slot> {
    ticket: u64,
    /// By their `ahead`.
    levels: Vec<BTreeMap<Order, Waiter<Slot>>>,
}

pub(super) struct WaitQueue<Slot> {
    pub members: Vec<usize>,
    /// The handles and leases that need it.
    pub users: usize,
    /// The size of a call here.
    pub size: Mean,
    /// Calls that will follow those in flight.
    pub following: usize,
    /// When a call last left it for a replica.
    pub moved: Instant,
    /// The waiting calls, and those that will follow them.
    foreseen: usize,
    backlogs: HashMap<CallerId, Backlog<Slot>>,
    /// By their tickets.
    turns: BTreeMap<u64, CallerId>,
}

impl<Slot> WaitQueue<Slot> {
    pub fn new(members: Vec<usize>) -> Self {
        Self {
            members,
            users: 0,
            size: Mean::default(),
            following: 0,
            moved: Instant::now(),
            foreseen: 0,
            backlogs: HashMap::new(),
            turns: BTreeMap::new(),
        }
    }

    pub fn waiting_calls(&self) -> usize {
        self.backlogs.values().flat_map(|backlog| &backlog.levels).map(BTreeMap::len).sum()
    }

    pub fn join(&mut self, place: Place, waiter: Waiter<Slot>) {
        let (_, arrival) = place.order;
        let backlog = self.backlogs.entry(place.caller).or_insert_with(|| {
            self.turns.insert(arrival, place.caller);
            Backlog { ticket: arrival, levels: Vec::new() }
        });
        if backlog.levels.len() <= place.ahead {
            backlog.levels.resize_with(place.ahead + 1, BTreeMap::new);
        }
        backlog.levels[place.ahead].insert(place.order, waiter);
        self.foreseen += place.ahead + 1;
    }

    pub fn leave(&mut self, place: &Place) -> Option<Waiter<Slot>> {
        let backlog = self.backlogs.get_mut(&place.caller)?;
        let waiter = backlog.levels.get_mut(place.ahead)?.remove(&place.order)?;
        self.foreseen -= place.ahead + 1;
        if backlog.levels.iter().all(BTreeMap::is_empty) {
            self.turns.remove(&backlog.ticket);
            self.backlogs.remove(&place.caller);
        }
        Some(waiter)
    }

    /// Sends a caller behind all others.
    pub fn end_turn(&mut self, caller: CallerId, ticket: u64) {
        if let Some(backlog) = self.backlogs.get_mut(&caller) {
            self.turns.remove(&std::mem::replace(&mut backlog.ticket, ticket));
            self.turns.insert(ticket, caller);
        }
    }

    /// Takes out all the waiting calls, in the order of their callers' turns.
    pub fn drain(&mut self) -> impl Iterator<Item = Waiter<Slot>> {
        self.foreseen = 0;
        let backlogs = std::mem::take(&mut self.turns).into_values().filter_map(|caller| self.backlogs.remove(&caller));
        backlogs.flat_map(|backlog| backlog.levels).flat_map(BTreeMap::into_values)
    }

    pub fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    pub fn has_caller_other_than(&self, caller: CallerId) -> bool {
        self.turns.values().any(|other| *other != caller)
    }

    /// All the calls that are known to be still to start.
    pub fn calls_to_come(&self) -> usize {
        self.following + self.foreseen
    }

    /// The call to start next, of the caller who has waited longest.
    ///
    /// That is its earliest, so results come in order and little work is half done. Near the end it
    /// is the one with the longest chain behind it, which would otherwise finish long after the rest.
    pub fn head(&self, slots: usize) -> Option<Head> {
        let (&ticket, &caller) = self.turns.first_key_value()?;
        let levels = &self.backlogs[&caller].levels;
        let chains: usize = levels.iter().skip(1).map(BTreeMap::len).sum();
        let mut firsts = levels.iter().enumerate().filter_map(|(ahead, level)| Some((ahead, level.first_key_value()?)));
        let is_near_the_end = chains <= slots.saturating_mul(TAIL_PER_SLOT);
        let first = if is_near_the_end { firsts.next_back() } else { firsts.min_by_key(|(_, (order, _))| *order) };
        let (ahead, (order, waiter)) = first?;
        Some(Head { place: Place { caller, ahead, order: order.clone() }, ticket, since: waiter.since })
    }
}
