//! `Checkpoint`: a person rules on a result.

use crate::brain::Checkpoint;
use crate::engine::calls::holds_for;
use crate::engine::effects::Door;
use crate::engine::inputs::Input;
use crate::engine::state::Stepped;
use crate::{Question, Ruling};

/// None if nobody need be asked.
pub(crate) async fn review(door: &Door<'_>, checkpoint: &Checkpoint, input: Input<'_>) -> Stepped<Option<Ruling>> {
    let result = input.result();
    // A result that has no confidence at all is not known to be sure.
    let is_sure = input.draft.and_then(|draft| draft.certainty).is_some_and(|certainty| !certainty.unsure);
    // An evaluation is there to find out how right the unsure results are.
    if checkpoint.only_unsure && (is_sure || input.scene.session().options.is_measured) {
        return Ok(None);
    }
    if let Some(when) = &checkpoint.when
        && !holds_for(door, when, result, input).await?
    {
        return Ok(None);
    }
    let question = Question {
        can_edit: true,
        can_retry: input.scene.layer.models().any(|model| model.specialty().is_none()),
        ..door.question(input.fill(&checkpoint.message), result)
    };
    door.ask_person(&question, input.occasion, &(&question.layer, &question.message, input.task, result))
        .await
        .map(Some)
}
