//! What is valid in a brain and surely not meant.

use crate::support::*;

fn warnings(lab: &Lab) -> Vec<String> {
    let folder = lab.path("").display().to_string();
    let warnings = lab.brain().warnings();
    warnings.iter().map(|warning| format!("{warning} ({})", warning.hint()).replace(&folder, "")).collect()
}

fn lab(yaml: &str) -> Lab {
    Lab::new(yaml, Sim::echo()).model("other", Sim::echo()).file("past.csv", "text,team\na,b\n").file("docs/a.md", "a")
}

#[test]
fn each_doubtful_thing_gets_one_warning_with_its_place() {
    let cases: [(&str, &[&str]); 15] = [
        ("Layers:\n- Prompt: |\n    Read.\n    Sum up {{task}}", &["brain.yaml:4", "`{{task}}`", "write `%%TASK%%`"]),
        ("Vars: {tone: dry}\nLayers: [{Persona: 'Be {tone}'}]", &["brain.yaml:2", "write `%%tone%%`"]),
        ("Layers: [{Prompt: 'Answer {{ question }}'}]", &["write `%%TASK%%`"]),
        ("Layers: [{Prompt: 'Answer %TASK%'}]", &["`%TASK%`"]),
        ("Layers: [{Prompt: p, Schema: {type: object, requierd: [a]}}]", &["`requierd`", "did you mean `required`"]),
        ("Layers: [{Prompt: p, Schema: {properties: {a: {typ: string}}}}]", &["`typ` at /properties/a"]),
        (
            "Layers: [{Prompt: p, Schema: {company: string}}]",
            &["any JSON fits", "properties: {company: {type: string}}"],
        ),
        ("Layers: [{Prompt: p, Schema: {properties: {name: {}}, required: [nmae]}}]", &["`nmae`", "`name`"]),
        ("Layers: [{Prompt: p, Schema: {type: string, format: datetime}}]", &["did you mean `date-time`"]),
        ("Layers: [{Prompt: p, Temperature: 0, Decide: {Samples: 3}}]", &["`Temperature: 0`"]),
        ("Layers: [{}]\nKnowledge: {k: {Paths: [docs, doc]}}", &["brain.yaml:2", "no file `doc`"]),
        ("Knowledge: {k: {Examples: past.csv, Task: text, Result: taem}}\nLayers: [{}]", &["no column `taem`"]),
        (
            "Knowledge: {k: {Examples: past.csv, Task: text, Result: team}}\n\
             Layers: [{Research: {Knowledge: k}, Prompt: '%%RESEARCH%%'}]",
            &["always empty"],
        ),
        (
            "Layers: [{WhenFn: f}]\nLua: |\n  function f(result)\n    return reslut ~= ''\n  end",
            &["brain.yaml:4", "`reslut`", "did you mean `result`"],
        ),
        ("Layers: [{WhenFn: f}]\nLua: function f(task) return swarm.ask(task, 'p') end", &["only at run time"]),
    ];
    for (yaml, parts) in cases {
        let warnings = warnings(&lab(yaml));
        assert_eq!(warnings.len(), 1, "{yaml}: {warnings:?}");
        assert_has(&warnings[0], parts);
    }
}

#[test]
fn a_sound_brain_gets_none() {
    let yaml = r#"
Knowledge: {manual: {Paths: docs}, past: {Examples: past.csv, Task: text, Result: team}}
Layers:
  - Research: [{Knowledge: manual}, {Knowledge: past}]
    Prompt: 'Give {"task": 1} or {name}, 50% of %%TASK%% at 5%, from %%RESEARCH%%'
    NeuronModels: [m, other]
    Temperature: 0
    Decide: {Samples: 2}
    Schema: {type: object, x-order: 1, properties: {type: {enum: [a]}, requierd: {type: string, format: date}}}
    WhenFn: check
Lua: |
  local limit, unit = 3, "cm" -- nobody
  --[==[ nothing ]] here ]==]
  Shelf = {}
  function Shelf:add(item, ...) self[#self + 1] = item return arg, select('#', ...) end
  local function twice(count: number, label: string?): number return count * 2 end
  function check(task, signal)
    local first, second
    for index, word in ipairs(lines(task)) do first, second = index, word:upper() end
    local text = [[unknown]] .. 'it\'s unknown' .. `{task}` .. swarm.ask("other", task)
    return twice(0x1F + 1e3) > limit and {key = first, [second] = unit, text, signal.vars, helper()}
  end
"#;
    let lab = lab(yaml).file("lua/helper.lua", "function helper() return os.time() end");
    assert_eq!(warnings(&lab), [""; 0]);
}

#[test]
fn a_line_in_a_lua_block_is_that_of_the_file() {
    for header in ["Lua: |", "Lua: |-", "Lua: | # code", "Lua:\n  |"] {
        for gap in ["", "\n", "\n\n"] {
            let yaml = format!("Layers: [{{WhenFn: f}}]\n{header}\n{gap}  function f()\n    return = 1\n  end");
            let line = 1 + yaml.lines().position(|line| line.contains("return")).unwrap();
            assert_has(&lab(&yaml).mistakes()[0], &[&format!("brain.yaml:{line}:")]);
        }
    }
}

fn asking_a_publisher() -> Lab {
    let lab = lab("").file("inner.yaml", "Layers: [{Publish: {File: out.txt}}]");
    let inner = lab.path("inner.yaml").display().to_string();
    lab.file("brain.yaml", "Layers: [{ChangeTaskFns: f}]")
        .file("lua/f.lua", format!("function f(task) return swarm.ask('brain/{inner}', task) end"))
}

#[test]
fn what_an_asked_brain_touches_is_listed() {
    let touches = asking_a_publisher().brain().touches();
    assert!(touches.iter().any(|touch| touch.kind == "write" && touch.target == "out.txt"), "{touches:?}");
}

#[test]
fn no_worker_takes_a_brain_that_asks_one_that_publishes() {
    let refusal = swarm_brain::remote::admit(&asking_a_publisher().brain()).unwrap_err();
    assert_has(refusal.to_string(), &["`Publish`"]);
}

fn asking_a_brain_with_a_mistake() -> Lab {
    asking_a_publisher().file("inner.yaml", "Layers: [{Promt: p}]")
}

#[tokio::test(start_paused = true)]
async fn an_asked_brain_with_a_mistake_gets_a_warning() {
    let lab = asking_a_brain_with_a_mistake();
    assert_has(&warnings(&lab)[0], &["lua/f.lua:1", "cannot be asked", "`Promt`"]);
}

#[tokio::test(start_paused = true)]
async fn asking_a_brain_with_a_mistake_fails_the_run() {
    assert_has(asking_a_brain_with_a_mistake().error("x").await, &["`Promt`"]);
}

#[tokio::test(start_paused = true)]
async fn print_shows_what_a_table_holds() {
    let lab = lab("Layers: [{WhenFn: f}]\nLua: function f() print({a = 1, b = {2}}, 3) end");
    assert_eq!(lab.think("x").await.signals[0].notes, ["{\"a\":1,\"b\":[2]}\t3"]);
}
