//! Calls a model beside a layer's own work, as a judge or a script does.

use swarm_models::Request;

use super::correction::Correction;
use super::model::{Purpose, call_model};
use crate::brain::ResolvedModel;
use crate::engine::effects::Door;
use crate::engine::inputs::Input;
use crate::engine::state::{Break, Cause, Stepped};

/// Calls until `read` accepts a reply, or the layer's `Attempts` run out.
pub(crate) async fn consult<T>(
    door: &Door<'_>,
    purpose: Purpose,
    model: &ResolvedModel,
    mut request: Request,
    input: Input<'_>,
    read: impl Fn(&str) -> Result<T, String>,
) -> Stepped<T> {
    let attempts = input.scene.layer.attempts;
    let mut why = String::new();
    for _ in 0..attempts {
        let replied = call_model(door, purpose, model, &request, input).await?;
        why = match replied.usable_text(&request).map(|text| (read(text), text)) {
            Ok((Ok(read), _)) => return Ok(read),
            Ok((Err(reason), text)) => {
                let correction = Correction { tool_turns: Vec::new(), answer: text.into(), reason };
                request.messages.extend(correction.exchange());
                correction.reason
            }
            Err(why) => why,
        };
    }
    let message = format!("`{}` gave no usable reply in {}: {why}", model.name, counted_attempts(attempts));
    Err(Break::fail(Cause::Replies, message, "use a stronger model there, or raise `Attempts`"))
}

pub(crate) fn counted_attempts(count: u32) -> String {
    if count == 1 { "1 attempt".into() } else { format!("{count} attempts") }
}
