//! `swarm worker`: polls a queue for each model and brain, and opens no port.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use swarm_brain::remote::{RowWorker, Service};
use swarm_brain::{Fault, FaultKind};
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::PollerBehavior;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::time::Instant;

use crate::activities::{Calls, HEARTBEAT, Roll, Rows};
use crate::server::{Server, innermost};
use crate::task_queue::{Lookout, TaskQueue};
use crate::workflow::Part;

/// How long work may go on after the worker is told to stop. What is left then is handed back.
const GRACE: Duration = Duration::from_secs(5);
/// How long handing back may take. With the server away, missing heartbeats do it.
const FAREWELL: Duration = Duration::from_secs(4);
/// Rows are served about in the order of their parts, so few of those are in use at a time.
const PARTS_IN_MEMORY: usize = 32;
/// How long a part waits for the worker that has it in memory.
const STICKINESS: Duration = Duration::from_secs(3);
const MOST_POLLERS: usize = 8;
const ROLL_SLOTS: usize = 8;

/// Serves until `stop`. It calls `ready` when the server has shown that it works.
///
/// # Errors
/// If the server cannot be reached at the start, or refuses the worker.
pub async fn work(
    address: &str,
    services: Vec<Service>,
    row_workers: Vec<RowWorker>,
    ready: impl FnOnce(),
    stop: impl Future<Output = ()>,
) -> Result<(), Fault> {
    let server = Arc::new(Server::new(Some(address)));
    let client = server.client().await?;
    let (posts, options) = plan(services, row_workers)?;
    let runtime = Runtime::from_current_tokio(Default::default()).map_err(broken)?;
    let worker = |options| Worker::new(&runtime, client.clone(), options).map_err(broken);
    let mut workers = options.into_iter().map(worker).collect::<Result<Vec<_>, _>>()?;
    let switches: Vec<_> = workers.iter().map(Worker::shutdown_handle).collect();
    let started = async {
        for task_queue in posts.into_iter().take(1) {
            Lookout::new(server.clone(), task_queue).muster(Instant::now(), |_| {}).await?;
        }
        ready();
        std::future::pending().await
    };
    let stopped = async {
        stop.await;
        switches.iter().for_each(|switch| switch());
        tokio::time::sleep(GRACE + FAREWELL).await;
    };
    tokio::select! {
        ended = try_join_all(workers.iter_mut().map(Worker::run)) => ended.map(drop).map_err(broken),
        refused = started => refused,
        () = stopped => Ok(()),
    }
}

fn plan(services: Vec<Service>, row_workers: Vec<RowWorker>) -> Result<(Vec<TaskQueue>, Vec<WorkerOptions>), Fault> {
    let mut posts = Vec::new();
    let mut all = Vec::new();
    for service in services {
        let task_queue = TaskQueue::of_model(&service.name);
        let mut calls = options(&task_queue.queue, service.slots);
        calls.register_activities(Calls(service));
        all.push(calls);
        posts.push(task_queue);
    }
    for row_worker in row_workers {
        let task_queue = TaskQueue::of_brain(&row_worker.brain);
        let mut rows = options(&task_queue.queue, row_worker.rows());
        rows.register_activities(Rows(row_worker)).register_workflow::<Part>().map_err(broken)?;
        all.push(rows);
        posts.push(task_queue);
    }
    for task_queue in &posts {
        let (version, any) = task_queue.version.clone().unzip();
        for queue in any.into_iter().chain([task_queue.roll()]) {
            let mut roll = options(&queue, ROLL_SLOTS);
            roll.activity_task_poller_behavior = Some(PollerBehavior::SimpleMaximum(1));
            roll.register_activities(Roll(version.clone().unwrap_or_default()));
            all.push(roll);
        }
    }
    // A process may poll a queue only once, and two names may mean the same one.
    let mut queues = HashSet::new();
    all.retain(|options| queues.insert(options.task_queue.clone()));
    Ok((posts, all))
}

fn options(queue: &str, slots: usize) -> WorkerOptions {
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(PARTS_IN_MEMORY))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
    WorkerOptions::new(queue)
        // The default is a hash of the whole program.
        .deployment_options(WorkerDeploymentOptions::from_build_id(env!("CARGO_PKG_VERSION").into()))
        .tuner(tuner.build())
        .activity_task_poller_behavior(PollerBehavior::SimpleMaximum(slots.min(MOST_POLLERS)))
        .max_cached_workflows(PARTS_IN_MEMORY)
        .sticky_queue_schedule_to_start_timeout(STICKINESS)
        .max_heartbeat_throttle_interval(HEARTBEAT)
        .graceful_shutdown_period(GRACE)
        .build()
}

fn broken(error: impl std::error::Error + 'static) -> Fault {
    Fault::new(FaultKind::Unusable, format!("the worker cannot go on: {}", innermost(&error)))
        .hint("check TEMPORAL_NAMESPACE and TEMPORAL_API_KEY")
}
