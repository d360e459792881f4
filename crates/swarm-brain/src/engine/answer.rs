//! Passes on the run's first result while the model writes it, where no later step could change it.

use super::neuron::{THINK_END, THINK_START};
use super::transmitter::{At, Transmitter};
use super::{OnError, Stage};

impl Transmitter<'_> {
    /// Whether the reply to this call of the layer's own, if it comes whole, is the first of the run's results.
    pub fn writes_the_answer(&self, at: At<'_>) -> bool {
        let (layer, brain) = (self.layer, &self.frame.brain.0);
        let qa = &layer.qa;
        let checked = layer.form.is_some() || !qa.functions.is_empty() || qa.command.is_some() || qa.judge.is_some();
        let changed = !layer.change_result.is_empty() || !layer.result_to_tasks.is_empty() || !layer.tools.is_empty();
        let replaced = layer.decide.is_some() || layer.repeat.is_some() || layer.checkpoint.is_some();
        // A result that a script has finished goes past a `Reduce`, and may come before its result.
        let overtaken =
            || brain.stages.iter().any(|stage| matches!(stage, Stage::Gather(_))) && brain.scripts.has_word("finish");
        !self.frame.session().batch
            && at.attempt == 0
            && self.task.path.is_first()
            && brain.stages.last().is_some_and(|last| last.layers().contains(&layer.index))
            && layer.on_error == OnError::Fail
            && !(checked || changed || replaced || overtaken())
    }
}

/// Takes a reply in pieces, and lets through what follows its reasoning.
pub(super) enum Sieve {
    /// All so far, which may yet open the reasoning.
    Opening(String),
    /// The end of the reasoning so far, which may yet close it.
    Thinking(String),
    /// In the space after the reasoning.
    Closed,
    Passing,
    /// The reply began again after some of it had passed.
    Void,
}

impl Sieve {
    pub fn new() -> Self {
        Self::Opening(String::new())
    }

    /// A host starts on the reply, perhaps after another has failed.
    pub fn start(&mut self) {
        *self = if matches!(self, Self::Passing | Self::Void) { Self::Void } else { Self::new() };
    }

    pub fn pass(&mut self, piece: &str) -> String {
        let (next, rest) = match self {
            Self::Passing => return piece.into(),
            Self::Void => return String::new(),
            Self::Opening(held) => {
                held.push_str(piece);
                match held.trim_start().strip_prefix(THINK_START) {
                    Some(rest) => (Self::Thinking(String::new()), rest.to_owned()),
                    None if THINK_START.starts_with(held.trim_start()) => return String::new(),
                    None => (Self::Passing, std::mem::take(held)),
                }
            }
            Self::Thinking(held) => {
                held.push_str(piece);
                let Some((_, rest)) = held.split_once(THINK_END) else {
                    held.drain(..held.floor_char_boundary(held.len().saturating_sub(THINK_END.len())));
                    return String::new();
                };
                (Self::Closed, rest.to_owned())
            }
            Self::Closed if piece.trim_start().is_empty() => return String::new(),
            Self::Closed => (Self::Passing, piece.trim_start().to_owned()),
        };
        *self = next;
        self.pass(&rest)
    }
}
