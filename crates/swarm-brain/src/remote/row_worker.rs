//! One of a worker's brains, and the rows that come to it.

use std::sync::Arc;

use swarm_models::PictureFile;
use tokio::sync::Mutex;

use super::messages::{LARGEST_REPORT, PICTURES_COLUMN, weigh};
use super::{Report, RowOrder, admit};
use crate::engine::inputs::Intake;
use crate::engine::run::{Start, think_row};
use crate::engine::state::Session;
use crate::{Brain, Event, Host, Problem, Run, Status, Thought};

const ROWS_WITHOUT_MODELS: usize = 8;
const MOST_ROWS: usize = 256;

/// Runs rows of any batch, and stores nothing.
pub struct RowWorker {
    /// What the rows pass through.
    pub brain: Brain,
    warn: fn(&str),
    /// Rows share it, so that a warning is given once.
    session: Mutex<Option<Arc<Session>>>,
}

impl RowWorker {
    /// A worker that tells `warn` of its hosts' faults.
    ///
    /// # Errors
    /// As [`admit`].
    pub fn new(brain: Brain, warn: fn(&str)) -> Result<Self, Problem> {
        admit(&brain).map(|()| Self { brain, warn, session: Mutex::default() })
    }

    /// How many rows to hold: enough that no slot idles between two, and so few that other workers get their share.
    pub fn rows(&self) -> usize {
        match self.brain.hosts().iter().map(Host::slots).sum::<usize>() {
            0 => ROWS_WITHOUT_MODELS,
            slots => (slots + slots.div_ceil(2)).min(MOST_ROWS),
        }
    }

    /// Passes a row through the brain. Dropping the future cancels its calls.
    ///
    /// # Errors
    /// If this machine's hosts have stayed away, so that another should try.
    pub async fn think(&self, order: RowOrder) -> Result<Report, Problem> {
        let RowOrder { row, task, mut columns, pictures, are_pictures_read } = order;
        columns.retain(|(name, _)| name != PICTURES_COLUMN);
        if row == 0 || columns.iter().any(|(name, _)| !self.brain.0.vars.contains_key(name)) {
            return Ok(Report::failure("the worker was sent no row of this brain".to_owned()));
        }
        let session = self.session().await;
        let pictures = pictures.iter().map(PictureFile::picture).collect();
        let intake = Intake { task, pictures, are_pictures_read, chat: Vec::new() };
        let thought = think_row(Start { columns, turn: row as usize, ..Start::of(&session, row, intake) }).await;
        if let Some(problem) =
            thought.error.clone().filter(|_| thought.status == Status::Limited && session.is_stopping())
        {
            return Err(problem);
        }
        let usage = thought.usage;
        let seconds = thought.seconds;
        let report = Report::from(thought);
        Ok(match weigh("result", &report, LARGEST_REPORT) {
            Ok(_) => report,
            Err(fault) => Thought { usage, seconds, ..session.failed(fault.into()) }.into(),
        })
    }

    async fn session(&self) -> Arc<Session> {
        let mut kept = self.session.lock().await;
        let warn = self.warn;
        if let Some(session) = kept.as_ref().filter(|session| !session.is_stopping()) {
            return session.clone();
        }
        let mut run = Run::new(&self.brain).on_event(move |event| {
            if let Event::Warning(text) = event {
                warn(text);
            }
        });
        run.options.is_on_worker = true;
        kept.insert(Session::begin(run.options, true).await).clone()
    }
}
