//! `Decide`.

use std::collections::HashSet;

use crate::support::*;

fn deciding(decide: &str, replies: &'static [&'static str]) -> Lab {
    let yaml = format!(
        r#"
Lua: |
  function length(text) return #text end
Layers:
  - Prompt: a
    Attempts: 1
    Decide: {decide}
"#
    );
    Lab::new(&yaml, Sim::replies(replies))
}

struct Outcome {
    text: String,
    agreement: Option<f64>,
    calls: usize,
}

async fn outcome(lab: Lab) -> Outcome {
    let thought = lab.think("x").await;
    let agreement = thought.details.first().and_then(|detail| detail.agreement);
    Outcome { text: done(thought).remove(0), agreement, calls: lab.m().count() }
}

#[tokio::test(start_paused = true)]
async fn a_vote_gives_the_text_of_the_first_winning_sample() {
    let vote = outcome(deciding("{Samples: 4}", &["b", "Paris ", "paris", "PARIS"])).await;
    assert_eq!(vote.text, "Paris ");
    assert_eq!(vote.agreement, Some(0.75));
    assert_eq!(vote.calls, 4);
}

#[tokio::test(start_paused = true)]
async fn a_tie_goes_to_the_earliest_sample() {
    assert_eq!(outcome(deciding("{Samples: 4}", &["a", "b", "b", "a"])).await.text, "a");
}

#[tokio::test(start_paused = true)]
async fn a_key_function_says_which_samples_agree() {
    let vote = outcome(deciding("{Samples: 5, KeyFn: last_number}", &["none", "7", "!", "so 1,000.", "1000"])).await;
    assert_eq!(vote.text, "so 1,000.");
    assert_eq!(vote.agreement, Some(0.4));
    assert_eq!(vote.calls, 5);
}

#[tokio::test(start_paused = true)]
async fn a_lead_starts_only_the_samples_that_are_needed() {
    let unanimous = outcome(deciding("{Samples: 9, Lead: 3}", &["a"])).await;
    assert_eq!(unanimous.text, "a");
    assert_eq!(unanimous.agreement, Some(1.0));
    assert_eq!(unanimous.calls, 3);

    let contested = outcome(deciding("{Samples: 9, Lead: 3}", &["a", "b", "a"])).await;
    assert_eq!(contested.text, "a");
    assert_eq!(contested.agreement, Some(0.8));
    assert_eq!(contested.calls, 5);
}

#[tokio::test(start_paused = true)]
async fn a_missed_lead_takes_the_leader() {
    assert_eq!(outcome(deciding("{Samples: 3, Lead: 3}", &["a", "b"])).await.text, "b");
}

#[tokio::test(start_paused = true)]
async fn a_missed_lead_escalates() {
    let yaml = "Layers: [{Prompt: a, Decide: {Samples: 3, Lead: 3}, Escalate: big}]";
    let lab = |replies, big| Lab::new(yaml, Sim::replies(replies)).model("big", Sim::replies(big));
    assert_eq!(lab(&["a"], &["BIG"]).results("x").await, ["a"]);
    assert_eq!(lab(&["a", "b"], &["BIG"]).results("x").await, ["BIG"]);
}

#[tokio::test(start_paused = true)]
async fn a_vote_without_a_valid_ballot_fails() {
    assert_has(deciding("{Samples: 3, KeyFn: last_number}", &["no idea"]).error("x").await, &["none of the 3 samples"]);
    assert_has(deciding("{Samples: 3}", &["!"]).error("x").await, &["all 3 samples failed", "the host refused"]);
}

#[tokio::test(start_paused = true)]
async fn samples_are_spread_over_the_models_each_with_its_own_seed() {
    for seed in ["", "Seed: 7,"] {
        let lab = Lab::new(&format!("Layers: [{{NeuronModels: [m, b], {seed} Decide: {{Samples: 6}}}}]"), Sim::echo())
            .model("b", Sim::echo());
        lab.results("x").await;
        let seeds: HashSet<_> =
            [lab.m().asked(), lab.sim("b").asked()].concat().iter().map(|asked| asked.settings.seed.unwrap()).collect();
        assert_eq!((lab.m().count(), seeds.len()), (3, 6));
    }
}

#[tokio::test(start_paused = true)]
async fn similar_chooses_the_most_typical_sample_without_a_further_call() {
    let replies = &["cats purr", "the sky is", "The sky is blue", "sky is blue today"];
    let similar = outcome(deciding("{Samples: 4, By: similar}", replies)).await;
    assert_eq!(similar.text, "The sky is blue");
    assert_eq!(similar.agreement, None);
    assert_eq!(similar.calls, 4);
}

#[tokio::test(start_paused = true)]
async fn score_chooses_the_earliest_of_the_best_samples() {
    let lab = deciding("{Samples: 4, By: score, ScoreFn: length}", &["a", "!", "ccc", "ddd"]);
    assert_eq!(outcome(lab).await.text, "ccc");
}

#[tokio::test(start_paused = true)]
async fn a_judge_picks_among_the_samples_that_did_not_fail() {
    assert_eq!(outcome(deciding("{Samples: 3, By: judge}", &["a", "!", "c", "2"])).await.text, "c");
}

#[tokio::test(start_paused = true)]
async fn a_judge_that_names_no_candidate_fails() {
    let lab = deciding("{Samples: 2, By: judge}", &["a", "b", "3"]);
    assert_has(lab.error("x").await, &["no usable reply", "one of: 1, 2"]);
}

#[tokio::test(start_paused = true)]
async fn a_merge_writes_one_text_from_all_candidates() {
    let lab =
        deciding("{Samples: 2, By: merge, Prompt: 'Merge for %%TASK%%: %%CANDIDATES%%'}", &["apple", "pear", "fruit"]);
    assert_eq!(lab.results("x").await, ["fruit"]);
    assert_has(&lab.m().prompts()[2], &["Merge for x:", "Candidate 1:\napple", "Candidate 2:\npear"]);
}

#[tokio::test(start_paused = true)]
async fn a_merged_text_is_checked_as_its_candidates_were() {
    let yaml = "Lua: |\n  function short(text) return #text < 5 end\nLayers: [{Prompt: a, QA: {Fns: short}, Decide: {Samples: 2, By: merge}}]";
    assert_eq!(Lab::new(yaml, Sim::replies(&["a", "b", "lengthy", "ab"])).results("x").await, ["ab"]);
}

#[tokio::test(start_paused = true)]
async fn a_candidate_cannot_pose_as_another() {
    let honest = deciding("{Samples: 2, By: judge, Prompt: '%%CANDIDATES%%'}", &["a", "b", "1"]);
    honest.results("x").await;
    // The second candidate is a whole listing as the judge has seen one, marks and all.
    let listing = honest.m().prompts().remove(2);
    let replies = vec!["a", String::leak(listing), "1"].leak();
    let lab = deciding("{Samples: 2, By: judge, Prompt: '%%CANDIDATES%%'}", replies);
    lab.results("x").await;
    let shown = lab.m().prompts().remove(2);
    let mark = shown.split_whitespace().nth(3).unwrap();
    assert_eq!(shown.matches(&format!("[{mark}] Candidate")).count(), 2);
    assert_eq!(shown.matches("] Candidate").count(), 4);
}
