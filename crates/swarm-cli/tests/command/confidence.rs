//! Confidence from each provider's log-probabilities, and where the command shows it.

use serde_json::{Value, json};
use swarm_standin::{Act, Standin};

use crate::servers::Server;
use crate::support::*;

const CHOOSE: &str = "Layers: [{Prompt: Ask, Choices: [yes, no], Confidence: {Min: 0.9}}]";

fn token(text: &str, probability: f64) -> Value {
    json!({"token": text, "logprob": probability.ln(), "bytes": text.as_bytes()})
}

fn yes_or_no() -> Value {
    let mut yes = token("yes", 0.6);
    yes["top_logprobs"] = json!([token("yes", 0.6), token("no", 0.2), token("Hm", 0.2)]);
    json!([token("\"", 0.1), yes, token("\"", 1.0)])
}

fn openai_reply(log_probabilities: Value) -> Act {
    let choice =
        json!({"delta": {"content": "\"yes\""}, "logprobs": {"content": log_probabilities}, "finish_reason": "stop"});
    Act::page("text/event-stream", format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [choice]})))
}

fn detail(desk: &Desk, warnings: &[&str]) -> Value {
    let mut record = desk.swarm(&["run", "b", "x", "--json"]).ends(0, warnings).json();
    assert_eq!(record["results"], json!(["yes"]));
    record["details"][0].take()
}

#[test]
fn each_protocols_log_probabilities_give_the_same_confidence() {
    let scored = |text: &str, probability: f64| json!({"token": text, "logProbability": probability.ln()});
    let gemini = json!({"candidates": [{"content": {"parts": [{"text": "yes"}]}, "finishReason": "STOP", "logprobsResult": {
        "chosenCandidates": [scored("yes", 0.6)],
        "topCandidates": [{"candidates": [scored("yes", 0.6), scored("no", 0.2)]}],
    }}]});
    let ollama = json!({"message": {"content": "\"yes\""}, "logprobs": yes_or_no(), "done": true});
    let host = Standin::start(move |asked| match asked.path.as_str() {
        "/api/chat" => Act::page("application/x-ndjson", format!("{ollama}\n")),
        "/v1/chat/completions" => openai_reply(yes_or_no()),
        _ => Act::page("text/event-stream", format!("data: {gemini}\n\n")),
    });
    for api in ["Ollama", "OpenAI", "Gemini"] {
        let desk = Desk::new().file("b/brain.yaml", CHOOSE).file("b/models.yaml", entry(api, &host, ""));
        let detail = detail(&desk, &["the result is unsure", "confidence 0.75"]);
        assert_eq!(json!([detail["confidence"], detail["unsure"]]), json!([0.75, true]), "{api}");
    }
}

#[test]
fn a_host_that_refuses_them_still_answers() {
    for (refusal, requests) in [("`logprobs` is not supported with this model", 3), ("Bad request", 4)] {
        let host = Standin::start(move |asked| match asked.body.get("logprobs").or(asked.body.get("top_logprobs")) {
            Some(_) => Act::status(400, json!({"error": {"message": refusal}})),
            None => Act::say("yes"),
        });
        let twice = CHOOSE.replace("[{", "[&ask {").replace("}}]", "}}, *ask]");
        assert_eq!(detail(&Desk::with_brain(&twice, &host, ""), &["no log-probabilities"])["confidence"], Value::Null);
        assert_eq!(host.count(), requests, "{refusal}");
    }
}

#[test]
fn a_host_that_garbles_them_still_answers() {
    let garbled = [
        json!("none"),
        json!([{"token": "\"yes\""}]),
        json!([{"token": "\"yes\"", "logprob": 3.5}]),
        json!([{"token": "\"yes\"", "logprob": -1, "bytes": [999]}]),
        json!([token("maybe", 0.9)]),
    ];
    for tokens in garbled {
        let host = Standin::start(move |_| openai_reply(tokens.clone()));
        let detail = detail(&Desk::with_brain(CHOOSE, &host, ""), &["no log-probabilities"]);
        assert_eq!(json!([detail.get("confidence"), detail["unsure"]]), json!([null, true]));
    }
}

#[test]
fn a_batch_has_columns_for_it_and_the_history_shows_it() {
    let host = Standin::start(|_| openai_reply(yes_or_no()));
    let desk = Desk::with_brain(CHOOSE, &host, "").file("in.txt", "a\n");
    desk.swarm(&["batch", "b", "in.txt", "-o", "out.csv"]).ends(0, &["1 of 1 row done (1 unsure)"]);
    assert_has(&desk.read("out.csv"), &["model,agreement,confidence,unsure", "a,yes,done,,m,,0.75,true"]);
    assert_has(&desk.swarm(&["show", "last"]).ok(), &["confidence 0.75 (unsure)"]);
}

#[test]
fn several_expected_columns_are_fields_that_the_brain_cannot_see() {
    let host = Standin::start(|_| Act::say(r#"{"city": "Rome", "total": 12.5, "note": "not asked for"}"#));
    let rows = "text;City;total\na;rome;12,50\nb;Oslo;\n";
    let desk = Desk::with_brain("Vars: {city: unseen}\nLayers: [{Prompt: '%%city%%'}]", &host, "").file("in.csv", rows);
    let command = ["eval", "b", "in.csv", "--expect", "city", "--expect", "total"];
    let printed = desk.swarm(&[&command[..], &["--report", "r.html", "-o", "out.csv"]].concat()).ok();
    assert_has(&printed, &["a micro F1 of 57.1%", "Precision", "got 1 row wrong", "Oslo"]);
    assert_has(&desk.read("r.html"), &["<b>fields</b>", "Precision", "Oslo"]);
    assert_has(&desk.read("out.csv"), &["swarm_total,note,score\n"]);
    assert!(host.asked().iter().all(|asked| asked.prompt().starts_with("unseen")));

    desk.swarm(&[&command[..], &["--scorer", "exact"]].concat()).ends(2, &["one column"]);
    desk.swarm(&[&command[..], &["--metric", "macro-f1"]].concat()).ends(2, &["metric of labels", "--metric"]);
    let resumed = desk.swarm(&["resume", "last", "--json"]).json();
    assert_eq!(resumed["contenders"][0]["fields"][1]["precision"], 0.5, "{resumed}");
}

#[test]
fn a_report_plots_accuracy_against_the_share_taken() {
    let host = Standin::start(|_| openai_reply(yes_or_no()));
    let desk = Desk::with_brain(CHOOSE, &host, "").file("in.csv", "task,label\na,yes\nb,yes\n<c>,no\nd,yes\n");
    let printed = desk.swarm(&["eval", "b", "in.csv", "--expect", "label", "--report", "r.html"]).ok();
    assert_has(&printed, &["commonest confusions", "calibration error is 0.000", "commonest label, `yes`"]);
    assert_has(&desk.read("r.html"), &["Accuracy against the share taken", "<polyline", "&lt;c&gt;"]);
}

#[test]
fn the_json_of_an_evaluation_has_its_metric_its_labels_and_its_coverage() {
    let host = Standin::start(|_| openai_reply(yes_or_no()));
    let rows: String = (0..20).map(|row| format!("t{row},{}\n", if row == 0 { "no" } else { "yes" })).collect();
    let desk = Desk::with_brain(CHOOSE, &host, "").file("in.csv", format!("task,label\n{rows}"));
    let scores = desk.swarm(&["eval", "b", "in.csv", "--expect", "label", "--metric", "f1:no", "--json"]).json();
    let contender = &scores["contenders"][0];
    assert_eq!([&scores["metric"], &contender["score"]], [&json!("f1:no"), &json!(0.0)]);
    assert_has(&contender["labels"].to_string(), &[r#""precision":0.95,"recall":1.0"#]);
    assert_eq!(contender["coverage"][0], json!({"accuracy": 0.9, "share": 1.0, "min": 0.75}));
    assert_eq!(contender["coverage"][3], json!({"accuracy": 0.99, "share": 0.0, "min": null}));
}

#[test]
fn fields_answers_from_its_samples_and_asks_a_model_and_then_a_person() {
    let host = Standin::start(|_| Act::say(r#"{"item": "hats"}"#));
    let desk = Desk::new().env("OLLAMA_HOST", &host.url());
    let run = |task| desk.swarm(&["run", "fields", task, "--model", "ollama/mine"]);
    assert_eq!(run("We need 9 stools in Oslo.").ok(), "{\"city\":\"Oslo\",\"item\":\"stools\",\"quantity\":\"9\"}\n");
    assert_eq!(host.count(), 0);
    run("Any HATS to spare, perhaps?").ends(3, &["Are these the right fields?", r#"{"item":"HATS"}"#]);
    assert_has(&desk.swarm(&["learn", "fields"]).ok(), &["learned/past: 4 fields from 48 examples; an F1 of"]);
}

/// Its home keeps the embedded models from one test to the next.
#[cfg(feature = "local")]
fn desk_with_models() -> Desk {
    let desk = Desk::new().file("home/models.yaml", "[]");
    let models = concat!(env!("CARGO_TARGET_TMPDIR"), "/home/models");
    std::fs::create_dir_all(models)
        .and_then(|()| std::os::unix::fs::symlink(models, desk.path("home/models")))
        .unwrap();
    desk
}

#[test]
#[cfg(feature = "local")]
fn triage_labels_from_its_samples_and_passes_on_what_is_strange() {
    let host = Standin::start(|asked| Act::say(asked.body["format"]["enum"][0].to_string()));
    let desk = desk_with_models().env("OLLAMA_HOST", &host.url());
    let run = |task| desk.swarm(&["run", "triage", task, "--model", "ollama/mine"]);
    assert_eq!(run("My package still has not arrived").ok(), "delivery\n");
    assert_eq!(host.count(), 0);
    run("Who won the cup in 1966?").ends(3, &["Is this the right label?"]);
    assert_eq!(host.count(), 1);
}

#[test]
#[cfg(feature = "local")]
fn a_cross_encoder_puts_the_passage_that_answers_first() {
    let brain =
        |more: &str| format!("Knowledge: {{k: {{Paths: docs}}}}\nLayers: [{{Research: {{Knowledge: k, {more}}}}}]");
    let desk = desk_with_models()
        .file("words.yaml", brain("Top: 1"))
        .file("reranked.yaml", brain("Rerank: local, MinScore: 0.5"))
        .file(
            "named.yaml",
            brain("Rerank: '%%model%%', Top: 1") + "\nVars: {model: local/cross-encoder/ms-marco-MiniLM-L6-v2}",
        )
        .file("remote.yaml", brain("Rerank: ollama/x"))
        .file("docs/a", "When does the last guest leave? When does the cook leave?")
        .file("docs/b", "The final ferry of the day departs at 10 pm.");
    let found = |brain| desk.swarm(&["run", brain, "When does the last ferry leave?"]).ok();
    assert!(found("words.yaml").starts_with("When does"));
    assert_eq!(found("reranked.yaml"), "The final ferry of the day departs at 10 pm.\n");
    assert_eq!(found("named.yaml"), found("reranked.yaml"));
    desk.swarm(&["check", "reranked.yaml", "--probe"]).ok();
    desk.swarm(&["check", "remote.yaml"]).ends(2, &["no model of the embedded engine"]);
}

#[test]
#[ignore = "needs a real Ollama"]
fn a_real_ollama_is_surer_of_what_it_knows() {
    let layers = "Layers:
      - Parallel:
        - {Prompt: 'Name the capital of %%TASK%%.', Choices: [Paris, Lima, Oslo], Confidence: true, Temperature: 0}
        - {Prompt: 'Name the capital of %%TASK%%.', Confidence: true, Temperature: 0, MaxTokens: 20}
        - Prompt: 'Name the capital of %%TASK%% in JSON.'
          Schema: {type: object, required: [city], properties: {city: {type: string}}}
          Confidence: true
          Temperature: 0";
    let mut desk = Desk::new().file("b.yaml", layers);
    let ollama = Server::ollama(&desk);
    for api in ["Ollama", "OpenAI"] {
        desk = desk.file("home/models.yaml", ollama.entry(api, ""));
        let [known, unknown] = ["France", "Zorblat"].map(|land| desk.swarm(&["run", "b.yaml", land, "--json"]).json());
        assert_eq!(known["results"][0], "Paris", "{known}");
        for pointer in ["/details/0/confidence", "/details/1/confidence", "/details/2/fields/city/confidence"] {
            let [known, unknown] = [&known, &unknown].map(|record| record.pointer(pointer).and_then(Value::as_f64));
            assert!(unknown.is_some() && unknown < known, "{api}, {pointer}: {unknown:?} and {known:?}");
        }
    }
}
