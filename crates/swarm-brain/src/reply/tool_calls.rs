//! Finds the tool calls that a model wrote as text, because its host did not know its way of marking them.

use serde_json::{Deserializer, Value};
use swarm_models::Tool;

/// What chat templates put round a call.
const MARKS: [&str; 12] = [
    "<tool_call>",
    "</tool_call>",
    "<|tool_call|>",
    "<|/tool_call|>",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<function_call>",
    "</function_call>",
    "<function=",
    "```json",
    "```tool_call",
    "```",
];
const ARGUMENTS: [&str; 3] = ["arguments", "parameters", "args"];

/// Each call's tool and arguments, if the reply is nothing but calls of these tools.
pub(crate) fn written_calls(reply: &str, tools: &[Tool]) -> Option<Vec<(String, Value)>> {
    let mut calls = Vec::new();
    let mut rest = reply;
    loop {
        rest = rest.trim_start_matches(|letter: char| letter.is_whitespace() || matches!(letter, ';' | ','));
        if let Some(after) = MARKS.iter().find_map(|mark| rest.strip_prefix(mark)) {
            rest = after;
            continue;
        }
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        let Some(value) = values.next() else { return Some(calls).filter(|calls| !calls.is_empty()) };
        let value = value.ok()?;
        for call in value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice) {
            calls.push(as_call(call, tools)?);
        }
        rest = &rest[values.byte_offset()..];
    }
}

/// The tool that a reply tries to call amid other text, or in a form that cannot be read.
pub(crate) fn attempted_call<'a>(reply: &str, tools: impl IntoIterator<Item = &'a Tool>) -> Option<&'a str> {
    let squeezed: String = reply.split_whitespace().collect::<String>().replace('\'', "\"");
    let has_arguments = ARGUMENTS.iter().any(|field| squeezed.contains(&format!("\"{field}\":")));
    let is_called = |name: &&str| {
        let mut marks = MARKS.iter().filter(|mark| !mark.starts_with('`'));
        has_arguments && squeezed.contains(&format!("\"name\":\"{name}\""))
            || marks.any(|mark| squeezed.contains(&format!("{mark}{name}")))
    };
    tools.into_iter().map(|tool| tool.name.as_str()).find(is_called)
}

fn as_call(value: &Value, tools: &[Tool]) -> Option<(String, Value)> {
    let call = value.get("function").filter(|inner| inner.is_object()).unwrap_or(value);
    let name = call["name"].as_str().filter(|name| tools.iter().any(|tool| tool.name == *name))?;
    // A tool's declaration has a name and parameters too.
    let arguments = ARGUMENTS.iter().find_map(|field| call.get(field)).filter(|_| call.get("description").is_none())?;
    let arguments =
        arguments.as_str().map_or_else(|| Some(arguments.clone()), |text| serde_json::from_str(text).ok())?;
    arguments.is_object().then(|| (name.into(), arguments))
}
