//! `Teach`: a ruling becomes an example, for the runs that begin later.

use std::sync::Arc;

use serde_json::json;

use crate::Problem;
use crate::engine::effects::{Door, Kind, Occasion};
use crate::engine::inputs::Input;
use crate::engine::state::{Break, Row, Session, Stepped};
use crate::journal::{EntryId, Journal};
use crate::stable::mix;
use crate::threads::off_thread;
use crate::world::{Knowledge, Lesson};

pub(super) async fn teach(door: &Door<'_>, body: &Arc<Knowledge>, result: String, input: Input<'_>) -> Stepped<()> {
    let scene = input.scene;
    let options = &scene.session().options;
    // Rows that are being scored or tested must not become examples.
    if options.is_measured || options.rehearsal.is_some() {
        return Ok(());
    }
    if input.task.trim().is_empty() || result.trim().is_empty() {
        scene.warn("a ruling is not taught, since its task or its result has no text; `OCR` gives a picture one");
        return Ok(());
    }
    lessons_known_to(&scene.frame.row.session, body).await?;
    let request = json!({"teach": body.name, "task": input.task, "result": result});
    let ticket = door.ticket(Kind::Lesson, input.occasion, &request);
    let id = lesson_id(&scene.session().id, door.last_entry(), &scene.path);
    let lesson = Lesson { task: input.task.into(), result: result.into(), id, withdraws: None };
    // Otherwise `OnError` could pass over a person's work, and a batch would keep the failure.
    let add = async { body.teach(lesson).await.inspect_err(|problem| scene.session().abandon(problem.clone())) };
    door.read_effect(ticket, &request, add).await
}

/// The same ruling has the same id in every pass, so a kill teaches nothing twice. Without a journal it has no entry.
pub(crate) fn lesson_id(run: &str, ruling: Option<EntryId>, path: &str) -> String {
    format!("{run}-{:016x}", ruling.map_or_else(|| mix(&path), |entry| mix(&entry)))
}

/// How many lines of taught examples there were when the run, or its latest update, first needed them. None stands for
/// all that there are at any time.
pub(super) async fn lessons_known_to(session: &Arc<Session>, body: &Arc<Knowledge>) -> Result<Option<u32>, Problem> {
    let Some(file) = body.taught_file().filter(|_| !session.options.is_on_worker) else { return Ok(None) };
    let known = session.lessons_known.lock().entry(file).or_default().clone();
    let count = async || {
        let row = Row::of_all(session);
        let door = Door::of_row(&row, "examples");
        let update = session.options.journal.as_ref().map(Journal::mark_of_update);
        let request = json!({"lessons_beside": body.paths(), "update": update});
        let ticket = door.ticket(Kind::Lesson, Occasion::default(), &request);
        let body = body.clone();
        match door.read_effect(ticket, &request, off_thread(move || body.taught_lines())).await {
            Ok(lines) => Ok(lines),
            Err(Break::Fail(failure)) => Err(failure.problem),
            Err(_) => Err("the run has stopped".to_owned().into()),
        }
    };
    known.get_or_try_init(count).await.map(|lines| Some(*lines))
}
