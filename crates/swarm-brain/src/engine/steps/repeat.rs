//! `Repeat`: says whether a layer works on its own result again.

use crate::brain::Repeat;
use crate::engine::calls::holds_for;
use crate::engine::effects::Door;
use crate::engine::inputs::Input;
use crate::engine::state::Stepped;

/// `round` counts from 1.
pub(crate) async fn needs_another_round(
    door: &Door<'_>,
    repeat: &Repeat,
    round: u32,
    input: Input<'_>,
) -> Stepped<bool> {
    if let Some(until) = &repeat.until {
        if holds_for(door, until, input.result(), input).await? {
            return Ok(false);
        }
        if round >= repeat.max {
            input.scene.warn(&format!("`{}` was still not satisfied after {round} rounds of `Repeat`", until.name));
        }
    }
    Ok(round < repeat.max)
}
