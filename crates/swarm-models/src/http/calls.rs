//! Tool calls: those that arrive in pieces, and the shapes that several protocols share.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::{Tool, ToolCall};

/// The calls of a reply that is still arriving.
#[derive(Default)]
pub(super) struct Calls {
    /// Each with the index that the stream knows it by, and the text of its arguments so far.
    parts: Vec<(Option<u64>, ToolCall, String)>,
    pub bytes: usize,
}

impl Calls {
    /// Starts a call, or adds to the last one with this index. Some servers give every call the index 0.
    pub fn add(&mut self, index: Option<u64>, id: &Value, name: &Value, arguments: &Value) {
        let [id, name] = [id, name].map(|text| text.as_str().unwrap_or_default());
        let goes_on = |(own, call, _): &(_, ToolCall, _)| {
            name.is_empty() && (index.is_none() || *own == index)
                || *own == index && !id.is_empty() && call.id == id && id != "null"
        };
        let at = self.parts.iter().rposition(goes_on).unwrap_or_else(|| {
            self.parts.push((index, ToolCall::new(id, name, json!({})), String::new()));
            self.parts.len() - 1
        });
        let (_, call, written) = &mut self.parts[at];
        match arguments {
            // Some servers send a call again, whole, when it is complete.
            Value::String(piece) if piece == written && serde_json::from_str::<Value>(piece).is_ok() => {}
            Value::String(piece) => written.push_str(piece),
            Value::Object(_) => call.arguments = arguments.clone(),
            _ => {}
        }
        self.bytes += id.len() + name.len() + arguments.to_string().len();
    }

    /// One id stands for one call, under however many indexes it came. Calls that differ are told apart.
    pub fn finish(self) -> Vec<ToolCall> {
        let mut whole = Vec::<(ToolCall, String)>::new();
        for (_, call, written) in self.parts {
            let has_id = !call.id.is_empty() && call.id != "null";
            let mut earlier = whole.iter_mut().filter(|(earlier, _)| has_id && earlier.id == call.id);
            if !earlier.any(|(earlier, start)| join(earlier, start, &call, &written)) {
                whole.push((call, written));
            }
        }
        let mut ids = HashSet::new();
        let finished = |(mut call, written): (ToolCall, String)| {
            call.arguments = arguments(&call, &written);
            if call.id.is_empty() || call.id == "null" || !ids.insert(call.id.clone()) {
                call.id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
            }
            call
        };
        whole.into_iter().map(finished).collect()
    }
}

/// An object, or the text that was written if that is not JSON.
fn arguments(call: &ToolCall, written: &str) -> Value {
    match written.trim() {
        "" => call.arguments.clone(),
        _ => serde_json::from_str(written).unwrap_or_else(|_| written.into()),
    }
}

/// Adds a later part to an earlier one with its id, unless it is another call.
fn join(earlier: &mut ToolCall, start: &mut String, later: &ToolCall, rest: &str) -> bool {
    if !later.name.is_empty() && later.name != earlier.name {
        return false;
    }
    let none = json!({});
    match (arguments(earlier, start), arguments(later, rest)) {
        (first, second) if first == second || second == none => {}
        (first, second) if first == none || first.is_string() && second.is_object() => {
            earlier.arguments = later.arguments.clone();
            rest.clone_into(start);
        }
        (Value::String(_), _) => start.push_str(rest),
        _ => return false,
    }
    true
}

/// The tools as OpenAI, Mistral and Ollama take them.
pub(super) fn functions(tools: &[Tool]) -> Vec<Value> {
    let function = |tool: &Tool| Tool { parameters: tool.plain_parameters(), ..tool.clone() };
    tools.iter().map(|tool| json!({"type": "function", "function": function(tool)})).collect()
}
