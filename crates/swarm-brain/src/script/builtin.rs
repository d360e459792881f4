//! The functions that every brain has.

use serde_json::Value;

use super::Gives;
use crate::reply::json;
use crate::reply::number::{DecimalMark, last_number};
use crate::text::{excerpt, fenced, pieces, same_name};

const DEFAULT_CHUNK_SIZE: usize = 2000;

#[derive(Clone, Copy)]
pub(crate) struct Builtin {
    pub name: &'static str,
    action: Action,
}

#[derive(Clone, Copy)]
enum Action {
    Change(fn(&str) -> &str),
    Split(fn(&str) -> Result<Vec<String>, String>),
    Chunks,
    LastNumber,
}

pub(super) const ALL: [Builtin; 8] = [
    Builtin { name: "trim", action: Action::Change(str::trim) },
    Builtin { name: "first_code_block", action: Action::Change(|text| fenced(text).unwrap_or(text)) },
    Builtin { name: "lines", action: Action::Split(|text| Ok(tidy(text.lines()))) },
    Builtin { name: "paragraphs", action: Action::Split(|text| Ok(paragraphs(text))) },
    Builtin { name: "list_items", action: Action::Split(|text| Ok(list_items(text))) },
    Builtin { name: "json_items", action: Action::Split(json_items) },
    Builtin { name: "chunks", action: Action::Chunks },
    Builtin { name: "last_number", action: Action::LastNumber },
];

impl Builtin {
    pub fn named(name: &str) -> Option<Self> {
        ALL.into_iter().find(|builtin| builtin.name == name)
    }

    pub fn names<'a>() -> impl Iterator<Item = &'a str> {
        ALL.iter().map(|builtin| builtin.name)
    }

    /// Gives a message and a hint if the function does not suit its place or its arguments.
    pub fn check(self, args: &Value, gives: Gives) -> Result<(), (String, String)> {
        let (own, suits): (_, &[Gives]) = match self.action {
            Action::Change(_) => (Gives::Text, &[Gives::Text, Gives::Key]),
            Action::Split(_) | Action::Chunks => (Gives::List, &[Gives::List, Gives::Table]),
            Action::LastNumber => (Gives::Number, &[Gives::Text, Gives::Key, Gives::Number]),
        };
        if !suits.contains(&gives) {
            let message = format!(
                "`{}` gives {}, but here a function must give {}",
                self.name,
                own.description(),
                gives.description()
            );
            let hint = if own == Gives::List { "name it under `ResultToTasksFns`" } else { "name another function" };
            return Err((message, hint.into()));
        }
        match self.action {
            Action::Chunks => chunk_size(args).map(drop).map_err(|why| (why, "write {chunks: {Size: 1500}}".into())),
            _ if args.as_object().is_none_or(|args| args.is_empty()) => Ok(()),
            _ => Err((format!("`{}` takes no arguments", self.name), "write its name alone".into())),
        }
    }

    pub fn run(self, text: &str, args: &Value, gives: Gives) -> Result<Value, String> {
        Ok(match self.action {
            Action::Change(change) => change(text).into(),
            Action::Split(split) => split(text)?.into(),
            Action::Chunks => pieces(text, chunk_size(args)?, 0).into(),
            Action::LastNumber => match (last_number(text, DecimalMark::Point), gives) {
                (None, Gives::Key) => Value::Null,
                // As a `ChangeResultFns` function, it makes an empty result, which a check can refuse.
                (None, Gives::Text) => "".into(),
                (None, _) => return Err(format!("there is no number in `{}`", excerpt(text, 60))),
                (Some(number), Gives::Number) => {
                    number.parse::<f64>().unwrap_or_default().clamp(f64::MIN, f64::MAX).into()
                }
                (Some(number), _) => number.into(),
            },
        })
    }
}

fn chunk_size(args: &Value) -> Result<usize, String> {
    let mut size = DEFAULT_CHUNK_SIZE;
    for (name, value) in args.as_object().into_iter().flatten() {
        if !same_name(name, "Size") {
            return Err(format!("`chunks` has no argument `{name}`"));
        }
        let number = value.as_str().map_or_else(|| value.as_u64(), |text| text.trim().parse().ok());
        let number = number.and_then(|number| usize::try_from(number).ok()).filter(|&number| number > 0);
        size = number.ok_or_else(|| format!("the `Size` of `chunks` cannot be {value}"))?;
    }
    Ok(size)
}

fn tidy<'a>(pieces: impl Iterator<Item = &'a str>) -> Vec<String> {
    pieces.map(str::trim).filter(|piece| !piece.is_empty()).map(String::from).collect()
}

fn paragraphs(text: &str) -> Vec<String> {
    let lines: Vec<_> = text.lines().collect();
    let groups = lines.split(|line| line.trim().is_empty()).filter(|group| !group.is_empty());
    groups.map(|group| group.join("\n").trim().into()).collect()
}

/// A list item's indentation, whether it is numbered, and its text.
fn list_item(line: &str) -> Option<(usize, bool, String)> {
    let text = line.trim_start();
    let indent = line.len() - text.len();
    if let Some(rest) = text.strip_prefix(['-', '*', '+', '•']).filter(|rest| rest.starts_with([' ', '\t'])) {
        return Some((indent, false, rest.trim().into()));
    }
    // Models also number headings and bold lines: `### 1. Plan`, `**1. Plan**`.
    let text = text.trim_start_matches('#').trim_start();
    let (bold, text) = text.strip_prefix("**").map_or(("", text), |rest| ("**", rest));
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = rest.strip_prefix(['.', ')']).filter(|_| rest.len() < text.len())?;
    match rest.strip_prefix("** ") {
        Some(rest) => Some((indent, true, rest.trim().into())),
        None => rest.starts_with([' ', '\t']).then(|| (indent, true, format!("{bold}{}", rest.trim()))),
    }
}

/// The outermost items of a list, each with what is nested in it. Text around the list is left out.
fn list_items(text: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    // The indentation and kind of the list's first item.
    let mut outer = None;
    let mut open = false;
    let mut after_gap = false;
    for line in text.lines() {
        let item = list_item(line);
        let blank = line.trim().is_empty();
        let begins = item.as_ref().filter(|(indent, numbered, _)| {
            let (outer_indent, outer_numbered) = *outer.get_or_insert((*indent, *numbered));
            *indent <= outer_indent + 1 && (*numbered || !outer_numbered)
        });
        let indented = outer.is_some_and(|(indent, _)| line.len() - line.trim_start().len() > indent);
        match (begins, items.last_mut()) {
            (Some((_, _, text)), _) => {
                items.push(text.clone());
                open = true;
            }
            _ if blank => {}
            (None, Some(last)) if item.is_some() || (open && indented) => last.extend(["\n", line.trim()]),
            // A heading's text follows it at once, with no indentation.
            (None, Some(last)) if open && !after_gap && last.ends_with([':', '*']) => last.extend(["\n", line.trim()]),
            _ => open = false,
        }
        after_gap = blank;
    }
    items.retain(|item| !item.is_empty());
    items
}

/// The items of a JSON list, which may be the only list in an object.
fn json_items(text: &str) -> Result<Vec<String>, String> {
    let has_a_list = |value: &Value| value.as_object().is_none_or(|fields| fields.values().any(Value::is_array));
    let found = json::find(text, has_a_list).map_err(|why| format!("{why}: {}", excerpt(text, 60)))?;
    let items = match found.value {
        Value::Array(items) => Some(items),
        Value::Object(fields) => {
            let mut lists = fields
                .into_values()
                .filter_map(|field| if let Value::Array(items) = field { Some(items) } else { None });
            lists.next().filter(|_| lists.next().is_none())
        }
        _ => None,
    };
    let items =
        items.ok_or_else(|| format!("the JSON is no list, nor an object with one list: {}", excerpt(text, 60)))?;
    let text = |item| if let Value::String(text) = item { text } else { item.to_string() };
    Ok(items.into_iter().filter(|item| !item.is_null()).map(text).collect())
}
