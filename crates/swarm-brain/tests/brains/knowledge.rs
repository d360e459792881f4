//! `Research` and `Knowledge`, as a model sees them.

use std::sync::Arc;

use parking_lot::Mutex;
use swarm_brain::{BoxFuture, Fault, Listener, Model, Reply, Request, Vectors};

use crate::support::*;

/// Knows that a feline is a cat, and keeps what it was given.
#[derive(Default)]
struct Embedder(Mutex<Vec<String>>);

impl Model for Embedder {
    fn call<'a>(&'a self, _: &'a Request, _: &'a Listener<'a>) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(async { Err(refusal()) })
    }

    fn embed<'a>(&'a self, texts: &'a [String]) -> BoxFuture<'a, Result<Vectors, Fault>> {
        self.0.lock().extend_from_slice(texts);
        let vector = |text: &String| vec![f32::from(text.contains("cat") || text.contains("feline")) * 7.0, 1.0];
        Box::pin(async move { Ok(Vectors::new(texts.iter().map(vector).collect())) })
    }
}

#[derive(Debug, PartialEq)]
struct Counts {
    files: usize,
    read: usize,
    removed: usize,
    embedded: usize,
}

async fn learn(lab: &Lab) -> Counts {
    let learned = lab.run().learn().await.unwrap().remove(0);
    Counts { files: learned.files, read: learned.read, removed: learned.removed, embedded: learned.embedded }
}

#[tokio::test]
async fn research_goes_before_the_prompt_or_where_it_is_named() {
    let yaml = "
Lua: |
  function extra(task) return {{source = 'mine', text = task:upper()}, 'bare'} end
  function sources(result, signal) return #signal.research .. signal.research[1].source end
Layers:
  - {Research: [{File: 'docs/*.md'}, {Fn: extra}], Prompt: Ask, ChangeResultFns: sources}
  - {Research: {File: docs/b.md}, Persona: 'Know: %%RESEARCH%%'}
  - {Research: {File: docs/page.html}}";
    let page =
        "<html><title>Tides</title><script>hidden()</script><body><p>High at six &amp; low at noon.</p></body></html>";
    let lab = Lab::new(yaml, Sim::echo())
        .file("docs/a.md", "\u{feff}one %%TASK%%\r\n")
        .file("docs/b.md", "two")
        .file("docs/page.html", page);
    assert_eq!(lab.results("x").await, ["Tides\n\nHigh at six & low at noon."]);
    assert_eq!(
        lab.m().conversation(0),
        "Source: docs/a.md\none %%TASK%%\n\nSource: docs/b.md\ntwo\n\nSource: mine\nX\n\nSource: extra\nbare\n\nAsk x"
    );
    assert_eq!(lab.m().conversation(1), "Know: Source: docs/b.md\ntwo|4docs/a.md");
}

#[tokio::test]
async fn a_resumed_run_sees_what_the_first_one_saw() {
    let lab = Lab::new("Layers: [{Research: {File: a.md}, Prompt: p}]", Sim::echo()).file("a.md", "before");
    let first = done(lab.stored().think("x").await);
    let lab = lab.file("a.md", "after");
    assert_eq!((done(lab.resumed().think("x").await), lab.m().count()), (first, 1));
}

/// Three documents, searched by words and by vectors.
fn pets() -> (Lab, Arc<Embedder>) {
    let yaml = r#"
Knowledge:
  pets: {Paths: docs, Embed: e}
Layers:
  - Research: {Knowledge: pets, Top: 1}
"#;
    let embedder = Arc::new(Embedder::default());
    let mut lab = Lab::new(yaml, Sim::echo())
        .file("docs/a.md", "a cat sleeps")
        .file("docs/b.md", "a dog barks")
        .file("docs/c.md", "E4711 means fish");
    lab.loader = lab.loader.model("e", embedder.clone());
    (lab, embedder)
}

#[tokio::test]
async fn a_refresh_handles_only_what_changed() {
    let (lab, _) = pets();
    assert_eq!(learn(&lab).await, Counts { files: 3, read: 3, removed: 0, embedded: 3 });
    assert_eq!(learn(&lab).await, Counts { files: 3, read: 0, removed: 0, embedded: 0 });

    std::fs::rename(lab.path("docs/b.md"), lab.path("docs/moved.md")).unwrap();
    let lab = lab.file("docs/a.md", "a cat purrs loudly");
    assert_eq!(learn(&lab).await, Counts { files: 3, read: 2, removed: 1, embedded: 1 });
}

#[tokio::test]
async fn vectors_find_what_words_cannot() {
    let (lab, _) = pets();
    assert_eq!(lab.results("feline").await, ["a cat sleeps"]);
}

#[tokio::test]
async fn words_find_what_vectors_cannot() {
    let (lab, _) = pets();
    assert_eq!(lab.results("e4711").await, ["E4711 means fish"]);
}

#[tokio::test]
async fn a_run_embeds_only_the_new_document_before_its_query() {
    let (lab, embedder) = pets();
    learn(&lab).await;
    let lab = lab.file("docs/new.md", "parrots talk");
    embedder.0.lock().clear();
    assert_eq!(lab.results("parrot").await, ["parrots talk"]);
    assert_eq!(*embedder.0.lock(), ["parrots talk", "parrot"]);
}

#[tokio::test]
async fn any_text_is_only_words_in_a_query() {
    let yaml = "Knowledge: {k: {Paths: docs}}\nLayers: [{Research: {Knowledge: k, Top: 1}}]";
    let lab = Lab::new(yaml, Sim::echo()).file("docs/a.md", "the Café opens").file("docs/b.md", "other things");
    let mut rng = fastrand::Rng::with_seed(1);
    let marks = [
        "\"", "'", "*", "(", ")", " NOT ", " AND ", " NEAR(", "text:", "-", "^", "{", "\0", ";", "日本", "½", "\u{345}",
    ];
    for _ in 0..40 {
        let mut noise = || (0..4).map(|_| marks[rng.usize(..marks.len())]).collect::<String>();
        let query = format!("{} cafes {}", noise(), noise());
        assert_eq!(lab.results(&query).await, ["the Café opens"], "{query:?}");
    }
    assert_eq!(lab.results("?!").await, ["?!"]);
    assert_has(lab.warnings.lock().concat(), &["found nothing"]);
}

/// Labels a ticket after the two nearest examples, of which one row has no label.
fn labelling() -> Lab {
    let yaml = r#"
Knowledge:
  k: {Examples: rows.csv, Task: text, Result: label}
Layers:
  - Research: {Knowledge: k, Top: 2}
    Persona: Label
    Prompt: 'T: %%TASK%%'
"#;
    let rows = r#"Our tickets

Text;Label
card lost today;lost
slow app;bug
new card;order
unlabelled card;
fee too high;fees
wrong rate;fees
"#;
    Lab::new(yaml, Sim::echo()).file("rows.csv", rows)
}

#[tokio::test]
async fn the_nearest_examples_become_earlier_turns() {
    let lab = labelling();
    lab.results("I lost my card").await;
    assert_eq!(lab.m().conversation(0), "Label|T: new card|order|T: card lost today|lost|T: I lost my card");
}

#[tokio::test]
async fn an_example_without_a_result_gets_a_warning() {
    let lab = labelling();
    lab.results("I lost my card").await;
    assert_has(lab.warnings.lock().concat(), &["no result", "row 4"]);
}

#[tokio::test]
async fn examples_that_lose_their_result_column_are_an_error() {
    let lab = labelling();
    lab.results("I lost my card").await;
    assert_has(lab.file("rows.csv", "text,kind\na,b\n").error("x").await, &["rows.csv", "no column `label`", "`kind`"]);
}

#[tokio::test]
async fn a_walk_leaves_out_the_brains_own_files() {
    let yaml = "Knowledge: {k: {Paths: .}}\nLayers: [{Research: {Knowledge: k}}]";
    let lab = Lab::new(yaml, Sim::echo()).file("a.md", "a key ring").file(".env", "key").file("models.yaml", "# key\n");
    assert_eq!(lab.results("key Knowledge").await, ["a key ring"]);
}

/// Embeds at most five texts at once, and refuses everything while it is broken.
#[derive(Default)]
struct Limited {
    is_broken: std::sync::atomic::AtomicBool,
    batches: Mutex<Vec<usize>>,
}

impl Model for Limited {
    fn call<'a>(&'a self, _: &'a Request, _: &'a Listener<'a>) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(async { Err(refusal()) })
    }

    fn embed<'a>(&'a self, texts: &'a [String]) -> BoxFuture<'a, Result<Vectors, Fault>> {
        self.batches.lock().push(texts.len());
        let is_refused = texts.len() > 5 || self.is_broken.load(std::sync::atomic::Ordering::Relaxed);
        let mut vectors = Vectors::new(vec![vec![1.0]; texts.len()]);
        vectors.tokens = 7 * texts.len() as u64;
        Box::pin(async move { if is_refused { Err(refusal()) } else { Ok(vectors) } })
    }
}

fn with_limited_embedder(documents: usize) -> (Lab, Arc<Limited>) {
    let yaml = "Knowledge: {k: {Paths: docs, Embed: e}}\nLayers: [{Research: {Knowledge: k, Top: 1}}]";
    let mut lab = (0..documents).fold(Lab::new(yaml, Sim::echo()), |lab, number| {
        lab.file(&format!("docs/{number}.md"), format!("text {number}"))
    });
    let embedder = Arc::new(Limited::default());
    lab.loader = lab.loader.model("e", embedder.clone());
    (lab, embedder)
}

#[tokio::test]
async fn a_refused_batch_of_texts_is_halved() {
    let (lab, embedder) = with_limited_embedder(20);
    assert_eq!(lab.run().learn().await.unwrap()[0].embedded, 20);
    assert_eq!(*embedder.batches.lock(), [20, 10, 5, 5, 5, 5]);
}

#[tokio::test]
async fn a_signal_counts_the_embedding_of_its_query_even_when_replayed() {
    let (lab, _) = with_limited_embedder(3);
    for thought in [lab.stored().think("text").await, lab.resumed().think("text").await] {
        assert_eq!(thought.signals[0].usage.prompt_tokens, 7);
        assert_eq!(thought.usage.prompt_tokens, 28);
    }
}

async fn row_on(station: &swarm_brain::remote::RowWorker, task: &str) -> swarm_brain::Thought {
    let job = serde_json::from_value(serde_json::json!({"row": 1, "task": task, "columns": []})).unwrap();
    station.think(job).await.unwrap().into()
}

#[tokio::test]
async fn a_worker_tries_a_failed_refresh_again() {
    let (lab, embedder) = with_limited_embedder(1);
    let station = swarm_brain::remote::RowWorker::new(lab.brain(), |_| ()).unwrap();
    embedder.is_broken.store(true, std::sync::atomic::Ordering::Relaxed);
    assert_has(row_on(&station, "text").await.error.unwrap().to_string(), &["no embeddings"]);
    embedder.is_broken.store(false, std::sync::atomic::Ordering::Relaxed);
    assert_eq!(done(row_on(&station, "text").await), ["text 0"]);
}

#[tokio::test]
async fn a_worker_reads_a_document_that_has_changed() {
    let (lab, _) = with_limited_embedder(1);
    let station = swarm_brain::remote::RowWorker::new(lab.brain(), |_| ()).unwrap();
    assert_eq!(done(row_on(&station, "text").await), ["text 0"]);
    let _lab = lab.file("docs/0.md", "newer text");
    assert_eq!(done(row_on(&station, "text").await), ["newer text"]);
}

/// A change through a link from outside the folder sends no notice, so it shows whether the files are listed.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_large_body_is_listed_again_only_when_something_in_it_has_changed() {
    let yaml = "Knowledge: {k: {Paths: docs}}\nLayers: [{Research: {Knowledge: k}}]";
    let lab =
        (0..300).fold(Lab::new(yaml, Sim::echo()), |lab, number| lab.file(&format!("docs/deep/{number}.md"), "old"));
    std::fs::hard_link(lab.path("docs/deep/0.md"), lab.path("link.md")).unwrap();
    let brain = lab.brain();
    let files_read = async || swarm_brain::Run::new(&brain).learn().await.unwrap()[0].read;
    assert_eq!([files_read().await, files_read().await], [300, 0]);
    let lab = lab.file("link.md", "changed unseen");
    assert_eq!(files_read().await, 0);
    let _lab = lab.file("docs/deep/1.md", "changed in place");
    let mut read = 0;
    for _ in 0..3000 {
        read += files_read().await;
        if read == 2 {
            break;
        }
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    assert_eq!(read, 2);
}
