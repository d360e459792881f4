//! Turns the many shapes of a provider's error into a [`Fault`] with a kind and a next step.

use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::fields::items;
use super::{Api, Endpoint};
use crate::{Fault, FaultKind};

/// A longer wait is taken for nonsense, and the usual back-off applies.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

const SPENT_QUOTA: [&str; 8] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "enforced_spend_limit_reached",
    "contract_spend_limit_reached",
    "billing_error",
];

/// The Responses API reports these in a stream that has begun well. Another try would meet them again.
const FINAL_CODES: [&str; 4] =
    ["invalid_prompt", "bio_policy", "misalignment_policy_violation", "data_residency_mismatch"];

/// No two providers share a code for an oversize prompt, and most have none.
const OVERSIZE: [&str; 10] = [
    "context limit",
    "too many tokens",
    "context length",
    "context_length",
    "context size",
    "context window",
    "prompt is too long",
    "prompt too long",
    "too large for model",
    "exceeds the maximum number of tokens",
];

/// Whether an event that came under HTTP 200 reports a failure.
pub(super) fn is_error(event: &Value) -> bool {
    !event["error"].is_null()
        || event["object"] == "error"
        || event["type"] == "error"
        || event["type"] == "response.failed"
}

pub(super) fn of_status(endpoint: &Endpoint, status: StatusCode, headers: &HeaderMap, body: &str) -> Fault {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let error = unwrap(&json);
    let words = full_message(error).unwrap_or_else(|| describe_page(body));
    let mut fault = classify(endpoint, status.as_u16(), error, format!("HTTP {}: {words}", status.as_u16()));
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
    match (header("x-should-retry"), fault.kind) {
        (Some("true"), FaultKind::Unusable | FaultKind::Rejected) => fault.kind = FaultKind::Passing,
        (Some("false"), FaultKind::Passing | FaultKind::Throttled) => fault.kind = FaultKind::Rejected,
        _ => {}
    }
    let until = |date| httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).ok();
    fault.wait = header("retry-after-ms")
        .and_then(|text| seconds(text, 0.001))
        .or_else(|| header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| until(text))))
        .filter(|wait| *wait <= LONGEST_WAIT)
        .or(fault.wait);
    fault
}

pub(super) fn of_event(endpoint: &Endpoint, event: &Value) -> Fault {
    let error = unwrap(event.get("response").unwrap_or(event));
    let status = match (error["code"].as_u64(), error["type"].as_str()) {
        (Some(code @ 400..600), _) => code as u16,
        (_, Some("invalid_request_error")) => 400,
        (_, Some("authentication_error")) => 401,
        (_, Some("rate_limit_error")) => 429,
        _ if error["code"] == "rate_limit_exceeded" => 429,
        _ if FINAL_CODES.iter().any(|code| error["code"] == *code) || error["param"].is_string() => 400,
        _ => 500,
    };
    classify(endpoint, status, error, full_message(error).unwrap_or_else(|| error.to_string()))
}

/// The body ended without the provider's closing signal.
pub(super) fn of_unclosed(endpoint: &Endpoint, stray: String) -> Fault {
    if stray.is_empty() || stray.starts_with('{') {
        return Fault::new(FaultKind::Passing, "the reply broke off before its end, or held no answer");
    }
    let reason = format!("the host did not answer in the protocol: {}", describe_page(&stray));
    Fault::new(FaultKind::Passing, reason).hint(wrong_address(endpoint))
}

fn classify(endpoint: &Endpoint, status: u16, error: &Value, reason: String) -> Fault {
    let details = items(&error["details"]);
    let codes = [&error["type"], &error["code"], &error["details"]["error_code"]];
    let daily = |detail: &Value| {
        items(&detail["violations"]).iter().any(|v| v["quotaId"].as_str().is_some_and(|id| id.contains("PerDay")))
    };
    let words = format!("{reason} {}", error["code"]).to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    // Anthropic says so with a plain 400.
    let spent = codes.iter().filter_map(|code| code.as_str()).any(|code| SPENT_QUOTA.contains(&code))
        || says(&["credit balance is too low", "reached your specified"]);
    // OpenAI answers 429 to one request that is larger than the limit for a whole minute.
    let oversize = if status == 429 { says(&["request too large"]) } else { says(&OVERSIZE) };
    let fault = |kind| Fault::new(kind, reason);

    if status == 402 || spent || details.iter().any(daily) {
        fault(FaultKind::Unusable).hint("the account's quota is spent: add credit or wait, then resume the run")
    } else if matches!(status, 401 | 403) || details.iter().any(|detail| detail["reason"] == "API_KEY_INVALID") {
        fault(FaultKind::Unusable).hint(match endpoint.key {
            Some(_) => "the key was refused: check the entry's `APIKey`",
            None => "no key was sent: set the entry's `APIKey`",
        })
    } else if status == 413 || oversize {
        fault(FaultKind::Oversize).hint(match endpoint.api {
            Api::Ollama => {
                "the prompt does not fit the window: raise the entry's `ContextSize`, or split the task with `chunks`"
            }
            _ => "the prompt does not fit the window: split the task with `chunks`, or use a larger model",
        })
    } else if status == 404 && endpoint.api == Api::Ollama && words.contains("model") {
        fault(FaultKind::Unusable)
            .hint(format!("run `ollama pull {}` on that host, or correct `Model`", endpoint.model))
    } else if status == 404 && words.contains("model") {
        fault(FaultKind::Unusable).hint(format!("check that the host serves a `Model` named `{}`", endpoint.model))
    } else if matches!(status, 404 | 405) {
        fault(FaultKind::Unusable).hint(wrong_address(endpoint))
    } else if status == 429 {
        let delay = details.iter().find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?, 1.0));
        let mut fault =
            fault(FaultKind::Throttled).hint("lower the entry's `Concurrency`, or set its `RequestsPerMinute`");
        fault.wait = delay.filter(|wait| *wait <= LONGEST_WAIT);
        fault
    } else if matches!(status, 408 | 409 | 500..) {
        fault(FaultKind::Passing)
    } else {
        fault(FaultKind::Rejected)
            .hint("check the layer's settings and the entry's `Options` against what this model accepts")
    }
}

fn wrong_address(endpoint: &Endpoint) -> &'static str {
    match endpoint.api {
        Api::OpenAi => "check `API` and `BaseURL`; an OpenAI-style address usually ends with /v1",
        Api::Ollama => "check `API` and `BaseURL`; Ollama's own address has no /v1",
        _ => "check `API` and `BaseURL`",
    }
}

/// The error itself, out of the array and the `error` field that may be around it.
fn unwrap(json: &Value) -> &Value {
    let json = items(json).first().unwrap_or(json);
    json.get("error").unwrap_or(json)
}

/// The message, with the field that it is about, and what the host behind a router really said.
fn full_message(error: &Value) -> Option<String> {
    let mut text = message(error)?;
    let raw = &error["metadata"]["raw"];
    let parsed = raw.as_str().and_then(|raw| serde_json::from_str::<Value>(raw).ok());
    if let Some(cause) = parsed.and_then(|parsed| full_message(unwrap(&parsed))).or_else(|| message(unwrap(raw))) {
        text = format!("{text}: {cause}");
    }
    Some(match error["param"].as_str().filter(|field| !text.contains(field)) {
        Some(field) => format!("{text} (about `{field}`)"),
        None => text,
    })
}

fn message(error: &Value) -> Option<String> {
    match error {
        Value::String(text) => Some(text.clone()),
        Value::Array(parts) => Some(parts.iter().filter_map(message).collect::<Vec<_>>().join("; ")),
        Value::Object(fields) => {
            let text = ["message", "detail", "msg"].iter().find_map(|key| message(fields.get(*key)?))?;
            Some(match fields.get("loc").and_then(|place| items(place).last()) {
                Some(field) => format!("{text}: {field}"),
                None => text,
            })
        }
        _ => None,
    }
}

fn describe_page(body: &str) -> String {
    let body = body.trim();
    let title = body.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    match title {
        Some((title, _)) => format!("a web page titled \"{}\"", title.trim()),
        None if body.starts_with('<') => "a web page".into(),
        None if body.is_empty() => "no reason was given".into(),
        None => body.into(),
    }
}

fn seconds(text: &str, scale: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse::<f64>().ok()? * scale).ok()
}
