//! What a step gives, or why it gives nothing.

use swarm_models::{Message, Role};

use crate::Problem;
use crate::journal::EntryId;
use crate::report::{Certainty, FieldDetails};
use crate::text::Text;

pub(crate) type Stepped<T> = Result<T, Break>;

/// A result that later steps may still change or refuse.
#[derive(Clone, Default)]
pub(crate) struct Draft {
    pub text: Text,
    /// The prompt, and the reply as the model gave it.
    pub exchange: Option<[Message; 2]>,
    pub model: Option<Text>,
    /// The neuron whose conversation it belongs to.
    pub neuron: usize,
    pub agreement: Option<f64>,
    pub certainty: Option<Certainty>,
    pub fields: FieldDetails,
    /// What its reply was held to.
    pub form: Option<std::sync::Arc<crate::brain::Check>>,
    /// Whether a token cap cut it.
    pub cut: bool,
    /// The tool calls and their answers that led to it.
    pub tool_turns: Vec<Message>,
}

/// Why a signal's steps end early.
pub(crate) enum Break {
    Drop,
    Finish(Text),
    Fail(Box<Failure>),
    /// The run is stopping, or a person is needed. Nothing may swallow this.
    Suspend,
}

pub(crate) struct Failure {
    pub problem: Problem,
    pub cause: Cause,
    /// What `OnError: keep` passes on.
    pub last: Option<Draft>,
    /// The journal entries that a resumed run must not replay if it is to fare better.
    pub entries: Vec<EntryId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    /// The model's replies were not good enough. Others might be.
    Replies,
    /// No host gave a reply.
    Hosts,
    /// The prompt does not fit the model's window.
    Oversize,
    /// The brain's own script, command or limit, or the world that it touches.
    Brain,
}

impl From<Problem> for Break {
    fn from(problem: Problem) -> Self {
        Self::problem(Cause::Brain, problem)
    }
}

impl Break {
    pub fn fail(cause: Cause, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::problem(cause, Problem::new(message, hint))
    }

    pub fn problem(cause: Cause, problem: Problem) -> Self {
        Self::Fail(Box::new(Failure { problem, cause, last: None, entries: Vec::new() }))
    }

    /// Offers an attempt for `OnError: keep`, unless the failure has a later one.
    pub fn keeping(mut self, draft: Option<Draft>) -> Self {
        if let Self::Fail(failure) = &mut self {
            failure.last = failure.last.take().or(draft);
        }
        self
    }
}

impl Draft {
    pub fn of_reply(prompt: &Text, text: Text, model: Text) -> Self {
        let exchange = [Message::new(Role::User, prompt.clone()), Message::new(Role::Assistant, text.clone())];
        Self { text, exchange: Some(exchange), model: Some(model), ..Self::default() }
    }

    pub fn is_unsure(&self) -> bool {
        self.certainty.is_some_and(|certainty| certainty.unsure)
    }

    /// A person has found it right.
    pub fn approve(&mut self) {
        self.certainty.iter_mut().for_each(|certainty| certainty.unsure = false);
    }

    /// Puts a person's text in the place of the model's.
    pub fn edit(&mut self, text: Text) {
        self.rewrite(text);
        self.certainty = self.certainty.and(Some(Certainty::FULL));
        self.fields.clear();
    }

    /// Changes its text, in its conversation too.
    pub fn rewrite(&mut self, text: Text) {
        if let Some([_, reply]) = &mut self.exchange {
            reply.content = text.clone();
        }
        self.text = text;
        self.cut = false;
    }
}
