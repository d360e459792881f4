//! Files as people write them, and the mistakes in them.

use serde_json::{Value, json};

use crate::support::*;

fn mistakes(yaml: &str) -> Vec<String> {
    Lab::new(yaml, Sim::echo()).mistakes()
}

#[tokio::test]
async fn spelling_of_keys_and_files_does_not_matter() {
    let lab = Lab::new("\u{feff}---\r\nbrain: 12\r\nLAYERS: One\r\n", Sim::echo());
    let lab = lab.file(
        "layers/one.yml",
        "neuron-models: M\nprompt: no\nChangeTaskFns:\nchange_results_fns: trim\non_error: SKIP",
    );
    assert_eq!(lab.brain().name(), "12");
    assert_eq!(lab.results("x").await, ["<no x>"]);
}

#[test]
fn all_mistakes_come_together_each_with_its_place_and_a_suggestion() {
    let lab = Lab::new("Layers:\n  - one\n  - onne\nLimts: {}", Sim::echo());
    let found = lab
        .file("layers/one.yaml", "Prompt: '%%TAKS%%'\nprompt: b\nChangeResultFns: trimm\nTemperature: hot")
        .mistakes();
    let expected: [&[&str]; 6] = [
        &["brain.yaml:3", "onne", "`one`"],
        &["brain.yaml:4", "`Limits`"],
        &["one.yaml:1", "TAKS", "TASK"],
        &["one.yaml:2", "Prompt"],
        &["one.yaml:3", "`trim`"],
        &["one.yaml:4", "hot"],
    ];
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    found.iter().zip(expected).for_each(|(mistake, parts)| assert_has(mistake, parts));
}

#[test]
fn steps_that_cannot_work_are_refused_with_a_place() {
    let cases = [
        ("{Prompt: a, Decide: {Samples: 3, Lead: 4}}", "Lead"),
        ("{Reduce: {Batch: 1}}", "Batch"),
        ("{Prompt: a, Schema: {type: strnig}}", "schema"),
        ("{Prompt: a, Schema: {$ref: 'file:///other.json'}}", "schema"),
        ("{Reduce: {Per: later}}, {Name: later}", "later"),
        ("{Prompt: '%%later%%'}, {Name: later}", "later"),
        ("{Prompt: '%%RESULT%%'}", "RESULT"),
        ("{Parallel: [{Reduce: true}]}", "Parallel"),
        ("{Prompt: a, Choices: []}", "choices"),
        ("{Temperature: 1}", "calls no model"),
        ("{NeuronModels: mm}", "unknown model"),
        ("{Research: [{File: a.md, URL: 'http://a'}]}", "exactly one of"),
        ("{Research: [{File: a.md, Top: 2}]}", "no effect"),
        ("{Research: [{URL: a.md}]}", "not a web address"),
        ("{Research: [{Search: a, Engine: 'http://a'}]}", "Allow: {Net"),
        ("{Research: [{Knowledge: absent}]}", "absent"),
        ("{Prompt: '%%RESEARCH%%'}", "own `Research`"),
        ("{Prompt: a, Tools: absent}", "absent"),
        ("{ChangeTaskFns: files}", "ResultToTasksFns"),
        ("{Publish: [{Email: {To: nobody}}]}", "not one mail address"),
        ("{Publish: [{Email: {Subject: a}}]}", "no `To`"),
        ("{Publish: [{Webhook: '${NO_SUCH_HOOK}'}]}", "NO_SUCH_HOOK"),
    ];
    for (layers, part) in cases {
        assert_has(&mistakes(&format!("Brain: b\nLayers: [{layers}]"))[0], &["brain.yaml:2", part]);
    }
}

#[test]
fn broken_yaml_is_a_mistake_with_a_line() {
    assert_has(&mistakes("Layers:\n  - Prompt: %%TASK%%")[0], &["brain.yaml:2", "quote"]);
}

#[test]
fn an_empty_brain_is_a_mistake() {
    assert_has(&mistakes("")[0], &["brain.yaml"]);
}

#[test]
fn yaml_that_nests_without_end_is_a_mistake() {
    assert_has(&mistakes(&"[".repeat(100_000))[0], &["brain.yaml"]);
}

#[test]
fn broken_lua_is_a_mistake_with_a_line() {
    let lab = Lab::new("Layers: [{ChangeTaskFns: f}]", Sim::echo());
    assert_has(&lab.file("lua/f.lua", "function f(x)\nreturn x +\nend").mistakes()[0], &["f.lua:3"]);
}

#[test]
fn a_cycle_of_brains_is_a_mistake() {
    let lab =
        Lab::new("Layers: [{NeuronModels: inner}]", Sim::echo()).file("inner.yaml", "Layers: [{NeuronModels: outer}]");
    let lab = lab.file(
        "models.yaml",
        "- {API: Brain, Model: inner.yaml, Aliases: inner}\n- {API: Brain, Model: ., Aliases: outer}",
    );
    assert_has(&lab.mistakes()[0], &["models.yaml:2", "inner.yaml"]);
}

#[test]
fn an_entry_needs_filling_in_only_if_it_is_used() {
    let models = "- {API: OpenAI, Model: keyed, APIKey: <YOUR KEY>}\n- {API: Ollama, Model: far, BaseURL: '${SWARM_TEST_UNSET}'}";
    let lab = |name| Lab::new(&format!("Layers: [{{NeuronModels: {name}}}]"), Sim::echo()).file("models.yaml", models);
    assert_eq!(lab("m").brain().hosts().len(), 1);
    assert_has(&lab("keyed").mistakes()[0], &["models.yaml:1", "APIKey"]);
    assert_has(&lab("far").mistakes()[0], &["models.yaml:2", "SWARM_TEST_UNSET"]);
}

#[test]
fn a_cost_limit_needs_prices() {
    let lab = Lab::new("Limits: {Cost: 5}\nLayers: [{NeuronModels: paid}]", Sim::echo());
    assert_has(
        &lab.file("models.yaml", "- {API: OpenAI, Model: paid, APIKey: k}").mistakes()[0],
        &["models.yaml:1", "PromptCost"],
    );
}

#[test]
fn the_brains_names_hide_the_users() {
    let entry = |host| format!("- {{API: Ollama, Host: {host}, Model: x}}\n");
    let lab = Lab::new("Layers: [{NeuronModels: [x, y]}]", Sim::echo()).file("models.yaml", entry("own"));
    let lab = lab.file("../home/models.yaml", entry("hidden") + "- {API: Ollama, Host: users, Model: y}");
    assert_eq!(lab.brain().hosts().iter().map(swarm_brain::Host::label).collect::<Vec<_>>(), ["own", "users"]);
}

/// Whether a brain with this layer fits the JSON schema of `brain.yaml`.
fn fits_the_schema(layer: Value) -> bool {
    let [(_, brain), ..] = swarm_brain::json_schemas();
    jsonschema::is_valid(&brain, &json!({"Layers": ["file", layer]}))
}

#[test]
fn the_json_schema_accepts_what_loads() {
    assert!(fits_the_schema(json!({
        "neuron_models": "m",
        "Decide": {"Samples": 3, "By": "Vote"},
        "ResultToTasksFns": [{"chunks": {"Size": 9}}],
    })));
    assert!(fits_the_schema(json!({"Parallel": ["a", {"Prompt": "b"}]})));
}

#[test]
fn the_json_schema_refuses_a_wrong_key_or_value() {
    assert!(!fits_the_schema(json!({"Promt": "a"})));
    assert!(!fits_the_schema(json!({"Decide": {"By": "luck"}})));
}
