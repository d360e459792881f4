//! Prepares another pass over a stored run.

use std::sync::Arc;

use swarm_brain::{Choices, History, PastRun, Resumption, RunSpec, SetupError, workbench};

use super::live::{Audience, Job, Live};
use super::pass::Pass;
use super::state::RunManager;
use crate::catalog::Served;
use crate::fault::{Fault, excerpt};

/// A person at the page may raise these. The others guard the server.
const BUDGETS: [&str; 6] = ["Calls", "TotalCalls", "Tokens", "Cost", "Time", "Signals"];

/// What a pass is for.
#[derive(Default)]
pub(crate) struct Wish {
    /// Whether it is only to act on rulings, and need not go on with anything else.
    pub is_for_rulings: bool,
    pub retry_failed: bool,
    /// A name and a value.
    pub limit: Option<(String, String)>,
}

impl Wish {
    pub fn for_rulings() -> Self {
        Self { is_for_rulings: true, ..Self::default() }
    }

    fn check(&self, served: &Served) -> Result<(), Fault> {
        let Some((name, _)) = &self.limit else { return Ok(()) };
        let is_it = |other: &str| other.replace(['_', '-', ' '], "").eq_ignore_ascii_case(name);
        if !BUDGETS.into_iter().any(is_it) {
            let message = format!("`{}` is no limit that can be raised here", excerpt(name, 40));
            return Err(Fault::bad(message, format!("give one of {}", BUDGETS.join(", "))));
        }
        if served.spec.choices.limits.iter().any(|(given, _)| is_it(given)) {
            let message = format!("the server was started with a limit on `{name}`");
            return Err(Fault::conflict(message, "have it started with a higher one"));
        }
        Ok(())
    }

    fn as_flags(&self) -> Vec<String> {
        let limit = self.limit.iter().map(|(name, value)| format!("--limit={name}={value}"));
        limit.chain(self.retry_failed.then(|| "--retry-failed".into())).collect()
    }
}

/// Whether it needs neither another folder nor workers, and writes no file of rows or scores.
pub(super) fn can_go_on_here(spec: &RunSpec, served: &Served) -> bool {
    spec.folder == served.spec.folder
        && spec.workers.is_none()
        && !spec.only_learns
        && spec.batch.as_ref().is_none_or(|batch| batch.output.is_none())
        && spec.evaluation.as_ref().is_none_or(|evaluation| evaluation.output.is_none() && evaluation.report.is_none())
        && spec.tuning.as_ref().is_none_or(|tuning| tuning.report.is_none())
}

impl RunManager {
    /// `job` is that of the pass before, if this process has just made one.
    pub(super) async fn reopen(
        self: &Arc<Self>,
        id: &str,
        wish: Wish,
        job: Option<Arc<Job>>,
        live: &Live,
    ) -> Result<Pass, Fault> {
        let wanted = id.to_owned();
        let run = self.reader.with(move |history| history.find(&wanted)).await?;
        let is_the_first = job.is_none();
        let job = match job {
            Some(job) => job,
            None => {
                let (spec, served) = self.require_spec_and_brain(&run).await?;
                wish.check(&served)?;
                if !can_go_on_here(&spec, &served) {
                    // This finds out whether another process has it.
                    self.writer.with(move |history| history.resume(&run).map(drop)).await?;
                    return Ok(Pass::Command(wish.as_flags()));
                }
                Arc::new(self.job_of(&run, spec, served, &wish).await?)
            }
        };
        let feed = live.feed.clone();
        let open = move |history: &History| -> Result<Pass, SetupError> {
            let mut journal = history.resume(&run)?;
            if is_the_first && job.prepared.spec().is_one_task() {
                feed.set_clock(run.seconds.wall);
                history.signals(&run, |stored| feed.recall_calls(&stored))?;
            }
            if wish.is_for_rulings {
                match workbench::resume_ruled_rows(&job.prepared, journal, &run)? {
                    Ok((resumed, rows)) => return Ok(Pass::Here(job, resumed.into(), Some(rows))),
                    Err(unused) => journal = unused,
                }
            }
            let mut resumption = Resumption::default();
            resumption.retry_failed = wish.retry_failed;
            let resumed = job.prepared.resume(journal, &run, &resumption)?;
            Ok(Pass::Here(job, resumed.into(), None))
        };
        self.writer.with(open).await
    }

    async fn job_of(
        self: &Arc<Self>,
        run: &PastRun,
        mut spec: RunSpec,
        served: Served,
        wish: &Wish,
    ) -> Result<Job, Fault> {
        let mut later = Choices::default();
        later.limits.extend(wish.limit.clone());
        spec.amend(later)?;
        let manager = self.clone();
        let task = run.task.clone();
        let prepare = move || {
            let prepared = manager.catalog.prepare(&served, spec).map_err(Fault::of_request)?;
            Ok(Job { warning: served.warning(), name: served.name, prepared, task, audience: Audience::default() })
        };
        self.with_files(prepare).await
    }
}
