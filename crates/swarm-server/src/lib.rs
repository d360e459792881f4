//! The HTTP and MCP faces of `swarm-brain`, and the web page.
//!
//! This crate is a part of the `swarm` command, and may change in any version. Programs build on `swarm-brain`.

mod catalog;
mod fault;
mod feed;
mod http;
mod manager;
mod markdown;
mod mcp;
mod metrics;
mod observer;
mod uploads;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use swarm_brain::{History, Home, Loader, RunSpec, SetupError};
use tokio::net::TcpListener;

use self::catalog::Catalog;
pub use self::catalog::served_name;
pub use self::http::{Access, share};
use self::manager::RunManager;
pub use self::observer::{Observer, Watcher};

/// How long runs and replies get to end once the server is told to stop. A journal is safe however it ends.
const GRACE: Duration = Duration::from_secs(4);

const BETWEEN_CLEARINGS: Duration = Duration::from_secs(3600);

async fn clear_away_unused_uploads(manager: Arc<RunManager>) {
    while !manager.closing.is_cancelled() {
        let uploads = manager.uploads.clone();
        tokio::task::spawn_blocking(move || uploads.clear_away_unused());
        manager.closing.run_until_cancelled(tokio::time::sleep(BETWEEN_CLEARINGS)).await;
    }
}

/// Runs brains for clients.
pub struct Server(Arc<RunManager>);

impl Server {
    /// Serves the brain of each spec under its [name](served_name), and takes up to `queue` runs at once. `program`
    /// is the `swarm` command, which goes on with the runs that belong to another folder or write a file.
    ///
    /// # Errors
    /// With the mistakes of the first brain that has any, or if the history cannot be opened.
    pub fn new(
        specs: Vec<RunSpec>,
        loader: Loader,
        home: &Home,
        observer: impl Observer,
        queue: usize,
        program: PathBuf,
    ) -> Result<Self, SetupError> {
        let catalog = Catalog::load(loader, specs)?;
        let histories = (History::open(home)?, History::open(home)?);
        Ok(Self(Arc::new(RunManager::new(catalog, histories, Box::new(observer), queue, program))))
    }

    /// Serves HTTP until `stop`, and then interrupts every run.
    pub async fn http(self, listener: TcpListener, access: Access, stop: impl Future<Output = ()>) {
        let serving = tokio::spawn(http::serve(self.0.clone(), listener, access));
        tokio::spawn(clear_away_unused_uploads(self.0.clone()));
        // A download tries again, and tells its user if that fails too.
        drop(self.0.take_up_stored_rulings().await);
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
        std::thread::spawn(move || manager.catalog.watch(&*manager.observer, &manager.closing));
        end.await
    }
}
