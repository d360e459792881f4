//! Scans, read by a vision model or by Tesseract.

use serde_json::{Value, json};
use swarm_standin::{Act, Standin};

use crate::served::ASK;
use crate::support::*;

const READ_SCAN: [&str; 4] = ["run", "b", "--file", "in/house.pdf"];
const READ_BY_EYES: &str = "OCR: eyes\nLayers: [{Prompt: '%%TASK%%', NeuronModels: m}]";

fn desk(yaml: &str, host: &Standin) -> Desk {
    Desk::with_brain(yaml, host, "").file("in/house.pdf", document("partly-scanned.pdf"))
}

/// The model `eyes` is on each of these hosts.
fn desk_with_eyes(yaml: &str, host: &Standin, eyes: &[&Standin]) -> Desk {
    let of_eyes =
        |eyes: &&Standin| entry("OpenAI", eyes, "Concurrency: 1, Retries: 0").replace("Model: m", "Model: eyes");
    desk(yaml, host).file("b/models.yaml", entry("OpenAI", host, "") + &eyes.iter().map(of_eyes).collect::<String>())
}

/// Its words differ from one picture to the next.
fn eyes() -> Standin {
    Standin::start(|asked| Act::say(format!("scan of {} bytes", pictures_in(asked)[0].len())).after(300))
}

#[test]
fn without_ocr_a_warning_lists_the_scanned_pages() {
    let host = Standin::echo();
    let ran = desk(ASK, &host).swarm(&READ_SCAN).ends(0, &["house.pdf", "pages 2-4", "OCR"]);
    assert_eq!(ran.out, "<Notes for the house sitter>\n");
}

#[test]
fn a_model_reads_only_the_scanned_pages_on_all_of_its_hosts() {
    let host = Standin::echo();
    let (first, second) = (eyes(), eyes());
    let text = desk_with_eyes(READ_BY_EYES, &host, &[&first, &second]).swarm(&READ_SCAN).ok();
    assert!(text.starts_with("<Notes for the house sitter\n"), "{text}");
    assert_eq!(text.matches("scan of").count(), 3);
    assert_eq!(first.count() + second.count(), 3);
    assert!(first.count() > 0 && second.count() > 0);
}

#[test]
fn a_page_is_never_read_twice_under_any_name_or_command() {
    let host = Standin::echo();
    let eyes = eyes();
    let yaml = format!("Knowledge: {{house: {{Paths: ../in}}}}\n{READ_BY_EYES}");
    let desk = desk_with_eyes(&yaml, &host, &[&eyes]).file("in/copy.pdf", document("partly-scanned.pdf"));
    desk.swarm(&["batch", "b", "in"]).ok();
    assert_eq!(eyes.count(), 3);
    assert_has(&desk.swarm(&READ_SCAN).ok(), &["scan of"]);
    desk.swarm(&["learn", "b"]).ok();
    assert_eq!(eyes.count(), 3);
}

#[test]
fn an_interrupted_run_keeps_the_pages_that_it_has_read() {
    let host = Standin::echo();
    let eyes = Standin::start(
        |asked| if asked.number == 2 { Act::Stall(String::new()) } else { Act::say("words").after(300) },
    );
    let desk = desk_with_eyes(READ_BY_EYES, &host, &[&eyes]);
    let run = desk.start(&READ_SCAN, "");
    eyes.wait_for(3);
    run.interrupt();
    assert_eq!(desk.swarm(&["resume", "last"]).ok().matches("words").count(), 3);
    assert_eq!(eyes.count(), 4);
}

#[test]
fn a_model_that_fails_does_not_leave_pages_out_of_an_index() {
    let host = Standin::echo();
    let eyes = Standin::start(|asked| if asked.number < 3 { Act::status(400, "no") } else { Act::say("stopcock") });
    let yaml = "OCR: eyes\nKnowledge: {house: {Paths: ../in}}\nLayers: [{Research: {Knowledge: house}}]";
    let desk = desk_with_eyes(yaml, &host, &[&eyes]);
    desk.swarm(&["run", "b", "stopcock"]).ends(1, &["house.pdf", "OCR"]);
    let found = (0..3).map(|_| desk.swarm(&["run", "b", "stopcock"])).find(|ran| ran.code == Some(0)).unwrap();
    assert_has(&found.out, &["house.pdf, page 2", "house.pdf, page 3", "house.pdf, page 4"]);
}

#[test]
fn with_ocr_a_picture_reaches_the_layers_as_text() {
    let host = Standin::echo();
    let eyes = eyes();
    let desk = desk_with_eyes(READ_BY_EYES, &host, &[&eyes]).file("p.png", receipt("bakery.png"));
    assert_has(&desk.swarm(&["run", "b", "--file", "p.png"]).ok(), &["scan of"]);
    assert!(pictures_in(&host.asked()[0]).is_empty());
}

#[test]
fn a_missing_tesseract_is_named_with_how_to_get_it() {
    let host = Standin::echo();
    let desk = desk(ASK, &host).env("PATH", "");
    desk.swarm(&[&READ_SCAN[..], &["--ocr", "tesseract"]].concat()).ends(1, &["not on PATH", "apt install"]);
    assert_eq!(host.count(), 0);
}

#[test]
#[ignore = "needs the real tesseract"]
fn a_missing_language_is_named_with_those_that_are_there() {
    let host = Standin::echo();
    let yaml = format!("OCR: {{Engine: tesseract, Language: eng+tlh}}\n{ASK}");
    desk(&yaml, &host).swarm(&READ_SCAN).ends(1, &["lacks the language `tlh`", "eng"]);
}

#[test]
#[ignore = "needs the real tesseract and a real Ollama"]
fn a_question_about_a_scan_is_answered_with_its_page() {
    let desk = Desk::new().file("mine/house.pdf", document("partly-scanned.pdf"));
    let ollama = crate::servers::Server::ollama(&desk);
    let desk = desk.env("OLLAMA_HOST", &ollama.url);
    let flags = ["--var", "docs=mine", "--ocr", "tesseract", "--model", "ollama/smol360"];
    let answer = desk.swarm(&[&["run", "ask-docs", "What is the alarm code?"][..], &flags].concat()).ok();
    assert_has(&answer, &["4826", "Sources:\n- mine/house.pdf, page 3\n"]);
}

fn receipt_reply(date: &str, total: Value) -> Act {
    Act::say(json!({"shop": "Shop", "date": date, "total": total, "currency": "EUR"}).to_string())
}

#[test]
#[ignore = "needs the real tesseract"]
fn receipts_reads_each_of_its_samples() {
    let host = Standin::start(|asked| match asked.prompt() {
        text if text.contains("TOTAL EUR 10.70") => receipt_reply("2026-03-14", json!(10.7)),
        text if text.contains("TOTAL GBP 33.48") => receipt_reply("2026-04-02", json!(33.48)),
        text if text.contains("1,250.00") => receipt_reply("2026-05-21", json!(1250)),
        text => Act::status(400, text),
    });
    let desk = Desk::new().file("home/models.yaml", entry("OpenAI", &host, ""));
    desk.swarm(&["new", "mine", "--from", "receipts"]).ok();
    desk.swarm(&["batch", "receipts", "mine/samples", "-o", "receipts.xlsx"]).ok();
    let table = desk
        .file("echo.yaml", "Layers: [{ChangeTaskFns: trim}]")
        .swarm(&["run", "echo.yaml", "-f", "receipts.xlsx"])
        .ok();
    assert_has(&table, &["| 2026-03-14 | 10.7 |", "| 2026-04-02 | 33.48 |", "| 2026-05-21 | 1250 |"]);
}

#[test]
fn receipts_takes_only_figures_that_are_printed() {
    let cases = [
        ("Sum 1.250,00 on 4.3.26", "2026-03-04", json!(1250), true),
        ("Sum 1 250,5 le 4 mars 2026", "2026-03-04", json!(1250.5), true),
        ("Refund -12.30.", "", json!(-12.3), true),
        ("Total 1,250 yen, 20260304", "2026-03-04", json!(1250), true),
        ("A shopping list", "", Value::Null, true),
        ("Total 1,250.00", "", json!(1.25), false),
        ("Total 110.70", "", json!(10.7), false),
        ("Total 5 on 4 March", "2026-03-04", json!(5), false),
        ("Total 5 on 4 March 2026", "2026-03-14", json!(5), false),
    ];
    for (text, date, total, is_taken) in cases {
        let host = Standin::start(move |_| receipt_reply(date, total.clone()));
        let ran = Desk::new().file("home/models.yaml", entry("OpenAI", &host, "")).swarm(&["run", "receipts", text]);
        if is_taken {
            ran.ends(0, &[])
        } else {
            ran.ends(1, &["is not on the receipt"])
        };
    }
}
