//! How each provider's replies and refusals are read. `tests/sdk` checks the requests.

use std::time::Duration;

use serde_json::{Value, json};
use swarm_models::*;
use swarm_standin::{Act, Protocol, Standin};

const APIS: [(Api, Protocol); 5] = [
    (Api::OpenAi, Protocol::OpenAi),
    (Api::Ollama, Protocol::Ollama),
    (Api::Anthropic, Protocol::Anthropic),
    (Api::Gemini, Protocol::Gemini),
    (Api::Mistral, Protocol::OpenAi),
];
const KEY: &str = "sk-0123456789abcdefghij";

async fn call(api: Api, act: Act) -> Result<Reply, Fault> {
    let stalls = matches!(act, Act::Stall(_));
    let host = Standin::start(move |_| act.clone());
    let mut endpoint = Endpoint::new(api, &host.url(), "m").unwrap();
    endpoint.key = Some(Secret::new(KEY));
    if stalls {
        endpoint.timeout = Duration::from_millis(50);
    }
    let request = Request::new(vec![Message::new(Role::User, "hi")]);
    let outcome = HttpModel::new(endpoint).call(&request, &Listener::new(&|_| (), 1000)).await;
    assert!(
        host.asked().iter().all(|asked| asked.number == 0 && !asked.path.contains(KEY)),
        "one request, and no key in its address"
    );
    outcome
}

#[tokio::test]
async fn a_stream_gives_the_same_reply_wherever_its_packets_end() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (api, protocol) in APIS.repeat(10) {
        let mut bytes = (protocol.text("naïve\n日本 🐝") + &protocol.end(false)).into_bytes();
        let mut pieces = Vec::new();
        while !bytes.is_empty() {
            pieces.push(bytes.drain(..rng.usize(1..20).min(bytes.len())).collect());
        }
        let reply = call(api, Act::Pieces(pieces)).await.unwrap();
        assert_eq!(
            (&*reply.text, reply.prompt_tokens, reply.completion_tokens, reply.finish),
            ("naïve\n日本 🐝", 10, 5, Finish::Stop)
        );
    }
}

#[tokio::test]
async fn a_reply_that_the_host_cut_is_marked_as_cut() {
    for (api, _) in APIS {
        assert_eq!(call(api, Act::Cut("half".into())).await.unwrap().finish, Finish::Length);
    }
}

#[tokio::test]
async fn a_broken_reply_is_a_passing_fault() {
    for (api, protocol) in APIS {
        let error =
            protocol.event(&json!({"type": "error", "error": {"type": "overloaded_error", "message": "overloaded"}}));
        let acts = [
            Act::BreakOff("half".into()),
            Act::Stall("half".into()),
            Act::Pieces(vec![protocol.text("half").into(), error.into(), protocol.end(false).into()]),
            Act::status(200, json!({"choices": []})),
            Act::status(200, ""),
            Act::status(502, "<html><title>Bad Gateway</title></html>"),
        ];
        for act in acts {
            assert_eq!(call(api, act.clone()).await.unwrap_err().kind, FaultKind::Passing, "{api:?} {act:?}");
        }
    }
}

#[tokio::test]
async fn a_web_page_is_not_taken_for_a_reply() {
    for (api, _) in APIS {
        let fault = call(api, Act::status(200, "<html>Sign in to the Wi-Fi</html>")).await.unwrap_err();
        assert!(fault.reason.contains("not answer in the protocol"), "{fault:?}");
    }
}

#[tokio::test]
async fn a_reply_past_the_text_size_is_a_fault() {
    for (api, _) in APIS {
        assert!(call(api, Act::say("x".repeat(1001))).await.unwrap_err().reason.contains("TextSize"));
    }
}

#[tokio::test]
async fn refusals_are_told_apart_and_keep_the_providers_reason() {
    use FaultKind::*;
    let per_day = json!([{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}]);
    let cases: [(Api, u16, Value, FaultKind); 14] = [
        (Api::Anthropic, 400, json!({"error": {"message": "why: Your credit balance is too low"}}), Unusable),
        (Api::OpenAi, 429, json!({"error": {"message": "why: Request too large for m"}}), Oversize),
        (Api::OpenAi, 401, json!({"error": {"message": "why"}}), Unusable),
        (Api::OpenAi, 429, json!({"error": {"message": "why", "code": "insufficient_quota"}}), Unusable),
        (Api::OpenAi, 429, json!({"error": {"message": "why", "code": "rate_limit_exceeded"}}), Throttled),
        (Api::OpenAi, 400, json!({"error": {"message": "why", "code": "context_length_exceeded"}}), Oversize),
        (Api::Ollama, 404, json!({"error": "why: model not found"}), Unusable),
        (Api::Ollama, 400, json!({"error": "why: the input length exceeds the context length"}), Oversize),
        (Api::Anthropic, 529, json!({"type": "error", "error": {"message": "why"}}), Passing),
        (
            Api::Anthropic,
            429,
            json!({"error": {"message": "why", "details": {"error_code": "enforced_spend_limit_reached"}}}),
            Unusable,
        ),
        (Api::Gemini, 429, json!([{"error": {"message": "why", "details": per_day}}]), Unusable),
        (Api::Gemini, 429, json!({"error": {"message": "why: check your quota and billing"}}), Throttled),
        (Api::Gemini, 400, json!({"error": {"message": "why", "details": [{"reason": "API_KEY_INVALID"}]}}), Unusable),
        (
            Api::Mistral,
            422,
            json!({"object": "error", "message": {"detail": [{"msg": "why", "loc": ["body"]}]}}),
            Rejected,
        ),
    ];
    for (api, status, body, kind) in cases {
        let fault = call(api, Act::status(status, &body)).await.unwrap_err();
        assert!(fault.kind == kind && fault.reason.contains("why"), "{body} gave {fault:?}");
    }
}

#[tokio::test]
async fn a_wait_is_heeded_only_if_it_makes_sense() {
    for (header, wait) in [("1.5", Some(1500)), ("-3", None), ("soon", None), ("NaN", None), ("1e400", None)] {
        let fault =
            call(Api::OpenAi, Act::Raw(429, vec![("retry-after", header.into())], Vec::new())).await.unwrap_err();
        assert_eq!((fault.kind, fault.wait), (FaultKind::Throttled, wait.map(Duration::from_millis)), "{header}");
    }
}

#[tokio::test]
async fn a_key_in_a_refusal_is_starred_out() {
    for (api, _) in APIS {
        let fault =
            call(api, Act::status(401, json!({"error": {"message": format!("bad key {KEY}")}}))).await.unwrap_err();
        assert!(fault.reason.ends_with("bad key ***"), "{fault:?}");
    }
}

#[tokio::test]
async fn a_key_in_a_reply_is_starred_out() {
    for (api, _) in APIS {
        assert_eq!(call(api, Act::say(format!("your key is {KEY}"))).await.unwrap().text, "your key is ***");
    }
}

/// `SWARM_FUZZ=100` runs a hundred times as many cases.
#[tokio::test]
async fn a_mangled_stream_reads_alike_in_any_packets_and_never_lets_a_key_out() {
    let scraps =
        ["data:", "data: [DONE]", "\n", "\n\n", "\r\n", ":", "{", "}", "[]", "\"", "null", "-1", "1e99", "é", KEY];
    let times: u64 = std::env::var("SWARM_FUZZ").map_or(1, |times| times.parse().unwrap());
    for seed in 0..40 * times {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (api, protocol) = rng.choice(APIS).unwrap();
        let start =
            if rng.bool() { protocol.text("naïve") } else { protocol.calls(&[("add".into(), json!({"a": 1}))]) };
        let mut bytes = (start + &protocol.end(false)).into_bytes();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..bytes.len());
            bytes.splice(at..bytes.len().min(at + rng.usize(..8)), rng.choice(scraps).unwrap().bytes());
        }
        let pieces = bytes.chunks(rng.usize(7..60)).map(Vec::from).collect();
        let whole = call(api, Act::Pieces(vec![bytes.clone()])).await;
        let cut = call(api, Act::Pieces(pieces)).await;
        assert!(!format!("{:?}", whole.as_ref().err()).contains(KEY), "seed {seed}");
        let gist = |outcome: Result<Reply, Fault>| {
            outcome.map(|reply| (reply.text, reply.calls.len())).map_err(|fault| fault.kind)
        };
        assert_eq!(gist(whole), gist(cut), "seed {seed}: {}", String::from_utf8_lossy(&bytes));
    }
}

/// Sends a request, and gives the reply with the body that the host got.
async fn exchange(api: Api, request: &Request, act: Act) -> (Reply, Value) {
    let host = Standin::start(move |_| act.clone());
    let model = HttpModel::new(Endpoint::new(api, &host.url(), "m").unwrap());
    (model.call(request, &Listener::new(&|_| (), 1000)).await.unwrap(), host.asked().remove(0).body)
}

#[tokio::test]
async fn a_stop_that_the_host_would_refuse_is_kept_here() {
    let mut request = Request::new(vec![Message::new(Role::User, "hi")]);
    request.settings.stop = ["1", "2", "3", "4", "\n"].map(String::from).into();
    for (api, field) in [(Api::Anthropic, "stop_sequences"), (Api::OpenAi, "stop")] {
        let (reply, body) = exchange(api, &request, Act::Cut("one\ntwo".into())).await;
        assert_eq!((&body[field], &*reply.text, reply.finish), (&json!(["1", "2", "3", "4"]), "one", Finish::Stop));
    }
    request.settings.stop.insert(0, "0".into());
    let (reply, body) = exchange(Api::Gemini, &request, Act::Cut("one\ntwo".into())).await;
    assert_eq!((&body["generationConfig"]["stopSequences"], &*reply.text), (&json!(["0", "1", "2", "3", "4"]), "one"));
}

#[tokio::test]
async fn a_tools_schema_is_sent_as_one_object_with_properties() {
    let mut request = Request::new(vec![Message::new(Role::User, "hi")]);
    let named = json!({"page": {"properties": {"url": {}}}});
    let either = json!({"$defs": named, "anyOf": [{"properties": {"id": {}}}, {"$ref": "#/$defs/page"}]});
    request.tools = vec![Tool::new("a", "", json!({"type": "object"})), Tool::new("b", "", either)];
    for (api, at) in [(Api::Anthropic, "/input_schema"), (Api::OpenAi, "/function/parameters")] {
        let (_, body) = exchange(api, &request, Act::say("ok")).await;
        let expected = [
            json!({"type": "object", "properties": {}}),
            json!({"type": "object", "properties": {"id": {}, "url": {}}, "$defs": named}),
        ];
        assert_eq!([0, 1].map(|tool| body["tools"][tool].pointer(at).unwrap().clone()), expected);
    }
}

/// A tool turn to which a compatible host has added fields of its own, as it is then sent to this API.
async fn turn_with_extras_sent_to(api: Api) -> Value {
    let asked =
        json!({"index": 0, "id": "c1", "function": {"name": "a", "arguments": "{}"}, "extra_content": {"s": 1}});
    let event =
        json!({"choices": [{"delta": {"reasoning_content": "hm", "tool_calls": [asked]}, "finish_reason": "stop"}]});
    let reply = call(Api::OpenAi, Act::Pieces(vec![Protocol::OpenAi.event(&event).into()])).await.unwrap();
    let (_, body) = exchange(api, &Request::new(vec![reply.turn()]), Act::say("ok")).await;
    body["messages"][0].clone()
}

#[tokio::test]
async fn what_a_compatible_host_adds_to_a_tool_call_goes_back_to_it() {
    let turn = turn_with_extras_sent_to(Api::OpenAi).await;
    assert_eq!(turn["reasoning_content"], "hm");
    assert_eq!(turn["tool_calls"][0]["extra_content"], json!({"s": 1}));
}

#[tokio::test]
async fn what_a_compatible_host_adds_to_a_tool_call_is_not_sent_to_mistral() {
    let turn = turn_with_extras_sent_to(Api::Mistral).await;
    assert_eq!(turn["reasoning_content"], Value::Null);
    assert_eq!(turn["tool_calls"][0]["extra_content"], Value::Null);
}
