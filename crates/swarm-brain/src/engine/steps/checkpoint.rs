//! `Checkpoint`: a person rules on a result.

use crate::brain::Checkpoint;
use crate::engine::calls::holds_for;
use crate::engine::effects::Door;
use crate::engine::inputs::Input;
use crate::engine::state::Stepped;
use crate::{Question, Ruling};

pub(crate) async fn review(door: &Door<'_>, checkpoint: &Checkpoint, input: Input<'_>) -> Stepped<Ruling> {
    let result = input.result();
    if let Some(when) = &checkpoint.when
        && !holds_for(door, when, result, input).await?
    {
        return Ok(Ruling::Approve);
    }
    let question = Question {
        can_edit: true,
        can_retry: input.scene.layer.calls(),
        ..door.question(input.fill(&checkpoint.message), result)
    };
    door.ask_person(&question, input.occasion, &(&question.layer, &question.message, input.task, result)).await
}
