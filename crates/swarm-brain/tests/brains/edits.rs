//! A run that is resumed after its brain was edited ends as a new run of that brain would.

use fastrand::Rng;
use swarm_brain::{Status, Thought};

use crate::random_brains;
use crate::support::*;

fn publishing(lab: &Lab, contents: &[&str]) -> String {
    let layer = |content: &&str| {
        let (content, append) = content.strip_prefix('+').map_or((*content, false), |content| (content, true));
        format!("{{Publish: {{File: '{}', Content: {content}, Append: {append}}}}}", lab.path("out").display())
    };
    format!("Layers: [{}]", contents.iter().map(layer).collect::<Vec<_>>().join(", "))
}

/// Each edition is a list of layers that write these texts to one file. One with a `+` appends.
async fn file_after(editions: &[&[&str]]) -> String {
    let mut lab = Lab::new("Layers: [{}]", Sim::echo());
    drop(lab.stored());
    for contents in editions {
        let yaml = publishing(&lab, contents);
        lab = lab.file("brain.yaml", yaml);
        done(lab.resumed().think("x").await);
    }
    std::fs::read_to_string(lab.path("out")).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_published_file_holds_what_the_last_edition_writes() {
    assert_eq!(file_after(&[&["A"], &["C", "B"], &["A"]]).await, "A");
    assert_eq!(file_after(&[&["A", "B"], &["A"]]).await, "A");
    assert_eq!(file_after(&[&["A"], &["B", "A"]]).await, "A");
    assert_eq!(file_after(&[&["A"], &["+B", "A"]]).await, "A");
    assert_eq!(file_after(&[&["A", "+B"], &["C", "+B"]]).await, "CB\n");
    assert_eq!(file_after(&[&["+A"], &["+A", "+B"]]).await, "A\nB\n");
}

#[tokio::test(start_paused = true)]
async fn an_edit_elsewhere_does_not_write_a_file_again() {
    let lab = Lab::new("", Sim::echo());
    let yaml = publishing(&lab, &["A"]);
    let lab = lab.file("brain.yaml", &yaml);
    done(lab.stored().think("x").await);
    let lab = lab.file("out", "a person's own changes").file("brain.yaml", yaml.replace("[{", "[{}, {"));
    done(lab.resumed().think("x").await);
    assert_eq!(std::fs::read_to_string(lab.path("out")).unwrap(), "a person's own changes");
}

#[tokio::test(start_paused = true)]
async fn another_column_of_examples_gives_its_own_labels() {
    let yaml = "Knowledge: {past: {Examples: past.csv, Result: team}}\nLayers: [{Research: {Knowledge: past}}]";
    let lab = Lab::new(yaml, Sim::echo()).file("past.csv", "task,team,mood\nlate parcel,shipping,angry\n");
    assert_has(&done(lab.stored().think("parcel").await)[0], &["Result: shipping"]);
    let lab = lab.file("brain.yaml", yaml.replace("team", "mood"));
    assert_has(&done(lab.resumed().think("parcel").await)[0], &["Result: angry"]);
}

/// One of the ways in which an author changes a brain between two passes.
fn edit(rng: &mut Rng, yaml: &str, earlier: &[String]) -> String {
    let replacements = [
        ("Layers:\n", "Layers:\n  - {ChangeTaskFns: trim}\n"),
        ("Layers:\n", "Layers:\n  - {Task: 'first %%TASK%%'}\n"),
        ("Prompt: p", "Prompt: q"),
        ("Seed: 1", "Seed: 2"),
        ("Samples: 3", "Samples: 4"),
        ("% 4 > 0", "% 5 > 0"),
        ("text .. i", "i .. text"),
        ("OnError: skip", "OnError: keep"),
        ("[m, b]", "[b, m]"),
        ("Result: team", "Result: mood"),
    ];
    match rng.u8(..6) {
        0 => rng.choice(earlier).unwrap().clone(),
        1 => with_examples_and_a_report(rng),
        _ => {
            let (old, new) =
                rng.choice(replacements.iter().filter(|(old, _)| yaml.contains(old)).collect::<Vec<_>>()).unwrap();
            yaml.replacen(old, new, 1)
        }
    }
}

fn with_examples_and_a_report(rng: &mut Rng) -> String {
    let last_layers = "  - {Task: one, Research: {Knowledge: past}, Prompt: p, Seed: 1, OnError: keep}
  - {Reduce: true, Publish: {File: '%%log%%.report'}}
Knowledge: {past: {Examples: past.csv, Result: team}}";
    random_brains::brain(rng, false) + last_layers
}

/// What a user sees of a run. A replayed call cost what it cost then, so the usage is no part of it.
fn outcome(thought: &Thought) -> String {
    let signals: Vec<_> = thought.signals.iter().map(|signal| (&signal.path, &signal.result, signal.fate)).collect();
    format!("{:?} {signals:?}", (thought.status, &thought.results, &thought.details))
}

fn report(lab: &Lab) -> Option<String> {
    std::fs::read_to_string(lab.path("log.report")).ok()
}

#[tokio::test(start_paused = true)]
async fn after_any_edits_the_result_is_that_of_a_fresh_run() {
    let examples = "task,team,mood\none,shipping,angry\n";
    let mut saved_calls = 0;
    for seed in 300..325 {
        let mut rng = Rng::with_seed(seed);
        let mut editions = vec![with_examples_and_a_report(&mut rng)];
        let mut lab = random_brains::lab(seed, 0, 4).file("past.csv", examples).file("brain.yaml", &editions[0]);
        random_brains::think(lab.stored()).await;
        for _ in 0..4 {
            let yaml = edit(&mut rng, editions.last().unwrap(), &editions);
            lab = lab.file("brain.yaml", &yaml);
            let calls_before = random_brains::calls(&lab);
            let resumed = random_brains::think(lab.resumed()).await;
            let fresh_lab = random_brains::lab(seed, 1, 4).file("past.csv", examples).file("brain.yaml", &yaml);
            let fresh = random_brains::think(fresh_lab.run()).await;
            assert_eq!(fresh.status, Status::Done, "seed {seed}: {:?}", fresh.error);
            assert_eq!(outcome(&resumed), outcome(&fresh), "seed {seed}:\n{yaml}");
            // A run in which no signal reaches the last layer leaves an earlier report alone.
            if report(&fresh_lab).is_some() {
                assert_eq!(report(&lab), report(&fresh_lab), "seed {seed}:\n{yaml}");
            }
            saved_calls += random_brains::calls(&fresh_lab) - (random_brains::calls(&lab) - calls_before);
            editions.push(yaml);
        }
    }
    assert!(saved_calls > 1000, "the edits leave too little to reuse: {saved_calls} calls");
}
