//! `OnError`: what becomes of a task that fails in a layer.

use super::part::Part;
use super::transmitter::{Transmitted, Transmitter};
use crate::Certainty;
use crate::brain::OnError;
use crate::engine::state::{Break, Draft, Failure, Stepped};
use crate::journal::Replay;
use crate::{Fate, Skipped};

pub(super) async fn transmit_or_recover(transmitter: &mut Transmitter<'_>, part: &Part) -> Stepped<Transmitted> {
    let failure = match transmitter.transmit(part).await {
        Err(Break::Fail(failure)) => failure,
        other => return other,
    };
    Box::pin(recover(transmitter, failure, part)).await
}

async fn recover(transmitter: &mut Transmitter<'_>, mut failure: Box<Failure>, part: &Part) -> Stepped<Transmitted> {
    let on_error = transmitter.scene.layer.on_error;
    let mut last_attempt = failure.last.take().filter(|_| on_error == OnError::Keep);
    // What has failed is never sure.
    if let Some(kept) = &mut last_attempt {
        let own = transmitter.scene.layer.least_confidence.map(|_| Certainty::UNKNOWN);
        kept.certainty = Certainty::weakest([transmitter.scene.task.origin.certainty, kept.certainty, own]);
    }
    if on_error == OnError::Fail {
        return Err(fail(transmitter, failure).await?);
    }
    go_past(transmitter, failure, last_attempt.as_ref()).await?;
    let failure = match transmitter.conclude(last_attempt.ok_or(Break::Drop)?, part).await {
        Err(Break::Fail(failure)) => failure,
        other => return other,
    };
    // A kept attempt that fails a later step is skipped after all.
    transmitter.scene.frame.row.log.lock().skipped.retain(|skipped| skipped.path != transmitter.signal.path);
    go_past(transmitter, failure, None).await?;
    Err(Break::Drop)
}

fn note_failure(transmitter: &mut Transmitter<'_>, failure: &mut Failure, fate: Fate) {
    failure.entries.append(&mut transmitter.door.take_entries_to_blame(failure.cause));
    transmitter.signal.error = Some(failure.problem.message.clone());
    transmitter.signal.fate = fate;
}

/// Stops the run, or in a batch the row. In a brain inside another, the outer layer decides.
async fn fail(transmitter: &mut Transmitter<'_>, mut failure: Box<Failure>) -> Stepped<Break> {
    note_failure(transmitter, &mut failure, Fate::Failed);
    let scene = &transmitter.scene;
    let session = scene.session();
    if scene.frame.outer.is_some() {
        failure.problem = failure.problem.about(format_args!("layer `{}`", scene.layer.name));
        return Ok(Break::Fail(failure));
    }
    failure.problem = failure.problem.about(format_args!("layer `{}`, task {}", scene.layer.name, scene.path));
    // A batch goes past a failed row.
    let replay = if session.batch { Replay::FailureKept } else { Replay::RetryOnResume };
    session.mark(std::mem::take(&mut failure.entries), replay).await?;
    if !session.batch {
        scene.frame.row.halt.cancel();
    }
    Ok(Break::Fail(failure))
}

async fn go_past(transmitter: &mut Transmitter<'_>, mut failure: Box<Failure>, kept: Option<&Draft>) -> Stepped<()> {
    note_failure(transmitter, &mut failure, if kept.is_some() { Fate::Kept } else { Fate::Skipped });
    let scene = &transmitter.scene;
    scene.session().mark(failure.entries, Replay::FailureKept).await?;
    scene.frame.row.log.lock().skipped.push(Skipped {
        path: scene.path.to_string(),
        layer: scene.layer.name.to_string(),
        error: failure.problem.message,
        kept: kept.is_some(),
    });
    Ok(())
}
