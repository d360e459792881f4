//! The embedded model, and its download.

use swarm_standin::{Act, Standin};

use crate::support::*;

const SMALL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

#[test]
fn a_two_layer_brain_runs_on_the_embedded_model() {
    let yaml = "Layers:
      - {Prompt: 'What is the capital of %%TASK%%?', Temperature: 0, MaxTokens: 20}
      - {Prompt: 'Which river flows through the capital? %%TASK%%', Temperature: 0, MaxTokens: 30}";
    // The model is kept between test runs.
    let desk = Desk::new()
        .file("b.yaml", yaml)
        .env("SWARM_LOCAL_MODEL", SMALL)
        .env("SWARM_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/home"));
    let record =
        desk.swarm(&["run", "b.yaml", "France", "--all", "--json", "--no-history"]).ends(0, &["2 calls"]).json();
    assert_has(record["layers"][0]["results"][0].as_str().unwrap(), &["Paris"]);
    assert_has(record["results"][0].as_str().unwrap(), &["Paris"]);
}

#[test]
fn a_model_that_the_hub_lacks_is_named() {
    let hub = Standin::start(|_| Act::status(404, ""));
    let desk = Desk::new().env("HF_ENDPOINT", &hub.url());
    desk.swarm(&["run", "hooks", "x", "--model", "local/no/such"]).ends(1, &["no model `no/such`", "HF_TOKEN"]);
}

#[test]
fn a_hub_that_is_down_brings_advice_to_set_another() {
    let hub = Standin::start(|_| Act::status(404, ""));
    let desk = Desk::new().env("HF_ENDPOINT", &hub.url());
    hub.kill();
    desk.swarm(&["run", "hooks", "x"]).ends(1, &["download", "HF_ENDPOINT"]);
}

#[test]
fn a_busy_hub_brings_advice_to_set_a_token() {
    let hub = Standin::start(|_| Act::status(429, ""));
    Desk::new().env("HF_ENDPOINT", &hub.url()).swarm(&["run", "hooks", "x"]).ends(1, &["429", "HF_TOKEN"]);
}

#[test]
fn a_download_that_broke_off_is_never_used_and_goes_on_where_it_stopped() {
    const CONFIG: &str = r#"{"model_type": "mamba", "note": "the whole file"}"#;
    let hub = Standin::start(|asked| match asked.header("range").strip_prefix("bytes=") {
        None => Act::Sever(vec![("etag", "v1".into())], CONFIG[..20].into()),
        Some(range) => {
            Act::Raw(206, vec![("etag", "v1".into())], CONFIG[range.trim_end_matches('-').parse().unwrap()..].into())
        }
    });
    let desk = Desk::new().env("HF_ENDPOINT", &hub.url()).env("SWARM_LOCAL_MODEL", "some/model");
    desk.swarm(&["run", "hooks", "x"]).ends(1, &["download of config.json", "goes on from where it stopped"]);
    assert!(!desk.path("home/models/some--model/config.json").exists());
    desk.swarm(&["run", "hooks", "x"]).ends(1, &["mamba"]);
    assert_eq!(desk.read("home/models/some--model/config.json"), CONFIG);
    assert_eq!(hub.asked()[1].header("range"), "bytes=19-");
}

#[test]
fn a_real_model_answers_from_the_one_pdf_among_many_documents() {
    let yaml = "
Vars: {docs: ~}
Knowledge: {all: {Paths: '%%docs%%', Embed: local}}
Layers: [{Research: {Knowledge: all, Top: 1}, Prompt: 'Question: %%TASK%%', Temperature: 0, MaxTokens: 30}]";
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let models = concat!(env!("CARGO_TARGET_TMPDIR"), "/home/models");
    std::fs::create_dir_all(models)
        .and_then(|()| std::os::unix::fs::symlink(models, home.path().join("models")))
        .unwrap();
    let mut desk = Desk::new().file("b.yaml", yaml).file("docs/7.pdf", pdf("harbour"));
    for number in 0..200 {
        let place = ["garden shed", "library", "bicycle lock", "harbour shop", "north gate"][number % 5];
        desk = desk.file(&format!("docs/{number}.md"), format!("The {place} was painted in week {number}."));
    }
    let desk = desk.env("SWARM_LOCAL_MODEL", SMALL).env("SWARM_HOME", home.path().to_str().unwrap());
    assert_has(
        &desk.swarm(&["run", "b.yaml", "What is the code for the harbour gate?", "--var", "docs=docs"]).ok(),
        &["7391"],
    );
}

fn tiny_gguf(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../swarm-local/tests/fixtures/families/{name}.gguf", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn a_file_that_cannot_run_is_refused_from_its_header() {
    let hub = Standin::start(|asked| {
        let mut file = tiny_gguf("qwen2");
        let mut change = |after: &str, skipped: usize, byte: u8| {
            let at = file.windows(after.len()).position(|bytes| bytes == after.as_bytes()).unwrap();
            file[at + after.len() + skipped] = byte;
        };
        match asked.path.rsplit('/').next() {
            // Its format follows the number of its dimensions and their sizes.
            Some("IQ4_XS.gguf") => change("token_embd.weight", 4 + 2 * 8, 23),
            _ => change("general.architecture", 4 + 8, b'x'),
        }
        file.resize(4 << 20, 0);
        Act::page("application/octet-stream", file)
    });
    let desk = Desk::new().env("HF_ENDPOINT", &hub.url());
    desk.swarm(&["models", "fetch", "a/b/m-00001-of-00002.gguf"]).ends(1, &["split into parts", "--merge"]);
    assert_eq!(hub.count(), 0);
    desk.swarm(&["models", "fetch", "a/b/IQ4_XS.gguf"]).ends(1, &["format of these weights", "Q4_K_M"]);
    desk.swarm(&["models", "fetch", "a/b/other.gguf"]).ends(1, &["xwen2", "gemma3"]);
    desk.swarm(&["models"]).ends(0, &["No models"]);
}

#[test]
fn a_model_of_ollama_runs_from_where_it_lies() {
    let manifest = |kind: &str| {
        let part = |kind| format!(r#"{{"mediaType": "application/vnd.ollama.image.{kind}", "digest": "sha256:ab"}}"#);
        format!(r#"{{"layers": [{}, {}]}}"#, part(kind), part("model"))
    };
    let desk = Desk::new()
        .file("b.yaml", "Layers: [{Prompt: p, Choices: [only]}]")
        .file("pulled/blobs/sha256-ab", tiny_gguf("qwen2"))
        .file("pulled/manifests/registry.ollama.ai/library/tiny/latest", manifest("template"))
        .file("pulled/manifests/registry.ollama.ai/someone/tuned/1b", manifest("adapter"))
        .file("pulled/manifests/hf.co/Owner/Tiny-GGUF/Q4_K_M", manifest("params"))
        .env("OLLAMA_MODELS", "pulled");
    let run = |name: &str| desk.swarm(&["run", "b.yaml", "x", "--model", &format!("local/ollama:{name}")]);
    for name in ["tiny", "Tiny:latest", "hf.co/owner/tiny-gguf:q4_k_m"] {
        assert_eq!(run(name).ok(), "only\n");
    }
    run("tiny:3b").ends(1, &["hf.co/Owner/Tiny-GGUF:Q4_K_M, tiny, someone/tuned:1b", "ollama pull tiny:3b"]);
    run("someone/tuned:1b").ends(1, &["adapter", "ollama/someone/tuned:1b"]);
    desk.swarm(&["models"]).ends(0, &["No models"]);
}

#[test]
#[ignore = "needs a model that a real Ollama has imported"]
fn a_model_of_a_real_ollama_answers() {
    let desk = Desk::new()
        .file("b.yaml", "Layers: [{Prompt: 'What is the capital of %%TASK%%?', Temperature: 0, MaxTokens: 20}]")
        .env("OLLAMA_MODELS", &crate::servers::peer("OLLAMA_MODELS"));
    assert_has(&desk.swarm(&["run", "b.yaml", "France", "--model", "local/ollama:smol360"]).ok(), &["Paris"]);
}

#[test]
fn an_unknown_number_of_bits_is_a_mistake() {
    let desk = Desk::new()
        .file("b.yaml", "Layers: [{Prompt: p}]")
        .file("home/models.yaml", "- {API: Local, Model: a/b, Options: {quantize: q3}}");
    desk.swarm(&["check", "b.yaml"]).ends(2, &["models.yaml:1", "q8, q4, true or false"]);
}

#[test]
fn models_are_fetched_listed_and_removed() {
    let hub = Standin::start(|asked| {
        let (repository, file) = asked.path.split_once("/resolve/main/").unwrap();
        let folder = if repository == "/tiny/folder" { "qwen2/" } else { "" };
        let path = format!("{}/../swarm-local/tests/fixtures/families/{folder}{file}", env!("CARGO_MANIFEST_DIR"));
        std::fs::read(path).map_or(Act::status(404, ""), |bytes| Act::page("application/octet-stream", bytes))
    });
    let desk = Desk::new()
        .env("HF_ENDPOINT", &hub.url())
        .env("SWARM_LOCAL_MODEL", "tiny/folder")
        .file("b.yaml", "Layers: [{Prompt: p, Choices: [only]}]");
    desk.swarm(&["models"]).ends(0, &["No models"]);
    desk.swarm(&["models", "fetch", "tiny/files/absent.gguf"]).ends(1, &["no file `absent.gguf`"]);
    assert_has(
        &desk.swarm(&["models", "fetch", "local", "tiny/files/mistral.gguf"]).ok(),
        &["KiB  the default", "tiny/files/mistral.gguf"],
    );

    hub.kill();
    for model in ["local", "local/tiny/files/mistral.gguf"] {
        assert_eq!(desk.swarm(&["run", "b.yaml", "x", "--model", model]).ok(), "only\n");
    }
    desk.swarm(&["models", "remove", ".."]).ends(2, &["no model `..`"]);
    desk.swarm(&["models", "remove", "tiny/files/mistral.gguf"]).ends(0, &["frees"]);
    let left = desk.swarm(&["models", "--json"]).json();
    assert!(left[0]["name"] == "tiny/folder" && left[0]["whole"] == true && left[1].is_null(), "{left}");
}

/// It has the tiny model of this family under every name. `template` takes the place of the model's own.
fn hub_with(family: &'static str, template: Option<&'static str>) -> Standin {
    Standin::start(move |asked| {
        let (_, file) = asked.path.split_once("/resolve/main/").unwrap();
        match template.filter(|_| file == "chat_template.jinja") {
            Some(template) => Act::page("text/plain", template.as_bytes().to_vec()),
            None => file_of_family(family, file),
        }
    })
}

fn file_of_family(family: &str, file: &str) -> Act {
    let path = format!("{}/../swarm-local/tests/fixtures/families/{family}/{file}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read(path).map_or(Act::status(404, ""), |bytes| Act::page("application/octet-stream", bytes))
}

const ONE_CHOICE: &str = "Layers: [{Prompt: p, Choices: [only]}]";
const FIRST_DEFAULT: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

fn kept_models(desk: &Desk) -> Vec<String> {
    let kept = desk.swarm(&["models", "--json"]).json();
    kept.as_array().unwrap().iter().map(|model| model["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_user_of_the_first_default_is_told_before_the_next_is_downloaded() {
    let hub = hub_with("qwen2", None);
    let new_desk = || Desk::new().env("HF_ENDPOINT", &hub.url()).file("b.yaml", ONE_CHOICE);
    let told = |desk: &Desk| desk.swarm(&["run", "b.yaml", "x"]).ends(0, &[]).err;
    assert!(!told(&new_desk()).contains("SWARM_LOCAL_MODEL"));

    let desk = new_desk();
    desk.swarm(&["models", "fetch", FIRST_DEFAULT]).ok();
    let silent_hub = Standin::start(|_| Act::Stall(String::new()));
    let desk = desk.env("HF_ENDPOINT", &silent_hub.url());
    let mut running = desk.start(&["run", "b.yaml", "x"], "");
    assert_has(&running.error_line(), &["the default model is now", &format!("SWARM_LOCAL_MODEL={FIRST_DEFAULT}")]);
    running.stop();

    let desk = desk.env("HF_ENDPOINT", &hub.url());
    assert!(told(&desk).contains("SWARM_LOCAL_MODEL"));
    assert!(!told(&desk).contains("SWARM_LOCAL_MODEL"));
}

#[test]
fn a_stored_run_goes_on_with_the_model_that_it_began_with() {
    let hub = hub_with("qwen2", None);
    let brain = "Layers: [{Prompt: p, Choices: [one], Checkpoint: true}, {Prompt: q, Choices: [two]}]";
    for (began_with, is_of_the_first_release) in [("some/model", false), (FIRST_DEFAULT, true)] {
        let desk = Desk::new().env("HF_ENDPOINT", &hub.url()).file("b.yaml", brain);
        let desk = desk.env("SWARM_LOCAL_MODEL", began_with);
        desk.swarm(&["run", "b.yaml", "x"]).ends(3, &[]);
        if is_of_the_first_release {
            let history = rusqlite::Connection::open(desk.path("home/history.db")).unwrap();
            let forget =
                "UPDATE runs SET recipe = json_remove(recipe, '$.local_model') WHERE recipe LIKE '%local_model%'";
            assert_eq!(history.execute(forget, []).unwrap(), 1);
        }

        let desk = desk.env("SWARM_LOCAL_MODEL", "");
        let thought = desk.swarm(&["resume", "last", "--approve", "--json"]).ends(0, &[]).json();
        assert!(thought["results"][0] == "two" && thought["usage"]["calls"] == 2, "{thought}");
        assert_eq!(kept_models(&desk), [began_with]);
    }
}

#[test]
fn a_template_that_cannot_be_fetched_is_not_replaced_by_the_tokenizers_own() {
    let hub = Standin::start(|asked| match asked.path.rsplit('/').next().unwrap() {
        "chat_template.jinja" => Act::status(503, ""),
        file => file_of_family("qwen2", file),
    });
    let desk = Desk::new().env("HF_ENDPOINT", &hub.url()).file("b.yaml", ONE_CHOICE);
    desk.swarm(&["run", "b.yaml", "x"]).ends(1, &["chat_template.jinja", "HTTP 503"]);
}

#[test]
fn smollm3_reasons_only_with_think() {
    let refuses_to_reason = "{% if enable_thinking is not false %}{{ raise_exception('it would reason') }}{% endif %}a";
    for (family, think, reasons) in [("smollm3", "", false), ("smollm3", "Think: true", true), ("qwen3", "", true)] {
        let hub = hub_with(family, Some(refuses_to_reason));
        let brain = format!("Layers: [{{Prompt: p, MaxTokens: 2, Attempts: 1, {think}}}]");
        let ran = Desk::new().env("HF_ENDPOINT", &hub.url()).file("b.yaml", brain).swarm(&["run", "b.yaml", "x"]);
        assert_eq!(ran.err.contains("it would reason"), reasons, "{family} {think}: {}", ran.err);
    }
}

#[test]
fn quantize_chooses_the_bits_that_are_kept() {
    let hub = hub_with("qwen2", None);
    for (bits, file) in [("q4", "q4.gguf"), ("Q8", "q8_0.gguf"), ("true", "q8_0.gguf"), ("false", "model.safetensors")]
    {
        let entry = format!("- {{API: Local, Model: a/b, Options: {{quantize: {bits}}}}}");
        let desk = Desk::new().env("HF_ENDPOINT", &hub.url()).file("b.yaml", ONE_CHOICE).file("models.yaml", entry);
        assert_eq!(desk.swarm(&["run", "b.yaml", "x"]).ok(), "only\n");
        let is_kept = |name: &&str| desk.path("home/models/a--b").join(name).exists();
        assert_eq!(Vec::from_iter(["q4.gguf", "q8_0.gguf", "model.safetensors"].into_iter().filter(is_kept)), [file]);
    }
}
