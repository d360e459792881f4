//! Reads typed values out of a YAML tree, tolerantly, noting each mistake and going on.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use saphyr_parser::ScalarStyle;
use serde_json::Value as Json;
use swarm_models::Secret;

use super::keys::{Key, Shape};
use super::vars::Vars;
use super::yaml::{Node, Value};
use crate::report::{Mistakes, Place};
use crate::text::{excerpt, listing, same_name, suggest};

/// A value in a file, under the name of its key.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub node: &'a Node,
    pub name: &'a str,
    /// The line of its key, where it has one.
    pub place: &'a Place,
    pub mistakes: &'a Mistakes,
    /// Whether `${VAR}` is expanded here.
    expands: bool,
    /// The brain's, once they are known. The entries of models have none.
    vars: Option<&'a Vars>,
}

/// The keys of a map that are known and set.
#[derive(Default)]
pub(super) struct Fields<'a> {
    items: Vec<Item<'a>>,
}

impl<'a> Fields<'a> {
    /// The same, with these for the placeholders in their numbers and models' names.
    pub fn with_vars(&self, vars: &'a Vars) -> Self {
        Self { items: self.items.iter().map(|item| Item { vars: Some(vars), ..*item }).collect() }
    }

    pub fn get(&self, name: &str) -> Option<Item<'a>> {
        self.all().find(|item| item.name == name)
    }

    pub fn all(&self) -> impl Iterator<Item = Item<'a>> {
        self.items.iter().copied()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name)?.text()
    }

    pub fn list(&self, name: &str) -> Vec<Item<'a>> {
        self.get(name).map(Item::list).unwrap_or_default()
    }

    /// The one key among `kinds` that is set. Each kind comes with the further keys that go with it.
    pub fn kind(&self, whole: Item<'a>, kinds: &[(&'static str, &[&str])]) -> Option<Item<'a>> {
        let mut set = kinds.iter().filter_map(|(name, own)| Some((self.get(name)?, own)));
        let (Some((kind, own)), None) = (set.next(), set.next()) else {
            let names = listing(kinds.iter().map(|kind| kind.0));
            return whole.refuse(
                format!("this entry of `{}` needs exactly one of {names}", whole.name),
                "give each an entry of its own",
            );
        };
        for idle in self.all().filter(|field| field.name != kind.name && !own.contains(&field.name)) {
            idle.complain(format!("`{}` has no effect with `{}`", idle.name, kind.name), "remove it");
        }
        Some(kind)
    }

    pub fn number<T: FromStr + PartialOrd + Display>(&self, name: &str, range: RangeInclusive<T>) -> Option<T> {
        self.get(name)?.number(range)
    }
}

impl<'a> Item<'a> {
    pub fn root(node: &'a Node, name: &'a str, mistakes: &'a Mistakes) -> Self {
        Self { node, name, place: &node.place, mistakes, expands: false, vars: None }
    }

    /// Another file's root, in the same brain.
    pub fn root_beside(self, node: &'a Node, name: &'a str) -> Self {
        Self { vars: self.vars, ..Self::root(node, name, self.mistakes) }
    }

    /// The text with the brain's `Vars` filled in, as a number or a model's name may have them.
    pub fn filled(self) -> Option<String> {
        let text = self.text()?;
        let Some(vars) = self.vars.filter(|_| text.contains("%%")) else { return Some(text) };
        let written = self.written().unwrap_or_default();
        let message = format!("`{}` is `{written}`, but only the brain's `Vars` can stand in it", self.name);
        vars.fill(&text).map_or_else(|hint| self.refuse(message, hint), Some)
    }

    fn parse_filled<T>(self, parse: impl FnOnce(&str) -> Option<T>, expected: impl Display) -> Option<T> {
        let text = self.filled()?;
        parse(text.trim()).or_else(|| match self.vars.and(self.written()) {
            // What `${VAR}` gave may be a secret.
            Some(written) if written.contains("%%") && !written.contains("${") => {
                self.refuse_value(format!("it comes to `{}`; give {expected}", excerpt(&text, 40)))
            }
            _ => self.refuse_value(format!("give {expected}")),
        })
    }

    /// The same value, with `${VAR}` expanded within it.
    pub fn expanding(self) -> Self {
        Self { expands: true, ..self }
    }

    /// The same value, whose mistakes go elsewhere.
    pub fn noting_in<'b>(self, mistakes: &'b Mistakes) -> Item<'b>
    where
        'a: 'b,
    {
        Item { mistakes, ..self }
    }

    /// Notes a mistake here. It gives `None`, so that a reader can end with it.
    pub fn refuse<T>(self, message: impl Into<String>, hint: impl Into<String>) -> Option<T> {
        self.mistakes.keep(Err(self.place.mistake(message, hint)))
    }

    /// The value, or nothing after noting its problem here.
    pub fn accept<T>(self, result: Result<T, crate::Problem>) -> Option<T> {
        result.map_or_else(
            |problem| self.refuse(format!("`{}`: {problem}", self.name), problem.hint().unwrap_or_default()),
            Some,
        )
    }

    /// As [`refuse`](Self::refuse), with the value marked and not its key.
    fn refuse_value<T>(self, hint: impl Into<String>) -> Option<T> {
        let written = excerpt(self.written().unwrap_or_default(), 40);
        let place = if self.node.place.line == self.place.line { &self.node.place } else { self.place };
        self.mistakes.keep(Err(place.mistake(format!("`{}` cannot be `{written}`", self.name), hint)))
    }

    pub fn complain(self, message: impl Into<String>, hint: impl Into<String>) {
        self.refuse::<()>(message, hint);
    }

    pub fn is_map(self) -> bool {
        matches!(*self.node.value, Value::Map(_))
    }

    pub fn is_null(self) -> bool {
        matches!(*self.node.value, Value::Null)
    }

    pub fn has_key(self, name: &str) -> bool {
        self.node.get(name).is_some()
    }

    /// The line on which this text starts, and whether its lines are those of the file.
    pub fn text_place(self) -> (Place, bool) {
        let place = &self.node.place;
        // A block's own place is that of its `|` or `>`, and its text starts below.
        match *self.node.value {
            Value::Scalar { style: ScalarStyle::Literal, .. } => (place.at(place.line + 1), true),
            Value::Scalar { style: ScalarStyle::Folded, .. } => (place.at(place.line + 1), false),
            _ => (place.clone(), false),
        }
    }

    /// The text as it is written, with no variable expanded.
    pub fn written(self) -> Option<&'a str> {
        self.node.scalar()
    }

    pub fn text(self) -> Option<String> {
        match &*self.node.value {
            Value::Scalar { text, .. } if self.expands => self.expand(text),
            Value::Scalar { text, .. } => Some(text.clone()),
            Value::Null => Some(String::new()),
            _ => self.refuse(
                format!("`{}` must be text, not a list or a map", self.name),
                "put text that starts with `[` or `{`, or holds `: `, in quotes",
            ),
        }
    }

    fn expand(self, mut rest: &str) -> Option<String> {
        let mut text = String::new();
        while let Some((before, (inner, after))) =
            rest.split_once("${").and_then(|(a, b)| Some((a, b.split_once('}')?)))
        {
            let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
            let set = std::env::var(name).ok().filter(|value| !value.is_empty());
            let Some(value) = set.as_deref().or(default) else {
                let hint = format!("set {name} in the environment, or give a default with ${{{name}:-...}}");
                return self.refuse(format!("`{}` needs the variable {name}, which is not set", self.name), hint);
            };
            text.extend([before, value]);
            rest = after;
        }
        Some(text + rest)
    }

    /// The values of the variables that it names, at any depth. A path is no secret, and nor is a short word.
    pub fn secrets(self) -> Vec<Secret> {
        let written = Item { expands: false, mistakes: &Mistakes::default(), ..self }.json().to_string();
        let values = written.split("${").skip(1).filter_map(|rest| std::env::var(rest.split([':', '}']).next()?).ok());
        let is_path = |value: &String| std::env::split_paths(value).any(|path| path.is_absolute() && path.exists());
        values.filter(|value| value.len() >= 8 && !is_path(value)).map(|value| Secret::new(&value)).collect()
    }

    pub fn list(self) -> Vec<Self> {
        let items = self.node.as_list().iter().map(|node| Self { node, place: &node.place, ..self });
        items.filter(|item| !item.is_null()).collect()
    }

    pub fn texts(self) -> Vec<String> {
        self.list().into_iter().filter_map(Self::text).collect()
    }

    /// Parses the text, and says what was expected if it cannot.
    pub fn parse<T>(self, parse: impl FnOnce(&str) -> Option<T>, expected: impl Display) -> Option<T> {
        parse(self.text()?.trim()).or_else(|| self.refuse_value(format!("give {expected}")))
    }

    pub fn number<T: FromStr + PartialOrd + Display>(self, range: RangeInclusive<T>) -> Option<T> {
        let kind = if "0.5".parse::<T>().is_ok() { "a number such as 0.5," } else { "a whole number" };
        let expected = format!("{kind} from {} to {}", range.start(), range.end());
        self.parse_filled(|text| number(text).filter(|number| range.contains(number)), expected)
    }

    pub fn duration(self) -> Option<Duration> {
        self.parse_filled(|text| duration(text).filter(|time| !time.is_zero()), "a time such as 90s, 5m or 2h")
    }

    pub fn boolean(self) -> Option<bool> {
        self.parse(boolean, "true or false")
    }

    /// One of some fixed values.
    pub fn choice<T: Copy>(self, choices: &[(&'static str, T)]) -> Option<T> {
        let text = self.text()?;
        let found = choices.iter().find(|(name, _)| same_name(name, &text)).map(|(_, value)| *value);
        found.or_else(|| self.refuse_value(suggest(&text, choices.iter().map(|(name, _)| *name))))
    }

    /// The pairs of a map whose keys are the author's own.
    pub fn pairs(self) -> Vec<Self> {
        let pairs = match &*self.node.value {
            Value::Map(pairs) => pairs,
            Value::Null => return Vec::new(),
            _ => {
                let hint = "write `key: value` lines, each with a space after its colon";
                return self
                    .refuse(format!("`{}` must be a map of keys and values", self.name), hint)
                    .unwrap_or_default();
            }
        };
        let mut seen = std::collections::HashMap::new();
        let pair = |(key, node): &'a (Node, Node)| {
            let item = Self { node, name: key.scalar().unwrap_or_default(), place: &key.place, ..self };
            match (key.scalar(), seen.insert(item.name, key.place.line)) {
                (None, _) => item.refuse("a key must be a word", "put text that holds `{`, `[` or `: ` in quotes"),
                (_, Some(line)) => item.repeated(line),
                _ => Some(item),
            }
        };
        pairs.iter().filter_map(pair).collect()
    }

    fn repeated(self, first_line: usize) -> Option<Self> {
        self.refuse(
            format!("the key `{}` is repeated", self.name),
            format!("it is also on line {first_line}; keep one"),
        )
    }

    /// The fields of a map that may hold these keys, in any spelling.
    pub fn fields(self, keys: &'static [Key]) -> Fields<'a> {
        let mut items: Vec<Self> = Vec::new();
        for item in self.pairs() {
            let Some(mut key) = keys.iter().find(|key| same_name(key.name, item.name)) else {
                // What stands in a key's place may be a value, such as a key for an API, whose colon lacks its space.
                let name = item.name.split(':').next().unwrap_or_default();
                let offered = keys.iter().filter(|key| !matches!(key.shape, Shape::Alias(_)));
                let hint = match name.len() < item.name.len() {
                    true => "put a space after its colon".into(),
                    false => suggest(name, offered.map(|key| key.name)),
                };
                item.complain(format!("unknown key `{}`", excerpt(name, 40)), hint);
                continue;
            };
            if let Shape::Alias(name) = key.shape {
                key = keys.iter().find(|key| key.name == name).unwrap_or(key);
            }
            let item = Self { name: key.name, ..item };
            match items.iter().find(|other| other.name == key.name) {
                Some(first) => drop(item.repeated(first.place.line)),
                None => items.push(item),
            }
        }
        items.retain(|item| !item.is_null());
        Fields { items }
    }

    /// The value as JSON, with keys as they are written.
    pub fn json(self) -> Json {
        match &*self.node.value {
            Value::Null => Json::Null,
            Value::List(items) => items.iter().map(|node| Self { node, place: &node.place, ..self }.json()).collect(),
            Value::Map(_) => self.pairs().into_iter().map(|item| (item.name.to_owned(), item.json())).collect(),
            Value::Scalar { style, .. } => {
                let text = self.text().unwrap_or_default();
                let typed = match text.as_str() {
                    "true" | "True" | "TRUE" => Some(true.into()),
                    "false" | "False" | "FALSE" => Some(false.into()),
                    text => text.parse().ok().map(Json::Number),
                };
                typed.filter(|_| *style == ScalarStyle::Plain).unwrap_or(Json::String(text))
            }
        }
    }
}

pub(super) fn number<T: FromStr>(text: &str) -> Option<T> {
    text.replace('_', "").parse().ok()
}

/// A bare number is seconds. Nothing waits for more than ten years, and clocks overflow not far beyond.
pub(super) fn duration(text: &str) -> Option<Duration> {
    let time = match number::<f64>(text) {
        Some(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        None => humantime::parse_duration(&text.to_lowercase()).ok(),
    };
    time.map(|time| time.min(Duration::from_secs(10 * 365 * 24 * 3600)))
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}
