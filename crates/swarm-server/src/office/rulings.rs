//! Goes on with stored runs, and rules on their checkpoints.
//!
//! A journal takes rulings between its passes. One that comes during a pass is kept until that ends.

use std::sync::Arc;

use swarm_brain::{History, HistoryError, Journal, PastRun, Question, Ruling};

use super::{Job, Live, Office};
use crate::Setup;
use crate::fault::{Fault, excerpt};
use crate::feed::Feed;

#[derive(Default)]
pub(super) struct Docket {
    /// What was open when the pass began. The journal has it again only once the pass has come that far.
    carried: Vec<Question>,
    rulings: Vec<(Question, Ruling)>,
}

/// What to do to a journal before its next pass.
enum Change {
    Nothing,
    RetryFailed,
    Rule(Question, Ruling),
}

impl Office {
    /// The newest runs in which a question may be open.
    pub async fn runs_waiting(&self, most: usize) -> Result<Vec<PastRun>, Fault> {
        let mut runs = self.reader.with(move |history| history.runs_waiting(most)).await?;
        let carries = |(id, live): (&String, &Arc<Live>)| (!live.docket.lock().carried.is_empty()).then(|| id.clone());
        let carriers: Vec<_> = self.live.lock().iter().filter_map(carries).collect();
        for id in carriers {
            if runs.iter().all(|run| run.id != id) {
                runs.push(self.find(&id).await?);
            }
        }
        runs.sort_by_key(|run| std::cmp::Reverse(run.started));
        Ok(runs)
    }

    /// The questions in a run that have no ruling yet.
    pub async fn waiting(&self, run: &PastRun) -> Result<Vec<Question>, Fault> {
        let (live, stored) = (self.live(&run.id), run.clone());
        let mut open = self.reader.with(move |history| history.waiting(&stored)).await?;
        if let Some(live) = live.or_else(|| self.live(&run.id)) {
            let docket = live.docket.lock();
            let asked: std::collections::HashSet<_> = open.iter().map(|question| question.path.clone()).collect();
            open.extend(docket.carried.iter().filter(|question| !asked.contains(&question.path)).cloned());
            open.retain(|question| docket.rulings.iter().all(|(ruled, _)| ruled != question));
        }
        Ok(open)
    }

    pub async fn resume(self: Arc<Self>, run: PastRun, retry_failed: bool) -> Result<(), Fault> {
        let _alone = self.reopening.lock().await;
        if self.live(&run.id).is_some() {
            return Err(Fault::conflict(format!("run {} is running", run.id), "wait for it to end, or cancel it"));
        }
        self.reopen(run, if retry_failed { Change::RetryFailed } else { Change::Nothing }).await
    }

    /// Rules on the question at a path, if `is_meant` says that it is the one that the person saw.
    pub async fn rule(
        self: Arc<Self>,
        run: PastRun,
        path: String,
        ruling: Ruling,
        is_meant: impl Fn(&Question) -> bool,
    ) -> Result<(), Fault> {
        let _alone = self.reopening.lock().await;
        let look_again = "GET /swarm/checkpoints lists what is waiting now";
        let question = self.waiting(&run).await?.into_iter().find(|question| question.path == path);
        let question = question
            .ok_or_else(|| Fault::not_found(format!("nothing is waiting at `{}`", excerpt(&path, 40)), look_again))?;
        if !is_meant(&question) {
            return Err(Fault::conflict("the checkpoint has changed since you saw it", look_again));
        }
        question
            .admits(&ruling)
            .map_err(|problem| Fault::conflict(problem.to_string(), problem.hint().unwrap_or_default()))?;
        if let Some(live) = self.live.lock().get(&run.id) {
            live.docket.lock().rulings.push((question, ruling));
            return Ok(());
        }
        self.reopen(run, Change::Rule(question, ruling)).await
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
        let job = Job { served, setup, task: run.task.clone(), listener: None, _place: self.place()? };
        let open = move |history: &History| -> Result<_, Fault> {
            let journal = history.resume(&run).map_err(|error| Fault::conflict(error.to_string(), error.hint()))?;
            match change {
                Change::Nothing => {}
                Change::RetryFailed => journal.retry_failed()?,
                Change::Rule(question, ruling) => settle(&journal, &[(question, ruling)])?,
            }
            let feed = Feed::new(run.seconds.wall);
            history.signals(&run, |stored| feed.recall_calls(&stored))?;
            Ok((Docket { carried: journal.waiting()?, rulings: Vec::new() }, journal, feed))
        };
        let (docket, journal, feed) = self.writer.with(open).await?;
        self.launch(job, journal, feed, docket);
        Ok(())
    }

    /// After a pass: stores the rulings that came meanwhile, and gives the journal for the next. With none, the run
    /// is over.
    pub(super) async fn apply_rulings(&self, id: &str, live: &Arc<Live>) -> Option<Journal> {
        let rulings = {
            let (mut list, docket) = (self.live.lock(), live.docket.lock());
            if docket.rulings.is_empty() {
                super::unlist(&mut list, id, live);
                return None;
            }
            docket.rulings.clone()
        };
        let (id, count) = (id.to_owned(), rulings.len());
        let open = move |history: &History| {
            let journal = history.resume(&history.find(&id)?)?;
            settle(&journal, &rulings)?;
            Ok::<_, HistoryError>((journal.waiting()?, journal))
        };
        // If they cannot be stored, their questions are open again.
        let (carried, journal) = self.writer.with(open).await.ok()?;
        let mut docket = live.docket.lock();
        docket.rulings.drain(..count);
        docket.carried = carried;
        Some(journal)
    }
}

/// A ruling holds only for the very question that it was given on.
fn settle(journal: &Journal, rulings: &[(Question, Ruling)]) -> Result<(), HistoryError> {
    let open = journal.waiting()?;
    let mut still_open = rulings.iter().filter(|(question, _)| open.contains(question));
    still_open.try_for_each(|(question, ruling)| journal.answer(std::slice::from_ref(question), ruling))
}
