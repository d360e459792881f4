//! Goes on with stored runs, and rules on their checkpoints.
//!
//! A ruling is stored before it is acknowledged. If a pass is under way, another follows it and takes the ruling up.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use swarm_brain::{History, PastRun, PreparedRun, Question, Resumption, Ruling, Run, RunSpec, SetupError};

use super::{Live, RunManager, ServedRun};
use crate::catalog::Served;
use crate::fault::{Fault, WHAT_IS_WAITING, excerpt};
use crate::feed::Feed;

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
        let mut resumption = Resumption::default();
        resumption.retry_failed = retry_failed;
        self.reopen(run, resumption).await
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
        question.check(&ruling).map_err(SetupError::from)?;
        let Some(live) = self.live(&run.id) else {
            let mut resumption = Resumption::default();
            resumption.ruling = Some((vec![question], ruling));
            return self.reopen(run, resumption).await;
        };
        self.writer.with(move |history| history.answer(&run, &question, &ruling)).await?;
        live.has_new_ruling.store(true, Ordering::Release);
        Ok(())
    }

    pub async fn can_resume(&self, run: &PastRun) -> Result<bool, Fault> {
        Ok(self.spec_and_brain(run).await?.is_some())
    }

    /// How a run was set up, if a served brain can go on with it.
    async fn spec_and_brain(&self, run: &PastRun) -> Result<Option<(RunSpec, Served)>, Fault> {
        let run = run.clone();
        let read = move |history: &History| match RunSpec::of(history, &run) {
            Err(SetupError::History(error)) => Err(error),
            spec => Ok(spec.ok()),
        };
        let spec = self.reader.with(read).await?;
        Ok(spec.and_then(|spec| self.catalog.serving(&spec).map(|served| (spec, served))))
    }

    async fn reopen(self: &Arc<Self>, run: PastRun, resumption: Resumption) -> Result<(), Fault> {
        let (spec, served) = self.spec_and_brain(&run).await?.ok_or_else(|| {
            let message =
                format!("run {} is a batch, or began with another brain or other flags than are served", run.id);
            Fault::conflict(message, format!("go on with `swarm resume {}`", run.id))
        })?;
        let prepared = Arc::new(self.catalog.prepare(&served, spec)?);
        let job = ServedRun {
            name: served.name,
            prepared: prepared.clone(),
            task: run.task.clone(),
            audience: Default::default(),
            _place: self.place()?,
        };
        let open = move |history: &History| -> Result<_, SetupError> {
            let resumed = prepared.resume(history.resume(&run)?, &run, &resumption)?;
            let feed = Feed::new(run.seconds.wall);
            history.signals(&run, |stored| feed.recall_calls(&stored))?;
            Ok((resumed, feed))
        };
        let (resumed, feed) = self.writer.with(open).await?;
        self.launch(job, resumed, feed);
        Ok(())
    }

    /// After a pass: gives another if a ruling has come meanwhile. Otherwise the run is over.
    pub(super) async fn next_pass(&self, id: &str, live: &Arc<Live>, prepared: Arc<PreparedRun>) -> Option<Run> {
        {
            // A ruling that is being stored has seen the run as live, and counts on it to go on.
            let _alone = self.reopening.lock().await;
            if !live.has_new_ruling.swap(false, Ordering::Acquire) {
                super::unlist(&mut self.live.lock(), id, live);
                return None;
            }
        }
        let id = id.to_owned();
        let resume = move |history: &History| {
            let run = history.find(&id)?;
            prepared.resume(history.resume(&run)?, &run, &Resumption::default())
        };
        self.writer.with(resume).await.ok()
    }
}

fn choose(mut open: Vec<Question>, place: &str, is_meant: impl Fn(&Question) -> bool) -> Result<Question, Fault> {
    open.retain(|question| question.path == place || question.id == place);
    if open.is_empty() {
        return Err(Fault::not_found(format!("nothing is waiting at `{}`", excerpt(place, 40)), WHAT_IS_WAITING));
    }
    open.retain(is_meant);
    match open.pop() {
        None => Err(Fault::conflict("the checkpoint has changed since you saw it", WHAT_IS_WAITING)),
        Some(only) if open.is_empty() => Ok(only),
        Some(_) => Err(Fault::conflict(
            format!("{} questions wait at `{place}`", open.len() + 1),
            "give the `id` of one in place of the path",
        )),
    }
}
