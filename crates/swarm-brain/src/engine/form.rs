//! `Schema` and `Choices`: the form that a reply must have.

use std::sync::Arc;

use jsonschema::Validator;
use serde_json::Value;
use swarm_models::Form;

use super::outcome::{Break, Cause, Stepped};
use super::transmitter::{At, Transmitter};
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
            let validator = jsonschema::validator_for(&value).map_err(|error| format!("as a schema, {error}"))?;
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

    pub(super) fn form(&self) -> Form {
        match self {
            Self::Schema(schema, _) => Form::Schema(schema.clone()),
            Self::Choices(choices) => Form::Choices(choices.clone()),
        }
    }

    pub(super) fn instruction(&self) -> String {
        match self {
            Self::Schema(schema, _) => format!("Reply with only JSON that fits this schema: {schema}"),
            Self::Choices(choices) => format!("Reply with exactly one of: {}", choices.join(", ")),
        }
    }

    /// Gives the bare JSON or the bare choice, or else a reason that a model can act on.
    pub(super) fn conform(&self, reply: &str) -> Result<Text, String> {
        let (bare, json) = json_in(reply);
        match self {
            Self::Schema(_, validator) => {
                let wanted = || self.instruction();
                let json = json.map_err(|error| format!("it is not JSON ({error}). {}", wanted()))?;
                let mistake = |error: jsonschema::ValidationError<'_>| match error.instance_path().as_str() {
                    "" => excerpt(&error.to_string(), 200).to_string(),
                    path => format!("at {path}, {}", excerpt(&error.to_string(), 200)),
                };
                let mistakes: Vec<_> = validator.iter_errors(&json).take(MISTAKES_TOLD).map(mistake).collect();
                if mistakes.is_empty() {
                    Ok(bare.into())
                } else {
                    Err(format!("{}. {}", mistakes.join("; "), wanted()))
                }
            }
            Self::Choices(choices) => {
                // Some providers can constrain only an object, so they are given one with a single field.
                let said = json.ok().and_then(|json| plain(json.get("answer").unwrap_or(&json)));
                let said = said.as_deref().unwrap_or(bare);
                let found = choices.iter().find(|choice| [bare, said].contains(&choice.as_str())).or_else(|| {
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

/// The reply, or its code fence if it is not JSON as it stands; and that text as JSON.
pub(super) fn json_in(reply: &str) -> (&str, serde_json::Result<Value>) {
    let whole = serde_json::from_str(reply);
    match fenced(reply).filter(|_| whole.is_err()) {
        Some(inner) => (inner.trim(), serde_json::from_str(inner)),
        None => (reply.trim(), whole),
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

impl Transmitter<'_> {
    pub async fn form(&self, at: At<'_>) -> Stepped<Option<Arc<Check>>> {
        match &self.layer.form {
            None => Ok(None),
            Some(FormRule::Fixed(check)) => Ok(Some(check.clone())),
            Some(FormRule::Computed(kind, function)) => {
                match Check::new(*kind, self.apply(function, at.task.into(), at).await?) {
                    Ok(check) => Ok(Some(Arc::new(check))),
                    Err(why) => Err(Break::fail(
                        Cause::Brain,
                        format!("in what `{}` returned, {why}", function.name),
                        kind.hint(),
                    )),
                }
            }
        }
    }
}
