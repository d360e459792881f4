//! What stands in for the models, the web and the person while a brain is tested.
//!
//! A rehearsal does one thing at a time, in the order of the tree, so a list of replies is always used in the same way.

use std::collections::{BTreeMap, HashMap, VecDeque};

use parking_lot::Mutex;
use swarm_models::Reply;

use crate::text::listing;
use crate::{Problem, Ruling};

/// One reply of a model.
#[derive(Clone)]
pub(crate) struct ScriptedReply {
    pub reply: Reply,
    /// None if the reply's own tokens tell it.
    pub confidence: Option<f64>,
}

#[derive(Clone)]
pub(crate) enum Turns<T> {
    Always(T),
    InTurn(VecDeque<T>),
}

/// Who asks.
pub(crate) struct Cue<'a> {
    pub layer: &'a str,
    /// Tells it from all that asks at another path, in another sample or for another purpose.
    pub place: String,
}

#[derive(Default)]
pub(crate) struct Script {
    /// Whether replies and rulings are listed by their places, as they are in a stored run. Otherwise it is by layer.
    pub is_by_place: bool,
    pub replies: HashMap<String, Turns<ScriptedReply>>,
    pub rulings: HashMap<String, Turns<Ruling>>,
    /// The texts of web pages and of searches, by address or query.
    pub pages: BTreeMap<String, String>,
}

/// What has been used, each after the name of its layer.
#[derive(Default)]
pub(crate) struct Used {
    pub replies: Vec<(String, ScriptedReply)>,
    pub rulings: Vec<(String, Ruling)>,
}

pub(crate) struct Rehearsal {
    script: Mutex<Script>,
    pub used: Mutex<Used>,
}

impl Cue<'_> {
    pub fn place(path: &str, purpose: &str, sample: u64) -> String {
        format!("{path} {purpose} {sample}")
    }
}

impl<T: Clone> Turns<T> {
    fn next(&mut self) -> Option<T> {
        match self {
            Self::Always(only) => Some(only.clone()),
            Self::InTurn(left) => left.pop_front(),
        }
    }
}

impl Script {
    fn key<'a>(&self, cue: &'a Cue<'_>) -> &'a str {
        if self.is_by_place { &cue.place } else { cue.layer }
    }
}

impl Rehearsal {
    pub fn new(script: Script) -> Self {
        Self { script: Mutex::new(script), used: Mutex::default() }
    }

    pub fn has_replies_for(&self, cue: &Cue<'_>) -> bool {
        let script = self.script.lock();
        script.replies.contains_key(script.key(cue))
    }

    pub fn reply(&self, cue: &Cue<'_>) -> Result<ScriptedReply, Problem> {
        let mut script = self.script.lock();
        let mut used = self.used.lock();
        let key = script.key(cue);
        let Some(reply) = script.replies.get_mut(key).and_then(Turns::next) else {
            let layer = cue.layer;
            let message = match used.replies.iter().filter(|(name, _)| name == layer).count() {
                0 => format!("the layer `{layer}` calls a model, and has no reply"),
                count => format!("the layer `{layer}` calls a model again, after the {count} in its list of replies"),
            };
            return Err(Problem::new(message, "add one under `Replies`, if the brain is right to ask"));
        };
        used.replies.push((cue.layer.into(), reply.clone()));
        Ok(reply)
    }

    /// Notes how sure the latest reply has turned out to be.
    pub fn note_confidence(&self, confidence: Option<f64>) {
        if let Some((_, latest)) = self.used.lock().replies.last_mut() {
            latest.confidence.get_or_insert(confidence.unwrap_or(0.0));
        }
    }

    /// What has no ruling is approved.
    pub fn ruling(&self, cue: &Cue<'_>) -> Ruling {
        let mut script = self.script.lock();
        let key = script.key(cue);
        let ruling = script.rulings.get_mut(key).and_then(Turns::next).unwrap_or(Ruling::Approve);
        self.used.lock().rulings.push((cue.layer.into(), ruling.clone()));
        ruling
    }

    pub fn page(&self, address_or_query: &str) -> Result<String, Problem> {
        let script = self.script.lock();
        script.pages.get(address_or_query).cloned().ok_or_else(|| {
            let known = listing(script.pages.keys().map(String::as_str));
            let has = if script.pages.is_empty() { String::new() } else { format!(", which has {known}") };
            let message = format!("the brain looks `{address_or_query}` up on the web, and a test has no network");
            Problem::new(message, format!("give its text under `Pages`{has}"))
        })
    }
}
