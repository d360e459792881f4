//! `swarm batch --temporal`: leaves the parts of a batch on the server, and reads their results.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};
use swarm_brain::remote::{Report, RowOrder, RowTransport};
use swarm_brain::{Brain, Fault, FaultKind};
use temporalio_client::errors::{WorkflowInteractionError, WorkflowStartError};
use temporalio_client::{WorkflowFetchHistoryOptions, WorkflowHistory, WorkflowIdReusePolicy, WorkflowStartOptions};
use temporalio_common::protos::temporal::api::history::v1::HistoryEvent;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;
use tokio::time::Instant;

use crate::server::{Server, fault, garbled, patiently, rest, will_pass};
use crate::task_queue::{Lookout, TaskQueue};
use crate::workflow::{MOST_WORKERS, Part};

/// The workers that serve one version of a brain.
pub struct Workers(Lookout);

impl Workers {
    /// Those behind the server at this address. Nothing is sent until they are used.
    pub fn new(address: &str, brain: &Brain) -> Self {
        Self(Lookout::new(Arc::new(Server::new(Some(address))), TaskQueue::of_brain(brain)))
    }

    /// A part's next event. After the server has been away, they start again from the first.
    async fn next(&self, part: &str, history: &mut Option<WorkflowHistory>) -> Result<Option<HistoryEvent>, Fault> {
        let client = self.0.server.client().await?;
        loop {
            let follow = WorkflowFetchHistoryOptions::builder().wait_new_event(true).build();
            let events = history.get_or_insert_with(|| client.get_workflow_handle::<Part>(part).fetch_history(follow));
            let fault = match events.next().await.transpose() {
                Ok(event) => return Ok(event),
                Err(WorkflowInteractionError::NotFound(_)) => return Ok(None),
                Err(WorkflowInteractionError::Rpc(status)) => fault(&status),
                Err(error) => garbled(error),
            };
            if !will_pass(&fault) {
                return Err(fault);
            }
            *history = None;
            rest().await;
        }
    }
}

impl RowTransport for Workers {
    async fn muster(&self, warn: &dyn Fn(&str)) -> Result<(), Fault> {
        self.0.server.client().await?;
        self.0.muster(Instant::now(), warn).await
    }

    async fn vigil(&self, warn: &dyn Fn(&str)) -> Fault {
        self.0.vigil(warn).await
    }

    async fn send(&self, part: &str, jobs: Vec<RowOrder>) -> Result<bool, Fault> {
        let client = self.0.server.client().await?;
        let start = || async {
            let options = WorkflowStartOptions::new(&self.0.task_queue.queue, part)
                .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate);
            match client.start_workflow(Part::run, jobs.clone(), options.build()).await {
                Ok(_) => Ok(true),
                Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(false),
                Err(WorkflowStartError::Rpc(status)) => Err(fault(&status)),
                Err(error) => Err(garbled(error)),
            }
        };
        patiently(start).await
    }

    fn reports(&self, part: String) -> impl Stream<Item = Result<(u32, Report), Fault>> {
        stream::try_unfold((part, None, HashMap::new()), async |(part, mut history, mut rows)| {
            while let Some(event) = self.next(&part, &mut history).await? {
                if let Some(report) = read(event, &mut rows) {
                    return Ok(Some((report, (part, history, rows))));
                }
            }
            Ok(None)
        })
    }
}

/// The report in an event, if it has one. `rows` knows each row by the event that scheduled it.
fn read(event: HistoryEvent, rows: &mut HashMap<i64, u32>) -> Option<(u32, Report)> {
    let lost = |why: String| {
        let reason = format!("{MOST_WORKERS} workers in turn did not finish the row; the last: {why}");
        Report::failure(Fault::new(FaultKind::Passing, reason).hint("look at the workers' hosts and memory"))
    };
    let (scheduled, report) = match event.attributes? {
        Attributes::ActivityTaskScheduledEventAttributes(scheduled) => {
            rows.insert(event.event_id, scheduled.activity_id.parse().ok()?);
            return None;
        }
        Attributes::ActivityTaskCompletedEventAttributes(done) => {
            let report = serde_json::from_slice(&done.result?.payloads.first()?.data);
            (done.scheduled_event_id, report.unwrap_or_else(|error| Report::failure(garbled(error))))
        }
        Attributes::ActivityTaskFailedEventAttributes(end) => (end.scheduled_event_id, lost(end.failure?.message)),
        Attributes::ActivityTaskTimedOutEventAttributes(end) => (end.scheduled_event_id, lost(end.failure?.message)),
        _ => return None,
    };
    Some((*rows.get(&scheduled)?, report))
}
