//! Hosts that refuse a setting. The refusals are in the providers' own words.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use swarm_models::*;
use swarm_standin::{Act, Asked, Standin};

/// A host that refuses each body for which `refusal` gives an error.
fn strict_host(refusal: impl Fn(&Value) -> Option<Value> + Send + Sync + 'static) -> Standin {
    Standin::start(move |asked| refusal(&asked.body).map_or(Act::say("one END two"), |error| Act::status(400, error)))
}

/// One that refuses each body in which `pointer` leads to something, in these words.
fn refusing(pointer: &'static str, words: &'static str) -> Standin {
    strict_host(move |body| body.pointer(pointer).map(|_| error(words)))
}

fn error(words: &str) -> Value {
    json!({"error": {"message": words}})
}

fn request(set: impl FnOnce(&mut Request)) -> Request {
    let mut request = Request::new(vec![Message::new(Role::User, "hi")]);
    set(&mut request);
    request
}

fn model(api: Api, host: &Standin) -> HttpModel {
    HttpModel::new(Endpoint::new(api, &host.url(), "m").unwrap())
}

/// The reply, and the warnings on the way to it.
async fn ask(model: &HttpModel, request: &Request) -> (Result<Reply, Fault>, Vec<String>) {
    let warnings = Mutex::new(Vec::new());
    let report = |progress: Progress<'_>| {
        if let Progress::Warning(text) = progress {
            warnings.lock().push(text.to_owned());
        }
    };
    let reply = perform_alone(request, model, &Listener::new(&report, 100_000)).await;
    (reply, warnings.into_inner())
}

/// The body that the host took in the end.
async fn accepted(api: Api, host: &Standin, request: &Request) -> Value {
    ask(&model(api, host), request).await.0.unwrap();
    host.asked().pop().unwrap().body
}

const TEMPERATURE_REFUSALS: [(Api, &str); 3] = [
    (
        Api::OpenAi,
        "Unsupported value: 'temperature' does not support 0.7 with this model. Only the default (1) value is supported.",
    ),
    (Api::OpenAi, "invalid temperature: only 1 is allowed for this model"),
    (Api::Anthropic, "`temperature` is deprecated for this model."),
];

#[tokio::test]
async fn a_refused_temperature_is_left_out_with_one_warning() {
    for (api, words) in TEMPERATURE_REFUSALS {
        let host = refusing("/temperature", words);
        let model = model(api, &host);
        let (reply, warnings) = ask(&model, &request(|request| request.settings.temperature = Some(0.7))).await;
        assert_eq!(reply.unwrap().text, "one END two");
        assert_eq!(warnings, [format!("`m` at {} refuses `Temperature`, so that is left out", host.url())]);
    }
}

#[tokio::test]
async fn a_refused_temperature_is_not_sent_again() {
    for (api, words) in TEMPERATURE_REFUSALS {
        let host = refusing("/temperature", words);
        let model = model(api, &host);
        ask(&model, &request(|request| request.settings.temperature = Some(0.7))).await.0.unwrap();
        let (_, warnings) = ask(&model, &request(|request| request.settings.temperature = Some(0.0))).await;
        assert_eq!(warnings.len(), 0, "{words}");
        assert_eq!(host.count(), 3, "{words}");
    }
}

#[tokio::test]
async fn a_refusal_of_one_combination_leaves_the_setting_to_other_requests() {
    let host = strict_host(|body| match body["temperature"].as_f64()? {
        1.01.. => Some(error("temperature: range: 0..1")),
        _ if body.get("top_p").is_some() => {
            Some(error("`temperature` and `top_p` cannot both be specified for this model."))
        }
        _ => body.get("thinking").map(|_| error("`temperature` may only be set to 1 when thinking is enabled.")),
    });
    let model = model(Api::Anthropic, &host);
    let sent = async |temperature, top_p, think| {
        let mut request = request(|request| request.settings.think = think);
        request.settings.temperature = temperature;
        request.settings.top_p = top_p;
        ask(&model, &request).await.0.unwrap();
        let body = host.asked().pop().unwrap().body;
        json!([body["temperature"], body["top_p"]])
    };
    assert_eq!(sent(Some(1.5), None, None).await, json!([1, null]));
    assert_eq!(sent(Some(0.5), Some(0.9), None).await, json!([0.5, null]));
    assert_eq!(sent(Some(0.5), None, Some(Think::Low)).await, json!([null, null]));
    assert_eq!(sent(Some(0.2), None, None).await, json!([0.2, null]));
    assert_eq!(sent(None, Some(0.9), None).await, json!([null, 0.9]));
}

#[tokio::test]
async fn a_refused_stop_is_applied_here() {
    let host =
        strict_host(|body| body.get("stop").map(|_| json!({"error": "Argument not supported on this model: stop"})));
    let (reply, _) =
        ask(&model(Api::OpenAi, &host), &request(|request| request.settings.stop = vec![" END".into()])).await;
    assert_eq!(reply.unwrap().text, "one");
}

#[tokio::test]
async fn the_cap_gets_the_name_that_the_host_wants() {
    let words =
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.";
    let capped = request(|request| request.settings.max_tokens = Some(64));
    let body = accepted(Api::OpenAi, &refusing("/max_tokens", words), &capped).await;
    assert_eq!(body["max_completion_tokens"], 64);
}

#[tokio::test]
async fn anthropics_default_cap_leaves_room_to_think() {
    let host = strict_host(|_| None);
    assert_eq!(accepted(Api::Anthropic, &host, &request(|_| ())).await["max_tokens"], 32_000);
}

#[tokio::test]
async fn anthropics_default_cap_is_lowered_for_a_smaller_model() {
    let words =
        "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens for claude-3-5-haiku-20241022";
    let host = strict_host(move |body| (body["max_tokens"].as_u64() > Some(8192)).then(|| error(words)));
    assert_eq!(accepted(Api::Anthropic, &host, &request(|_| ())).await["max_tokens"], 8192);
}

#[tokio::test]
async fn think_becomes_the_nearest_that_the_model_takes() {
    let level = "/generationConfig/thinkingConfig/thinkingLevel";
    let cases = [
        (
            Api::OpenAi,
            Think::Off,
            "/reasoning_effort",
            json!("low"),
            "`reasoning_effort` must be one of `low`, `medium`, or `high`",
        ),
        (
            Api::OpenAi,
            Think::Low,
            "/reasoning_effort",
            json!(null),
            "Model grok-4 does not support parameter reasoningEffort.",
        ),
        (
            Api::Mistral,
            Think::Low,
            "/reasoning_effort",
            json!("high"),
            "reasoning_effort='low' is not supported for this model.",
        ),
        (
            Api::Anthropic,
            Think::Off,
            "/thinking/type",
            json!("adaptive"),
            "\"thinking.type.disabled\" is not supported for this model.",
        ),
        (
            Api::Anthropic,
            Think::Low,
            "/thinking/type",
            json!("enabled"),
            "This model does not support the effort parameter.",
        ),
        (Api::Gemini, Think::Medium, level, json!("HIGH"), "Thinking level MEDIUM is not supported for this model."),
        (Api::Ollama, Think::On, "/think", json!(null), "\"m\" does not support thinking"),
        (Api::Ollama, Think::Low, "/think", json!(true), "think value \"low\" is not supported for this model"),
    ];
    for (api, think, pointer, taken, words) in cases {
        let host =
            strict_host(move |body| (*body.pointer(pointer).unwrap_or(&Value::Null) != taken).then(|| error(words)));
        let (reply, warnings) = ask(&model(api, &host), &request(|request| request.settings.think = Some(think))).await;
        assert!(reply.is_ok() && warnings.len() == 1, "{words}: {reply:?} {warnings:?}");
    }
}

#[tokio::test]
async fn a_refusal_may_name_its_setting_only_as_its_param() {
    let refusal =
        json!({"error": {"message": "Unsupported value: 'none' is not supported.", "param": "reasoning_effort"}});
    let host = strict_host(move |body| (body["reasoning_effort"] == "none").then(|| refusal.clone()));
    let body = accepted(Api::OpenAi, &host, &request(|request| request.settings.think = Some(Think::Off))).await;
    assert_eq!(body["reasoning_effort"], "minimal");
}

fn with_schema(field: &str) -> Request {
    let schema = json!({"type": "object", "properties": {field: {"type": "string"}}});
    request(|request| request.form = Some(Form::Schema(Arc::new(schema))))
}

#[tokio::test]
async fn a_host_without_schemas_gets_json_mode_and_the_form_in_the_prompt() {
    let host = refusing("/response_format/json_schema", "This response_format type is unavailable now");
    assert_eq!(
        accepted(Api::OpenAi, &host, &with_schema("city")).await["response_format"],
        json!({"type": "json_object"})
    );
    assert!(host.asked()[1].prompt().starts_with("hi\n\nReply with only JSON that fits this schema: {"));
}

#[tokio::test]
async fn a_host_without_json_mode_gets_the_prompt_alone() {
    let host = refusing("/response_format", "Invalid parameter: 'response_format' is not supported with this model.");
    accepted(Api::OpenAi, &host, &with_schema("city")).await;
    assert!(host.asked()[2].prompt().contains("city"));
}

#[tokio::test]
async fn one_schema_that_is_too_much_leaves_the_others_constrained() {
    let words = "output_config.format.schema: Invalid schema: Circular reference detected in schema definitions";
    let host = refusing("/output_config/format/schema/properties/tree", words);
    let model = model(Api::Anthropic, &host);
    for field in ["tree", "tree", "city"] {
        ask(&model, &with_schema(field)).await.0.unwrap();
    }
    let is_constrained = |asked: &Asked| asked.body.get("output_config").is_some();
    assert_eq!(host.asked().iter().map(is_constrained).collect::<Vec<_>>(), [true, false, false, true]);
}

#[tokio::test]
async fn a_refusal_that_only_mentions_a_setting_is_the_hosts_own_error() {
    let refusals = [
        "Could not finish the message because max_tokens or model output limit was reached.",
        "'max_tokens' is too large: 4096. This model's maximum context length is 2048 tokens.",
        "messages.1.content.0: Invalid `signature` in `thinking` block.",
        "Your prompt about the temperature of the sea was flagged.",
        "Unsupported parameter: 'logit_bias' is not supported with this model.",
    ];
    let full = request(|request| {
        request.settings.max_tokens = Some(4096);
        request.settings.temperature = Some(0.5);
        request.settings.think = Some(Think::Low);
    });
    for words in refusals {
        let host = strict_host(move |_| Some(error(words)));
        let (reply, _) = ask(&model(Api::OpenAi, &host), &full).await;
        assert!(reply.unwrap_err().reason.contains(words) && host.count() == 1, "{words}");
    }
}

#[tokio::test]
async fn a_host_that_refuses_whatever_is_tried_ends_in_its_own_error() {
    let host =
        strict_host(|_| Some(error("temperature, max_tokens, response_format and reasoning_effort are unsupported")));
    let mut full = with_schema("city");
    full.settings.max_tokens = Some(64);
    full.settings.temperature = Some(0.5);
    assert!(ask(&model(Api::OpenAi, &host), &full).await.0.unwrap_err().reason.contains("are unsupported"));
    assert!(host.count() < 8);
}

const NO_TOOLS_HERE: &str = "Function tools with reasoning_effort are not supported for gpt-5.6-terra in \
    /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.";

/// Refuses some requests on chat completions, and answers all on the Responses API.
fn with_responses(refusal: impl Fn(&Value) -> Option<Act> + Send + Sync + 'static) -> Standin {
    Standin::start(move |asked| {
        if !asked.path.ends_with("/responses") {
            return refusal(&asked.body).unwrap_or(Act::say("chat"));
        }
        let usage = json!({"input_tokens": 9, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 4}});
        let events = [
            json!({"type": "response.output_text.delta", "delta": "responses END more"}),
            json!({"type": "response.completed", "response": {"status": "completed", "error": null, "usage": usage}}),
        ];
        Act::page("text/event-stream", events.map(|event| format!("data: {event}\n\n")).concat())
    })
}

fn as_openai_itself(host: &Standin) -> HttpModel {
    let mut endpoint = Endpoint::new(Api::OpenAi, &host.url(), "m").unwrap();
    endpoint.may_use_responses = true;
    endpoint.options = serde_json::from_value(json!({"max_completion_tokens": 500, "presence_penalty": 1})).unwrap();
    HttpModel::new(endpoint)
}

fn with_a_tool() -> Request {
    request(|request| request.tools = vec![Tool::new("add", "", json!({"type": "object"}))])
}

fn refusing_tools_while_reasoning() -> Standin {
    with_responses(|body| {
        (body.get("tools").is_some() && body["reasoning_effort"] != "none")
            .then(|| Act::status(400, error(NO_TOOLS_HERE)))
    })
}

#[test]
fn only_openai_itself_may_be_moved_to_the_responses_api() {
    let may_move = |url| Endpoint::new(Api::OpenAi, url, "m").unwrap().may_use_responses;
    assert!(may_move(Api::OpenAi.default_url()));
    assert!(!may_move("https://example.openai.azure.com/openai/v1"));
}

#[tokio::test]
async fn tools_that_chat_completions_refuse_go_to_the_responses_api() {
    let host = refusing_tools_while_reasoning();
    let reply = ask(&as_openai_itself(&host), &with_a_tool()).await.0.unwrap();
    assert_eq!(&*reply.text, "responses END more");
    assert_eq!(reply.prompt_tokens, 9);
    assert_eq!(reply.cached_tokens, 4);
}

/// The body of a request that chat completions refused, as the Responses API gets it.
async fn moved_body() -> Value {
    let host = refusing_tools_while_reasoning();
    ask(&as_openai_itself(&host), &with_a_tool()).await.0.unwrap();
    host.asked().pop().unwrap().body
}

#[tokio::test]
async fn the_responses_api_is_asked_to_store_nothing() {
    assert_eq!(moved_body().await["store"], json!(false));
}

#[tokio::test]
async fn options_for_chat_completions_are_adapted_to_the_responses_api() {
    let body = moved_body().await;
    assert_eq!(body["max_output_tokens"], 500);
    assert_eq!(body["presence_penalty"], Value::Null);
}

#[tokio::test]
async fn a_request_without_tools_still_goes_to_chat_completions() {
    let host = refusing_tools_while_reasoning();
    let model = as_openai_itself(&host);
    ask(&model, &with_a_tool()).await.0.unwrap();
    assert_eq!(ask(&model, &request(|_| ())).await.0.unwrap().text, "chat");
}

#[tokio::test]
async fn a_model_with_no_chat_route_goes_to_the_responses_api() {
    let words = "This model is only supported in v1/responses and not in v1/chat/completions.";
    let host = with_responses(move |_| Some(Act::status(404, error(words))));
    let stopped = request(|request| request.settings.stop = vec![" END".into()]);
    assert_eq!(ask(&as_openai_itself(&host), &stopped).await.0.unwrap().text, "responses");
}

#[tokio::test]
async fn an_entry_with_its_own_address_keeps_chat_completions() {
    let (reply, warnings) = ask(&model(Api::OpenAi, &refusing_tools_while_reasoning()), &with_a_tool()).await;
    assert_eq!((reply.unwrap().text.as_str(), warnings.len()), ("chat", 1));
}

#[tokio::test]
async fn a_routers_error_shows_what_the_host_behind_it_said() {
    let raw = error("at least one message is required").to_string();
    let host =
        strict_host(move |_| Some(json!({"error": {"message": "Provider returned error", "metadata": {"raw": raw}}})));
    let fault = ask(&model(Api::OpenAi, &host), &request(|_| ())).await.0.unwrap_err();
    assert_eq!(fault.reason, "HTTP 400: Provider returned error: at least one message is required");
}

#[tokio::test]
async fn a_property_of_a_refused_schema_is_taken_for_no_setting() {
    let words = "Invalid schema for response_format 'reply': In context=('properties', 'temperature'), \
                 'unevaluatedProperties' is not permitted.";
    let request = request(|request| {
        request.settings.temperature = Some(0.0);
        request.form = Some(Form::Schema(Arc::new(json!({"type": "object"}))));
    });
    let body = accepted(Api::OpenAi, &refusing("/response_format/json_schema", words), &request).await;
    assert_eq!(body["temperature"], 0.0);
}

#[tokio::test]
async fn a_long_prompt_lowers_the_cap_only_for_its_own_request() {
    let words = "input length and `max_tokens` exceed context limit: 180000 + 32000 > 200000, decrease input length";
    let host = strict_host(move |body| {
        (body["messages"][0]["content"] == "hi" && body["max_tokens"] == 32_000).then(|| error(words))
    });
    let model = model(Api::Anthropic, &host);
    ask(&model, &request(|_| ())).await.0.unwrap();
    ask(&model, &Request::new(vec![Message::new(Role::User, "short")])).await.0.unwrap();
    let caps: Vec<_> = host.asked().into_iter().map(|asked| asked.body["max_tokens"].clone()).collect();
    assert_eq!(caps, [32_000, 20_000, 32_000]);
}

fn responses_model(host: &Standin) -> HttpModel {
    HttpModel::new(Endpoint::new(Api::OpenAi, &format!("{}/v1/responses", host.url()), "m").unwrap())
}

#[tokio::test]
async fn reasoning_that_another_account_encrypted_is_left_out() {
    let host = Standin::start(|asked| match asked.body["input"].to_string().contains("rs_1") {
        true => Act::status(400, error("The encrypted content for item rs_1 could not be verified.")),
        false => Act::Pieces(vec!["data: {\"type\": \"response.completed\"}\n\n".into()]),
    });
    let items = json!([{"type": "reasoning", "id": "rs_1", "encrypted_content": "x"}]);
    let stored =
        json!({"text": "", "calls": [{"id": "a", "name": "add", "arguments": {}}], "verbatim": {"responses": items}});
    let turn = serde_json::from_value::<Reply>(stored).unwrap().turn();
    ask(&responses_model(&host), &Request::new(vec![turn])).await.0.unwrap();
    let call = json!({"type": "function_call", "call_id": "a", "name": "add", "arguments": "{}"});
    assert_eq!((host.count(), &host.asked()[1].body["input"]), (2, &json!([call])));
}

#[tokio::test]
async fn a_response_that_fails_on_a_policy_is_final() {
    let failed =
        json!({"type": "response.failed", "response": {"error": {"code": "bio_policy", "message": "Flagged."}}});
    let host = Standin::start(move |_| Act::Pieces(vec![format!("data: {failed}\n\n").into()]));
    assert_eq!(ask(&responses_model(&host), &request(|_| ())).await.0.unwrap_err().kind, FaultKind::Rejected);
}
