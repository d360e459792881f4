//! `Schema` and `Choices`: the form that a reply must have.

use std::sync::Arc;

use serde_json::Value;
use swarm_models::{Form, form_instruction};
use swarm_schema::{Misfit, Validator};

use crate::reply::json;
use crate::script::Function;
use crate::text::{Text, excerpt, fenced};

/// The model is told this many of a reply's mistakes.
const MISTAKES_TOLD: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FormKind {
    Schema,
    Choices,
}

impl FormKind {
    pub fn hint(self) -> &'static str {
        match self {
            Self::Schema => "give a JSON Schema, such as `{type: object, properties: {name: {type: string}}}`",
            Self::Choices => "give a list of the allowed answers, such as `[yes, no]`",
        }
    }
}

pub(crate) enum FormRule {
    Fixed(Arc<Check>),
    Computed(FormKind, Function),
}

impl FormRule {
    pub fn kind(&self) -> FormKind {
        match self {
            Self::Fixed(check) if matches!(**check, Check::Choices(_)) => FormKind::Choices,
            Self::Fixed(_) => FormKind::Schema,
            Self::Computed(kind, _) => *kind,
        }
    }
}

pub(crate) enum Check {
    Schema(Arc<Value>, Box<Validator>),
    Choices(Arc<[String]>),
}

impl Check {
    pub fn new(kind: FormKind, value: Value) -> Result<Self, String> {
        if kind == FormKind::Schema {
            if !value.is_object() {
                return Err("the schema is not a mapping".into());
            }
            let validator = Validator::new(&value).map_err(|why| format!("as a schema, {why}"))?;
            return Ok(Self::Schema(Arc::new(value), Box::new(validator)));
        }
        let mut choices = Vec::new();
        let mut seen = std::collections::HashSet::new();
        for choice in if let Value::Array(list) = value { list } else { vec![value] } {
            let choice = plain(&choice).ok_or("each choice must be a text")?;
            if !choice.is_empty() && seen.insert(choice.clone()) {
                choices.push(choice);
            }
        }
        if choices.is_empty() { Err("there are no choices".into()) } else { Ok(Self::Choices(choices.into())) }
    }

    pub(crate) fn form(&self) -> Form {
        match self {
            Self::Schema(schema, _) => Form::Schema(schema.clone()),
            Self::Choices(choices) => Form::Choices(choices.clone()),
        }
    }

    /// Whether a schema has this among its top-level `properties`.
    pub(crate) fn names(&self, field: &str) -> bool {
        matches!(self, Self::Schema(schema, _) if schema["properties"].get(field).is_some())
    }

    /// Whether a schema says that this top-level field must be there.
    pub(crate) fn requires(&self, field: &str) -> bool {
        let Self::Schema(schema, _) = self else { return false };
        schema["required"].as_array().is_some_and(|names| names.iter().any(|name| name == field))
    }

    pub(crate) fn instruction(&self) -> String {
        form_instruction(&self.form())
    }

    /// Gives the bare JSON or the bare choice, or else a reason that a model can act on.
    pub(crate) fn conform(&self, reply: &str) -> Result<Text, String> {
        match self {
            Self::Schema(schema, validator) => {
                let wanted = || self.instruction();
                // A model may repeat the schema before it answers.
                let is_wanted = |value: &Value| {
                    let kind = if value.is_array() { "array" } else { "object" };
                    value != &**schema && schema["type"].as_str().is_none_or(|wanted| wanted == kind)
                };
                let found = json::find(reply, is_wanted).map_err(|why| format!("{why}. {}", wanted()))?;
                let mistake = |misfit: &Misfit| match misfit.path.as_str() {
                    "" => excerpt(&misfit.reason, 200).to_string(),
                    path => format!("at {path}, {}", excerpt(&misfit.reason, 200)),
                };
                let mistakes: Vec<_> = validator.misfits(&found.value, MISTAKES_TOLD).iter().map(mistake).collect();
                if mistakes.is_empty() {
                    Ok(found.text.into())
                } else {
                    Err(format!("{}. {}", mistakes.join("; "), wanted()))
                }
            }
            Self::Choices(choices) => {
                // Some providers can constrain only an object, so they are given one with a single field.
                let found = json::find(reply, |value| value.get("answer").is_some()).ok();
                let bare = found.as_ref().map(|found| found.text).or_else(|| fenced(reply)).unwrap_or(reply).trim();
                let said = found.and_then(|found| plain(found.value.get("answer").unwrap_or(&found.value)));
                let said = said.as_deref().unwrap_or(bare);
                let found =
                    choices.iter().find(|choice| [reply.trim(), bare, said].contains(&choice.as_str())).or_else(|| {
                        let mut alike = choices.iter().filter(|choice| undressed(choice) == undressed(said));
                        alike.next().filter(|_| alike.next().is_none())
                    });
                found
                    .map(|choice| choice.as_str().into())
                    .ok_or_else(|| format!("the reply must be exactly one of: {}", choices.join(", ")))
            }
        }
    }
}

fn plain(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Without the case, quotes, emphasis and full stop that models put on a one-word answer.
fn undressed(text: &str) -> String {
    text.trim_matches(|letter: char| letter.is_whitespace() || "\"'`*.".contains(letter)).to_lowercase()
}
