//! The tool loop, with a stand-in MCP server and with real ones.

use serde_json::{Value, json};
use swarm_standin::{Act, Asked, Standin};

use crate::servers::*;
use crate::support::*;

/// An MCP server over HTTP, with the tools `add` and `hang`.
fn tool_server() -> Standin {
    Standin::start(|asked| {
        let body = &asked.body;
        let arguments = &asked.body["params"]["arguments"];
        let tool = |name| json!({"name": name, "description": "A tool.", "inputSchema": {"type": "object"}});
        let result = match body["method"].as_str() {
            None => return Act::status(405, ""),
            Some("initialize") => {
                json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}})
            }
            Some("tools/list") => json!({"tools": [tool("add"), tool("hang")]}),
            Some("tools/call") if body["params"]["name"] == "hang" => return Act::status(200, "").after(600_000),
            Some("tools/call") if arguments["structured"].is_object() => {
                json!({"content": [{"type": "text", "text": arguments["text"]}], "structuredContent": arguments["structured"]})
            }
            Some("tools/call") => {
                let sum = arguments["a"].as_i64().unwrap() + arguments["b"].as_i64().unwrap();
                json!({"content": [{"type": "text", "text": format!("{sum}{}", asked.header("x-token"))}]})
            }
            Some(_) => return Act::status(202, ""),
        };
        Act::page("application/json", json!({"jsonrpc": "2.0", "id": body["id"], "result": result}).to_string())
    })
}

fn tool_calls(server: &Standin) -> usize {
    server.asked().iter().filter(|asked| asked.body["method"] == "tools/call").count()
}

/// Makes these calls, and then says what came of them.
fn caller(calls: Value) -> Standin {
    let calls: Vec<(String, Value)> = serde_json::from_value(calls).unwrap();
    Standin::start(move |asked: &Asked| match &asked.tool_answers()[..] {
        [] => Act::Call(calls.clone()),
        answers => Act::say(answers.join("|")),
    })
}

fn brain(server: &str, layer: &str) -> String {
    format!("Tools: {{s: {{{server}}}}}\nLayers: [{{Prompt: Go, {layer}}}]")
}

#[test]
fn the_tool_loop_runs_on_all_five_providers() {
    let parts = [
        ("OpenAI", r#""tool_call_id":"call_1""#),
        ("Mistral", r#""tool_call_id":"0000call1""#),
        ("Ollama", r#""tool_name":"add""#),
        (
            "Anthropic",
            r#"[{"type":"thinking","thinking":"hmm","signature":"signed"},{"type":"tool_use","id":"call_0","name":"add","input":{"a":1,"b":2}}"#,
        ),
        ("Gemini", r#""args":{"a":1,"b":2}},"thoughtSignature":"signed""#),
    ];
    for (api, part) in parts {
        let server = tool_server();
        let host = caller(json!([["add", {"a": 1, "b": 2}], ["add", {"a": 3, "b": 4}]]));
        let desk = Desk::new()
            .file("b/brain.yaml", brain(&format!("URL: '{}'", server.url()), "Tools: s"))
            .file("b/models.yaml", entry(api, &host, ""));
        assert_eq!([desk.swarm(&["run", "b", "x"]).ok(), desk.swarm(&["resume", "last"]).ok()], ["3|7\n"; 2], "{api}");
        assert_eq!(host.count(), 2);
        assert_eq!(tool_calls(&server), 2);
        assert_has(&host.asked()[1].body.to_string(), &[part, r#""description":"A tool.""#]);
    }
}

#[test]
fn each_wrong_call_gets_its_error_while_the_right_one_runs() {
    let server = tool_server();
    // The server has `hang`, but the layer does not offer it.
    let host = caller(json!([["hang", {}], ["add", "{\"a\": "], ["add", {"a": 1, "b": 1}]]));
    let desk = Desk::with_brain(&brain(&format!("URL: '{}'", server.url()), "Tools: s.add"), &host, "");
    assert_eq!(
        desk.swarm(&["run", "b", "x"]).ok(),
        "Error: there is no such tool. There are `add`.|Error: the arguments must be one JSON object.|2\n"
    );
    assert_eq!(tool_calls(&server), 1);
}

#[test]
fn a_header_that_a_tool_repeats_is_masked() {
    let server = tool_server();
    let host = caller(json!([["add", {"a": 1, "b": 1}]]));
    let yaml = brain(&format!("URL: '{}', Headers: {{X-Token: hush-hush-hush}}", server.url()), "Tools: s.add");
    assert_eq!(Desk::with_brain(&yaml, &host, "").swarm(&["run", "b", "x"]).ok(), "2***\n");
}

#[test]
fn no_tool_is_called_beyond_the_limit_on_rounds() {
    let server = tool_server();
    let host = caller(json!([["add", {"a": 1, "b": 1}]]));
    let desk = desk_with_tools(&server, &host, "");
    desk.swarm(&["run", "b", "x", "--limit", "toolrounds=0"]).ends(1, &["ToolRounds"]);
    assert_eq!(tool_calls(&server), 0);
}

#[test]
fn a_tool_that_the_server_lacks_is_named_with_those_that_it_has() {
    let server = tool_server();
    let host = Standin::echo();
    let desk = Desk::with_brain(&brain(&format!("URL: '{}'", server.url()), "Tools: s.ad"), &host, "");
    desk.swarm(&["run", "b", "x"]).ends(1, &["no tool `ad`", "`add`"]);
}

#[test]
fn a_refused_answer_does_not_repeat_its_tool_calls() {
    let server = tool_server();
    let host = Standin::start(|asked| match (&asked.tool_answers()[..], asked.prompt().contains("not accepted")) {
        ([], _) => Act::call("add", json!({"a": 1, "b": 2})),
        (answers, corrected) => Act::say(if corrected { answers[0] } else { "about three" }),
    });
    let desk = Desk::with_brain(&brain(&format!("URL: '{}'", server.url()), "Tools: s, Choices: [2, 3]"), &host, "");
    assert_eq!(desk.swarm(&["run", "b", "x"]).ok(), "3\n");
    assert_eq!(tool_calls(&server), 1);
    assert_eq!(host.asked()[0].prompt(), "Go x\n\nReply with exactly one of: 2, 3");
    assert_eq!(host.asked()[0].body.get("response_format"), None);
}

#[test]
fn a_call_that_timed_out_is_not_repeated_on_resuming() {
    let server = tool_server();
    let host = caller(json!([["hang", {}]]));
    let desk = Desk::with_brain(&brain(&format!("URL: '{}', Timeout: 2s", server.url()), "Tools: s"), &host, "");
    desk.swarm(&["run", "b", "x"]).ends(1, &["tool server `s`", "no answer within 2s to `hang`"]);
    desk.swarm(&["resume", "last"]).ends(3, &["not known whether the call of the tool `hang`"]);
    assert_has(&desk.swarm(&["resume", "last", "--reject"]).ok(), &["Do not repeat it"]);
    assert_eq!(tool_calls(&server), 1);
}

#[test]
fn a_server_that_fails_to_start_is_named_with_the_cause() {
    let host = Standin::echo();
    let cases = [
        ("[no-such-program]", "No such file"),
        ("[sh, -c, 'echo \"key: $MY_KEY.\" >&2']", "last said: key: ."),
        ("[sleep, 9], Timeout: 0.2", "no answer"),
    ];
    for (command, cause) in cases {
        let desk = Desk::with_brain(&brain(&format!("Command: {command}"), "Tools: s"), &host, "").env("MY_KEY", "k");
        desk.swarm(&["run", "b", "x"]).ends(1, &["tool server `s`", cause]);
    }
}

#[test]
#[ignore = "needs the real filesystem server from npm"]
fn the_filesystem_server_reads_and_writes_over_stdio() {
    let host = caller(
        json!([["read_text_file", {"path": "a.txt"}], ["write_file", {"path": "b.txt", "content": "made"}], ["read_text_file", {"path": "../brain.yaml"}]]),
    );
    let desk =
        Desk::with_brain(&brain("Command: ['${SERVER}', docs]", "Tools: s"), &host, "").file("b/docs/a.txt", "héllo");
    let desk = desk.env("SERVER", &peer("SWARM_TEST_FILES_SERVER"));
    assert_has(&desk.swarm(&["run", "b", "x"]).ok(), &["héllo|", "|Error: Access denied"]);
    assert_eq!(desk.read("b/docs/b.txt"), "made");
}

#[test]
#[ignore = "needs the real Python MCP SDK"]
fn a_server_of_the_python_sdk_answers_over_http_and_its_death_is_named() {
    let address = free_address();
    let python = peer("SWARM_TEST_PYTHON");
    let script = peer_script("tool_server");
    let server = Server::start(Desk::new().program(&python).current_dir("/").args([&script, port(&address)]), &address);
    for at in [format!("URL: '{}/mcp', Timeout: 20", server.url), format!("Command: ['{python}', '{script}']")] {
        let run = |calls| {
            let host = caller(calls);
            Desk::with_brain(&brain(&at, "Tools: s"), &host, "").swarm(&["run", "b", "x"])
        };
        assert_has(&run(json!([["add", {"a": 20, "b": 22}], ["fail", {}]])).ok(), &["42|Error: ", "no luck"]);
        run(json!([["die", {}]])).ends(1, &["tool server `s`", "`die`"]);
    }
}

fn desk_with_tools(server: &Standin, host: &Standin, layer: &str) -> Desk {
    Desk::with_brain(&brain(&format!("URL: '{}'", server.url()), &format!("Tools: s, {layer}")), host, "")
}

#[test]
fn a_call_that_is_written_as_text_is_run() {
    let texts = [
        r#"{"name": "add", "arguments": {"a": 1, "b": 2}}"#,
        "<tool_call>\n{\"name\": \"add\", \"arguments\": \"{\\\"a\\\": 1, \\\"b\\\": 2}\"}\n</tool_call>",
        "Hm.</think>```json\n[{\"type\": \"function\", \"name\": \"add\", \"parameters\": {\"a\": 1, \"b\": 2}}]\n```",
    ];
    for text in texts {
        let server = tool_server();
        let host = Standin::start(move |asked| Act::say(asked.tool_answers().pop().unwrap_or(text)));
        let desk = desk_with_tools(&server, &host, "");
        assert_eq!([desk.swarm(&["run", "b", "x"]).ok(), desk.swarm(&["resume", "last"]).ok()], ["3\n"; 2], "{text}");
        assert_eq!(host.count(), 2);
        assert_eq!(tool_calls(&server), 1);
    }
}

#[test]
fn a_call_amid_prose_is_neither_run_nor_the_result() {
    for text in [r#"I could use {"name": "add", "arguments": {"a": 1, "b": 2}}."#, "<function=add><parameter=a>1"] {
        let server = tool_server();
        let host = Standin::start(move |asked| Act::say(if asked.number == 0 { text } else { "three" }));
        assert_eq!(desk_with_tools(&server, &host, "").swarm(&["run", "b", "x"]).ok(), "three\n");
        assert_has(host.asked()[1].prompt(), &["a call of `add` as text"]);
        assert_eq!(tool_calls(&server), 0);
    }
}

#[test]
fn a_model_sees_a_tools_summary_and_its_data_each_once() {
    let calls = json!([
        ["add", {"text": "Found 1 item.", "structured": {"nails": 3}}],
        ["add", {"text": "{ \"nails\": 3 }", "structured": {"nails": 3}}],
        ["add", {"text": "plain", "structured": {"result": "plain"}}],
    ]);
    let answers = desk_with_tools(&tool_server(), &caller(calls), "").swarm(&["run", "b", "x"]).ok();
    assert_eq!(answers, "Found 1 item.\n{\"nails\":3}|{ \"nails\": 3 }|plain\n");
}

#[test]
fn each_of_several_calls_in_doubt_at_one_path_gets_a_ruling_of_its_own() {
    let server = tool_server();
    let host = caller(json!([["hang", {}]]));
    let desk = desk_with_tools(&server, &host, "Decide: {Samples: 2}");
    let running = desk.start(&["run", "b", "x"], "");
    eventually("both calls", || tool_calls(&server) == 2);
    running.kill();
    let waiting = desk.swarm(&["resume", "last", "--json"]).ends(3, &[]).json()["waiting"].clone();
    let ids = [0, 1].map(|question| waiting[question]["id"].as_str().unwrap());
    desk.swarm(&["resume", "last", "--reject", "--at", "1"]).ends(2, &ids);
    let left = desk.swarm(&["resume", "last", "--reject", "--at", ids[0], "--json"]).ends(3, &[]).json();
    assert_eq!(left["waiting"], json!([waiting[1]]));
}

#[test]
fn a_conversation_is_not_trimmed_under_signed_thinking() {
    let server = tool_server();
    let host = Standin::start(|asked| match (asked.prompt(), asked.tool_answers().is_empty()) {
        ("Go first", _) => Act::say("done"),
        (_, true) => Act::call("add", json!({"a": 1, "b": 2})),
        (_, false) => Act::status(400, json!({"error": {"message": "prompt is too long"}})),
    });
    let desk = desk_with_tools(&server, &host, "").file("b/models.yaml", entry("Anthropic", &host, ""));
    desk.pipe(&["chat", "b"], "first\nsecond\n").ends(1, &["prompt is too long"]);
    assert_eq!(host.count(), 3);
}

#[test]
fn an_earlier_attempts_signed_thinking_is_left_out_after_a_trim() {
    let server = tool_server();
    let host = Standin::start(|asked| {
        let is_a_correction = asked.body.to_string().contains("was not accepted");
        let has_history = asked.body["messages"][0]["content"] == "first";
        match (asked.prompt(), is_a_correction) {
            ("Go first", _) => Act::say("fine"),
            (_, true) if has_history => Act::status(400, json!({"error": {"message": "prompt is too long"}})),
            (_, true) => Act::say("fine"),
            _ if asked.tool_answers().is_empty() => Act::call("add", json!({"a": 1, "b": 2})),
            _ => Act::say("poor"),
        }
    });
    let desk = desk_with_tools(&server, &host, "QA: {Fns: is_fine}")
        .file("b/models.yaml", entry("Anthropic", &host, ""))
        .file("b/lua/is_fine.lua", "function is_fine(text) return text == 'fine' end");
    desk.pipe(&["chat", "b"], "first\nsecond\n").ends(0, &[]);
    let is_signed: Vec<_> = host.asked().iter().map(|asked| asked.body.to_string().contains("signature")).collect();
    assert_eq!(is_signed, [false, false, true, true, false]);
}
