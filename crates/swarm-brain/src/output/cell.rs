//! One cell of an output.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Cell {
    Text(String),
    /// A number, `true` or `false`, as JSON spells it.
    Figure {
        figure: String,
    },
}

impl Cell {
    pub const EMPTY: Self = Self::Text(String::new());

    pub fn of(value: Option<&Value>) -> Self {
        match value {
            None | Some(Value::Null) => Self::EMPTY,
            Some(Value::String(text)) => Self::Text(text.clone()),
            Some(figure @ (Value::Number(_) | Value::Bool(_))) => Self::Figure { figure: figure.to_string() },
            Some(other) => Self::Text(other.to_string()),
        }
    }

    /// What a person has typed. A number is one only if it would be shown just so.
    pub fn typed(text: &str) -> Self {
        let is_number = text.parse::<f64>().is_ok_and(|number| number.is_finite() && number.to_string() == text);
        if is_number { Self::Figure { figure: text.into() } } else { Self::Text(text.into()) }
    }

    pub fn text(&self) -> &str {
        let (Self::Text(text) | Self::Figure { figure: text }) = self;
        text
    }
}
