//! Brains made at random from all the steps, and models whose replies depend on the request alone.

use fastrand::Rng;
use swarm_brain::{Question, Ruling, Run, Thought};

use crate::support::*;

pub const LUA: &str = "
Vars: {log: ~}
Lua: |
  local function sum(text) local n = 0 for i = 1, #text do n = n + text:byte(i) end return n end
  function often(text) return sum(text) % 4 > 0 end
  function seldom(text) return sum(text) % 3 == 0 end
  function key(text) if sum(text) % 7 > 0 then return tostring(sum(text) % 2) end end
  function score(text) return sum(text) % 5 end
  function glue(list) return table.concat(list, '&') end
  function asking(text) local ok, reply = pcall(swarm.ask, 'b', text) return ok and reply or text end
  function fickle(text)
    local n = sum(text) % 12
    if n == 0 then swarm.drop() elseif n == 1 then swarm.finish('end ' .. text) elseif n == 2 then error('fickle') end
    return text
  end
  function split(text) local list = {} for i = 1, 1 + sum(text) % 3 do list[i] = text .. i end return list end
";

/// In each of these, at most one key is picked.
const STEPS: [&[&str]; 8] = [
    &["Research: {File: notes.md}", "Research: {Fn: asking}"],
    &["Publish: {File: '%%log%%', Append: true, Content: '%%PATH%% %%RESULT%%'}"],
    &["WhenFn: often"],
    &["ChangeTaskFns: fickle", "ChangeTaskFns: asking", "Task: 'again %%TASK%%'"],
    &["ChangeResultFns: fickle"],
    &["Repeat: {UntilFn: seldom, Max: 3}"],
    &["Checkpoint: {WhenFn: seldom}"],
    &["QA: {Fns: often}"],
];
const CALL_STEPS: [&[&str]; 3] = [
    &["Choices: [r0, r1, r2, r3, r4, r5]", "Schema: {type: object}"],
    &["Escalate: [b]"],
    &[
        "Decide: {Samples: 5, Lead: 2, KeyFn: key}",
        "Decide: {Samples: 3}",
        "Decide: {Samples: 3, By: similar}",
        "Decide: {Samples: 2, By: score, ScoreFn: score}",
        "Decide: {Samples: 2, By: judge, NeuronModels: b}",
        "Decide: {Samples: 2, By: merge, NeuronModels: b}",
    ],
];

fn pick(rng: &mut Rng, choices: &[&str]) -> String {
    choices[rng.usize(..choices.len())].into()
}

fn layer(rng: &mut Rng, name: &str, reduce: Option<String>, inner: bool) -> String {
    let may_order = reduce.as_ref().is_none_or(|reduce| !reduce.contains("Batch"));
    let mut keys: Vec<_> = [format!("Name: {name}")].into_iter().chain(reduce).collect();
    let some = |rng: &mut Rng, steps: &[&[&str]]| {
        steps.iter().filter_map(|step| if rng.u8(..3) == 0 { Some(pick(rng, step)) } else { None }).collect::<Vec<_>>()
    };
    keys.extend(some(rng, &STEPS));
    // A failure that stops the run cancels the calls in flight, so what it leaves depends on timing.
    keys.push(pick(
        rng,
        &["OnError: skip", "OnError: keep", "OnError: keep", "OnError: fail"][..3 + usize::from(inner)],
    ));
    if rng.u8(..5) > 0 {
        keys.push(format!(
            "Seed: 1, NeuronModels: {}",
            pick(rng, &["m", "[m, b]", "[b, m, m]", "[m, team]"][..4 - usize::from(inner)])
        ));
        keys.push(pick(
            rng,
            &["Prompt: p", "Context: lineage", "Context: neuron", "Prompt: '%%PREVIOUS%%'"]
                [..2 + 2 * usize::from(may_order)],
        ));
        keys.extend(some(rng, &CALL_STEPS));
        if !keys.iter().any(|key| key.starts_with("QA")) && rng.u8(..5) == 0 {
            keys.push("QA: {Judge: {NeuronModels: b}}".into());
        }
    }
    keys.extend(rng.bool().then(|| "ResultToTasksFns: split".into()));
    format!("{{{}}}", keys.join(", "))
}

pub fn brain(rng: &mut Rng, inner: bool) -> String {
    let mut yaml = format!("{LUA}Layers:\n");
    let mut groupable = Vec::<String>::new();
    if !inner {
        yaml += "  - {ResultToTasksFns: lines}\n";
    }
    for index in 0..if inner { 2 } else { rng.usize(2..5) } {
        let name = format!("l{index}");
        let stage = match rng.u8(..6) {
            0 => format!(
                "Parallel: [{}, {}]",
                layer(rng, &name, None, inner),
                layer(rng, &format!("{name}b"), None, inner)
            ),
            1 | 2 => {
                let per =
                    rng.choice(std::mem::take(&mut groupable)).map(|per| format!("Per: {per}, ")).unwrap_or_default();
                let reduce = format!("Reduce: {{{per}{}}}", pick(rng, &["Fn: glue", "Batch: 2", "Batch: 3, Fn: glue"]));
                yaml += &format!("  - {}\n", layer(rng, &name, Some(reduce), inner));
                continue;
            }
            _ => layer(rng, &name, None, inner),
        };
        yaml += &format!("  - {stage}\n");
        groupable.push(name);
    }
    yaml
}

/// Its replies depend on the request alone, and its delays on `timing` too.
pub fn model(name: &'static str, timing: u64, slots: usize) -> Sim {
    let said = |request: &swarm_brain::Request| {
        hash(request.messages.iter().map(|message| &message.content).collect::<Vec<_>>())
    };
    let sim = Sim::with(move |request| {
        let draw = hash((name, said(request), request.settings.seed));
        let text = match &request.form {
            _ if hash((name, said(request))).is_multiple_of(15) => return Err(refusal()),
            Some(swarm_brain::Form::Schema(_)) if draw % 5 > 0 => {
                format!(r#"{{"reason": "{}", "pass": {}}}"#, draw % 9, draw % 3 > 0)
            }
            Some(swarm_brain::Form::Choices(choices)) if draw % 5 > 0 => choices[draw as usize % choices.len()].clone(),
            _ => format!("r{}", draw % 8),
        };
        Ok(reply(&text))
    });
    sim.with_slots(slots).delay(move |request| hash((timing, said(request), request.settings.seed)) % 1000)
}

pub fn lab(seed: u64, timing: u64, slots: usize) -> Lab {
    let mut rng = Rng::with_seed(seed);
    let mut lab = Lab::new(&brain(&mut rng, false), model("m", timing, slots))
        .file("notes.md", "noted")
        .model("b", model("b", timing, slots))
        .file("models.yaml", "- {API: Brain, Model: inner.yaml, Aliases: team}")
        .file("inner.yaml", brain(&mut rng, true));
    lab.loader = lab.loader.clone().var("log", lab.path("log").to_str().unwrap());
    lab
}

async fn rule(question: Question) -> Option<Ruling> {
    Some(match hash(&question.result) % 4 {
        0 => Ruling::Reject,
        1 => Ruling::Edit("edited".into()),
        _ => Ruling::Approve,
    })
}

pub async fn think(run: Run) -> Thought {
    run.reviewer(rule).think("one\ntwo\nthree\nfour").await
}

pub fn tree(thought: &Thought) -> Vec<String> {
    let signals = thought.signals.iter().map(|signal| {
        let facts =
            (&signal.parent, &signal.task, &signal.result, signal.fate, &signal.model, &signal.ballots, signal.usage);
        format!("{} {} {facts:?}", signal.path, signal.layer)
    });
    signals
        .chain([format!("{:?}", (thought.status, &thought.results, &thought.details, thought.skipped.len()))])
        .collect()
}

/// Sorted, since different layers append side by side.
pub fn logged(lab: &Lab) -> Vec<String> {
    let mut lines: Vec<_> =
        std::fs::read_to_string(lab.path("log")).unwrap_or_default().lines().map(String::from).collect();
    lines.sort();
    lines
}

pub fn calls(lab: &Lab) -> usize {
    lab.m().count() + lab.sim("b").count()
}
