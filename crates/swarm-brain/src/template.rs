//! Templates: text with `%%NAME%%` placeholders, checked when the brain loads and filled in one pass.

use crate::text::{same_name, suggest};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Slot {
    Task,
    Input,
    Result,
    Run,
    Path,
    Previous,
    Candidates,
    Research,
    Var(String),
    /// What the layer with this index handed to the branch.
    Layer(usize),
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Part {
    Text(String),
    Slot(Slot),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Template {
    parts: Vec<Part>,
}

/// What a name means where a template stands, or why it cannot be used there.
pub(crate) type Meaning = Result<Slot, String>;

/// A placeholder that cannot be filled.
#[derive(Debug)]
pub(crate) struct Unknown {
    /// The number of lines before it.
    pub line: usize,
    pub written: String,
    pub message: String,
    pub hint: String,
}

impl Template {
    /// Of two names that are alike, the earlier in `names` wins.
    pub(crate) fn parse(source: &str, names: &[(String, Meaning)]) -> (Self, Vec<Unknown>) {
        let mut template = Self::default();
        let mut unknown = Vec::new();
        let mut rest = source;
        let mut line = 0;
        while let Some((before, after)) = rest.split_once("%%") {
            template.push_text(before);
            line += before.matches('\n').count();
            if let Some(after) = after.strip_prefix("%%") {
                template.push_text("%%");
                rest = after;
                continue;
            }
            let (name, tail) = after.split_at(after.find(['%', '\n']).unwrap_or(after.len()));
            let exact = names.iter().find(|(known, _)| known == name);
            let known = exact.or_else(|| names.iter().find(|(known, _)| same_name(known, name)));
            let is_word =
                name.chars().any(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
            let Some(tail) = tail.strip_prefix("%%").filter(|_| known.is_some() || is_word) else {
                // The second `%` may yet open a placeholder, as in `50%%%TASK%%`.
                template.push_text("%");
                rest = &rest[before.len() + 1..];
                continue;
            };
            match known {
                Some((_, Ok(slot))) => template.parts.push(Part::Slot(slot.clone())),
                Some((_, Err(why))) => {
                    unknown.push(Unknown {
                        line,
                        written: format!("%%{name}%%"),
                        message: format!("`%%{name}%%` cannot be used here"),
                        hint: why.clone(),
                    });
                }
                None => {
                    let usable = names.iter().filter(|(_, meaning)| meaning.is_ok()).map(|(name, _)| name.as_str());
                    let hint = format!("{} (your own names go in `Vars`; `%%%%` writes `%%`)", suggest(name, usable));
                    unknown.push(Unknown {
                        line,
                        written: format!("%%{name}%%"),
                        message: format!("unknown placeholder `%%{name}%%`"),
                        hint,
                    });
                }
            }
            rest = tail;
        }
        template.push_text(rest);
        (template, unknown)
    }

    pub fn of(slot: Slot) -> Self {
        Self { parts: vec![Part::Slot(slot)] }
    }

    /// What stands between each pair of marks.
    pub fn names_in(source: &str) -> impl Iterator<Item = &str> {
        let pairs = source.matches("%%").count() / 2;
        source.split("%%").skip(1).step_by(2).take(pairs).filter(|name| !name.is_empty())
    }

    fn push_text(&mut self, text: &str) {
        match self.parts.last_mut() {
            _ if text.is_empty() => {}
            Some(Part::Text(last)) => last.push_str(text),
            _ => self.parts.push(Part::Text(text.into())),
        }
    }

    /// Its text, if it has no placeholder.
    pub fn literal(&self) -> Option<&str> {
        if let [Part::Text(text)] = &self.parts[..] { Some(text) } else { None }
    }

    pub fn uses(&self, slot: &Slot) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Slot(used) if used == slot))
    }

    /// Appends `slot` after `separator`, unless the template has it already.
    pub(crate) fn with(mut self, separator: &str, slot: Slot) -> Self {
        if !self.uses(&slot) {
            if !self.parts.is_empty() {
                self.push_text(separator);
            }
            self.parts.push(Part::Slot(slot));
        }
        self
    }

    /// `write` appends a slot's value, which is never looked at again.
    pub fn fill(&self, mut write: impl FnMut(&Slot, &mut String)) -> String {
        let mut text = String::new();
        for part in &self.parts {
            match part {
                Part::Text(piece) => text.push_str(piece),
                Part::Slot(slot) => write(slot, &mut text),
            }
        }
        text
    }
}
