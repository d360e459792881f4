//! What is known of a run while this process has it in hand.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use swarm_brain::{Event, PreparedRun, Thought};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::feed::Feed;

pub(crate) type Listener = Arc<dyn Fn(Event<'_>) + Send + Sync>;

/// Who follows a run as it goes.
#[derive(Default, Clone)]
pub(crate) struct Audience {
    pub listener: Option<Listener>,
    /// Whether the answer's text goes to a client piece by piece, and so cannot be taken back.
    pub is_streamed: bool,
}

pub(super) struct Live {
    pub feed: Arc<Feed>,
    pub stop: CancellationToken,
    /// Whether a ruling has been stored or undone since this pass began.
    pub has_new_ruling: AtomicBool,
    /// The paths that this pass has left waiting, and so will not come to again.
    pub left_waiting: Mutex<HashSet<String>>,
}

/// What the passes share that are made in this process.
pub(super) struct Job {
    /// That under which its brain is served.
    pub name: Arc<str>,
    pub prepared: PreparedRun,
    pub task: String,
    pub audience: Audience,
    pub warning: Option<String>,
}

pub(crate) struct Started {
    pub id: String,
    pub stop: CancellationToken,
    pub thought: JoinHandle<Thought>,
}

impl Live {
    pub fn new(stop: CancellationToken) -> Self {
        Self {
            feed: Arc::new(Feed::new()),
            stop,
            has_new_ruling: AtomicBool::new(false),
            left_waiting: Mutex::default(),
        }
    }
}

/// The id may by now stand for a later pass, which stays.
pub(super) fn unlist(list: &mut HashMap<String, Arc<Live>>, id: &str, live: &Arc<Live>) {
    if list.get(id).is_some_and(|listed| Arc::ptr_eq(listed, live)) {
        list.remove(id);
    }
}
