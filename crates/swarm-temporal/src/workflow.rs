//! One part of a batch. Histories on users' servers are replayed through this code, so what it asks for, and in
//! which order, must never change: a new way needs a new name.

use std::time::Duration;

use swarm_brain::remote::RowOrder;
use temporalio_client::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::join_all;
use temporalio_sdk::{ActivityOptions, WorkflowContext, WorkflowResult};

use crate::activities::{LONGEST, Rows, SILENCE};

/// A row that fails is a result like any other. This is for one that loses its worker, and may be the cause of that.
pub(crate) const MOST_WORKERS: u32 = 10;

#[workflow]
#[derive(Default)]
pub struct Part;

#[workflow_methods]
impl Part {
    /// The results would not fit into one payload, so the client reads them from the history.
    #[run(name = "swarm-part")]
    pub async fn run(context: &mut WorkflowContext<Self>, jobs: Vec<RowOrder>) -> WorkflowResult<()> {
        let start = |job: RowOrder| {
            let moves = RetryPolicy::builder().maximum_attempts(MOST_WORKERS).maximum_interval(Duration::from_secs(5));
            let options = ActivityOptions::with_start_to_close_timeout(LONGEST)
                .activity_id(job.row.to_string())
                .heartbeat_timeout(SILENCE)
                .retry_policy(moves.build());
            context.execute_activity(Rows::row, job, options.build())
        };
        join_all(jobs.into_iter().map(start)).await;
        Ok(())
    }
}
