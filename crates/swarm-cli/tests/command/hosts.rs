//! Runs over hosts that fail, swap models and go away.

use serde_json::json;
use swarm_standin::{Act, Asked, Standin};

use crate::support::*;

fn faulty(seed: u64) -> impl Fn(&Asked) -> Act {
    move |asked| {
        let protocol = asked.protocol();
        let whole = format!("<{}>", asked.prompt());
        match fastrand::Rng::with_seed(seed << 32 | asked.number as u64).u8(..100) {
            0..6 => Act::status(500, ""),
            6..12 => Act::status(502, "<html>Bad Gateway</html>"),
            12..18 => Act::BreakOff(whole),
            18..23 => Act::Raw(429, vec![("retry-after-ms", "1".into())], Vec::new()),
            23..29 => Act::Pieces(vec![
                protocol.text("<").into(),
                protocol.event(&json!({"type": "error", "error": "overloaded"})).into(),
            ]),
            29 => Act::Stall("<".into()),
            _ => Act::Say(whole),
        }
    }
}

#[test]
fn thirty_percent_of_faults_and_a_killed_replica_change_no_result() {
    let hosts = [1, 2, 3].map(|seed| Standin::start(faulty(seed)));
    // With the default of five tries, one task in 400 would lose them all.
    let entries = ["OpenAI", "Ollama", "Anthropic"]
        .iter()
        .zip(&hosts)
        .map(|(api, host)| entry(api, host, "Concurrency: 32, Timeout: 1s, Retries: 15"));
    let desk = Desk::new().file("b/brain.yaml", SPLIT_THEN_ASK).file("b/models.yaml", entries.collect::<String>());
    let running = desk.start(&["run", "b"], &numbers(2000));
    hosts[0].wait_for(100);
    hosts[0].kill();
    assert_eq!(running.wait().ends(0, &["2,000 calls"]).out, echoed(2000));
    assert!(hosts.iter().map(Standin::count).sum::<usize>() > 2700);
}

#[test]
fn two_models_on_one_ollama_swap_rarely() {
    let host = Standin::start(|asked| Act::say(asked.prompt()).after(5));
    let desk = Desk::new()
        .file("b.yaml", "Layers: [{ResultToTasksFns: lines}, {NeuronModels: ollama/a}, {NeuronModels: ollama/b}]");
    desk.env("OLLAMA_HOST", &host.url()).pipe(&["run", "b.yaml"], &numbers(100)).ends(0, &["200 calls"]);
    let swaps = host.asked().windows(2).filter(|pair| pair[0].model() != pair[1].model()).count();
    println!("{swaps} swaps");
    assert!(swaps <= 10, "{swaps} swaps");
}

#[test]
fn a_model_that_ollama_lacks_fails_at_once_with_advice_to_pull_it() {
    let host = Standin::start(|_| Act::status(404, json!({"error": "model 'm' not found"})));
    desk_with_ollama(&host).swarm(&["run", "b", "x"]).ends(1, &["attic", "not found", "ollama pull m"]);
    assert_eq!(host.count(), 1);
}

#[test]
fn an_ollama_that_is_down_is_named_with_advice_to_start_it() {
    let host = Standin::echo();
    let desk = desk_with_ollama(&host);
    host.kill();
    desk.swarm(&["run", "b", "x"]).ends(1, &["attic", "cannot connect", "ollama serve"]);
}

fn desk_with_ollama(host: &Standin) -> Desk {
    Desk::new()
        .file("b/brain.yaml", SPLIT_THEN_ASK)
        .file("b/models.yaml", entry("Ollama", host, "Host: attic, Retries: 1"))
}

#[test]
fn a_key_is_in_no_output_and_no_store() {
    let host = Standin::start(|asked| match asked.header("authorization") {
        key if asked.number == 0 => Act::say(key),
        key => Act::status(401, json!({"error": {"message": format!("{key} is wrong")}})),
    });
    let desk =
        Desk::new().file("b/brain.yaml", "Layers: [{Prompt: a}, {Prompt: b}]").env("KEY", "sk-hush-0123456789abcdef");
    let desk = desk.file("b/models.yaml", entry("OpenAI", &host, "").replace("test-key", "'${KEY}'"));
    let ran = [
        desk.swarm(&["run", "b", "x", "--all"]).ends(1, &["is wrong"]),
        desk.swarm(&["show", "last", "--json"]),
        desk.swarm(&["check", "b", "--probe"]),
    ];
    let stored =
        std::fs::read_dir(desk.path("home")).unwrap().filter_map(|file| std::fs::read(file.unwrap().path()).ok());
    let all = format!("{ran:?}{}", String::from_utf8_lossy(&stored.flatten().collect::<Vec<_>>()));
    assert!(all.contains("Bearer ***") && !all.contains("hush"));
}

#[test]
fn the_usual_key_goes_only_to_the_providers_own_address() {
    let host = Standin::echo();
    let desk = Desk::new()
        .file("b/brain.yaml", SPLIT_THEN_ASK)
        .file("b/models.yaml", entry("OpenAI", &host, "").replace("APIKey: test-key,", ""));
    desk.env("OPENAI_API_KEY", "sk-hush").swarm(&["run", "b", "x"]).ok();
    assert_eq!(host.asked()[0].header("authorization"), "");
}

#[test]
fn a_run_that_a_cost_limit_stopped_resumes_under_a_higher_one() {
    let host = Standin::echo();
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "Concurrency: 1, PromptCost: 100000, CompCost: 0");
    desk.pipe(&["run", "b", "--limit", "cost=2.5"], &numbers(5)).ends(4, &["`Cost: 2.5`", "--limit cost=", "3 calls"]);
    assert_eq!(desk.swarm(&["resume", "last", "--limit", "cost=10"]).ok(), echoed(5));
    assert_eq!(host.count(), 5);
}

fn slow_echo() -> Standin {
    Standin::start(|asked| Act::say(format!("<{}>", asked.prompt())).after(10))
}

#[test]
fn a_batch_waits_out_a_host_that_goes_away() {
    let host = slow_echo();
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "Concurrency: 2, Retries: 1").file("rows.txt", numbers(100));
    let running = desk.start(&["batch", "b", "rows.txt"], "");
    host.wait_for(20);
    host.kill();
    // Longer than the retries last.
    std::thread::sleep(std::time::Duration::from_secs(3));
    host.revive();
    let rows = running.wait().ends(0, &["waiting up to 10m"]).json_lines();
    assert!(rows.len() == 100 && rows.iter().all(|row| row["status"] == "done"));
}

#[test]
fn a_host_that_stays_away_suspends_a_batch_with_no_row_failed() {
    let host = slow_echo();
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "Concurrency: 2").file("rows.txt", numbers(100));
    let running = desk.start(&["batch", "b", "rows.txt", "--limit", "waitforhosts=1s"], "");
    host.wait_for(20);
    host.kill();
    assert!(running.wait().ends(4, &["WaitForHosts"]).json_lines().iter().all(|row| row["status"] != "failed"));
    host.revive();
    assert_eq!(desk.swarm(&["resume", "last"]).ends(0, &["100 calls"]).json_lines()[99]["results"], json!(["<100>"]));
}

#[test]
fn an_ollama_entry_with_no_address_heeds_ollama_host() {
    let host = Standin::echo();
    let desk = Desk::new().file("b/brain.yaml", SPLIT_THEN_ASK).file("b/models.yaml", "- {API: Ollama, Model: m}");
    assert_eq!(desk.env("OLLAMA_HOST", &host.url()).swarm(&["run", "b", "x"]).ok(), "<x>\n");
}

#[test]
fn a_call_is_shown_with_the_model_that_answered_it() {
    let host = Standin::echo();
    let models = format!(
        "- {{API: OpenAI, Model: spare, Aliases: w, BaseURL: '{0}'}}\n\
         - {{API: OpenAI, Model: best, Aliases: w, BaseURL: '{0}', Priority: 1}}",
        host.url()
    );
    let desk = Desk::new().file("b/brain.yaml", "Layers: [{NeuronModels: w}]").file("b/models.yaml", models);
    desk.swarm(&["run", "b", "x"]).ok();
    assert_has(&desk.swarm(&["show", "last"]).ok(), &["best, on "]);
}
