//! Keys, placeholders, flags and defaults that users rely on, each in the smallest brain that shows it.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;

use serde_json::json;
use swarm_standin::{Act, Protocol, Standin};

use crate::support::*;

const ASK: &str = "Layers: [{Prompt: a}]";
const RUN: &[&str] = &["run", "b", "x"];

/// With a brain `b` and no models.
fn brain(yaml: &str) -> Desk {
    Desk::new().file("b/brain.yaml", yaml)
}

/// Gives one reply to its first request, and another to all the rest.
fn first_then(first: &'static str, later: &'static str) -> Standin {
    Standin::start(move |asked| Act::say(if asked.number == 0 { first } else { later }))
}

/// The messages of the host's last request, joined with `|`.
fn last_conversation(host: &Standin) -> String {
    let asked = host.asked().pop().unwrap();
    let messages = asked.body["messages"].as_array().unwrap();
    let texts: Vec<&str> = messages.iter().map(|message| message["content"].as_str().unwrap()).collect();
    texts.join("|")
}

#[test]
fn variables_with_fallbacks_are_expanded_in_entries() {
    let host = Standin::echo();
    let desk = Desk::with_brain(ASK, &host, "Headers: {X-Set: '${TEAM:-none}', X-Unset: '${ABSENT:-none}'}");
    desk.env("TEAM", "red").swarm(RUN).ok();
    let asked = host.asked().remove(0);
    assert_eq!(asked.header("x-set"), "red");
    assert_eq!(asked.header("x-unset"), "none");
}

#[test]
fn variables_are_not_expanded_in_prompts_or_vars() {
    let host = Standin::echo();
    let yaml = r#"
Vars: {v: '${TEAM}'}
Layers:
  - Prompt: '${TEAM} %%v%%'
"#;
    assert_eq!(Desk::with_brain(yaml, &host, "").env("TEAM", "red").swarm(RUN).ok(), "<${TEAM} ${TEAM} x>\n");
}

#[test]
fn google_is_another_name_for_gemini() {
    let host = Standin::echo();
    assert_eq!(brain(ASK).file("b/models.yaml", entry("google", &host, "")).swarm(RUN).ok(), "<a x>\n");
    assert_eq!(host.asked()[0].protocol(), Protocol::Gemini);
}

/// Without `--probe`, `check` sends nothing.
#[test]
fn each_provider_has_its_own_defaults() {
    for (api, variable, line) in [
        ("openai", "OPENAI_API_KEY", "https://api.openai.com/v1, 8 slots"),
        ("anthropic", "ANTHROPIC_API_KEY", "https://api.anthropic.com, 8 slots"),
        ("gemini", "GEMINI_API_KEY", "https://generativelanguage.googleapis.com, 8 slots"),
        ("mistral", "MISTRAL_API_KEY", "https://api.mistral.ai, 8 slots"),
    ] {
        let desk = brain(&format!("Layers: [{{NeuronModels: {api}/m}}]"));
        desk.swarm(&["check", "b"]).ends(2, &[variable]);
        assert_has(&desk.env(variable, "test-key").swarm(&["check", "b"]).ok(), &[line]);
    }
    let ollama = brain("Layers: [{NeuronModels: ollama/m}]");
    assert_has(&ollama.swarm(&["check", "b"]).ok(), &["http://127.0.0.1:11434, 2 slots"]);
}

#[test]
fn an_address_in_angle_brackets_must_be_filled_in() {
    let desk = brain(ASK).file("b/models.yaml", "- {API: Ollama, Model: m, BaseURL: 'http://<address>:11434'}");
    desk.swarm(&["check", "b"]).ends(2, &["models.yaml:1", "fill in the address"]);
}

#[test]
fn each_address_in_a_list_is_a_replica() {
    let well = Standin::echo();
    let broken = Standin::start(|_| Act::status(500, ""));
    for (first, second) in [(well.url(), broken.url()), (broken.url(), well.url())] {
        let models = format!("- {{API: Ollama, Model: m, Retries: 0, BaseURL: ['{first}', '{second}']}}");
        assert_eq!(brain(ASK).file("b/models.yaml", models).swarm(RUN).ok(), "<a x>\n");
    }
}

#[test]
fn the_higher_priority_takes_the_calls_that_its_rate_permits() {
    for (more, calls) in
        [("Priority: 1", [0, 3]), ("Priority: -1", [3, 0]), ("Priority: 1, RequestsPerMinute: 0.01", [2, 1])]
    {
        let plain = Standin::echo();
        let other = Standin::echo();
        let models = entry("OpenAI", &plain, "") + &entry("OpenAI", &other, more);
        brain("Layers: [{Prompt: a}, {Prompt: b}, {Prompt: c}]").file("b/models.yaml", models).swarm(RUN).ok();
        assert_eq!([plain.count(), other.count()], calls, "{more}");
    }
}

#[test]
fn models_on_one_ollama_have_the_slots_of_the_larger_entry() {
    let host = Standin::start(|_| Act::Stall(String::new()));
    let larger = entry("Ollama", &host, "Concurrency: 4").replace("Model: m", "Model: n");
    let desk = brain("Layers: [{ResultToTasksFns: lines}, {NeuronModels: m}, {NeuronModels: n}]")
        .file("b/models.yaml", entry("Ollama", &host, "Concurrency: 1") + &larger);
    let running = desk.start(&["run", "b"], &numbers(9));
    host.wait_for(4);
    running.interrupt().ends(130, &[]);
    assert_eq!(host.count(), 4);
}

#[test]
fn retries_count_the_requests_after_the_first() {
    for (more, requests) in [("", 5), ("Retries: 2", 3), ("Retries: 0", 1)] {
        let host = Standin::start(|_| Act::Raw(503, vec![("retry-after-ms", "1".into())], Vec::new()));
        Desk::with_brain(ASK, &host, more).swarm(RUN).ends(1, &["503"]);
        assert_eq!(host.count(), requests, "{more}");
    }
}

#[test]
#[cfg(feature = "local")]
fn a_local_model_may_be_a_path() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../swarm-local/tests/fixtures/families/mistral.gguf");
    let desk = brain("Layers: [{Prompt: p, Choices: [only]}]")
        .file("b/tiny.gguf", std::fs::read(path).unwrap())
        .file("b/models.yaml", "- {API: Local, Model: tiny.gguf}");
    assert_eq!(desk.swarm(RUN).ok(), "only\n");
}

#[test]
fn brains_nest_eight_deep_and_no_deeper() {
    let mut desk = Desk::new().file("9/brain.yaml", "Layers: [{Task: '%%TASK%%!'}]");
    for outer in 0..9 {
        let models = format!("- {{API: Brain, Model: ../{}, Aliases: inner}}", outer + 1);
        desk = desk.file(&format!("{outer}/brain.yaml"), "Layers: [{NeuronModels: inner}]");
        desk = desk.file(&format!("{outer}/models.yaml"), models);
    }
    assert_eq!(desk.swarm(&["run", "1", "x"]).ok(), "x!\n");
    desk.swarm(&["run", "0", "x"]).ends(2, &["more than 8 deep"]);
}

#[test]
fn prompt_functions_change_the_filled_prompt_but_not_the_persona() {
    let host = Standin::echo();
    let yaml = r#"
Lua: function loud(text) return text:upper() end
Layers:
  - Persona: calm
    Prompt: ' say'
    ChangePromptFns: [trim, loud]
"#;
    Desk::with_brain(yaml, &host, "").swarm(RUN).ok();
    assert_eq!(last_conversation(&host), "calm|SAY X");
}

#[test]
fn a_template_knows_the_runs_id() {
    let record = brain("Layers: [{Task: '%%RUN%%'}]").swarm(&["run", "b", "x", "--json"]).json();
    assert!(record["run"].is_string() && record["results"][0] == record["run"], "{record}");
}

#[test]
fn context_says_which_layers_see_the_chat() {
    for (layers, seen) in [
        ("{Prompt: a, Context: none}", "a 2"),
        ("{Prompt: a, IgnoreContext: true}", "a 2"),
        ("{Prompt: a}, {Prompt: b, Context: chat}", "1|r|b r"),
    ] {
        let host = Standin::start(|_| Act::say("r"));
        Desk::with_brain(&format!("Layers: [{layers}]"), &host, "").pipe(&["chat", "b"], "1\n2\n").ok();
        assert_eq!(last_conversation(&host), seen, "{layers}");
    }
}

#[test]
fn the_oldest_turn_makes_way_in_a_small_window() {
    let host = Standin::start(|_| Act::say("r"));
    let oldest = "x".repeat(320);
    let later = "y".repeat(40);
    let desk = Desk::with_brain("Layers: [{NeuronModels: m}]", &host, "ContextSize: 100");
    desk.pipe(&["chat", "b"], &format!("{oldest}\n{later}\nz\n")).ok();
    assert_eq!(last_conversation(&host), format!("{later}|r|z"));
}

#[test]
fn reasoning_stays_in_the_trace() {
    let host = Standin::start(|_| Act::say("<think>pondering</think>answer"));
    let desk = Desk::with_brain(ASK, &host, "");
    assert_eq!(desk.swarm(RUN).ok(), "answer\n");
    assert_has(&desk.swarm(&["show", "last", "--json"]).ok(), &["pondering"]);
}

#[test]
fn a_blocked_reply_spends_attempts_and_no_retries() {
    let host = Standin::start(|asked| {
        let blocked = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "content_filter"}]});
        Act::page("text/event-stream", asked.protocol().event(&blocked) + "data: [DONE]\n\n")
    });
    Desk::with_brain("Layers: [{Prompt: a, Attempts: 2}]", &host, "").swarm(RUN).ends(1, &["2 attempts", "blocked"]);
    assert_eq!(host.count(), 2);
}

#[test]
fn a_schema_may_come_from_a_file_or_a_function() {
    let lua = "Lua: function form(task) return {type = 'object', required = {task}} end";
    for schema in ["{File: form.json}", "{Fn: form}"] {
        let host = first_then("{}", r#"{"my_Key": 1}"#);
        let desk = Desk::with_brain(&format!("{lua}\nLayers: [{{Prompt: a, Schema: {schema}}}]"), &host, "")
            .file("b/form.json", r#"{"type": "object", "required": ["my_Key"]}"#);
        assert_eq!(desk.swarm(&["run", "b", "my_Key"]).ok(), "{\"my_Key\": 1}\n", "{schema}");
    }
}

#[test]
fn repeat_gives_up_after_five_rounds_by_default() {
    let yaml = "Lua: function never() return false end\nLayers: [{Task: '%%TASK%%+', Repeat: {UntilFn: never}}]";
    assert_eq!(brain(yaml).swarm(RUN).ends(0, &["warning", "5 rounds"]).out, "x+++++\n");
}

#[test]
fn a_checkpoints_message_is_a_template() {
    let desk = brain("Layers: [{Task: done, Checkpoint: {Message: 'Is %%RESULT%% right for %%INPUT%%?'}}]");
    desk.swarm(RUN).ends(3, &["Is done right for x?"]);
}

#[test]
fn a_group_may_list_layer_files_whose_results_a_reducer_cannot_name() {
    let desk = brain("Layers: [{Parallel: [one, two]}]")
        .file("b/layers/one.yaml", "Task: A")
        .file("b/layers/two.yaml", "Task: B");
    assert_eq!(desk.swarm(RUN).ok(), "A\n\nB\n");
    let desk = desk.file("b/brain.yaml", "Layers: [{Parallel: [one, two]}, {Reduce: true, Task: '%%one%%'}]");
    desk.swarm(RUN).ends(2, &["`%%one%%` cannot be used here"]);
}

#[test]
fn an_empty_list_ends_its_branch() {
    let yaml = r#"
Lua: |
  function split(text)
    if text == 'a' then return {} end
    return {text}
  end
Layers:
  - ResultToTasksFns: lines
  - ResultToTasksFns: split
  - Task: '%%TASK%%!'
"#;
    assert_eq!(brain(yaml).swarm(&["run", "b", "a\nb"]).ok(), "b!\n");
}

#[test]
fn an_empty_string_in_a_list_is_no_task() {
    let yaml = r#"
Lua: function split(text) return {'', text} end
Layers:
  - ResultToTasksFns: split
  - Task: '%%TASK%%!'
"#;
    assert_eq!(brain(yaml).swarm(RUN).ok(), "x!\n");
}

/// What this `Query` finds for the task `cat`, in one document about a dog and six about cats.
fn found_by(query: &str) -> String {
    let yaml = format!(
        r#"
Knowledge: {{k: {{Paths: docs}}}}
Layers:
  - Research: {{Knowledge: k, Query: '{query}'}}
"#
    );
    let mut desk = brain(&yaml).file("b/docs/dog.md", "a dog");
    for number in 0..6 {
        desk = desk.file(&format!("b/docs/{number}.md"), format!("cat {number}"));
    }
    desk.swarm(&["run", "b", "cat"]).ok()
}

#[test]
fn a_query_takes_the_tasks_place() {
    assert_eq!(found_by("dog"), "a dog\n");
}

#[test]
fn a_query_finds_at_most_four_passages_by_default() {
    assert_eq!(found_by("%%TASK%%").matches("Source: ").count(), 4);
}

#[test]
fn a_pages_size_is_that_after_decompression() {
    /// 5,000 times `x`, in gzip's format.
    const PACKED: [u8; 40] = [
        31, 139, 8, 0, 0, 0, 0, 0, 2, 3, 237, 193, 49, 1, 0, 0, 0, 194, 160, 218, 139, 111, 10, 63, 160, 0, 0, 0, 0,
        128, 183, 1, 38, 240, 219, 0, 136, 19, 0, 0,
    ];
    let site = Standin::start(|_| {
        Act::Raw(200, vec![("content-type", "text/plain".into()), ("content-encoding", "gzip".into())], PACKED.to_vec())
    });
    let desk = brain("Layers: [{Research: {URL: '%%TASK%%'}}]");
    assert_eq!(desk.swarm(&["run", "b", &site.url()]).ok(), "x".repeat(5000) + "\n");
    desk.swarm(&["run", "b", &site.url(), "--limit", "filesize=1000"]).ends(1, &["FileSize"]);
}

#[test]
fn allow_write_opens_a_folder_below_the_current_one() {
    let desk = brain("Allow: {Write: [reports]}\nLayers: [{Publish: {File: '%%TASK%%'}}]");
    desk.swarm(&["run", "b", "reports/a.md"]).ok();
    assert_eq!(desk.read("reports/a.md"), "reports/a.md");
    desk.swarm(&["run", "b", "a.md"]).ends(1, &["outside `Allow.Write`"]);
}

/// The port of a mail server that offers no TLS, and the lines that its one client sent.
fn plain_mail_server() -> (String, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let thread = std::thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        let mut heard = String::new();
        let mut in_mail = false;
        client.write_all(b"220 hello\r\n").unwrap();
        for line in BufReader::new(client.try_clone().unwrap()).lines().map_while(Result::ok) {
            heard.push_str(&line);
            heard.push('\n');
            if !in_mail || line == "." {
                in_mail = line == "DATA";
                let answer = if in_mail { "354 go on\r\n" } else { "250 ok\r\n" };
                let _ = client.write_all(answer.as_bytes());
            }
            if line == "QUIT" {
                break;
            }
        }
        heard
    });
    (port, thread)
}

#[test]
fn mail_with_its_own_body_goes_in_the_clear_only_with_tls_none() {
    let yaml = "Mail: {Host: 127.0.0.1, Port: '${PORT}', TLS: '${WAY}', From: b@example.com}
Layers: [{Task: done, Publish: {Email: {To: a@example.com, Subject: 'On %%INPUT%%', Body: 'It is %%RESULT%%'}}}]";
    let (port, server) = plain_mail_server();
    brain(yaml).env("PORT", &port).env("WAY", "none").swarm(RUN).ok();
    assert_has(&server.join().unwrap(), &["FROM:<b@example.com>", "Subject: On x\n", "\nIt is done\n"]);
    let (port, server) = plain_mail_server();
    brain(yaml).env("PORT", &port).env("WAY", "starttls").swarm(RUN).ends(1, &["STARTTLS"]);
    assert!(!server.join().unwrap().contains("example.com"));
}

/// A vote of four samples, and then a script that logs its agreement.
const VOTE_THEN_LOG: &str = r#"
Lua: |
  function note(text, signal)
    swarm.log('agreed', signal.agreement)
    return text
  end
Layers:
  - Prompt: a
    Decide: {Samples: 4}
  - ChangeTaskFns: note
"#;

#[test]
fn a_script_can_log_a_votes_agreement() {
    let host = first_then("b", "a");
    let desk = Desk::with_brain(VOTE_THEN_LOG, &host, "").file("rows.txt", "x");
    desk.swarm(&["batch", "b", "rows.txt", "-o", "out.csv"]).ends(0, &["agreed\t0.75"]);
}

#[test]
fn a_batch_has_a_column_for_a_votes_agreement() {
    let host = first_then("b", "a");
    let desk = Desk::with_brain(VOTE_THEN_LOG, &host, "").file("rows.txt", "x");
    desk.swarm(&["batch", "b", "rows.txt", "-o", "out.csv"]).ok();
    assert_eq!(desk.read("out.csv"), "task,result,status,error,model,agreement\nx,a,done,,m,0.75\n");
}

#[test]
fn a_script_sees_an_examples_task_and_result() {
    let yaml = "Knowledge: {k: {Examples: rows.csv}}
Lua: function near(_, signal) return signal.research[1].task .. '=' .. signal.research[1].result end
Layers: [{Research: {Knowledge: k}, ChangeResultFns: near}]";
    let desk = brain(yaml).file("b/rows.csv", "task,result\nlost card,cards\n");
    assert_eq!(desk.swarm(&["run", "b", "card"]).ok(), "lost card=cards\n");
}

/// With a brain of two calls whose model is on `own`, and a file `other.yaml` that puts it on `other`.
fn desk_with_other_models(own: &Standin, other: &Standin) -> Desk {
    let yaml = r#"
Layers:
  - Prompt: a
  - Prompt: b
"#;
    Desk::with_brain(yaml, own, "").file("other.yaml", entry("OpenAI", other, ""))
}

#[test]
fn a_file_of_models_replaces_the_brains_own_in_a_run() {
    let own = Standin::start(|_| Act::say("own"));
    let other = Standin::start(|_| Act::say("other"));
    let desk = desk_with_other_models(&own, &other);
    assert_eq!(desk.swarm(&["run", "b", "x", "--models", "other.yaml"]).ok(), "other\n");
}

#[test]
fn a_file_of_models_replaces_the_brains_own_on_resuming() {
    let own = Standin::start(|_| Act::say("own"));
    let other = Standin::start(|_| Act::say("other"));
    let desk = desk_with_other_models(&own, &other);
    desk.swarm(&["run", "b", "x", "--limit", "calls=1"]).ends(4, &[]);
    let resumed = desk.swarm(&["resume", "last", "--models", "other.yaml", "--limit", "calls=2", "--all"]);
    assert_eq!(resumed.ok(), "[layer1]\nown\n\n[layer2]\nother\n");
}

#[test]
fn resume_tries_a_skipped_task_again_only_when_told_to() {
    let site = Standin::start(|asked| Act::status(if asked.number == 0 { 404 } else { 200 }, "page"));
    let desk = brain(&format!("Layers: [{{Research: {{URL: '{}'}}, OnError: skip}}]", site.url()));
    assert_eq!([desk.swarm(RUN).ok(), desk.swarm(&["resume", "last"]).ok()], ["", ""]);
    assert_eq!(desk.swarm(&["resume", "last", "--retry-failed"]).ok(), "page\n");
}

#[test]
fn a_batch_exits_with_the_code_of_its_worst_row() {
    let host = Standin::start(|asked| match asked.prompt() {
        "bad" => Act::status(400, "no"),
        prompt => Act::say(prompt),
    });
    let yaml = r#"
Limits: {Calls: 1}
Lua: function waits(text) return text == 'wait' end
Layers:
  - NeuronModels: m
    Checkpoint: {WhenFn: waits}
  - NeuronModels: m
"#;
    // A failed row is worse than one that met a limit, which is worse than one that waits.
    for (rows, code) in [("wait\nlong\nbad\n", 1), ("wait\nlong\n", 4), ("wait\n", 3)] {
        Desk::with_brain(yaml, &host, "").file("rows.txt", rows).swarm(&["batch", "b", "rows.txt"]).ends(code, &[]);
    }
}

#[test]
fn a_task_comes_from_html_or_plain_text() {
    let desk = brain("Layers: [{Name: same}]").file("a.html", "<p>one &amp; two</p>").file("a.txt", "<p>plain");
    assert_eq!(desk.swarm(&["run", "b", "--file", "a.html"]).ok(), "one & two\n");
    assert_eq!(desk.swarm(&["run", "b", "--file", "a.txt"]).ok(), "<p>plain\n");
    assert_eq!(desk.swarm(&["runs", "--json"]).json()[1]["task"], "one & two");
}

#[test]
fn one_run_can_be_deleted() {
    let desk = brain("Layers: [{Name: same}]");
    desk.swarm(&["run", "b", "first"]).ok();
    desk.swarm(&["run", "b", "second"]).ok();
    desk.swarm(&["runs", "--delete", "last"]).ok();
    let left = desk.swarm(&["runs", "--json"]).json();
    assert_eq!(left[0]["task"], "first", "{left}");
    assert!(left[1].is_null(), "{left}");
}

#[test]
fn a_page_of_unclosed_tags_is_read_whole_without_its_scripts() {
    let page = format!("<title>Old</title><nav>menu</nav>{}<script>hidden()</script><p>deep", "<div>".repeat(1000));
    let desk = brain("Layers: [{Name: same}]").file("a.html", page);
    let text = desk.swarm(&["run", "b", "--file", "a.html"]).ok();
    assert_eq!(text.split_whitespace().collect::<Vec<_>>(), ["Old", "deep"]);
}

#[test]
fn a_new_brain_is_a_copy_of_the_named_example() {
    let desk = Desk::new();
    desk.swarm(&["new", "mine", "--from", "vote"]).ok();
    assert_has(&desk.read("mine/brain.yaml"), &["Brain: Vote"]);
}
