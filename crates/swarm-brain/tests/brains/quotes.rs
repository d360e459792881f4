//! `Quote`: values that must stand in the text.

use serde_json::{Value, json};

use crate::support::*;

const SCHEMA: &str = "Schema: {type: object, required: [who], properties: {who: {type: string}, city: {type: [string, 'null']}, \
    tags: {type: array, items: {type: string}}, mood: {enum: [calm]}, day: {type: string, format: date}, seats: {type: integer}}}";
const TASK: &str = "Grüße! Jordan and Dan  Smith\nfly to the WEISSE Stadt.";

fn lab(more: &str, replies: &'static [&'static str]) -> Lab {
    Lab::new(&format!("Layers: [{{Prompt: Extract, Attempts: 2, {SCHEMA}, {more}}}]"), Sim::replies(replies))
}

async fn object(lab: &Lab) -> Value {
    serde_json::from_str(&lab.results(TASK).await[0]).unwrap()
}

#[tokio::test]
async fn a_value_comes_back_in_the_sources_spelling_with_its_place() {
    let lab = lab("Quote: true", &[r#"{"who": "dan smith", "city": "weiße stadt", "tags": ["DAN"]}"#]);
    let thought = lab.think(TASK).await;
    assert_eq!(thought.results, [json!({"who": "Dan  Smith", "city": "WEISSE Stadt", "tags": ["Dan"]}).to_string()]);
    assert_eq!(json!(thought.details[0].fields["who"]), json!({"confidence": null, "start": 18, "end": 28}));
}

#[tokio::test]
async fn what_is_empty_fixed_or_no_string_need_not_stand_in_the_text() {
    let reply = &[r#"{"who": "", "city": null, "mood": "calm", "day": "2026-03-04", "seats": 2}"#];
    assert_eq!(lab("Quote: true", reply).results(TASK).await, reply);
    assert_eq!(object(&lab("Quote: [who]", &[r#"{"who": "Dan", "city": "Rome"}"#])).await["city"], "Rome");
}

#[tokio::test]
async fn a_field_that_the_schema_does_not_name_is_held_too() {
    const INVENTED: &str = r#"{"who": "Dan", "extra": "Rome"}"#;
    assert_eq!(object(&lab("Quote: true", &[INVENTED, INVENTED])).await, json!({"who": "Dan"}));
}

#[tokio::test]
async fn an_invented_value_uses_an_attempt() {
    let lab = lab("Quote: true", &[r#"{"who": "Dana"}"#, r#"{"who": "Dan"}"#]);
    assert_eq!(object(&lab).await, json!({"who": "Dan"}));
    assert_has(lab.m().conversation(1), &["`who` is \"Dana\", which does not stand in the text"]);
}

#[tokio::test]
async fn a_part_of_a_word_or_a_number_is_no_quotation() {
    for (value, stands) in [
        ("Ann", false),
        ("2", false),
        ("Plan", false),
        ("250", false),
        ("1,250.50", true),
        ("2026", true),
        ("图书", true),
        ("Berlin", true),
    ] {
        let model = Sim::new(move |_| json!({"who": value}).to_string());
        let lab = Lab::new(&format!("Layers: [{{Prompt: Extract, {SCHEMA}, Quote: true}}]"), model);
        assert_eq!(lab.think("Planning FY2026: 1,250.50, Berliner 图书馆").await.error.is_none(), stands, "{value}");
    }
}

#[tokio::test]
async fn after_the_last_attempt_an_optional_field_is_left_out() {
    const INVENTED: &str = r#"{"who": "Dan", "city": "Rome", "tags": ["fly", "swim"]}"#;
    let lab = lab("Quote: true", &[INVENTED, INVENTED]);
    assert_eq!(object(&lab).await, json!({"who": "Dan", "tags": ["fly"]}));
    assert_eq!(lab.m().count(), 2);
}

#[tokio::test]
async fn after_the_last_attempt_a_required_field_fails_the_task() {
    let lab = lab("Quote: true", &[r#"{"who": "Ann"}"#, r#"{"who": "Ann"}"#]);
    assert_has(lab.error(TASK).await, &["2 attempts", "`who` is \"Ann\""]);
}

#[tokio::test]
async fn a_value_may_come_from_the_research_but_not_from_an_example() {
    let yaml = format!(
        "Knowledge: {{k: {{Examples: rows.csv}}}}
Layers: [{{Prompt: Extract, Attempts: 1, {SCHEMA}, Quote: true, Research: [{{File: note.txt}}, {{Knowledge: k}}]}}]"
    );
    let lab = Lab::new(&yaml, Sim::replies(&[r#"{"who": "ann", "city": "Rome"}"#]))
        .file("note.txt", "Ask Ann")
        .file("rows.csv", "task,result\nJordan flies to Rome,Rome\n");
    let thought = lab.think(TASK).await;
    assert_eq!(thought.results, [r#"{"who":"Ann"}"#]);
    assert_eq!(
        json!(thought.details[0].fields),
        json!({"who": {"confidence": null, "start": 4, "end": 7, "source": "note.txt"}})
    );
    // A model that can hold its reply to them is given the same sources.
    let quoting = lab.m().asked().remove(0).quoting.unwrap();
    assert_eq!(quoting.fields, ["who", "city", "tags"]);
    assert_eq!(Vec::from_iter(quoting.sources.iter().map(|source| &**source)), [TASK, "Ask Ann"]);
}

#[tokio::test]
async fn any_stretch_of_a_task_is_found_at_its_place() {
    for mut rng in cases(100) {
        let task = format!("x{}x", noise(&mut rng, "| | a ß İ ŉ 图 😀 \u{301} \n \t \" \\ Σ ς", 12));
        let letters: Vec<char> = task.chars().collect();
        let stretch: String = letters[rng.usize(..letters.len())..].iter().collect();
        let stretch = stretch.split_once('|').map_or(task.clone(), |(_, whole_words)| whole_words.into());
        let model = Sim::new(move |_| json!({"who": stretch.to_uppercase()}).to_string());
        let thought =
            Lab::new(&format!("Layers: [{{Prompt: Extract, {SCHEMA}, Quote: true}}]"), model).think(&task).await;
        let place = &thought.details[0].fields["who"];
        let at_its_place: String = letters[place.start.unwrap()..place.end.unwrap()].iter().collect();
        assert_eq!(serde_json::from_str::<Value>(&thought.results[0]).unwrap()["who"], at_its_place, "{task:?}");
    }
}

#[test]
fn a_field_that_cannot_be_quoted_is_a_mistake() {
    for (quote, cause) in [("[seats]", "`seats`, which is no string"), ("[cty]", "`city`")] {
        assert_has(lab(&format!("Quote: {quote}"), &[]).mistakes().concat(), &["brain.yaml:1", cause]);
    }
    for (form, cause) in [("Choices: [a]", "there is none"), ("Schema: {type: array}", "no top-level string")] {
        let lab = Lab::new(&format!("Layers: [{{Prompt: a, Quote: true, {form}}}]"), Sim::echo());
        assert_has(lab.mistakes().concat(), &[cause]);
    }
}
