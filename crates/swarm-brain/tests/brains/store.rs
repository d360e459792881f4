//! The history, when runs, readers and people share it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use swarm_brain::{Run, Status, Table};

use crate::support::*;

const SPLIT_THEN_ASK: &str = "Layers: [{ResultToTasksFns: lines}, {Prompt: p}]";

fn size(lab: &Lab, file: &str) -> u64 {
    lab.path("").parent().unwrap().join("home").join(file).metadata().map_or(0, |file| file.len())
}

/// Distinct tasks of ten kilobytes.
fn long_lines(count: usize) -> String {
    (0..count).map(|number| prose(number as u64, 10_000).replace('\n', " ") + "\n").collect()
}

#[tokio::test]
async fn a_write_that_fails_fails_only_its_own_run() {
    let lab = Lab::new(SPLIT_THEN_ASK, Sim::echo().delay(|_| 0).with_slots(64));
    let history = lab.history();
    let refuse = "CREATE TRIGGER refuse BEFORE INSERT ON effects WHEN new.request LIKE '%poison%'
                  BEGIN SELECT raise(ABORT, 'refused'); END";
    lab.database().execute_batch(refuse).unwrap();
    let brain = lab.brain();
    let run = || Run::new(&brain).journal(history.start("test", "", &()).unwrap());
    let failing = async {
        for _ in 0..20 {
            assert_eq!(run().think(&"poison\n".repeat(20)).await.status, Status::Failed);
        }
    };
    let tasks = numbers(2000);
    let (sound, ()) = tokio::join!(run().think(&tasks), failing);
    assert_eq!(done(sound).len(), 2000);
}

#[tokio::test]
async fn a_reader_that_waits_holds_no_snapshot() {
    let lab = Lab::new(SPLIT_THEN_ASK, Sim::echo());
    done(lab.stored().think(&long_lines(100)).await);
    let history = lab.history();
    let other = lab.database();
    let mut paths = Vec::new();
    let visit = |stored: swarm_brain::StoredSignal| {
        other.execute("UPDATE runs SET seconds = seconds + 1", []).unwrap();
        let checkpoint = "PRAGMA wal_checkpoint(PASSIVE)";
        let (_, written, copied): (i64, i64, i64) = other.query_row(checkpoint, [], |row| row.try_into()).unwrap();
        assert_eq!(copied, written, "a reader keeps the log from being copied");
        paths.push(stored.signal.path);
        true
    };
    history.signals(&history.find("last").unwrap(), visit).unwrap();
    assert_eq!(
        paths,
        ["1".to_owned()].into_iter().chain((1..=100).map(|task| format!("1.{task}"))).collect::<Vec<_>>()
    );
}

/// Stores a run of about 8 MB and then a small one, deletes the first, and gives the longest that the log got.
async fn delete_a_large_run(lab: &Lab) -> u64 {
    done(lab.stored().think(&long_lines(600)).await);
    done(lab.stored().think("small").await);
    let history = lab.history();
    lab.database().query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())).unwrap();
    assert!(size(lab, "history.db") > 6_000_000);
    let longest = AtomicU64::new(0);
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                longest.fetch_max(size(lab, "history.db-wal"), Ordering::Relaxed);
            }
        });
        let deleted = history.delete(&history.runs(2).unwrap()[1]);
        is_done.store(true, Ordering::Relaxed);
        deleted.unwrap();
    });
    longest.into_inner()
}

#[tokio::test]
async fn deleting_takes_small_steps_and_gives_the_space_back() {
    let lab = Lab::new("Layers: [{ResultToTasksFns: lines}, {Prompt: p}, {Task: short}]", Sim::echo());
    let longest_log = delete_a_large_run(&lab).await;
    assert!(longest_log < 4_500_000, "the log of one step has {longest_log} bytes");
    assert!(size(&lab, "history.db") < 200_000);
    assert_eq!(done(lab.resumed().think("small").await), ["short"]);
    assert_eq!(lab.m().count(), 601);
}

#[tokio::test]
async fn a_history_from_the_first_release_shrinks_too() {
    let lab = Lab::new(SPLIT_THEN_ASK, Sim::echo());
    drop(lab.history());
    lab.database().execute_batch("PRAGMA auto_vacuum = NONE; VACUUM").unwrap();
    delete_a_large_run(&lab).await;
    assert!(size(&lab, "history.db") < 200_000);
}

#[tokio::test]
async fn a_run_whose_deletion_was_cut_short_is_never_resumed() {
    let lab = Lab::new(SPLIT_THEN_ASK, Sim::echo());
    done(lab.stored().think("x").await);
    lab.database()
        .execute_batch("CREATE TRIGGER cut BEFORE DELETE ON effects BEGIN SELECT raise(ABORT, 'cut'); END")
        .unwrap();
    let history = lab.history();
    history.delete(&history.find("last").unwrap()).unwrap_err();
    let run = history.find("last").unwrap();
    assert_eq!(run.status, "deleting");
    assert_has(history.resume(&run).err().unwrap().to_string(), &["has been deleted"]);
    lab.database().execute_batch("DROP TRIGGER cut").unwrap();
    history.delete(&run).unwrap();
    assert!(history.runs(1).unwrap().is_empty());
}

/// A model whose replies all differ.
fn counting() -> Sim {
    let count = AtomicU64::new(0);
    Sim::new(move |_| count.fetch_add(1, Ordering::Relaxed).to_string())
}

async fn cached(lab: &Lab, task: &str) -> Vec<String> {
    let mut journal = lab.history().start("test", "", &()).unwrap();
    journal.use_cache();
    done(lab.run().journal(journal).think(task).await)
}

#[tokio::test(start_paused = true)]
async fn the_cache_gives_equal_tasks_their_own_replies() {
    let lab = Lab::new(SPLIT_THEN_ASK, counting());
    let first = done(lab.stored().think("x\nx\nx").await);
    assert_eq!(cached(&lab, "x\nx\nx").await, first);
    assert_eq!(lab.m().count(), 3);
}

#[tokio::test(start_paused = true)]
async fn the_cache_gives_each_reply_once_when_paths_have_shifted() {
    let lab = Lab::new(SPLIT_THEN_ASK, counting());
    done(lab.stored().think("x\nx\nx").await);
    cached(&lab, "x\nx").await;
    let lab = lab.file("brain.yaml", SPLIT_THEN_ASK.replace("[{", "[{}, {"));
    let mut replies = cached(&lab, "x\nx\nx\nx").await;
    replies.sort();
    assert_eq!(replies, ["0", "1", "2", "3"]);
}

#[tokio::test(start_paused = true)]
async fn the_cache_repeats_a_reply_that_would_come_again_anyway() {
    let lab = Lab::new(&SPLIT_THEN_ASK.replace("Prompt: p", "Prompt: p, Temperature: 0"), counting());
    done(lab.stored().think("x").await);
    assert_eq!(cached(&lab, "x\nx\nx").await, ["0"; 3]);
}

async fn results_of(lab: &Lab, table: &Table) -> Vec<String> {
    let mut results = Vec::new();
    let sink = |_: &_, thought: &swarm_brain::Thought| {
        results.push(thought.error.as_ref().map_or(thought.text(), ToString::to_string));
        Ok(())
    };
    lab.run().batch(table, sink).await;
    results
}

#[tokio::test]
async fn a_batch_has_the_rows_that_its_file_had_at_the_start() {
    let rows = long_lines(200);
    let lab = Lab::new("Layers: [{}]", Sim::echo()).file("rows.txt", &rows);
    let table = Table::open(lab.path("rows.txt"), None).unwrap();
    let lab = lab.file("rows.txt", &rows[5000..]);
    assert!(results_of(&lab, &table).await.into_iter().eq(rows.lines()));
}

#[tokio::test]
async fn a_file_that_changes_under_a_folders_batch_fails_its_row() {
    let lab = Lab::new("Layers: [{}]", Sim::echo()).file("in/b.txt", "bee").file("in/c.txt", "sea");
    let table = Table::open(lab.path("in"), None).unwrap();
    let lab = lab.file("in/a.txt", "new").file("in/c.txt", "half sav");
    let results = results_of(&lab, &table).await;
    assert_eq!((results.len(), results[0].as_str()), (2, "bee"));
    assert_has(&results[1], &["c.txt has changed since the batch began"]);
}

#[tokio::test]
async fn a_limit_keeps_the_finished_rows_of_earlier_passes_in_the_output() {
    let fails_once = AtomicBool::new(true);
    let model = Sim::with(move |request| match prompt(request) == "p 1" && fails_once.swap(false, Ordering::Relaxed) {
        true => Err(refusal()),
        false => Ok(reply("ok")),
    });
    let lab = Lab::new("Layers: [{Prompt: p}]", model).file("rows.txt", numbers(600));
    let table = Table::open(lab.path("rows.txt"), None).unwrap();
    lab.stored().batch(&table, |_, _| Ok(())).await;
    lab.last_journal().retry_failed().unwrap();
    let mut statuses = Vec::new();
    let sink = |_: &_, thought: &swarm_brain::Thought| {
        statuses.push(thought.status);
        Ok(())
    };
    lab.limit("tokens", "1").resumed().report_every_row().batch(&table, sink).await;
    assert_eq!(statuses, [[Status::Limited].as_slice(), &[Status::Done; 599]].concat());
}
