//! A signal from its start to its record.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::on_error::transmit_or_recover;
use super::part::Part;
use super::transmitter::{Transmitted, Transmitter};
use crate::Certainty;
use crate::brain::Layer;
use crate::engine::effects::Door;
use crate::engine::inputs::{Material, Scene};
use crate::engine::state::{Baton, Break, Frame, Memory, Stepped, Task};
use crate::journal::Replay;
use crate::stable::to_json;
use crate::text::Text;
use crate::{Event, Fate, Seconds, Signal};

/// What a layer carries from one task to the next.
pub(crate) struct Carried {
    pub memory: Memory,
    pub append_baton: Option<Baton>,
    /// How sure its result was when it ended, which a script that finishes the branch hands on.
    pub certainty: Option<crate::Certainty>,
}

pub(crate) async fn run_signal(
    frame: &Arc<Frame>,
    layer: &Layer,
    task: &Task,
    part: &Part,
    carried: Carried,
) -> (Stepped<Transmitted>, Carried) {
    let began = Instant::now();
    let mut transmitter = begin(frame, layer, task, carried);
    let transmitted = transmit_or_recover(&mut transmitter, part).await;
    transmitter.signal.tasks = transmitted.as_ref().ok().map(|done| done.tasks.len()).filter(|tasks| *tasks > 1);
    let (stored, carried) = end(transmitter, transmitted.as_ref().err(), began).await;
    (stored.and(transmitted), carried)
}

fn begin<'a>(frame: &'a Arc<Frame>, layer: &'a Layer, task: &'a Task, carried: Carried) -> Transmitter<'a> {
    let is_the_runs_own_brain = Arc::ptr_eq(&frame.brain.0, &frame.session().brain().0);
    let signal = Signal {
        path: task.path.to_string(),
        parent: task.origin.signal.as_ref().map(ToString::to_string),
        layer: layer.name.to_string(),
        layer_index: layer.index,
        brain: (!is_the_runs_own_brain).then(|| frame.brain.name().into()),
        task: task.text.clone(),
        certainty: carried.certainty,
        ..Signal::default()
    };
    frame.session().tell(Event::SignalStarted(&signal));
    let path: Text = signal.path.as_str().into();
    let Carried { memory, append_baton, .. } = carried;
    Transmitter {
        door: Door::of_signal(&frame.row, path.clone(), &layer.name, frame.outer.as_ref()),
        scene: Scene { frame, layer, task, path, memory, material: Material::default(), remarks: Mutex::default() },
        signal,
        append_baton,
        task: task.text.clone(),
    }
}

/// Reports and stores the signal. `early` is why it did not come to the end of its steps.
async fn end(transmitter: Transmitter<'_>, early: Option<&Break>, began: Instant) -> (Stepped<()>, Carried) {
    let Transmitter { door, scene, mut signal, append_baton, .. } = transmitter;
    let session = scene.session();
    let ledger = door.close();
    let remarks = scene.remarks.into_inner();
    match (early, signal.fate) {
        (Some(Break::Finish(text)), _) => {
            signal.fate = Fate::Finished;
            signal.result = Some(text.clone());
            signal.certainty = Certainty::weakest([signal.certainty, remarks.certainty_at_finish]);
        }
        (Some(Break::Drop), Fate::Done | Fate::Kept) => signal.fate = Fate::Dropped,
        (Some(Break::Suspend), _) if ledger.is_waiting => signal.fate = Fate::Waiting,
        (Some(Break::Suspend), Fate::Done | Fate::Kept) => signal.fate = Fate::Suspended,
        _ => {}
    }
    signal.usage = remarks.spent.usage;
    signal.notes = remarks.notes;
    signal.ballots = remarks.ballots;
    signal.failed_tries = remarks.failed_tries;
    signal.seconds = Seconds { wall: began.elapsed().as_secs_f64(), model: remarks.spent.seconds };
    session.tell(Event::SignalEnded(&signal));

    let mut stored = Ok(());
    if let Some(journal) = &session.options.journal {
        let written = journal.write_signal(scene.task.path.position(), to_json(&signal), &ledger.effects);
        stored = session.stored(written.await);
        // A script has gone past these faults, and how the signal ended rests on them.
        if matches!(early, None | Some(Break::Drop | Break::Finish(_))) {
            stored = stored.and(session.mark(ledger.faults, Replay::FailureKept).await);
        }
    }
    let certainty = signal.certainty;
    if session.options.keep_signals {
        scene.frame.row.log.lock().signals.push(signal);
    }
    (stored, Carried { memory: scene.memory, append_baton, certainty })
}
