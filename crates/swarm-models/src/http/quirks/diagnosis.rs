//! Reads from a host's refusal which part of the request it will not take.
//!
//! A quirk is remembered, so it is found only where the host both names something that was sent and says that it is
//! not accepted. Anything else stays the host's own error.

use serde_json::Value;

use super::Quirk;
use super::body::{Constraint, Outgoing, hash_of, is_thinking};
use super::setting::{self, CAPS, Setting};
use crate::http::{Api, Endpoint};
use crate::{Fault, FaultKind, Request};

/// The ways to say that a field is not taken at all.
const NOT_TAKEN: [&str; 13] = [
    "unsupported",
    "not support",
    "n't support",
    "deprecated",
    "unknown",
    "unrecognized",
    "unexpected",
    "not permitted",
    "not allowed",
    "not enabled",
    "not available",
    "unavailable",
    "must be verified",
];
/// The ways to say that its value is not.
const WRONG_VALUE: [&str; 7] = ["invalid", "only", "must be", "should be", "cannot", "range", "too large"];
const THINKING: [&str; 9] = [
    "think",
    "thinking",
    "thinking_level",
    "thinking_budget",
    "thinking_config",
    "reasoning",
    "reasoning_effort",
    "effort",
    "budget",
];
/// A smaller number in a refusal of the cap is a status, a version or the low end of a range.
const SMALLEST_CAP: u64 = 1000;

/// With less room than this for its reply, a request is better off with a shorter history.
const SMALLEST_ROOM: u64 = 8192;

/// A refusal in lower case.
struct Words(String);

impl Words {
    fn say(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.0.contains(phrase))
    }

    /// Whether a field is named, be it in snake case or in camel case.
    fn name(&self, fields: &[&str]) -> bool {
        let plain = |word: &str| word.replace('_', "").to_lowercase();
        let mut words = self.0.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.any(|word| fields.iter().any(|field| plain(field) == plain(word)))
    }

    fn numbers(&self) -> impl Iterator<Item = u64> {
        self.0.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok())
    }

    fn refuse(&self) -> bool {
        self.say(&NOT_TAKEN) || self.say(&WRONG_VALUE)
    }
}

pub(in crate::http) fn diagnose(
    endpoint: &Endpoint,
    request: &Request,
    sent: &Outgoing,
    fault: &Fault,
) -> Option<Quirk> {
    // A model's name may hold any of the words that are looked for, as in `qwen3:4b-thinking`.
    let reason = fault.reason.to_lowercase();
    let model = endpoint.model.to_lowercase();
    let words = Words(if model.len() > 3 { reason.replace(&model, " ") } else { reason });
    match fault.kind {
        // A model that has no such route may be reported as missing.
        FaultKind::Unusable => {
            of_route(endpoint, request, sent, &words).or_else(|| of_log_probabilities(&sent.body, &words))
        }
        // The words for settings may also be the names of a schema's properties.
        FaultKind::Rejected if words.say(&["invalid schema"]) => of_form(request, sent, &words),
        FaultKind::Rejected => of_route(endpoint, request, sent, &words)
            .or_else(|| of_history(endpoint, &sent.body, &words))
            .or_else(|| of_log_probabilities(&sent.body, &words))
            .or_else(|| of_cap(endpoint, &sent.body, &words))
            .or_else(|| of_setting(endpoint, &sent.body, &words))
            .or_else(|| of_form(request, sent, &words))
            .or_else(|| of_thinking(sent, &words)),
        _ => None,
    }
}

/// A quirk that holds for the refused request alone, and is not to be remembered.
pub(in crate::http) fn diagnose_for_once(
    endpoint: &Endpoint,
    request: &Request,
    sent: &Outgoing,
    fault: &Fault,
) -> Option<Quirk> {
    let words = Words(fault.reason.to_lowercase());
    let has_log_probabilities = setting::find(&sent.body, Setting::LogProbabilities.names()).is_some();
    // A refusal that does not say why may be about them.
    if has_log_probabilities && fault.kind == FaultKind::Rejected && diagnose(endpoint, request, sent, fault).is_none()
    {
        return Some(Quirk::Setting(Setting::LogProbabilities));
    }
    if sent.uses_responses && words.say(&["encrypted content", "encrypted_content"]) && words.say(&["could not be"]) {
        return Some(Quirk::ForeignReasoning);
    }
    let has_own_cap = request.settings.max_tokens.is_some() || endpoint.options.contains_key("max_tokens");
    if endpoint.api != Api::Anthropic || has_own_cap || !words.say(&["`max_tokens` exceed context limit"]) {
        return None;
    }
    // It says `input + cap > window`.
    let [.., input, _, window] = words.numbers().collect::<Vec<_>>()[..] else { return None };
    window.checked_sub(input).filter(|room| *room >= SMALLEST_ROOM).map(Quirk::CapAbove)
}

fn of_route(endpoint: &Endpoint, request: &Request, sent: &Outgoing, words: &Words) -> Option<Quirk> {
    if endpoint.api != Api::OpenAi || sent.uses_responses {
        return None;
    }
    let points_to_responses = words.say(&["/responses", "responses api", "not a chat model"]);
    let is_about_tools = !request.tools.is_empty()
        && words.name(&["tools", "tool", "function"])
        && (points_to_responses || words.name(&["reasoning_effort"]) && words.say(&NOT_TAKEN));
    match (is_about_tools, endpoint.may_use_responses) {
        (true, true) => Some(Quirk::ToolsOnChatCompletions),
        (true, false) => Some(Quirk::ToolsWhileThinking),
        (false, true) => points_to_responses.then_some(Quirk::ChatCompletions),
        (false, false) => None,
    }
}

fn of_history(endpoint: &Endpoint, body: &Value, words: &Words) -> Option<Quirk> {
    if words.name(&["cache_control"]) {
        return Some(Quirk::Caching);
    }
    if endpoint.api != Api::OpenAi {
        return None;
    }
    if words.name(&["thought_signature"]) {
        return Some(Quirk::MissingSignature);
    }
    if !words.name(&["reasoning_content", "reasoning_details"]) {
        return None;
    }
    let has_empty = body["messages"].as_array()?.iter().any(|turn| turn["reasoning_content"] == "");
    Some(match (words.say(&NOT_TAKEN), has_empty) {
        (true, _) => Quirk::EchoedReasoning,
        (false, false) => Quirk::MissingReasoning,
        (false, true) => Quirk::EmptyReasoning,
    })
}

/// They are refused in all sorts of words, and the answer is worth more than they are.
fn of_log_probabilities(body: &Value, words: &Words) -> Option<Quirk> {
    let were_asked_for = setting::find(body, Setting::LogProbabilities.names()).is_some();
    (were_asked_for && words.say(&["logprob", "log prob", "log_prob"]))
        .then_some(Quirk::Setting(Setting::LogProbabilities))
}

fn of_cap(endpoint: &Endpoint, body: &Value, words: &Words) -> Option<Quirk> {
    let cap = setting::find(body, &CAPS).filter(|_| words.name(&CAPS))?.as_u64()?;
    if words.say(&NOT_TAKEN) && matches!(endpoint.api, Api::OpenAi | Api::Mistral) {
        return Some(Quirk::CapName);
    }
    if !words.say(&["maximum", "at most", "range", "less than"]) {
        return None;
    }
    let bound = words.numbers().filter(|number| (SMALLEST_CAP..cap).contains(number)).max()?;
    Some(Quirk::CapAbove(if words.say(&["(exclusive)"]) { bound - 1 } else { bound }))
}

fn of_setting(endpoint: &Endpoint, body: &Value, words: &Words) -> Option<Quirk> {
    let is_blamed = |setting: &Setting| words.name(setting.names()) && setting::find(body, setting.names()).is_some();
    let setting = Setting::ALL.into_iter().find(is_blamed).filter(|_| words.refuse())?;
    let is_too_high = body["temperature"].as_f64() > Some(1.0) && words.say(&["range", "less than", "between"]);
    match setting {
        Setting::Temperature if is_blamed(&Setting::TopP) => Some(Quirk::TopPBesideTemperature),
        Setting::Temperature if is_too_high => Some(Quirk::TemperatureAboveOne),
        Setting::Temperature | Setting::TopP if is_thinking(body) && words.name(&THINKING) => {
            Some(Quirk::SettingWhileThinking(setting))
        }
        // A value that is out of range says nothing of the values that other layers send.
        Setting::Temperature | Setting::TopP if words.say(&["range", "less than", "greater than", "between"]) => None,
        // These are everyday words too, and only OpenAI's protocols are read without a stream.
        Setting::Stream | Setting::Include if endpoint.api != Api::OpenAi || !words.say(&NOT_TAKEN) => None,
        setting => Some(Quirk::Setting(setting)),
    }
}

fn of_form(request: &Request, sent: &Outgoing, words: &Words) -> Option<Quirk> {
    let fields = ["schema", "json_schema", "json_object", "response_format", "response_json_schema", "grammar"];
    let phrases = ["response format", "structured output", "json mode", "output_config.format", "text.format"];
    if !words.name(&fields) && !words.say(&phrases) {
        return None;
    }
    let is_this_schemas = words.say(&[
        "invalid schema",
        "too large",
        "too many",
        "too complex",
        "exceed",
        "recursi",
        "circular",
        "keyword",
    ]);
    match sent.constraint? {
        Constraint::JsonMode => words.refuse().then_some(Quirk::JsonMode),
        Constraint::Schema if !is_this_schemas && words.say(&NOT_TAKEN) => Some(Quirk::AllSchemas),
        Constraint::Schema if is_this_schemas || words.refuse() => Some(Quirk::Schema(hash_of(request.form.as_ref()?))),
        Constraint::Schema => None,
    }
}

fn of_thinking(sent: &Outgoing, words: &Words) -> Option<Quirk> {
    let (think, position) = sent.way_to_think?;
    let is_about_something_else = words.name(&["signature", "messages", "tools"]) || words.name(&CAPS);
    if !words.name(&THINKING) || is_about_something_else || !(words.refuse() || words.say(&["instead of"])) {
        return None;
    }
    let is_about_the_field =
        words.say(&["unsupported parameter", "unknown parameter", "support parameter", "not support thinking"]);
    Some(if is_about_the_field { Quirk::Thinking } else { Quirk::WayToThink(think, position) })
}
