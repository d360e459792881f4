//! `API: Temporal`: a model whose calls go to whichever worker serves it.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use swarm_brain::remote::{Delivery, Order, Wanted};
use swarm_brain::{BoxFuture, Fault, FaultKind, Listener, Model, Progress, Reply, Request, TextKind, Vectors};
use temporalio_client::errors::{ActivityResultError, StartActivityError};
use temporalio_client::{ActivityIdReusePolicy, ActivityStartOptions, Client};
use tokio_util::task::TaskTracker;

use crate::activities::{Calls, LONGEST, SILENCE};
use crate::server::{Server, fault, garbled, innermost, patiently};
use crate::task_queue::{Lookout, TaskQueue, new_id, once};

const SLOTS: usize = 1000;
/// Their vectors fit into one reply, up to about 5,000 dimensions.
const TEXTS_A_CALL: usize = 16;
const LAST_WORDS: Duration = Duration::from_secs(2);

/// The cancellations on their way to a server.
static CANCELLING: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);

/// Gives the cancellations of dropped calls a moment to leave, before the process ends.
pub async fn settle() {
    CANCELLING.close();
    let _ = tokio::time::timeout(LAST_WORDS, CANCELLING.wait()).await;
}

/// Makes the models, with one connection for each server.
#[derive(Default)]
pub struct Models(Mutex<HashMap<Option<String>, Arc<Server>>>);

impl Models {
    /// The model of this name, at this address or the environment's. Nothing is sent until it is called.
    pub fn get(&self, address: Option<&str>, name: &str) -> Arc<dyn Model> {
        let server =
            self.0.lock().entry(address.map(String::from)).or_insert_with(|| Server::new(address).into()).clone();
        Arc::new(Distant(Lookout::new(server, TaskQueue::of_model(name))))
    }
}

struct Distant(Lookout);

impl Model for Distant {
    fn call<'a>(&'a self, request: &'a Request, listener: &'a Listener<'a>) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(async {
            match self.order(Wanted::reply(request), None, listener).await? {
                Delivery::Reply(reply) => Ok(*reply),
                other => Err(refusal(other)),
            }
        })
    }

    fn embed<'a>(&'a self, texts: &'a [String]) -> BoxFuture<'a, Result<Vectors, Fault>> {
        self.embed_as(texts, TextKind::Task)
    }

    fn embed_as<'a>(&'a self, texts: &'a [String], kind: TextKind) -> BoxFuture<'a, Result<Vectors, Fault>> {
        Box::pin(async move {
            let mut all = Vectors::default();
            let listener = Listener::new(&|_| {}, usize::MAX);
            for texts in texts.chunks(TEXTS_A_CALL) {
                match self.order(Wanted::Vectors(texts.into()), Some(kind), &listener).await? {
                    Delivery::Vectors(some) => {
                        all.vectors.extend(some.vectors);
                        all.tokens += some.tokens;
                    }
                    other => return Err(refusal(other)),
                }
            }
            Ok(all)
        })
    }

    fn slots(&self) -> usize {
        SLOTS
    }

    fn takes_pictures(&self) -> bool {
        true
    }

    fn has_queue(&self) -> bool {
        true
    }
}

fn refusal(delivery: Delivery) -> Fault {
    if let Delivery::Fault(fault) = delivery { fault } else { garbled("it is not what was asked for") }
}

impl Distant {
    /// One try: Temporal itself repeats nothing.
    async fn order(&self, wanted: Wanted, kind: Option<TextKind>, listener: &Listener<'_>) -> Result<Delivery, Fault> {
        let order = Order::new(wanted, kind, listener)?;
        let client = self.0.server.client().await?;
        let id = new_id("call");
        let mut open = Open { client, id: Some(&id) };
        let called = async {
            patiently(|| self.start(client, &id, order.clone())).await?;
            let delivery = patiently(|| delivery(client, &id)).await;
            open.id = None;
            delivery
        };
        tokio::select! {
            biased;
            delivery = called => delivery,
            absence = self.0.vigil(|text| listener.report(Progress::Warning(text))) => Err(absence),
        }
    }

    async fn start(&self, client: &Client, id: &str, order: Order) -> Result<(), Fault> {
        let options = ActivityStartOptions::with_schedule_to_close_timeout(&self.0.task_queue.queue, id, LONGEST)
            .heartbeat_timeout(SILENCE)
            .retry_policy(once())
            .id_reuse_policy(ActivityIdReusePolicy::RejectDuplicate);
        match client.start_activity(Calls::call, order, options.build()).await {
            Ok(_) | Err(StartActivityError::AlreadyStarted { .. }) => Ok(()),
            Err(StartActivityError::Rpc(status)) => Err(fault(&status)),
            Err(error) => Err(garbled(error)),
        }
    }
}

async fn delivery(client: &Client, id: &str) -> Result<Delivery, Fault> {
    client.get_activity_handle(Calls::call, id, None).result().await.map_err(|error| match error {
        ActivityResultError::Rpc(status) => fault(&status),
        ActivityResultError::PayloadConversion(error) => garbled(error),
        error => Fault::new(FaultKind::Passing, format!("the worker that had the call is gone: {}", innermost(&error))),
    })
}

/// Cancels a call that is dropped before its end.
struct Open<'a> {
    client: &'a Client,
    id: Option<&'a str>,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if let (Some(id), Ok(runtime)) = (self.id, tokio::runtime::Handle::try_current()) {
            let call = self.client.get_activity_handle(Calls::call, id, None);
            CANCELLING.spawn_on(async move { call.cancel(Default::default()).await }, &runtime);
        }
    }
}
