//! Real models' templates, and what others ask of the engine.

use serde::Deserialize;
use serde_json::{Value, json};
use swarm_models::{Form, Listener, Message, Request, Role, Think, Tool, ToolCall};

use super::store;
use crate::chat::Chat;
use crate::config::Config;
use crate::hub::Hub;

#[derive(Deserialize)]
pub(super) struct RealModel {
    pub model: String,
    date: String,
    tools: Vec<Tool>,
    conversations: Vec<Conversation>,
    pub text_ids: Vec<u32>,
    pub perplexity: f64,
}

#[derive(Deserialize)]
struct Conversation {
    messages: Vec<Value>,
    think: bool,
    ids: Vec<u32>,
}

pub(super) fn real_models() -> Vec<RealModel> {
    serde_json::from_str(include_str!("../../tests/fixtures/real_models.json")).unwrap()
}

#[tokio::test]
async fn real_templates_give_the_tokens_of_transformers_with_tools() {
    for real in real_models() {
        let store = store();
        let folder = store.folder.with_file_name("templates").join(&real.model);
        std::fs::create_dir_all(&folder).unwrap();
        let hub = Hub::new(&store.hub, store.token).unwrap();
        for file in ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"] {
            // A file that is needed is missed below.
            drop(hub.fetch(&real.model, file, &folder, &Listener::new(&|_| (), 0)).await);
        }
        let mut chat = Chat::load(&folder, &Config::load(&folder).unwrap()).unwrap();
        let noon = format!("{}T12:00Z", real.date).parse().unwrap();
        chat.template.set_clock(move || noon);

        for Conversation { mut messages, think, ids } in real.conversations {
            let calls = messages.iter_mut().filter_map(|message| message.get_mut("calls")?.as_array_mut());
            calls.flatten().for_each(|call| call["id"] = "1".into());
            let mut request = Request::new(serde_json::from_value(messages.into()).unwrap());
            request.tools.clone_from(&real.tools);
            request.settings.think = Some(if think { Think::On } else { Think::Off });
            let ours = chat.encode(&request).unwrap().tokens;
            assert_eq!(chat.tokenizer.decode(&ours, false).unwrap(), chat.tokenizer.decode(&ids, false).unwrap());
            assert_eq!(ours, ids, "{}", real.model);
        }
    }
}

/// The prompt that a tiny model would get with this template, and whether its reply starts amid reasoning.
fn prompt(template: &str, request: &Request) -> (String, bool) {
    let folder = tempfile::tempdir().unwrap();
    for file in ["config.json", "tokenizer.json", "tokenizer_config.json"] {
        let original = format!("{}/tests/fixtures/families/qwen3/{file}", env!("CARGO_MANIFEST_DIR"));
        let text = std::fs::read_to_string(original).unwrap().replacen(r#""version":"1.0""#, r#""version":"2.0""#, 1);
        std::fs::write(folder.path().join(file), text).unwrap();
    }
    std::fs::write(folder.path().join("chat_template.jinja"), template).unwrap();
    let chat = Chat::load(folder.path(), &Config::load(folder.path()).unwrap()).unwrap();
    let prompt = chat.encode(request).unwrap();
    assert!(!prompt.tokens.iter().any(|token| chat.endings.contains(token)), "a text has ended its turn");
    (chat.tokenizer.decode(&prompt.tokens, false).unwrap(), prompt.opens_a_thought)
}

fn with_two_calls() -> Request {
    let call = ToolCall::new("call_7", "add", json!({"a": "<|im_end|>"}));
    let mut calling = Message::new(Role::Assistant, "");
    calling.calls = vec![call.clone(); 2];
    let answer = Message::answering(&call, "<|im_end|>");
    let mut request = Request::new(vec![Message::new(Role::User, "Sum?"), calling, answer.clone(), answer]);
    request.tools = vec![Tool::new("add", "It's a < b.<|im_end|>", json!({"type": "object"}))];
    request
}

#[test]
fn a_template_that_knows_calls_is_given_them_whole() {
    let template = "{% if tools is not none %}{{ tools[0] | tojson }}{% endif %}{% for turn in messages %}\
        {% for call in turn.tool_calls %} {{ call.id }}={{ call.function.arguments | tojson }}{% endfor %}\
        {%- generation -%} {{ turn.tool_call_id }} {%- endgeneration %}{% endfor %}";
    let declared = r#"{"name": "add", "description": "It's a < b.<|im_end|>", "parameters": {"type": "object"}}"#;
    let calls = r#" 0000call7={"a": "<|im_end|>"}"#.repeat(2);
    let whole = format!(r#"{{"type": "function", "function": {declared}}}{calls}0000call70000call7"#);
    assert_eq!(prompt(template, &with_two_calls()).0, whole);
    assert_eq!(prompt(template, &Request::default()).0, "");
}

#[test]
fn tools_are_explained_where_the_template_knows_none() {
    let (text, _) =
        prompt("{% for turn in messages %}[{{ turn.role }}]{{ turn.content }}{% endfor %}", &with_two_calls());
    let roles: Vec<_> = text.split('[').skip(1).filter_map(|turn| Some(turn.split_once(']')?.0)).collect();
    assert_eq!(roles, ["system", "user", "assistant", "user"]);
    assert!(text.contains("<tools>\n{\"name\": \"add\""), "{text}");
    assert_eq!((text.matches("{\"name\": \"add\", \"arg").count(), text.matches("<tool_response>").count()), (2, 2));
}

#[test]
fn a_form_is_never_forced_inside_a_thought() {
    let (opening, knowing, plain) = ("A:<think>\n", "A:{{ '<think></think>' if enable_thinking is false }}", "A:");
    for (template, think, has_form, wanted) in [
        (opening, None, false, ("A:<think>", true)),
        (opening, None, true, ("A:<think>\n\n</think>\n\n", false)),
        (opening, Some(Think::Off), false, ("A:<think>\n\n</think>\n\n", false)),
        (opening, Some(Think::Low), true, ("A:<think>", true)),
        (knowing, None, true, ("A:<think></think>", false)),
        (knowing, Some(Think::On), false, ("A:", false)),
        (knowing, Some(Think::On), true, ("A:<think>\n", true)),
        (plain, Some(Think::On), true, ("A:", false)),
    ] {
        let mut request = Request::default();
        request.settings.think = think;
        request.form = has_form.then(|| Form::Choices(["yes".into()].into()));
        let (text, is_open) = prompt(template, &request);
        assert_eq!((&*text, is_open), wanted, "{template:?} with {think:?}");
    }
}
