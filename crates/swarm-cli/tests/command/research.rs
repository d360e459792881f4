//! Files, pages, searches and embeddings, through the command.

use serde_json::json;
use swarm_standin::{Act, Standin};

use crate::support::*;

const PASS_ON: &str = "Layers: [{Name: same}]";

#[test]
fn a_task_comes_from_a_pdf() {
    let desk = Desk::new().file("b.yaml", PASS_ON).file("h.PDF", pdf("harbour"));
    assert_has(&desk.swarm(&["run", "b.yaml", "--file", "h.PDF"]).ok(), &["gate is 7391", "café"]);
}

#[test]
fn widely_spaced_lines_of_a_pdf_stay_in_their_paragraphs() {
    let desk = Desk::new().file("b.yaml", PASS_ON).file("h.pdf", pdf("harbour"));
    let joints = ["harbour\n\nBoats", "right of way over\none that", "ferry.\n\nVisitors", "bins by the\nslipway"];
    assert_has(&desk.swarm(&["run", "b.yaml", "--file", "h.pdf"]).ok(), &joints);
}

#[test]
fn each_bad_task_file_gets_its_own_error() {
    let desk = Desk::new().file("b.yaml", PASS_ON).file("h.PDF", pdf("harbour"));
    desk.swarm(&["run", "b.yaml", "--file", "h.PDF", "--limit", "filesize=100"]).ends(2, &["h.PDF", "FileSize"]);
    desk.swarm(&["run", "b.yaml", "--file", "absent.txt"]).ends(2, &["absent.txt"]);
    let cases = [
        (pdf("scanned"), "no text"),
        (pdf("locked"), "encrypted"),
        (pdf("harbour")[..700].into(), "damaged"),
        (b"PK\x03\x04\0\0".into(), "damaged"),
        (b"\x7fELF\x02\0\0".into(), "binary"),
        (b"one\ncaf\xe9".into(), "line 2 is not UTF-8"),
    ];
    for (bytes, cause) in cases {
        let ran = Desk::new()
            .file("b.yaml", PASS_ON)
            .file("bad", bytes)
            .swarm(&["run", "b.yaml", "--file", "bad"])
            .ends(2, &["bad: ", cause]);
        assert!(!ran.err.contains("panicked"), "{}", ran.err);
    }
}

#[test]
fn a_font_that_is_missing_costs_no_text() {
    let desk = Desk::new().file("b.yaml", PASS_ON).file("f.pdf", pdf("missing-font"));
    assert_eq!(desk.swarm(&["run", "b.yaml", "--file", "f.pdf"]).ok(), "This line is set in a font that is missing.\n");
}

#[test]
fn a_pdf_may_unpack_to_sixteen_times_the_limit_without_its_pictures() {
    let desk = Desk::new().file("b.yaml", PASS_ON).file("i.pdf", pdf("illustrated")).file("s.pdf", pdf("swollen"));
    let read = |file, limit| desk.swarm(&["run", "b.yaml", "--file", file, "--limit", limit]);
    assert_eq!(read("i.pdf", "filesize=50KB").ok(), "The lighthouse, seen from the quay.\n");
    read("s.pdf", "filesize=60KB").ends(2, &["s.pdf", "unpacks", "FileSize"]);
    assert_eq!(read("s.pdf", "filesize=65KB").ok().matches("High water").count(), 10);
}

const ASK_THE_MANUAL: &str = r#"
Vars: {docs: none}
Knowledge: {manual: {Paths: '%%docs%%'}}
Layers:
  - Research: {Knowledge: manual, Top: 1}
"#;

/// With a folder `mine` of one damaged document and two good ones.
fn desk_with_documents() -> Desk {
    Desk::new()
        .file("b/brain.yaml", ASK_THE_MANUAL)
        .file("mine/a.pdf", &pdf("harbour")[..700])
        .file("mine/deep/h.pdf", pdf("harbour"))
        .file("mine/z.md", "other")
}

#[test]
fn learn_skips_a_bad_file_with_a_warning_that_a_later_run_does_not_repeat() {
    let desk = desk_with_documents();
    for work in ["3 passages in 2 files; 2 files read", "up to date"] {
        assert_has(
            &desk.swarm(&["learn", "b", "--var", "docs=mine"]).ends(0, &["mine/a.pdf", "damaged"]).out,
            &["manual", work],
        );
    }
    let later = desk.swarm(&["run", "b", "gate code?", "--var", "docs=mine"]).ends(0, &[]);
    assert_has(&later.out, &["7391"]);
    assert!(!later.err.contains("warning"), "{later:?}");
}

#[test]
fn learn_fails_if_a_path_leads_to_no_file() {
    let desk = desk_with_documents();
    desk.swarm(&["learn", "b"]).ends(1, &["manual", "no file `none`"]);
    desk.swarm(&["learn", "b", "--var", "docs=mine/*.txt"]).ends(1, &["no file matches `mine/*.txt`"]);
}

#[test]
fn a_batch_takes_the_files_of_a_folder() {
    let desk = Desk::new()
        .file("b.yaml", PASS_ON)
        .file("in/b.txt", "second\n")
        .file("in/a.html", "<p>first</p>")
        .file("in/c.pdf", pdf("scanned"))
        .file("in/.hidden", "x");
    desk.swarm(&["batch", "b.yaml", "in", "-o", "out.csv"]).ends(1, &["1 of 3 rows failed", "in/c.pdf"]);
    assert_has(
        &desk.read("out.csv"),
        &["file,result,status", "in/a.html,first,done,,,\nin/b.txt,second,done,,,\nin/c.pdf,,failed"],
    );
    desk.swarm(&["batch", "b.yaml", "in", "-o", "in/out.csv"]).ends(2, &["in the folder of tasks"]);
    desk.file("in/b.txt", "changed").swarm(&["resume", "last"]).ends(2, &["has changed"]);
}

#[test]
fn research_is_trimmed_to_the_window_and_the_task_is_not() {
    let host = Standin::echo();
    let desk = Desk::with_brain("Layers: [{Research: {File: long.txt}, Prompt: Ask}]", &host, "ContextSize: 200")
        .file("b/long.txt", "é".repeat(5000));
    let out = desk.swarm(&["run", "b", "the task"]).ends(0, &["research was trimmed"]).out;
    assert!(out.ends_with("é\n\nAsk the task>\n") && (300..600).contains(&out.len()), "{out}");
}

fn site() -> Standin {
    Standin::start(|asked| match asked.path.as_str() {
        "/moved" => Act::redirect(301, "/page"),
        "/loop" => Act::redirect(302, "/loop"),
        "/file" => Act::redirect(302, "file:///notes.txt"),
        "/page" => Act::page(
            "text/html; charset=iso-8859-1",
            b"<nav><a href=/>Menu</a></nav><article><p>Caf\xe9 au lait</p></article>",
        ),
        "/paper" => Act::page("application/pdf", pdf("harbour")),
        "/image" => Act::page("image/png", b"\x89PNG\0\0"),
        "/endless" => Act::Stall("x".repeat(5000)),
        path if path.starts_with("/wiki/") => Act::page("text/plain", path),
        _ => Act::status(404, ""),
    })
}

const READ_THE_PAGE: &str = r#"
Limits: {FileSize: 4KiB}
Layers:
  - Research: {URL: '%%TASK%%'}
"#;

fn read_page(site: &Standin, path: &str) -> Ran {
    Desk::new().file("b.yaml", READ_THE_PAGE).swarm(&["run", "b.yaml", &(site.url() + path)])
}

#[test]
fn a_page_is_read_through_a_redirect() {
    let site = site();
    assert_has(&read_page(&site, "/moved").ok(), &["Café au lait"]);
}

#[test]
fn a_page_may_be_a_pdf() {
    let site = site();
    assert_has(&read_page(&site, "/paper").ok(), &["7391"]);
}

#[test]
fn a_bad_page_is_named_with_the_cause() {
    let site = site();
    for (path, cause) in [
        ("/gone", "404"),
        ("/loop", "more than 10"),
        ("/file", "not a web address"),
        ("/image", "binary"),
        ("/endless", "FileSize"),
    ] {
        read_page(&site, path).ends(1, &[path, cause]);
    }
}

#[test]
fn a_page_whose_site_was_down_is_read_on_resuming() {
    let site = site();
    let url = site.url() + "/page";
    let desk = Desk::new().file("b.yaml", READ_THE_PAGE);
    site.kill();
    desk.swarm(&["run", "b.yaml", &url]).ends(1, &["/page", "refused"]);
    site.revive();
    assert_has(&desk.swarm(&["resume", "last"]).ok(), &["Café"]);
}

#[test]
fn a_task_stays_text_within_an_address() {
    let site = site();
    let desk = Desk::new().file(
        "b.yaml",
        format!("Allow: {{Net: 127.0.0.1}}\nLayers: [{{Research: {{URL: '{}/wiki/%%TASK%%'}}}}]", site.url()),
    );
    assert_eq!(desk.swarm(&["run", "b.yaml", "../a b?c#d"]).ok(), "/wiki/..%2Fa%20b%3Fc%23d\n");
}

#[test]
fn a_search_reads_the_top_pages_that_it_can_reach() {
    let other = site();
    let site = site();
    let links = [
        site.url() + "/gone",
        other.url() + "/page",
        site.url() + "/moved",
        site.url() + "/wiki/b",
        site.url() + "/wiki/c",
    ];
    let engine = Standin::start(move |_| {
        Act::page("application/json", json!({"results": links.clone().map(|url| json!({"url": url}))}).to_string())
    });
    let yaml = format!(
        "Allow: {{Net: ['*', '{}']}}\nLayers: [{{Research: {{Search: '%%TASK%%', Engine: '{}', Top: 2}}}}]",
        site.url(),
        engine.url()
    );
    let desk = Desk::new().file("b.yaml", yaml);
    let out = desk.swarm(&["run", "b.yaml", "!!g \"a\" & b=c"]).ends(0, &["404", "not a public address"]).out;
    assert_has(&out, &["/moved\n", "Café", "/wiki/b"]);
    assert!(!out.contains("/wiki/c"), "{out}");
    assert_eq!(engine.asked()[0].path, "/search?q=g+%22a%22+%26+b%3Dc&format=json");
    assert_eq!(other.count(), 0);
}

/// It embeds in each provider's protocol, and puts `feline` next to `cat`.
fn embedding_host() -> Standin {
    let vector = |text: &serde_json::Value| {
        if text.to_string().contains("cat") || text == "feline" { json!([0, 3]) } else { json!([1, 0]) }
    };
    Standin::start(move |asked| {
        let inputs = asked.body.get("input").unwrap_or(&asked.body["requests"]).as_array().unwrap().iter();
        Act::status(
            200,
            match asked.path.as_str() {
                "/api/embed" => json!({"embeddings": Vec::from_iter(inputs.map(vector)), "prompt_eval_count": 7}),
                "/v1/embeddings" => {
                    let data = inputs
                        .enumerate()
                        .rev()
                        .map(|(index, text)| json!({"index": index, "embedding": vector(text)}));
                    json!({"data": Vec::from_iter(data), "usage": {"prompt_tokens": 7}})
                }
                "/v1beta/models/m:batchEmbedContents" => {
                    json!({"embeddings": Vec::from_iter(inputs.map(|one| json!({"values": vector(&one["content"]["parts"][0]["text"])})))})
                }
                path => panic!("{path}"),
            },
        )
    })
}

const SEARCH_BY_MEANING: &str = r#"Knowledge: {k: {Paths: docs, Embed: m}}
Layers: [{Research: {Knowledge: k, Top: 1}}]
"#;

fn desk_with_embeddings(api: &str, host: &Standin) -> Desk {
    Desk::new()
        .file("b/brain.yaml", SEARCH_BY_MEANING)
        .file("b/models.yaml", entry(api, host, ""))
        .file("b/docs/a", "dog")
        .file("b/docs/b", "cat")
}

#[test]
fn embeddings_come_from_each_provider_that_has_them() {
    let host = embedding_host();
    for (api, tokens) in [("OpenAI", 14), ("Mistral", 14), ("Ollama", 14), ("Gemini", 0)] {
        let record = desk_with_embeddings(api, &host).swarm(&["run", "b", "feline", "--json"]).json();
        assert_eq!(record["results"], json!(["cat"]), "{api}: {record}");
        assert_eq!(record["usage"]["prompt_tokens"], json!(tokens), "{api}: {record}");
    }
}

#[test]
fn a_model_that_is_trained_on_prefixes_gets_them() {
    let host = embedding_host();
    let desk = desk_with_embeddings("OpenAI", &host)
        .file("b/models.yaml", entry("OpenAI", &host, "").replace("Model: m", "Model: multilingual-e5-large"))
        .file("b/brain.yaml", SEARCH_BY_MEANING.replace("Embed: m", "Embed: multilingual-e5-large"));
    desk.swarm(&["run", "b", "feline"]).ok();
    let inputs: Vec<_> = host.asked().iter().map(|asked| asked.body["input"].clone()).collect();
    assert_eq!(inputs, [json!(["passage: dog", "passage: cat"]), json!(["query: feline"])]);
}

#[test]
fn gemini_is_told_what_each_text_is_embedded_for() {
    let host = embedding_host();
    desk_with_embeddings("Gemini", &host).swarm(&["run", "b", "feline"]).ok();
    let types: Vec<_> = host.asked().iter().map(|asked| asked.body["requests"][0]["taskType"].clone()).collect();
    assert_eq!(types, ["RETRIEVAL_DOCUMENT", "RETRIEVAL_QUERY"]);
}

#[test]
fn embeddings_stop_at_the_token_limit_even_in_a_layer_that_skips_errors() {
    let host = embedding_host();
    let yaml = SEARCH_BY_MEANING.replace("Research", "OnError: skip, Research");
    let desk = desk_with_embeddings("OpenAI", &host).file("b/brain.yaml", yaml);
    desk.swarm(&["run", "b", "feline", "--limit", "tokens=5"]).ends(4, &["Tokens"]);
    assert_eq!(desk.swarm(&["resume", "last", "--limit", "tokens=50"]).ends(0, &["14 tokens in"]).out, "cat\n");
}

#[test]
fn a_model_that_only_embeds_passes_a_probe() {
    let host = embedding_host();
    desk_with_embeddings("OpenAI", &host).swarm(&["check", "b", "--probe"]).ok();
}

#[test]
fn check_refuses_embeddings_from_a_provider_that_has_none() {
    let host = embedding_host();
    desk_with_embeddings("Anthropic", &host).swarm(&["check", "b"]).ends(2, &["brain.yaml:1", "no embeddings"]);
}

#[test]
fn a_search_whose_engines_all_failed_is_an_error() {
    let blocked = json!({"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]}).to_string();
    for (act, why) in [(Act::page("application/json", blocked), "CAPTCHA"), (Act::status(429, ""), "server.limiter")] {
        let engine = Standin::start(move |_| act.clone());
        let yaml =
            format!("Allow: {{Net: example.org}}\nLayers: [{{Research: {{Search: x, Engine: '{}'}}}}]", engine.url());
        Desk::new().file("b.yaml", yaml).swarm(&["run", "b.yaml", "x"]).ends(1, &[why]);
    }
}
