//! Search by words in any script, and the places of what it finds.

use serde_json::{Value, json};

use crate::support::*;

/// Its result is the pieces that it finds, as JSON.
fn lab(knowledge: &str) -> Lab {
    let yaml = format!(
        "Knowledge: {{k: {{{knowledge}}}}}
Lua: |
  function pieces(_, signal) return swarm.json.encode({{found = signal.research[1] and signal.research}}) end
Layers: [{{Research: {{Knowledge: k}}, ChangeResultFns: pieces}}]"
    );
    Lab::new(&yaml, Sim::echo())
}

async fn found(lab: &Lab, query: &str) -> Vec<Value> {
    let result: Value = serde_json::from_str(&lab.results(query).await[0]).unwrap();
    result["found"].as_array().cloned().unwrap_or_default()
}

fn document(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../swarm-documents/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[tokio::test]
async fn a_word_is_found_in_any_script_form_or_compound() {
    let cases = [
        ("图书馆", "图书馆周一闭馆"),
        ("猫", "我家的猫很胖"),
        ("天気", "今日の天気は晴れです"),
        ("ห้องสมุด", "ห้องสมุดปิดวันจันทร์"),
        ("학교", "학교에서 만나요"),
        ("Kündigung", "Die Kündigungsfrist beträgt drei Monate"),
        ("Vertrag", "Der Mietvertrag endet im Mai"),
        ("Haustürschlüssel", "Den Schlüssel hat die Nachbarin"),
        ("official", "The o\u{fb03}cial language"),
        ("caf\u{e9}", "A cafe\u{301} by the pier"),
        ("STRASSE", "Eine Straße ohne Namen"),
        ("ＡＢ１２", "Part ab12 is sold out"),
        ("reimbursement", "Ask for reim-\nbursement by Friday"),
        ("invoices", "Send the invoice"),
        ("LM457", "Lamp LM-457"),
        ("DR-310", "Drill DR310"),
        ("750 ml", "Oil, 750ml"),
        ("библиотеки", "Библиотека закрыта"),
        ("مكتبة", "مَكْتَبَة كبيرة"),
        ("पुस्तकालय", "पुस्तकालय सोमवार को बंद है"),
    ];
    let with_text =
        |lab: Lab, (number, (_, text)): (usize, &(&str, &str))| lab.file(&format!("docs/{number}.txt"), text);
    let lab = cases.iter().enumerate().fold(lab("Paths: docs"), with_text);
    for (query, text) in cases {
        let texts: Vec<Value> = found(&lab, query).await.iter().map(|piece| piece["text"].clone()).collect();
        assert_eq!(texts, [text], "{query}");
    }
}

#[tokio::test]
async fn the_word_itself_scores_above_a_compound_that_holds_it() {
    let lab = lab("Paths: docs")
        .file("docs/a.txt", "Die Kündigungsfrist gilt")
        .file("docs/b.txt", "Die Kündigung gilt")
        .file("docs/c.txt", "Die Miete gilt");
    let [word, compound] = &found(&lab, "Kündigung").await[..] else { panic!("two files hold the word") };
    assert_eq!([&word["source"], &compound["source"]], ["docs/b.txt", "docs/a.txt"]);
    let score = |piece: &Value| piece["score"].as_f64().unwrap();
    assert!(0.0 < score(compound) && score(compound) < score(word) && score(word) <= 1.0);
}

#[tokio::test]
async fn any_query_gives_scores_from_one_down_to_zero() {
    let words = "图书 馆 \" * OR NEAR( - ß é \u{301} \u{200b} \n -\n ห้อง Kündigung frist 😀 0 İ ﷺ";
    for mut rng in cases(10) {
        let lab = (0..5).fold(lab("Paths: docs"), |lab, number| {
            lab.file(&format!("docs/{number}.txt"), format!("text {}", noise(&mut rng, words, 30)))
        });
        let pieces = found(&lab, &format!("text {}", noise(&mut rng, words, 10))).await;
        let scores: Vec<f64> = pieces.iter().map(|piece| piece["score"].as_f64().unwrap()).collect();
        assert!(!scores.is_empty() && scores.iter().all(|score| (0.0..=1.0).contains(score)), "{scores:?}");
        assert!(scores.is_sorted_by(|higher, lower| higher >= lower), "{scores:?}");
    }
}

#[tokio::test]
async fn a_piece_carries_its_page_or_its_sheet() {
    let lab =
        lab("Paths: docs").file("docs/s.pptx", document("slides.pptx")).file("docs/t.ods", document("tickets.ods"));
    let place = |piece: &Value| json!([piece["source"], piece["page"], piece["sheet"]]);
    assert_eq!(place(&found(&lab, "rope").await[0]), json!(["docs/s.pptx", 3, null]));
    assert_eq!(place(&found(&lab, "matter").await[0]), json!(["docs/t.ods", null, "Archive"]));
}

#[tokio::test]
async fn a_table_gives_a_passage_for_each_row_with_its_headings() {
    let lab = lab("Paths: docs").file("docs/rooms.csv", "Room;Day;Night\nLoft;;40\nCellar;25;30\n");
    let [loft] = &found(&lab, "loft").await[..] else { panic!("one row holds the word") };
    assert_eq!(loft["text"], "Room: Loft\nNight: 40");
}

#[tokio::test]
async fn a_new_size_cuts_the_passages_again() {
    let text = "The tide turns at noon. ".repeat(100);
    let longest =
        async |lab: &Lab| found(lab, "tide").await.iter().map(|piece| piece["text"].as_str().unwrap().len()).max();
    let small = lab("Paths: docs, Size: 200").file("docs/a.txt", &text);
    assert!(longest(&small).await.is_some_and(|length| length <= 200));
    let yaml = std::fs::read_to_string(small.path("brain.yaml")).unwrap();
    let large = small.file("brain.yaml", yaml.replace("Size: 200", "Size: 5000"));
    assert_eq!(longest(&large).await, Some(text.trim().len()));
}

#[tokio::test]
async fn knowledge_has_its_own_encoding() {
    let lab = lab("Paths: docs, Encoding: windows-1252").file("docs/a.txt", b"Viele Gr\xfc\xdfe");
    assert_eq!(found(&lab, "Grüße").await[0]["text"], "Viele Grüße");
}

#[tokio::test]
async fn an_example_may_be_made_of_several_columns() {
    let lab = lab("Examples: tickets.xlsx, Task: '%%task%% (%%opened%%)', Result: [number, paid]")
        .file("tickets.xlsx", document("tickets.xlsx"));
    let example = &found(&lab, "key").await[0];
    assert_eq!(example["task"], "Lost key (04.03.2026)");
    let result: Value = serde_json::from_str(example["result"].as_str().unwrap()).unwrap();
    assert_eq!(result, json!({"number": "0007", "paid": "1,250.00"}));
}
