//! What a model is told of a tool, and how it calls one.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A function that a model may call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tool {
    /// Up to 64 letters, digits, `_` and `-`.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

impl Tool {
    /// A tool as a model sees it.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self { name: name.into(), description: description.into(), parameters }
    }

    /// Its schema as one plain object, which is all that some providers take at the root. The tool itself still
    /// checks which arguments go together.
    pub(crate) fn plain_parameters(&self) -> Value {
        let mut schema = self.parameters.as_object().cloned().unwrap_or_default();
        let branches = ["anyOf", "oneOf", "allOf"].map(|key| schema.shift_remove(key));
        let mut properties = schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
        for branch in branches.iter().flatten().filter_map(Value::as_array).flatten() {
            let named = branch["$ref"].as_str().and_then(|path| self.parameters.pointer(path.strip_prefix('#')?));
            for (name, property) in named.unwrap_or(branch)["properties"].as_object().into_iter().flatten() {
                properties.entry(name).or_insert_with(|| property.clone());
            }
        }
        schema.extend([("type".into(), "object".into()), ("properties".into(), properties.into())]);
        schema.into()
    }
}

/// A model's wish to have a tool called.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// What ties the answer to the call.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// An object, or the text that the model wrote if that is not JSON.
    pub arguments: Value,
}

impl ToolCall {
    /// A call, with an id that no other call of its conversation has.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Value) -> Self {
        Self { id: id.into(), name: name.into(), arguments }
    }

    /// The arguments as providers want them back, even if the model garbled them.
    pub(crate) fn object(&self) -> Value {
        self.arguments.as_object().cloned().unwrap_or_default().into()
    }
}
