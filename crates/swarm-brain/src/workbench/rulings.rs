//! Acts on a batch's rulings without going through its other rows, and takes a ruling back.

use crate::engine::steps::lesson_id;
use crate::{
    Brain, History, Journal, PastRun, PreparedRun, Problem, ProblemKind, Run, SetupError, Status, Table, Work,
};

/// A pass over the rows that have new rulings. The journal comes back if only a whole pass will do: an output is
/// written from all rows, and appends keep their order.
pub fn resume_ruled_rows(
    prepared: &PreparedRun,
    mut journal: Journal,
    run: &PastRun,
) -> Result<Result<(Run, Table), Journal>, SetupError> {
    let spec = prepared.spec();
    let has_no_output = spec.workers.is_none() && spec.batch.as_ref().is_some_and(|batch| batch.output.is_none());
    let history = journal.history();
    let (Work::Batch(table), true) = (prepared.work(), has_no_output && !prepared.brain().appends()) else {
        return Ok(Err(journal));
    };
    let Some(counts) = journal.row_counts()? else { return Ok(Err(journal)) };

    let ending = history.facts(run)?.ending;
    let as_before = run.error.clone().map(|message| Problem { kind: ending.problem, message, hint: ending.hint });
    let of_other_rows = match (counts.has_unfinished_rows, run.status.as_str(), counts.first_error) {
        (true, "limited", _) => (Status::Limited, as_before),
        (true, "failed", _) => (Status::Failed, as_before),
        (true, ..) => (Status::Interrupted, None),
        (false, _, Some(first)) if counts.failed > 0 => {
            let message = format!("{} of {} rows failed; the first: {first}", counts.failed, table.len());
            (Status::Failed, Some(as_before.filter(|_| run.status == "failed").unwrap_or(message.into())))
        }
        _ => (Status::Done, None),
    };
    journal.keep_rows_of_no_output(table.columns())?;
    journal.confine_to(counts.due.clone());
    let mut resumed = prepared.stored_run(journal, "");
    resumed.options.of_other_rows = Some(of_other_rows);
    Ok(Ok((resumed, table.only(counts.due))))
}

/// Opens a question again, and withdraws what its ruling has taught. No pass may be at work on its signal. It blocks.
pub fn undo(history: &History, run: &str, question: &str, brain: &Brain) -> Result<(), Problem> {
    let ruling = history.ruling_to_undo(run, question)?;
    let lesson = lesson_id(run, Some(ruling.entry), &ruling.path);
    for brain in brain.family() {
        for body in &brain.0.world.knowledge {
            body.withdraw(&lesson).map_err(|problem| Problem { kind: ProblemKind::WrongRuling, ..problem })?;
        }
    }
    Ok(history.undo(&ruling)?)
}
