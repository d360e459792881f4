//! Writes a recorded test as YAML that a person can go on with.

use std::collections::BTreeMap;

use crate::Ruling;
use crate::engine::state::{ScriptedReply, Used};
use crate::text::yaml_scalar;

pub(super) struct Recorded<'a> {
    pub task: &'a str,
    pub vars: &'a [(String, String)],
    pub used: &'a Used,
    pub pages: &'a BTreeMap<String, String>,
    pub expected: &'a [String],
}

impl Recorded<'_> {
    pub fn yaml(&self) -> String {
        let mut lines = vec![format!("Task: {}", yaml_scalar(self.task, 2))];
        // Of several values for one variable, the last counts.
        let vars: BTreeMap<&String, &String> = self.vars.iter().map(|(name, value)| (name, value)).collect();
        lines.extend(section("Vars", vars.into_iter().map(pair)));
        lines.extend(section("Replies", by_layer(&self.used.replies, reply)));
        if self.used.rulings.iter().any(|(_, ruling)| *ruling != Ruling::Approve) {
            lines.extend(section("Rulings", by_layer(&self.used.rulings, ruling)));
        }
        lines.extend(section("Pages", self.pages.iter().map(pair)));
        lines.push(if self.expected.is_empty() { "Expect: []" } else { "Expect:" }.into());
        lines.extend(self.expected.iter().map(|result| format!("  - {}", yaml_scalar(result.trim(), 4))));
        lines.join("\n") + "\n"
    }
}

fn section(name: &str, entries: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut entries = entries.into_iter().peekable();
    entries.peek().map(|_| format!("{name}:")).into_iter().chain(entries).collect()
}

fn key(name: &str) -> String {
    if name.contains('\n') { serde_json::Value::from(name).to_string() } else { yaml_scalar(name, 0) }
}

fn pair((name, text): (&String, &String)) -> String {
    format!("  {}: {}", key(name), yaml_scalar(text, 4))
}

/// The layers come in the order in which they first asked.
fn by_layer<T>(used: &[(String, T)], item: fn(&T) -> String) -> Vec<String> {
    let mut layers = Vec::<(&String, Vec<String>)>::new();
    for (layer, one) in used {
        let known = layers.iter().position(|(name, _)| *name == layer);
        let index = known.unwrap_or(layers.len());
        layers.extend(known.is_none().then(|| (layer, Vec::new())));
        layers[index].1.push(format!("    - {}", item(one)));
    }
    layers.into_iter().map(|(name, items)| format!("  {}:\n{}", key(name), items.join("\n"))).collect()
}

fn reply(ScriptedReply { reply, confidence }: &ScriptedReply) -> String {
    match confidence.filter(|confidence| *confidence < 1.0) {
        Some(confidence) => format!("Confidence: {confidence}\n      Reply: {}", yaml_scalar(&reply.text, 8)),
        None => yaml_scalar(&reply.text, 6),
    }
}

fn ruling(ruling: &Ruling) -> String {
    match ruling {
        Ruling::Approve => "approve".into(),
        Ruling::Reject => "reject".into(),
        Ruling::Edit(text) | Ruling::Force(text) => format!("Edit: {}", yaml_scalar(text, 8)),
        Ruling::Retry(text) => format!("Retry: {}", yaml_scalar(text, 8)),
    }
}
