//! Hands free slots to waiting calls. It makes no call and tries nothing again.

use std::cmp::Reverse;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use super::health::{self, Health, backoff};
use super::line::{Line, Place, Rank, Waiter};
use super::{HostFault, Replica};
use crate::{Fault, FaultKind};

/// How many calls a machine starts on its loaded model while calls for another model wait.
const TURN_LENGTH: usize = 64;
/// A replica counts as faster than another only by this factor, since speeds are rough.
const CLEARLY_FASTER: f64 = 1.4;
/// An unusually long call costs most on a slow replica, so its expected time is raised by this factor.
const SLOW_RISK: f64 = 1.5;

#[derive(Default)]
pub(super) struct Scheduler(Mutex<State>);

#[derive(Default)]
struct State {
    machines: Vec<Machine>,
    accounts: Vec<Account>,
    members: Vec<Member>,
    lines: Vec<Line>,
    arrivals: u64,
    /// When the earliest timer that is running will look for work again.
    alarm: Option<Instant>,
}

struct Machine {
    key: String,
    slots: usize,
    busy: usize,
    /// The member whose model was last called here.
    loaded: Option<usize>,
    /// Calls started on that model while another model's waited.
    turn: usize,
}

struct Account {
    key: String,
    paused_until: Option<Instant>,
}

struct Member {
    replica: Arc<Replica>,
    machine: usize,
    account: usize,
    health: Health,
    busy: usize,
    next_start: Option<Instant>,
}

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
        let mut state = self.scheduler.0.lock();
        state.members[self.member].health.succeed(health::size(tokens), time);
        let line = &mut state.lines[self.line];
        line.size.add(health::size(tokens));
        line.replicas.iter().position(|&member| member == self.member).unwrap_or_default()
    }

    /// Frees the slot after a fault, and gives the replica's id.
    pub fn fail(self, fault: &Fault) -> usize {
        if fault.is_the_requests() {
            return self.member;
        }
        let state = &mut *self.scheduler.0.lock();
        let member = &mut state.members[self.member];
        member.health.fail(fault, self.started);
        if let (FaultKind::Throttled, Some(trouble)) = (fault.kind, &mut member.health.trouble) {
            trouble.rest_until = Instant::now() + fault.wait.unwrap_or_else(|| backoff(trouble.strikes));
            let paused = &mut state.accounts[member.account].paused_until;
            *paused = (*paused).max(Some(trouble.rest_until));
        }
        // One call finds out for all that wait, so each of them now looks at the outage.
        for line in &mut state.lines {
            let fallen = line.replicas.iter().all(|&member| !state.members[member].health.is_standing());
            if fallen && line.replicas.contains(&self.member) {
                line.drain().for_each(|waiter| drop(waiter.wake.send(None)));
            }
        }
        self.member
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.scheduler.update(|state| {
            let member = &mut state.members[self.member];
            member.busy -= 1;
            state.machines[member.machine].busy -= 1;
            state.lines[self.line].following -= self.ahead;
        });
    }
}

/// Takes a cancelled call out of its line.
struct Queued<'a> {
    scheduler: &'a Scheduler,
    line: usize,
    ahead: usize,
    place: Place,
}

impl Drop for Queued<'_> {
    fn drop(&mut self) {
        self.scheduler.0.lock().lines[self.line].leave(self.ahead, &self.place);
    }
}

impl Scheduler {
    pub fn add_replica(&self, replica: Replica) -> usize {
        let state = &mut *self.0.lock();
        let machine = state.machines.iter().position(|machine| machine.key == replica.machine).unwrap_or_else(|| {
            state.machines.push(Machine { key: replica.machine.clone(), slots: 1, busy: 0, loaded: None, turn: 0 });
            state.machines.len() - 1
        });
        state.machines[machine].slots = state.machines[machine].slots.max(replica.slots);
        let account = state.accounts.iter().position(|account| account.key == replica.account).unwrap_or_else(|| {
            state.accounts.push(Account { key: replica.account.clone(), paused_until: None });
            state.accounts.len() - 1
        });
        let (replica, health) = (Arc::new(replica), Health::default());
        state.members.push(Member { replica, machine, account, health, busy: 0, next_start: None });
        state.members.len() - 1
    }

    pub fn add_line(&self, replicas: Vec<usize>) -> usize {
        let lines = &mut self.0.lock().lines;
        lines.iter().position(|line| line.replicas == replicas).unwrap_or_else(|| {
            lines.push(Line::new(replicas));
            lines.len() - 1
        })
    }

    pub fn slots(&self) -> usize {
        self.0.lock().machines.iter().map(|machine| machine.slots).sum()
    }

    /// Waits for a slot. `None` means that the line's last replica has just failed.
    pub async fn acquire(self: &Arc<Self>, line: usize, rank: &Rank) -> Option<Lease> {
        let (wake, woken) = oneshot::channel();
        let place = self.update(|state| {
            state.arrivals += 1;
            let place = (rank.order.clone(), state.arrivals);
            state.lines[line].join(rank.ahead, place.clone(), Waiter { wake, since: Instant::now() });
            place
        });
        let _queued = Queued { scheduler: self, line, ahead: rank.ahead, place };
        woken.await.ok().flatten()
    }

    /// The replicas of a line that could answer.
    pub fn standing(&self, line: usize) -> Vec<usize> {
        let state = self.0.lock();
        state.lines[line].replicas.iter().copied().filter(|&id| state.members[id].health.is_standing()).collect()
    }

    pub fn faults(&self, line: usize) -> Vec<HostFault> {
        self.0.lock().faults(line)
    }

    pub fn outage(&self, line: usize, answered_since: Option<Instant>) -> Option<Outage> {
        let state = self.0.lock();
        let (mut began, mut worth_waiting, mut retries_spent) = (None, false, true);
        for member in state.members_of(line) {
            let trouble = member.health.trouble.as_ref().filter(|_| !member.health.is_standing())?;
            began = began.max(Some(trouble.began));
            if trouble.fault.kind == FaultKind::Unreachable {
                worth_waiting |= member.health.answered >= answered_since;
                retries_spent &= trouble.strikes > member.replica.retries;
            }
        }
        Some(Outage { faults: state.faults(line), began: began?, worth_waiting, retries_spent })
    }

    /// Changes the state, then starts every call that can start.
    fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut State) -> T) -> T {
        let mut granted = Vec::new();
        let mut state = self.0.lock();
        let value = change(&mut state);
        let now = Instant::now();
        let mut look_again = None;
        while let Some((line, ahead, place, member)) = state.next_start(now, &mut look_again) {
            let Some(waiter) = state.lines[line].leave(ahead, &place) else { break };
            state.start(line, ahead, member, now);
            let replica = state.members[member].replica.clone();
            granted.push((waiter, Lease { scheduler: self.clone(), replica, line, member, ahead, started: now }));
        }
        let alarm = look_again.filter(|&time| state.alarm.is_none_or(|alarm| time < alarm || alarm <= now));
        state.alarm = alarm.or(state.alarm);
        // A lease that nobody takes is dropped, which needs the lock.
        drop(state);
        if let (Some(time), Ok(runtime)) = (alarm, tokio::runtime::Handle::try_current()) {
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

impl State {
    fn members_of(&self, line: usize) -> impl Iterator<Item = &Member> {
        self.lines[line].replicas.iter().map(|&id| &self.members[id])
    }

    fn faults(&self, line: usize) -> Vec<HostFault> {
        let fault = |member: &Member| {
            Some(HostFault { host: member.replica.host.clone(), fault: member.health.trouble.as_ref()?.fault.clone() })
        };
        self.members_of(line).filter_map(fault).collect()
    }

    /// The call to start now and the member to take it. `look_again` gets the earliest time at which
    /// the clock alone could change the answer.
    fn next_start(&self, now: Instant, look_again: &mut Option<Instant>) -> Option<(usize, usize, Place, usize)> {
        let mut best: Option<(usize, usize, &Place, usize)> = None;
        for (index, line) in self.lines.iter().enumerate() {
            let slots = self.members_of(index).map(|member| self.machines[member.machine].slots).sum();
            let Some((ahead, place, waiter)) = line.next(slots) else { continue };
            let ready = line.replicas.iter().copied().filter(|&id| {
                let machine = &self.machines[self.members[id].machine];
                if machine.busy >= machine.slots || !self.is_its_turn(id, now) {
                    return false;
                }
                let Some(from) = self.available_from(index, id, now) else { return false };
                let from = from.max(waiter.since.max(line.moved) + self.hold_back(index, id, now));
                if from > now {
                    *look_again = Some(look_again.map_or(from, |time| time.min(from)));
                }
                from <= now
            });
            let chosen = ready.min_by_key(|&id| {
                let member = &self.members[id];
                let expected = member.health.expected(1.0).map_or(0, |seconds| (seconds * 1e9) as u64);
                // A replica that is due for another try goes first, or a light load would never find it well.
                (Reverse(member.replica.priority), member.health.trouble.is_none(), expected, member.busy)
            });
            if let Some(member) = chosen.filter(|_| best.is_none_or(|best| place < best.2)) {
                best = Some((index, ahead, place, member));
            }
        }
        best.map(|(line, ahead, place, member)| (line, ahead, place.clone(), member))
    }

    fn start(&mut self, line: usize, ahead: usize, id: usize, now: Instant) {
        let rival_waits = self.waiting_on_machine(id, now).any(|other| !self.same_model(id, other));
        let swaps = self.machines[self.members[id].machine].loaded.is_none_or(|loaded| !self.same_model(id, loaded));
        let member = &mut self.members[id];
        member.busy += 1;
        member.next_start = Some(now + member.replica.spacing);
        let machine = &mut self.machines[member.machine];
        machine.busy += 1;
        machine.loaded = Some(id);
        machine.turn = if rival_waits && !swaps { machine.turn + 1 } else { 0 };
        self.lines[line].following += ahead;
        self.lines[line].moved = now;
    }

    /// When faults and rate limits next let a member take a call; `None` while one call is trying it out.
    fn available_from(&self, line: usize, id: usize, now: Instant) -> Option<Instant> {
        let member = &self.members[id];
        let mut from = member.next_start.max(self.accounts[member.account].paused_until).unwrap_or(now);
        if let Some(trouble) = &member.health.trouble {
            // With nowhere better to go, leaving a replica out would only delay each call's own verdict.
            let left_out = match trouble.fault.kind {
                FaultKind::Unreachable => true,
                FaultKind::Unusable => {
                    self.members_of(line).any(|m| m.health.fault_kind() != Some(FaultKind::Unusable))
                }
                _ => self.members_of(line).any(|other| other.health.trouble.is_none()),
            };
            if left_out {
                from = (member.busy == 0).then_some(from.max(trouble.rest_until))?;
            }
        }
        Some(from)
    }

    fn same_model(&self, a: usize, b: usize) -> bool {
        self.members[a].replica.name.eq_ignore_ascii_case(&self.members[b].replica.name)
    }

    /// The members on the same machine as `id` that could take a waiting call.
    fn waiting_on_machine(&self, id: usize, now: Instant) -> impl Iterator<Item = usize> {
        let lines = self.lines.iter().enumerate().filter(|(_, line)| !line.is_empty());
        lines.flat_map(move |(index, line)| {
            line.replicas.iter().copied().filter(move |&other| {
                self.members[other].machine == self.members[id].machine
                    && self.available_from(index, other, now).is_some_and(|from| from <= now)
            })
        })
    }

    /// A machine keeps to its loaded model while calls for that one wait, but only for one turn.
    fn is_its_turn(&self, id: usize, now: Instant) -> bool {
        let machine = &self.machines[self.members[id].machine];
        let Some(loaded) = machine.loaded else { return true };
        let favour_loaded = machine.turn < TURN_LENGTH;
        let favoured = |member| self.same_model(member, loaded) == favour_loaded;
        favoured(id) || !self.waiting_on_machine(id, now).any(favoured)
    }

    /// How long a member should leave the next call alone, because faster replicas would finish all
    /// the remaining calls before it finished this one. If the line stands still for that long, it takes it.
    fn hold_back(&self, line: usize, id: usize, now: Instant) -> Duration {
        let member = &self.members[id];
        let expected = |member: &Member| member.health.expected(self.lines[line].size.get()?);
        let Some(own) = expected(member) else { return Duration::ZERO };
        let mut capacity = 0.0;
        for &other in &self.lines[line].replicas {
            let (rival, machine) = (&self.members[other], &self.machines[self.members[other].machine]);
            let usable = rival.replica.priority >= member.replica.priority
                && rival.health.trouble.is_none()
                && rival.busy == machine.busy
                && self.available_from(line, other, now).is_some_and(|from| from <= now);
            if let Some(seconds) = expected(rival).filter(|&seconds| usable && seconds * CLEARLY_FASTER < own) {
                // A busy slot must first finish what it holds.
                capacity += machine.slots as f64 * own * SLOW_RISK / seconds - machine.busy as f64;
            }
        }
        let backlog = self.lines[line].backlog() as f64;
        if capacity >= backlog { Duration::try_from_secs_f64(own).unwrap_or_default() } else { Duration::ZERO }
    }
}
