//! Many rows under one id.

use swarm_brain::{Run, Status, Table, Thought};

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

#[tokio::test(start_paused = true)]
async fn rows_come_in_order_with_their_own_paths_turns_and_vars() {
    let slow_first = || Sim::echo().delay(|request| if prompt(request).ends_with('a') { 100 } else { 1 });
    let lab = Lab::new("Vars: {tone: plain}\nLayers: [{Prompt: '%%tone%%', NeuronModels: [m, b]}]", slow_first())
        .model("b", slow_first());
    let lab = lab.file("rows.csv", "task,Tone\na,warm\nb,\n");
    let (all, rows) = batch(&lab, lab.run(), "rows.csv").await;
    let facts: Vec<_> = rows
        .iter()
        .map(|row| (row.text(), &*row.details[0].path, row.details[0].model.as_deref().unwrap(), row.usage.calls))
        .collect();
    assert_eq!(facts, [("<warm a>".into(), "1", "b", 1), ("<plain b>".into(), "2", "m", 1)]);
    assert_eq!((all.status, all.usage.calls, &all.run), (Status::Done, 2, &rows[1].run));
}

#[tokio::test(start_paused = true)]
async fn a_failed_row_stays_and_stands_until_it_is_retried() {
    let lab =
        Lab::new("Layers: [{Prompt: a}]", Sim::replies(&["ok", "!", "ok"]).with_slots(1)).file("rows.txt", "1\n2\n3");
    let statuses = async |run| batch(&lab, run, "rows.txt").await.1.iter().map(|row| row.status).collect::<Vec<_>>();
    assert_eq!(statuses(lab.stored()).await, [Status::Done, Status::Failed, Status::Done]);
    let (again, _) = batch(&lab, lab.resumed(), "rows.txt").await;
    assert_has(again.error.unwrap().to_string(), &["1 of 3 rows failed", "the host refused"]);
    lab.last_journal().retry_failed().unwrap();
    assert_eq!((statuses(lab.resumed()).await, lab.m().count()), (vec![Status::Done; 3], 4));
}

#[tokio::test(start_paused = true)]
async fn calls_are_limited_for_each_row_and_tokens_for_all() {
    let lab = Lab::new("Layers: [{Prompt: a}, {Prompt: b}]", Sim::echo().with_slots(1))
        .file("rows.txt", numbers(1000))
        .limit("calls", "2");
    let lab = lab.limit("tokens", "9000");
    let (all, rows) = batch(&lab, lab.stored(), "rows.txt").await;
    assert_eq!((all.status, all.usage.calls), (Status::Limited, 600));
    assert!(rows.iter().all(|row| matches!(row.status, Status::Done | Status::Limited)));
    let lab = lab.limit("tokens", "30000");
    let (all, rows) = batch(&lab, lab.resumed(), "rows.txt").await;
    assert_eq!((all.status, rows.len(), lab.m().count()), (Status::Done, 1000, 2000));
}

#[tokio::test(start_paused = true)]
async fn a_row_without_a_task_fails_alone() {
    let lab = Lab::new("Layers: [{Prompt: a}]", Sim::echo()).file("rows.csv", "id,task\n1,\n2,b");
    let (all, rows) = batch(&lab, lab.run(), "rows.csv").await;
    assert_eq!((all.status, rows[0].status, rows[1].text()), (Status::Failed, Status::Failed, "<a b>".into()));
}
