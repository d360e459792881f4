//! Lays changed keys over a tree of YAML, before that is read.

use std::rc::Rc;

use saphyr_parser::ScalarStyle;
use serde_json::Value as Json;

use super::reader::boolean;
use super::yaml::{Node, Value};
use crate::Mistake;
use crate::brain::Change;
use crate::report::{Mistakes, Place};

/// Where the mistakes in a change are said to stand.
pub(super) fn place_of(change: &Change) -> Place {
    match &change.layer {
        Some(layer) => Place::whole(format_args!("the change to `{}` in the layer `{layer}`", change.key)),
        None => Place::whole(format_args!("the change to `{}`", change.key)),
    }
}

pub(super) fn apply<'a>(node: &Node, changes: impl Iterator<Item = &'a Change>, mistakes: &Mistakes) -> Node {
    changes.fold(node.clone(), |node, change| {
        let keys: Vec<_> = change.key.split('.').collect();
        mistakes.keep(changed(&node, &keys, &change.value, &place_of(change))).unwrap_or(node)
    })
}

fn changed(node: &Node, keys: &[&str], value: &Json, place: &Place) -> Result<Node, Mistake> {
    let [key, deeper_keys @ ..] = keys else { return Ok(node_of(value, place)) };
    let mut pairs = match &*node.value {
        Value::Map(pairs) => pairs.clone(),
        Value::Null if value.is_null() => return Ok(node.clone()),
        Value::Null => Vec::new(),
        // Such a step is on, and has no details yet.
        Value::Scalar { text, .. } if boolean(text) == Some(true) => Vec::new(),
        _ => {
            return Err(
                place.mistake(format!("`{key}` would stand in something that is no map"), "set the whole value")
            );
        }
    };
    let absent = node_of(&Json::Null, place);
    let new_value = changed(node.get(key).unwrap_or(&absent), deeper_keys, value, place)?;
    let position = pairs.iter().position(|(own, _)| own.is_named(key));
    match (position, matches!(*new_value.value, Value::Null)) {
        (Some(position), true) => drop(pairs.remove(position)),
        (Some(position), false) if !deeper_keys.is_empty() => pairs[position].1 = new_value,
        (Some(position), false) => {
            pairs[position].0.place = place.clone();
            pairs[position].1 = new_value;
        }
        // A null under a key that is not there still has the key's spelling checked.
        (None, _) => pairs.push((node_of(&(*key).into(), place), new_value)),
    }
    Ok(Node { place: node.place.clone(), value: Rc::new(Value::Map(pairs)) })
}

fn node_of(value: &Json, place: &Place) -> Node {
    let value = match value {
        Json::Null => Value::Null,
        Json::String(text) => Value::Scalar { text: text.clone(), style: ScalarStyle::DoubleQuoted },
        Json::Bool(_) | Json::Number(_) => Value::Scalar { text: value.to_string(), style: ScalarStyle::Plain },
        Json::Array(items) => Value::List(items.iter().map(|item| node_of(item, place)).collect()),
        Json::Object(fields) => {
            let pair = |(name, value): (&String, _)| (node_of(&name.as_str().into(), place), node_of(value, place));
            Value::Map(fields.iter().map(pair).collect())
        }
    };
    Node { place: place.clone(), value: Rc::new(value) }
}
