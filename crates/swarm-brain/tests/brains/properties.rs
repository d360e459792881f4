//! Brains made at random from all the steps give one tree, whatever the timing and wherever the run is cut.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fastrand::Rng;
use swarm_brain::{Event, Status};

use crate::random_brains::*;

#[tokio::test(start_paused = true)]
async fn the_tree_is_the_same_in_any_order_of_completion_and_on_one_slot() {
    let mut reordered = 0;
    let mut signals = 0;
    for seed in 0..60 {
        let first = lab(seed, 0, 8);
        let expected = think(first.run()).await;
        assert_eq!(expected.status, Status::Done, "seed {seed}: {:?}", expected.error);
        signals += expected.signals.len();
        for (timing, slots) in [(1, 8), (2, 3), (3, 1)] {
            let other = lab(seed, timing, slots);
            // With a paused clock, a deadlock makes this time pass at once.
            let thought =
                tokio::time::timeout(Duration::from_secs(1_000_000), think(other.run())).await.expect("no deadlock");
            assert_eq!(tree(&thought), tree(&expected), "seed {seed}, timing {timing}");
            assert_eq!(logged(&other), logged(&first), "seed {seed}");
            reordered += usize::from(other.m().prompts() != first.m().prompts());
        }
    }
    assert!(reordered > 60 && signals > 1000, "the brains are too tame: {reordered} reordered, {signals} signals");
}

#[tokio::test(start_paused = true)]
async fn the_tree_is_the_same_wherever_the_journal_is_cut() {
    for seed in 100..140 {
        let lab = lab(seed, 0, 4);
        let mut rng = Rng::with_seed(seed);
        let expected = tree(&think(lab.stored()).await);
        let count = |condition: &str| -> i64 {
            lab.database()
                .query_row(&format!("SELECT count(*) FROM effects WHERE {condition}"), [], |row| row.get(0))
                .unwrap()
        };
        for _ in 0..3 {
            let before = calls(&lab);
            let all = count("kind = 'call'");
            lab.database().execute("DELETE FROM effects WHERE id > ?", [rng.i64(0..=count("true"))]).unwrap();
            let lost = all - count("kind = 'call'");
            assert_eq!(tree(&think(lab.resumed()).await), expected, "seed {seed}");
            assert_eq!(calls(&lab) - before, lost as usize, "seed {seed}: only what was lost is made again");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_tree_is_the_same_after_any_number_of_interrupts() {
    for seed in 200..230 {
        let undisturbed = lab(seed, 0, 4);
        let expected = tree(&think(undisturbed.run()).await);
        let lab = lab(seed, 1, 4);
        let mut rng = Rng::with_seed(seed);
        drop(lab.stored());
        for pass in 1.. {
            let run = lab.resumed();
            let interrupt = run.interrupter();
            let left = AtomicU64::new(rng.u64(1..8 * pass));
            let run = run.on_event(move |event| {
                if matches!(event, Event::CallEnded(_)) && left.fetch_sub(1, Ordering::Relaxed) == 1 {
                    interrupt.interrupt();
                }
            });
            let thought = think(run).await;
            if thought.status != Status::Interrupted {
                assert_eq!((tree(&thought), logged(&lab)), (expected, logged(&undisturbed)), "seed {seed}");
                break;
            }
        }
    }
}
