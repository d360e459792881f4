//! Reads files and pages as effects, for `Research` and for scripts.

use serde_json::{Value, json};

use super::recogniser::Recogniser;
use super::scene::Input;
use crate::engine::effects::{Door, Kind};
use crate::engine::state::Stepped;
use crate::threads::off_thread;
use crate::world::{Gathered, Located, Piece, Trust, Unread, World, address_of, shown};

pub(crate) async fn read_files(door: &Door<'_>, target: Located, input: Input<'_>) -> Stepped<Gathered> {
    let request = with_reading_settings(json!({"file": target.text}), &input.scene.brain().world);
    let guard = input.scene.guard();
    let recogniser = input.scene.recogniser();
    let read = guard.read_all(&target, Recogniser::as_dyn(recogniser.as_ref()));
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
    if let Some(scripted) = scripted_page(without_login.as_deref().unwrap_or(address), input) {
        return scripted;
    }
    let world = &input.scene.brain().world;
    let request = with_reading_settings(json!({"url": without_login.as_deref().unwrap_or(address)}), world);
    let guard = input.scene.guard();
    let recogniser = input.scene.recogniser();
    let page = async {
        world.web.page(&guard, (address, trust), Recogniser::as_dyn(recogniser.as_ref())).await.map_err(Unread::problem)
    };
    let gathered: Gathered =
        door.read_effect(door.ticket(Kind::Research, input.occasion, &request), &request, page).await?;
    warn_of_passed_over(&gathered.passed_over, input);
    Ok(gathered)
}

/// What a test has in the place of a page or a search. None outside a test.
pub(crate) fn scripted_page(address_or_query: &str, input: Input<'_>) -> Option<Stepped<Gathered>> {
    let session = input.scene.session();
    let text = session.or_abandon(session.options.rehearsal.as_ref()?.page(address_or_query));
    Some(text.map(|text| vec![Piece::new(address_or_query, &text)].into()))
}

/// Adds what shapes a file's text to a request. What is not set is left out, as it is in stored hashes.
pub(crate) fn with_reading_settings(mut request: Value, world: &World) -> Value {
    if let Some(ocr) = &world.ocr {
        request["ocr"] = ocr.identity().into();
    }
    if let Some(encoding) = world.encoding {
        request["encoding"] = encoding.name().into();
    }
    request
}

pub(crate) fn warn_of_passed_over(lines: &[String], input: Input<'_>) {
    for line in lines {
        input.scene.warn(&format!("passed over {line}"));
    }
}
