//! Puts the JSON of a request together from parts.

use serde_json::{Value, json};

use crate::{Message, Picture};

/// These hold a schema or a choice among forms, and two of those cannot be blended.
const WHOLE_FIELDS: [&str; 3] = ["format", "response_format", "responseJsonSchema"];

/// Lays `over` on `base`, field by field. Nulls, and objects that hold only nulls, are skipped.
pub(super) fn merge(base: &mut Value, over: Value) {
    fn is_unset(value: &Value) -> bool {
        value.is_null() || value.as_object().is_some_and(|map| !map.is_empty() && map.values().all(is_unset))
    }
    let (Some(base), Value::Object(over)) = (base.as_object_mut(), over) else { return };
    for (key, value) in over.into_iter().filter(|(_, value)| !is_unset(value)) {
        match base.get_mut(&key) {
            Some(old) if old.is_object() && value.is_object() && !WHOLE_FIELDS.contains(&key.as_str()) => {
                merge(old, value)
            }
            _ => drop(base.insert(key, value)),
        }
    }
}

/// A null in `Options` takes that field out of the request, for hosts that refuse it.
pub(super) fn remove_nulled(body: &mut Value, options: &Value) {
    let (Some(body), Some(options)) = (body.as_object_mut(), options.as_object()) else { return };
    for (key, value) in options {
        if value.is_null() {
            body.shift_remove(key);
        } else if let Some(inner) = body.get_mut(key) {
            remove_nulled(inner, value);
        }
    }
}

/// An object of the fields that are set.
pub(super) fn set_fields(mut object: Value) -> Value {
    if let Some(map) = object.as_object_mut() {
        map.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty()));
    }
    if object.as_object().is_some_and(|map| map.is_empty()) { Value::Null } else { object }
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Takes a field out of an object.
pub(super) fn take(object: &mut Value, name: &str) -> Option<Value> {
    object.as_object_mut()?.shift_remove(name)
}

/// Adds a piece of a stream to a text that may not have begun.
pub(super) fn append(text: &mut Value, piece: &str) {
    match text {
        Value::String(text) => text.push_str(piece),
        unset => *unset = piece.into(),
    }
}

/// A turn's plain text, or else its pictures and then its text as a list of parts. Models read best in that order.
pub(super) fn with_pictures(message: &Message, text_type: &str, part: impl Fn(&Picture) -> Value) -> Value {
    if message.pictures.is_empty() {
        return json!(message.content);
    }
    let text = (!message.content.trim().is_empty()).then(|| json!({"type": text_type, "text": message.content}));
    message.pictures.iter().map(part).chain(text).collect()
}
