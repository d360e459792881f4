//! Holds the quoted fields of an object to stretches of some texts.

use std::sync::Arc;

use serde_json::{Value, json};
use swarm_models::Quoting;

use crate::sampler::log_sum;

/// How much of the model's probability must fall on the starts that the texts offer.
const LEAST_WILLINGNESS: f32 = 0.2;

/// Leaves a quoted field empty where the model wants a value that the texts lack. Made to quote all the same, it would
/// take some other words, and a value that is plainly invented would become one that is subtly wrong.
pub(crate) struct WayOut {
    /// What stands before each quoted field's value.
    openings: Vec<Vec<u8>>,
    spellings: Arc<[Vec<u8>]>,
    written: Vec<u8>,
}

impl WayOut {
    pub fn new(quoting: &Quoting, spellings: Arc<[Vec<u8>]>) -> Self {
        let openings = quoting.fields.iter().map(|name| format!("{}: \"", json!(name)).into()).collect();
        Self { openings, spellings, written: Vec::new() }
    }

    pub fn hear(&mut self, token: u32) {
        self.written.extend(&self.spellings[token as usize]);
    }

    /// Whether a quoted value is about to start.
    pub fn is_open(&self) -> bool {
        self.openings.iter().any(|opening| self.written.ends_with(opening))
    }

    /// `logits` have been masked, and `unmasked` is what their [`log_sum`] was before.
    pub fn take_if_forced(&self, logits: &mut [f32], unmasked: f32) {
        if (log_sum(logits) - unmasked).exp() < LEAST_WILLINGNESS {
            let goes_on = logits.iter_mut().zip(&*self.spellings).filter(|(_, spelling)| !spelling.starts_with(b"\""));
            goes_on.for_each(|(logit, _)| *logit = f32::NEG_INFINITY);
        }
    }
}

/// With free white space, a small model may write nothing else.
pub(crate) fn compact(schema: &Value) -> Value {
    let mut schema = if schema.is_object() { schema.clone() } else { json!({}) };
    schema["x-guidance"] =
        json!({"whitespace_flexible": false, "item_separator": ", ", "key_separator": ": ", "coerce_one_of": true});
    schema
}

/// In llguidance's dialect of Lark.
pub(crate) fn grammar(schema: &Value, quoting: &Quoting) -> String {
    let properties: Vec<(&String, &Value)> = schema["properties"].as_object().into_iter().flatten().collect();
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|one| one == name));
    let mut rules = vec![r#"start: "{" first_0 "}""#.to_owned()];
    for (number, (name, property)) in properties.iter().enumerate() {
        let next = number + 1;
        let value = if quoting.fields.contains(name) { quoted(property) } else { free(property, schema) };
        rules.push(format!("field_{number}: {} ({value})", json!(format!("{}: ", json!(name)))));
        let (skipped, optional) =
            if is_required(name) { (String::new(), "") } else { (format!(" | first_{next}"), "?") };
        rules.push(format!("first_{number}: field_{number} later_{next}{skipped}"));
        rules.push(format!(r#"later_{number}: (", " field_{number}){optional} later_{next}"#));
    }
    rules.extend(["first", "later"].map(|rule| format!(r#"{rule}_{}: """#, properties.len())));

    let stretches =
        quoting.sources.iter().map(|source| format!("%regex {}", json!({"substring_chunks": chunks(source)})));
    rules.push(format!(r#"QUOTE: "\"" ({})? "\"""#, stretches.collect::<Vec<_>>().join(" | ")));
    rules.join("\n")
}

fn may_be(property: &Value, kind: &str) -> bool {
    let kinds = &property["type"];
    kinds == kind || kinds.as_array().is_some_and(|kinds| kinds.iter().any(|one| one == kind))
}

fn quoted(property: &Value) -> String {
    let forms = [("string", "QUOTE"), ("array", r#""[" (QUOTE (", " QUOTE)*)? "]""#), ("null", r#""null""#)];
    forms.iter().filter(|(kind, _)| may_be(property, kind)).map(|(_, form)| *form).collect::<Vec<_>>().join(" | ")
}

fn free(property: &Value, root: &Value) -> String {
    let mut schema = compact(property);
    for name in ["$defs", "definitions"] {
        if let Some(definitions) = root.get(name) {
            schema[name] = definitions.clone();
        }
    }
    format!("%json {schema}")
}

/// The words, numbers, marks and gaps of a text, as they are spelt within a JSON string. A quote starts and ends
/// between two of them.
fn chunks(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.split_whitespace().collect::<Vec<_>>().join(" ").chars().collect();
    let is_digit_at =
        |place: Option<usize>| place.and_then(|place| letters.get(place)).is_some_and(|letter| letter.is_numeric());
    let kind_at = |place: usize| match letters[place] {
        letter if letter.is_numeric() => Kind::Number,
        '.' | ',' | '\'' if is_digit_at(place.checked_sub(1)) && is_digit_at(Some(place + 1)) => Kind::Number,
        // These scripts have no spaces between words.
        '\u{e00}'..='\u{17ff}' | '\u{2e80}'.. => Kind::Single,
        letter if letter.is_alphabetic() => Kind::Word,
        _ => Kind::Single,
    };
    let sorted: Vec<(Kind, char)> = (0..letters.len()).map(|place| (kind_at(place), letters[place])).collect();
    let spelt = |chunk: &[(Kind, char)]| {
        let string = json!(String::from_iter(chunk.iter().map(|(_, letter)| letter))).to_string();
        string[1..string.len() - 1].to_owned()
    };
    sorted.chunk_by(|one, next| one.0 == next.0 && one.0 != Kind::Single).map(spelt).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Word,
    Number,
    Single,
}
