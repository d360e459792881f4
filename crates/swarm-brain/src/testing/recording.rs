//! Makes a test of a stored run.
//!
//! The run's calls were made side by side. To learn the order in which a test asks for them, the brain is rehearsed
//! with each reply at its own place.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;
use swarm_models::Reply;

use super::running::{Tested, Tester, rehearse};
use super::writing::Recorded;
use crate::engine::state::{Cue, Script, ScriptedReply, Turns};
use crate::{History, PastRun, Problem, RunSpec, SetupError, Status, StoredEffect, StoredSignal};

impl Tester {
    /// The YAML of a test that does what a stored run did. It has been seen to pass.
    ///
    /// # Errors
    /// If the run is no finished run of one task, or if the brain does not come to its results with its replies.
    pub async fn record(&self, history: &History, run: &PastRun) -> Result<String, SetupError> {
        let spec = RunSpec::of(history, run)?;
        if !spec.is_one_task() {
            let message = format!("run {} is no run of one task", run.id);
            return Err(Problem::new(message, "run one of its tasks by itself, and record that").into());
        }
        if run.status != Status::Done.as_str() {
            return Err(Problem::new(format!("run {} is {}", run.id, run.status), "finish it first").into());
        }
        let mut script = Script { is_by_place: true, ..Script::default() };
        let mut first_task = None;
        history.signals(run, |stored| {
            first_task.get_or_insert_with(|| stored.signal.task.to_string());
            add_to_script(&mut script, &stored);
            true
        })?;
        // The text of the run's documents has become a part of the first layer's task.
        let task = first_task.filter(|_| !spec.attachments.is_empty()).unwrap_or_else(|| run.task.clone());
        let (_, expected) = history.outcome(run)?;

        let pages = script.pages.clone();
        let (thought, used) = rehearse(&self.load(&spec.choices.vars)?, &task, script).await;
        require_passed(&Tested { expected: expected.clone(), thought }, run)?;
        let yaml =
            Recorded { task: &task, vars: &spec.choices.vars, used: &used, pages: &pages, expected: &expected }.yaml();
        require_passed(&self.run_text(&yaml, "the recorded test".as_ref()).await?, run)?;
        Ok(yaml)
    }
}

fn require_passed(tested: &Tested, run: &PastRun) -> Result<(), Problem> {
    if tested.has_passed() {
        return Ok(());
    }
    let why = tested.thought.error.as_ref().map_or_else(|| "its results differ".into(), ToString::to_string);
    let message = format!("the brain does not do what run {} did, with the replies of that run: {why}", run.id);
    let hint =
        "record a run of the brain as it is now; one that draws lots or rests on a host's fault cannot be repeated";
    Err(Problem::new(message, hint))
}

fn add_to_script(script: &mut Script, StoredSignal { signal, effects, .. }: &StoredSignal) {
    for StoredEffect { kind, request, outcome, .. } in effects {
        let place = |purpose: &str| Cue::place(&signal.path, purpose, request["sample"].as_u64().unwrap_or(0));
        match kind.as_str() {
            "call" => {
                let reply = serde_json::from_value::<Reply>(outcome["reply"].clone()).ok();
                let reply = reply.filter(|reply| reply.calls.is_empty());
                let scripted = reply.map(|reply| ScriptedReply { reply, confidence: None });
                append(&mut script.replies, place(request["purpose"].as_str().unwrap_or_default()), scripted);
            }
            "learned" => {
                let answer = &outcome["done"]["answer"];
                let confidence = answer["confidence"].as_f64().map(crate::report::rounded);
                let scripted =
                    answer["result"].as_str().map(|text| ScriptedReply { reply: Reply::new(text), confidence });
                append(&mut script.replies, place("work"), scripted);
            }
            "question" if request["can_edit"] != false => {
                append(&mut script.rulings, signal.path.clone(), serde_json::from_value(outcome.clone()).ok());
            }
            "research" => {
                let sought = request["url"].as_str().or(request["search"].as_str());
                let pieces = outcome["done"].get("pieces").unwrap_or(&outcome["done"]).as_array();
                let text = |pieces: &Vec<Value>| {
                    pieces.iter().filter_map(|piece| piece["text"].as_str()).collect::<Vec<_>>().join("\n\n")
                };
                script.pages.extend(sought.map(String::from).zip(pieces.map(text)));
            }
            _ => {}
        }
    }
}

fn append<T>(all: &mut HashMap<String, Turns<T>>, place: String, one: Option<T>) {
    if let Some(one) = one
        && let Turns::InTurn(list) = all.entry(place).or_insert_with(|| Turns::InTurn(VecDeque::new()))
    {
        list.push_back(one);
    }
}
