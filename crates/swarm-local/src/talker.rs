//! A loaded chat model: turns a request into tokens, and tokens back into a reply.

use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};

use swarm_models::{Fault, FaultKind, Finish, Form, Listener, Progress, Reply, Request, Settings, Token};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::batcher::{self, Generation, Output};
use crate::chat::Chat;
use crate::choices::Choices;
use crate::config::Config;
use crate::error::{AtPath, failed, off_thread};
use crate::grammar::{Constraint, Grammars};
use crate::sampler::Sampler;
use crate::store::Files;

/// No token is longer, so a prompt with more bytes than this for each place in the window cannot fit.
const LONGEST_TOKEN: usize = 128;

/// A choice with a smaller share is not listed among the rivals.
const LEAST_RIVAL: f32 = 1e-5;

pub(crate) struct Talker {
    chat: Chat,
    config: Config,
    jobs: Sender<Generation>,
    /// Made at the first call that has a form.
    grammars: OnceLock<Result<Grammars, Fault>>,
}

/// Choices are scored only for a confidence, since writing one is faster.
fn choices_to_score(request: &Request) -> Option<&[String]> {
    match &request.form {
        Some(Form::Choices(choices)) if request.wants_tokens => Some(choices),
        _ => None,
    }
}

fn too_long(size: String, window: usize) -> Fault {
    Fault::new(FaultKind::Oversize, format!("the prompt has {size}, and the model's window holds {window} tokens"))
        .hint("split the task with `chunks`, or use a larger model")
}

impl Talker {
    pub fn start(files: &Files) -> Result<Self, Fault> {
        let (chat, network) = files.load_chat()?;
        let config = network.config.clone();
        let jobs = batcher::start(network, chat.endings.clone()).reading(&files.place)?;
        Ok(Self { chat, config, jobs, grammars: OnceLock::new() })
    }

    /// `default_cap` is for a request that sets none.
    pub async fn reply(
        self: &Arc<Self>,
        request: &Request,
        context_size: Option<u32>,
        default_cap: u32,
        listener: &Listener<'_>,
    ) -> Result<Reply, Fault> {
        let window = self.config.max_position_embeddings.min(context_size.map_or(usize::MAX, |size| size as usize));
        let bytes: usize = request.messages.iter().map(|message| message.content.len()).sum();
        if bytes / LONGEST_TOKEN > window {
            return Err(too_long(format!("{bytes} bytes"), window));
        }
        let (output, outputs) = unbounded_channel();
        let (own, asked) = (self.clone(), request.clone());
        let job = off_thread(move || own.job_for(&asked, window, default_cap, output)).await?;
        let prompt_tokens = job.tokens.len() as u64;
        self.jobs.send(job).map_err(|_| failed("its thread ended"))?;
        let mut reply = self.hear(outputs, request, listener).await?;
        reply.prompt_tokens = prompt_tokens;
        Ok(reply)
    }

    fn job_for(
        &self,
        request: &Request,
        window: usize,
        default_cap: u32,
        output: UnboundedSender<Output>,
    ) -> Result<Generation, Fault> {
        let tokens = self.chat.encode(request)?;
        if tokens.len() >= window {
            return Err(too_long(format!("{} tokens", tokens.len()), window));
        }
        if tokens.is_empty() || tokens.iter().any(|&token| token as usize >= self.config.vocab_size) {
            return Err(failed("its tokenizer or chat template does not fit its weights"));
        }
        let encode_all = |choices: &[String]| choices.iter().map(|choice| self.chat.encode_reply(choice)).collect();
        let choices: Option<Result<Vec<_>, Fault>> = choices_to_score(request).map(encode_all);
        let form = request.form.as_ref().filter(|_| choices.is_none());
        Ok(Generation {
            limit: window.min(tokens.len() + request.settings.max_tokens.unwrap_or(default_cap) as usize),
            tokens,
            sampler: Sampler::new(&request.settings),
            constraint: form.map(|form| self.constrain(form, request)).transpose()?,
            choices: choices.transpose()?.map(Choices::new),
            wants_probabilities: request.wants_tokens,
            output,
        })
    }

    fn constrain(&self, form: &Form, request: &Request) -> Result<Constraint, Fault> {
        let grammars = self.grammars.get_or_init(|| Grammars::new(&self.chat, self.config.vocab_size));
        grammars.as_ref().map_err(Fault::clone)?.constrain(form, request.quoting.as_ref())
    }

    async fn hear(
        &self,
        mut outputs: UnboundedReceiver<Output>,
        request: &Request,
        listener: &Listener<'_>,
    ) -> Result<Reply, Fault> {
        let stops = &request.settings.stop;
        let mut reply = Reply::default();
        let mut decoder = self.chat.tokenizer.decode_stream(true);
        let mut reported = 0;
        reply.finish = loop {
            let (token, log_probability) = match outputs.recv().await.ok_or_else(|| failed("its thread ended"))? {
                Output::Token(token, log_probability) => (token, log_probability),
                Output::Shares(shares) => {
                    reply = self.choose(choices_to_score(request).unwrap_or_default(), &shares, &request.settings)?;
                    continue;
                }
                Output::End(ending) => break ending?,
            };
            reply.completion_tokens += 1;
            let start = reply.text.len();
            reply.text.extend(decoder.step(token).map_err(failed)?);
            reply.tokens.extend(log_probability.map(|own| Token::new(start..reply.text.len(), own)));
            let unreported = &reply.text[reported..];
            if let Some(at) = stops.iter().filter_map(|stop| unreported.find(stop)).min() {
                reply.text.truncate(reported + at);
                reply.tokens.retain(|token| token.bytes.start < reported + at);
                break Finish::Stop;
            }
            // Text that may yet turn out to be the start of a stop text is held back.
            let may_stop = |at: &usize| stops.iter().any(|stop| stop.starts_with(&unreported[*at..]));
            let certain = unreported.char_indices().map(|(at, _)| at).find(may_stop).unwrap_or(unreported.len());
            listener.report(Progress::Text(&unreported[..certain]));
            reported += certain;
        };
        listener.report(Progress::Text(&reply.text[reported..]));
        Ok(reply)
    }

    /// The likeliest choice, as one token whose rivals are the others. A request that asks for chance draws one.
    fn choose(&self, choices: &[String], shares: &[f32], settings: &Settings) -> Result<Reply, Fault> {
        let logarithms: Vec<f32> = shares.iter().map(|share| share.ln()).collect();
        let mut settings = settings.clone();
        if settings.seed.is_none() {
            settings.temperature.get_or_insert(0.0);
        }
        let chosen = Sampler::new(&settings).pick(&logarithms).ok_or_else(|| failed("its output is not a number"))?;
        let chosen = chosen as usize;
        let mut reply = Reply::new(&choices[chosen]);
        reply.completion_tokens = self.chat.encode_reply(&reply.text)?.len() as u64;
        let mut token = Token::new(0..reply.text.len(), logarithms[chosen]);
        let others = (0..choices.len()).filter(|other| *other != chosen && shares[*other] >= LEAST_RIVAL);
        token.rivals = others.map(|other| (choices[other].clone(), logarithms[other])).collect();
        reply.tokens.push(token);
        Ok(reply)
    }
}
