//! Votes on simulated models do what the theory of the race to k says.

use crate::support::*;

/// Right with this chance. The draw depends on the prompt and on the request's seed, so the tests are seeded.
fn right_by_chance(percent: u64, answers: fn(&str) -> (String, String)) -> Sim {
    Sim::with(move |request| {
        let (right, wrong) = answers(prompt(request));
        Ok(reply(if hash((prompt(request), request.settings.seed)) % 100 < percent { &right } else { &wrong }))
    })
}

/// The race is won with 1 / (1 + (0.3 / 0.7)³) = 92.70%, after 3 × (2 × 0.927 − 1) / 0.4 = 6.41 calls.
/// Over 4,000 tasks the standard errors are 0.41 points and 0.07 calls, and the tolerance is three of them.
#[tokio::test(start_paused = true)]
async fn a_lead_of_three_lifts_70_percent_to_92_7_at_6_4_calls() {
    let yaml = "Layers: [{ResultToTasksFns: lines}, {NeuronModels: m, Seed: 1, Decide: {Samples: 99, Lead: 3}}]";
    let lab = Lab::new(yaml, right_by_chance(70, |_| ("right".into(), "wrong".into()))).limit("calls", "100000");
    let results = lab.results(&numbers(4000)).await;
    let right = results.iter().filter(|result| *result == "right").count() as f64 / 4000.0;
    let calls = lab.m().count() as f64 / 4000.0;
    println!("right {right}, calls {calls}");
    assert!((right - 0.927).abs() < 0.0123 && (calls - 6.41).abs() < 0.21, "right {right}, calls {calls}");
}

/// Alone, all 1,000 steps are right with 0.99¹⁰⁰⁰ = 0.004%. With a lead of three, they are with 99.9%.
#[tokio::test(start_paused = true)]
async fn a_chain_of_a_thousand_steps_ends_right_only_with_votes() {
    let next =
        |prompt: &str| prompt.parse().map(|number: u64| ((number + 1).to_string(), (number + 2).to_string())).unwrap();
    let chains: [fn(&str) -> String; 2] = [
        |decide| format!("Layers: [{{NeuronModels: m, Seed: 1, Repeat: {{Max: 1000}}, {decide}}}]"),
        |decide| format!("Layers: [{}]", format!("{{NeuronModels: m, Seed: 1, {decide}}},").repeat(1000)),
    ];
    for chain in chains {
        assert_eq!(
            Lab::new(&chain("Decide: {Samples: 15, Lead: 3}"), right_by_chance(99, next)).results("0").await,
            ["1000"]
        );
        assert_ne!(Lab::new(&chain(""), right_by_chance(99, next)).results("0").await, ["1000"]);
    }
}
