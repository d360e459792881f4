//! Passes on the run's first result while the model writes it, where no later step could change it.

use crate::brain::{OnError, Stage};
use crate::engine::inputs::Input;
use crate::models::ReasoningHabit;
use crate::reply::reasoning::{self, Opening, Reader};

/// Whether the reply to this call of the layer's own, if it comes whole, is the first of the run's results.
pub(super) fn writes_the_answer(input: Input<'_>) -> bool {
    let scene = input.scene;
    let layer = scene.layer;
    let brain = scene.brain();
    let qa = &layer.qa;
    let is_checked = layer.form.is_some() || !qa.functions.is_empty() || qa.command.is_some() || qa.judge.is_some();
    let is_changed = !layer.change_result.is_empty() || !layer.result_to_tasks.is_empty() || !layer.tools.is_empty();
    let may_be_escalated = layer.least_confidence.is_some() && !layer.escalate.is_empty();
    let may_be_replaced =
        may_be_escalated || layer.decide.is_some() || layer.repeat.is_some() || layer.checkpoint.is_some();
    // A result that a script has finished goes past a `Reduce`, and may come before its result.
    let may_be_overtaken =
        || brain.stages.iter().any(|stage| matches!(stage, Stage::Gather(_))) && brain.scripts.has_word("finish");
    !scene.session().batch
        && input.occasion.attempt == 0
        && scene.task.path.is_first()
        && brain.stages.last().is_some_and(|last| last.layers().contains(&layer.index))
        && layer.on_error == OnError::Fail
        && !(is_checked || is_changed || may_be_replaced || may_be_overtaken())
}

/// Takes a reply in pieces, and lets through what follows its reasoning.
pub(super) struct AnswerFilter<'a> {
    reader: Reader<'a>,
    habit: ReasoningHabit,
    /// The reply so far, and where the part that is still to be decided on starts.
    reply: String,
    undecided: usize,
    state: State,
    /// All that has been let through.
    passed: String,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Opening,
    Reasoning {
        close: &'static str,
    },
    /// In text that may be reasoning which the template has opened.
    Unsure,
    Passing,
    /// Nothing more passes before the reply is whole.
    Holding,
}

impl<'a> AnswerFilter<'a> {
    pub fn new(reader: Reader<'a>, habit: ReasoningHabit) -> Self {
        Self { reader, habit, reply: String::new(), undecided: 0, state: State::Opening, passed: String::new() }
    }

    pub fn has_passed_text(&self) -> bool {
        !self.passed.is_empty()
    }

    /// A host starts on the reply, perhaps after another has failed.
    pub fn start(&mut self) {
        self.reply.clear();
        self.undecided = 0;
        self.state = if self.has_passed_text() { State::Holding } else { State::Opening };
    }

    pub fn pass(&mut self, piece: &str) -> String {
        let known = self.reply.len().saturating_sub(reasoning::longest_closing_mark());
        self.reply.push_str(piece);
        let known = self.reply.floor_char_boundary(known);
        while let Some(next) = self.next_state(known.max(self.undecided)) {
            self.state = next;
        }
        self.take_passing_text()
    }

    /// Stops waiting for a model of unknown habit to close its reasoning, unless it sounds as if it will.
    pub fn give_benefit_of_doubt(&mut self) -> String {
        let is_plain = self.habit == ReasoningHabit::Unknown && !reasoning::sounds_like_musing(&self.reply);
        if self.state == State::Unsure && is_plain {
            self.state = State::Passing;
        }
        self.take_passing_text()
    }

    /// What has not been let through of the whole reply's answer.
    pub fn rest<'r>(&self, reply: &'r str) -> &'r str {
        let answer = self.reader.answer(reply);
        answer.strip_prefix(&self.passed).filter(|_| !answer.trim().is_empty()).unwrap_or_default()
    }

    /// No closing mark starts before `unsearched`.
    fn next_state(&mut self, unsearched: usize) -> Option<State> {
        let follows_reasoning = self.undecided > 0;
        match self.state {
            State::Opening => match self.reader.opening(&self.reply[self.undecided..]) {
                Opening::Undecided => None,
                Opening::Reasoning(close) => Some(State::Reasoning { close }),
                Opening::Wrapped => Some(State::Holding),
                Opening::Unmarked if follows_reasoning => {
                    self.undecided = self.reply.len() - self.reply[self.undecided..].trim_start().len();
                    Some(State::Passing)
                }
                Opening::Unmarked if self.habit == ReasoningHabit::Marked => Some(State::Passing),
                Opening::Unmarked => Some(State::Unsure),
            },
            State::Reasoning { close } => {
                self.undecided = unsearched + self.reply[unsearched..].find(close)? + close.len();
                Some(State::Opening)
            }
            State::Unsure if reasoning::has_closing_tag(&self.reply[unsearched..]) => {
                let Some(after) = self.reader.after_unopened_reasoning(&self.reply) else {
                    return Some(State::Holding);
                };
                self.undecided = self.reply.len() - after.len();
                Some(State::Opening)
            }
            State::Unsure | State::Passing | State::Holding => None,
        }
    }

    fn take_passing_text(&mut self) -> String {
        if self.state != State::Passing {
            return String::new();
        }
        let text = self.reply.split_off(self.undecided);
        self.passed.push_str(&text);
        text
    }
}
