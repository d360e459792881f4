//! What is read of a turn with tool calls, what goes back in the next request, and what is cached.

use serde_json::{Value, json};
use swarm_models::*;
use swarm_standin::{Act, Protocol, Standin};

async fn call(model: &HttpModel, request: &Request) -> Reply {
    perform_alone(request, model, &Listener::new(&|_| (), 100_000)).await.unwrap()
}

fn model(api: Api, host: &Standin, name: &str) -> HttpModel {
    HttpModel::new(Endpoint::new(api, &host.url(), name).unwrap())
}

/// The reply that these events make.
async fn reply_of(api: Api, protocol: Protocol, events: Vec<Value>) -> Reply {
    let stream: String = events.iter().map(|event| protocol.event(event)).chain([protocol.end(false)]).collect();
    let host = Standin::start(move |_| Act::Pieces(vec![stream.clone().into()]));
    call(&model(api, &host, "m"), &Request::new(vec![Message::new(Role::User, "hi")])).await
}

fn after(reply: &Reply) -> Request {
    let mut request = Request::new(vec![reply.turn()]);
    request.tools = vec![Tool::new("add", "", json!({}))];
    request
}

/// The turn as it is sent to this model.
async fn sent_back(api: Api, name: &str, reply: &Reply) -> Value {
    let host = Standin::echo();
    call(&model(api, &host, name), &after(reply)).await;
    let body = host.asked().remove(0).body;
    body.get("messages").unwrap_or(&body["contents"])[0].clone()
}

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn call_delta(index: u64, name: &str, arguments: &str) -> Value {
    delta(json!({"tool_calls": [{"index": index, "id": "c1", "function": {"name": name, "arguments": arguments}}]}))
}

#[tokio::test]
async fn one_id_under_two_indexes_is_one_call() {
    let whole = r#"{"a":1}"#;
    let streams = [
        [call_delta(0, "add", whole), call_delta(1, "add", whole)],
        [call_delta(0, "add", whole), call_delta(0, "add", whole)],
        [call_delta(0, "add", ""), call_delta(1, "add", whole)],
        [call_delta(0, "add", r#"{"a""#), call_delta(1, "", ":1}")],
    ];
    for events in streams {
        let reply = reply_of(Api::OpenAi, Protocol::OpenAi, events.to_vec()).await;
        assert_eq!(reply.calls, [ToolCall::new("c1", "add", json!({"a": 1}))], "{events:?}");
    }
}

#[tokio::test]
async fn different_calls_under_one_id_are_told_apart() {
    let events = vec![call_delta(0, "add", r#"{"a":1}"#), call_delta(1, "add", r#"{"a":2}"#)];
    let calls = reply_of(Api::OpenAi, Protocol::OpenAi, events).await.calls;
    assert_eq!(json!([calls[0].arguments, calls[1].arguments]), json!([{"a": 1}, {"a": 2}]));
    assert_ne!(calls[0].id, calls[1].id);
}

#[tokio::test]
async fn anthropics_blocks_go_back_unchanged_and_in_order() {
    let blocks = json!([
        {"type": "thinking", "thinking": "one", "signature": "s1"},
        {"type": "text", "text": "First."},
        {"type": "tool_use", "id": "a", "name": "add", "input": {"a": 1}},
        {"type": "redacted_thinking", "data": "s2"},
        {"type": "text", "text": "Second."},
        {"type": "tool_use", "id": "b", "name": "add", "input": {}},
    ]);
    let start = |(index, block)| json!({"type": "content_block_start", "index": index, "content_block": block});
    let events = blocks.as_array().unwrap().iter().enumerate().map(start).collect();
    let reply = reply_of(Api::Anthropic, Protocol::Anthropic, events).await;
    assert_eq!(sent_back(Api::Anthropic, "m", &reply).await["content"], blocks);
}

#[tokio::test]
async fn a_turn_that_the_first_release_stored_still_goes_back_whole() {
    let stored = json!({
        "text": "First.",
        "calls": [{"id": "a", "name": "add", "arguments": {}}],
        "verbatim": {"anthropic": [{"type": "thinking", "thinking": "one", "signature": "s1"}]},
    });
    let turn = sent_back(Api::Anthropic, "m", &serde_json::from_value(stored).unwrap()).await;
    let kinds: Vec<_> = turn["content"].as_array().unwrap().iter().map(|block| &block["type"]).collect();
    assert_eq!(kinds, ["thinking", "text", "tool_use"]);
}

#[tokio::test]
async fn openrouters_reasoning_details_go_back() {
    let piece = |text, signature| {
        delta(
            json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": text, "signature": signature}]}),
        )
    };
    let events = vec![piece("Let me ", None), piece("see.", None), piece("", Some("s1")), call_delta(0, "add", "{}")];
    let reply = reply_of(Api::OpenAi, Protocol::OpenAi, events).await;
    let expected = json!([{"type": "reasoning.text", "index": 0, "text": "Let me see.", "signature": "s1"}]);
    assert_eq!(sent_back(Api::OpenAi, "m", &reply).await["reasoning_details"], expected);
}

async fn ollamas_turn() -> Reply {
    let message = json!({"thinking": "Let me see.", "tool_calls": [{"function": {"name": "add", "arguments": {}}}]});
    reply_of(Api::Ollama, Protocol::Ollama, vec![json!({"message": message})]).await
}

#[tokio::test]
async fn ollamas_thinking_goes_back() {
    assert_eq!(sent_back(Api::Ollama, "m", &ollamas_turn().await).await["thinking"], "Let me see.");
}

#[tokio::test]
async fn after_a_failover_gemini_gets_its_dummy_signature() {
    let turn = sent_back(Api::Gemini, "m", &ollamas_turn().await).await;
    assert_eq!(turn["parts"][0]["thoughtSignature"], "skip_thought_signature_validator");
}

#[tokio::test]
async fn after_a_failover_deepseek_gets_empty_reasoning() {
    assert_eq!(sent_back(Api::OpenAi, "deepseek-v4", &ollamas_turn().await).await["reasoning_content"], "");
}

#[tokio::test]
async fn any_host_that_misses_the_reasoning_gets_it() {
    let host = Standin::start(|asked| match asked.body["messages"][0]["reasoning_content"].as_str() {
        None | Some("") => Act::status(400, json!({"error": "thinking is enabled but reasoning_content is missing"})),
        Some(_) => Act::say("ok"),
    });
    assert_eq!(call(&model(Api::OpenAi, &host, "m"), &after(&ollamas_turn().await)).await.text, "ok");
}

#[tokio::test]
async fn geminis_continuation_is_a_cut() {
    let event = json!({"candidates": [{"content": {"parts": [{"text": "half"}]}, "finishReason": "CONTINUATION"}]});
    let host = Standin::start(move |_| Act::Pieces(vec![Protocol::Gemini.event(&event).into()]));
    assert_eq!(call(&model(Api::Gemini, &host, "m"), &Request::default()).await.finish, Finish::Length);
}

#[tokio::test]
async fn anthropic_is_asked_to_cache_what_requests_share_and_nothing_else() {
    let host = Standin::echo();
    let model = model(Api::Anthropic, &host, "m");
    let shared = "A line of the instructions.\n".repeat(400);
    let other = "Something else, which comes once.\n".repeat(400);
    for (start, task) in [(&shared, "one"), (&shared, "two"), (&other, "three"), (&shared, "four")] {
        call(&model, &Request::new(vec![Message::new(Role::User, format!("{start}{task}"))])).await;
    }
    let contents: Vec<Value> = host.asked().iter().map(|asked| asked.body["messages"][0]["content"].clone()).collect();
    assert!(contents[0].is_string() && contents[2].is_string());
    assert_eq!(contents[1][0]["cache_control"], json!({"type": "ephemeral"}));
    assert_eq!(contents[1][0], contents[3][0]);
    let parts = [0, 1].map(|part| contents[3][part]["text"].as_str().unwrap());
    assert_eq!(parts.concat(), shared + "four");
}

#[tokio::test]
async fn after_a_failover_anthropic_gets_an_id_that_it_takes() {
    let mut reply = Reply::new("");
    reply.calls = vec![ToolCall::new("functions.add:0", "add", json!({}))];
    assert_eq!(sent_back(Api::Anthropic, "m", &reply).await["content"][0]["id"], "functions_add_0");
}

#[tokio::test]
async fn mistrals_thinking_goes_back_with_its_signature() {
    let thinking = |text: &str| json!({"type": "thinking", "thinking": [{"type": "text", "text": text}]});
    let signed = |mut chunk: Value| {
        chunk["signature"] = "s1".into();
        chunk
    };
    let pieces = [thinking("on"), signed(thinking("e"))].map(|piece| delta(json!({"content": [piece]})));
    let events = pieces.into_iter().chain([call_delta(0, "add", "{}")]).collect();
    let reply = reply_of(Api::Mistral, Protocol::OpenAi, events).await;
    assert_eq!(sent_back(Api::Mistral, "m", &reply).await["content"], json!([signed(thinking("one"))]));
}
