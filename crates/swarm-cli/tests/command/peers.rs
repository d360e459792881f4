//! Tests against a real Ollama and a real trace receiver.

use serde_json::Value;
use swarm_standin::Standin;

use crate::servers::*;
use crate::support::*;

#[test]
#[ignore = "needs a real Ollama"]
fn two_layers_and_forms_on_ollama_over_both_protocols() {
    let layers = "Layers:
      - {Prompt: 'What is the capital of %%TASK%%?', Temperature: 0, MaxTokens: 20}
      - {Prompt: 'Which city is named here? %%TASK%%', Temperature: 0, MaxTokens: 30}";
    // With one attempt and a prompt that does not mention the form, only constrained output can pass.
    let forms = "Layers:
      - Parallel:
        - {Prompt: Tell me about, Attempts: 1, Temperature: 0, Choices: [wibble, wobble]}
        - Prompt: Tell me about
          Attempts: 1
          Temperature: 0
          Schema: {type: object, required: [big, size], properties: {big: {type: boolean}, size: {type: string, enum: [S, L]}}}";
    let mut desk = Desk::new().file("layers.yaml", layers).file("forms.yaml", forms);
    let ollama = Server::ollama(&desk);
    for api in ["Ollama", "OpenAI"] {
        desk = desk.file("home/models.yaml", ollama.entry(api, ""));
        let record = desk.swarm(&["run", "layers.yaml", "France", "--json"]).ends(0, &["2 calls"]).json();
        assert_has(record["results"][0].as_str().unwrap(), &["Paris"]);
        assert!(
            record["usage"]["prompt_tokens"].as_u64() > Some(20)
                && record["usage"]["completion_tokens"].as_u64() > Some(4)
        );

        let results =
            desk.swarm(&["run", "forms.yaml", "France", "--json"]).ends(0, &["2 calls"]).json()["results"].take();
        let object: Value = serde_json::from_str(results[1].as_str().unwrap()).unwrap();
        assert!((results[0] == "wibble" || results[0] == "wobble") && object["big"].is_boolean(), "{results}");
    }
}

#[test]
#[ignore = "needs a real Ollama"]
fn ollama_never_cuts_a_prompt_silently_and_a_missing_model_is_named() {
    let desk = Desk::new().file("b.yaml", "Layers: [{Prompt: Sum up, MaxTokens: 5}]");
    let ollama = Server::ollama(&desk);
    let desk =
        desk.file("home/models.yaml", ollama.entry("Ollama", "ContextSize: 512")).env("OLLAMA_HOST", &ollama.url);
    // Each digit is a token, so our own estimate lets this through.
    desk.swarm(&["run", "b.yaml", &"7".repeat(1500)]).ends(1, &["context", "ContextSize"]);
    desk.swarm(&["run", "b.yaml", "x", "--model", "ollama/absent"]).ends(1, &["ollama pull absent"]);
}

#[test]
#[ignore = "needs a real Ollama"]
fn ollamas_embeddings_find_a_text_that_shares_no_word_with_the_question() {
    let brain = "
Knowledge: {notes: {Paths: docs, Embed: ollama/minilm}}
Layers: [{Research: {Knowledge: notes, Top: 1}, Prompt: '%%RESEARCH%%'}]";
    let host = Standin::echo();
    let desk = Desk::with_brain(brain, &host, "")
        .file("b/docs/a.md", "Invoices are paid within thirty days.")
        .file("b/docs/b.md", "Puppies and kittens need daily meals.")
        .file("b/docs/c.md", "Trains leave from platform nine.");
    let ollama = Server::ollama(&desk);
    let desk = desk.env("OLLAMA_HOST", &ollama.url);
    assert_has(&desk.swarm(&["run", "b", "feeding my dog"]).ok(), &["Puppies"]);
    assert_has(&desk.swarm(&["run", "b", "railway station"]).ok(), &["Trains"]);
}

#[test]
#[ignore = "needs a real Ollama"]
fn a_run_over_two_servers_finishes_when_one_is_killed() {
    let desk =
        Desk::new().file("b.yaml", "Layers: [{ResultToTasksFns: lines}, {Prompt: 'Say the number', MaxTokens: 8}]");
    let [doomed, steady] = [(); 2].map(|()| Server::ollama(&desk));
    let one_thread = |host| format!("Host: {host}, Concurrency: 1, Options: {{options: {{num_thread: 1}}}}");
    let desk = desk.file(
        "home/models.yaml",
        doomed.entry("Ollama", &one_thread("doomed")) + &steady.entry("Ollama", &one_thread("steady")),
    );
    let running = desk.start(&["run", "b.yaml", "--json"], &numbers(60));
    let answers_of = |host: &str| desk.swarm(&["show", "last"]).out.matches(&format!("on {host}")).count();
    eventually("an answer from each server", || answers_of("doomed") > 0 && answers_of("steady") > 0);
    drop(doomed);
    assert_eq!(
        running.wait().ends(0, &["warning", "doomed", "60 calls"]).json()["results"].as_array().unwrap().len(),
        60
    );
}

#[test]
#[ignore = "needs a real Phoenix"]
fn an_otlp_receiver_shows_a_run_as_one_tree() {
    let host = Standin::echo();
    let address = free_address();
    let desk = Desk::with_brain(
        "Layers: [{Name: cut, ResultToTasksFns: lines}, {Name: ask, Prompt: a}, {Name: sum, Reduce: true}]",
        &host,
        "",
    );
    let mut command = desk.program(&peer("SWARM_TEST_PHOENIX"));
    command
        .arg("serve")
        .env("HOME", desk.path(""))
        .env("PHOENIX_HOST", "127.0.0.1")
        .env("PHOENIX_PORT", port(&address));
    command.env("PHOENIX_GRPC_PORT", port(&free_address())).env("PHOENIX_ALLOW_EXTERNAL_RESOURCES", "false");
    let phoenix = Server::start(command.env("PHOENIX_TELEMETRY_ENABLED", "false"), &address);
    let received = || {
        reqwest::blocking::Client::builder()
            .no_proxy()
            .build()?
            .get(format!("{}/v1/projects/default/spans", phoenix.url))
            .send()?
            .text()
    };
    let received = || received().unwrap_or_else(|error: reqwest::Error| panic!("{error}"));

    let desk = desk.env("OTEL_EXPORTER_OTLP_ENDPOINT", &phoenix.url);
    assert!(!desk.swarm(&["run", "b", "private\nwords"]).ends(0, &[]).err.contains("warning"));
    eventually("the root span", || received().contains("invoke_agent b"));
    let page: Value = serde_json::from_str(&received()).unwrap();
    let spans = page["data"].as_array().unwrap();
    let parent = |span: &&Value| {
        let context = serde_json::json!({"trace_id": span["context"]["trace_id"], "span_id": span["parent_id"]});
        spans.iter().find(|other| other["context"] == context)
    };
    let line = |span| {
        std::iter::successors(Some(span), parent)
            .map(|span| span["name"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" < ")
    };
    let mut tree: Vec<_> = spans.iter().map(line).collect();
    tree.sort();
    let call = "chat m < layer ask < layer cut < invoke_agent b";
    let ask = "layer ask < layer cut < invoke_agent b";
    assert_eq!(
        tree,
        [call, call, "invoke_agent b", ask, ask, "layer cut < invoke_agent b", "layer sum < invoke_agent b"]
    );
    assert!(received().contains("gen_ai.usage.input_tokens") && !received().contains("private"));

    desk.env("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true").swarm(&["run", "b", "public"]).ok();
    eventually("a span with its prompt", || received().contains("a public"));
}
