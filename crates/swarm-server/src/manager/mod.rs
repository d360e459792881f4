//! The runs that this process has in hand, whichever face asked for them.
//!
//! `state` has the manager itself, and the other files add to it: `starting` and `tables` begin runs, `reopening`
//! prepares a later pass, `passes` makes one after another, and `rulings` takes what people decide.

mod asked;
mod live;
mod pass;
mod passes;
mod reopening;
mod rulings;
mod starting;
mod state;
mod tables;
mod threads;

use swarm_brain::Thought;

pub(crate) use self::asked::{Asked, Chat, SentFile};
pub(crate) use self::live::{Audience, Listener};
pub(crate) use self::reopening::Wish;
pub(crate) use self::rulings::{Given, fingerprint};
pub(crate) use self::state::RunManager;
pub(crate) use self::tables::{TableJob, TableWork};

/// The results so far of a run that waits, and what it waits for.
pub(crate) fn waiting_text(thought: &Thought, onward: &str) -> String {
    let notice = match thought.waiting.as_slice() {
        [one] => format!("This run waits at a checkpoint: {}", one.message.trim()),
        many => format!("This run waits at {} checkpoints.", many.len()),
    };
    thought.results.iter().map(String::as_str).chain([&*notice, onward]).collect::<Vec<_>>().join("\n\n")
}
