//! `Attempts`: for one sample, calls a model, checks the reply, and tries again with the reason.

use super::confidence::{Grounds, is_rated_alone, rate};
use super::neuron::ask_neuron;
use super::prompt::Brief;
use super::qa::change_and_check;
use crate::brain::Neuron;
use crate::engine::calls::{Correction, counted_attempts};
use crate::engine::effects::Door;
use crate::engine::inputs::Input;
use crate::engine::state::{Break, Cause, Draft, Stepped};

/// A longer reason, such as a compiler's whole output, would crowd out the task.
const LONGEST_REASON: usize = 4000;

/// What a layer without a model makes of its task. Nothing could change on a second attempt.
pub(crate) async fn result_without_model(door: &Door<'_>, input: Input<'_>) -> Stepped<Draft> {
    let material = &input.scene.material;
    let text = match material.pieces.is_empty() {
        true => input.task.into(),
        false => input.scene.within_size(material.as_result().into(), "the research")?,
    };
    let mut draft = Draft { text, ..Draft::default() };
    let Some(why) = change_and_check(door, &mut draft, input).await? else { return Ok(draft) };
    let message = format!("`QA` refused the result: {why}");
    Err(Break::fail(Cause::Brain, message, "`OnError: skip` drops such tasks").keeping(Some(draft)))
}

/// `seat` is the position of the neuron whose conversation the sample belongs to.
pub(super) async fn take_sample(
    door: &Door<'_>,
    neuron: &Neuron,
    seat: usize,
    brief: &Brief<'_>,
    mut input: Input<'_>,
) -> Stepped<Draft> {
    let scene = input.scene;
    // A learned model would only say the same again.
    let attempts = if neuron.model.specialty().is_some() { 1 } else { scene.layer.attempts };
    let mut refused = Vec::new();
    let mut last = None;
    let mut why = String::new();
    for attempt in 0..attempts {
        input.occasion.attempt = attempt;
        let heard = ask_neuron(door, neuron, seat, brief, &refused, input).await;
        let (mut draft, grounds) = match heard.map_err(|end| end.keeping(last.clone()))? {
            Ok(heard) => heard,
            Err(unusable) => {
                scene.note(format!("attempt {}: {unusable}", attempt + 1));
                why = unusable;
                continue;
            }
        };
        let answer = draft.text.clone();
        why = match make_bare(&mut draft, &grounds, brief, attempt + 1 == attempts, input) {
            Ok(()) => match change_and_check(door, &mut draft, input).await {
                Ok(None) => return Ok(draft),
                Ok(Some(reason)) => reason,
                Err(end) => {
                    scene.remarks.lock().certainty_at_finish = draft.certainty;
                    return Err(end.keeping(Some(draft)));
                }
            },
            Err(reason) if draft.cut => {
                let message = format!("`MaxTokens` cut the reply of `{}`: {reason}", neuron.model.name);
                return Err(Break::fail(Cause::Replies, message, "raise the layer's `MaxTokens`").keeping(Some(draft)));
            }
            Err(reason) => reason,
        };
        why.truncate(why.floor_char_boundary(LONGEST_REASON));
        scene.note(format!("attempt {} was refused: {why}", attempt + 1));
        refused.push(Correction { tool_turns: draft.tool_turns.clone(), answer, reason: why.clone() });
        last = Some(draft);
    }
    let message = format!("`{}` gave no acceptable reply in {}: {why}", neuron.model.name, counted_attempts(attempts));
    let hint = "raise `Attempts`, `Escalate` to a stronger model, or set `OnError`";
    Err(Break::fail(Cause::Replies, message, hint).keeping(last))
}

/// Holds a reply to its form and its quotes, and rates it. The error is a reason that the model can act on.
fn make_bare(
    draft: &mut Draft,
    grounds: &Grounds,
    brief: &Brief<'_>,
    is_last_attempt: bool,
    input: Input<'_>,
) -> Result<(), String> {
    draft.form.clone_from(&brief.form);
    draft.text = brief.accept(&draft.text)?;
    if is_rated_alone(input.scene.layer, input.occasion.sample) {
        rate(draft, grounds, brief.form.as_deref(), input);
    }
    match brief.quotes.as_ref().zip(brief.form.as_ref()) {
        Some((quotes, form)) => quotes.hold(draft, form, is_last_attempt, input),
        None => Ok(()),
    }
}
