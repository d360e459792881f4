//! What a function must return, and how that becomes data.

use mlua::{MultiValue, Value as Lua};
use serde_json::Value;

use super::json::{self, describe};

/// What the key that names a function needs from it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gives {
    Text,
    Boolean,
    /// A list of texts.
    List,
    /// One text, from a list of them.
    Joined,
    /// Any table, as JSON.
    Table,
    /// Null for a pass, else the reason.
    Verdict,
    Number,
    /// A number from 0 to 1, for which a boolean may stand.
    Score,
    /// Research: a list of texts, and of objects with a `text`.
    Pieces,
    /// A text, or null.
    Key,
}

impl Gives {
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Text => "a string",
            Self::Joined => "one string from a list",
            Self::Boolean => "true or false",
            Self::List => "a list of strings",
            Self::Table => "a table",
            Self::Verdict => "true, or false and a reason",
            Self::Number => "a number",
            Self::Score => "true, false or a number from 0 to 1",
            Self::Pieces => "a string, a list of strings or of {source = ..., text = ...}, or nil",
            Self::Key => "a string, a number or nil",
        }
    }

    /// The data, or a description of what was returned instead.
    pub(super) fn take(self, values: &MultiValue, size_limit: usize) -> Result<Value, String> {
        let value = match values.front() {
            None if self == Self::Key => &Lua::Nil,
            first => first.ok_or("nothing")?,
        };
        Ok(match (self, value) {
            (Self::Text | Self::Joined | Self::Key, Lua::String(text)) => text.to_string_lossy().into(),
            (Self::Boolean, Lua::Boolean(truth)) => (*truth).into(),
            (Self::Boolean, Lua::Nil) => false.into(),
            (Self::Score, Lua::Boolean(true) | Lua::Integer(1)) => 1.into(),
            (Self::Score, Lua::Boolean(false) | Lua::Nil | Lua::Integer(0)) => 0.into(),
            (Self::Score, Lua::Number(score)) if (0.0..=1.0).contains(score) => (*score).into(),
            (Self::Verdict, Lua::Boolean(true)) | (Self::Key, Lua::Nil | Lua::Boolean(false)) => Value::Null,
            (Self::Verdict, Lua::Boolean(false) | Lua::Nil) => values
                .get(1)
                .filter(|reason| !reason.is_nil())
                .and_then(|r| r.to_string().ok())
                .unwrap_or_default()
                .into(),
            (Self::Number, Lua::Integer(number)) => (*number).into(),
            (Self::Number, Lua::Number(number)) if !number.is_nan() => number.clamp(f64::MIN, f64::MAX).into(),
            (Self::Key, Lua::Integer(_) | Lua::Number(_) | Lua::Boolean(true)) => {
                value.to_string().unwrap_or_default().into()
            }
            (Self::Table, Lua::Table(_)) => json::from_lua(value, size_limit)?,
            (Self::Pieces, Lua::Nil | Lua::String(_) | Lua::Table(_)) => {
                let pieces = match json::from_lua(value, size_limit)? {
                    Value::Null => Vec::new(),
                    Value::Array(pieces) => pieces,
                    piece => vec![piece],
                };
                if let Some(position) = pieces.iter().position(|piece| !piece.get("text").unwrap_or(piece).is_string())
                {
                    return Err(format!("a list whose item {} has no text", position + 1));
                }
                pieces.into()
            }
            (Self::List, Lua::Table(_)) => {
                let list = json::from_lua(value, size_limit)?;
                let items = list.as_array().ok_or("a table with keys")?;
                if let Some(position) = items.iter().position(|item| !item.is_string()) {
                    return Err(format!("a list whose item {} is no string", position + 1));
                }
                list
            }
            (_, other) => return Err(describe(other)),
        })
    }
}
