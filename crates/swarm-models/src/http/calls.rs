//! Tool calls: those that arrive in pieces, and the shapes that several protocols share.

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
            Value::String(piece) => written.push_str(piece),
            Value::Object(_) => call.arguments = arguments.clone(),
            _ => {}
        }
        self.bytes += id.len() + name.len() + arguments.to_string().len();
    }

    pub fn finish(self) -> Vec<ToolCall> {
        let whole = |(_, mut call, written): (_, ToolCall, String)| {
            if !written.trim().is_empty() {
                call.arguments = serde_json::from_str(&written).unwrap_or(Value::String(written));
            }
            if call.id.is_empty() || call.id == "null" {
                call.id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
            }
            call
        };
        self.parts.into_iter().map(whole).collect()
    }
}

/// The tools as OpenAI, Mistral and Ollama take them.
pub(super) fn functions(tools: &[Tool]) -> Vec<Value> {
    let function = |tool: &Tool| Tool { parameters: tool.plain_parameters(), ..tool.clone() };
    tools.iter().map(|tool| json!({"type": "function", "function": function(tool)})).collect()
}
