//! Makes one pass over a run after another, for as long as rulings come.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use swarm_brain::{PastRun, ProblemKind, Thought};
use tokio::sync::OwnedSemaphorePermit;

use super::live::{Live, Started, unlist};
use super::pass::Pass;
use super::reopening::Wish;
use super::state::RunManager;
use crate::fault::Fault;

/// How often a run that another process has is looked at, while it has rulings to take up.
const PAUSE_FOR_ANOTHER_PROCESS: Duration = Duration::from_secs(1);

/// Takes a run off the list however its task ends.
struct Listed<'a> {
    manager: &'a RunManager,
    id: &'a str,
    live: &'a Arc<Live>,
    status: String,
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        unlist(&mut self.manager.live.lock(), self.id, self.live);
        self.manager.metrics.active.dec();
        self.live.feed.end(&self.status);
    }
}

impl RunManager {
    pub(super) fn new_live(&self) -> Arc<Live> {
        Arc::new(Live::new(self.closing.child_token()))
    }

    /// Without a `first` pass, it begins with one for the rulings that are stored.
    pub(super) fn launch(
        self: &Arc<Self>,
        id: &str,
        first: Option<Pass>,
        live: Arc<Live>,
        place: OwnedSemaphorePermit,
    ) -> Started {
        live.has_new_ruling.store(first.is_none(), Ordering::Release);
        self.live.lock().insert(id.into(), live.clone());
        self.setbacks.lock().remove(id);
        self.metrics.active.inc();
        let stop = live.stop.clone();
        let manager = self.clone();
        let own_id = id.to_owned();
        let thought = self.tasks.spawn(async move {
            let mut listed = Listed { manager: &manager, id: &own_id, live: &live, status: "interrupted".into() };
            let thought = Box::pin(manager.make_passes(&own_id, first, &live)).await;
            match &thought {
                Some(thought) => listed.status = thought.status.as_str().into(),
                None => listed.status = manager.find(&own_id).await.map(|run| run.status).unwrap_or_default(),
            }
            // Whoever hears of the end may ask for its place at once.
            drop(place);
            thought.unwrap_or_default()
        });
        Started { id: id.into(), stop, thought }
    }

    /// Gives the record of the last pass that was made in this process.
    async fn make_passes(self: &Arc<Self>, id: &str, mut next: Option<Pass>, live: &Arc<Live>) -> Option<Thought> {
        let mut job = None;
        let mut thought = None;
        let note_setback = |fault| drop(self.setbacks.lock().insert(id.into(), fault));
        loop {
            if let Some(pass) = next.take() {
                if let Pass::Here(own, ..) = &pass {
                    job = Some(own.clone());
                }
                thought = self.make_pass(id, pass, live).await.map_err(note_setback).ok().flatten();
            }
            if !self.is_another_pass_due(id, live).await {
                return thought;
            }
            match self.reopen(id, Wish::for_rulings(), job.clone(), live).await {
                Ok(pass) => next = Some(pass),
                Err(fault) if fault.kind == ProblemKind::RunInProgress => {
                    live.has_new_ruling.store(true, Ordering::Release);
                    live.stop.run_until_cancelled(tokio::time::sleep(PAUSE_FOR_ANOTHER_PROCESS)).await;
                }
                Err(fault) => note_setback(fault),
            }
        }
    }

    /// If not, the run is over.
    async fn is_another_pass_due(&self, id: &str, live: &Arc<Live>) -> bool {
        // A ruling that is being stored has seen the run as live, and counts on it to go on.
        let _alone = self.reopening.lock().await;
        live.left_waiting.lock().clear();
        let is_due = live.has_new_ruling.swap(false, Ordering::Acquire) && !live.stop.is_cancelled();
        if !is_due {
            unlist(&mut self.live.lock(), id, live);
        }
        is_due
    }

    pub async fn resume(self: Arc<Self>, run: PastRun, wish: Wish) -> Result<(), Fault> {
        let _alone = self.reopening.lock().await;
        if self.live(&run.id).is_some() {
            return Err(Fault::conflict(format!("run {} is running", run.id), "wait for it to end, or cancel it"));
        }
        let place = self.place()?;
        let live = self.new_live();
        let pass = self.reopen(&run.id, wish, None, &live).await?;
        self.launch(&run.id, Some(pass), live, place);
        Ok(())
    }
}
