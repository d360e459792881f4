//! `Reduce.Fn`, `Task` and `ChangeTaskFns`: makes the task that a layer works on.

use crate::brain::Template;
use crate::engine::calls::{call_function, change_text, text_of};
use crate::engine::effects::Door;
use crate::engine::inputs::Scene;
use crate::engine::state::Stepped;
use crate::script::Function;
use crate::text::Text;

/// Makes one task of those that a `Reduce` has gathered.
pub(crate) async fn join_tasks(
    door: &Door<'_>,
    join: Option<&Function>,
    tasks: &[Text],
    scene: &Scene<'_>,
) -> Stepped<Text> {
    let Some(join) = join else {
        scene.check_size(tasks.iter().map(|text| text.len()).sum(), "the gathered tasks")?;
        return Ok(tasks.join("\n\n").into());
    };
    call_function(door, join, tasks.iter().map(|text| &**text).collect(), scene.input("")).await.map(text_of)
}

pub(crate) async fn change_task(
    door: &Door<'_>,
    template: Option<&Template>,
    functions: &[Function],
    task: &Text,
    scene: &Scene<'_>,
) -> Stepped<Text> {
    let input = scene.input(task);
    let filled = template.map_or_else(|| task.clone(), |template| input.fill(template).into());
    change_text(door, functions, scene.within_size(filled, "the task")?, input).await
}
