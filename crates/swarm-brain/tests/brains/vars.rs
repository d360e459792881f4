//! `Vars` in numbers and in models' names.

use crate::support::*;

const VOTE: &str = r#"
Vars: {samples: 3, model: m, warmth: 0.5, most: 100}
Limits: {Calls: "%%most%%"}
Layers: [vote]
"#;

const LAYER: &str = r#"
Prompt: p
NeuronModels: ["%%Model%%"]
Temperature: "%%warmth%%"
Decide: {Samples: "%%samples%%"}
"#;

fn vote_with(vars: &[(&str, &str)]) -> Lab {
    let all_differ = || Sim::replies(&["a", "b", "c", "d", "e"]);
    let mut lab = Lab::new(VOTE, all_differ()).model("other", all_differ()).file("layers/vote.yaml", LAYER);
    lab.loader = vars.iter().fold(lab.loader, |loader, (name, value)| loader.var(name, value));
    lab
}

#[tokio::test(start_paused = true)]
async fn the_declared_values_fill_numbers_and_names_in_a_layers_own_file() {
    let lab = vote_with(&[]);
    lab.results("x").await;
    let temperatures: Vec<_> = lab.m().asked().iter().map(|request| request.settings.temperature).collect();
    assert_eq!(temperatures, [Some(0.5); 3]);
}

#[tokio::test(start_paused = true)]
async fn given_values_replace_them() {
    let lab = vote_with(&[("samples", "5"), ("model", "other")]);
    lab.results("x").await;
    assert_eq!((lab.m().count(), lab.sim("other").count()), (0, 5));
}

#[test]
fn the_models_that_embed_and_read_scans_may_be_vars() {
    for key in ["Knowledge: {k: {Paths: ., Embed: '%%model%%'}}", "OCR: '%%model%%'"] {
        let yaml = format!("Vars: {{model: absent}}\n{key}\nLayers: [{{Prompt: p}}]");
        assert_has(Lab::new(&yaml, Sim::echo()).mistakes().concat(), &["unknown model `absent`"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_may_be_a_var() {
    let lab = vote_with(&[("most", "2")]);
    assert_has(lab.think("x").await.error.unwrap().to_string(), &["Calls: 2"]);
    assert_eq!(lab.m().count(), 2);
}

#[test]
fn a_value_that_does_not_fit_is_shown_at_the_key_that_it_fills() {
    let [mistake] = &vote_with(&[("samples", "many")]).mistakes()[..] else { panic!("not one mistake") };
    assert_has(mistake, &["vote.yaml:5", "`Samples`", "it comes to `many`", "a whole number"]);
}

#[test]
fn no_other_placeholder_may_stand_there() {
    for (placeholder, hint) in [("%%sampels%%", "`samples`"), ("%%TASK%%", "`Vars`")] {
        let yaml = format!("Vars: {{samples: 3}}\nLayers: [{{Prompt: p, Decide: {{Samples: '{placeholder}'}}}}]");
        assert_has(Lab::new(&yaml, Sim::echo()).mistakes().concat(), &["brain.yaml:2", placeholder, hint]);
    }
}
