//! Scripts: what they are given, and what they cannot do.

use crate::support::*;

fn hook(body: &str) -> Lab {
    Lab::new("Layers: [{ChangeTaskFns: hook}]", Sim::echo())
        .file("lua/hook.lua", format!("function hook(text, signal)\n{body}\nend"))
}

#[tokio::test]
async fn a_script_that_loops_is_stopped_even_if_it_catches_errors() {
    let loops = [
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
        "while true do xpcall(function() while true do end end, function() while true do end end) end",
    ];
    for body in loops {
        assert_has(hook(body).limit("scripttime", "50ms").error("x").await, &["hook", "ScriptTime"]);
    }
}

#[tokio::test]
async fn a_script_cannot_fill_the_memory() {
    let lab = hook("while true do text = text .. text end").limit("scriptmemory", "8MiB");
    assert_has(lab.error("x").await, &["ScriptMemory"]);
}

#[tokio::test]
async fn a_script_cannot_overflow_the_stack() {
    assert_has(hook("return 1 + hook(text)").error("x").await, &["hook"]);
    assert_has(hook("local t = {} t[1] = t return swarm.json.encode(t)").error("x").await, &["hook"]);
}

#[tokio::test]
async fn a_script_cannot_reach_outside() {
    let names = "io, os.execute, os.getenv, os.remove, os.exit, dofile, loadfile, debug.getregistry, debug.sethook, package and package.loadlib";
    assert_eq!(
        hook(&format!("for _, found in pairs({{{names}}}) do return 'found' end return 'none'")).results("x").await,
        ["none"]
    );
    assert_has(hook("return require('../secret')").file("secret.lua", "return 'secret'").error("x").await, &["secret"]);
}

#[tokio::test]
async fn each_call_starts_from_fresh_globals() {
    let yaml = "Layers: [{ChangeTaskFns: [count, count, count]}]";
    let count = "local n = 0 function count(text) n, G, string.S = n + 1, (G or 0) + 1, (string.S or 0) + 1 return text .. n .. G .. string.S end";
    assert_eq!(Lab::new(yaml, Sim::echo()).file("lua/count.lua", count).results("x").await, ["x111111111"]);
}

#[tokio::test]
async fn scripts_for_lua_5_1_work() {
    let body = "return table.concat({unpack({1, 2}), table.getn({1}), 10 / 2, math.mod(7, 4), loadstring('return 3')(), ('%d'):format(2.0)}, ' ')";
    assert_eq!(hook(body).results("x").await, ["1 1 5 3 3 2"]);
}

#[tokio::test]
async fn a_result_of_the_wrong_type_names_its_function() {
    assert_has(hook("return {}").error("x").await, &["lua/hook.lua", "`hook`", "table"]);
}

#[tokio::test]
async fn an_error_in_a_script_names_its_line() {
    assert_has(hook("local x = text.a.b").error("x").await, &["lua/hook.lua:2"]);
}

#[tokio::test]
async fn the_second_argument_describes_the_signal() {
    let yaml = "
Vars: {tone: dry}
Lua: |
  function describe(text, s)
    return table.concat({s.input, s.task, s.layer, s.path, s.attempt, s.model, s.vars.tone, s.args.Size, s.results.first}, ' ')
  end
Layers: [{Name: first, Task: T}, {Name: second, Prompt: a, ChangeResultFns: [{describe: {Size: 3}}]}]";
    assert_eq!(Lab::new(yaml, Sim::echo()).results("in").await, ["in T second 1.1 1 m dry 3 T"]);
}

#[tokio::test]
async fn print_leaves_a_note_on_the_signal() {
    let thought = hook("print('seen', 1) return text").think("x").await;
    assert_eq!(thought.signals[0].notes, ["seen\t1"]);
}

#[tokio::test]
async fn require_loads_another_file_of_the_brain() {
    let lab = hook("return require('util').twice(text)");
    let lab = lab.file("lua/util.lua", "return {twice = function(s) return s .. s end}");
    assert_eq!(lab.results("é").await, ["éé"]);
}

#[tokio::test]
async fn a_script_can_decode_json() {
    assert_eq!(hook("return swarm.json.decode(text).a[2]").results(r#"{"a": [1, "é"]}"#).await, ["é"]);
}

#[tokio::test]
async fn a_script_can_encode_json() {
    assert_eq!(hook("return swarm.json.encode({ok = true})").results("x").await, [r#"{"ok":true}"#]);
}

#[tokio::test]
async fn a_script_can_ask_a_model() {
    assert_eq!(hook("return swarm.ask('m', 'q')").results("x").await, ["<q>"]);
}

#[tokio::test]
async fn asking_an_unknown_model_is_an_error() {
    assert_has(hook("return swarm.ask('nobody', text)").error("x").await, &["unknown model `nobody`"]);
}

#[tokio::test]
async fn each_built_in_function_gives_its_expected_tasks() {
    let cases: [(&str, &str, &[&str]); 8] = [
        ("ResultToTasksFns: lines", " a \r\n\r\nb", &["a", "b"]),
        ("ResultToTasksFns: paragraphs", "a\nb\n \nc", &["a\nb", "c"]),
        ("ResultToTasksFns: list_items", "Steps:\n1. a\n- detail\n2) b\n\nGood luck!", &["a\n- detail", "b"]),
        ("ResultToTasksFns: json_items", "```json\n[\"a\", {\"b\": 1}, \"\"]\n```", &["a", r#"{"b":1}"#]),
        ("ResultToTasksFns: [{chunks: {Size: 12}}]", "One two. Three four.", &["One two.", "Three four."]),
        ("ResultToTasksFns: [lines, lines]", "a\nb", &["a", "b", "a", "b"]),
        ("ChangeResultFns: first_code_block", "See:\n```rust\nfn f() {}\n```\n```\nno\n```", &["fn f() {}"]),
        ("ChangeResultFns: last_number", "3 apples cost $1,250.50.", &["1250.5"]),
    ];
    for (step, task, expected) in cases {
        assert_eq!(Lab::new(&format!("Layers: [{{{step}}}]"), Sim::echo()).results(task).await, expected, "{step}");
    }
}

#[tokio::test]
async fn a_brains_own_function_hides_a_built_in_one() {
    let yaml = r#"
Lua: |
  function trim() return 'own' end
Layers:
  - ChangeTaskFns: trim
"#;
    assert_eq!(Lab::new(yaml, Sim::echo()).results("x").await, ["own"]);
}
