//! The built-in brains.

use swarm_standin::{Act, Standin};

use crate::support::*;

#[test]
fn every_built_in_brain_runs_on_the_users_model() {
    let cases = [
        ("code-review", "Looks fine.", "Looks fine.\n", 4),
        ("escalate", "\"positive\"", "positive\n", 3),
        (
            "extract",
            r#"{"name":"","email":"","request":"help"}"#,
            "{\"name\":\"\",\"email\":\"\",\"request\":\"help\"}\n",
            1,
        ),
        ("hooks", "Ideas:\n**a**\n\nb\nc\nd", "a\n\nb\n\nc\n", 1),
        ("mixture", "An answer.", "An answer.\n", 4),
        ("revise", "A text.", "A text.\n", 3),
        ("summary", "In short.", "In short.\n", 2),
        ("task-breaker", "1. a\n2. b", "a\n1. a\n2. b\n\nb\n1. a\n2. b\n", 3),
        ("vote", "So 42.", "So 42.\n", 3),
    ];
    // The six that have samples have tests of their own.
    assert_eq!(cases.len() + 6, std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/brains")).unwrap().count());
    for (name, reply, printed, calls) in cases {
        let host = Standin::start(move |_| Act::say(reply));
        let desk = Desk::new().env("OLLAMA_HOST", &host.url());
        assert_eq!(desk.swarm(&["run", name, "a task", "--model", "ollama/mine"]).ok(), printed, "{name}");
        assert_eq!(host.count(), calls, "{name}");
        assert!(host.asked().iter().all(|asked| asked.model() == "mine"));
        #[cfg(feature = "local")]
        assert_has(&desk.swarm(&["check", name]).ok(), &["granite", "in this process"]);
    }
}

/// The host fills its `MaxTokens`, refuses what does not fit its window, and keeps each fact that it is shown.
#[test]
fn the_summary_brain_reads_all_of_a_text_ten_times_the_window() {
    const WINDOW: usize = 2048;
    let facts = |text: &str| text.split([' ', '\n']).filter(|word| word.starts_with('#')).collect::<Vec<_>>().join(" ");
    let host = Standin::start(move |asked| {
        let cap = asked.body["options"]["num_predict"].as_u64().unwrap() as usize;
        match asked.prompt().len() / 4 + cap {
            ..=WINDOW => Act::say(format!("{:-<width$}", facts(asked.prompt()) + " ", width = 4 * cap)),
            _ => Act::status(400, r#"{"error": "the input length exceeds the context length"}"#),
        }
    });
    let text: String =
        (0..210).map(|fact| format!("Note #{fact} is here. {}\n\n", "The river ran on. ".repeat(21))).collect();
    assert!(text.len() / 4 >= 10 * WINDOW);
    let desk = Desk::new().file("home/models.yaml", entry("Ollama", &host, &format!("ContextSize: {WINDOW}")));
    assert_eq!(facts(&desk.pipe(&["run", "summary"], &text).ok()), facts(&text));
    desk.pipe(&["run", "revise"], &text).ends(1, &["ContextSize", "chunks"]);
}

/// It takes the first choice if it is offered any, and otherwise repeats the prompt.
fn first_choice_host() -> Standin {
    Standin::start(|asked| match asked.body["format"]["enum"][0].as_str() {
        Some(nearest) => Act::say(nearest),
        None => Act::say(asked.prompt()),
    })
}

fn desk_with_users_model(host: &Standin) -> Desk {
    Desk::new().file("home/models.yaml", entry("Ollama", host, ""))
}

#[test]
fn ask_docs_answers_from_its_samples() {
    let host = first_choice_host();
    let desk = desk_with_users_model(&host);
    assert_has(&desk.swarm(&["run", "ask-docs", "When is the workshop open?"]).ok(), &["Sources:\n- docs/"]);
}

#[test]
fn ask_docs_answers_from_the_users_files_in_place_of_its_samples() {
    let host = first_choice_host();
    let desk = desk_with_users_model(&host).file("mine/h.pdf", pdf("harbour"));
    // This run indexes the samples.
    desk.swarm(&["run", "ask-docs", "When is the workshop open?"]).ok();
    assert_has(
        &desk.swarm(&["run", "ask-docs", "gate code", "--var", "docs=mine"]).ok(),
        &["7391", "Sources:\n- mine/h.pdf, page 2\n"],
    );
}

#[test]
fn ask_docs_lists_only_the_sources_whose_words_the_answer_has() {
    let host = Standin::start(|_| Act::say("It is due on the third working day."));
    let desk = desk_with_users_model(&host)
        .file("mine/lease.txt", "The rent is due on the third working day of each month.")
        .file("mine/garage.txt", "The garage has no rent, and needs a deposit.");
    let answer = desk.swarm(&["run", "ask-docs", "When is the rent due?", "--var", "docs=mine"]).ok();
    assert_has(host.asked()[0].prompt(), &["garage.txt"]);
    assert!(answer.ends_with("Sources:\n- mine/lease.txt\n"), "{answer}");
}

#[test]
fn label_tickets_takes_its_labels_from_its_samples_or_the_users_examples() {
    let host = first_choice_host();
    let desk = desk_with_users_model(&host).file("rows.csv", "text,label\nlost key,keys\n");
    assert_ne!(desk.swarm(&["run", "label-tickets", "I was charged twice"]).ok(), "unknown\n");
    let label = |task| desk.swarm(&["run", "label-tickets", task, "--var", "examples=rows.csv"]).ok();
    assert_eq!(label("my keys"), "keys\n");
    assert_eq!(label("zebra"), "unknown\n");
}

#[test]
fn mail_report_publishes_only_after_approval() {
    let host = first_choice_host();
    let desk = desk_with_users_model(&host);
    desk.swarm(&["run", "mail-report", "news", "--var", "to=me@example.com"])
        .ends(3, &["Send this to me@example.com?", "Source: notes/"]);
    assert!(!desk.path("out").exists());
    desk.swarm(&["resume", "last", "--approve"]).ends(0, &["published out/", ".eml"]);
}
