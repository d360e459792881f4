//! Tells from the examples how each field is to be filled.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::finder::Reading;
use crate::example::Example;

/// A field that has no more values than this, each of them twice on average, can be classified.
const MOST_FIXED_VALUES: usize = 100;

pub(super) struct Filled<'a> {
    pub example: &'a Example,
    pub object: Map<String, Value>,
    pub reading: Reading<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Found,
    Classified,
    /// Its values neither stand in the tasks nor repeat.
    Unlearnable,
}

/// How the examples write a field.
#[derive(Serialize, Deserialize)]
pub(super) struct Field {
    pub name: String,
    pub is_list: bool,
    pub is_number: bool,
    /// The JSON that stands for no value, unless the key is then left out.
    pub blank: Option<String>,
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value.as_str().is_some_and(|text| text.trim().is_empty())
        || value.as_array().is_some_and(Vec::is_empty)
}

impl Filled<'_> {
    pub fn value(&self, field: &str) -> Option<&Value> {
        self.object.get(field).filter(|value| !is_blank(value))
    }

    /// The texts of a value, or of each in a list.
    pub fn texts(&self, field: &str) -> Vec<String> {
        let items = self.value(field).map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        let text = |item: &Value| item.as_str().map_or_else(|| item.to_string(), Into::into);
        items.into_iter().flatten().map(text).collect()
    }

    pub fn holds(&self, field: &str) -> bool {
        self.texts(field).iter().all(|text| !self.reading.places_of(text).is_empty())
    }
}

/// In the order in which they first come.
pub(super) fn fields_of(examples: &[Filled<'_>]) -> Vec<(Field, Way)> {
    let names: Map<String, Value> =
        examples.iter().flat_map(|example| example.object.keys()).map(|name| (name.clone(), Value::Null)).collect();
    names.keys().map(|name| describe(name, examples)).collect()
}

fn describe(name: &str, examples: &[Filled<'_>]) -> (Field, Way) {
    let values: Vec<&Value> = examples.iter().filter_map(|example| example.value(name)).collect();
    let held = examples.iter().filter(|example| example.value(name).is_some() && example.holds(name)).count();
    let distinct: BTreeSet<String> = values.iter().map(ToString::to_string).collect();
    let repeats = distinct.len() <= MOST_FIXED_VALUES && distinct.len() * 2 <= values.len();
    let way = match () {
        () if held * 10 >= values.len() * 9 => Way::Found,
        () if repeats => Way::Classified,
        () if held * 2 >= values.len() => Way::Found,
        () => Way::Unlearnable,
    };
    let is_number = |value: &&Value| value.is_number() || value.get(0).is_some_and(Value::is_number);
    let is_always_written = examples.iter().all(|example| example.object.contains_key(name));
    let blank = examples.iter().filter_map(|example| example.object.get(name)).find(|value| is_blank(value));
    let field = Field {
        name: name.into(),
        is_list: values.iter().any(|value| value.is_array()),
        is_number: values.iter().all(is_number),
        blank: blank.filter(|_| is_always_written).map(ToString::to_string),
    };
    (field, way)
}
