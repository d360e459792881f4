//! Documents as tasks, beside tasks, and in the encodings that users name.

use serde_json::json;
use swarm_standin::Standin;

use crate::served::ASK;
use crate::support::*;

fn desk(host: &Standin) -> Desk {
    Desk::with_brain(ASK, host, "")
}

#[test]
fn a_document_alone_is_the_task() {
    let host = Standin::echo();
    let desk = desk(&host).file("guide.docx", document("guide.docx"));
    assert_has(&desk.swarm(&["run", "b", "--file", "guide.docx"]).ok(), &["# Guest house", "| Loft |  | 40 |"]);
    assert!(host.asked()[0].prompt().starts_with("# Guest house"));
}

#[test]
fn a_script_reads_a_document_as_text() {
    let desk = Desk::new().file("b.yaml", "Layers: [{ChangeTaskFns: read}]").file("guide.docx", document("guide.docx"));
    assert_has(&desk.swarm(&["run", "b.yaml", "guide.docx"]).ok(), &["# Guest house", "| Loft |  | 40 |"]);
}

#[test]
fn documents_beside_a_task_are_added_below_it_with_their_places() {
    let host = Standin::echo();
    let desk = desk(&host).file("form.pdf", document("form.pdf")).file("t.ods", document("tickets.ods"));
    desk.swarm(&["run", "b", "Which boat?", "--file", "form.pdf", "--file", "t.ods"]).ends(0, &["hidden sheet"]);
    let asked = &host.asked()[0];
    assert!(asked.prompt().starts_with("Which boat?\n\nSource: form.pdf, page 1\n"), "{}", asked.prompt());
    assert_has(asked.prompt(), &["Kittiwake", "Source: t.ods, sheet Archive\n"]);
}

#[test]
fn a_bad_page_is_named_while_the_others_are_used() {
    let host = Standin::echo();
    let desk = desk(&host).file("book.pdf", document("bad-page.pdf"));
    let ran = desk.swarm(&["run", "b", "--file", "book.pdf"]).ends(0, &["book.pdf", "page 2"]);
    assert_has(&ran.out, &["First page", "Third page"]);
}

#[test]
fn one_bad_file_never_stops_a_folder() {
    let host = Standin::echo();
    let whole = document("guide.docx");
    let desk = desk(&host)
        .file("in/a.docx", &whole[..whole.len() / 2])
        .file("in/b.pdf", pdf("locked"))
        .file("in/c.odt", document("guide.odt"));
    desk.swarm(&["batch", "b", "in", "-o", "out.jsonl"]).ends(1, &[]);
    let output = desk.read("out.jsonl");
    let [damaged, locked, sound] = output.lines().collect::<Vec<_>>()[..] else { panic!("{output}") };
    assert_has(damaged, &["a.docx", "damaged"]);
    assert_has(locked, &["b.pdf", "encrypted"]);
    assert_has(sound, &["Guest house"]);
    assert_eq!(host.count(), 1);
}

#[test]
fn a_file_or_a_table_is_read_in_the_encoding_that_is_named() {
    let host = Standin::echo();
    let desk = desk(&host).file("note.txt", b"Gr\xfc\xdfe").file("in.csv", b"task;n\r\nGr\xfc\xdfe;1\r\n");
    desk.swarm(&["run", "b", "--file", "note.txt"]).ends(2, &["note.txt", "--encoding"]);
    desk.swarm(&["batch", "b", "in.csv"]).ends(2, &["in.csv", "--encoding"]);
    desk.swarm(&["run", "b", "--file", "note.txt", "--encoding", "klingon"]).ends(2, &["klingon"]);
    assert_eq!(host.count(), 0);

    desk.swarm(&["run", "b", "--file", "note.txt", "--encoding", "windows-1252"]).ok();
    desk.swarm(&["batch", "b", "in.csv", "--encoding", "LATIN1"]).ok();
    assert_eq!(json!(host.asked().iter().map(|asked| asked.prompt()).collect::<Vec<_>>()), json!(["Grüße", "Grüße"]));
}
