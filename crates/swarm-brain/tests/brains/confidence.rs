//! `Confidence`, and what becomes of a result that is unsure.

use serde_json::{Value, json};
use swarm_brain::{Reply, Ruling, Status, Thought, Token};

use crate::support::*;

/// A token's text and probability, and the same for its rivals.
type Written = (&'static str, f32, &'static [(&'static str, f32)]);

fn reply_of(tokens: &[Written]) -> Reply {
    let mut reply = reply("");
    for (text, probability, rivals) in tokens {
        let mut token = Token::new(reply.text.len()..reply.text.len() + text.len(), probability.ln());
        token.rivals = rivals.iter().map(|(text, probability)| ((*text).into(), probability.ln())).collect();
        reply.text.push_str(text);
        reply.tokens.push(token);
    }
    reply
}

fn writing(tokens: &'static [Written]) -> Sim {
    Sim::with(move |_| Ok(reply_of(tokens)))
}

/// It replies with its name, and is as sure as the number at this position among those in its prompt says.
fn as_sure_as_told(name: &'static str, position: usize) -> Sim {
    Sim::with(move |request| {
        let told: Vec<f32> = prompt(request).split_whitespace().filter_map(|word| word.parse().ok()).collect();
        Ok(reply_of(&[(name, told[position], &[])]))
    })
}

fn certainties(thought: &Thought) -> Value {
    let of = |detail: Value| json!([detail["confidence"], detail["unsure"]]);
    thought.details.iter().map(|detail| of(json!(detail))).collect()
}

async fn confidence_of(layer: &str, model: Sim) -> f64 {
    let lab = Lab::new(&format!("Layers: [{{Prompt: Ask, Confidence: true, {layer}}}]"), model);
    lab.think("x").await.certainty().unwrap().confidence.unwrap()
}

#[tokio::test]
async fn without_the_key_nothing_is_asked_for_or_told() {
    let lab = Lab::new("Layers: [{Prompt: Ask}]", writing(&[("yes", 0.5, &[])]));
    let thought = lab.think("x").await;
    assert!(!lab.m().asked()[0].wants_tokens);
    assert_eq!(json!(thought.details), json!([{"path": "1", "model": "m", "agreement": null}]));
}

#[tokio::test]
async fn a_text_has_the_geometric_mean_of_its_tokens_without_its_reasoning() {
    let model = writing(&[("<think>hm</think>", 0.001, &[]), ("Par", 0.9, &[]), ("is", 0.4, &[])]);
    assert_eq!(confidence_of("", model).await, 0.6);
}

#[tokio::test]
async fn a_choice_has_its_share_of_all_choices() {
    const CHOICES: &str = "Choices: [card_lost, card_late, login]";
    // Whether it quotes its answer, and what is no choice at all, do not count.
    let quoted: &[Written] = &[
        ("\"", 0.01, &[("The", 0.9)]),
        ("card", 0.3, &[("Log", 0.1), ("Sorry", 0.6)]),
        ("_", 0.5, &[(" ", 0.5)]),
        ("lost", 0.8, &[("late", 0.2)]),
        ("\"", 0.1, &[]),
    ];
    assert_eq!(confidence_of(CHOICES, writing(quoted)).await, 0.6);
    let in_two_spellings: &[Written] = &[("login", 0.4, &[(" Login", 0.4), ("card", 0.2)])];
    assert_eq!(confidence_of(CHOICES, writing(in_two_spellings)).await, 0.8);
}

#[tokio::test]
async fn a_choice_that_starts_another_shares_with_that() {
    let model = writing(&[("card", 1.0, &[]), ("\n", 0.25, &[("_lost", 0.75)])]);
    assert_eq!(confidence_of("Choices: [card, card_lost]", model).await, 0.25);
}

#[tokio::test]
async fn a_model_that_was_forced_to_a_choice_is_not_sure_of_it() {
    let model = writing(&[("yes", 0.0001, &[("Maybe", 0.9), ("Well", 0.05)])]);
    assert!(confidence_of("Choices: [yes, no]", model).await < 0.01);
}

#[tokio::test]
async fn each_field_has_its_own_and_the_result_the_lowest() {
    let model = writing(&[
        ("```json\n{\"city\": \"", 0.1, &[]),
        ("New", 0.9, &[]),
        (" York\"", 0.5, &[]),
        (", \"seats\": ", 0.1, &[]),
        ("4", 0.8, &[]),
        ("}\n```", 0.1, &[]),
    ]);
    let lab = Lab::new("Layers: [{Prompt: Ask, Confidence: {Min: 0.5}, Schema: {type: object}}]", model);
    let thought = lab.think("x").await;
    assert_eq!(certainties(&thought), json!([[0.45, true]]));
    assert_eq!(json!(thought.details[0].fields), json!({"city": {"confidence": 0.45}, "seats": {"confidence": 0.8}}));
}

#[tokio::test]
async fn a_votes_confidence_is_its_agreement() {
    let yaml = "Layers: [{Prompt: Ask, Confidence: {Min: 0.8}, Decide: {Samples: 4}}]";
    let lab = Lab::new(yaml, Sim::replies(&["a", "b", "a", "a"]));
    assert_eq!(certainties(&lab.think("x").await), json!([[0.75, true]]));
    assert!(lab.m().asked().iter().all(|request| !request.wants_tokens) && lab.warnings.lock().is_empty());
}

#[tokio::test]
async fn a_host_that_cannot_tell_is_unsure_with_one_warning() {
    let lab = Lab::new("Layers: [{ResultToTasksFns: lines}, {Prompt: Ask, Confidence: true}]", Sim::echo());
    assert_eq!(certainties(&lab.think("a\nb").await), json!([[null, true], [null, true]]));
    let [warning] = &lab.warnings.lock().clone()[..] else { panic!("{:?}", lab.warnings) };
    assert_has(warning, &["`m` gives no log-probabilities", "`Decide`"]);
}

fn cascade(more: &str) -> Lab {
    let yaml =
        format!("Layers: [{{Prompt: Ask, NeuronModels: m, Confidence: {{Min: 0.9}}, Escalate: [b, c], {more}}}]");
    Lab::new(&yaml, as_sure_as_told("m", 0)).model("b", as_sure_as_told("b", 1)).model("c", as_sure_as_told("c", 2))
}

#[tokio::test]
async fn an_unsure_result_goes_on_until_a_model_is_sure_or_the_last_stands() {
    for (task, result, certainty, calls) in [
        ("0.9 1 1", "m", json!([[0.9, false]]), 1),
        ("0.89 0.95 1", "b", json!([[0.95, false]]), 2),
        ("0.8 0.7 0.6", "c", json!([[0.6, true]]), 3),
    ] {
        let thought = cascade("").think(task).await;
        assert_eq!((thought.text().as_str(), certainties(&thought), thought.usage.calls), (result, certainty, calls));
    }
}

#[tokio::test]
async fn a_checkpoint_asks_only_about_what_is_still_unsure() {
    let lab = cascade("Checkpoint: {Unsure: true}");
    assert_eq!(lab.think("0.1 0.95 1").await.status, Status::Done);
    assert_eq!(lab.think("0.1 0.1 0.1").await.status, Status::Waiting);
    for (ruling, certainty) in
        [(Ruling::Approve, json!([[0.1, false]])), (Ruling::Edit("d".into()), json!([[1.0, false]]))]
    {
        let run = lab.run().reviewer(move |_| std::future::ready(Some(ruling.clone())));
        assert_eq!(certainties(&run.think("0.1 0.1 0.1").await), certainty);
    }
}

#[tokio::test]
async fn a_resumed_run_has_the_same_confidence_without_a_call() {
    let lab = cascade("");
    let first = lab.stored().think("0.5 0.95 1").await;
    assert_eq!(certainties(&lab.resumed().think("0.5 0.95 1").await), certainties(&first));
    assert_eq!(lab.m().count() + lab.sim("b").count(), 2);
}

const RATE_EACH_LINE: &str = "{ResultToTasksFns: lines}, {Prompt: Ask, NeuronModels: m, Confidence: {Min: 0.9}}";

#[tokio::test]
async fn what_comes_of_an_unsure_result_is_unsure() {
    let each = json!([[0.95, false], [0.5, true]]);
    for (later, expected) in [
        ("{Prompt: Reword, NeuronModels: b}", each.clone()),
        ("{WhenFn: never, Prompt: Reword, NeuronModels: b}", each.clone()),
        ("{ChangeTaskFns: stop}", each),
        ("{Prompt: '1', NeuronModels: m, Confidence: true}", json!([[0.95, false], [0.5, true]])),
        ("{Reduce: true}", json!([[0.5, true]])),
    ] {
        let lua = "function never() return false end function stop(task) swarm.finish(task) end";
        let yaml = format!("Lua: {lua}\nLayers: [{RATE_EACH_LINE}, {later}]");
        let lab = Lab::new(&yaml, as_sure_as_told("m", 0)).model("b", Sim::echo());
        assert_eq!(certainties(&lab.think("0.95\n0.5").await), expected, "{later}");
    }
}

#[tokio::test]
async fn an_inner_brains_doubt_reaches_the_outer_layer() {
    let lab = Lab::new("Layers: [{Prompt: Ask, NeuronModels: inner, Escalate: b}]", as_sure_as_told("m", 0))
        .model("b", Sim::replies(&["b"]))
        .file("models.yaml", "- {API: Brain, Model: inner.yaml, Aliases: [inner]}")
        .file("inner.yaml", format!("Layers: [{RATE_EACH_LINE}]"));
    assert_eq!(certainties(&lab.think("0.95").await), json!([[0.95, false]]));
    assert_eq!(lab.results("0.5").await, ["b"]);
}

#[tokio::test]
async fn an_attempt_that_is_kept_after_a_failure_is_unsure() {
    let yaml = "Lua: function never() return false end
Layers: [{Prompt: Ask, Confidence: true, Attempts: 1, QA: {Fns: never}, OnError: keep}]";
    assert_eq!(certainties(&Lab::new(yaml, as_sure_as_told("m", 0)).think("1").await), json!([[null, true]]));
}

#[tokio::test]
async fn a_script_sees_it_in_its_own_layer_and_in_later_ones() {
    let yaml = "Lua: function tell(text, signal) return `{text} {signal.confidence} {signal.unsure}` end
Layers: [{Prompt: Ask, Confidence: {Min: 0.9}, ChangeResultFns: tell}, {ChangeTaskFns: tell}]";
    assert_eq!(Lab::new(yaml, as_sure_as_told("m", 0)).results("0.5").await, ["m 0.5 true 0.5 true"]);
}

const BY_FIELDS: &str = "Prompt: Ask, Confidence: {Min: 0.6}, Decide: {Samples: 3, By: fields}";
const THREE_OBJECTS: &[&str] =
    &[r#"{"a": "x", "b": 2, "made up": 1}"#, r#"{"a": "y", "b": 1.0, "c": null}"#, r#"{"a": " X", "b": 1}"#];

#[tokio::test]
async fn each_field_is_voted_on_by_itself() {
    let lab = Lab::new(&format!("Layers: [{{{BY_FIELDS}}}]"), Sim::replies(THREE_OBJECTS));
    let thought = lab.think("x").await;
    assert_eq!(thought.results, [r#"{"a":"x","b":1.0}"#]);
    assert_eq!(certainties(&thought), json!([[0.6667, false]]));
    assert_eq!(thought.details[0].fields["b"].confidence, Some(0.6667));
}

#[tokio::test]
async fn fields_that_do_not_go_together_give_way_to_a_whole_sample() {
    let schema = "Schema: {type: object, not: {properties: {a: {const: 1}, b: {const: 1}, c: {const: 1}}}}";
    let samples = &[r#"{"a":1,"b":1,"c":0}"#, r#"{"a":1,"b":0,"c":1}"#, r#"{"a":0,"b":1,"c":1}"#];
    let thought = Lab::new(&format!("Layers: [{{{BY_FIELDS}, {schema}}}]"), Sim::replies(samples)).think("x").await;
    assert_eq!(thought.results, [samples[0]]);
    assert_eq!(certainties(&thought), json!([[0.3333, true]]));
}

#[test]
fn a_cascade_without_a_threshold_is_warned_of() {
    let lab = Lab::new("Layers: [{Prompt: a, Confidence: true, Checkpoint: {Unsure: true}}]", Sim::echo());
    assert_has(lab.brain().warnings()[0].to_string(), &["without `Min`"]);
}

#[test]
fn keys_that_could_have_no_effect_are_refused() {
    for (layer, cause) in [
        ("Confidence: true", "calls no model"),
        ("Prompt: a, Confidence: 0.9", "{Min: 0.9}"),
        ("Prompt: a, Confidence: {Min: 90}", "Min"),
        ("Prompt: a, Checkpoint: {Unsure: true}", "no layer up to here has `Confidence`"),
        ("Prompt: a, Decide: {Samples: 3, By: fields, Lead: 2}", "`Lead` has no effect"),
    ] {
        assert_has(Lab::new(&format!("Layers: [{{{layer}}}]"), Sim::echo()).mistakes().concat(), &[cause]);
    }
}
