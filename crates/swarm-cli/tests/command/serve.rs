//! `serve`: who may ask, what a chat gets, and what becomes of its runs. The real clients are in `tests/clients`.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use reqwest::Method;
use serde_json::{Value, json};
use swarm_standin::{Act, Standin};

use crate::served::*;
use crate::servers::eventually;
use crate::support::*;

/// It echoes, but never finishes `slow` while the flag is set.
fn stalling() -> (Standin, Arc<AtomicBool>) {
    let stalls = Arc::new(AtomicBool::new(true));
    let flag = stalls.clone();
    let host = Standin::start(move |asked| match asked.prompt() {
        "slow" if flag.load(Ordering::SeqCst) => Act::Stall("so far".into()),
        prompt => Act::say(format!("<{prompt}>")),
    });
    (host, stalls)
}

#[test]
fn bad_requests_get_their_status_in_the_shape_of_their_protocol() {
    let host = Standin::echo();
    let desk = Desk::with_brain(ASK, &host, "");
    let served = Served::start(&desk, &["--limit", "textsize=2000"]);
    let asking = |model: &str, text: &str| json!({"model": model, "messages": [{"role": "user", "content": text}]});
    for (route, message) in [(CHAT, "/error/message"), ("/api/chat", "/error")] {
        for (body, status, part) in [
            ("{".into(), 400, "JSON"),
            (json!({"model": "b", "messages": 5}).to_string(), 400, "messages"),
            (asking("b", " ").to_string(), 400, "empty"),
            (asking("other", "x").to_string(), 404, "served brains: b"),
            (asking("b", &"x".repeat(3000)).to_string(), 413, "TextSize"),
        ] {
            let (got, error) = read(served.post(route, body));
            assert_eq!(got, status, "{route}: {error}");
            assert_has(error.pointer(message).and_then(Value::as_str).unwrap(), &[part]);
        }
    }
    assert_has(served.get("/swarm/runs/nothing")["error"]["hint"].as_str().unwrap(), &["/swarm/runs"]);
    assert_eq!(host.count(), 0);
}

/// A server that also answers the origin `https://chat.test` and the host `brains.test`.
fn served_with_allowances(desk: &Desk) -> Served {
    Served::start(desk, &["--allow-origin", "https://chat.test", "--allow-host", "brains.test"])
}

#[test]
fn an_origin_must_be_the_servers_own_or_allowed() {
    let desk = Desk::with_brain(ASK, &Standin::echo(), "");
    let served = served_with_allowances(&desk);
    for (origin, status) in
        [(served.url.as_str(), 200), ("https://chat.test", 200), ("https://chat.test.other.test", 403), ("null", 403)]
    {
        let response = served.request(Method::GET, "/v1/models").header("origin", origin).send().unwrap();
        assert_eq!(response.status(), status, "{origin}");
    }
}

#[test]
fn a_host_header_must_be_the_servers_own_or_allowed() {
    let desk = Desk::with_brain(ASK, &Standin::echo(), "");
    let served = served_with_allowances(&desk);
    for (host, status) in [("localhost:1", 200), ("Brains.test:8642", 200), ("other.test", 403)] {
        let response = served.request(Method::GET, "/v1/models").header("host", host).send().unwrap();
        assert_eq!(response.status(), status, "{host}");
    }
}

#[test]
fn listening_beyond_this_machine_needs_a_token() {
    let desk = Desk::with_brain(ASK, &Standin::echo(), "");
    desk.swarm(&["serve", "b", "--listen", "0.0.0.0:0"]).ends(2, &["SWARM_TOKEN"]);
}

#[test]
fn a_token_guards_all_but_the_health_check_and_the_page() {
    let desk = Desk::with_brain(ASK, &Standin::echo(), "").env("SWARM_TOKEN", "open-sesame");
    let served = Served::start(&desk, &[]);
    let status = |path, token| served.request(Method::GET, path).bearer_auth(token).send().unwrap().status();
    for path in ["/v1/models", "/api/tags", "/swarm/runs", "/swarm/openapi.json", "/metrics"] {
        assert_eq!([status(path, "wrong"), status(path, "open-sesame")], [401, 200], "{path}");
    }
    assert_eq!([status("/healthz", "wrong"), status("/ui/app.js", "wrong")], [200, 200]);
    let ended = served.process.signal("TERM").ends(0, &[]);
    assert!(!format!("{ended:?}").contains("sesame"));
}

#[test]
fn a_full_queue_refuses_until_a_client_leaves() {
    let (host, _) = stalling();
    let desk = Desk::with_brain(ASK, &host, "");
    let served = Served::start(&desk, &["--queue", "1"]);
    let mut first = served.chat("slow", true);
    first.read_exact(&mut [0]).unwrap();
    host.wait_for(1);
    let refused = served.chat("x", false);
    assert_eq!(refused.status().as_u16(), 429);
    assert!(refused.headers().contains_key("retry-after"));
    drop(first);
    eventually("the cancellation", || served.get("/swarm/runs")["runs"][0]["status"] == "interrupted");
    eventually("a free place", || served.chat("x", false).status() == 200);
}

#[test]
fn text_that_may_be_replaced_is_never_streamed() {
    let checked = "Layers: [{Prompt: '%%TASK%%', Attempts: 2, QA: {Fns: sound}}]
Lua: function sound(text) return text == 'second' end";
    let voted = "Layers: [{Prompt: '%%TASK%%', Decide: {Samples: 3}}]";
    let earlier = "Layers: [{Prompt: '%%TASK%%'}, {Prompt: '%%TASK%%'}]";
    for yaml in [checked, voted, earlier] {
        let host = Standin::start(|asked| Act::say(if asked.number == 0 { "first" } else { "second" }));
        let desk = Desk::with_brain(yaml, &host, "");
        assert_eq!(pieces(Served::start(&desk, &[]).chat("x", true)).concat(), "second", "{yaml}");
    }
}

#[test]
fn the_last_layers_reply_is_streamed_while_it_is_written() {
    let (host, _) = stalling();
    let desk = Desk::with_brain(ASK, &host, "");
    let served = Served::start(&desk, &[]);
    let lines = std::io::BufRead::lines(std::io::BufReader::new(served.chat("slow", true)));
    assert!(lines.take(6).any(|line| line.unwrap().contains("so far")));
}

#[test]
fn a_request_for_a_title_bypasses_the_brain() {
    let host = Standin::echo();
    let desk = Desk::with_brain("Layers: [{Prompt: 'Draft %%TASK%%', Publish: {File: out.txt}}]", &host, "");
    let served = Served::start(&desk, &[]);
    assert_eq!(served.answer("### Task:\nGenerate a title"), "<### Task:\nGenerate a title>");
    assert_eq!(served.get("/swarm/runs"), json!({"runs": []}));
}

#[test]
fn a_task_grants_no_path() {
    let desk = Desk::with_brain("Layers: [{Research: {File: '%%TASK%%'}, Prompt: '%%TASK%%'}]", &Standin::echo(), "");
    let desk = desk.file("diary.txt", "private");
    let (status, error) = read(Served::start(&desk, &[]).chat(desk.path("diary.txt").to_str().unwrap(), false));
    assert_eq!(status, 500);
    assert_has(error["error"]["message"].as_str().unwrap(), &["Allow"]);
}

#[test]
fn a_ruling_that_comes_while_the_run_is_busy_is_kept_for_its_question() {
    let (host, stalls) = stalling();
    let desk =
        Desk::with_brain("Layers: [{ResultToTasksFns: lines}, {Prompt: '%%TASK%%', Checkpoint: Good?}]", &host, "");
    let served = Served::start(&desk, &[]);
    let run = served.run("quick\nslow");
    eventually("the question", || served.get("/swarm/checkpoints")["checkpoints"][0]["result"] == "<quick>");
    let rule = |path: &str, ruling: Value| served.post(&format!("{run}/checkpoints/{path}"), ruling).status();
    assert_eq!(rule("1.1", json!({"ruling": "approve", "seen": "another"})), 409);
    assert_eq!(rule("1.1", json!({"ruling": "edit", "text": "better"})), 202);
    assert_eq!(rule("1.1", json!({"ruling": "reject"})), 404);

    assert_eq!(served.post(&format!("{run}/cancel"), "").status(), 200);
    stalls.store(false, Ordering::SeqCst);
    assert_eq!(served.post(&format!("{run}/resume"), "").status(), 202);
    assert_eq!(served.until(&run, "waiting")["waiting"].as_array().unwrap().len(), 1);
    assert_eq!(rule("1.2", json!({"ruling": "approve"})), 202);
    assert_eq!(served.until(&run, "done")["results"], json!(["better", "<slow>"]));
}

#[test]
fn the_last_good_edit_of_a_brain_is_served() {
    let host = Standin::echo();
    let desk = Desk::with_brain(ASK, &host, "");
    let served = Served::start(&desk, &[]);
    assert_eq!(served.answer("x"), "<x>");
    let desk = desk.file("b/brain.yaml", "Layers: [{Prompt: 'new %%TASK%%'}]");
    eventually("the reload", || served.answer("x") == "<new x>");
    let _desk = desk.file("b/brain.yaml", "Layers: [{Promt: x}]");
    eventually("the report", || served.get("/swarm/brains")["brains"][0]["error"].is_string());
    assert_eq!(served.answer("x"), "<new x>");
    served.process.signal("TERM").ends(0, &["Promt", "last good version"]);
}

#[test]
fn a_run_in_progress_keeps_its_version() {
    let yaml = |word| format!("Description: {word}\nLayers: [{{Prompt: '%%TASK%%'}}, {{Task: '{word} %%TASK%%'}}]");
    let host = Standin::echo();
    let desk = Desk::with_brain(&yaml("old"), &host, "Retries: 100");
    let served = Served::start(&desk, &[]);
    host.kill();
    let run = served.run("x");
    let _desk = desk.file("b/brain.yaml", yaml("newer"));
    eventually("the reload", || served.get("/swarm/brains")["brains"][0]["description"] == "newer");
    host.revive();
    assert_eq!(served.until(&run, "done")["results"], json!(["old <x>"]));
}

#[test]
fn sigterm_leaves_a_run_that_the_command_resumes() {
    let (host, stalls) = stalling();
    let desk = Desk::with_brain("Layers: [{Prompt: '%%TASK%%'}, {Task: slow, Prompt: '%%TASK%%'}]", &host, "");
    let served = Served::start(&desk, &[]);
    served.run("quick");
    eventually("the slow call", || host.asked().iter().any(|asked| asked.prompt() == "slow"));
    served.process.signal("TERM").ends(0, &[]);
    stalls.store(false, Ordering::SeqCst);
    assert_eq!(desk.swarm(&["resume", "last"]).ends(0, &["made 1 call now, and 1 before"]).out, "<slow>\n");
    assert_eq!(host.count(), 3);
}

#[test]
fn a_shared_page_holds_the_run_as_escaped_data() {
    let host = Standin::echo();
    let desk = Desk::with_brain(ASK, &host, "");
    desk.swarm(&["run", "b", "</script><b>bold"]).ok();
    let page = desk.swarm(&["show", "last", "--html"]).ok();
    assert_has(&page, &[r"\u003c/script>\u003cb>bold"]);
    assert!(!page.contains("<b>bold"));
}

#[test]
fn a_shared_page_links_to_no_file() {
    let host = Standin::echo();
    let desk = Desk::with_brain(ASK, &host, "");
    desk.swarm(&["run", "b", "x"]).ok();
    let page = desk.swarm(&["show", "last", "--html"]).ok();
    assert!(!page.contains("href=\"ui/"));
    assert!(!page.contains("src=\"ui/"));
}

#[test]
fn a_ruling_that_was_acknowledged_survives_a_kill() {
    let (host, stalls) = stalling();
    let yaml = "Layers: [{ResultToTasksFns: lines}, {Prompt: '%%TASK%%', Checkpoint: true}]";
    let desk = Desk::with_brain(yaml, &host, "");
    let served = Served::start(&desk, &[]);
    let run = served.run("quick\nslow");
    eventually("the question", || served.get(&run)["waiting"][0].is_object());
    let ruled = served.post(&format!("{run}/checkpoints/1.1"), json!({"ruling": "edit", "text": "mine"}));
    assert_eq!(ruled.status(), 202);
    served.process.kill();
    stalls.store(false, Ordering::SeqCst);
    assert_eq!(desk.swarm(&["resume", "last", "--json"]).json()["results"], json!(["mine"]));
}

#[test]
fn two_served_brains_on_one_host_share_its_slots_whatever_they_call_it() {
    let (host, _) = stalling();
    let desk = Desk::with_brain(ASK, &host, "Host: one, Concurrency: 1")
        .file("c/brain.yaml", ASK)
        .file("c/models.yaml", entry("OpenAI", &host, "Host: two, Concurrency: 1"));
    let served = Served::start(&desk, &["c"]);
    let first = served.run("slow");
    host.wait_for(1);
    let (_, second) = read(served.post("/swarm/runs", json!({"brain": "c", "task": "quick"})));
    let second = format!("/swarm/runs/{}", second["run"].as_str().unwrap());
    std::thread::sleep(std::time::Duration::from_millis(300));
    assert_eq!(host.count(), 1);
    served.post(&format!("{first}/cancel"), "");
    served.until(&second, "done");
}

#[test]
fn a_reply_that_max_tokens_cut_ends_with_length_in_both_protocols() {
    let host = Standin::start(|_| Act::Cut("half".into()));
    let desk = Desk::with_brain("Layers: [{Prompt: p, MaxTokens: 5}, {ChangeResultFns: trim}]", &host, "");
    let served = Served::start(&desk, &[]);
    for (route, ending) in [(CHAT, r#""finish_reason":"length""#), ("/api/chat", r#""done_reason":"length""#)] {
        for stream in [false, true] {
            let chat = json!({"model": "b", "messages": [{"role": "user", "content": "x"}], "stream": stream});
            assert_has(&served.post(route, chat).text().unwrap(), &[ending]);
        }
    }
}

#[test]
fn a_streamed_chat_whose_first_reply_the_host_cuts_gets_one_good_answer() {
    let host = Standin::start(|asked| if asked.number % 2 == 0 { Act::Cut("half".into()) } else { Act::say("whole") });
    let desk = Desk::with_brain(ASK, &host, "");
    let served = Served::start(&desk, &[]);
    for _ in 0..2 {
        assert_eq!(pieces(served.chat("x", true)).concat(), "whole");
    }
}

#[test]
fn a_clients_side_request_publishes_nothing_streamed_or_not() {
    let host = Standin::start(|_| Act::say("A title"));
    let desk = Desk::with_brain("Layers: [{Prompt: a}, {Prompt: b, Publish: {File: out.txt}}]", &host, "");
    let served = Served::start(&desk, &[]);
    let prompts = [
        "### Task:\nGenerate a concise title",
        "Your task is to reflect the speaker's likely facial expression through a fitting emoji.",
        "Given the following... please reply with a title for the chat that is 3-4 words in length",
    ];
    for prompt in prompts {
        assert_eq!(served.answer(prompt), "A title");
        assert_eq!(pieces(served.chat(prompt, true)), ["A title"]);
    }
    assert_eq!(host.count(), 6);
    assert!(!desk.path("out.txt").exists());
}

fn embedding_host() -> Standin {
    Standin::start(|_| Act::status(200, json!({"data": [{"embedding": [1]}], "usage": {"prompt_tokens": 7}})))
}

/// Its brain's first answer takes two embeddings: of the document, and of the task.
fn desk_with_embeddings(host: &Standin) -> Desk {
    let yaml = r#"
Knowledge: {k: {Paths: a.md, Embed: m}}
Layers:
  - Research: {Knowledge: k}
"#;
    Desk::with_brain(yaml, host, "").file("b/a.md", "text")
}

#[test]
fn embeddings_are_counted_in_the_metrics() {
    let host = embedding_host();
    let desk = desk_with_embeddings(&host);
    let served = Served::start(&desk, &[]);
    served.answer("text");
    let metrics = served.request(Method::GET, "/metrics").send().unwrap().text().unwrap();
    assert_has(&metrics, &["swarm_embeddings_total", r#"outcome="ok"} 2"#, r#"direction="in"} 14"#]);
}

#[test]
fn embeddings_are_traced() {
    let host = embedding_host();
    let receiver = Standin::start(|_| Act::status(200, "{}"));
    let desk = desk_with_embeddings(&host)
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &receiver.url())
        .env("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json");
    let served = Served::start(&desk, &[]);
    served.answer("text");
    served.process.signal("TERM");
    let spans: String = receiver.asked().iter().map(|asked| asked.body.to_string()).collect();
    assert_eq!(spans.matches(r#""name":"embeddings m""#).count(), 2);
}
