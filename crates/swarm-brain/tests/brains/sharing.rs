//! Several brains and runs on one pool.

use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use swarm_brain::Run;
use tokio::time::Instant;

use crate::random_brains;
use crate::support::*;

const ONE_CALL: &str = "Layers: [{Prompt: one}]";
const TWO_CALLS: &str = "Layers: [{Prompt: first}, {Prompt: second}]";

fn two_slots_of_a_tenth() -> Lab {
    Lab::new(TWO_CALLS, Sim::echo().with_slots(2).delay(|_| 100))
}

/// How long the lab's own brain takes while `others` go on.
async fn time_beside(lab: &Lab, others: impl Future) -> Duration {
    let brain = lab.brain();
    let timed = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let began = Instant::now();
        done(brain.think("x").await);
        began.elapsed()
    };
    tokio::select! {
        _ = others => panic!("the run waited until the others had ended"),
        time = timed => time,
    }
}

#[tokio::test(start_paused = true)]
async fn clients_that_keep_asking_starve_no_deeper_brain() {
    let lab = two_slots_of_a_tenth().file("one.yaml", ONE_CALL);
    let shallow = lab.loader.load(lab.path("one.yaml")).unwrap();
    let client = async |_| {
        for _ in 0..100 {
            done(shallow.think("x").await);
        }
    };
    let time = time_beside(&lab, join_all((0..6).map(client))).await;
    assert!(time <= Duration::from_secs(1), "{time:?}");
}

#[tokio::test(start_paused = true)]
async fn a_wide_run_starves_no_small_one() {
    let lab = two_slots_of_a_tenth().file("wide.yaml", "Layers: [{Prompt: one, Decide: {Samples: 500}}]");
    let wide = lab.loader.load(lab.path("wide.yaml")).unwrap();
    let time = time_beside(&lab, wide.think("x")).await;
    assert!(time <= Duration::from_millis(600), "{time:?}");
}

#[tokio::test(start_paused = true)]
async fn random_brains_on_one_pool_keep_their_trees_and_its_caps_and_starve_no_run() {
    const PROBE: &str = "Vars: {log: ~}\nLayers: [{Prompt: a, OnError: keep}, {Prompt: b, OnError: keep}]";
    const BRAINS: usize = 4;
    /// In milliseconds.
    const LONGEST_CALL: u64 = 1000;
    for seed in 400..412 {
        let mut rng = Rng::with_seed(seed);
        let slots = rng.usize(1..4);
        let yamls: Vec<_> = (0..BRAINS).map(|_| random_brains::brain(&mut rng, false)).collect();
        let with_all = |lab: Lab| {
            let lab = lab.file("probe.yaml", PROBE);
            (0..).zip(&yamls).fold(lab, |lab, (number, yaml)| lab.file(&format!("{number}.yaml"), yaml))
        };
        let think = async |lab: &Lab, number: usize| {
            let brain = lab.loader.load(lab.path(&format!("{number}.yaml"))).unwrap();
            random_brains::tree(&random_brains::think(Run::new(&brain).keep_signals()).await)
        };
        let shared = with_all(random_brains::lab(seed, 1, slots));
        let probe = async {
            let brain = shared.loader.load(shared.path("probe.yaml")).unwrap();
            for task in 0..10 {
                let began = Instant::now();
                brain.think(&task.to_string()).await;
                // Each of its two calls waits for a slot, for one call of each other run, and for itself.
                let most = Duration::from_millis(2 * LONGEST_CALL * (BRAINS as u64 + 2));
                assert!(began.elapsed() <= most, "seed {seed}: {:?}", began.elapsed());
            }
        };
        let (together, ()) = tokio::join!(join_all((0..BRAINS).map(|number| think(&shared, number))), probe);
        for (number, tree) in together.into_iter().enumerate() {
            assert_eq!(tree, think(&with_all(random_brains::lab(seed, 2, 8)), number).await, "seed {seed}");
        }
        assert_eq!([shared.m().peak(), shared.sim("b").peak()], [slots; 2], "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn total_calls_caps_a_whole_batch_over_all_its_passes() {
    let lab = Lab::new(TWO_CALLS, Sim::echo()).file("rows.txt", numbers(50)).limit("totalcalls", "33");
    let table = swarm_brain::Table::open(lab.path("rows.txt"), None).unwrap();
    for pass in [Lab::stored, Lab::resumed] {
        let thought = pass(&lab).batch(&table, |_, _| Ok(())).await;
        assert_has(thought.error.unwrap().to_string(), &["`TotalCalls: 33`"]);
        assert_eq!(lab.m().count(), 33);
    }
}
