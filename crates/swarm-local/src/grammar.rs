//! Holds a reply to its `Schema` or `Choices`, by ruling out the tokens that would break them.

use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{ApproximateTokEnv, TokEnv, TokRxInfo, TokTrie};
use llguidance::{Matcher, ParserFactory};
use serde_json::json;
use swarm_models::{Fault, FaultKind, Form, Quoting};

use crate::chat::{Chat, END_OF_THOUGHT};
use crate::quoting::{self, WayOut};
use crate::sampler::log_sum;

/// Compiles forms for one model's tokens.
pub(crate) struct Grammars {
    factory: ParserFactory,
    /// The bytes of each token.
    spellings: Arc<[Vec<u8>]>,
    ending: u32,
}

/// Where one reply stands in its form.
pub(crate) struct Constraint {
    matcher: Matcher,
    ending: u32,
    way_out: Option<WayOut>,
    spellings: Arc<[Vec<u8>]>,
    /// The last bytes of the reasoning, for as long as that lasts. The form starts after it.
    thought: Option<Vec<u8>>,
}

fn unenforceable(why: impl std::fmt::Display) -> Fault {
    let why = why.to_string();
    Fault::new(
        FaultKind::Rejected,
        format!("the embedded model cannot be held to this form: {}", why.lines().next().unwrap_or_default()),
    )
    .hint("simplify the `Schema`, and check the rest with `QA`")
}

impl Grammars {
    pub fn new(chat: &Chat, vocabulary: usize) -> Result<Self, Fault> {
        let described = serde_json::to_value(&chat.tokenizer).map_err(unenforceable)?;
        let mut tokens = llguidance::token_bytes_from_tokenizer_json(&described).map_err(unenforceable)?;
        tokens.resize(vocabulary, Vec::new());
        let ending = chat.endings.iter().copied().find(|token| (*token as usize) < vocabulary);
        let ending = ending.ok_or_else(|| unenforceable("it has no token that ends a reply"))?;
        let spellings = tokens.clone().into();
        let tokens: TokEnv =
            Arc::new(ApproximateTokEnv::new(TokTrie::from(&TokRxInfo::new(vocabulary as u32, ending), &tokens)));
        let mut factory = ParserFactory::new_simple(&tokens).map_err(unenforceable)?;
        factory.quiet();
        Ok(Self { factory, spellings, ending })
    }

    pub fn constrain(&self, form: &Form, quoting: Option<&Quoting>, thinks_first: bool) -> Result<Constraint, Fault> {
        let grammar = match form {
            Form::Schema(schema) if schema.is_object() => match quoting {
                Some(quoting) => TopLevelGrammar::from_lark(quoting::grammar(schema, quoting)),
                None => TopLevelGrammar::from_json_schema(quoting::compact(schema)),
            },
            Form::Choices(choices) => {
                let quoted: Vec<_> = choices.iter().map(|choice| json!(choice).to_string()).collect();
                TopLevelGrammar::from_lark(format!("start: CHOICE\nCHOICE: {}", quoted.join(" | ")))
            }
            _ => return Err(unenforceable("it is of an unknown kind")),
        };
        let parser = self.factory.create_parser(grammar).map_err(unenforceable)?;
        let way_out = quoting.map(|quoting| WayOut::new(quoting, self.spellings.clone()));
        Ok(Constraint {
            matcher: Matcher::new(Ok(parser)),
            ending: self.ending,
            way_out,
            spellings: self.spellings.clone(),
            thought: thinks_first.then(Vec::new),
        })
    }
}

impl Constraint {
    /// Makes the tokens that cannot come next impossible. Where the reply may end, any of `endings` may end it.
    pub fn mask(&mut self, logits: &mut [f32], endings: &[u32]) -> Result<(), Fault> {
        if self.thought.is_some() {
            let ending_logits = (0..).zip(logits).filter(|(token, _)| endings.contains(token));
            ending_logits.for_each(|(_, logit)| *logit = f32::NEG_INFINITY);
            return Ok(());
        }
        let allowed = self.matcher.compute_mask_or_eos().map_err(unenforceable)?;
        let way_out =
            self.way_out.as_ref().filter(|way_out| way_out.is_open()).map(|way_out| (way_out, log_sum(logits)));
        for (token, logit) in (0..).zip(&mut *logits) {
            if !allowed.is_allowed(if endings.contains(&token) { self.ending } else { token }) {
                *logit = f32::NEG_INFINITY;
            }
        }
        way_out.into_iter().for_each(|(way_out, unmasked)| way_out.take_if_forced(logits, unmasked));
        Ok(())
    }

    /// The likeliest tokens for the text that must come next, such as the name of a field.
    pub fn forced_tokens(&self) -> Vec<u32> {
        let Some(tokens) = self.matcher.tok_env().ok().filter(|_| self.thought.is_none()) else { return Vec::new() };
        // Asking moves a parser on, so a copy is asked.
        tokens.tokenize_bytes(&self.matcher.clone().compute_ff_bytes())
    }

    /// Takes the token in, and says whether nothing can follow it.
    pub fn advance(&mut self, token: u32) -> Result<bool, Fault> {
        if let Some(thought) = &mut self.thought {
            thought.drain(..thought.len().saturating_sub(END_OF_THOUGHT.len()));
            thought.extend(&self.spellings[token as usize]);
            self.thought.take_if(|thought| String::from_utf8_lossy(thought).contains(END_OF_THOUGHT));
            return Ok(false);
        }
        self.matcher.consume_token(token).map_err(unenforceable)?;
        self.way_out.iter_mut().for_each(|way_out| way_out.hear(token));
        Ok(self.matcher.is_stopped())
    }
}
