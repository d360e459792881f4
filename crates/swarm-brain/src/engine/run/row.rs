//! Passes the first task of a row through its brain, and makes the record of that.

use std::sync::Arc;

use tokio::time::Instant;

use crate::engine::flow::{run_inner_brain, start_flow};
use crate::engine::inputs::Intake;
use crate::engine::state::{Frame, Row, Session, Task, Yield};
use crate::report::Spending;
use crate::signal_path::{Segment, SignalPath, position};
use crate::text::Text;
use crate::{Brain, Detail, Seconds, Status, Thought};

/// What a row begins with.
pub(crate) struct Start {
    pub session: Arc<Session>,
    pub number: u32,
    pub brain: Brain,
    pub intake: Intake,
    /// Its first place in the round robin.
    pub turn: usize,
    /// They override the brain's `Vars`.
    pub columns: Vec<(String, Text)>,
}

impl Start {
    pub fn new(session: &Arc<Session>, number: u32, task: Text) -> Self {
        Self::of(session, number, Intake { task, chat: session.options.chat.clone(), ..Intake::default() })
    }

    pub fn of(session: &Arc<Session>, number: u32, intake: Intake) -> Self {
        Self { session: session.clone(), number, brain: session.brain().clone(), intake, turn: 0, columns: Vec::new() }
    }
}

pub(crate) async fn think_row(Start { session, number, brain, intake, turn, columns }: Start) -> Thought {
    let Intake { task: input, pictures, are_pictures_read, chat } = intake;
    let began = Instant::now();
    let spent = match &session.options.journal {
        Some(journal) => session.stored(journal.spent_on(number).await).unwrap_or_default(),
        None => Spending::default(),
    };
    let row = Arc::new(Row::new(&session, number, spent));
    let mut frame = Frame::new(row.clone(), brain, input.clone(), chat, run_inner_brain);
    frame.pictures = pictures;
    frame.are_pictures_read = are_pictures_read;
    let asked = session.options.asked_vars.iter().filter(|(name, _)| frame.vars.contains_key(name));
    let columns: Vec<_> = asked.map(|(name, value)| (name.clone(), value.as_str().into())).chain(columns).collect();
    if !columns.is_empty() {
        frame.columns = columns.iter().map(|(name, _)| name.clone()).collect();
        Arc::make_mut(&mut frame.vars).extend(columns);
    }
    let path = SignalPath::default().child(Segment::Task, number as usize - 1);
    let flowed = start_flow(Arc::new(frame), Task { text: input, path, turn, ..Task::default() }).await;
    record_of(&row, flowed, began)
}

fn record_of(row: &Row, flowed: Yield, began: Instant) -> Thought {
    let mut log = std::mem::take(&mut *row.log.lock());
    log.skipped.sort_by_cached_key(|skipped| position(&skipped.path));
    log.waiting.sort_by_cached_key(|question| position(&question.path));
    log.signals.sort_by_cached_key(|signal| position(&signal.path));
    let mut thought = Thought {
        run: row.session.id.clone(),
        status: if log.waiting.is_empty() && !log.queued { Status::Done } else { Status::Waiting },
        skipped: log.skipped,
        waiting: log.waiting,
        reviewed: log.is_reviewed,
        signals: log.signals,
        usage: log.spent.usage,
        seconds: Seconds { wall: began.elapsed().as_secs_f64(), model: log.spent.seconds },
        ..Thought::default()
    };
    for Task { text, origin, .. } in flowed.leaves {
        thought.results.push(text.as_ref().into());
        thought.details.push(Detail {
            path: origin.signal.map(|path| path.to_string()).unwrap_or_default(),
            model: origin.model.as_deref().map(Into::into),
            agreement: origin.agreement,
            certainty: origin.certainty,
            fields: origin.fields.map(Arc::unwrap_or_clone).unwrap_or_default(),
            cut: origin.cut,
        });
    }
    if let Some((status, problem)) = flowed.failure.map(|failure| (Status::Failed, failure.problem)).or(log.stop) {
        thought.status = status;
        thought.error = Some(problem);
    }
    if flowed.suspended && thought.status != Status::Failed {
        row.session.overrule(&mut thought);
    }
    thought
}
