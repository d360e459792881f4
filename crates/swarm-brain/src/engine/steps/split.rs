//! `ResultToTasksFns`: splits a result into the next layer's tasks.

use serde_json::Value;

use crate::engine::calls::{call_function, text_of};
use crate::engine::effects::Door;
use crate::engine::inputs::Input;
use crate::engine::state::Stepped;
use crate::script::Function;
use crate::text::Text;

pub(crate) async fn split_result(door: &Door<'_>, functions: &[Function], input: Input<'_>) -> Stepped<Vec<Text>> {
    let mut tasks = Vec::new();
    for function in functions {
        let Value::Array(list) = call_function(door, function, input.result().into(), input).await? else { continue };
        if list.is_empty() && !function.is_lua() && !input.result().trim().is_empty() {
            input.scene.warn(&format!("`{}` found nothing in a result; the run's history has its text", function.name));
        }
        tasks.extend(list.into_iter().map(text_of).filter(|task| !task.is_empty()));
    }
    input.scene.frame.row.foresee_signals(tasks.len())?;
    Ok(tasks)
}
