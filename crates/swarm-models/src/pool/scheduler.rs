//! Hands free slots to waiting calls. It makes no call and tries nothing again.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use tracing::debug;

use super::choice::Grant;
use super::health::{self, backoff};
use super::line::{Place, Rank, Waiter};
use super::state::State;
use super::{HostFault, Replica};
use crate::{Fault, FaultKind};

const LOG: &str = "swarm::scheduler";

#[derive(Default)]
pub(super) struct Scheduler(Mutex<State<Lease>>);

/// The state of a line whose replicas have all fallen.
pub(super) struct Outage {
    pub faults: Vec<HostFault>,
    pub began: Instant,
    /// An unreachable one has answered before, so it may well come back.
    pub worth_waiting: bool,
    pub retries_spent: bool,
}

/// One slot of one replica. Dropping it frees the slot.
pub(super) struct Lease {
    scheduler: Arc<Scheduler>,
    replica: Arc<Replica>,
    line: usize,
    member: usize,
    ahead: usize,
    started: Instant,
}

impl Lease {
    pub fn replica(&self) -> &Replica {
        &self.replica
    }

    /// Notes a reply, and gives the replica's position in its line.
    pub fn succeed(&self, tokens: (u64, u64), time: Duration) -> usize {
        let state = &mut *self.scheduler.0.lock();
        state.hosts[state.members[self.member].host].health.succeed(tokens, time);
        let line = &mut state.lines[self.line];
        line.size.add(health::size(tokens));
        line.members.iter().position(|&member| member == self.member).unwrap_or_default()
    }

    /// Frees the slot after a fault, and gives the replica's id.
    pub fn fail(self, fault: &Fault) -> usize {
        if fault.is_the_requests() {
            return self.member;
        }
        let state = &mut *self.scheduler.0.lock();
        let member = &state.members[self.member];
        let health = &mut state.hosts[member.host].health;
        health.fail(fault, self.started);
        // A fault's reason is left out, since it may quote a request.
        debug!(target: LOG, host = &*self.replica.host, kind = ?fault.kind, can_answer = health.can_answer(), "a try failed");
        if let (FaultKind::Throttled, Some(trouble)) = (fault.kind, &mut health.trouble) {
            trouble.rest_until = Instant::now() + fault.wait.unwrap_or_else(|| backoff(trouble.strikes));
            let paused = &mut state.accounts[member.account].paused_until;
            *paused = (*paused).max(Some(trouble.rest_until));
        }
        // One call finds out for all that wait, so each of them now looks at the outage.
        for (_, line) in &mut state.lines {
            let hosts = || line.members.iter().map(|&id| state.members[id].host);
            let has_fallen = hosts().all(|host| !state.hosts[host].health.can_answer());
            if has_fallen && hosts().any(|host| host == member.host) {
                line.drain().for_each(|waiter| drop(waiter.wake.send(None)));
            }
        }
        self.member
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.scheduler.update(|state| {
            let member = &state.members[self.member];
            state.hosts[member.host].busy -= 1;
            state.machines[member.machine].busy -= 1;
debug!(target: LOG, host = &*self.replica.host, held = ?self.started.elapsed(), busy = state.hosts[member.host].busy, "a slot is free");
            state.lines[self.line].following -= self.ahead;
            state.release_line(self.line);
        });
    }
}

/// Takes a cancelled call out of its line.
struct Queued<'a> {
    scheduler: &'a Arc<Scheduler>,
    line: usize,
    place: Place,
}

impl Drop for Queued<'_> {
    fn drop(&mut self) {
        let was_waiting = self.scheduler.0.lock().lines[self.line].leave(&self.place).is_some();
        if was_waiting {
            // A machine may have been keeping its turn for this call.
            self.scheduler.update(|_| ());
        }
    }
}

impl Scheduler {
    pub fn slots(&self) -> usize {
        self.0.lock().machines.iter().map(|machine| machine.slots).sum()
    }

    /// Waits for a slot. `None` means that the line's last replica has just failed.
    pub async fn acquire(self: &Arc<Self>, line: usize, rank: &Rank) -> Option<Lease> {
        let (wake, woken) = oneshot::channel();
        let place = self.update(|state| {
            let order = (rank.order.clone(), state.next_ticket());
            let place = Place { caller: rank.caller, ahead: rank.ahead, order };
            debug!(target: LOG, call = place.order.1, queue = line, later_calls = rank.ahead, "a call joins the queue");
            state.lines[line].join(place.clone(), Waiter { wake, since: Instant::now() });
            place
        });
        let call = place.order.1;
        let _queued = Queued { scheduler: self, line, place };
        let lease = woken.await.ok().flatten();
        match &lease {
            Some(lease) => debug!(target: LOG, call, host = &*lease.replica.host, "a call gets a slot"),
            None => debug!(target: LOG, call, "no host of the call's queue is left standing"),
        }
        lease
    }

    /// The replicas of a line that could answer.
    pub fn able_to_answer(&self, line: usize) -> Vec<usize> {
        let state = self.0.lock();
        let can_answer = |id: &usize| state.health(&state.members[*id]).can_answer();
        state.lines[line].members.iter().copied().filter(can_answer).collect()
    }

    pub fn faults(&self, line: usize) -> Vec<HostFault> {
        self.0.lock().faults(line)
    }

    pub fn outage(&self, line: usize, answered_since: Option<Instant>) -> Option<Outage> {
        let state = self.0.lock();
        let mut began = None;
        let mut worth_waiting = false;
        let mut retries_spent = true;
        for member in state.members_of(line) {
            let health = state.health(member);
            let trouble = health.trouble.as_ref().filter(|_| !health.can_answer())?;
            began = began.max(Some(trouble.began));
            if trouble.fault.kind == FaultKind::Unreachable {
                worth_waiting |= health.answered >= answered_since;
                retries_spent &= trouble.strikes > member.replica.retries;
            }
        }
        Some(Outage { faults: state.faults(line), began: began?, worth_waiting, retries_spent })
    }

    /// Changes the state, then starts every call that can start.
    pub fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut State<Lease>) -> T) -> T {
        let mut granted = Vec::new();
        let mut state = self.0.lock();
        let value = change(&mut state);
        let now = Instant::now();
        let mut look_again = None;
        while let Some(Grant { line, member, ahead, waiter }) = state.start_next(now, &mut look_again) {
            let replica = state.members[member].replica.clone();
            granted.push((waiter, Lease { scheduler: self.clone(), replica, line, member, ahead, started: now }));
        }
        let runtime = look_again.and_then(|_| tokio::runtime::Handle::try_current().ok());
        let is_needed = |time: &Instant| state.alarm.is_none_or(|alarm| *time < alarm || alarm <= now);
        let alarm = look_again.filter(is_needed).zip(runtime);
        state.alarm = alarm.as_ref().map(|(time, _)| *time).or(state.alarm);
        // A lease that nobody takes is dropped, which needs the lock.
        drop(state);
        if let Some((time, runtime)) = alarm {
            debug!(target: LOG, wait = ?time.saturating_duration_since(now), "waiting calls are held back by a rate or a host's rest");
            runtime.spawn(ring(Arc::downgrade(self), time));
        }
        for (waiter, lease) in granted {
            drop(waiter.wake.send(Some(lease)));
        }
        value
    }
}

async fn ring(scheduler: Weak<Scheduler>, time: Instant) {
    sleep_until(time).await;
    if let Some(scheduler) = scheduler.upgrade() {
        scheduler.update(|_| ());
    }
}
