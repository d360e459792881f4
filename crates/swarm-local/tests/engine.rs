//! The embedded model through the `Model` trait: forms, batching, and models that cannot run.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use swarm_local::{LocalModel, Options, Precision, Store};
use swarm_models::{Fault, FaultKind, Finish, Form, Listener, Message, Model, Progress, Reply, Request, Role, Think};

const FAMILIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/families");

fn model(name: &str) -> LocalModel {
    LocalModel::new(Store::new(Path::new(env!("CARGO_TARGET_TMPDIR")).join("home/models")), name, Options::default())
}

fn tiny(name: &str) -> LocalModel {
    model(&format!("{FAMILIES}/{name}"))
}

fn request(prompt: &str, seed: u32, most: u32, form: Option<Form>) -> Request {
    let mut request = Request::new(vec![Message::new(Role::User, prompt)]);
    request.settings.seed = Some(seed);
    request.settings.max_tokens = Some(most);
    request.settings.temperature = Some(1.0);
    request.form = form;
    request
}

async fn call(model: &LocalModel, request: Request) -> Result<Reply, Fault> {
    model.call(&request, &Listener::new(&|_| (), 1 << 20)).await
}

async fn replies(model: &LocalModel, count: u32, prompt: &str, form: &Form) -> Vec<String> {
    let calls = stream::iter(0..count).map(|seed| call(model, request(prompt, seed, 200, Some(form.clone()))));
    let whole =
        |reply: Result<Reply, Fault>| Some(reply.unwrap()).filter(|reply| reply.finish == Finish::Stop).unwrap().text;
    calls.buffered(16).map(whole).collect().await
}

fn nested() -> Value {
    let object = |properties: Value| {
        let names: Vec<_> = properties.as_object().unwrap().keys().cloned().collect();
        json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
    };
    let pet =
        object(json!({"kind": {"enum": ["cat", "dog"]}, "age": {"type": "integer", "minimum": 0, "maximum": 30}}));
    object(
        json!({"name": {"type": "string", "maxLength": 10}, "pets": {"type": "array", "items": pet, "minItems": 1, "maxItems": 2}}),
    )
}

/// Gives the choices that it made.
async fn holds_to_forms(model: &LocalModel, count: u32) -> Vec<String> {
    let validator = jsonschema::validator_for(&nested()).unwrap();
    for reply in replies(model, count, "Invent a pet owner.", &Form::Schema(Arc::new(nested()))).await {
        assert!(serde_json::from_str(&reply).is_ok_and(|json| validator.is_valid(&json)), "{reply}");
    }
    let odd = ["card", "card_lost", "say \"é\"", "a|b", "back\\slash"].map(String::from);
    let choices: Arc<[String]> =
        (0..72).map(|number| format!("{}_{number}", ["fee", "refund", "transfer"][number % 3])).chain(odd).collect();
    let picked = replies(model, count, "Pick a label.", &Form::Choices(choices.clone())).await;
    assert!(picked.iter().all(|reply| choices.contains(reply)), "{picked:?}");
    picked
}

#[tokio::test]
async fn a_small_model_gives_200_valid_replies_for_a_nested_schema_and_for_77_choices() {
    holds_to_forms(&model("HuggingFaceTB/SmolLM2-135M-Instruct"), 200).await;
}

#[tokio::test]
async fn even_random_weights_are_held_to_a_form_with_each_kind_of_tokenizer() {
    for name in ["llama3", "mistral", "mistral.gguf", "qwen3.gguf", "gemma3.gguf", "phi4"] {
        let picked = holds_to_forms(&tiny(name), 20).await;
        assert!(picked.iter().any(|reply| *reply != picked[0]), "{picked:?}");
    }
}

#[tokio::test]
async fn a_reply_is_the_same_alone_and_among_neighbours_that_fail_or_leave() {
    let prompt = |seed: u32| format!("A start that all of them share, and then {}", "more ".repeat(seed as usize));
    let mut alone = Vec::new();
    for seed in 0..6 {
        alone.push(call(&tiny("qwen2"), request(&prompt(seed), seed, 30, None)).await.unwrap());
    }
    let model = tiny("qwen2");
    let leaves = async {
        let started = tokio::sync::Notify::new();
        let request = request("leave", 1, 200, None);
        let report = |_: Progress<'_>| started.notify_one();
        let listener = Listener::new(&report, 1 << 20);
        tokio::select! { _ = model.call(&request, &listener) => {}, () = started.notified() => {} }
    };
    let unique = Form::Schema(Arc::new(json!({"type": "array", "uniqueItems": true})));
    let (together, (), too_long, unenforceable) = tokio::join!(
        futures_util::future::try_join_all((0..6).map(|seed| call(&model, request(&prompt(seed), seed, 30, None)))),
        leaves,
        call(&model, request(&"7".repeat(300), 0, 1, None)),
        call(&model, request("x", 0, 1, Some(unique))),
    );
    assert_eq!(together.unwrap(), alone);
    assert_eq!(too_long.unwrap_err().kind, FaultKind::Oversize);
    assert!(unenforceable.unwrap_err().reason.contains("uniqueItems"));
}

#[tokio::test]
async fn a_seed_gives_the_same_reply_with_drafts_and_without() {
    let drafting = model("HuggingFaceTB/SmolLM2-135M-Instruct");
    let plain = drafting.with_options(Options { drafts: false, ..Options::default() });
    let prompt = "Repeat this: The ferry leaves the island twice a day, once in the morning and once before dark.";
    for seed in 0..6 {
        let mut request = request(prompt, seed, 50, (seed % 2 == 0).then(|| Form::Schema(Arc::new(nested()))));
        request.settings.temperature = Some(0.5);
        request.wants_tokens = true;
        assert_eq!(call(&drafting, request.clone()).await.unwrap(), call(&plain, request).await.unwrap());
    }
}

#[tokio::test]
async fn a_model_that_is_asked_to_think_is_held_to_its_form_afterwards() {
    let model = tiny("qwen3");
    let mut answered = 0;
    for seed in 0..20 {
        let mut request = request("Well?", seed, 200, Some(Form::Choices(["yes".into(), "no".into()].into())));
        request.settings.think = Some(Think::On);
        request.settings.top_p = Some(1.0);
        let reply = call(&model, request).await.unwrap();
        assert!(!reply.reasoning.contains("</think>"));
        if reply.finish == Finish::Stop {
            assert!(["yes", "no"].contains(&&*reply.text), "{reply:?}");
            answered += usize::from(!reply.reasoning.is_empty());
        }
    }
    assert!(answered > 0, "random weights never came to the end of a thought");
}

#[tokio::test]
async fn a_copy_at_four_bits_is_smaller_and_answers() {
    let scratch = tempfile::tempdir().unwrap();
    let store = Store::new(scratch.path().into());
    let mut sizes = Vec::new();
    for quantize in [Precision::EightBits, Precision::FourBits] {
        let options = Options { quantize, ..Options::default() };
        holds_to_forms(&LocalModel::new(store.clone(), &format!("{FAMILIES}/llama3"), options), 2).await;
        sizes.push(store.list()[0].bytes - sizes.iter().sum::<u64>());
    }
    assert!(sizes[1] * 4 < sizes[0] * 3, "{sizes:?}");
}

#[tokio::test]
async fn a_copy_that_the_first_release_made_gives_the_same_reply() {
    let scratch = tempfile::tempdir().unwrap();
    let kept = scratch.path().join("tiny--qwen2");
    std::fs::create_dir(&kept).unwrap();
    for file in ["config.json", "tokenizer.json", "tokenizer_config.json"] {
        std::fs::copy(format!("{FAMILIES}/qwen2/{file}"), kept.join(file)).unwrap();
    }
    std::fs::copy(format!("{FAMILIES}/../released/q8_0.gguf"), kept.join("q8_0.gguf")).unwrap();
    let released = LocalModel::new(Store::new(scratch.path().into()), "tiny/qwen2", Options::default());
    let asked = || request("Are the bees still there?", 1, 30, None);
    assert_eq!(call(&released, asked()).await.unwrap(), call(&tiny("qwen2"), asked()).await.unwrap());
}

async fn refusal(path: PathBuf) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let model = LocalModel::new(Store::new(scratch.path().into()), path.to_str().unwrap(), Options::default());
    let fault = call(&model, request("x", 0, 1, None)).await.unwrap_err();
    assert!(fault.kind == FaultKind::Unusable && fault.hint.is_some(), "{fault:?}");
    fault.reason
}

#[tokio::test]
async fn a_model_that_cannot_run_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let own = |name: &str| folder.path().join(name);
    let original = |name: &str| std::fs::read(format!("{FAMILIES}/{name}")).unwrap();
    for file in ["model.safetensors", "tokenizer.json", "tokenizer_config.json"] {
        std::fs::write(own(file), original(&format!("llama3/{file}"))).unwrap();
    }
    let cases = [
        ("model_type", json!("gemma"), "gemma"),
        ("rope_scaling", json!({"rope_type": "yarn"}), "yarn"),
        ("num_attention_heads", json!(0), "sizes"),
        ("intermediate_size", json!(128), "shape"),
        ("num_hidden_layers", json!(3), "layers.2"),
        ("hidden_size", json!(1 << 23), "GiB of memory"),
    ];
    for (key, value, cause) in cases {
        let mut config: Value = serde_json::from_slice(&original("llama3/config.json")).unwrap();
        config[key] = value;
        std::fs::write(own("config.json"), config.to_string()).unwrap();
        let reason = refusal(own("")).await;
        assert!(reason.contains(cause), "{reason}");
    }
    std::fs::write(own("config.json"), original("llama3/config.json")).unwrap();
    let mut rng = fastrand::Rng::with_seed(7);
    for (source, file, path) in
        [("llama3/model.safetensors", "model.safetensors", ""), ("qwen2.gguf", "cut.gguf", "cut.gguf")].repeat(15)
    {
        let whole = original(source);
        std::fs::write(own(file), &whole[..rng.usize(..whole.len() - 32) >> rng.usize(..12)]).unwrap();
        assert!(refusal(own(path)).await.contains("cannot read"));
    }
}
