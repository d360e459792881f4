//! What a user sees of hosts that refuse a setting, of prices, and of entries that change.

use serde_json::json;
use swarm_standin::{Act, Protocol, Standin};

use crate::support::*;

#[test]
fn a_refused_setting_is_dropped_at_the_cost_of_one_warning() {
    let host = Standin::start(|asked| match asked.body.get("temperature") {
        Some(_) => Act::status(400, json!({"error": {"message": "`temperature` is deprecated for this model."}})),
        None => Act::say(format!("<{}>", asked.prompt())),
    });
    let desk = Desk::new()
        .file("b/brain.yaml", SPLIT_THEN_ASK.replace("Name: ask", "Temperature: 0.2"))
        .file("b/models.yaml", entry("Anthropic", &host, "Retries: 0, Concurrency: 2"));
    let ran = desk.pipe(&["run", "b"], &numbers(20)).ends(0, &["20 calls"]);
    assert_eq!(ran.out, echoed(20));
    assert_eq!(ran.err.matches("warning").count(), 1, "{}", ran.err);
    let requests = host.count();
    assert!(requests <= 22);
    // The calls that were made without the setting still count as done.
    desk.swarm(&["resume", "last"]).ok();
    assert_eq!(host.count(), requests);
}

#[test]
fn cached_tokens_have_their_own_prices() {
    let anthropic =
        json!({"input_tokens": 1000, "cache_read_input_tokens": 100_000, "cache_creation_input_tokens": 10_000});
    let anthropic = json!({"type": "message_start", "message": {"usage": anthropic}});
    let openai = json!({"usage": {"prompt_tokens": 101_000, "prompt_tokens_details": {"cached_tokens": 100_000}}});
    let cases = [
        ("Anthropic", "", Protocol::Anthropic, &anthropic, 1000.0 + 10_000.0 + 12_500.0),
        ("Anthropic", "CacheReadCost: 0.05, CacheWriteCost: 2", Protocol::Anthropic, &anthropic, 26_000.0),
        ("OpenAI", "CacheReadCost: 0.1", Protocol::OpenAi, &openai, 11_000.0),
    ];
    for (api, prices, protocol, usage, millionths) in cases {
        let stream = protocol.text("ok") + &protocol.end(false) + &protocol.event(usage);
        let host = Standin::start(move |_| Act::Pieces(vec![stream.clone().into()]));
        let desk = Desk::new()
            .file("b/brain.yaml", "Layers: [{Prompt: p}]")
            .file("b/models.yaml", entry(api, &host, &format!("PromptCost: 1, CompCost: 0, {prices}")));
        let cost = desk.swarm(&["run", "b", "x", "--json"]).json()["usage"]["cost"].as_f64().unwrap();
        assert!((cost * 1e6 - millionths).abs() < 1e-6, "{api} {prices}: {cost}");
    }
}

#[test]
fn the_order_of_the_keys_of_options_is_no_change() {
    let host = Standin::echo();
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "Options: {b: 1, a: {d: 1, c: 2}}");
    desk.swarm(&["run", "b", "x"]).ok();
    let desk = desk.file("b/models.yaml", entry("OpenAI", &host, "Options: {a: {c: 2, d: 1}, b: 1}"));
    desk.swarm(&["resume", "last"]).ok();
    assert_eq!(host.count(), 1);
}

#[test]
fn another_search_engine_is_asked_anew() {
    let engines = [0, 1].map(|_| Standin::start(|_| Act::status(200, json!({"results": []}))));
    let brain = |engine: &Standin| {
        format!("Allow: {{Net: ['*']}}\nLayers: [{{Research: {{Search: q, Engine: '{}'}}}}]", engine.url())
    };
    let desk = Desk::new().file("b/brain.yaml", brain(&engines[0]));
    desk.swarm(&["run", "b", "x"]).ok();
    desk.file("b/brain.yaml", brain(&engines[1])).swarm(&["resume", "last"]).ok();
    assert_eq!(engines.map(|engine| engine.count()), [1, 1]);
}

#[cfg(feature = "local")]
#[test]
fn an_empty_models_file_is_named_as_the_reason_for_the_embedded_model() {
    let hub = Standin::start(|_| Act::status(404, ""));
    let desk = Desk::new().file("b/brain.yaml", "Layers: [{Prompt: p}]").file("none.yaml", "# nothing yet\n");
    let ran = desk.env("HF_ENDPOINT", &hub.url()).swarm(&["run", "b", "x", "--models", "none.yaml"]);
    assert!(ran.err.starts_with("warning: none.yaml has no entries, so the embedded model answers"), "{}", ran.err);
}
