//! What the command tells its user while it serves: warnings, runs that stop short, and brains that are reloaded.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use swarm_brain::{Brain, Event, SetupError, Status, Thought};
use swarm_server::{Observer, Watcher};

use crate::advice;
use crate::print::{self, aside, warning};
use crate::refusal::Refusal;
use crate::traces::{Trace, Tracer, Traces};

/// Each run would repeat a warning about a host. So many are remembered, and then forgotten together.
const MOST_WARNINGS: usize = 1000;

pub struct ServerLog {
    tracer: Option<Tracer>,
    warned: Arc<Mutex<HashSet<String>>>,
}

impl ServerLog {
    pub fn new(traces: Option<&Traces>) -> Self {
        Self { tracer: traces.map(Traces::tracer), warned: Arc::default() }
    }
}

impl Observer for ServerLog {
    fn watch(&self, brain: &Brain) -> Arc<dyn Watcher> {
        let trace = self.tracer.as_ref().map(|tracer| tracer.begin(brain.name()));
        Arc::new(RunLog { trace, warned: self.warned.clone() })
    }

    fn reloaded(&self, name: &str, mistakes: Option<&SetupError>) {
        let Some(error) = mistakes else { return aside(format_args!("Reloaded {name}.")) };
        Refusal::from(error.clone()).report();
        aside(warning(&format!("the last good version of `{name}` is still served")));
    }
}

struct RunLog {
    trace: Option<Trace>,
    warned: Arc<Mutex<HashSet<String>>>,
}

impl Watcher for RunLog {
    fn hear(&self, event: Event<'_>) {
        self.trace.iter().for_each(|trace| trace.hear(event));
        if let Event::Warning(text) = event {
            let mut warned = self.warned.lock();
            if warned.len() == MOST_WARNINGS {
                warned.clear();
            }
            if warned.insert(text.into()) {
                aside(warning(text));
            }
        }
    }

    fn end(&self, thought: &Thought) {
        self.trace.iter().for_each(|trace| trace.end(thought));
        match &thought.error {
            Some(problem) => print::error(&format!("run {}: {problem}", thought.run), &advice::after(problem)),
            None if thought.status == Status::Waiting => {
                aside(format_args!("Run {} waits at a checkpoint.", thought.run))
            }
            None => {}
        }
    }
}
