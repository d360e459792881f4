//! The embedded model as a [`Model`]: loads on first use, and turns tokens back into a reply.

use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use swarm_models::{
    BoxFuture, Fault, FaultKind, Finish, Form, Listener, Model, Progress, Reply, Request, TextKind, Vectors,
    with_prefixes,
};
use tokio::sync::{Mutex, OnceCell, mpsc};

use crate::batcher::{self, Generation, Output};
use crate::chat::Chat;
use crate::config::Config;
use crate::encoder::{Encoder, is_encoder};
use crate::error::{AtPath, off_thread, unusable};
use crate::grammar::{Constraint, Grammars};
use crate::memory;
use crate::sampler::Sampler;
use crate::store::{Files, Store};

/// No token is longer, so a prompt with more bytes than this for each place in the window cannot fit.
const LONGEST_TOKEN: usize = 128;

/// What `Options` may hold for the embedded model.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// False runs the weights in f32, which is several times slower and larger.
    pub quantize: bool,
    /// Where a reply is cut when its layer sets no cap. Small models sometimes never stop.
    pub max_tokens: u32,
    /// A window smaller than the model's own.
    #[serde(skip)]
    pub context_size: Option<u32>,
}

impl Default for Options {
    fn default() -> Self {
        Self { quantize: true, max_tokens: 2048, context_size: None }
    }
}

/// A model that runs in this process. Clones share the loaded weights.
#[derive(Clone)]
pub struct LocalModel {
    store: Store,
    name: String,
    options: Options,
    loaded: Arc<OnceCell<Loaded>>,
}

enum Loaded {
    Chat(Arc<Talker>),
    /// One call at a time, since each uses all cores.
    Encoder(Arc<Mutex<Encoder>>),
}

struct Talker {
    chat: Chat,
    config: Config,
    jobs: Sender<Generation>,
    /// Made at the first call that has a form.
    grammars: OnceLock<Result<Grammars, Fault>>,
}

impl Talker {
    fn start(files: &Files) -> Result<Self, Fault> {
        let (chat, network) = files.load_chat()?;
        let config = network.config.clone();
        let jobs = batcher::start(network, chat.endings.clone()).reading(&files.place)?;
        Ok(Self { chat, config, jobs, grammars: OnceLock::new() })
    }

    fn constrain(&self, form: &Form) -> Result<Constraint, Fault> {
        let grammars = self.grammars.get_or_init(|| Grammars::new(&self.chat, self.config.vocab_size));
        grammars.as_ref().map_err(Fault::clone)?.constrain(form)
    }
}

impl LocalModel {
    /// A model by hub name or path. Nothing is fetched or loaded until its first call.
    pub fn new(store: Store, name: &str, options: Options) -> Self {
        Self { store, name: name.into(), options, loaded: Arc::default() }
    }

    /// The same model with other options, which shares these weights if it can.
    #[must_use]
    pub fn with_options(&self, options: Options) -> Self {
        let loaded = if options.quantize == self.options.quantize { self.loaded.clone() } else { Arc::default() };
        Self { options, loaded, ..self.clone() }
    }

    async fn loaded(&self, listener: &Listener<'_>) -> Result<&Loaded, Fault> {
        let load = async || {
            let files = self.store.open(&self.name, self.options.quantize, listener).await?;
            memory::admit(&self.name, files.weights.bytes())?;
            off_thread(move || match is_encoder(&files.place) {
                true => Ok(Loaded::Encoder(Arc::new(Mutex::new(Encoder::load(&files.place, &files.weights)?)))),
                false => Ok(Loaded::Chat(Arc::new(Talker::start(&files)?))),
            })
            .await
        };
        self.loaded.get_or_try_init(load).await
    }

    async fn generate(&self, request: &Request, listener: &Listener<'_>) -> Result<Reply, Fault> {
        let Loaded::Chat(talker) = self.loaded(listener).await? else {
            return Err(unusable(
                format!("`{}` makes embeddings, and cannot chat", self.name),
                "name it under `Embed`",
            ));
        };
        let Talker { chat, config, jobs, .. } = &**talker;
        let window =
            config.max_position_embeddings.min(self.options.context_size.map_or(usize::MAX, |size| size as usize));
        let too_long = |size: String| {
            Fault::new(
                FaultKind::Oversize,
                format!("the prompt has {size}, and the model's window holds {window} tokens"),
            )
            .hint("split the task with `chunks`, or use a larger model")
        };
        let bytes: usize = request.messages.iter().map(|message| message.content.len()).sum();
        if bytes / LONGEST_TOKEN > window {
            return Err(too_long(format!("{bytes} bytes")));
        }
        let own = talker.clone();
        let asked = request.clone();
        let prepare =
            move || Ok((own.chat.encode(&asked)?, asked.form.as_ref().map(|form| own.constrain(form)).transpose()?));
        let (tokens, constraint) = off_thread(prepare).await?;
        if tokens.len() >= window {
            return Err(too_long(format!("{} tokens", tokens.len())));
        }
        let stopped = |why: &str| Fault::new(FaultKind::Rejected, format!("the embedded model failed: {why}"));
        if tokens.is_empty() || tokens.iter().any(|&token| token as usize >= config.vocab_size) {
            return Err(stopped("its tokenizer or chat template does not fit its weights"));
        }

        let settings = &request.settings;
        let mut reply = Reply::default();
        reply.prompt_tokens = tokens.len() as u64;
        let limit = window.min(tokens.len() + settings.max_tokens.unwrap_or(self.options.max_tokens) as usize);
        let (output, mut outputs) = mpsc::unbounded_channel();
        jobs.send(Generation { tokens, limit, sampler: Sampler::new(settings), constraint, output })
            .map_err(|_| stopped("its thread ended"))?;

        let mut decoder = chat.tokenizer.decode_stream(true);
        let mut reported = 0;
        reply.finish = loop {
            let token = match outputs.recv().await.ok_or_else(|| stopped("its thread ended"))? {
                Output::Token(token) => token,
                Output::End(ending) => break ending?,
            };
            reply.completion_tokens += 1;
            reply.text.extend(decoder.step(token).map_err(|error| stopped(&error.to_string()))?);
            let unreported = &reply.text[reported..];
            if let Some(at) = settings.stop.iter().filter_map(|stop| unreported.find(stop)).min() {
                reply.text.truncate(reported + at);
                break Finish::Stop;
            }
            // Text that may yet turn out to be the start of a stop text is held back.
            let may_stop = |at: &usize| settings.stop.iter().any(|stop| stop.starts_with(&unreported[*at..]));
            let certain = unreported.char_indices().map(|(at, _)| at).find(may_stop).unwrap_or(unreported.len());
            listener.report(Progress::Text(&unreported[..certain]));
            reported += certain;
        };
        listener.report(Progress::Text(&reply.text[reported..]));
        Ok(reply)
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
                    .hint("use `Embed: local`"));
            };
            let encoder = encoder.clone().lock_owned().await;
            let texts = with_prefixes(&self.name, texts, kind).into_owned();
            off_thread(move || encoder.embed(&texts)).await
        })
    }

    fn prepare<'a>(&'a self, listener: &'a Listener<'a>) -> BoxFuture<'a, Result<(), Fault>> {
        Box::pin(async { self.loaded(listener).await.map(|_| ()) })
    }
}
