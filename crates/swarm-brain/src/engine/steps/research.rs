//! `Research`: gathers material for the prompt.

use std::sync::Arc;

use serde_json::{Value, json};
use swarm_models::{Message, Role};

use super::knowledge::refresh_and_search;
use crate::brain::{Research, Sifting, TargetTemplate};
use crate::engine::calls::{call_function, change_text};
use crate::engine::effects::{Door, Kind, Ticket};
use crate::engine::inputs::{
    Input, Material, Recogniser, fetch_page, read_files, scripted_page, warn_of_passed_over, with_reading_settings,
    with_sources,
};
use crate::engine::state::Stepped;
use crate::journal::FormerDigest;
use crate::world::{Corpus, Gathered, Knowledge, Piece, address_of};

/// Fewer than a text usually has, since a host refuses a prompt that is a token too long.
const BYTES_A_TOKEN: usize = 3;
/// What a chat template adds to each turn, in bytes at that rate.
const TURN: usize = 8 * BYTES_A_TOKEN;

pub(crate) async fn research(door: &Door<'_>, sources: &[Research], input: Input<'_>) -> Stepped<Material> {
    let layer = input.scene.layer;
    let mut pieces = Vec::new();
    for source in sources {
        let found = gather(door, source, input).await?.pieces;
        let may_be_empty = matches!(
            source,
            Research::Function(_) | Research::Knowledge { sifting: Sifting { least_score: Some(_), .. }, .. }
        );
        if found.is_empty() && !may_be_empty {
            input.scene.warn("`Research` found nothing for a task");
        }
        pieces.extend(found);
    }
    let text = with_sources(pieces.iter().filter(|piece| piece.result.is_none()));
    let mut material = Material { text, pieces, examples: Vec::new() };
    let Some(neuron) = layer.neurons.first() else { return Ok(material) };

    let examples = material.pieces.iter().rev().filter_map(|piece| piece.task.as_ref().zip(piece.result.as_ref()));
    for (task, result) in examples {
        let example = input.scene.input(task);
        let prompt =
            change_text(door, &layer.change_prompt, example.fill(&neuron.prompt).trim().into(), example).await?;
        material.examples.extend([Message::new(Role::User, prompt), Message::new(Role::Assistant, result.as_str())]);
    }
    let prompt_bytes = input.fill(&neuron.persona).len() + input.fill(&neuron.prompt).len();
    trim_to_window(&mut material, prompt_bytes, input);
    Ok(material)
}

/// Cuts the material to the smallest known window, beside a prompt and its reply.
fn trim_to_window(material: &mut Material, prompt_bytes: usize, input: Input<'_>) {
    let layer = input.scene.layer;
    let neurons = layer.neurons.iter().chain(&layer.escalate);
    let smallest = neurons.filter_map(|neuron| Some((neuron.model.window?, &neuron.model.name))).min();
    let Some((window, name)) = smallest else { return };
    let tokens = window.saturating_sub(layer.settings.max_tokens.unwrap_or(window / 8)) as usize;
    let room = (tokens * BYTES_A_TOKEN).saturating_sub(prompt_bytes + 4 * TURN);
    let size = |turns: &[Message]| turns.iter().map(|turn| turn.content.len() + TURN).sum::<usize>();
    if material.text.len() + size(&material.examples) <= room {
        return;
    }
    while size(&material.examples) > room {
        material.examples.drain(..2);
    }
    material.text.truncate(material.text.floor_char_boundary(room - size(&material.examples)));
    input.scene.warn(&format!("research was trimmed to fit the `ContextSize` of `{name}`"));
}

async fn gather(door: &Door<'_>, source: &Research, input: Input<'_>) -> Stepped<Gathered> {
    match source {
        Research::File(path) => read_files(door, input.path_to_read(path), input).await,
        Research::Page(url) => {
            let address = input.address(url);
            fetch_page(door, &address.text, &address.trust, input).await
        }
        Research::Search { query, engine, top } => search_web(door, engine, &input.fill(query), *top, input).await,
        Research::Knowledge { body, query, sifting } => {
            search_knowledge(door, body, &input.fill(query), sifting, input).await
        }
        Research::Function(function) => {
            let piece = |piece: &Value| {
                let text = piece.get("text").unwrap_or(piece).as_str().filter(|text| !text.is_empty())?;
                Some(Piece {
                    page: piece["page"].as_u64().and_then(|page| page.try_into().ok()),
                    sheet: piece["sheet"].as_str().map(Into::into),
                    score: piece["score"].as_f64(),
                    ..Piece::new(piece["source"].as_str().unwrap_or(&function.name), text)
                })
            };
            let given = call_function(door, function, input.task.into(), input).await?;
            let listed = given.as_array().map_or(std::slice::from_ref(&given), Vec::as_slice);
            Ok(listed.iter().filter_map(piece).collect::<Vec<_>>().into())
        }
    }
}

async fn search_web(
    door: &Door<'_>,
    engine: &TargetTemplate,
    query: &str,
    top: usize,
    input: Input<'_>,
) -> Stepped<Gathered> {
    if let Some(scripted) = scripted_page(query, input) {
        return scripted;
    }
    let engine = input.address(engine);
    // Its login and its query may hold a key.
    let shown =
        address_of(&engine.text).map(|url| url.origin().ascii_serialization() + url.path().trim_end_matches('/'));
    let world = &input.scene.brain().world;
    let mut request = with_reading_settings(json!({"search": query, "top": top}), world);
    let ticket = widened_ticket(door, &mut request, &[("engine", shown.unwrap_or_default().into())], input);
    let guard = input.scene.guard();
    let recogniser = input.scene.recogniser();
    let search =
        world.web.search(&guard, (&engine.text, &engine.trust), query, top, Recogniser::as_dyn(recogniser.as_ref()));
    let gathered: Gathered = door.read_effect(ticket, &request, search).await?;
    warn_of_passed_over(&gathered.passed_over, input);
    Ok(gathered)
}

async fn search_knowledge(
    door: &Door<'_>,
    body: &Arc<Knowledge>,
    query: &str,
    sifting: &Sifting,
    input: Input<'_>,
) -> Stepped<Gathered> {
    let scene = input.scene;
    let embed = body.model.as_ref().map(|model| &model.name);
    let mut request = json!({"knowledge": body.paths(), "query": query, "top": sifting.top, "embed": embed});
    if sifting.is_fixed {
        request["first"] = true.into();
    }
    if let Some(least) = sifting.least_score {
        request["min_score"] = least.into();
    }
    if let Some(model) = &sifting.reranker {
        request["rerank"] = (*model.name).into();
    }
    for (name, value) in body.corpus.settings(&body.treatment) {
        request[name] = value;
    }
    let ticket = match &body.corpus {
        Corpus::Documents(_) => door.ticket(Kind::Research, input.occasion, &request),
        Corpus::Examples { columns, .. } => widened_ticket(
            door,
            &mut request,
            &[("task", json!(columns.task)), ("result", json!(columns.result))],
            input,
        ),
    };
    let searched = door.read_effect(ticket, &request, refresh_and_search(body, query, sifting, scene)).await?;
    scene.remarks.lock().spent += searched.embedding.unwrap_or_default();
    Ok(searched.gathered)
}

/// Adds the fields that the first release left out of a request. The ticket finds its entries too.
fn widened_ticket(door: &Door<'_>, request: &mut Value, added: &[(&str, Value)], input: Input<'_>) -> Ticket {
    let former = door.ticket(Kind::Research, input.occasion, request).digest;
    for (name, value) in added {
        request[name] = value.clone();
    }
    let mut ticket = door.ticket(Kind::Research, input.occasion, request);
    ticket.former = Some(FormerDigest::Partial(former));
    ticket
}
