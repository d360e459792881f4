//! A loaded chat model: turns a request into tokens, and tokens back into a reply.

use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};

use swarm_models::{Fault, FaultKind, Finish, Form, Listener, Reply, Request, Settings, Token};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::batcher;
use crate::chat::{Chat, END_OF_THOUGHT, Prompt};
use crate::choices::Choices;
use crate::config::Config;
use crate::error::{AtPath, failed, off_thread};
use crate::grammar::{Constraint, Grammars};
use crate::options::Options;
use crate::sampler::Sampler;
use crate::sequence::{Generation, Output};
use crate::store::Files;
use crate::transcript::Transcript;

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

    pub async fn reply(
        self: &Arc<Self>,
        request: &Request,
        options: Options,
        listener: &Listener<'_>,
    ) -> Result<Reply, Fault> {
        let window = self.config.window().min(options.context_size.map_or(usize::MAX, |size| size as usize));
        let bytes: usize = request.messages.iter().map(|message| message.content.len()).sum();
        if bytes / LONGEST_TOKEN > window {
            return Err(too_long(format!("{bytes} bytes"), window));
        }
        let (output, outputs) = unbounded_channel();
        let (own, asked) = (self.clone(), request.clone());
        let prepare = move || {
            let prompt = own.chat.encode(&asked)?;
            Ok((prompt.opens_a_thought, own.job_for(&asked, prompt, window, options, output)?))
        };
        let (thinks_first, job) = off_thread(prepare).await?;
        let prompt_tokens = job.tokens.len() as u64;
        self.jobs.send(job).map_err(|_| failed("its thread ended"))?;
        let mut reply = self.hear(outputs, request, Transcript::new(request, listener, thinks_first)).await?;
        reply.prompt_tokens = prompt_tokens;
        Ok(reply)
    }

    fn job_for(
        &self,
        request: &Request,
        Prompt { tokens, opens_a_thought }: Prompt,
        window: usize,
        options: Options,
        output: UnboundedSender<Output>,
    ) -> Result<Generation, Fault> {
        if tokens.len() >= window {
            return Err(too_long(format!("{} tokens", tokens.len()), window));
        }
        if tokens.is_empty() || tokens.iter().any(|&token| token as usize >= self.config.vocab_size) {
            return Err(failed("its tokenizer or chat template does not fit its weights"));
        }
        let encode_all = |choices: &[String]| choices.iter().map(|choice| self.chat.encode_reply(choice)).collect();
        let choices: Option<Result<Vec<_>, Fault>> =
            choices_to_score(request).filter(|_| !opens_a_thought).map(encode_all);
        let form = request.form.as_ref().filter(|_| choices.is_none());
        Ok(Generation {
            limit: window.min(tokens.len() + request.settings.max_tokens.unwrap_or(options.max_tokens) as usize),
            tokens,
            sampler: Sampler::new(&request.settings),
            constraint: form.map(|form| self.constrain(form, request, opens_a_thought)).transpose()?,
            choices: choices.transpose()?.map(Choices::new),
            wants_probabilities: request.wants_tokens,
            takes_drafts: options.drafts,
            output,
        })
    }

    fn constrain(&self, form: &Form, request: &Request, thinks_first: bool) -> Result<Constraint, Fault> {
        let grammars = self.grammars.get_or_init(|| Grammars::new(&self.chat, self.config.vocab_size));
        grammars.as_ref().map_err(Fault::clone)?.constrain(form, request.quoting.as_ref(), thinks_first)
    }

    async fn hear(
        &self,
        mut outputs: UnboundedReceiver<Output>,
        request: &Request,
        mut transcript: Transcript<'_>,
    ) -> Result<Reply, Fault> {
        let mut decoder = self.chat.tokenizer.decode_stream(true);
        // The decoder leaves special tokens out, and some vocabularies make this mark one.
        let end_of_thought = self.chat.tokenizer.token_to_id(END_OF_THOUGHT);
        transcript.reply.finish = loop {
            match outputs.recv().await.ok_or_else(|| failed("its thread ended"))? {
                Output::Token(token, log_probability) => {
                    let text = decoder.step(token).map_err(failed)?;
                    let mark = if Some(token) == end_of_thought { END_OF_THOUGHT } else { "" };
                    if transcript.add(text.as_deref().unwrap_or(mark), log_probability) {
                        break Finish::Stop;
                    }
                }
                Output::Shares(shares) => {
                    let choices = choices_to_score(request).unwrap_or_default();
                    transcript.reply = self.choose(choices, &shares, &request.settings)?;
                }
                Output::End(ending) => break ending?,
            }
        };
        Ok(transcript.finish())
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
