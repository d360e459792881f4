//! How each host is doing, for a person to look at.

use std::time::Duration;

use super::state::{Member, State};
use crate::Fault;

/// One model on one host.
#[derive(Debug, Clone)]
pub struct HostReading {
    /// The host's label.
    pub host: String,
    /// The model's name.
    pub model: String,
    /// None until it has been called.
    pub is_up: Option<bool>,
    /// Its calls in flight.
    pub busy: usize,
    /// The calls that it could take and that wait for a slot.
    pub queued: usize,
    /// What its latest calls took on average.
    pub seconds_a_call: Option<f64>,
    /// The tokens that one of those calls wrote in a second.
    pub tokens_a_second: Option<f64>,
    /// Its latest fault, and how long ago that was.
    pub last_fault: Option<(Fault, Duration)>,
}

impl<Slot> State<Slot> {
    pub(super) fn readings(&self) -> Vec<HostReading> {
        let reading = |member: &Member| {
            let health = self.health(member);
            let is_fed_by = |members: &[usize]| members.iter().any(|id| self.members[*id].host == member.host);
            let lines = self.lines.iter().filter(|(_, line)| is_fed_by(&line.members));
            let seconds_a_call = health.seconds.get();
            let is_known = health.answered.is_some() || health.trouble.is_some();
            HostReading {
                host: member.replica.host.clone(),
                model: member.replica.name.clone(),
                is_up: is_known.then(|| health.can_answer()),
                busy: self.hosts[member.host].busy,
                queued: lines.map(|(_, line)| line.waiting_calls()).sum(),
                seconds_a_call,
                tokens_a_second: health.written.get().zip(seconds_a_call).map(|(tokens, seconds)| tokens / seconds),
                last_fault: health.last_fault.as_ref().map(|(fault, time)| (fault.clone(), time.elapsed())),
            }
        };
        self.members.iter().map(|(_, member)| reading(member)).collect()
    }
}
