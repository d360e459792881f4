//! `Escalate`: turns to other models when a layer's own give no result that it can trust.

use super::attempts::take_sample;
use super::decide::{Decided, decide};
use super::prompt::Brief;
use crate::engine::effects::Door;
use crate::engine::inputs::Input;
use crate::engine::state::{Break, Cause, Draft, Stepped};
use crate::text::excerpt;

/// The result of the layer's own models, or else that of the first model under `Escalate` that has one.
pub(crate) async fn result_of_models(door: &Door<'_>, brief: &Brief<'_>, input: Input<'_>) -> Stepped<Draft> {
    let layer = input.scene.layer;
    let seat = input.scene.task.turn % layer.neurons.len();
    let first = match &layer.decide {
        Some(settings) => Box::pin(decide(door, settings, brief, input)).await,
        None => take_sample(door, &layer.neurons[seat], seat, brief, input).await.map(Decided::Settled),
    };
    let fallback = match first {
        Ok(Decided::Settled(draft)) if !draft.is_unsure() => return Ok(as_chosen(draft, input)),
        Ok(Decided::Settled(unsure)) => Ok(unsure),
        Ok(Decided::ShortOfItsLead(leader)) => Ok(leader),
        Err(Break::Fail(failure)) if failure.cause == Cause::Replies => Err(Break::Fail(failure)),
        Err(end) => return Err(end),
    };
    Box::pin(escalate(door, fallback, seat, brief, input)).await
}

/// Marks the sample that the draft is, if it is one.
fn as_chosen(draft: Draft, input: Input<'_>) -> Draft {
    let ballots = &mut input.scene.remarks.lock().ballots;
    let chosen = ballots.iter_mut().find(|ballot| ballot.result.as_ref() == Some(&draft.text));
    chosen.into_iter().for_each(|ballot| ballot.chosen = true);
    draft
}

/// For the note on an escalation.
fn doubt_of(draft: Option<&Draft>) -> String {
    let Some(draft) = draft.filter(|draft| draft.is_unsure()) else { return String::new() };
    let confidence = draft.certainty.and_then(|certainty| certainty.confidence);
    let confidence = confidence.map_or("no confidence".into(), |confidence| format!("a confidence of {confidence}"));
    format!(", since `{}` had {confidence}", excerpt(&draft.text, 60))
}

/// `fallback` is what stands if no model does better.
async fn escalate(
    door: &Door<'_>,
    mut fallback: Stepped<Draft>,
    seat: usize,
    brief: &Brief<'_>,
    input: Input<'_>,
) -> Stepped<Draft> {
    let scene = input.scene;
    let own_samples = scene.layer.decide.as_ref().map_or(1, |decide| decide.samples as u32);
    for (sample, neuron) in (own_samples..).zip(&scene.layer.escalate) {
        scene.note(format!("escalated to `{}`{}", neuron.model.name, doubt_of(fallback.as_ref().ok())));
        let mut failure = match take_sample(door, neuron, seat, brief, input.in_sample(sample)).await {
            Err(Break::Fail(failure)) => failure,
            Ok(draft) if draft.is_unsure() => {
                fallback = Ok(draft);
                continue;
            }
            escalated => return escalated,
        };
        if let (Ok(standing), Cause::Replies) = (&fallback, failure.cause) {
            let what = if standing.is_unsure() { "an unsure result" } else { "a vote's leader" };
            scene.warn(&format!("{what} stands, since `Escalate` failed: {}", failure.problem));
            continue;
        }
        let earlier = match fallback {
            Ok(leader) => Some(leader),
            Err(Break::Fail(earlier)) => earlier.last,
            Err(_) => None,
        };
        failure.last = failure.last.or(earlier);
        // The next model may have a host that is up, but a faulty script would fail it too.
        if failure.cause == Cause::Brain {
            return Err(Break::Fail(failure));
        }
        fallback = Err(Break::Fail(failure));
    }
    fallback.map(|standing| as_chosen(standing, input))
}
