//! How each provider streams a reply.

use serde_json::{Value, json};

/// Mistral's is OpenAI's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is its provider's name")]
pub enum Protocol {
    OpenAi,
    Ollama,
    Anthropic,
    Gemini,
}

impl Protocol {
    pub(crate) fn of(path: &str) -> Self {
        let routes =
            [("/api/chat", Self::Ollama), ("/v1/messages", Self::Anthropic), ("GenerateContent", Self::Gemini)];
        routes.into_iter().find(|(route, _)| path.contains(route)).map_or(Self::OpenAi, |(_, protocol)| protocol)
    }

    pub(crate) fn content_type(self) -> &'static str {
        if self == Self::Ollama { "application/x-ndjson" } else { "text/event-stream" }
    }

    /// One event, framed.
    pub fn event(self, event: &Value) -> String {
        match self {
            Self::Ollama => format!("{event}\n"),
            Self::Anthropic => format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or("error")),
            Self::Gemini => format!("data: {event}\r\n\r\n"),
            Self::OpenAi => format!("data: {event}\n\n"),
        }
    }

    /// The events that carry a text, in two halves.
    pub fn text(self, text: &str) -> String {
        let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
        let start = json!({"type": "message_start", "message": {"usage": {"input_tokens": 10, "output_tokens": 1}}});
        let events = [first, second].map(|text| match self {
            Self::OpenAi => json!({"choices": [{"index": 0, "delta": {"content": text}}]}),
            Self::Ollama => json!({"message": {"role": "assistant", "content": text}, "done": false}),
            Self::Anthropic => {
                json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}})
            }
            Self::Gemini => json!({"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}}]}),
        });
        (self == Self::Anthropic).then_some(start).into_iter().chain(events).map(|event| self.event(&event)).collect()
    }

    /// The events that carry tool calls, in pieces where the provider sends pieces, after signed thinking.
    pub fn calls(self, calls: &[(String, Value)]) -> String {
        let block =
            |index: usize, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
        let delta = |index: usize, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
        let mut events = Vec::new();
        if self == Self::Anthropic {
            events.push(block(0, json!({"type": "thinking", "thinking": ""})));
            events.push(delta(0, json!({"type": "thinking_delta", "thinking": "hmm"})));
            events.push(delta(0, json!({"type": "signature_delta", "signature": "signed"})));
        }
        for (index, (name, arguments)) in calls.iter().enumerate() {
            let id = format!("call_{index}");
            let text = arguments.as_str().map_or_else(|| arguments.to_string(), Into::into);
            let halves: [&str; 2] = text.split_at(text.floor_char_boundary(text.len() / 2)).into();
            let piece = |call: Value| json!({"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]});
            match self {
                Self::OpenAi => {
                    events.push(piece(json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": ""}})));
                    events.extend(halves.map(|half| piece(json!({"index": index, "function": {"arguments": half}}))));
                }
                Self::Anthropic => {
                    events.push(block(index + 1, json!({"type": "tool_use", "id": id, "name": name, "input": {}})));
                    events.extend(halves.map(|half| delta(index + 1, json!({"type": "input_json_delta", "partial_json": half}))));
                }
                Self::Ollama => events.push(json!({"message": {"content": "", "tool_calls": [{"function": {"name": name, "arguments": arguments}}]}})),
                Self::Gemini => {
                    let part = json!({"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "signed"});
                    events.push(json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]}));
                }
            }
        }
        events.iter().map(|event| self.event(event)).collect()
    }

    /// The events that close a reply. `cut` blames a token cap.
    pub fn end(self, cut: bool) -> String {
        let reason = |whole, short| if cut { short } else { whole };
        let events = match self {
            Self::OpenAi => json!([
                {"choices": [{"index": 0, "delta": {}, "finish_reason": reason("stop", "length")}]},
                {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}},
            ]),
            Self::Ollama => {
                json!([{"done": true, "done_reason": reason("stop", "length"), "prompt_eval_count": 10, "eval_count": 5}])
            }
            Self::Anthropic => json!([
                {"type": "message_delta", "delta": {"stop_reason": reason("end_turn", "max_tokens")}, "usage": {"output_tokens": 5}},
                {"type": "message_stop"},
            ]),
            Self::Gemini => json!([{
                "candidates": [{"finishReason": reason("STOP", "MAX_TOKENS")}],
                "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 3, "thoughtsTokenCount": 2},
            }]),
        };
        let framed = events.as_array().into_iter().flatten().map(|event| self.event(event));
        framed.chain((self == Self::OpenAi).then(|| "data: [DONE]\n\n".into())).collect()
    }
}
