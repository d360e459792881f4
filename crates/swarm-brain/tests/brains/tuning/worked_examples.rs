//! Worked examples, which a tuning takes from the replies that came out right.

use swarm_brain::Role;

use super::*;

#[tokio::test(start_paused = true)]
async fn replies_that_came_out_right_become_worked_examples() {
    let learner = Sim::with(|request| {
        let sum: u64 = prompt(request).split(' ').next().unwrap().parse().unwrap();
        let has_seen_work = request.messages.iter().any(|message| message.content.starts_with("Step by step"));
        Ok(reply(&format!("Step by step, {}.", if has_seen_work || sum.is_multiple_of(3) { sum } else { 0 })))
    });
    let lab =
        Lab::new("Layers:\n  - Prompt: '%%TASK%%'\n    Temperature: 0\n", learner).file("rows.csv", sums_csv(300));
    let tuned = tune(&lab, spec_in(&lab, |_| {}), false).await;
    assert!(tuned.winner.ends_with("worked examples") && tuned.test.after == 1.0, "{tuned:?}");
    let brain = lab.loader.load(lab.path("tuned")).unwrap();
    assert_eq!(done(brain.think("1000 and nothing").await), ["Step by step, 1000."]);
    for line in worked_examples(&lab).lines() {
        let example: serde_json::Value = line.parse().unwrap();
        let sum = example["task"].as_str().unwrap().split(' ').next().unwrap();
        assert_eq!(example["result"], format!("Step by step, {sum}."));
    }
}

fn worked_examples(lab: &Lab) -> String {
    let brain = written(lab);
    let name = brain.split([' ', '"', '}', '\n']).find(|word| word.starts_with("tuned-worked-1")).unwrap();
    std::fs::read_to_string(lab.path("tuned").join(name)).unwrap()
}

#[tokio::test(start_paused = true)]
async fn resumed_with_a_larger_budget_it_tests_the_worked_examples_that_it_writes() {
    let learner = Sim::with(|request| {
        let sum: u64 = prompt(request).split(' ').next().unwrap().parse().unwrap();
        let is_right = request.messages.len() > 1 || sum.is_multiple_of(2);
        Ok(reply(&format!("Well, hm{}, {}", "m".repeat(hash(sum) as usize % 30), if is_right { sum } else { 0 })))
    });
    let lab =
        Lab::new("Layers:\n  - Prompt: '%%TASK%%'\n    Temperature: 0\n", learner).file("rows.csv", sums_csv(400));
    let mut spec = spec_in(&lab, |_| {});
    spec.choices.limits = vec![("totalcalls".into(), "200".into())];
    tune(&lab, spec.clone(), true).await;
    let first_examples = worked_examples(&lab);
    std::fs::remove_dir_all(lab.path("tuned")).unwrap();

    let history = lab.history();
    let stored = history.find("last").unwrap();
    spec.choices.limits = vec![("totalcalls".into(), "2000".into())];
    let prepared = spec.prepare(&lab.loader).unwrap();
    let Work::Tuning(tuning) = prepared.work() else { panic!("it is no tuning") };
    let resumed = prepared.resume(history.resume(&stored).unwrap(), &stored, &Default::default()).unwrap();
    resumed.tune(tuning, |_| {}).await.1.unwrap();

    let examples = worked_examples(&lab);
    assert_ne!(examples, first_examples);
    let asked = lab.m().asked();
    for line in std::fs::read_to_string(lab.path("tuned/tuned-test.jsonl")).unwrap().lines() {
        let row: serde_json::Value = line.parse().unwrap();
        let last = asked.iter().rfind(|request| row["task"] == prompt(request) && request.messages.len() > 1).unwrap();
        let mut shown = last.messages.iter().filter(|message| message.role == Role::Assistant);
        assert!(shown.all(|message| examples.contains(&*message.content)), "{line}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_worked_examples_are_the_briefest_that_show_their_work() {
    let learner = Sim::with(|request| {
        let sum: u64 = prompt(request).split(' ').next().unwrap().parse().unwrap();
        let work = ["", "Step by step, ", "Let me think about it at length, ", "Let me think about it again, "];
        let is_right = request.messages.len() > 1 || !sum.is_multiple_of(3);
        Ok(reply(&format!("{}{}", work[hash(sum) as usize % 4], if is_right { sum } else { 0 })))
    });
    let lab =
        Lab::new("Layers:\n  - Prompt: '%%TASK%%'\n    Temperature: 0\n", learner).file("rows.csv", sums_csv(500));
    tune(&lab, spec_in(&lab, |_| {}), false).await;
    let examples = worked_examples(&lab);
    assert!(examples.lines().take(3).all(|line| line.contains("Step by step")), "{examples}");
    assert!(examples.lines().all(|line| line.contains(", ")), "{examples}");
}
