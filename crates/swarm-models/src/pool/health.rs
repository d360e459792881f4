//! What the pool has learned about one replica: whether it works, and how fast.

use std::time::Duration;

use tokio::time::Instant;

use crate::{Fault, FaultKind};

/// How long a replica with a wrong key or a missing model is left out before it is tried again.
const UNUSABLE_REST: Duration = Duration::from_secs(30);

/// The wait after so many faults in a row: doubling from half a second to eight, less some jitter.
pub(super) fn backoff(faults: u32) -> Duration {
    let doubled = Duration::from_millis(500) * (1 << faults.saturating_sub(1).min(4));
    doubled.mul_f64(1.0 - fastrand::f64() / 4.0)
}

/// A mean that follows change: exact over its first values, then weighted toward the latest.
#[derive(Default, Clone, Copy)]
pub(super) struct Mean {
    value: f64,
    count: u32,
}

impl Mean {
    const MEMORY: u32 = 24;

    pub fn add(&mut self, value: f64) {
        self.count = (self.count + 1).min(Self::MEMORY);
        self.value += (value - self.value) / f64::from(self.count);
    }

    pub fn get(self) -> Option<f64> {
        (self.count > 0).then_some(self.value)
    }
}

/// A call's work in written tokens. Reading a token takes a fraction of the time of writing one.
pub(super) fn size((read, written): (u64, u64)) -> f64 {
    1.0 + written as f64 + read as f64 / 8.0
}

pub(super) struct Trouble {
    pub fault: Fault,
    /// Faults in a row. Those of calls that were in flight together count as one.
    pub strikes: u32,
    pub began: Instant,
    struck: Instant,
    /// When one call may try the replica again.
    pub rest_until: Instant,
}

#[derive(Default)]
pub(super) struct Health {
    pub trouble: Option<Trouble>,
    pub answered: Option<Instant>,
    /// It outlasts the trouble.
    pub last_fault: Option<(Fault, Instant)>,
    pub seconds: Mean,
    /// In tokens.
    pub written: Mean,
    size: Mean,
}

impl Health {
    pub fn succeed(&mut self, tokens: (u64, u64), time: Duration) {
        self.trouble = None;
        self.answered = Some(Instant::now());
        self.seconds.add(time.as_secs_f64());
        self.written.add(tokens.1 as f64);
        self.size.add(size(tokens));
    }

    pub fn fail(&mut self, fault: &Fault, call_started: Instant) {
        let now = Instant::now();
        self.last_fault = Some((fault.clone(), now));
        let (strikes, began) = match &self.trouble {
            Some(old) if call_started <= old.struck && old.fault.kind == fault.kind => return,
            Some(old) => (old.strikes.saturating_add(1), old.began),
            None => (1, now),
        };
        let rest = if fault.kind == FaultKind::Unusable { UNUSABLE_REST } else { backoff(strikes) };
        self.trouble = Some(Trouble { fault: fault.clone(), strikes, began, struck: now, rest_until: now + rest });
    }

    pub fn fault_kind(&self) -> Option<FaultKind> {
        self.trouble.as_ref().map(|trouble| trouble.fault.kind)
    }

    /// Whether a call sent here now could be answered.
    pub fn can_answer(&self) -> bool {
        !matches!(self.fault_kind(), Some(FaultKind::Unreachable | FaultKind::Unusable))
    }

    /// The seconds that a call of this size should take, once the replica has answered.
    pub fn expected(&self, size: f64) -> Option<f64> {
        Some(self.seconds.get()? / self.size.get()? * size)
    }
}
