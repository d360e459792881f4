//! Changes keys in a YAML text, and leaves its comments and its layout as they are.
//!
//! Each function gives None where the text is written in a way that it cannot change, as through an alias.

use std::ops::Range;

use serde_json::{Value as Json, json};

use super::yaml_spots::{Shape, Spot, Step};
use crate::text::yaml_scalar;

/// A comment that starts so explains a value that we have set, and goes with that value.
const OUR_COMMENT: &str = "# Tuned";

/// Sets a key of the map at `path`, below a comment that says `why`.
pub(super) fn set(text: &str, path: &[Step], key: &str, value: &Json, why: &str) -> Option<String> {
    let root = Spot::of(text)?;
    let map = root.at(path)?;
    let Shape::Map(entries) = &map.shape else { return None };
    let changed = match map.entry(key) {
        Some((_, old)) if old.json() == Some(as_texts(value)) => return Some(text.into()),
        Some((name, old)) => {
            let written = format!("{}: {}", &text[name.range.clone()], flow(value));
            let changed = replaced(text, name.range.start..end_of_entry(text, name, old)?, &written);
            let line = start_of_line(text, name.range.start);
            let above = start_of_line(text, line.saturating_sub(1));
            match !map.is_flow && text[above..line].trim_start().starts_with(OUR_COMMENT) {
                true => with_comment(&replaced(&changed, above..line, ""), above, why),
                false => with_comment(&changed, name.range.start, why),
            }
        }
        None => {
            let last_end = entries.last().map(|(name, value)| end_of_entry(text, name, value)).unwrap_or(Some(0))?;
            let column = entries.first().map_or(0, |(name, _)| column_of(text, name.range.start));
            added(text, map, last_end, &" ".repeat(column), &format!("{}: {}", flow(&key.into()), flow(value)), why)
        }
    };
    let written = Spot::of(&changed)?.at(path)?.entry(key)?.1.json()?;
    (written == as_texts(value)).then_some(changed)
}

/// Sets a key in the map that is the value of `outer`, and makes that map if there is none.
pub(super) fn set_within(text: &str, path: &[Step], outer: &str, key: &str, value: &Json, why: &str) -> Option<String> {
    match Spot::of(text)?.at(path)?.entry(outer).map(|(_, value)| &value.shape) {
        Some(Shape::Map(_)) => set(text, &[path, &[outer.into()]].concat(), key, value, why),
        Some(Shape::Alias) => None,
        _ => set(text, path, outer, &json!({key: value}), why),
    }
}

/// Adds a value to the list under a key.
pub(super) fn append(text: &str, path: &[Step], key: &str, value: &Json, why: &str) -> Option<String> {
    let root = Spot::of(text)?;
    let Some((_, list)) = root.at(path)?.entry(key) else { return set(text, path, key, value, why) };
    let (Shape::List(_), Some(last)) = (&list.shape, list.items().last()) else {
        let items = list.items().iter().map(Spot::json).chain([Some(value.clone())]);
        return set(text, path, key, &items.collect::<Option<Json>>()?, why);
    };
    if list.is_flow {
        return Some(added(text, list, last.range.end, "", &flow(value), why));
    }
    let dash = text[..last.range.start].rfind('-')?;
    Some(added(text, list, last.range.end, &" ".repeat(column_of(text, dash)), &format!("- {}", flow(value)), why))
}

/// Takes a key out of the map at `path`, which has others too.
pub(super) fn remove(text: &str, path: &[Step], key: &str, why: &str) -> Option<String> {
    let root = Spot::of(text)?;
    let map = root.at(path)?;
    let Some((name, value)) = map.entry(key) else { return Some(text.into()) };
    let start = name.range.start;
    let end = end_of_entry(text, name, value)?;
    let line = start_of_line(text, start);
    let changed = if !map.is_flow && text[line..start].trim().is_empty() {
        // What is left of its line is the comment that it had, if any.
        let rest = text[end..end_of_line(text, end)].trim();
        let gap = if rest.is_empty() { "" } else { "  " };
        replaced(text, start..end_of_line(text, end), &format!("# {why}{gap}{rest}"))
    } else if map.is_flow {
        let after = text[end..].trim_start();
        let range = match after.strip_prefix(',') {
            // A comment needs the space before it.
            Some(rest) if rest.trim_start_matches(' ').starts_with('#') => start..text.len() - rest.len(),
            Some(rest) => start..text.len() - rest.trim_start_matches(' ').len(),
            None => start..end,
        };
        with_comment(&replaced(text, range, ""), start, why)
    } else {
        // It shares its line with the dash, below which the other keys can stand just as well.
        with_comment(&replaced(text, start..end, ""), start, why)
    };
    Spot::of(&changed)?.at(path)?.entry(key).is_none().then_some(changed)
}

fn end_of_entry(text: &str, name: &Spot, value: &Spot) -> Option<usize> {
    Some(value.range.end.max(name.range.end + text[name.range.end..].find(':')? + 1))
}

/// Puts an item after the last one of a list or a map. `last_end` is 0 if there is none.
fn added(text: &str, collection: &Spot, last_end: usize, indent: &str, item: &str, why: &str) -> String {
    if collection.is_flow {
        let (at, comma) = if last_end == 0 { (collection.range.start + 1, "") } else { (last_end, ", ") };
        return with_comment(&replaced(text, at..at, &format!("{comma}{item}")), collection.range.start, why);
    }
    let at = end_of_line(text, last_end);
    replaced(text, at..at, &format!("\n{indent}# {why}\n{indent}{item}"))
}

/// Puts a line of comment above the line that has this byte.
fn with_comment(text: &str, at: usize, why: &str) -> String {
    let line = start_of_line(text, at);
    let indent = text[line..].len() - text[line..].trim_start_matches(' ').len();
    replaced(text, line..line, &format!("{}# {why}\n", " ".repeat(indent)))
}

fn replaced(text: &str, range: Range<usize>, new: &str) -> String {
    let new = if text.contains("\r\n") { new.replace('\n', "\r\n") } else { new.into() };
    [&text[..range.start], &new, &text[range.end..]].concat()
}

fn start_of_line(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

fn end_of_line(text: &str, at: usize) -> usize {
    text[at..].find(['\r', '\n']).map_or(text.len(), |length| at + length)
}

fn column_of(text: &str, at: usize) -> usize {
    text[start_of_line(text, at)..at].chars().count()
}

/// A value on one line, as it may stand anywhere.
pub(super) fn flow(value: &Json) -> String {
    match value {
        Json::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Json::Object(fields) => {
            let field = |(name, value): (&String, _)| format!("{}: {}", flow(&name.as_str().into()), flow(value));
            format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        Json::String(text) => match yaml_scalar(text, 0) {
            block if block.starts_with('|') => value.to_string(),
            plain if plain == *text && text.contains([',', '[', ']', '{', '}']) => {
                format!("'{}'", text.replace('\'', "''"))
            }
            written => written,
        },
        _ => value.to_string(),
    }
}

fn as_texts(value: &Json) -> Json {
    match value {
        Json::Array(items) => items.iter().map(as_texts).collect(),
        Json::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), as_texts(value))).collect(),
        Json::String(_) => value.clone(),
        _ => value.to_string().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LAYOUTS: [&str; 7] = [
        "Layers:\n  - Name: ask\n    Prompt: |+\n      x\n\n\nVars: {}\n",
        "# top\nLayers:\n  - Name: ask   # one\n    Prompt: |\n      Größe: #1\n\n      two\n\n    # two\n    Top: 'it''s'  # three\n# end",
        "Layers:\n- Top: \"a \\\" b\" # one\n  Prompt: x\n  Name:\n    - a\n    - b\n- other\n",
        "Layers: [{Name: ask, Prompt: 'a, }', Top: [1, 2]}, other]  # one\n",
        "Layers:\n  - {Name: ask,  # one\n     Top: {a: b},\n     Prompt: x}\n",
        "Layers:\r\n  - Name: ask # one\r\n    Top:\r\n    Prompt: >\r\n      x\r\nVars: {}\r\n",
        "Layers:\n  Prompt: x # one\n  Top:\n    a: b\n  Name: [a]",
    ];

    fn layer() -> Vec<Step> {
        vec!["Layers".into(), Step::Index(0)]
    }

    fn first_layer(text: &str) -> Json {
        Spot::of(text).and_then(|root| root.at(&layer())?.json()).unwrap_or_else(|| panic!("{text}"))
    }

    #[test]
    fn any_series_of_changes_leaves_the_other_keys_and_the_comments() {
        let values = [json!("a, b: #c"), json!("two\nlines"), json!({"Knowledge": "it's", "Top": "3"}), json!(["x"])];
        let mut random = fastrand::Rng::with_seed(1);
        for original in LAYOUTS.repeat(60) {
            let mut text = original.to_owned();
            let mut expected = first_layer(&text);
            for _ in 0..4 {
                let key = ["Top", "Prompt", "Name", "New", "Newer"][random.usize(..5)];
                let value = &values[random.usize(..values.len())];
                let fields = expected.as_object_mut().unwrap();
                let changed = match random.usize(..3) {
                    0 if fields.len() > 1 => {
                        fields.shift_remove(key);
                        remove(&text, &layer(), key, "gone")
                    }
                    1 if fields.get(key).is_some_and(Json::is_array) => {
                        fields[key].as_array_mut().unwrap().push(value.clone());
                        append(&text, &layer(), key, value, "more")
                    }
                    _ => {
                        fields.insert(key.into(), value.clone());
                        set(&text, &layer(), key, value, "why")
                    }
                };
                text = changed.unwrap_or_else(|| panic!("{key} in\n{text}"));
                assert_eq!(first_layer(&text), expected, "{text}");
            }
            for comment in ["# top", "# one", "# two", "# three", "# end"] {
                assert_eq!(text.contains(comment), original.contains(comment), "{comment} in\n{text}");
            }
        }
    }
}
