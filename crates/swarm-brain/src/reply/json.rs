//! Finds the JSON in a reply, which may stand alone, in a code fence, or amid prose.

use serde_json::{Deserializer, Value};

use crate::text::fenced;

/// JSON as it was written, and its value.
pub(crate) struct Json<'a> {
    pub text: &'a str,
    pub value: Value,
}

/// The one piece of JSON that a reply holds, or else why there is none. Among several, those that `is_wanted`
/// refuses are taken for a part of the prose.
pub(crate) fn find(reply: &str, is_wanted: impl Fn(&Value) -> bool) -> Result<Json<'_>, String> {
    let error = match parse(reply) {
        Ok(json) => return Ok(json),
        Err(error) => error,
    };
    let fence = fenced(reply).map(parse);
    let is_the_only_fence = reply.matches("```").count() <= 2;
    match (fence, in_prose(reply)) {
        (Some(Ok(json)), _) if is_the_only_fence => Ok(json),
        (_, Err(error)) => Err(format!("it is not JSON ({error})")),
        (fence, Ok(found)) if found.is_empty() => {
            fence.unwrap_or(Err(error)).map_err(|error| format!("it is not JSON ({error})"))
        }
        (_, Ok(found)) => the_only_one(found, is_wanted),
    }
}

fn parse(text: &str) -> serde_json::Result<Json<'_>> {
    Ok(Json { value: serde_json::from_str(text)?, text: text.trim() })
}

fn the_only_one(mut found: Vec<Json<'_>>, is_wanted: impl Fn(&Value) -> bool) -> Result<Json<'_>, String> {
    if found.iter().any(|json| is_wanted(&json.value)) {
        found.retain(|json| is_wanted(&json.value));
    }
    match found.iter().all(|json| json.value == found[0].value) {
        true => Ok(found.swap_remove(0)),
        false => Err(format!("it holds {} pieces of JSON, where one is wanted", found.len())),
    }
}

/// The outermost objects and lists. One that is broken spoils the reply: it may be the one that was meant, and a
/// whole one within it or beside it is only a part of the answer.
fn in_prose(reply: &str) -> serde_json::Result<Vec<Json<'_>>> {
    let mut found = Vec::new();
    let mut from = 0;
    while let Some(offset) = reply[from..].find(['{', '[']) {
        let (before, rest) = reply.split_at(from + offset);
        from = before.len() + 1;
        let Some(start) = Start::of(rest) else { continue };
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        match values.next() {
            Some(Ok(value)) => {
                let (text, after) = rest.split_at(values.byte_offset());
                from = before.len() + text.len();
                if start == Start::Sure || stands_apart(before, after) {
                    found.push(Json { text, value });
                }
            }
            Some(Err(error)) if start == Start::Sure || error.is_eof() => return Err(error),
            // Otherwise each bracket of a long run of them would be parsed as the start of the rest.
            _ => from += rest[1..].bytes().take_while(|byte| *byte == b'[').count().saturating_sub(1),
        }
    }
    Ok(found)
}

#[derive(PartialEq)]
enum Start {
    /// Nothing but JSON, or an attempt at it, starts so.
    Sure,
    /// So do a citation, a box to tick and an interval.
    Possible,
}

impl Start {
    /// `text` starts with a bracket.
    fn of(text: &str) -> Option<Self> {
        let inside = text[1..].trim_start();
        let first = inside.chars().next();
        if text.starts_with('[') {
            return match first {
                None | Some('"' | '\'' | '{') => Some(Self::Sure),
                Some('0'..='9' | '-' | '[' | ']' | 't' | 'f' | 'n') => Some(Self::Possible),
                _ => None,
            };
        }
        let after_a_word = inside.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
        match first {
            None | Some('"' | '\'' | '/') => Some(Self::Sure),
            Some('}') => Some(Self::Possible),
            _ => after_a_word.starts_with(':').then_some(Self::Sure),
        }
    }
}

/// Whether it has its line to itself, or is all that follows a colon.
fn stands_apart(before: &str, after: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t', '`', '*']);
    let after = after.trim_start_matches([' ', '\t', '\r', '`', '*', '.']);
    (before.is_empty() || before.ends_with(['\n', ':'])) && (after.is_empty() || after.starts_with('\n'))
}
