//! One of a worker's models, and the calls that come to it.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use swarm_models::{Call, CallError, Caller, Embedding, Notice, PictureFile, Queue, Rank, Work};
use tokio::time::Instant;

use super::messages::{LARGEST_MESSAGE, weigh};
use crate::models::PooledModel;
use crate::{Fault, FaultKind, Host, Listener, LoadError, Loader, Reply, Request, TextKind, Vectors};

/// A call, with its limits.
#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    wanted: Wanted,
    /// That of the texts to embed. The first release sent none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text_kind: Option<TextKind>,
    text_limit: usize,
    time_limit: Duration,
}

/// What a model is asked for.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wanted {
    /// The next turn.
    Reply(Request),
    /// A vector for each text.
    Vectors(Vec<String>),
    /// The next turn, with the files of the request's pictures. A worker of the first release cannot read this, and
    /// would answer a [`Reply`](Self::Reply) without them.
    ReplyToPictures(Request, Vec<Arc<PictureFile>>),
}

impl Wanted {
    /// The next turn, with or without pictures.
    pub fn reply(request: &Request) -> Self {
        let pictures = request.messages.iter().flat_map(|message| &message.pictures);
        match pictures.filter_map(PictureFile::of).collect::<Vec<_>>() {
            files if files.is_empty() => Self::Reply(request.clone()),
            files => Self::ReplyToPictures(request.clone(), files),
        }
    }
}

/// What comes of an [`Order`].
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    /// The next turn.
    Reply(Box<Reply>),
    /// A vector for each text.
    Vectors(Vectors),
    /// Nothing.
    Fault(Fault),
}

impl Order {
    /// A call within its listener's limits.
    ///
    /// # Errors
    /// If it is too large to send.
    pub fn new(wanted: Wanted, text_kind: Option<TextKind>, listener: &Listener<'_>) -> Result<Self, Fault> {
        let (text_limit, time_limit) = listener.limits();
        weigh("request", &wanted, LARGEST_MESSAGE).map(|_| Self { wanted, text_kind, text_limit, time_limit })
    }
}

/// The replicas that answer to one name on this machine.
pub struct Service {
    /// A model's name or alias.
    pub name: String,
    /// How many calls they take at once.
    pub slots: usize,
    queue: Queue,
}

struct Absent;

impl Caller for Absent {
    fn may_start(&self) -> bool {
        true
    }

    fn notice(&self, _: Notice<'_>) {}
}

impl Service {
    fn new(name: String, model: &PooledModel) -> Self {
        Self { name, queue: model.queue.clone(), slots: model.hosts.iter().map(Host::slots).sum() }
    }

    /// Makes one try.
    pub async fn serve(&self, order: Order) -> Delivery {
        let delivery = match &order.wanted {
            Wanted::Reply(request) => self.call(request, &order).await.map(|reply| Delivery::Reply(reply.into())),
            Wanted::ReplyToPictures(request, files) => {
                let mut request = request.clone();
                for picture in request.messages.iter_mut().flat_map(|message| &mut message.pictures) {
                    files.iter().for_each(|file| file.restore(picture));
                }
                self.call(&request, &order).await.map(|reply| Delivery::Reply(reply.into()))
            }
            Wanted::Vectors(texts) => {
                let kind = order.text_kind.unwrap_or(TextKind::Task);
                self.call(&Embedding { texts, kind }, &order).await.map(Delivery::Vectors)
            }
        };
        let fits = |delivery| weigh("reply", &delivery, LARGEST_MESSAGE).map(|_| delivery);
        delivery.and_then(fits).unwrap_or_else(Delivery::Fault)
    }

    async fn call<W: Work + ?Sized>(&self, request: &W, order: &Order) -> Result<W::Output, Fault> {
        let Order { text_limit, time_limit, .. } = *order;
        let rank = Rank::default();
        let patience = Duration::ZERO;
        let answered_since = Some(Instant::now());
        let call = Call { request, rank, caller: &Absent, time_limit, text_limit, patience, answered_since };
        let first = match self.queue.call(call).await {
            Ok(answer) => return Ok(answer.reply),
            Err(CallError::Failed(faults) | CallError::HostsAway(faults)) => faults.into_iter().next(),
            Err(CallError::Withdrawn) => None,
        };
        Err(first.map_or(Fault::new(FaultKind::Passing, "no host took the call"), |mut failed| {
            failed.fault.reason = failed.to_string();
            failed.fault
        }))
    }
}

/// The models that a worker offers.
///
/// # Errors
/// With the mistakes in their entries.
pub fn services(loader: &Loader) -> Result<Vec<Service>, LoadError> {
    Ok(loader.models_to_offer()?.into_iter().map(|(name, model)| Service::new(name, &model)).collect())
}
