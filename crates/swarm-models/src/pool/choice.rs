//! Chooses the call to start next, and the replica to take it.

use std::cmp::Reverse;
use std::time::Duration;

use tokio::time::Instant;

use super::line::{Head, Place, Waiter};
use super::state::{Member, State};
use crate::FaultKind;

/// How many calls a machine starts on its loaded model while the same run's calls for another model wait.
const TURN_LENGTH: usize = 64;
/// The same while another run's calls wait. Swapping models costs time, but someone may be watching that run.
const TURN_LENGTH_AMONG_RUNS: usize = 8;
/// A replica counts as faster than another only by this factor, since speeds are rough.
const CLEARLY_FASTER: f64 = 1.4;
/// An unusually long call costs most on a slow replica, so its expected time is raised by this factor.
const SLOW_RISK: f64 = 1.5;

/// A call that could start now.
struct Candidate {
    line: usize,
    head: Head,
    member: usize,
}

/// A call that has been given a slot.
pub(super) struct Grant<Slot> {
    pub line: usize,
    pub member: usize,
    pub ahead: usize,
    pub waiter: Waiter<Slot>,
}

impl<Slot> State<Slot> {
    /// Starts the next call, if one can start. `look_again` gets the earliest time at which the clock alone could
    /// change that.
    pub fn start_next(&mut self, now: Instant, look_again: &mut Option<Instant>) -> Option<Grant<Slot>> {
        let candidates: Vec<Candidate> =
            self.lines.iter().filter_map(|(line, _)| self.candidate(line, now, look_again)).collect();
        let oldest = candidates.iter().min_by_key(|candidate| candidate.head.ticket)?;
        let caller = oldest.head.place.caller;
        // The caller may spend its turn on an earlier call of its own that wants the same slot.
        let machine = |candidate: &Candidate| self.members[candidate.member].machine;
        let rivals = candidates.iter().filter(|own| own.head.place.caller == caller && machine(own) == machine(oldest));
        let chosen = rivals.min_by_key(|candidate| &candidate.head.place.order)?;
        let waiter = self.lines[chosen.line].leave(&chosen.head.place)?;
        for line in [oldest.line, chosen.line] {
            let ticket = self.next_ticket();
            self.lines[line].end_turn(caller, ticket);
        }
        self.occupy(chosen.line, chosen.member, &chosen.head.place, now);
        Some(Grant { line: chosen.line, member: chosen.member, ahead: chosen.head.place.ahead, waiter })
    }

    fn candidate(&self, line: usize, now: Instant, look_again: &mut Option<Instant>) -> Option<Candidate> {
        let slots = self.members_of(line).map(|member| self.machines[member.machine].slots).sum();
        let head = self.lines[line].head(slots)?;
        let ready = self.lines[line].members.iter().copied().filter(|&id| {
            let machine = &self.machines[self.members[id].machine];
            if machine.busy >= machine.slots || !self.is_its_turn(id, now) {
                return false;
            }
            let Some(from) = self.available_from(line, id, now) else { return false };
            let from = from.max(head.since.max(self.lines[line].moved) + self.hold_back(line, id, now));
            if from > now {
                *look_again = Some(look_again.map_or(from, |time| time.min(from)));
            }
            from <= now
        });
        let member = ready.min_by_key(|&id| {
            let member = &self.members[id];
            let host = &self.hosts[member.host];
            let expected = host.health.expected(1.0).map_or(0, |seconds| (seconds * 1e9) as u64);
            // A replica that is due for another try goes first, or a light load would never find it well.
            (Reverse(member.replica.priority), host.health.trouble.is_none(), expected, host.busy)
        })?;
        Some(Candidate { line, head, member })
    }

    fn occupy(&mut self, line: usize, id: usize, place: &Place, now: Instant) {
        let &Member { machine, host, .. } = &self.members[id];
        let share_of_turn = |(line, _): (usize, _)| match self.lines[line].has_caller_other_than(place.caller) {
            true => TURN_LENGTH / TURN_LENGTH_AMONG_RUNS,
            false => 1,
        };
        let rivals = self.waiting_on_machine(machine, now).filter(|(_, other)| !self.same_model(host, *other));
        let used = rivals.map(share_of_turn).max();
        let is_loaded = self.machines[machine].loaded.is_some_and(|loaded| self.same_model(host, loaded));
        self.hosts[host].busy += 1;
        self.hosts[host].last_start = Some(now);
        let machine = &mut self.machines[machine];
        machine.busy += 1;
        machine.loaded = Some(host);
        machine.turn = used.filter(|_| is_loaded).map_or(0, |used| machine.turn + used);
        let line = &mut self.lines[line];
        line.users += 1;
        line.following += place.ahead;
        line.moved = now;
    }

    /// When faults and rate limits next let a member take a call; `None` while one call is trying it out.
    fn available_from(&self, line: usize, id: usize, now: Instant) -> Option<Instant> {
        let member = &self.members[id];
        let host = &self.hosts[member.host];
        let spaced = host.last_start.map(|last| last + host.spacing);
        let from = spaced.max(self.accounts[member.account].paused_until).unwrap_or(now);
        let Some(trouble) = &host.health.trouble else { return Some(from) };
        let mut others = self.members_of(line).map(|other| self.health(other).fault_kind());
        // With nowhere better to go, leaving a replica out would only delay each call's own verdict.
        let is_left_out = match trouble.fault.kind {
            FaultKind::Unreachable => true,
            FaultKind::Unusable => others.any(|kind| kind != Some(FaultKind::Unusable)),
            _ => others.any(|kind| kind.is_none()),
        };
        if is_left_out { (host.busy == 0).then_some(from.max(trouble.rest_until)) } else { Some(from) }
    }

    fn same_model(&self, host: usize, other: usize) -> bool {
        self.hosts[host].model_name == self.hosts[other].model_name
    }

    /// Each line that has a waiting call which this machine could take, with the host that would take it.
    fn waiting_on_machine(&self, machine: usize, now: Instant) -> impl Iterator<Item = (usize, usize)> {
        self.lines.iter().filter(|(_, line)| !line.is_empty()).flat_map(move |(index, line)| {
            let could_take = move |&&id: &&usize| {
                self.members[id].machine == machine
                    && self.available_from(index, id, now).is_some_and(|from| from <= now)
            };
            line.members.iter().filter(could_take).map(move |&id| (index, self.members[id].host))
        })
    }

    /// A machine keeps to its loaded model while calls for that one wait, but only for one turn.
    fn is_its_turn(&self, id: usize, now: Instant) -> bool {
        let member = &self.members[id];
        let machine = &self.machines[member.machine];
        let Some(loaded) = machine.loaded else { return true };
        let favour_loaded = machine.turn < TURN_LENGTH;
        let is_favoured = |host| self.same_model(host, loaded) == favour_loaded;
        is_favoured(member.host) || !self.waiting_on_machine(member.machine, now).any(|(_, host)| is_favoured(host))
    }

    /// How long a member should leave the next call alone, because faster replicas would finish all
    /// the remaining calls before it finished this one. If the line stands still for that long, it takes it.
    fn hold_back(&self, line: usize, id: usize, now: Instant) -> Duration {
        let member = &self.members[id];
        let expected = |member: &Member| self.health(member).expected(self.lines[line].size.get()?);
        let Some(own) = expected(member) else { return Duration::ZERO };
        let mut capacity = 0.0;
        for &other in &self.lines[line].members {
            let rival = &self.members[other];
            let machine = &self.machines[rival.machine];
            let is_usable = rival.replica.priority >= member.replica.priority
                && self.health(rival).trouble.is_none()
                && self.hosts[rival.host].busy == machine.busy
                && self.available_from(line, other, now).is_some_and(|from| from <= now);
            if let Some(seconds) = expected(rival).filter(|&seconds| is_usable && seconds * CLEARLY_FASTER < own) {
                // A busy slot must first finish what it holds.
                capacity += machine.slots as f64 * own * SLOW_RISK / seconds - machine.busy as f64;
            }
        }
        let calls_to_come = self.lines[line].calls_to_come() as f64;
        if capacity >= calls_to_come { Duration::try_from_secs_f64(own).unwrap_or_default() } else { Duration::ZERO }
    }
}
