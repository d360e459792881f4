//! `ChangeResultFns` and `QA`: changes a result, and checks it.

use serde_json::Value;

use super::command::check_by_command;
use super::judge::check_by_judge;
use crate::brain::Qa;
use crate::engine::calls::{call_function, change_text};
use crate::engine::effects::Door;
use crate::engine::inputs::Input;
use crate::engine::state::{Draft, Stepped};

/// Gives the reason if the changed result is refused.
pub(super) async fn change_and_check(door: &Door<'_>, draft: &mut Draft, input: Input<'_>) -> Stepped<Option<String>> {
    let layer = input.scene.layer;
    draft.text = change_text(door, &layer.change_result, draft.text.clone(), input.with_draft(draft)).await?;
    reason_to_refuse(door, &layer.qa, input.with_draft(draft)).await
}

/// The cheaper checks go first.
pub(super) async fn reason_to_refuse(door: &Door<'_>, qa: &Qa, input: Input<'_>) -> Stepped<Option<String>> {
    for function in &qa.functions {
        if let Value::String(mut reason) = call_function(door, function, input.result().into(), input).await? {
            if reason.is_empty() {
                reason = format!("it did not pass the check `{}`", function.name);
            }
            return Ok(Some(reason));
        }
    }
    if let Some(command) = &qa.command
        && let Some(reason) = Box::pin(check_by_command(door, command, input)).await?
    {
        return Ok(Some(reason));
    }
    match &qa.judge {
        Some(panel) => Box::pin(check_by_judge(door, panel, input)).await,
        None => Ok(None),
    }
}
