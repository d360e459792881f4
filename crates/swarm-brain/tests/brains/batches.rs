//! Many rows under one id.

use swarm_brain::{BatchSpec, Estimator, Run, RunSpec, Status, Table, Thought, Work};

use crate::support::*;

async fn batch(lab: &Lab, run: Run, name: &str) -> (Thought, Vec<Thought>) {
    let mut rows = Vec::new();
    let table = Table::open(lab.path(name), None).unwrap();
    let sink = |row: &swarm_brain::TableRow, thought: &Thought| {
        rows.push(thought.clone());
        assert_eq!(row.number as usize, rows.len());
        Ok(())
    };
    (run.batch(&table, sink).await, rows)
}

/// A batch of two rows on two models, in which the first row ends last.
async fn two_rows() -> (Thought, Vec<Thought>) {
    let yaml = r#"
Vars: {tone: plain}
Layers:
  - Prompt: '%%tone%%'
    NeuronModels: [m, b]
"#;
    let slow_first = || Sim::echo().delay(|request| if prompt(request).ends_with('a') { 100 } else { 1 });
    let lab = Lab::new(yaml, slow_first()).model("b", slow_first()).file("rows.csv", "task,Tone\na,warm\nb,\n");
    batch(&lab, lab.run(), "rows.csv").await
}

#[tokio::test(start_paused = true)]
async fn rows_come_in_order_under_their_own_paths() {
    let (_, rows) = two_rows().await;
    let paths: Vec<_> = rows.iter().map(|row| &*row.details[0].path).collect();
    assert_eq!(paths, ["1", "2"]);
}

#[tokio::test(start_paused = true)]
async fn rows_take_turns_across_the_models() {
    let (_, rows) = two_rows().await;
    let models: Vec<_> = rows.iter().map(|row| row.details[0].model.as_deref().unwrap()).collect();
    assert_eq!(models, ["b", "m"]);
}

#[tokio::test(start_paused = true)]
async fn a_cell_that_is_not_empty_sets_a_var_for_its_row() {
    let (_, rows) = two_rows().await;
    let texts: Vec<_> = rows.iter().map(|row| row.text()).collect();
    assert_eq!(texts, ["<warm a>", "<plain b>"]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_adds_up_its_rows_as_one_run() {
    let (all, rows) = two_rows().await;
    let calls: Vec<_> = rows.iter().map(|row| row.usage.calls).collect();
    assert_eq!(calls, [1, 1]);
    assert_eq!(all.status, Status::Done);
    assert_eq!(all.usage.calls, 2);
    assert_eq!(all.run, rows[1].run);
}

#[tokio::test(start_paused = true)]
async fn a_failed_row_stays_failed_until_it_is_retried() {
    let lab =
        Lab::new("Layers: [{Prompt: a}]", Sim::replies(&["ok", "!", "ok"]).with_slots(1)).file("rows.txt", "1\n2\n3");
    let statuses = async |run| batch(&lab, run, "rows.txt").await.1.iter().map(|row| row.status).collect::<Vec<_>>();
    assert_eq!(statuses(lab.stored()).await, [Status::Done, Status::Failed, Status::Done]);
    let (again, _) = batch(&lab, lab.resumed(), "rows.txt").await;
    assert_has(again.error.unwrap().to_string(), &["1 of 3 rows failed", "the host refused"]);
    lab.last_journal().retry_failed().unwrap();
    assert_eq!(statuses(lab.resumed()).await, [Status::Done; 3]);
    assert_eq!(lab.m().count(), 4);
}

/// Each row makes two calls, which is all that the `calls` limit allows.
fn two_calls_a_row(rows: usize) -> Lab {
    let yaml = r#"
Layers:
  - Prompt: a
  - Prompt: b
"#;
    Lab::new(yaml, Sim::echo().with_slots(1)).file("rows.txt", numbers(rows)).limit("calls", "2")
}

#[tokio::test(start_paused = true)]
async fn the_calls_limit_counts_each_row_apart() {
    let lab = two_calls_a_row(3);
    let (all, _) = batch(&lab, lab.stored(), "rows.txt").await;
    assert_eq!(all.status, Status::Done);
    assert_eq!(all.usage.calls, 6);
}

#[tokio::test(start_paused = true)]
async fn the_tokens_limit_stops_the_whole_batch_until_it_is_raised() {
    let lab = two_calls_a_row(1000).limit("tokens", "9000");
    let (all, rows) = batch(&lab, lab.stored(), "rows.txt").await;
    assert_eq!(all.status, Status::Limited);
    assert_eq!(all.usage.calls, 600);
    assert!(rows.iter().all(|row| matches!(row.status, Status::Done | Status::Limited)));

    let lab = lab.limit("tokens", "30000");
    let (all, rows) = batch(&lab, lab.resumed(), "rows.txt").await;
    assert_eq!(all.status, Status::Done);
    assert_eq!(rows.len(), 1000);
    assert_eq!(lab.m().count(), 2000);
}

#[tokio::test(start_paused = true)]
async fn a_row_without_a_task_fails_alone() {
    let lab = Lab::new("Layers: [{Prompt: a}]", Sim::echo()).file("rows.csv", "id,task\n1,\n2,b");
    let (all, rows) = batch(&lab, lab.run(), "rows.csv").await;
    assert_eq!((all.status, rows[0].status, rows[1].text()), (Status::Failed, Status::Failed, "<a b>".into()));
}

#[tokio::test(start_paused = true)]
async fn a_samples_time_is_scaled_by_the_rows_and_shared_among_the_slots() {
    let model = Sim::echo().delay(|_| 1000).with_slots(4);
    let lab = Lab::new("Layers: [{Prompt: '%%TASK%%'}]", model).file("rows.txt", numbers(200));
    let mut spec = RunSpec::new(lab.path("brain.yaml"));
    let batch = spec.batch.insert(BatchSpec::default());
    batch.file = lab.path("rows.txt");
    batch.rows = Some(8);
    let prepared = spec.prepare(&lab.loader).unwrap();
    let Work::Batch(sample) = prepared.work() else { panic!("it is no batch") };

    let mut estimator = Estimator::new(prepared.brain(), sample);
    let sink = |_: &swarm_brain::TableRow, row: &Thought| {
        estimator.add(row);
        Ok(())
    };
    let whole = prepared.start(None, "").unwrap().keep_signals().batch(sample, sink).await;
    let estimate = estimator.finish(whole.seconds.wall).unwrap();
    assert_eq!(estimate.usage.calls, 200);
    assert!((49.0..52.0).contains(&estimate.seconds), "{estimate:?}");
}
