//! How the program that runs the server hears what goes on in it.

use std::sync::Arc;

use swarm_brain::{Brain, Event, SetupError, Thought};

/// Hears what goes on in the server, to tell its user.
pub trait Observer: Send + Sync + 'static {
    /// Something to hear one pass over a run.
    fn watch(&self, brain: &Brain) -> Arc<dyn Watcher>;

    /// A brain's files have changed. If they have mistakes, the version before goes on serving.
    fn reloaded(&self, name: &str, mistakes: Option<&SetupError>);
}

/// Hears one pass over a run.
pub trait Watcher: Send + Sync {
    /// As [`Run::on_event`](swarm_brain::Run::on_event).
    fn hear(&self, event: Event<'_>);

    /// The pass is over.
    fn end(&self, thought: &Thought);
}
