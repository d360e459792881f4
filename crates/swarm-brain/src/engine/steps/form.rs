//! `Schema` and `Choices`: finds the form that a reply must have.

use std::sync::Arc;

use crate::brain::{Check, FormRule};
use crate::engine::calls::call_function;
use crate::engine::effects::Door;
use crate::engine::inputs::Input;
use crate::engine::state::{Break, Cause, Stepped};

pub(super) async fn form_for_task(door: &Door<'_>, rule: &FormRule, input: Input<'_>) -> Stepped<Arc<Check>> {
    match rule {
        FormRule::Fixed(check) => Ok(check.clone()),
        FormRule::Computed(kind, function) => {
            let computed = call_function(door, function, input.task.into(), input).await?;
            Check::new(*kind, computed).map(Arc::new).map_err(|why| {
                Break::fail(Cause::Brain, format!("in what `{}` returned, {why}", function.name), kind.hint())
            })
        }
    }
}
