//! The HTTP and MCP faces of `swarm-brain`, and the web page.
//!
//! This crate is a part of the `swarm` command, and may change in any version. Programs build on `swarm-brain`.

mod catalog;
mod fault;
mod feed;
mod http;
mod manager;
mod mcp;
mod metrics;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use swarm_brain::{Brain, Event, History, HistoryError, Home, LoadError, Loader, Thought};
use tokio::net::TcpListener;

use self::catalog::Catalog;
pub use self::http::{Access, share};
use self::manager::RunManager;

/// How long runs and replies get to end once the server is told to stop. A journal is safe however it ends.
const GRACE: Duration = Duration::from_secs(4);

/// The earlier inputs and results of a conversation.
pub type Chat = Vec<(String, String)>;

/// The program that runs the server. It knows how a run is set up again, and how to talk to its user.
pub trait Owner: Send + Sync + 'static {
    /// The setup of a new run, and the recipe to store with it.
    fn prepare(&self, brain: &str, chat: Chat) -> (Setup, Value);
    /// The setup of a stored run, if a served brain would go on with it just as it began.
    fn recognise(&self, recipe: &Value) -> Option<Setup>;
    /// Something to hear one pass over a run.
    fn watch(&self, brain: &Brain) -> Arc<dyn Watcher>;
    /// A brain's files have changed. If they have mistakes, the version before goes on serving.
    fn reloaded(&self, name: &str, mistakes: Option<&LoadError>);
}

/// Hears one pass over a run.
pub trait Watcher: Send + Sync {
    /// As [`Run::on_event`](swarm_brain::Run::on_event).
    fn hear(&self, event: Event<'_>);
    /// The pass is over.
    fn end(&self, thought: &Thought);
}

/// What a run needs beside its task.
pub struct Setup {
    /// The name under which its brain is served.
    pub brain: String,
    /// The turns before it.
    pub chat: Chat,
    /// Whether it may read what its task names. Only a run that began on a command line may.
    pub may_read: bool,
    /// Whether it reuses the replies of earlier runs.
    pub cache: bool,
}

/// The brains to serve, loaded.
pub struct Brains(Catalog);

impl Brains {
    /// Loads each brain from its path, to be served under its name.
    ///
    /// # Errors
    /// With the mistakes of the first that has any.
    pub fn load(loader: Loader, brains: Vec<(String, PathBuf)>) -> Result<Self, LoadError> {
        Catalog::load(loader, brains).map(Self)
    }
}

/// Runs brains for clients.
pub struct Server(Arc<RunManager>);

impl Server {
    /// It takes up to `queue` runs at once.
    ///
    /// # Errors
    /// If the history cannot be opened.
    pub fn new(brains: Brains, home: &Home, owner: impl Owner, queue: usize) -> Result<Self, HistoryError> {
        let histories = (History::open(home)?, History::open(home)?);
        Ok(Self(Arc::new(RunManager::new(brains.0, histories, Box::new(owner), queue))))
    }

    /// Serves HTTP until `stop`, and then interrupts every run.
    pub async fn http(self, listener: TcpListener, access: Access, stop: impl Future<Output = ()>) {
        let serving = tokio::spawn(http::serve(self.0.clone(), listener, access));
        self.work_until(stop).await;
        let _ = tokio::time::timeout(GRACE, async { tokio::join!(self.0.close(), serving) }).await;
    }

    /// Serves MCP on standard input and output until the client leaves or `stop`, and then interrupts every run.
    ///
    /// # Errors
    /// If the client does not speak the protocol.
    pub async fn mcp(self, stop: impl Future<Output = ()>) -> Result<(), String> {
        let served = async {
            tokio::select! {
                served = mcp::serve(self.0.clone()) => served,
                () = stop => Ok(()),
            }
        };
        let served = self.work_until(served).await;
        let _ = tokio::time::timeout(GRACE, self.0.close()).await;
        served
    }

    async fn work_until<T>(&self, end: impl Future<Output = T>) -> T {
        let manager = self.0.clone();
        std::thread::spawn(move || manager.catalog.watch(&*manager.owner, &manager.closing));
        end.await
    }
}
