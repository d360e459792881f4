//! Brains in the Go program's manner run as they are.

use swarm_standin::{Act, Protocol, Standin};

use crate::support::*;

#[test]
fn a_folder_with_unfilled_entries_empty_keys_and_lua_files_runs_under_the_old_flag() {
    let host = Standin::start(|asked| {
        Act::say(if asked.number == 0 { "Oak, ash".into() } else { format!("{}: {}", asked.model(), asked.prompt()) })
    });
    let models = format!(
        "---\n- Host: Cloud\n  Model: gpt-4\n  API: OpenAI\n  BaseURL: https://api.openai.com/v1\n  APIKey: <Your key>\n  Aliases:\n  - gpt\n\n\
         - Host: one\n  API: Ollama\n  BaseURL: {0}\n  Model: first\n\n- Host: two\n  API: OpenAI\n  BaseURL: {0}/openai/v1\n  APIKey: k\n  Model: second\n  Aliases:\n  - other\n",
        host.url()
    );
    let desk = Desk::new()
        .file("old/models.yaml", models)
        .file("old/brain.yaml", "---\nBrain: Trees\nLayers:\n    - list\n    - each\n")
        .file("old/layers/list.yaml", "---\nPersona: You list.\nPrompt: |\n    Name \"%%TASK%%\".\n\nNeuronModels:\n    - first\nChangeTaskFns:\nResultToTasksFns:\n    - words\n")
        .file("old/layers/each.yaml", "---\nPrompt: Describe\nIgnoreContext: true\nNeuronModels:\n  - first\n  - other\nChangeResultsFns:\n  - loud\n")
        .file("old/lua/words.lua", "function words(s)\n\tlocal t = {}\n\tfor w in s:gmatch(\"%a+\") do\n\t\ttable.insert(t, w)\n\tend\n\treturn t\nend\n")
        .file("old/lua/loud.lua", "function loud(s)\n  return string.gsub(s, \"Describe\", \"DESCRIBE\")\nend\n");
    assert_eq!(
        desk.pipe(&["-swarm", "old"], "trees\n/bye\n").ok(),
        "[list]\nOak, ash\n\n[each]\nfirst: DESCRIBE Oak\n\nsecond: DESCRIBE ash\n"
    );
    let first = &host.asked()[0];
    assert_eq!(
        (first.protocol(), first.prompt(), first.body["messages"][0]["content"].as_str()),
        (Protocol::Ollama, "Name \"trees\".\n", Some("You list."))
    );
    assert!(host.asked().iter().any(|asked| asked.path == "/openai/v1/chat/completions"));
    desk.pipe(&["--swarm=old"], "/bye\n").ok();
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
