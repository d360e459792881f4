//! What a worker does when it is handed something.

use std::sync::Arc;
use std::time::Duration;

use swarm_brain::FaultKind;
use swarm_brain::remote::{Delivery, Order, Report, RowOrder, RowWorker, Service};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use crate::server::{identity, with_kind};

/// How often a worker says that it is alive, and hears whether it should stop. Temporal Cloud bills each heartbeat,
/// so they are as far apart as [`SILENCE`] allows, with time to spare for one that is slow on its way.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(6);
/// The silence after which its work goes to another.
pub(crate) const SILENCE: Duration = Duration::from_secs(8);
/// Temporal wants a limit on each activity. Heartbeats and the brain's own limits are what end one.
pub(crate) const LONGEST: Duration = Duration::from_secs(7 * 24 * 3600);
/// A worker whose host fails at once would take calls faster than the sound ones, so it keeps the slot this long.
const FAULT_DELAY: Duration = Duration::from_secs(2);

/// With the version of its brain, if it stands for one.
pub struct Roll(pub String);

#[activities]
impl Roll {
    #[activity(name = "swarm-roll")]
    pub async fn answer(self: Arc<Self>, _context: ActivityContext) -> Result<(String, String), ActivityError> {
        Ok((identity(), self.0.clone()))
    }
}

pub struct Calls(pub Service);

#[activities]
impl Calls {
    #[activity(name = "swarm-call")]
    pub async fn call(self: Arc<Self>, context: ActivityContext, order: Order) -> Result<Delivery, ActivityError> {
        let served = async {
            let mut fault = match self.0.serve(order).await {
                Delivery::Fault(fault) => fault,
                delivery => return delivery,
            };
            fault.reason = format!("worker {}, {}", identity(), fault.reason);
            if matches!(fault.kind, FaultKind::Unreachable | FaultKind::Unusable) {
                tokio::time::sleep(FAULT_DELAY).await;
            }
            // A wrong key on this machine says nothing of the other workers.
            Delivery::Fault(if fault.kind == FaultKind::Unusable {
                with_kind(fault, FaultKind::Passing)
            } else {
                fault
            })
        };
        attend(&context, served).await
    }
}

pub struct Rows(pub RowWorker);

#[activities]
impl Rows {
    #[activity(name = "swarm-row")]
    pub async fn row(self: Arc<Self>, context: ActivityContext, job: RowOrder) -> Result<Report, ActivityError> {
        Ok(attend(&context, self.0.think(job)).await??)
    }
}

/// Does the work under heartbeats. It is dropped if the caller cancels it, or the worker has to stop.
async fn attend<T>(context: &ActivityContext, work: impl Future<Output = T>) -> Result<T, ActivityError> {
    let mut work = std::pin::pin!(work);
    loop {
        tokio::select! {
            biased;
            done = &mut work => return Ok(done),
            () = context.cancelled() => return Err(ActivityError::cancelled()),
            () = tokio::time::sleep(HEARTBEAT) => context.record_heartbeat(()).await?,
        }
    }
}
