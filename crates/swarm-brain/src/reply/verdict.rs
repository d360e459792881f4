//! Reads whether a judge passes a piece of work.

use serde_json::Value;

use super::json;

const PASSING: [&str; 4] = ["yes", "pass", "passed", "true"];
const FAILING: [&str; 4] = ["no", "fail", "failed", "false"];
/// After a "yes", any of these may take it back.
const RESERVATIONS: [&str; 22] = [
    "no",
    "not",
    "never",
    "cannot",
    "but",
    "however",
    "although",
    "though",
    "except",
    "unless",
    "wrong",
    "incorrect",
    "incomplete",
    "false",
    "fail",
    "fails",
    "error",
    "errors",
    "missing",
    "partly",
    "partially",
    "if",
];
/// After a "no", any of these may mean that no fault was found.
const REASSURANCES: [&str; 13] = [
    "yes",
    "is correct",
    "are correct",
    "is right",
    "is fine",
    "looks good",
    "passes",
    "no problem",
    "no error",
    "no issue",
    "no mistake",
    "nothing wrong",
    "nothing is wrong",
];

pub(crate) enum Verdict {
    Pass,
    /// With the judge's reason, which may be empty.
    Fail(String),
}

/// None if it cannot be told. `judged` is the work that the judge was shown.
pub(crate) fn read(reply: &str, judged: &str) -> Option<Verdict> {
    let Ok(found) = json::find(reply, |value| field(value, "pass").is_some()) else {
        // A weak judge may repeat what it was shown. A bare "yes" is too short to tell.
        let is_echo = reply.trim().len() > 5 && judged.contains(reply.trim());
        return in_words(reply).filter(|verdict| !(is_echo && matches!(verdict, Verdict::Pass)));
    };
    let Some(pass) = field(&found.value, "pass") else { return in_words(found.value.as_str().unwrap_or(reply)) };
    if !truth(pass)? {
        return Some(Verdict::Fail(field(&found.value, "reason").and_then(Value::as_str).unwrap_or_default().into()));
    }
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let is_echo = squeezed(judged).contains(&squeezed(found.text));
    let is_contradicted = matches!(first_word(reply), Some((word, _)) if FAILING.contains(&word.as_str()));
    (!is_echo && !is_contradicted).then_some(Verdict::Pass)
}

fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

fn truth(value: &Value) -> Option<bool> {
    let word = value.as_str().map_or_else(|| value.to_string(), |word| word.trim().to_lowercase());
    if PASSING.contains(&word.as_str()) { Some(true) } else { FAILING.contains(&word.as_str()).then_some(false) }
}

/// A model without constrained output may simply answer the question.
fn in_words(reply: &str) -> Option<Verdict> {
    let (first, rest) = first_word(reply).filter(|_| !reply.contains('{'))?;
    if FAILING.contains(&first.as_str()) {
        let is_reassuring = REASSURANCES.iter().any(|words| rest.contains(words));
        return (!is_reassuring).then(|| Verdict::Fail(reply.trim().into()));
    }
    let mut words = rest.split(|letter: char| !letter.is_alphanumeric());
    let has_reservations =
        words.any(|word| RESERVATIONS.contains(&word)) || rest.contains("n't") || rest.contains("n’t");
    // What goes on for longer is thinking aloud, and may end anywhere.
    let remark = rest.trim_matches(|letter: char| !letter.is_alphanumeric());
    let is_one_sentence = ![". ", "! ", "? ", "\n"].iter().any(|end| remark.contains(end));
    let is_a_field = rest.starts_with(':');
    (PASSING.contains(&first.as_str()) && !has_reservations && is_one_sentence && !is_a_field).then_some(Verdict::Pass)
}

/// The first word and the rest, in lower case, if that word stands by itself: "No." does, and "No errors" does not.
fn first_word(reply: &str) -> Option<(String, String)> {
    let text = reply.trim_start_matches(|letter: char| letter.is_whitespace() || "*_#>\"'`".contains(letter));
    let (word, rest) = text.split_at(text.find(|letter: char| !letter.is_alphabetic()).unwrap_or(text.len()));
    let rest = rest.trim_start_matches(['*', '_', '"', '\'', '`']);
    let next = rest.trim_start_matches(' ');
    let stands_alone =
        next.is_empty() || next.starts_with(['.', ',', '!', ':', ';', '\n', '\r', '—', '–']) || next.starts_with("- ");
    stands_alone.then(|| (word.to_lowercase(), rest.to_lowercase()))
}
