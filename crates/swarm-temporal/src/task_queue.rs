//! The task queues, and whether anyone serves them.
//!
//! A worker whose slots are full does not poll, and the server lists a dead one for minutes. So each queue has a
//! second one beside it, on which a live worker always answers a roll call at once.

use std::sync::Arc;
use std::time::Duration;

use swarm_brain::{Brain, Fault, FaultKind, remote};
use temporalio_client::errors::{ActivityResultError, StartActivityError};
use temporalio_client::{ActivityStartOptions, RetryPolicy};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until, timeout};

use crate::activities::Roll;
use crate::server::{Server, fault, garbled, rest, with_kind};

const WARNING: Duration = Duration::from_secs(5);
const ERROR: Duration = Duration::from_secs(60);
/// How long a roll call waits for an answer.
const ROLL_TIME: Duration = Duration::from_secs(3);
/// How long an answer holds.
const TRUST: Duration = Duration::from_secs(10);

/// Where the work for one model, or one version of a brain, is left.
#[derive(Clone)]
pub(crate) struct TaskQueue {
    pub queue: String,
    /// In words.
    pub what: String,
    /// For a brain: its version, and the roll that its workers of every version answer.
    pub version: Option<(String, String)>,
}

impl TaskQueue {
    pub fn of_model(name: &str) -> Self {
        let queue = format!("swarm model {}", name.to_lowercase().trim_end_matches(":latest"));
        Self { queue, what: format!("the model `{name}`"), version: None }
    }

    pub fn of_brain(brain: &Brain) -> Self {
        let name = brain.name();
        let version = remote::version(brain);
        let any = format!("swarm brain {} roll", name.to_lowercase());
        Self {
            queue: format!("swarm brain {version}"),
            what: format!("the brain `{name}`"),
            version: Some((version, any)),
        }
    }

    pub fn roll(&self) -> String {
        format!("{} roll", self.queue)
    }
}

/// Looks out for a post's workers, on behalf of all who wait for them.
pub(crate) struct Lookout {
    pub server: Arc<Server>,
    pub task_queue: TaskQueue,
    /// When the last roll call ended, and how.
    last: Mutex<Option<(Instant, Result<(), Fault>)>>,
}

impl Lookout {
    pub fn new(server: Arc<Server>, task_queue: TaskQueue) -> Self {
        Self { server, task_queue, last: Mutex::default() }
    }

    /// Waits for a worker. Its caller has been waiting `since`.
    pub async fn muster(&self, since: Instant, warn: impl Fn(&str)) -> Result<(), Fault> {
        loop {
            let Err(absence) = self.look().await else { return Ok(()) };
            // Our own waiting calls can use up the server's long polls, which says nothing of the workers.
            if absence.kind == FaultKind::Throttled {
                warn(&absence.reason);
                return Ok(());
            }
            if absence.kind == FaultKind::Unusable || since.elapsed() >= ERROR {
                let kind = if absence.kind == FaultKind::Unreachable { absence.kind } else { FaultKind::Unusable };
                return Err(with_kind(absence, kind));
            }
            sleep_until(since + WARNING).await;
            warn(&format!("{absence}; waiting for up to {} s", ERROR.as_secs()));
            rest().await;
        }
    }

    /// Ends when no worker has answered for too long.
    pub async fn vigil(&self, warn: impl Fn(&str)) -> Fault {
        loop {
            let since = Instant::now();
            sleep_until(since + WARNING - ROLL_TIME).await;
            if let Err(absence) = self.muster(since, &warn).await {
                return absence;
            }
        }
    }

    async fn look(&self) -> Result<(), Fault> {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        match &*last {
            Some((ended, seen)) if *ended >= asked || (seen.is_ok() && ended.elapsed() < TRUST) => seen.clone(),
            _ => {
                let seen = self.call_roll().await;
                last.insert((Instant::now(), seen)).1.clone()
            }
        }
    }

    async fn call_roll(&self) -> Result<(), Fault> {
        let TaskQueue { what, version, .. } = &self.task_queue;
        let own = self.ask(self.task_queue.roll());
        let any = async {
            match version {
                Some((_, roll)) => self.ask(roll.clone()).await.ok().flatten(),
                None => None,
            }
        };
        let (own, any) = tokio::join!(own, any);
        let (reason, hint) = match (own?, any, version) {
            (Some(_), ..) => return Ok(()),
            (None, Some((worker, theirs)), Some((ours, _))) if theirs != *ours => (
                format!("no worker serves version {ours} of {what}: the worker {worker} has another version, {theirs}"),
                "give it the same files, `--var` and `--limit`, and start it again",
            ),
            (None, _, Some(_)) => {
                (format!("no worker serves {what}"), "start one with `swarm worker --temporal ADDR BRAIN`")
            }
            (None, _, None) => (
                format!("no worker serves {what}"),
                "start `swarm worker --temporal ADDR` on a machine whose models.yaml has that name",
            ),
        };
        Err(Fault::new(FaultKind::Passing, reason).hint(hint))
    }

    /// The name and the version of a worker that answers on this queue.
    async fn ask(&self, queue: String) -> Result<Option<(String, String)>, Fault> {
        let options = ActivityStartOptions::with_schedule_to_close_timeout(queue, new_id("roll"), ROLL_TIME);
        let asked = match self
            .server
            .client()
            .await?
            .start_activity(Roll::answer, (), options.retry_policy(once()).build())
            .await
        {
            Ok(asked) => asked,
            Err(StartActivityError::Rpc(status)) => return Err(fault(&status)),
            Err(error) => return Err(garbled(error)),
        };
        match timeout(ROLL_TIME, asked.result()).await {
            Ok(Err(ActivityResultError::Rpc(status))) => Err(fault(&status)),
            answered => Ok(answered.ok().and_then(Result::ok)),
        }
    }
}

pub(crate) fn new_id(kind: &str) -> String {
    format!("swarm-{kind}-{:032x}", fastrand::u128(..))
}

pub(crate) fn once() -> RetryPolicy {
    RetryPolicy::builder().maximum_attempts(1).build()
}
