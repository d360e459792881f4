//! Collects the log-probabilities that a host sends, and finds their places in the reply.

use serde_json::Value;

use super::fields::items;
use crate::{Form, Request, Token};

/// The most that every host takes.
const RIVALS: usize = 20;

/// How many rivals of each token to ask for, if any.
pub(super) fn wanted_rivals(request: &Request) -> Option<usize> {
    (request.wants_tokens && matches!(request.form, Some(Form::Choices(_)))).then_some(RIVALS)
}

/// The tokens so far. They may hold reasoning and marks that are no part of the reply's text.
#[derive(Default)]
pub(super) struct Heard {
    pub spelt: Vec<u8>,
    tokens: Vec<Token>,
    is_garbled: bool,
}

/// Rounding may take a certainty just past 0.
fn log_probability(entry: &Value) -> Option<f32> {
    let stated = entry.get("logprob").or(entry.get("logProbability"));
    // Gemini leaves out any field that is 0.
    let value = stated.map_or_else(|| entry.get("tokenId").map(|_| 0.0), Value::as_f64)?;
    (value < 1e-3).then_some(value.clamp(-1e4, 0.0) as f32)
}

/// A token may be a part of a letter, which only its `bytes` can spell.
fn spelling(entry: &Value) -> Option<Vec<u8>> {
    match items(&entry["bytes"]) {
        [] => entry["token"].as_str().map(Into::into),
        bytes => bytes.iter().map(|byte| u8::try_from(byte.as_u64()?).ok()).collect(),
    }
}

impl Heard {
    /// In the form that OpenAI and Ollama share.
    pub fn add_all(&mut self, entries: &Value) {
        items(entries).iter().for_each(|entry| self.add(entry, &entry["top_logprobs"]));
    }

    pub fn add(&mut self, entry: &Value, likeliest: &Value) {
        let Some((spelling, own)) = spelling(entry).zip(log_probability(entry)) else {
            self.is_garbled = true;
            return;
        };
        let start = self.spelt.len();
        self.spelt.extend(spelling);
        let others = items(likeliest).iter().take(RIVALS).filter(|other| other["token"] != entry["token"]);
        let rivals = others.filter_map(|other| Some((other["token"].as_str()?.into(), log_probability(other)?)));
        self.tokens.push(Token { rivals: rivals.collect(), ..Token::new(start..self.spelt.len(), own) });
    }

    /// Those that spell this text, and the one that ends it. There are none if anything is amiss.
    pub fn of_text(mut self, text: &str) -> Vec<Token> {
        let core = text.trim();
        let found = memchr::memmem::rfind(&self.spelt, core.as_bytes()).filter(|_| !self.is_garbled);
        let Some(start) = found.filter(|_| !core.is_empty()) else { return Vec::new() };
        let end = start + core.len();
        let margin = text.len() - text.trim_start().len();
        self.tokens.retain(|token| token.bytes.end > start && token.bytes.start <= end);
        for token in &mut self.tokens {
            let in_text = |place: usize| place.clamp(start, end) - start + margin;
            token.bytes = in_text(token.bytes.start)..in_text(token.bytes.end);
        }
        self.tokens
    }
}
