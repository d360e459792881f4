//! Long texts, which the history stores once.

use std::collections::HashMap;

use serde_json::{Value, json};
use swarm_brain::{History, PastRun, Ruling, RunSpec, Status, Table};

use crate::support::*;

const ASK: &str = "Layers: [{Prompt: p}]";

fn used_bytes(lab: &Lab) -> i64 {
    let db = lab.database();
    let setting = |name| db.pragma_query_value(None, name, |row| row.get::<_, i64>(0)).unwrap();
    setting("page_count") * setting("page_size")
}

fn stored_pieces(lab: &Lab) -> i64 {
    lab.database().query_row("SELECT count(*) FROM contents", [], |row| row.get(0)).unwrap()
}

fn everything_of(history: &History, run: &PastRun) -> Value {
    let mut signals = Vec::new();
    let keep = |signal| {
        signals.push(signal);
        true
    };
    history.signals(run, keep).unwrap();
    let results = history.outcome(run).unwrap().1;
    json!([history.find(&run.id).unwrap().task, history.recipe(run).unwrap(), results, signals])
}

async fn bytes_of_chat(turns: u64) -> i64 {
    let model = Sim::new(|prompt| prose(hash(prompt), 100 + hash(prompt) as usize % 400));
    let lab = Lab::new("Layers: [{Persona: Be brief., Context: chat}]", model);
    let history = lab.history();
    let empty = used_bytes(&lab);
    let brain = lab.brain();
    let mut spec = RunSpec::new(lab.path(""));
    for turn in 0..turns {
        let task = prose(turn, 60);
        let prepared = spec.clone().prepare_with(brain.clone(), &lab.loader).unwrap();
        let reply = prepared.start(Some(&history), &task).unwrap().think(&task).await.text();
        spec.chat.push((task, reply));
    }
    assert_eq!(lab.m().asked().last().unwrap().messages.len() as u64, 2 * turns);
    used_bytes(&lab) - empty
}

#[tokio::test(start_paused = true)]
async fn a_chat_takes_space_in_step_with_its_turns() {
    let short = bytes_of_chat(50).await;
    let long = bytes_of_chat(500).await;
    assert!(long <= 15 * short, "{long} bytes against {short}");
}

#[tokio::test(start_paused = true)]
async fn rows_that_research_one_file_share_it() {
    let brain = "Layers: [{Research: {File: notes.txt}, Prompt: 'Answer %%TASK%% from this: %%RESEARCH%%'}]";
    let lab =
        Lab::new(brain, Sim::new(|_| "yes".into())).file("notes.txt", prose(1, 50_000)).file("rows.txt", numbers(2000));
    let table = Table::open(lab.path("rows.txt"), None).unwrap();
    assert_eq!(lab.stored().batch(&table, |_, _| Ok(())).await.status, Status::Done);
    assert!(lab.m().prompts()[1999].len() > 50_000);
    assert!(used_bytes(&lab) < 10_000_000, "{} bytes", used_bytes(&lab));
}

#[tokio::test(start_paused = true)]
async fn a_long_task_is_read_back_whole() {
    let lab = Lab::new(ASK, Sim::echo());
    let task = prose(1, 200_000);
    let history = lab.history();
    lab.run().journal(history.start("test", &task, &()).unwrap()).think(&task).await;
    let run = history.find("last").unwrap();
    assert_eq!(run.task, task);
    assert_eq!(history.outcome(&run).unwrap().1, [format!("<p {task}>")]);
}

#[tokio::test(start_paused = true)]
async fn a_long_question_takes_a_long_ruling() {
    let lab = Lab::new("Layers: [{Prompt: p, Checkpoint: true}]", Sim::echo());
    let task = prose(1, 5000);
    let waiting = lab.stored().think(&task).await.waiting;
    assert_eq!(lab.last_journal().waiting().unwrap(), waiting);
    lab.last_journal().answer(&waiting, &Ruling::Edit(prose(2, 5000))).unwrap();
    assert_eq!(done(lab.resumed().think(&task).await), [prose(2, 5000)]);
    assert_eq!(lab.m().count(), 1);
}

#[tokio::test(start_paused = true)]
async fn resuming_again_and_again_leaves_no_pieces_behind() {
    let lab = Lab::new(ASK, Sim::echo());
    let task = prose(1, 20_000);
    lab.stored().think(&task).await;
    lab.resumed().think(&task).await;
    let pieces = stored_pieces(&lab);
    for _ in 0..10 {
        lab.resumed().think(&task).await;
    }
    // Timings in a record move its cuts a little.
    assert!(stored_pieces(&lab) <= pieces + 3, "{} pieces after {pieces}", stored_pieces(&lab));
}

/// Runs share parts of their texts, copy each other's replies, and are resumed and deleted in any order.
#[tokio::test(start_paused = true)]
async fn deleting_a_run_frees_what_only_it_used() {
    for mut rng in cases(8) {
        let lab = Lab::new(ASK, Sim::echo());
        let history = lab.history();
        let mut kept = HashMap::<String, Value>::new();
        for _ in 0..25 {
            let runs = history.runs(100).unwrap();
            let touched = match (rng.choice(&runs), rng.u8(..4)) {
                (Some(run), 0) => {
                    history.delete(run).unwrap();
                    kept.remove(&run.id);
                    None
                }
                (Some(run), 1) => Some(lab.run().journal(history.resume(run).unwrap()).think(&run.task).await),
                _ => {
                    let task: String =
                        (0..rng.usize(1..4)).map(|_| prose(rng.u64(..3), [50, 3000, 40_000][rng.usize(..3)])).collect();
                    let mut journal = history.start("test", &task, &json!({"note": task})).unwrap();
                    if rng.bool() {
                        journal.use_cache();
                    }
                    Some(lab.run().journal(journal).think(&task).await)
                }
            };
            if let Some(thought) = touched {
                let run = history.find(&thought.run).unwrap();
                assert_eq!(done(thought), [format!("<p {}>", run.task)]);
                kept.insert(run.id.clone(), everything_of(&history, &run));
            }
        }
        for run in history.runs(100).unwrap() {
            assert!(everything_of(&history, &run) == kept[&run.id], "run {} has changed", run.id);
            history.delete(&run).unwrap();
        }
        assert_eq!(stored_pieces(&lab), 0);
    }
}

/// The statements are those with which the first release copies a reply from the cache, and starts a pass.
#[tokio::test(start_paused = true)]
async fn what_an_earlier_version_copies_outlives_its_original() {
    let lab = Lab::new(ASK, Sim::echo());
    let task = prose(1, 20_000);
    let history = lab.history();
    let original = lab.stored().think(&task).await;
    drop(history.start("test", "", &()).unwrap());
    let earlier_version = "
        INSERT INTO effects SELECT NULL, 2, row, path, digest, 1, 0, kind, 0, 0, 0, 0, 0, 0, request, outcome FROM effects;
        DELETE FROM signals WHERE run = 1";
    lab.database().execute_batch(earlier_version).unwrap();
    history.delete(&history.find(&original.run).unwrap()).unwrap();
    assert_eq!(done(lab.resumed().think(&task).await), original.results);
    assert_eq!(lab.m().count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_missing_piece_is_damage_and_never_a_shorter_text() {
    let lab = Lab::new(ASK, Sim::echo());
    let task = prose(1, 20_000);
    lab.stored().think(&task).await;
    lab.database().execute("DELETE FROM contents WHERE id = 5", []).unwrap();
    assert_has(lab.resumed().think(&task).await.error.unwrap().to_string(), &["is damaged"]);
}
