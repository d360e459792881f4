//! What a step gives, or why it gives nothing.

use swarm_models::Message;

use crate::Problem;
use crate::journal::EntryId;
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
    /// Puts a person's text in the place of the model's, in its conversation too.
    pub fn edit(&mut self, text: Text) {
        if let Some([_, reply]) = &mut self.exchange {
            reply.content = text.clone();
        }
        self.text = text;
        self.cut = false;
    }
}
