//! The embedded model as a [`Model`], which loads on first use.

use std::sync::Arc;

use swarm_models::{
    BoxFuture, Fault, FaultKind, Listener, Model, Progress, Reply, Request, TextKind, Vectors, with_prefixes,
};
use tokio::sync::{Mutex, OnceCell};

use crate::cross_encoder::{CrossEncoder, is_cross_encoder};
use crate::encoder::{Encoder, is_encoder};
use crate::error::{off_thread, unusable};
use crate::memory;
use crate::options::Options;
use crate::store::{Files, Store};
use crate::talker::Talker;

/// A model that runs in this process. Clones share the loaded weights.
#[derive(Clone)]
pub struct LocalModel {
    store: Store,
    name: String,
    options: Options,
    warning: Option<String>,
    loaded: Arc<OnceCell<Loaded>>,
}

enum Loaded {
    Chat(Arc<Talker>),
    /// One call at a time, since each uses all cores.
    Encoder(Arc<Mutex<Encoder>>),
    CrossEncoder(Arc<Mutex<CrossEncoder>>),
}

impl Loaded {
    fn of(files: &Files) -> Result<Self, Fault> {
        let Files { place, weights } = files;
        Ok(if is_cross_encoder(place) {
            Self::CrossEncoder(Arc::new(Mutex::new(CrossEncoder::load(place, weights)?)))
        } else if is_encoder(place) {
            Self::Encoder(Arc::new(Mutex::new(Encoder::load(place, weights, "")?)))
        } else {
            Self::Chat(Arc::new(Talker::start(files)?))
        })
    }
}

impl LocalModel {
    /// A model by hub name or path. Nothing is fetched or loaded until its first call.
    pub fn new(store: Store, name: &str, options: Options) -> Self {
        Self { store, name: name.into(), options, warning: None, loaded: Arc::default() }
    }

    /// The same model, which warns of this before it is fetched and loaded.
    #[must_use]
    pub fn with_warning(self, warning: Option<String>) -> Self {
        Self { warning, ..self }
    }

    /// The same model with other options, which shares these weights if it can.
    #[must_use]
    pub fn with_options(&self, options: Options) -> Self {
        let loaded = if options.quantize == self.options.quantize { self.loaded.clone() } else { Arc::default() };
        Self { options, loaded, ..self.clone() }
    }

    async fn loaded(&self, listener: &Listener<'_>) -> Result<&Loaded, Fault> {
        let load = async || {
            if let Some(warning) = &self.warning {
                listener.report(Progress::Warning(warning));
            }
            let files = self.store.open(&self.name, self.options.quantize, listener).await?;
            memory::admit(&self.name, files.weights.bytes())?;
            off_thread(move || Loaded::of(&files)).await
        };
        self.loaded.get_or_try_init(load).await
    }

    async fn generate(&self, request: &Request, listener: &Listener<'_>) -> Result<Reply, Fault> {
        match self.loaded(listener).await? {
            Loaded::Chat(talker) => talker.reply(request, self.options, listener).await,
            Loaded::Encoder(_) => {
                Err(unusable(format!("`{}` makes embeddings, and cannot chat", self.name), "name it under `Embed`"))
            }
            Loaded::CrossEncoder(_) => {
                Err(unusable(format!("`{}` scores texts, and cannot chat", self.name), "name it under `Rerank`"))
            }
        }
    }
}

impl Model for LocalModel {
    fn call<'a>(&'a self, request: &'a Request, listener: &'a Listener<'a>) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(self.generate(request, listener))
    }

    fn embed<'a>(&'a self, texts: &'a [String]) -> BoxFuture<'a, Result<Vectors, Fault>> {
        self.embed_as(texts, TextKind::Task)
    }

    fn embed_as<'a>(&'a self, texts: &'a [String], kind: TextKind) -> BoxFuture<'a, Result<Vectors, Fault>> {
        Box::pin(async move {
            let Loaded::Encoder(encoder) = self.loaded(&Listener::new(&|_| (), 0)).await? else {
                return Err(Fault::new(FaultKind::Rejected, format!("`{}` makes no embeddings", self.name))
                    .hint("name an embedding model, as in `Embed: local/sentence-transformers/all-MiniLM-L6-v2`"));
            };
            let encoder = encoder.clone().lock_owned().await;
            let texts = with_prefixes(&self.name, texts, kind).into_owned();
            off_thread(move || encoder.encode(texts.into_iter().map(Into::into))).await
        })
    }

    fn rerank<'a>(&'a self, query: &'a str, texts: &'a [String]) -> BoxFuture<'a, Result<Vec<f64>, Fault>> {
        Box::pin(async move {
            let Loaded::CrossEncoder(encoder) = self.loaded(&Listener::new(&|_| (), 0)).await? else {
                return Err(Fault::new(FaultKind::Rejected, format!("`{}` is no cross-encoder", self.name))
                    .hint("use `Rerank: local`"));
            };
            let encoder = encoder.clone().lock_owned().await;
            let (query, texts) = (query.to_owned(), texts.to_vec());
            off_thread(move || encoder.scores(&query, &texts)).await
        })
    }

    fn prepare<'a>(&'a self, listener: &'a Listener<'a>) -> BoxFuture<'a, Result<(), Fault>> {
        Box::pin(async { self.loaded(listener).await.map(|_| ()) })
    }
}
