//! The kinds of problems, and the lines that mistakes show.

use swarm_brain::{Problem, ProblemKind};

use crate::support::*;

async fn problem_of(lab: &Lab, task: &str) -> Problem {
    lab.stored().think(task).await.error.unwrap()
}

fn excerpts(lab: &Lab) -> Vec<Option<String>> {
    let error = lab.loader.load(lab.path("")).unwrap_err();
    error.mistakes().iter().map(|mistake| mistake.excerpt().map(String::from)).collect()
}

#[tokio::test]
async fn a_limit_is_named_by_its_key_and_by_no_flag() {
    let lab = Lab::new("Layers: [{Prompt: a}, {Prompt: b}]", Sim::echo()).limit("calls", "1");
    let problem = problem_of(&lab, "x").await;
    assert_eq!(*problem.kind(), ProblemKind::Limit { key: "Calls".into() });
    assert_eq!(problem.hint(), Some("raise `Limits.Calls` in the brain"));
}

#[tokio::test]
async fn a_refused_address_says_what_to_allow() {
    let lab = Lab::new("Layers: [{Research: {URL: '%%TASK%%'}}]", Sim::echo());
    let kind = ProblemKind::NotAllowed { key: "Net".into(), target: "example.invalid".into() };
    assert_eq!(*problem_of(&lab, "http://example.invalid/").await.kind(), kind);
}

#[tokio::test]
async fn a_refused_call_has_no_reply() {
    let lab = Lab::new("Layers: [{Prompt: a}]", Sim::replies(&["!"]));
    assert_eq!(*problem_of(&lab, "x").await.kind(), ProblemKind::NoReply);
}

#[test]
fn a_kind_from_a_later_version_is_read_as_another() {
    assert_eq!(serde_json::from_str::<ProblemKind>(r#"{"name": "new", "more": 1}"#).unwrap(), ProblemKind::Other);
}

#[test]
fn a_mistake_marks_its_place_in_its_line() {
    let cases = [
        ("Layers:\n  - Promt: a\n", "2 |   - Promt: a\n  |     ^^^^^"),
        (
            "Layers:\r\n  - {Prompt: é, Temperature: hot}\r\n",
            "2 |   - {Prompt: é, Temperature: hot}\n  |                              ^^^",
        ),
        (
            "Layers:\n  - Prompt: |\n      a\n      Do %%TSAK%% now\n",
            "4 |       Do %%TSAK%% now\n  |          ^^^^^^^^",
        ),
    ];
    for (yaml, excerpt) in cases {
        assert_eq!(excerpts(&Lab::new(yaml, Sim::echo())), [Some(excerpt.into())]);
    }
}

#[test]
fn a_long_line_is_cut_around_the_place() {
    let yaml = format!("Layers: [{{Prompt: {0}, Sed: 1, Persona: {0}}}]", "é".repeat(5000));
    let excerpt = excerpts(&Lab::new(&yaml, Sim::echo())).remove(0).unwrap();
    assert_has(&excerpt, &["é, Sed: 1, Persona: é", " ^^^"]);
    assert!(excerpt.chars().count() < 250, "{excerpt}");
}

#[test]
fn no_line_that_may_hold_a_credential_is_shown() {
    let brains = [
        "Tools:\n  files:\n    Command: x\n    Env:\n      - TOKEN: hunter2\nLayers: [{Prompt: a}]",
        "Tools: {files: {Command: x,\n  Enw: {TOKEN: hunter2}}}\nLayers: [{Prompt: a}]",
        "Mail:\n  Server: x\n  Pasword: hunter2\nLayers: [{Prompt: a}]",
        "Layers:\n- Publish:\n  - {Webhok: 'https://example.invalid/hunter2'}",
        "Layers:\n- {Prompt: a, API_Key: hunter2}",
    ];
    let labs = brains.map(|yaml| Lab::new(yaml, Sim::echo()));
    let models =
        Lab::new("Layers: [{Prompt: a}]", Sim::echo()).file("models.yaml", "- {API: OpenAI, Model: x, Key: hunter2}");
    for lab in labs.iter().chain([&models]) {
        let error = lab.loader.load(lab.path("")).unwrap_err().to_string();
        assert!(!error.contains("hunter2"), "{error}");
    }
}
