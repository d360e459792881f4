//! Choices' shares, quotes and a cross-encoder's scores. `fixtures/make_scores.py` records those of `transformers`.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use swarm_local::{LocalModel, Options, Precision, Store};
use swarm_models::{Finish, Form, Listener, Message, Model, Quoting, Reply, Request, Role};

#[derive(Deserialize)]
struct Reference {
    chat_model: String,
    cases: Vec<Case>,
    cross_encoder: String,
    query: String,
    passages: Vec<String>,
    logits: Vec<f64>,
}

#[derive(Deserialize)]
struct Case {
    question: String,
    choices: Vec<String>,
    shares: Vec<f32>,
}

fn reference() -> Reference {
    serde_json::from_str(include_str!("fixtures/scores.json")).unwrap()
}

fn model(name: &str, quantize: Precision) -> LocalModel {
    let store = Store::new(Path::new(env!("CARGO_TARGET_TMPDIR")).join("home/models"));
    LocalModel::new(store, name, Options { quantize, ..Options::default() })
}

fn random_weights() -> LocalModel {
    model(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/families/llama3"), Precision::Full)
}

fn request(question: &str, form: Option<Form>) -> Request {
    let mut request = Request::new(vec![Message::new(Role::User, question)]);
    request.form = form;
    request.wants_tokens = true;
    request
}

async fn call(model: &LocalModel, request: &Request) -> Reply {
    model.call(request, &Listener::new(&|_| (), 1 << 20)).await.unwrap()
}

#[tokio::test]
async fn the_shares_of_choices_match_those_of_transformers() {
    let reference = reference();
    let model = model(&reference.chat_model, Precision::Full);
    for Case { question, choices, shares } in reference.cases {
        let reply = call(&model, &request(&question, Some(Form::Choices(choices.clone().into())))).await;
        let [token] = &reply.tokens[..] else { panic!("{reply:?}") };
        assert!(token.rivals.iter().all(|(_, rival)| *rival <= token.log_probability));
        let all = [&token.rivals[..], &[(reply.text.clone(), token.log_probability)]].concat();
        for (choice, theirs) in choices.iter().zip(shares) {
            let ours = all.iter().find(|(text, _)| text == choice).map_or(0.0, |(_, logarithm)| logarithm.exp());
            assert!((ours - theirs).abs() < 0.002, "{choice}: {ours} for {theirs}");
        }
    }
}

#[tokio::test]
async fn a_choice_is_not_behind_for_its_length() {
    let model = random_weights();
    let share_of_first = async |choices: [&str; 2]| {
        let reply = call(&model, &request("Pick", Some(Form::Choices(choices.map(String::from).into())))).await;
        let own = reply.tokens[0].log_probability.exp();
        if reply.text == choices[0] { own } else { 1.0 - own }
    };
    let short = share_of_first(["a", "7"]).await;
    assert!(0.0 < short && short < 1.0);
    assert!((share_of_first(["a, and a great many words after it", "7"]).await - short).abs() < 1e-5);
}

#[tokio::test]
async fn a_replys_tokens_cover_its_text() {
    let mut request = request("Write", None);
    request.settings.max_tokens = Some(40);
    request.settings.seed = Some(1);
    let reply = call(&random_weights(), &request).await;
    assert_eq!(reply.tokens.len() as u64, reply.completion_tokens);
    assert_eq!(reply.tokens.iter().map(|token| &reply.text[token.bytes.clone()]).collect::<String>(), reply.text);
    assert!(reply.tokens.iter().all(|token| token.log_probability < 0.0));

    request.wants_tokens = false;
    assert!(call(&random_weights(), &request).await.tokens.is_empty());
}

#[tokio::test]
async fn even_random_weights_can_write_only_what_stands_in_a_source() {
    let sources = ["Ship 12 \"oak\"\ttables\\chairs\nto Zürich.", "图书馆 opens at nine", ""];
    let schema = json!({"type": "object", "required": ["item"], "$defs": {"flag": {"type": "boolean"}}, "properties": {
        "city": {"type": ["string", "null"]},
        "is \"urgent\"": {"$ref": "#/$defs/flag"},
        "item": {"type": "string"},
        "notes": {"type": "array", "items": {"type": "string"}},
    }});
    let mut request = request("Extract", Some(Form::Schema(schema.into())));
    let fields = ["city", "item", "notes"].map(String::from).into();
    request.quoting = Some(Quoting { fields, sources: sources.map(Into::into).into() });
    request.settings.temperature = Some(1.0);
    let model = random_weights();
    let mut quotes = Vec::new();
    for seed in 0..60 {
        request.settings.seed = Some(seed);
        let reply = call(&model, &request).await;
        assert_eq!(reply.finish, Finish::Stop);
        let object: Value = serde_json::from_str(&reply.text).unwrap();
        assert!(object["item"].is_string() && object.get("is \"urgent\"").is_none_or(Value::is_boolean), "{object}");
        let notes = object["notes"].as_array().into_iter().flatten();
        quotes.extend(notes.chain([&object["city"], &object["item"]]).filter_map(Value::as_str).map(String::from));
    }
    let [first, second, _] = sources.map(|source| source.replace(['\t', '\n'], " "));
    assert!(quotes.iter().all(|quote| first.contains(quote) || second.contains(quote)), "{quotes:?}");
    assert!(quotes.iter().any(|quote| !first.contains(quote)) && quotes.iter().any(|quote| !second.contains(quote)));
}

#[tokio::test]
async fn a_value_that_the_source_lacks_is_left_empty_and_not_filled_with_other_words() {
    let model = model(&reference().chat_model, Precision::EightBits);
    let schema = json!({"type": "object", "required": ["capital"], "properties": {"capital": {"type": "string"}}});
    for (source, capital) in [("Trains leave Paris hourly.", "Paris"), ("Bananas ripen quickly.", "")] {
        let mut request = request("What is the capital of France?", Some(Form::Schema(schema.clone().into())));
        request.quoting = Some(Quoting { fields: vec!["capital".into()], sources: vec![source.into()] });
        request.settings.temperature = Some(0.0);
        let object: Value = serde_json::from_str(&call(&model, &request).await.text).unwrap();
        assert_eq!(object, json!({"capital": capital}));
    }
}

#[tokio::test]
async fn a_cross_encoders_scores_match_those_of_transformers() {
    let reference = reference();
    let scores = model(&reference.cross_encoder, Precision::EightBits)
        .rerank(&reference.query, &reference.passages)
        .await
        .unwrap();
    assert_eq!(scores.len(), reference.logits.len());
    for (score, theirs) in scores.iter().zip(reference.logits) {
        let ours = (score / (1.0 - score)).ln();
        assert!((ours - theirs).abs() < 0.01, "{ours} for {theirs}");
    }
}
