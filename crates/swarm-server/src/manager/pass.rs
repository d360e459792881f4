//! Makes one pass over a run, of whichever kind.

use std::process::Stdio;
use std::sync::Arc;

use serde_json::json;
use swarm_brain::{Estimator, Event, Fate, History, Run, Status, Table, Thought, Work, workbench};

use super::live::{Job, Live};
use super::state::RunManager;
use crate::fault::{Fault, excerpt};

/// The exit code with which the command refuses to begin.
const REFUSED: i32 = 2;

pub(super) enum Pass {
    /// With a table, it is over those rows alone.
    Here(Arc<Job>, Box<Run>, Option<Table>),
    /// By `swarm resume` with these flags. The command can enter another folder, and writes the files that it was told
    /// to.
    Command(Vec<String>),
}

impl RunManager {
    /// Gives None after a pass of the command.
    pub(super) async fn make_pass(
        self: &Arc<Self>,
        id: &str,
        pass: Pass,
        live: &Arc<Live>,
    ) -> Result<Option<Thought>, Fault> {
        match pass {
            Pass::Here(job, run, rows) => Ok(Some(self.pass_here(&job, *run, rows, live).await)),
            Pass::Command(flags) => self.pass_of_the_command(id, flags, live).await.map(|()| None),
        }
    }

    async fn pass_here(self: &Arc<Self>, job: &Job, run: Run, rows: Option<Table>, live: &Arc<Live>) -> Thought {
        let watcher = self.observer.watch(job.prepared.brain());
        let hearers = (self.clone(), live.clone(), watcher.clone(), job.audience.listener.clone());
        let mut run = run.on_event(move |event| {
            let (manager, live, watcher, listener) = &hearers;
            if let Event::SignalEnded(signal) = event
                && signal.fate == Fate::Waiting
            {
                live.left_waiting.lock().insert(signal.path.clone());
            }
            manager.metrics.hear(event);
            live.feed.hear(event);
            watcher.hear(event);
            listener.iter().for_each(|listener| listener(event));
        });
        if job.audience.is_streamed {
            run = run.streamed();
        }
        if let Some(warning) = &job.warning {
            run = workbench::warn(run, warning);
        }
        let interrupter = run.interrupter();
        let mut working = std::pin::pin!(self.work(job, run, rows.as_ref(), live));
        let thought = match live.stop.run_until_cancelled(&mut working).await {
            Some(thought) => thought,
            None => {
                interrupter.interrupt();
                working.await
            }
        };
        watcher.end(&thought);
        self.metrics.end(&job.name, &thought);
        thought
    }

    async fn work(&self, job: &Job, run: Run, rows: Option<&Table>, live: &Live) -> Thought {
        let is_sample = job.prepared.spec().batch.as_ref().is_some_and(|batch| batch.rows.is_some());
        match job.prepared.work() {
            Work::Batch(table) if is_sample && rows.is_none() => Box::pin(self.estimate(job, run, table)).await,
            Work::Batch(table) => Box::pin(run.batch(rows.unwrap_or(table), |_, _| Ok(()))).await,
            Work::Evaluation(evaluation) => Box::pin(run.evaluate(evaluation, |_, _, _| Ok(()))).await.0,
            Work::Tuning(tuning) => Box::pin(run.tune(tuning, |sentence| live.feed.note(sentence))).await.0,
            _ => run.think(&job.task).await,
        }
    }

    async fn estimate(&self, job: &Job, run: Run, sample: &Table) -> Thought {
        let mut estimator = Estimator::new(job.prepared.brain(), sample);
        let add = |_: &_, row: &Thought| {
            estimator.add(row);
            Ok(())
        };
        let thought = run.batch(sample, add).await;
        if let Some(all) = estimator.finish(thought.seconds.wall).filter(|_| thought.status != Status::Interrupted) {
            let report = json!({"rows": all.rows, "sampled": all.sampled, "usage": all.usage, "seconds": all.seconds});
            let id = thought.run.clone();
            if let Err(fault) = self.writer.with(move |history| history.write_report(&id, &report)).await {
                self.setbacks.lock().insert(thought.run.clone(), fault);
            }
        }
        thought
    }

    async fn pass_of_the_command(&self, id: &str, flags: Vec<String>, live: &Live) -> Result<(), Fault> {
        let mut command = tokio::process::Command::new(&self.program);
        command.args(["resume", id]).args(flags).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        let hint = format!("go on with `swarm resume {id}`");
        let unstarted = |error| Fault::internal(format!("{} cannot be run: {error}", self.program.display()), &hint);
        let child = command.kill_on_drop(true).spawn().map_err(unstarted)?;
        let Some(ended) = live.stop.run_until_cancelled(child.wait_with_output()).await else { return Ok(()) };
        let ended = ended.map_err(unstarted)?;

        let run = self.find(id).await?;
        let feed = live.feed.clone();
        let recall = move |history: &History| {
            history.signals(&run, |stored| feed.recall(&stored))?;
            history.find(&run.id)
        };
        let has_told_why = self.reader.with(recall).await?.error.is_some();
        match ended.status.code() {
            Some(code) if code == REFUSED || code == 1 && !has_told_why => {
                Err(Fault::conflict(excerpt(String::from_utf8_lossy(&ended.stderr).trim(), 2000), hint))
            }
            _ => Ok(()),
        }
    }
}
