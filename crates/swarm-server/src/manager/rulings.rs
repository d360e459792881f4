//! Goes on with stored runs, and rules on their checkpoints.
//!
//! A ruling is stored before it is acknowledged. If a pass is under way, another follows it and takes the ruling up.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use swarm_brain::{History, Journal, PastRun, Question, Ruling};

use super::{Live, RunManager, ServedRun};
use crate::Setup;
use crate::fault::{Fault, excerpt};
use crate::feed::Feed;

const LOOK_AGAIN: &str = "GET /swarm/checkpoints lists what is waiting now";

/// What to do to a journal before its next pass.
enum Change {
    Nothing,
    RetryFailed,
    Rule(Box<Question>, Ruling),
}

impl RunManager {
    /// The newest runs in which a question is open.
    pub async fn runs_waiting(&self, most: usize) -> Result<Vec<PastRun>, Fault> {
        self.reader.with(move |history| history.runs_waiting(most)).await
    }

    /// The questions in a run that have no ruling yet.
    pub async fn waiting(&self, run: &PastRun) -> Result<Vec<Question>, Fault> {
        let run = run.clone();
        self.reader.with(move |history| history.waiting(&run)).await
    }

    pub async fn resume(self: Arc<Self>, run: PastRun, retry_failed: bool) -> Result<(), Fault> {
        let _alone = self.reopening.lock().await;
        if self.live(&run.id).is_some() {
            return Err(Fault::conflict(format!("run {} is running", run.id), "wait for it to end, or cancel it"));
        }
        self.reopen(run, if retry_failed { Change::RetryFailed } else { Change::Nothing }).await
    }

    /// Rules on the question with this path or id, if `is_meant` says that it is the one that the person saw.
    pub async fn rule(
        self: Arc<Self>,
        run: PastRun,
        place: String,
        ruling: Ruling,
        is_meant: impl Fn(&Question) -> bool,
    ) -> Result<(), Fault> {
        let _alone = self.reopening.lock().await;
        let question = choose(self.waiting(&run).await?, &place, is_meant)?;
        question
            .admits(&ruling)
            .map_err(|problem| Fault::conflict(problem.to_string(), problem.hint().unwrap_or_default()))?;
        let Some(live) = self.live(&run.id) else {
            return self.reopen(run, Change::Rule(question.into(), ruling)).await;
        };
        let store = move |history: &History| match history.answer(&run, &question, &ruling) {
            Err(error) if error.is_misuse() => Err(Fault::conflict(error.to_string(), LOOK_AGAIN)),
            stored => Ok(stored?),
        };
        self.writer.with(store).await?;
        live.has_new_ruling.store(true, Ordering::Release);
        Ok(())
    }

    /// How a run was set up, if this server can go on with it.
    pub async fn setup_of(&self, run: &PastRun) -> Result<Option<Setup>, Fault> {
        let run = run.clone();
        Ok(self.owner.recognise(&self.reader.with(move |history| history.recipe(&run)).await?))
    }

    async fn reopen(self: &Arc<Self>, run: PastRun, change: Change) -> Result<(), Fault> {
        let setup = self.setup_of(&run).await?.ok_or_else(|| {
            let message =
                format!("run {} is a batch, or began with another brain or other flags than are served", run.id);
            Fault::conflict(message, format!("go on with `swarm resume {}`", run.id))
        })?;
        let served = self.catalog.find(&setup.brain)?;
        let job =
            ServedRun { served, setup, task: run.task.clone(), audience: Default::default(), _place: self.place()? };
        let open = move |history: &History| -> Result<_, Fault> {
            let journal = history.resume(&run).map_err(|error| Fault::conflict(error.to_string(), error.hint()))?;
            match change {
                Change::Nothing => {}
                Change::RetryFailed => journal.retry_failed()?,
                Change::Rule(question, ruling) => journal.answer(&[*question], &ruling)?,
            }
            let feed = Feed::new(run.seconds.wall);
            history.signals(&run, |stored| feed.recall_calls(&stored))?;
            Ok((journal, feed))
        };
        let (journal, feed) = self.writer.with(open).await?;
        self.launch(job, journal, feed);
        Ok(())
    }

    /// After a pass: gives the journal for another if a ruling has come meanwhile. Otherwise the run is over.
    pub(super) async fn journal_for_next_pass(&self, id: &str, live: &Arc<Live>) -> Option<Journal> {
        {
            // A ruling that is being stored has seen the run as live, and counts on it to go on.
            let _alone = self.reopening.lock().await;
            if !live.has_new_ruling.swap(false, Ordering::Acquire) {
                super::unlist(&mut self.live.lock(), id, live);
                return None;
            }
        }
        let id = id.to_owned();
        self.writer.with(move |history| history.resume(&history.find(&id)?)).await.ok()
    }
}

fn choose(mut open: Vec<Question>, place: &str, is_meant: impl Fn(&Question) -> bool) -> Result<Question, Fault> {
    open.retain(|question| question.path == place || question.id == place);
    if open.is_empty() {
        return Err(Fault::not_found(format!("nothing is waiting at `{}`", excerpt(place, 40)), LOOK_AGAIN));
    }
    open.retain(is_meant);
    match open.pop() {
        None => Err(Fault::conflict("the checkpoint has changed since you saw it", LOOK_AGAIN)),
        Some(only) if open.is_empty() => Ok(only),
        Some(_) => Err(Fault::conflict(
            format!("{} questions wait at `{place}`", open.len() + 1),
            "give the `id` of one in place of the path",
        )),
    }
}
