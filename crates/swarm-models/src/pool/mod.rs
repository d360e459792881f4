//! The pool: which replica takes which call, and what happens when one fails.
//!
//! This file holds the life of one call, which is the only retry loop in the stack. [`scheduler`]
//! hands out slots as [`choice`] says, [`line`] orders the calls that wait, [`state`] holds what brains share, and
//! [`health`] remembers how each replica does.

mod choice;
mod health;
mod line;
mod reading;
mod replica;
mod scheduler;
mod state;
mod work;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use self::health::backoff;
pub use self::line::{CallerId, Rank};
pub use self::reading::HostReading;
pub use self::replica::{HostFault, Replica};
use self::scheduler::{Lease, Scheduler};
pub use self::work::{Work, perform_alone};
use crate::{Fault, FaultKind, Listener, Progress, Reply, Request};

/// Keeps a replica in its [`Pool`]. So does each [`Queue`] that feeds it.
pub struct Membership {
    scheduler: Arc<Scheduler>,
    member: usize,
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.scheduler.update(|state| state.release_member(self.member));
    }
}

/// All the hosts that a process uses. Clones share their slots.
#[derive(Clone, Default)]
pub struct Pool {
    scheduler: Arc<Scheduler>,
}

impl Pool {
    /// Adds a replica.
    pub fn add(&self, replica: Replica) -> Membership {
        let member = self.scheduler.update(|state| state.add_member(replica));
        Membership { scheduler: self.scheduler.clone(), member }
    }

    /// The queue that feeds these replicas, of which there must be at least one.
    pub fn queue<'a>(&self, replicas: impl IntoIterator<Item = &'a Membership>) -> Queue {
        let members = replicas.into_iter().map(|membership| membership.member).collect();
        let line = self.scheduler.update(|state| state.add_line(members));
        Queue { scheduler: self.scheduler.clone(), line }
    }

    /// One for each replica.
    pub fn readings(&self) -> Vec<HostReading> {
        self.scheduler.update(|state| state.readings())
    }

    /// How many calls all the hosts can hold at once.
    pub fn slots(&self) -> usize {
        self.scheduler.slots()
    }
}

/// The one who makes a call.
pub trait Caller: Sync {
    /// Asked once, when the call first has a slot. False withdraws it.
    fn may_start(&self) -> bool;

    /// Hears how the call goes.
    fn notice(&self, notice: Notice<'_>);
}

/// What happens to a call on its way.
#[derive(Debug, Clone, Copy)]
pub enum Notice<'a> {
    /// A try starts on this host. Any earlier text of the call is void.
    Started(&'a str),
    /// The model reports progress.
    Progress(Progress<'a>),
    /// A try failed, and the call goes on.
    Failed(&'a HostFault),
    /// No replica can be reached, and the call waits for one to come back.
    Waiting(&'a [HostFault]),
}

/// A request with the terms on which it is made.
pub struct Call<'a, W: ?Sized = Request> {
    /// What to ask.
    pub request: &'a W,
    /// Its place in the queue.
    pub rank: Rank,
    /// Who asks.
    pub caller: &'a dyn Caller,
    /// The longest that one try may take.
    pub time_limit: Duration,
    /// The longest reply, in bytes.
    pub text_limit: usize,
    /// How long to wait for hosts that have gone away.
    pub patience: Duration,
    /// Only a host that has answered since then is waited for. `None` waits for any host.
    pub answered_since: Option<Instant>,
}

/// A reply, and who gave it.
pub struct Answer<T = Reply> {
    /// The reply.
    pub reply: T,
    /// The position of the replica in the list that the queue was made from.
    pub replica: usize,
    /// How long the successful try took.
    pub time: Duration,
    /// Hold this until the reply is stored, and a crash can lose no more replies than there are slots.
    pub slot: Slot,
}

/// The slot that a call used. The next call gets it when this is dropped.
pub struct Slot {
    _lease: Lease,
}

/// Why a call gave no answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CallError {
    /// The caller withdrew it before it started.
    Withdrawn,
    /// It failed for good, with the last fault of each host.
    Failed(Vec<HostFault>),
    /// The hosts stayed away for longer than the call's patience.
    HostsAway(Vec<HostFault>),
}

/// The way in to a set of replicas.
pub struct Queue {
    scheduler: Arc<Scheduler>,
    line: usize,
}

impl Clone for Queue {
    fn clone(&self) -> Self {
        self.scheduler.update(|state| state.lines[self.line].users += 1);
        Self { scheduler: self.scheduler.clone(), line: self.line }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.scheduler.update(|state| state.release_line(self.line));
    }
}

impl Queue {
    /// Makes a call on whichever replica can take it, and tries again as the faults allow.
    pub async fn call<W: Work + ?Sized>(&self, call: Call<'_, W>) -> Result<Answer<W::Output>, CallError> {
        let mut started = false;
        let mut retries = 0;
        // The replicas that have failed this call since it last spent a retry.
        let mut tried = Vec::new();
        let mut waiting_since = None;
        loop {
            let Some(lease) = self.scheduler.acquire(self.line, &call.rank).await else {
                self.endure_outage(&call, &mut waiting_since)?;
                continue;
            };
            if !started && !call.caller.may_start() {
                return Err(CallError::Withdrawn);
            }
            started = true;
            let fault = match try_once(&lease, &call).await {
                Ok((reply, time)) => {
                    let replica = lease.succeed(W::tokens(&reply), time);
                    return Ok(Answer { reply, replica, time, slot: Slot { _lease: lease } });
                }
                // The next try waits its turn like any request, and costs no retry.
                Err(fault) if fault.is_worked_round => continue,
                Err(fault) => HostFault { host: lease.replica().host.clone(), fault },
            };
            let allowed = lease.replica().retries;
            tried.push(lease.fail(&fault.fault));
            if fault.fault.is_the_requests() {
                return Err(CallError::Failed(vec![fault]));
            }
            let able_to_answer = self.scheduler.able_to_answer(self.line);
            if able_to_answer.is_empty() {
                self.endure_outage(&call, &mut waiting_since)?;
                continue;
            }
            waiting_since = None;
            let can_move = able_to_answer.iter().any(|replica| !tried.contains(replica));
            if !can_move && retries >= allowed {
                let mut faults = self.scheduler.faults(self.line);
                faults.retain(|other| other.host != fault.host);
                faults.insert(0, fault);
                return Err(CallError::Failed(faults));
            }
            call.caller.notice(Notice::Failed(&fault));
            if !can_move {
                retries += 1;
                tried.clear();
                // A throttled account's wait is kept by the scheduler, for all its calls.
                if fault.fault.kind != FaultKind::Throttled {
                    sleep(fault.fault.wait.unwrap_or_else(|| backoff(retries))).await;
                }
            }
        }
    }

    /// Decides whether a call goes on when none of its replicas is left standing.
    fn endure_outage<W: ?Sized>(
        &self,
        call: &Call<'_, W>,
        waiting_since: &mut Option<Instant>,
    ) -> Result<(), CallError> {
        let Some(outage) = self.scheduler.outage(self.line, call.answered_since) else { return Ok(()) };
        if outage.worth_waiting {
            let since = (*waiting_since.get_or_insert_with(Instant::now)).max(outage.began);
            if since.elapsed() >= call.patience {
                return Err(CallError::HostsAway(outage.faults));
            }
            call.caller.notice(Notice::Waiting(&outage.faults));
        } else if outage.retries_spent {
            return Err(CallError::Failed(outage.faults));
        }
        Ok(())
    }
}

async fn try_once<W: Work + ?Sized>(lease: &Lease, call: &Call<'_, W>) -> Result<(W::Output, Duration), Fault> {
    let Replica { host, model, .. } = lease.replica();
    let report = |progress: Progress<'_>| call.caller.notice(Notice::Progress(progress));
    let mut listener = Listener::new(&report, call.text_limit);
    listener.time_limit = call.time_limit;
    call.caller.notice(Notice::Started(host));
    model.prepare(&listener).await?;
    let start = Instant::now();
    let time_limit = if model.has_queue() { Duration::MAX } else { call.time_limit };
    let reply = timeout(time_limit, call.request.perform(&**model, &listener)).await.map_err(|_| {
        Fault::new(FaultKind::Rejected, format!("the call ran past `Limits.CallTime` ({:?})", call.time_limit))
            .hint("set the layer's `MaxTokens`, or raise the limit")
    })??;
    Ok((reply, start.elapsed()))
}
