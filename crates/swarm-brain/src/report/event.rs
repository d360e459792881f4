//! What happens while a run goes.

use std::time::Duration;

use swarm_models::{Reply, Request};

use super::{Signal, Usage};

/// Something that has just happened. Events come from many threads, and hold up the run while they are heard.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A task has entered a layer. The signal has no result yet.
    SignalStarted(&'a Signal),
    /// A task has left a layer.
    SignalEnded(&'a Signal),
    /// A host has taken a call. After a fault the same call starts again, and its text so far is void.
    #[non_exhaustive]
    CallStarted {
        /// A number that no other call of this run has.
        call: u64,
        /// Its signal's path.
        path: &'a str,
        /// The host's label.
        host: &'a str,
    },
    /// A host has failed a call that it had taken. The call may start again, wait for a host, or end.
    #[non_exhaustive]
    TryFailed {
        /// As in [`Event::CallStarted`].
        call: u64,
    },
    /// None of a model's hosts can be reached, and a call waits for one to come back.
    WaitingForHosts,
    /// More of a reply from the last layer that calls a model. Later steps may still change or replace it.
    #[non_exhaustive]
    Draft {
        /// As in [`Event::CallStarted`].
        call: u64,
        /// The new text.
        text: &'a str,
    },
    /// More of the first result, from a last layer that has no step to check or change it. These pieces are the start
    /// of [`Thought::text`](crate::Thought::text), unless the reply breaks off or is cut and so has to be made again.
    /// A model's first reply is held back for a moment, in case its start turns out to be reasoning.
    Answer(&'a str),
    /// A call that was started has ended. Replayed calls are not reported.
    CallEnded(&'a CallReport<'a>),
    /// A request for the vectors of some texts has ended.
    Embedded(&'a EmbeddingReport<'a>),
    /// The embedded engine is fetching or loading a model.
    #[non_exhaustive]
    Loading {
        /// What it is doing.
        what: &'a str,
        /// Bytes so far.
        done: u64,
        /// Bytes in all.
        total: u64,
    },
    /// A body of `Knowledge` is being brought up to date, or the pages of a scan are being read.
    #[non_exhaustive]
    Learning {
        /// What is being done.
        what: &'a str,
        /// Files, pages or passages so far.
        done: u64,
        /// Files, pages or passages in all.
        total: u64,
    },
    /// Something has been written or sent. Replayed publications are not reported.
    Published(&'a str),
    /// Something that the user should know, though the run goes on. The same text is given only once.
    Warning(&'a str),
    /// A script has printed a line.
    #[non_exhaustive]
    Log {
        /// Its signal's path.
        path: &'a str,
        /// The line.
        line: &'a str,
    },
}

/// How a call ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct CallReport<'a> {
    /// As in [`Event::CallStarted`].
    pub call: u64,
    /// Its signal's path.
    pub path: &'a str,
    /// The provider, as OpenTelemetry's conventions name it.
    pub provider: &'a str,
    /// The model's name at its host.
    pub model: &'a str,
    /// The label of the host that answered, or that failed last.
    pub host: Option<&'a str>,
    /// What was asked.
    pub request: &'a Request,
    /// The reply, or why there is none.
    pub reply: Result<&'a Reply, &'a str>,
    /// What it spent.
    pub usage: Usage,
    /// How long the host took.
    pub time: Duration,
}

/// How a request for embeddings ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct EmbeddingReport<'a> {
    /// The path of the signal whose research needed it. None under [`Run::learn`](crate::Run::learn).
    pub path: Option<&'a str>,
    /// As in [`CallReport`].
    pub provider: &'a str,
    /// The model's name at its host.
    pub model: &'a str,
    /// The label of the host that answered, or that failed last.
    pub host: &'a str,
    /// Why there are no vectors.
    pub error: Option<&'a str>,
    /// What it spent. It counts as no call.
    pub usage: Usage,
    /// How long the host took.
    pub time: Duration,
}
