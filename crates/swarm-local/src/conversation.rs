//! Lays a request's turns and tools out as chat templates take them.

use serde_json::{Value, json};
use swarm_models::{Message, Request, Role, Tool, ToolCall};

use crate::template::{Template, spaced_json};

/// How a template takes tools.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ToolStyle {
    /// It writes the tools, the calls and the answers.
    Whole,
    /// It writes the tools and the answers, and takes a call as the text that the model wrote.
    CallsAsText { opens_a_list: bool },
    /// It knows none, so they are explained in the system message.
    Explained,
}

const LIST_OF_CALLS: &str = "<|tool_call|>";

impl ToolStyle {
    pub fn of(template: &Template) -> Self {
        let tool = declared(&Tool::new("some_tool", "Does something.", json!({"type": "object", "properties": {}})));
        let trial =
            json!({"messages": [{"role": "user", "content": "?"}], "tools": [tool], "bos_token": "", "eos_token": ""});
        match template.render(&trial).is_ok_and(|prompt| prompt.contains("some_tool")) {
            true if template.mentions("tool_calls") => Self::Whole,
            true => Self::CallsAsText { opens_a_list: template.mentions(LIST_OF_CALLS) },
            false => Self::Explained,
        }
    }
}

fn declared(tool: &Tool) -> Value {
    let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
    json!({"type": "function", "function": function})
}

fn called(call: &ToolCall) -> Value {
    json!({"name": call.name, "arguments": call.arguments})
}

/// `disarm` is applied to all text that does not come from us.
pub(crate) struct Conversation<'a> {
    pub request: &'a Request,
    pub style: ToolStyle,
    pub disarm: &'a dyn Fn(&str) -> String,
}

impl Conversation<'_> {
    /// Null if there are none, or the template takes none.
    pub fn tools(&self) -> Value {
        let are_offered = !self.request.tools.is_empty() && self.style != ToolStyle::Explained;
        are_offered.then(|| self.declarations().collect::<Value>()).into()
    }

    pub fn messages(&self) -> Vec<Value> {
        let mut messages = Vec::new();
        let is_explained = self.style == ToolStyle::Explained;
        // Many templates want the user and the model to take turns.
        let are_one_turn =
            |one: &Message, next: &Message| is_explained && one.role == Role::Tool && next.role == one.role;
        for turn in self.request.messages.chunk_by(are_one_turn) {
            messages.push(match turn[0].role {
                Role::Tool if is_explained => self.answers_as_a_users_turn(turn),
                _ => self.message(&turn[0]),
            });
        }
        if is_explained && !self.request.tools.is_empty() {
            self.explain_tools(&mut messages);
        }
        messages
    }

    fn declarations(&self) -> impl Iterator<Item = Value> {
        self.request.tools.iter().map(|tool| self.disarmed(declared(tool)))
    }

    fn message(&self, message: &Message) -> Value {
        let content = (self.disarm)(&message.content);
        let Some(first_call) = message.calls.first() else { return json!({"role": message.role, "content": content}) };
        if message.role == Role::Tool {
            return json!({"role": "tool", "content": content, "name": first_call.name, "tool_call_id": id_of(first_call)});
        }
        let calls = message.calls.iter().map(|call| self.disarmed(called(call)));
        let written = match self.style {
            ToolStyle::Whole => {
                let whole = |(call, function)| json!({"id": id_of(call), "type": "function", "function": function});
                let calls: Value = message.calls.iter().zip(calls).map(whole).collect();
                return json!({"role": message.role, "content": content, "tool_calls": calls});
            }
            ToolStyle::CallsAsText { opens_a_list: true } => {
                format!("{LIST_OF_CALLS}{}", spaced_json(&calls.collect()))
            }
            _ => calls.map(|call| within("tool_call", &spaced_json(&call))).collect::<Vec<_>>().join("\n"),
        };
        json!({"role": message.role, "content": format!("{content}\n{written}").trim_start()})
    }

    fn answers_as_a_users_turn(&self, answers: &[Message]) -> Value {
        let answers = answers.iter().map(|answer| within("tool_response", &(self.disarm)(&answer.content)));
        json!({"role": "user", "content": answers.collect::<Vec<_>>().join("\n")})
    }

    fn explain_tools(&self, messages: &mut Vec<Value>) {
        let tools: Vec<_> = self.declarations().map(|tool| spaced_json(&tool["function"])).collect();
        let explanation = format!(
            "You have these tools:\n{}\n\nTo call one, reply with only this:\n{}\n\
             Once you have its response, answer the question in plain words.",
            within("tools", &tools.join("\n")),
            within("tool_call", r#"{"name": "the tool's name", "arguments": {"a parameter": "its value"}}"#),
        );
        match messages.first_mut().filter(|first| first["role"] == "system") {
            Some(system) => {
                system["content"] =
                    format!("{}\n\n{explanation}", system["content"].as_str().unwrap_or_default()).into();
            }
            None => messages.insert(0, json!({"role": "system", "content": explanation})),
        }
    }

    fn disarmed(&self, value: Value) -> Value {
        match value {
            Value::String(text) => (self.disarm)(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.disarmed(item)).collect(),
            Value::Object(fields) => Value::Object(
                fields.into_iter().map(|(key, item)| ((self.disarm)(&key), self.disarmed(item))).collect(),
            ),
            other => other,
        }
    }
}

fn within(tag: &str, text: &str) -> String {
    format!("<{tag}>\n{text}\n</{tag}>")
}

/// Mistral's templates take only ids of nine letters and digits.
fn id_of(call: &ToolCall) -> String {
    let plain: String = call.id.chars().filter(char::is_ascii_alphanumeric).collect();
    format!("{:0>9}", &plain[plain.len().saturating_sub(9)..])
}
