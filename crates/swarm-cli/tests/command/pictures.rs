//! Pictures as the attachments of a run.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use swarm_standin::{Act, Standin};

use crate::served::{ASK, CHAT, Served, read};
use crate::support::*;

const WITH_PICTURE: [&str; 5] = ["run", "b", "What is this?", "--file", "p.png"];

fn desk(yaml: &str, host: &Standin) -> Desk {
    Desk::with_brain(yaml, host, "").file("p.png", receipt("bakery.png"))
}

fn pictures_of_each_call(host: &Standin) -> Vec<usize> {
    host.asked().iter().map(|asked| pictures_in(asked).len()).collect()
}

#[test]
fn the_first_layer_that_calls_a_model_sends_them() {
    let host = picture_counter();
    desk("Layers: [{ChangeTaskFns: trim}, {Prompt: Look}, {Prompt: Shorten}]", &host).swarm(&WITH_PICTURE).ok();
    assert_eq!(pictures_of_each_call(&host), [1, 0]);
    assert_eq!(pictures_in(&host.asked()[0]), [receipt("bakery.png")]);
}

#[test]
fn a_layer_may_ask_for_them_or_decline_them() {
    let host = picture_counter();
    let yaml = "Layers: [{Prompt: Plan, Attachments: false}, {Prompt: Look, Attachments: true}]";
    desk(yaml, &host).swarm(&[&WITH_PICTURE[..], &["--file", "p.png"]].concat()).ok();
    assert_eq!(pictures_of_each_call(&host), [0, 2]);
}

#[test]
fn a_brain_in_a_models_place_gets_them() {
    let host = picture_counter();
    let desk = desk("Layers: [{Prompt: Look, NeuronModels: inner}]", &host)
        .file("b/models.yaml", entry("OpenAI", &host, "") + "- {API: Brain, Model: inner.yaml, Aliases: [inner]}")
        .file("b/inner.yaml", "Layers: [{Prompt: Describe, NeuronModels: m}]");
    assert_eq!(desk.swarm(&WITH_PICTURE).ok(), "1 seen\n");
}

#[test]
fn a_picture_that_no_model_is_shown_is_not_dropped_in_silence() {
    let host = picture_counter();
    desk("Layers: [{ChangeTaskFns: trim}]", &host).swarm(&WITH_PICTURE).ends(1, &["nothing would look at the picture"]);
    desk("Layers: [{Prompt: Ask, Attachments: false}]", &host).swarm(&WITH_PICTURE).ends(0, &["`Attachments: false`"]);
}

#[test]
fn an_ollama_model_that_cannot_see_is_never_sent_the_question() {
    let host = Standin::start(|_| Act::status(200, json!({"capabilities": ["completion", "tools"]})));
    let desk = desk(ASK, &host).file("b/models.yaml", entry("Ollama", &host, ""));
    desk.swarm(&WITH_PICTURE).ends(1, &["cannot see pictures", "OCR"]);
    assert_eq!(host.asked().iter().map(|asked| asked.path.as_str()).collect::<Vec<_>>(), ["/api/show"]);
}

#[test]
fn its_answer_on_openais_routes_is_not_used() {
    let guess = json!({"system_fingerprint": "fp_ollama", "choices": [{"message": {"content": "A cat."}}]});
    let host = Standin::start(move |asked| match asked.path.as_str() {
        "/api/show" => Act::status(200, json!({"capabilities": ["completion"]})),
        _ => Act::status(200, &guess),
    });
    let models = entry("OpenAI", &host, "").replace(&host.url(), &format!("{}/v1", host.url()));
    let ran = desk(ASK, &host).file("b/models.yaml", models).swarm(&WITH_PICTURE).ends(1, &["cannot see pictures"]);
    assert_eq!(ran.out, "");
}

#[test]
fn a_hosts_refusal_of_pictures_is_not_tried_again() {
    let host = Standin::start(|_| Act::status(500, json!({"error": {"message": "image input is not supported"}})));
    desk(ASK, &host).swarm(&WITH_PICTURE).ends(1, &["image input is not supported", "OCR"]);
    assert_eq!(host.count(), 1);
}

#[test]
fn a_damaged_picture_is_refused_before_any_call() {
    let host = picture_counter();
    desk(ASK, &host).file("p.png", &receipt("bakery.png")[..500]).swarm(&WITH_PICTURE).ends(2, &["p.png", "damaged"]);
    assert_eq!(host.count(), 0);
}

#[test]
fn a_resumed_run_sends_the_same_picture_though_the_file_has_gone() {
    let host = picture_counter();
    let desk = desk("Layers: [{Prompt: Look, Checkpoint: true}, {Prompt: Again, Attachments: true}]", &host);
    desk.swarm(&WITH_PICTURE).ends(3, &[]);
    std::fs::remove_file(desk.path("p.png")).unwrap();
    desk.swarm(&["resume", "last", "--approve"]).ok();
    assert_eq!(host.asked().iter().map(pictures_in).collect::<Vec<_>>(), vec![[receipt("bakery.png")]; 2]);
}

#[test]
fn the_cache_tells_pictures_by_their_content() {
    let host = picture_counter();
    let desk = desk(ASK, &host).file("copy.png", receipt("bakery.png"));
    let ask_about = |desk: &Desk, file| desk.swarm(&["run", "b", "What?", "--file", file, "--cache"]).ok();
    ask_about(&desk, "p.png");
    ask_about(&desk, "copy.png");
    assert_eq!(host.count(), 1);
    ask_about(&desk.file("p.png", receipt("hardware.jpg")), "p.png");
    assert_eq!(host.count(), 2);
}

#[test]
fn a_picture_is_stored_once_however_many_calls_carry_it() {
    let host = picture_counter();
    let desk = desk("Layers: [{Prompt: Look, Decide: {Samples: 5}}]", &host);
    for _ in 0..3 {
        desk.swarm(&WITH_PICTURE).ok();
    }
    assert_eq!(host.count(), 15);
    let history = rusqlite::Connection::open(desk.path("home/history.db")).unwrap();
    history.execute("VACUUM INTO ?", [desk.path("packed.db").to_str()]).unwrap();
    let stored = std::fs::read(desk.path("packed.db")).unwrap();
    let part = &BASE64_STANDARD.encode(receipt("bakery.png")).into_bytes()[5000..5030];
    assert_eq!(stored.windows(part.len()).filter(|bytes| *bytes == part).count(), 1);
}

#[test]
fn each_row_of_a_folder_has_its_own_picture() {
    let host = Standin::start(|asked| match &pictures_in(asked)[..] {
        [picture] => Act::say(if *picture == receipt("bakery.png") { "bakery" } else { "another" }),
        _ => Act::say("none"),
    });
    let desk = desk(ASK, &host)
        .file("in/a.PNG", receipt("bakery.png"))
        .file("in/b.jpg", receipt("hardware.jpg"))
        .file("in/c.pdf", receipt("hotel.pdf"));
    let rows = desk.swarm(&["batch", "b", "in"]).json_lines();
    assert_eq!(rows.iter().map(|row| &row["results"][0]).collect::<Vec<_>>(), ["bakery", "another", "none"]);
}

fn message_with_picture(url: &str) -> Value {
    let parts = json!([{"type": "text", "text": "What is this?"}, {"type": "image_url", "image_url": {"url": url}}]);
    json!({"role": "user", "content": parts})
}

#[test]
fn both_chat_protocols_take_pictures() {
    let host = picture_counter();
    let desk = desk(ASK, &host);
    let served = Served::start(&desk, &[]);
    let encoded = BASE64_STANDARD.encode(receipt("bakery.png"));
    let messages = [
        (CHAT, message_with_picture(&format!("data:image/png;base64,{encoded}"))),
        ("/api/chat", json!({"role": "user", "content": "What is this?", "images": [encoded]})),
    ];
    for (path, message) in messages {
        let (status, reply) = read(served.post(path, json!({"model": "b", "messages": [message], "stream": false})));
        assert_eq!(status, 200, "{reply}");
    }
    assert_eq!(host.asked().iter().map(pictures_in).collect::<Vec<_>>(), vec![[receipt("bakery.png")]; 2]);
}

#[test]
fn a_chats_picture_is_data_only() {
    let host = picture_counter();
    let desk = desk(ASK, &host);
    let served = Served::start(&desk, &[]);
    let addresses =
        [format!("{}/p.png", host.url()), format!("file://{}", desk.path("p.png").display()), "p.png".into()];
    for address in addresses {
        let (status, reply) =
            read(served.post(CHAT, json!({"model": "b", "messages": [message_with_picture(&address)]})));
        assert_eq!(status, 400, "{address}: {reply}");
    }
    assert_eq!(host.count(), 0);
}
