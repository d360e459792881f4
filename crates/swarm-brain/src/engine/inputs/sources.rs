//! Reads files and pages as effects, for `Research` and for scripts.

use serde_json::json;

use super::scene::Input;
use crate::engine::effects::{Door, Kind};
use crate::engine::state::Stepped;
use crate::threads::off_thread;
use crate::world::{Gathered, Located, Trust, address_of, shown};

pub(crate) async fn read_files(door: &Door<'_>, target: Located, input: Input<'_>) -> Stepped<Gathered> {
    let request = json!({"file": target.text});
    let guard = input.scene.guard();
    let read = off_thread(move || guard.read_all(&target));
    let gathered: Gathered =
        door.read_effect(door.ticket(Kind::Research, input.occasion, &request), &request, read).await?;
    warn_of_passed_over(&gathered.passed_over, input);
    Ok(gathered)
}

/// The paths in a folder or a glob. `written` is the target as the script gave it.
pub(crate) async fn list_files(
    door: &Door<'_>,
    target: Located,
    written: &str,
    input: Input<'_>,
) -> Stepped<Vec<String>> {
    let request = json!({"files": written});
    let guard = input.scene.guard();
    let list = off_thread(move || {
        let (found, passed_over) = guard.find(&target)?;
        Ok((found.into_iter().map(|file| target.with_base(&file.name)).collect(), passed_over))
    });
    let (paths, passed_over): (Vec<String>, Vec<String>) =
        door.read_effect(door.ticket(Kind::Research, input.occasion, &request), &request, list).await?;
    warn_of_passed_over(&passed_over, input);
    Ok(paths)
}

pub(crate) async fn fetch_page(door: &Door<'_>, address: &str, trust: &Trust, input: Input<'_>) -> Stepped<Gathered> {
    let without_login = address_of(address).map(|url| shown(&url));
    let request = json!({"url": without_login.as_deref().unwrap_or(address)});
    let guard = input.scene.guard();
    let page = async { Ok(vec![input.scene.brain().world.web.page(&guard, address, trust).await?].into()) };
    door.read_effect(door.ticket(Kind::Research, input.occasion, &request), &request, page).await
}

pub(crate) fn warn_of_passed_over(lines: &[String], input: Input<'_>) {
    for line in lines {
        input.scene.warn(&format!("passed over {line}"));
    }
}
