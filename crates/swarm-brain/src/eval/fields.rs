//! Compares a JSON result with the expected one, field by field.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::counts::Counts;
use crate::reply::json;
use crate::reply::number::{DecimalMark, Shown, only_number};

/// Where the expected values are.
#[derive(Clone)]
pub(super) struct Fields {
    /// The expected columns. Only these fields count, unless one column holds whole objects.
    pub columns: Vec<String>,
    /// That of the table's numbers.
    pub mark: DecimalMark,
}

/// An empty value is none, and a list is as many as it has items.
fn comparable(value: &Value, mark: DecimalMark) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().flat_map(|item| comparable(item, mark)).collect(),
        Value::String(text) if text.trim().is_empty() => Vec::new(),
        Value::String(text) => vec![as_number(text.trim(), mark).unwrap_or_else(|| text.trim().to_lowercase())],
        Value::Number(number) => vec![as_number(&number.to_string(), DecimalMark::Point).unwrap_or(number.to_string())],
        other => {
            let mut sorted = other.clone();
            sorted.sort_all_objects();
            vec![sorted.to_string().to_lowercase()]
        }
    }
}

/// One spelling for a text that is a number and nothing else.
fn as_number(text: &str, mark: DecimalMark) -> Option<String> {
    let is_bare = text.chars().all(|letter| letter.is_ascii_digit() || "+-.,".contains(letter));
    is_bare.then(|| only_number(text, mark)?.value)?
}

/// The decimal mark that a cell shows, if it is a number that can be read in only one way.
pub(super) fn mark_shown_by(cell: &str) -> Option<DecimalMark> {
    as_number(cell, DecimalMark::Point)?;
    if let Shown::Mark(mark) = only_number(cell, DecimalMark::Point)?.shown { Some(mark) } else { None }
}

impl Fields {
    fn holds_objects(&self, expected: &str) -> bool {
        self.columns.len() == 1 && expected.starts_with('{')
    }

    /// With several columns, `expected` is an object of their cells.
    pub fn expected_object(&self, expected: &str) -> Result<Map<String, Value>, String> {
        match &self.columns[..] {
            [only] if !self.holds_objects(expected) => Ok(Map::from_iter([(only.clone(), expected.into())])),
            _ => {
                serde_json::from_str(expected).map_err(|error| format!("its expected cell is no JSON object: {error}"))
            }
        }
    }

    /// For each field that either side has a value for. A result that holds no object has no values.
    pub fn compare(&self, result: &str, expected: &str) -> BTreeMap<String, Counts> {
        let mut values = BTreeMap::<String, [Vec<String>; 2]>::new();
        let wanted = self.expected_object(expected).unwrap_or_default();
        for (name, value) in &wanted {
            values.entry(name.clone()).or_default()[1] = comparable(value, self.mark);
        }
        let found = json::find(result, Value::is_object).map(|found| found.value).unwrap_or_default();
        for (name, value) in found.as_object().into_iter().flatten() {
            let own_columns = self.columns.iter().filter(|_| !self.holds_objects(expected));
            let known = wanted.keys().chain(own_columns).find(|known| crate::text::same_name(known, name));
            if let Some(name) = known.or(self.holds_objects(expected).then_some(name)) {
                values.entry(name.clone()).or_default()[0].extend(comparable(value, self.mark));
            }
        }
        values.retain(|_, sides| sides.iter().any(|side| !side.is_empty()));
        values.into_iter().map(|(name, [given, expected])| (name, Counts::of_overlap(&given, &expected))).collect()
    }
}
