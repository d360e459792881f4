//! Brains in the Go program's manner run as they are.

use swarm_standin::{Act, Protocol, Standin};

use crate::support::*;

/// With a brain `old` that has an unfilled entry, an empty key, layer files and Lua files.
fn desk_with_go_brain(host: &Standin) -> Desk {
    let url = host.url();
    let models = format!(
        r#"---
- Host: Cloud
  Model: gpt-4
  API: OpenAI
  BaseURL: https://api.openai.com/v1
  APIKey: <Your key>
  Aliases:
  - gpt

- Host: one
  API: Ollama
  BaseURL: {url}
  Model: first

- Host: two
  API: OpenAI
  BaseURL: {url}/openai/v1
  APIKey: k
  Model: second
  Aliases:
  - other
"#
    );
    let brain = r#"---
Brain: Trees
Layers:
    - list
    - each
"#;
    let list = r#"---
Persona: You list.
Prompt: |
    Name "%%TASK%%".

NeuronModels:
    - first
ChangeTaskFns:
ResultToTasksFns:
    - words
"#;
    let each = r#"---
Prompt: Describe
IgnoreContext: true
NeuronModels:
  - first
  - other
ChangeResultsFns:
  - loud
"#;
    let words = r#"
function words(s)
  local t = {}
  for w in s:gmatch("%a+") do
    table.insert(t, w)
  end
  return t
end
"#;
    let loud = r#"
function loud(s)
  return string.gsub(s, "Describe", "DESCRIBE")
end
"#;
    Desk::new()
        .file("old/models.yaml", models)
        .file("old/brain.yaml", brain)
        .file("old/layers/list.yaml", list)
        .file("old/layers/each.yaml", each)
        .file("old/lua/words.lua", words)
        .file("old/lua/loud.lua", loud)
}

#[test]
fn a_go_brain_runs_under_the_old_flag() {
    let host = Standin::start(|asked| {
        Act::say(if asked.number == 0 { "Oak, ash".into() } else { format!("{}: {}", asked.model(), asked.prompt()) })
    });
    assert_eq!(
        desk_with_go_brain(&host).pipe(&["-swarm", "old"], "trees\n/bye\n").ok(),
        "[list]\nOak, ash\n\n[each]\nfirst: DESCRIBE Oak\n\nsecond: DESCRIBE ash\n"
    );
    let first = &host.asked()[0];
    assert_eq!(first.protocol(), Protocol::Ollama);
    assert_eq!(first.prompt(), "Name \"trees\".\n");
    assert_eq!(first.body["messages"][0]["content"], "You list.");
    assert!(host.asked().iter().any(|asked| asked.path == "/openai/v1/chat/completions"));
}

#[test]
fn the_old_flag_may_be_written_with_an_equals_sign() {
    let host = Standin::echo();
    desk_with_go_brain(&host).pipe(&["--swarm=old"], "/bye\n").ok();
}

#[test]
fn a_reply_without_choices_or_without_an_end_is_asked_for_again() {
    for act in [Act::status(200, r#"{"choices": []}"#), Act::BreakOff("half".into())] {
        let host = Standin::start(move |asked| if asked.number < 2 { act.clone() } else { Act::say("whole") });
        assert_eq!(
            Desk::with_brain(SPLIT_THEN_ASK, &host, "Retries: 0")
                .swarm(&["run", "b", "x"])
                .ends(1, &["gave no reply"])
                .out,
            ""
        );
        assert_eq!(Desk::with_brain(SPLIT_THEN_ASK, &host, "").swarm(&["run", "b", "x"]).ok(), "whole\n");
    }
}
