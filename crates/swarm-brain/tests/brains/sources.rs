//! Brains from text in memory, and with changed keys.

use serde_json::{Value, json};
use swarm_brain::{Brain, BrainSource, Run};

use crate::support::*;

const TWO_LAYERS: &str = "
Vars: {tone: plain}
Layers:
  - {Name: draft, Prompt: 'Be %%tone%%:', Temperature: 0.5}
  - polish
";

fn lab() -> Lab {
    Lab::new(TWO_LAYERS, Sim::echo()).file("layers/polish.yaml", "Prompt: Polish")
}

fn on_disk(lab: &Lab) -> BrainSource {
    BrainSource::at(lab.path(""))
}

fn load(lab: &Lab, source: BrainSource) -> Brain {
    lab.loader.load_source(&source).unwrap_or_else(|error| panic!("{error}"))
}

async fn result(lab: &Lab, source: BrainSource) -> String {
    done(load(lab, source).think("x").await).concat()
}

fn mistakes(lab: &Lab, source: BrainSource) -> Vec<String> {
    lab.loader.load_source(&source).unwrap_err().mistakes().iter().map(ToString::to_string).collect()
}

#[tokio::test]
async fn a_brain_of_text_has_its_layers_and_scripts_in_memory() {
    let source = BrainSource::text("Layers: [shout]")
        .file("layers/shout.yaml", "{Prompt: Say, ChangeResultFns: loud}")
        .file("lua/loud.lua", "function loud(text) return text:upper() end");
    assert_eq!(result(&lab(), source).await, "<SAY X>");
}

#[tokio::test]
async fn a_file_in_memory_takes_the_place_of_one_on_disk() {
    let lab = lab();
    assert_eq!(result(&lab, on_disk(&lab).file("layers/polish.yaml", "Prompt: Trim")).await, "<Trim <Be plain: x>>");
}

#[tokio::test]
async fn keys_are_changed_in_layers_wherever_those_are_written() {
    let lab = lab();
    let source = on_disk(&lab).set_in_layer("Draft", "prompt", "Try").set_in_layer("polish", "Prompt", "Trim");
    assert_eq!(result(&lab, source).await, "<Trim <Try x>>");
    assert_eq!(std::fs::read_to_string(lab.path("brain.yaml")).unwrap(), TWO_LAYERS);
}

#[tokio::test]
async fn dots_lead_into_maps_that_need_not_be_there() {
    let lab = lab();
    result(&lab, on_disk(&lab).set_in_layer("draft", "Decide.Samples", 3)).await;
    assert_eq!(lab.m().count(), 4);
}

#[tokio::test]
async fn null_removes_a_key() {
    let lab = lab();
    result(&lab, on_disk(&lab).set_in_layer("draft", "Temperature", Value::Null)).await;
    assert_eq!(lab.m().asked()[0].settings.temperature, None);
}

#[tokio::test]
async fn a_var_is_overridden() {
    let lab = lab();
    assert_eq!(result(&lab, on_disk(&lab).var("tone", "warm")).await, "<Polish <Be warm: x>>");
}

#[tokio::test]
async fn a_changed_text_is_never_read_as_yaml() {
    let lab = lab();
    let source = on_disk(&lab).set("Vars.tone", "a: [b\nLayers: null");
    assert_eq!(result(&lab, source).await, "<Polish <Be a: [b\nLayers: null: x>>");
}

#[tokio::test]
async fn a_change_counts_as_an_edit_when_a_run_is_resumed() {
    let lab = lab();
    lab.stored().think("x").await;
    // A layer at the start shifts the paths, and only after an edit are entries found at other paths.
    let layers = json!([{"Task": "%%TASK%%"}, {"Prompt": "Be %%tone%%:", "Temperature": 0.5}, "polish"]);
    let changed = load(&lab, on_disk(&lab).set("Layers", layers));
    assert_eq!(done(Run::new(&changed).journal(lab.last_journal()).think("x").await), ["<Polish <Be plain: x>>"]);
    assert_eq!(lab.m().count(), 2);
}

#[test]
fn a_change_that_cannot_be_made_is_a_mistake() {
    let lab = lab();
    let source = || on_disk(&lab);
    let cases = [
        (
            source().set_in_layer("drafts", "Seed", 1),
            "the change to `Seed` in the layer `drafts`: the brain has no such layer",
        ),
        (
            source().set_in_layer("draft", "Temperature", "hot"),
            "the change to `Temperature` in the layer `draft`: `Temperature` cannot be `hot`",
        ),
        (source().set("Limits.Call", 1), "the change to `Limits.Call`: unknown key `Call`"),
        (source().set("Limit", Value::Null), "the change to `Limit`: unknown key `Limit`"),
        (source().set("Layers.Seed", 1), "the change to `Layers.Seed`: `Seed` would stand in something that is no map"),
        (source().var("tune", "x"), "--var: the brain has no variable `tune`"),
        (source().file("docs/a.txt", "x"), "docs/a.txt: loading the brain does not read this file"),
    ];
    for (source, mistake) in cases {
        assert_eq!(mistakes(&lab, source), [mistake]);
    }
}
