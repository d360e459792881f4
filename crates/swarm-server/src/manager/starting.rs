//! Starts the run of one task.

use std::sync::Arc;

use swarm_brain::{History, Run, RunSpec, SetupError, Thought};

use super::asked::{self, Asked, Chat, SentFile};
use super::live::{Audience, Job, Started};
use super::pass::Pass;
use super::state::RunManager;
use super::threads::off_thread;
use crate::catalog::Served;
use crate::fault::Fault;
use crate::uploads::{Upload, name_of, unstored};

impl RunManager {
    /// Starts a run, which goes on until it ends or is stopped.
    pub async fn start(self: &Arc<Self>, served: Served, asked: Asked, audience: Audience) -> Result<Started, Fault> {
        asked.check(&served.brain)?;
        let place = self.place()?;
        let Asked { task, chat, files, vars, upload } = asked;
        let mut spec = RunSpec::clone(&served.spec);
        spec.chat = chat;
        spec.asked_vars = vars;
        spec.upload = upload;
        if !files.is_empty() {
            let brain = served.brain.clone();
            spec.attachments = self.with_files(move || asked::attachments(files, &brain)).await?;
        }
        let prepared = self.catalog.prepare(&served, spec).map_err(Fault::of_request)?;
        self.begin(Job { warning: served.warning(), name: served.name, prepared, task, audience }, place).await
    }

    /// The same with the files of an upload, of which the run keeps a copy.
    pub async fn start_with(
        self: &Arc<Self>,
        served: Served,
        mut asked: Asked,
        upload: Upload,
    ) -> Result<Started, Fault> {
        let uploads = self.uploads.clone();
        let read = move || {
            let paths: Vec<_> = upload.table().into_iter().chain(upload.files()).collect();
            Asked::check_number_of_files(paths.len())?;
            let file = |path: &std::path::PathBuf| {
                Ok(SentFile { name: Some(name_of(path)), bytes: std::fs::read(path)?, turn: None })
            };
            let files = paths.iter().map(file).collect::<Result<_, _>>().map_err(unstored)?;
            Ok((files, uploads.keep(&upload)?))
        };
        let (files, kept) = self.with_files(read).await?;
        asked.files = files;
        asked.upload = Some(kept.id.clone());
        self.start(served, asked, Audience::default()).await.inspect_err(|_| kept.delete())
    }

    pub(super) async fn begin(
        self: &Arc<Self>,
        job: Job,
        place: tokio::sync::OwnedSemaphorePermit,
    ) -> Result<Started, Fault> {
        let begin = move |history: &History| -> Result<_, SetupError> {
            let run = job.prepared.start(Some(history), &job.task)?;
            Ok((job, run))
        };
        let (job, run) = self.writer.with(begin).await?;
        let id = run.id().unwrap_or_default().to_owned();
        Ok(self.launch(&id, Some(Pass::Here(job.into(), run.into(), None)), self.new_live(), place))
    }

    /// One call to a brain's first model, which is not stored.
    pub async fn call(self: &Arc<Self>, served: Served, prompt: &str, chat: &Chat) -> Result<Thought, Fault> {
        let _place = self.place()?;
        let bare = off_thread(move || served.bare_model()).await?;
        let Some(bare) = bare.map_err(|error| Fault::internal(error.to_string(), "mend the brain's files"))? else {
            return Ok(Thought::default());
        };
        let manager = self.clone();
        let run = Run::new(&bare).on_event(move |event| manager.metrics.hear(event));
        let run = chat.iter().fold(run, |run, (input, result)| run.after(input, result));
        self.closing.run_until_cancelled(run.think(prompt)).await.ok_or_else(Fault::closed)
    }
}
